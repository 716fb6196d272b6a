"""Long steps that stay stable for any spectrum and any network.

An explicit step is stable only while it is shorter than 1/(λΛ), where Λ is the largest curvature of the loss
for isotropic inputs. So the force on each level is smoothed over the last m = 0.55·step·λΛ steps:

    f + m (f − f_last) = the force

That is the implicit term of a linearly implicit method, with Λ in place of the Hessian. It changes the force
at second order in the step, and a stiff level follows its equilibrium without a lag.
"""

import numpy as np

from dynrep.theory import Array, Model, fast_kernel

from ...scheme import State
from ...sensitivity import leverage
from ..space import Space, Vector

IMPLICIT = 0.55
"""A step is stable if the implicit term has over half of the largest curvature."""

_PROBES = 1024  # examples, on which Λ is measured
_NARROW, _WIDE = 1e-4, 0.5  # of the fields' spread: the secants that give a slope, and a jump's mean effect


class Inertia:
    def __init__(self, space: Space) -> None:
        self._space, self.force = space, space.vector()
        self.gain = 1.0
        """The share of a change in the force that acts at once, as a mean over the levels."""
        self._gains, self._gain_at_one = np.ones(len(space.root_shares)), 1.0

    def prepare(self, step: float, curvature: float) -> None:
        directions, steps = self._space.directions, IMPLICIT * step * curvature
        self._gains, self._gain_at_one = 1 / (1 + steps * directions.eigenvalue), 1 / (1 + steps)
        self.gain = float(directions.share @ (directions.eigenvalue * self._gains))
        self._space.weigh_waiting(self._gains)

    @property
    def peak(self) -> float:
        """The largest eigenvalue's response in one step, relative to the mean."""
        return float((self._space.directions.eigenvalue * self._gains).max()) / self.gain

    def smooth(self, force: Vector) -> Vector:
        last, gains = self.force, self._space.directions.per_column(self._gains, self._gain_at_one, self.gain)
        last.coordinates += gains * (force.coordinates - last.coordinates)
        _approach(last.kicks, force.kicks, self.gain)
        return last


def curvatures(
    model: Model, state: State, x: Array, z: Array, mass: Array, size: float
) -> tuple[float, float]:
    """The mean loss's largest curvature, with a and b at their own rates, and one example's own over α.

    Together they bound Λ, through `fastest_rate`. An example's Hessian is the rule's steepness times the
    square of the output's gradient, plus G times the output's own bends. `size` is that of the fields.
    """
    student, rule = model.student, state.rule(model)
    x, z, mass = x[:, :_PROBES], z[:_PROBES], mass[:_PROBES] / mass[:_PROBES].sum()
    spread = max(np.sqrt(np.trace(state.Delta) / len(x)), _NARROW * size) or 1.0
    output, slopes, g, bends = x[0], np.ones(x.shape), x[:0], np.zeros(x.shape)
    if activation := student.activation:
        g, width = activation(x), spread * (_WIDE if activation.jumps else _NARROW)
        below, above = activation.slope(x + np.array([-width, width])[:, None, None])
        output, slopes = state.a @ g, state.a[:, None] * (below + above) / 2
        force = np.abs(rule(output, z))
        bends = force * np.abs(state.a[:, None] * (above - below)) / (2 * width)
        bends += force * np.abs(above + below) / 2 * student.head_eta**0.5
    squares = np.square(slopes).sum(axis=0)
    width = spread * (_WIDE if rule.jumps else _NARROW) * (float(mass @ squares) ** 0.5 or 1.0)
    steepness = np.abs(rule(output + width, z) - rule(output - width, z)) / (2 * width)
    steepness, bends = (np.nan_to_num(each, posinf=0.0) for each in (steepness, bends))

    gradients = np.vstack([leverage(model) ** 0.5 * slopes, student.head_eta**0.5 * g])
    hessian = (gradients * (mass * steepness)) @ gradients.T
    if not np.isfinite(hessian).all():
        return 0.0, 0.0
    shared = np.linalg.eigvalsh(hessian)[-1] + leverage(model) * (bends @ mass).max()
    own = steepness * squares + bends.max(axis=0)
    typical = mass @ own**2 / (mass @ own or 1.0)  # of the examples that give the curvature
    return float(shared), float(typical / model.alpha)


@fast_kernel
def _approach(values: Array, targets: Array, share: float) -> None:
    for unit in range(len(values)):
        for i in range(values.shape[1]):
            values[unit, i] += share * (targets[unit, i] - values[unit, i])
