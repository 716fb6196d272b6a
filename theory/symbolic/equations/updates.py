"""The macroscopic laws of any optimiser, each derived from one update of the weights."""

from functools import cache
from typing import NamedTuple

import sympy as sp

from ..switches import Expr
from ..variables import Q, R

Z, eta, gamma, Delta, h, T = sp.symbols("Z eta gamma Delta h T", positive=True)
V, W, U, b, beta, bias_eta = sp.symbols("V W U b beta bias_eta", real=True)
P, C, D, v_b, kappa = sp.symbols("P C D v_b kappa", real=True)


class Form(NamedTuple):
    """What decides the form of the laws. The default is the paper's."""

    fields: int = 1
    threshold: bool = False
    momentum: bool = False
    temperature: bool = False
    spherical: bool = False

    def per_field(self, symbol: Expr) -> list[Expr]:
        if self.fields == 1:
            return [symbol]
        return [sp.Symbol(f"{symbol}_{n + 1}", real=True) for n in range(self.fields)]

    @property
    def parameters(self) -> list[Expr]:
        return [eta, gamma, *[bias_eta] * self.threshold, *[beta] * self.momentum, *[T] * self.temperature]


@cache
def flow_laws(batch: bool, form: Form) -> dict[Expr, Expr]:
    """The rates of Q, R and b, from one step J → J + (η/N)(ξG − γJ + noise) of length 1/N."""
    N, (G, field) = sp.Symbol("N", positive=True), sp.symbols("G field", real=True)
    Rs, Ws, ys = map(form.per_field, (R, W, sp.Symbol("y", real=True)))
    student, example, noise, *teachers = sp.eye(3 + form.fields).columnspace()
    upper = sp.zeros(3 + form.fields)
    upper[0, 1], upper[0, 3:], upper[1, 3:] = field, sp.Matrix([Rs]), sp.Matrix([ys])
    overlaps = upper + upper.T + sp.diag(Q, N, 2 * T * N / eta * int(form.temperature), *[1] * form.fields)
    # Steps vanish as N → ∞, so momentum only sums each force over the steps that follow.
    gain = sp.Dummy("gain", positive=True) if form.momentum else sp.S.One
    updated = student + gain * eta / N * (example * G - gamma * student + noise)

    def rate(after: Expr, before: Expr) -> Expr:
        leading = sp.expand(N * (after - before)).coeff(N, 0)  # the rest vanishes as N → ∞
        law = leading.subs({field * G: V, G**2: Z} | {y * G: mean for y, mean in zip(ys, Ws, strict=True)})
        return law.subs(Z, 0) if batch else law

    laws = {Q: rate(updated.dot(overlaps * updated), Q)}
    laws |= {
        one: rate(updated.dot(overlaps * teacher), one) for one, teacher in zip(Rs, teachers, strict=True)
    }
    if form.spherical:
        laws = {one: sp.expand(law - one * laws[Q] / (2 * Q)) for one, law in laws.items()} | {Q: sp.S.Zero}
    if form.threshold:
        laws[b] = gain * eta * bias_eta * U
    summed = {gain: 1 / (1 - beta)} if form.momentum else {}
    return {one: sp.collect(law, eta, sp.factor).xreplace(summed) for one, law in laws.items()}


def step_laws(form: Form) -> list[tuple[Expr, Expr]]:
    """One batch step at α = ∞, as assignments in their order. A value after it has the suffix `_new`.

    The mean force is ΣWB + κJ⊥, where ⊥ is the part orthogonal to the teacher. The velocity v has the
    overlaps P = v·B, C = v⊥·J⊥ and D = v⊥·v⊥.
    """

    def new(symbol: Expr) -> Expr:
        return sp.Symbol(f"{symbol}_new", real=True)

    Rs, Ws, Ps = map(form.per_field, (R, W, P))
    kept, pace = beta if form.momentum else 0, h * eta
    across, velocity, noise = sp.eye(3).columnspace()
    overlaps = sp.Matrix([[Delta, C, 0], [C, D, 0], [0, 0, 2 * T / pace * int(form.temperature)]])
    velocity = kept * velocity + (kappa - gamma) * across + noise
    along = [kept * p + w - gamma * r for r, w, p in zip(Rs, Ws, Ps, strict=True)]
    moved = [r + pace * v for r, v in zip(Rs, along, strict=True)]
    speed = sp.collect(sp.expand(velocity.dot(overlaps * velocity)), [Delta, C, D, T], sp.factor)
    turn, drive = across.dot(overlaps * velocity), kept * v_b + U
    variance = Delta + 2 * pace * turn + pace**2 * speed
    lines = [(kappa, (V - sum(r * w for r, w in zip(Rs, Ws, strict=True))) / Delta)]
    scale = sp.Symbol("c", positive=True) if form.spherical else sp.S.One
    if form.spherical:
        lines.append(
            (scale, sp.sqrt((Delta + sum(r**2 for r in Rs)) / (variance + sum(r**2 for r in moved))))
        )
    lines += [(new(r), scale * value) for r, value in zip(Rs, moved, strict=True)]
    lines += [(new(Delta), scale**2 * variance)] + [(new(b), b + pace * bias_eta * drive)] * form.threshold
    if form.momentum:
        lines += [(new(p), value) for p, value in zip(Ps, along, strict=True)]
        lines += [
            (new(C), scale * (turn + pace * speed)),
            (new(D), speed),
        ]
        lines += [(new(v_b), drive)] * form.threshold
    return lines
