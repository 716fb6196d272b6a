"""The sections on a hidden layer: back-propagation, and the averages over fresh examples."""

import sympy as sp

from ....model.model import NetworkModel
from ....results.derivation import Section
from ...analysis.activations import read_activation
from ...printing import as_text
from ...reading import gradient
from ...switches import Expr
from ...variables import STATE, time, x, z
from ..general import error_of
from ..sections import Line, named, python_name, section
from ..tasks import Task
from .committee import closed_sections
from .laws import Form, H, Q, R, V, W, Z, a, b
from .notation import Sum, arrays, function, i
from .overlaps import average_names

_fields, _forces = arrays("x G")
_SETTINGS = {"lam": "output_noise", "Sigma": "weight_noise", "sigma_z": "label_noise", "m": "clusters"}
_SETTINGS |= {"beta": "momentum", "T": "temperature"} | {n: n for n in ("gamma", "head_eta", "bias_eta")}
"""By their symbols."""

_SAMPLED = """from scipy.stats import norm, qmc

K, M = R.shape
normals = norm.ppf(qmc.Sobol(K + {count}, rng=0).random(2**18).T + 2.0**-32)
{names}, = normals[K:]
variances, axes = eigh(Q - R @ R.T)
means = []
for c in {clusters}:
    y, z = array([{fields}]), {label} + 0*normals[0]
    x = R @ y + axes*sqrt(abs(variances)) @ normals[:K]
    for sign, chance in (1, 1 - lam), (-1, lam):
        on_units, on_heads = forces(x{plus_b}, sign*z, a{state})
        sums = {sums}
        means.append([chance*part/len(z)/len({clusters}) for part in sums])"""


def backpropagation_section(model: NetworkModel, G: Expr) -> Section:
    g, slope = read_activation(model.scenario.text("activation"))
    own = {x: _fields[i]}
    share, force = a[i] * g, sp.Function("G")(x, z)  # the other units' shares do not depend on this one
    lines: list[Line] = [("g(x)", "g(x)", g), ("g'(x)", "g'(x)", slope)]
    lines += named({x: Sum(share.xreplace(own), i), _forces[i]: force * gradient(share).xreplace(own)})
    lines.append(("force on a[i]", r"\text{force on } a_i", force * share.diff(a[i]).xreplace(own)))
    state = ", t, Q, R" * G.has(*STATE)
    body = ["g, slope = activation(x)", f"force = G(a @ g, z{state})"]
    python = model.student.activation.formula.source.replace("def formula", "def activation") + "\n\n"
    python += function("forces", ["x", "z", f"a{state}"], body, ["force*a[:, None]*slope", "force*g"])
    title = "Back-propagation from the output x to the field x[i] of each unit, which includes its bias"
    return section("backpropagation", title, lines, python)


def infinite_sections(model: NetworkModel, G: Expr, task: Task, form: Form) -> list[Section]:
    """The task, and the averages at α = ∞: in closed form, or else as Python that samples them."""
    closed = closed_sections(model, G, task, form)
    sampled = all(found.key != "infinite_averages" for found in closed)
    return [_task(model, G, task, form, sampled), *closed]


def example(model: NetworkModel, G: Expr, task: Task, form: Form) -> str:
    """The end of the Python module, which evaluates the averages and the on-line laws at the start."""
    R0, _, a0, b0 = model.student.start
    start = {Q: model.student.Q0, R: R0, a: a0} | ({b: b0} if form.threshold else {})
    scenario, eta = model.scenario, model.update.rate(0, model.student.Q0[0, 0], R0[0, 0])
    numbers = {symbol: getattr(scenario, name) or 0.0 for symbol, name in _SETTINGS.items()}
    numbers |= {"t": 0.0, "eta": eta}

    def keywords(symbols: list[Expr]) -> str:
        return ", ".join(f"{name}={numbers[name]}" for name in map(python_name, symbols))

    parameters = _parameters(G, task)
    lines = [f"{name} = array({values.tolist()})" for name, values in start.items()]
    lines.append(f"averages = infinite_averages({', '.join(map(str, start))}, {keywords(parameters)})")
    shown = average_names(form), "averages"
    if not form.levels:  # with them, the laws need the state of each level
        rates = [f"d{own}/dt" for own in (Q, R, *(own for own, *_ in form.outer))]
        shown = rates, f"online_laws(Q, R, *averages, {keywords(form.parameters)})"
    names = ", ".join(map(str, shown[0]))
    lines.append(f'print("At alpha = inf, from the start: {names} =", *{shown[1]}, sep="\\n")')
    return "\n    ".join(['if __name__ == "__main__":', *lines]) + "\n"


def _parameters(G: Expr, task: Task) -> list[Expr]:
    return [*task.parameters, *[time] * G.has(*STATE)]


def _task(model: NetworkModel, G: Expr, task: Task, form: Form, sampled: bool) -> Section:
    error, task = error_of(model), task._replace(normals=task.normals[1:])  # x has normals of its own
    lines = named({z: task.label}) + ([] if error is None else [("E(x, z)", "E(x, z)", error)])
    title = f"The task, with {task.description}. The means for an infinite training set are over normal"
    title += " fields x[i] with the mean Ry" + " + b" * form.threshold + " and the covariance Q - RR'"
    python = model.metric.formula.source.replace("def formula", "def E")
    if sampled:
        sums = {V: "x @ on_units.T", W: "on_units @ y.T", Z: "on_units @ on_units.T", H: "on_heads.sum(1)"}
        body = _SAMPLED.format(
            count=len(task.normals),
            names=", ".join(map(as_text, task.normals)),
            clusters=[1] if task.cluster is None else [1, -1],
            fields=", ".join(map(as_text, task.fields)),
            label=python_name(task.label),
            plus_b=" + b[:, None]" * form.threshold,
            state=", t, Q[0, 0], R[0, 0]" * G.has(*STATE),
            sums=", ".join(sums.get(name, "on_units.sum(1)") for name in average_names(form)),
        )
        arguments = [Q, R, a, *[b] * form.threshold, *_parameters(G, task)]
        total = "tuple(map(sum, zip(*means)))"
        python += "\n\n" + function("infinite_averages", arguments, body.split("\n"), [total])
    return section("task", title, lines, python.replace("\n    \n", "\n\n"))
