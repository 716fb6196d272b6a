"""The sections on the laws of the overlaps, for a hidden layer or a spectrum."""

from ....results.derivation import Section
from ...switches import Expr
from .laws import A, D, Form, H, L, P, Q, R, U, V, W, X, Y, Z, c, flow_laws, h, mean_force, step_laws
from .notation import function, indexed_section, statements

_LEVEL = (
    "; q, r, v and w are the parts of Q, R, V and W in one level of the spectrum, "
    "which has the eigenvalue Lambda and the share p of the inputs"
)
_INVERSE = "S = pinv(Q - R @ R.T)"


def law_sections(form: Form, steps: bool) -> list[Section]:
    sections = [_flow(batch, form) for batch in (False, True)]
    return sections + [_mean_force(form)] * (steps or form.levels) + ([_step(form)] if steps else [])


def average_names(form: Form) -> list[Expr]:
    return [V, W, Z, *(mean for _, _, mean, _ in form.outer)]


def _flow(batch: bool, form: Form) -> Section:
    laws, key = flow_laws(batch, form), "batch_laws" if batch else "online_laws"
    means = {V: "V[i, j] of (x[i] - b[i])G[j]" if form.threshold else "V[i, j] of x[i]G[j]"}
    means |= {W: "W[i, n] of G[i]y[n]", Z: "Z[i, j] of G[i]G[j]", H: "H[i] of Gg(x[i])", U: "U[i] of G[i]"}
    title = f"{'Batch' if batch else 'On-line'} laws, with the training set's means "
    title += ", ".join(means[name] for name in average_names(form)) + _LEVEL * form.levels
    arguments = [*form.parts, *average_names(form)[2:], *form.level[:2] * form.levels]
    if form.levels and form.spherical:
        title, arguments = f"{title}; L[i] is the squared length of J[i]", [*arguments, V, L]
    body = statements(laws, form.parts[1])
    python = function(key, [*arguments, *form.parameters], body, [left.base for left in laws])
    return indexed_section(key, title, laws, python)


def _mean_force(form: Form) -> Section:
    found, (q, r, _, _) = mean_force(form), form.parts
    title = "The mean force on J[i] for an infinite training set, which has the components A along J and D "
    title += "along the teacher; S is the inverse of the covariance of x given y"
    title += ", and rho is the level's share of the teacher's variance" * form.levels
    arguments = [Q, R, V, W, *[q, r, form.level[2]] * form.levels]
    python = function("mean_force", arguments, [_INVERSE, *statements(found)], [left.base for left in found])
    return indexed_section("mean_force", title, found, python)


def _step(form: Form) -> Section:
    found = step_laws(form)
    title = "One batch step of length h for an infinite training set, whatever share of it joins"
    arguments = [*form.parts, A, D, *(name for own, _, mean, _ in form.outer for name in (own, mean))]
    if form.momentum:
        title += "; the velocity has the overlaps P with the teacher, X with J and Y with itself"
        arguments += [P, X, Y, *(speed for *_, speed in form.outer)]
    if form.levels and form.spherical:
        title += "; c[i] is the factor that restores the length of J[i], over all levels"
        arguments.append(c)
    arguments += [*form.level[:2] * form.levels, h, *form.parameters]
    results = [left.base for left in found if left.base.name.endswith("_new")]
    python = function("batch_step", arguments, statements(found, form.parts[1]), results)
    return indexed_section("batch_step", title, found, python)
