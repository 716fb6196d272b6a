"""The order parameters, in variables that stay in range while Q crosses hundreds of decades."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from dynrep.theory import Array, UnitModel, laws

# A rule that lets √Δ fall this far is linear in x by then, so G/√Δ no longer depends on the scale.
_LEAST_SPREAD = 1e-100
# Past this R/√Δ, where Eg < 1e-7, x − Ry would be lost to rounding. √Δ is kept from falling further.
MOST_SIGNAL = 1e7
_MISS = 0.05  # a J that will miss 0 turns by more than this for each e-fold that it shrinks


class OrderParameters(NamedTuple):
    """The first two entries of a solver's state."""

    log_norm: float
    """ln √Q."""
    tilt: float
    """asinh(R/√Δ)."""

    @classmethod
    def of(cls, state: Array | Sequence[float]) -> "OrderParameters":
        # A trial step may overshoot wildly. It must be rejected, not overflow.
        return cls(min(float(state[0]), 300.0), min(max(float(state[1]), -30.0), 30.0))

    @property
    def signal(self) -> float:
        """R/√Δ."""
        return math.sinh(self.tilt)

    @property
    def spread(self) -> float:
        """√Δ."""
        return max(math.exp(self.log_norm) / math.cosh(self.tilt), _LEAST_SPREAD)


class Averages(NamedTuple):
    """Averages over the training fields of g = G/√Δ."""

    ug: float
    yg: float
    phi_g: float
    gg: float = 0.0


class Drift(NamedTuple):
    """The rates that all fields share."""

    log_norm: float
    tilt: float
    log_spread: float
    signal: float
    diffusion: float
    """D = η²Z/(2Δ)."""
    relaxation: float
    """ηκ = η⟨(u − φ)G⟩/√Δ."""


def is_collapsing(model: UnitModel, growth: float, turn: float) -> bool:
    """Whether J heads straight for 0, given the changes of ln√Q and |tilt|.

    A J that will miss 0 turns away from the teacher's axis, unless only `MOST_SIGNAL` put it off that axis.
    """
    return growth < 0 and (turn >= _MISS * growth or model.student.delta0 == 0)


def drift_of(
    model: UnitModel,
    parameters: OrderParameters,
    averages: Averages,
    eta: float,
    nearness: float | None = None,
) -> Drift:
    """The macroscopic laws (11), in units of √Δ. Δ obeys the law of Q, with ⟨(x − Ry)G⟩ for V.

    √Δ stops falling as `nearness` passes 1. By default that is the signal over `MOST_SIGNAL`.
    """
    law, signal = laws(model.update.batch), parameters.signal
    if model.stays_orthogonal:  # R = 0 may be unstable, and rounding must not leave it
        averages = averages._replace(yg=0.0)
    # Decay shrinks R and √Δ alike. Leaving it out of their ratio spares a cancellation.
    delta_rate, overlap_rate = law(1.0, signal, averages.ug, averages.yg, averages.gg, eta, 0.0)
    log_spread = delta_rate / 2 - eta * model.update.gamma
    nearness = signal / MOST_SIGNAL if nearness is None else min(nearness, 1e30)
    held_back = max(-log_spread, 0.0) * (1 - 1 / (1 + nearness**8))
    log_spread += held_back
    signal_rate = overlap_rate - signal * (delta_rate / 2 + held_back)
    tilt_rate = signal_rate / math.cosh(parameters.tilt)
    return Drift(
        log_norm=log_spread + math.tanh(parameters.tilt) * tilt_rate,
        tilt=tilt_rate,
        log_spread=log_spread,
        signal=signal_rate,
        diffusion=0.0 if model.update.batch else eta * eta * averages.gg / 2,
        relaxation=eta * (averages.ug - averages.phi_g),
    )
