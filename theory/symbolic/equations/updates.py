"""The macroscopic laws of one unit on isotropic inputs, for any optimiser."""

from functools import cache

import sympy as sp

from ..switches import Expr
from ..variables import Q, R
from .matrices import laws
from .matrices.laws import Form, T, beta, bias_eta, eta, gamma, h
from .matrices.notation import at, i

Z, Delta = sp.symbols("Z Delta", positive=True)
V, W, U, b = sp.symbols("V W U b", real=True)
P, C, D, v_b, kappa = sp.symbols("P C D v_b kappa", real=True)


@cache
def flow_laws(batch: bool, form: Form) -> dict[Expr, Expr]:
    """The rates of Q, R and b: the laws for any units, on their diagonal."""
    dQ, dR, *db = (at(law, i) for law in laws.flow_laws(batch, form).values())
    scalars, kept = {symbol.name: symbol for symbol in (Q, V, Z, U)}, sp.Dummy(positive=True)

    def scalar(law: Expr, own: dict[str, Expr]) -> Expr:
        law = law.xreplace({entry: (scalars | own)[entry.base.name] for entry in law.atoms(sp.Indexed)})
        return sp.collect(sp.expand(law.xreplace({1 - beta: kept})), eta, sp.factor).xreplace(
            {kept: 1 - beta}
        )

    pairs = zip(form.per_field(R), form.per_field(W), strict=True)
    found = {Q: scalar(dQ, {})} | {one: scalar(dR, {"R": one, "W": mean}) for one, mean in pairs}
    return found | ({b: scalar(db[0], {})} if db else {})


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
