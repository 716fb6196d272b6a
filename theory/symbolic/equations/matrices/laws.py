"""The laws of the overlaps of any two units, derived from one update of their weights.

With a spectrum they hold for one level's part of each overlap. The weights are then √Λ·J, so that overlaps
stay dot products, and an input has the length √(pN) in the level.
"""

from functools import cache
from typing import NamedTuple

import sympy as sp

from ...switches import Expr
from .notation import Assignments, Sum, arrays, at, delta, i, j, m, n

eta, gamma, h, T = sp.symbols("eta gamma h T", positive=True)
beta, bias_eta, head_eta = sp.symbols("beta bias_eta head_eta", real=True)
Lambda, p, rho = sp.symbols("Lambda p rho", positive=True)
"""A level's eigenvalue, its share of the components, and its share of the teacher's variance."""
Q, R, V, W, Z, U, H, a, b, L = arrays("Q R V W Z U H a b L")
A, D, S, P, X, Y, F, E, v_a, v_b, c = arrays("A D S P X Y F E v_a v_b c")


class Form(NamedTuple):
    """What decides the form of the laws. The default is the paper's."""

    fields: int = 1
    threshold: bool = False
    momentum: bool = False
    temperature: bool = False
    spherical: bool = False
    heads: bool = False
    """Whether output weights are trained."""
    levels: bool = False

    def per_field(self, symbol: Expr) -> list[Expr]:
        if self.fields == 1:
            return [symbol]
        return [sp.Symbol(f"{symbol}_{n + 1}", real=True) for n in range(self.fields)]

    @property
    def parameters(self) -> list[Expr]:
        optional = {head_eta: self.heads, bias_eta: self.threshold, beta: self.momentum, T: self.temperature}
        return [eta, gamma, *(symbol for symbol, used in optional.items() if used)]

    @property
    def parts(self) -> list[Expr]:
        """Q, R, V and W, or a level's parts of them."""
        return arrays("q r v w") if self.levels else [Q, R, V, W]

    @property
    def level(self) -> tuple[Expr, Expr, Expr]:
        return (Lambda, p, rho) if self.levels else (sp.S.One,) * 3

    @property
    def outer(self) -> list[tuple[Expr, Expr, Expr, Expr]]:
        """For a and b, if they learn: the array, its rate, its mean force and its velocity."""
        return [(a, head_eta, H, v_a)] * self.heads + [(b, bias_eta, U, v_b)] * self.threshold


class _Vectors:
    """Weight vectors, as linear combinations of symbols whose overlaps are known. The others are 0."""

    def __init__(self, overlaps: dict[tuple[Expr, Expr], Expr]) -> None:
        self._overlaps = overlaps

    def dot(self, left: Expr, right: Expr) -> Expr:
        """Of a vector of unit i with one of unit j, or of the teacher. Both are written for unit i."""
        total = sp.S.Zero
        for (first, second), overlap in self._overlaps.items():
            total += left.diff(first) * _of_j(right.diff(second)) * overlap
            if first != second and second != _B:
                total += left.diff(second) * _of_j(right.diff(first)) * overlap.xreplace({i: j, j: i})
        return sp.expand(total)


_J, _B, _INPUT, _NOISE, _FORCE, _VELOCITY = sp.symbols("J B xi noise force velocity", cls=sp.Dummy)


def _of_j(factor: Expr) -> Expr:
    return factor.xreplace({i: j})


@cache
def flow_laws(batch: bool, form: Form) -> Assignments:
    """The rates of Q, R, a and b, from one step J_i → J_i + (η/N)(ξG_i − γJ_i + noise) of length 1/N."""
    N, (G, x, y) = sp.Symbol("N", positive=True), arrays("G x y")
    (q, r, v, w), (eigenvalue, share, _) = form.parts, form.level
    heat = 2 * T * N / eta * eigenvalue * share * delta[i, j] * int(form.temperature)
    overlaps = {(_J, _J): q[i, j], (_J, _B): r[i, n], (_J, _INPUT): x[i], (_INPUT, _B): y[n]}
    vectors = _Vectors(overlaps | {(_INPUT, _INPUT): share * N, (_NOISE, _NOISE): heat})
    # Steps vanish as N → ∞, so momentum only sums each force over the steps that follow.
    gain = sp.Dummy("gain", positive=True) if form.momentum else sp.S.One
    updated = _J + gain * eta / N * (eigenvalue * G[i] * _INPUT - gamma * _J + _NOISE)
    means = {x[i] * G[j]: v[i, j], x[j] * G[i]: v[j, i], y[n] * G[i]: w[i, n]}
    means[G[i] * G[j]] = sp.S.Zero if batch else Z[i, j]

    def rate(after: Expr, before: Expr) -> Expr:
        return sp.expand(N * (after - before)).coeff(N, 0).subs(means)  # the rest vanishes as N → ∞

    dq, dr = rate(vectors.dot(updated, updated), q[i, j]), rate(vectors.dot(updated, _B), r[i, n])
    if form.spherical:
        # J·J has no Λ, so it follows the isotropic law, with the whole of V.
        whole = {q[i, i]: L[i], v[i, i]: V[i, i], Lambda: 1, p: 1} if form.levels else {}
        growth = (at(dq, i) / (2 * q[i, i])).xreplace(whole)
        dq, dr = sp.expand(dq - (growth + _of_j(growth)) * q[i, j]), sp.expand(dr - growth * r[i, n])
    laws = {q[i, j]: dq, r[i, n]: dr} | {
        own[i]: gain * eta * pace * mean[i] for own, pace, mean, _ in form.outer
    }
    summed = {gain: 1 / (1 - beta)} if form.momentum else {}
    return {
        arrays(f"d{own.base}")[0][own.indices]: sp.collect(law, eta, sp.factor).xreplace(summed)
        for own, law in laws.items()
    }


def mean_force(form: Form) -> Assignments:
    """At α = ∞ the mean of ξG_i is Λ(Σ A[i, m]·J_m + Σ D[i, n]·B_n), by Stein's lemma. S inverts Q − RRᵀ."""
    found = {
        A[i, j]: Sum((V[m, i] - Sum(R[m, n] * W[i, n], n)) * S[m, j], m),
        D[i, n]: W[i, n] - Sum(A[i, m] * R[m, n], m),
    }
    if form.levels:
        q, r, v, w = form.parts
        found |= {v[i, j]: _with_force(q[i, m], r[i, n]), w[i, n]: Sum(A[i, m] * r[m, n], m) + rho * D[i, n]}
    return found


def _with_force(with_units: Expr, with_teacher: Expr) -> Expr:
    """The overlap with unit j's mean force over Λ, of a vector that has these with J_m and B_n."""
    return Sum(with_units * A[j, m], m) + Sum(with_teacher * D[j, n], n)


def step_laws(form: Form) -> Assignments:
    """One batch step at α = ∞, after `mean_force`. A value after it has the suffix `_new`.

    A velocity has the overlaps P with the teacher, X with J, Y with the velocities and E with the forces.
    """

    def new(own: Expr) -> Expr:
        return arrays(f"{own.base}_new")[0][own.indices]

    (q, r, v, w), (eigenvalue, share, _) = form.parts, form.level
    pace, kept = h * eta, beta if form.momentum else 0
    heat = 2 * T / pace * eigenvalue * share * delta[i, j] * int(form.temperature)
    overlaps = {(_J, _J): q[i, j], (_J, _B): r[i, n], (_J, _FORCE): v[i, j], (_FORCE, _B): w[i, n]}
    overlaps |= {(_FORCE, _FORCE): F[i, j], (_NOISE, _NOISE): heat, (_VELOCITY, _FORCE): E[i, j]}
    vectors = _Vectors(
        overlaps | {(_VELOCITY, _B): P[i, n], (_VELOCITY, _J): X[i, j], (_VELOCITY, _VELOCITY): Y[i, j]}
    )
    velocity = kept * _VELOCITY + eigenvalue * _FORCE - gamma * _J + _NOISE
    moved, scale = _J + pace * velocity, c[i] if form.spherical else sp.S.One

    def dot(left: Expr, right: Expr) -> Expr:
        return sp.collect(vectors.dot(left, right), h, sp.factor)

    found = {F[i, j]: _with_force(v[m, i], w[i, n])}
    if form.momentum:
        found[E[i, j]] = _with_force(X[i, m], P[i, n])
    if form.spherical and not form.levels:
        found[c[i]] = sp.sqrt(q[i, i] / at(dot(moved, moved), i))
    found |= {new(q[i, j]): scale * _of_j(scale) * dot(moved, moved), new(r[i, n]): scale * dot(moved, _B)}
    found |= {
        new(own[i]): own[i] + pace * rate * (kept * speed[i] + mean[i])
        for own, rate, mean, speed in form.outer
    }
    if form.momentum:
        found[new(P[i, n])], found[new(Y[i, j])] = dot(velocity, _B), dot(velocity, velocity)
        found[new(X[i, j])] = _of_j(scale) * dot(velocity, moved)
        found |= {new(speed[i]): kept * speed[i] + mean[i] for _, _, mean, speed in form.outer}
    return found
