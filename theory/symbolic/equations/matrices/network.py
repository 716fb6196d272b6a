"""The sections on a hidden layer: back-propagation, and the averages over fresh examples."""

import sympy as sp

from ....model.metric import SquareError
from ....model.model import NetworkModel
from ....model.teachers.committee import Committee
from ....results.derivation import Section
from ...analysis.activations import read_activation
from ...printing import as_text
from ...reading import gradient
from ...switches import Expr
from ...variables import STATE, time, x, z
from ..general import error_of
from ..infinite import Sigma, flip
from ..sections import Line, named, python_name, section
from ..tasks import Task, label_noise
from .averages import I_2, I_4, J_2, K_2, C, gaussian_averages
from .laws import Form, H, Q, R, V, W, Z, a, b
from .notation import Assignments, K, Sum, arrays, delta, function, i, indexed_section, j, k, l, n, statements
from .overlaps import average_names

_fields, _forces, _weights, _taught = arrays("x G s tau")
I_3 = arrays("I_3")[0]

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
    """The task, and the averages at α = ∞. They have closed forms for some committees without biases."""
    known: Assignments = {}
    if isinstance(model.teacher, Committee) and not form.threshold:
        known = gaussian_averages(
            read_activation(model.scenario.text("activation"))[0], model.student.activation
        )
    square_rule, square_error = sp.expand(G - (z - x)) == 0, isinstance(model.metric, SquareError)
    closed = square_rule and I_4[i, j, k, l] in known
    sections = [_task(model, G, task, form, sampled=not closed)]
    if known and (square_rule or square_error):
        sections.append(_gaussian(model, known, task))
        sections += [_averages(model, closed, task, form)] * square_rule + [
            _errors(model, task)
        ] * square_error
    return sections


def example(model: NetworkModel, G: Expr, task: Task, form: Form) -> str:
    """The end of the Python module, which evaluates the averages and the on-line laws at the start."""
    R0, _, a0, b0 = model.student.start
    start = {Q: model.student.Q0, R: R0, a: a0} | ({b: b0} if form.threshold else {})
    scenario = model.scenario
    numbers = {"lam": scenario.output_noise, "Sigma": scenario.weight_noise, "sigma_z": scenario.label_noise}
    numbers |= {
        "m": model.teacher.mean,
        "t": 0.0,
        "eta": model.update.rate(0, model.student.Q0[0, 0], R0[0, 0]),
    }
    numbers |= {name: getattr(scenario, name) for name in ("gamma", "head_eta", "bias_eta")}
    numbers |= {"beta": scenario.momentum, "T": scenario.temperature}

    def keywords(symbols: list[Expr]) -> str:
        return ", ".join(f"{name}={numbers[name]}" for name in map(python_name, symbols))

    lines = [f"{name} = array({values.tolist()})" for name, values in start.items()]
    lines.append(
        f"averages = infinite_averages({', '.join(map(str, start))}, {keywords(_parameters(G, task))})"
    )
    lines.append('print("At alpha = inf, from the start:")')
    if form.levels:
        lines.append(f'print("{", ".join(map(str, average_names(form)))} =", *averages, sep="\\n")')
    else:
        lines.append(
            f'print("the rates are", *online_laws(Q, R, *averages, {keywords(form.parameters)}), sep="\\n")'
        )
    return "\n    ".join(['if __name__ == "__main__":', *lines]) + "\n"


def _parameters(G: Expr, task: Task) -> list[Expr]:
    return [*task.parameters, *[time] * G.has(*STATE)]


def _task(model: NetworkModel, G: Expr, task: Task, form: Form, sampled: bool) -> Section:
    error, task = error_of(model), task._replace(normals=task.normals[1:])  # x has normals of its own
    lines = named({z: task.label}) + ([] if error is None else [("E(x, z)", "E(x, z)", error)])
    title = (
        f"The task, with {task.description}. The means for an infinite training set are over normal fields"
    )
    title += " x[i] with the mean Ry" + " + b" * form.threshold + " and the covariance Q - RR'"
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
        python += "\n\n" + function(
            "infinite_averages", arguments, body.split("\n"), ["tuple(map(sum, zip(*means)))"]
        )
    return section("task", title, lines, python.replace("\n    \n", "\n\n"))


def _noises(model: NetworkModel) -> dict[Expr, int]:
    """0 for each noise that the scenario lacks."""
    sizes = {
        flip: model.scenario.output_noise,
        Sigma: model.scenario.weight_noise,
        label_noise: model.scenario.label_noise,
    }
    return {symbol: 0 for symbol, size in sizes.items() if not size}


def _gaussian(model: NetworkModel, known: Assignments, task: Task) -> Section:
    title = (
        "Gaussian averages, in which k and l run over the K units and then the teacher's fields, with the "
    )
    title += "covariance C" + ", weight noise included" * (Sigma not in _noises(model))
    title += ". I2 is the mean of g[k]g[l], J2 of g'[k]g'[l] and K2 of g''[k]g[l]"
    title += "; I4 is that of g'[i]g'[j]g[k]g[l]" * (I_4[i, j, k, l] in known)
    body = ["C = block([[Q, R], [R.T, (1 + Sigma**2)*eye(R.shape[1])]])", *statements(known)]
    results = ", ".join(str(left.base) for left in known if left.base in (I_2, J_2, K_2, I_4))
    return indexed_section(
        "gaussian_averages", title, known, function("gaussian_averages", [Q, R, Sigma], body, [C, results])
    )


_WEIGHTS_CODE = "s, tau = r_[-a, [1]*R.shape[1]], r_[0*a, [1]*R.shape[1]]"


def _mean_weight(index: Expr) -> Expr:
    """z − x is Σ s_k g_k, in which a flip of the label reverses the teacher's terms."""
    return _weights[index] - 2 * flip * _taught[index]


_PAIR_WEIGHT = _mean_weight(k) * _mean_weight(l) + 4 * flip * (1 - flip) * _taught[k] * _taught[l]


def _averages(model: NetworkModel, closed: bool, task: Task, form: Form) -> Section:
    clean = C[k, l] - Sigma**2 * _taught[k] * delta[k, l]
    found = {
        I_3[i, k, l]: C[i, k] * K_2[i, l] + clean * J_2[i, l],  # by Stein's lemma
        V[i, j]: a[j] * Sum(_mean_weight(l) * I_3[j, i, l], l),
        W[i, n]: a[i] * Sum(_mean_weight(l) * I_3[i, K + n, l], l),
    }
    if closed:
        found[Z[i, j]] = (
            a[i] * a[j] * (Sum(_PAIR_WEIGHT * I_4[i, j, k, l], k, l) + label_noise**2 * J_2[i, j])
        )
    if form.heads:
        found[H[i]] = Sum(_mean_weight(l) * I_2[i, l], l)
    found = {left: value.subs(_noises(model)) for left, value in found.items()}
    title = "An infinite training set, where I3 is the mean of g'[i]g[l] times field k" + _weights_in_words(
        found
    )
    title += "; Z has no closed form" * (not closed)
    body = [
        f"C, I_2, J_2, K_2{', I_4' * closed} = gaussian_averages(Q, R, Sigma)",
        _WEIGHTS_CODE,
        *statements(found),
    ]
    key = "infinite_averages" if closed else "closed_averages"
    python = function(key, [Q, R, a, *task.parameters], body, [left.base for left in list(found)[1:]])
    return indexed_section(key, title, found, python)


def _errors(model: NetworkModel, task: Task) -> Section:
    noisy = (Sum(_PAIR_WEIGHT * I_2[k, l], k, l) + label_noise**2) / 2
    errors = {sp.Symbol("E_g"): noisy.subs(task.noiseless), sp.Symbol("E_v"): noisy.subs(_noises(model))}
    body = [_WEIGHTS_CODE, *statements({})]
    for (name, value), spread in zip(errors.items(), (0, Sigma), strict=True):
        body += [f"I_2 = gaussian_averages(Q, R, {spread})[1]", f"{name} = ({python_name(value)}).item()"]
    title = "The errors on fresh examples, against clean and noisy labels" + _weights_in_words(errors)
    title += "; the first takes C without weight noise" * (Sigma not in _noises(model))
    return section(
        "errors", title, named(errors), function("errors", [Q, R, a, *task.parameters], body, list(errors))
    )


def _weights_in_words(found: Assignments) -> str:
    words = "; s[k] is -a[k] for a unit and 1 for a field of the teacher"
    return words + ", and tau[k] is 0 and 1" * any(value.has(_taught) for value in found.values())
