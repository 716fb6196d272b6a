"""What `derive` prints for hidden units and spectra, run and held to explicit vectors and samples."""

import inspect
import shutil
import subprocess

import numpy as np
import pytest

from dynrep import solve
from dynrep.theory import OrderParameters, Scenario, compile_model, derive

Q, R = (
    np.array([[1.1, 0.3, -0.2], [0.3, 0.8, 0.1], [-0.2, 0.1, 0.6]]),
    np.array([[0.5, 0.1], [-0.3, 0.4], [0.2, 0.2]]),
)
a, b = np.array([1.0, -0.6, 0.8]), np.array([0.3, 0.0, -0.5])
NOISES = {"output_noise": 0.1, "weight_noise": 0.4, "label_noise": 0.3}
NETWORK = {"rule": "square", "hidden": 3, "head_eta": 0.7, "teacher_hidden": 2}
OPTIMISER = {"mode": "batch", "step": 0.3, "momentum": 0.5, "bias_eta": 1}


def module_of(**settings):
    module = {"__name__": "__main__"}
    exec(derive(**settings).render("python"), module)
    return module


def call(function, **values):
    return function(*(values[name] for name in inspect.signature(function).parameters))


@pytest.mark.parametrize(
    ("changes", "name"),
    [
        ({}, "infinite_averages"),
        ({"activation": "2*erf(x)"}, "infinite_averages"),
        ({"activation": "x^2 + x - 1"}, "infinite_averages"),
        ({"activation": "leaky_relu(x, 0.2)"}, "closed_averages"),
        (
            {"teacher": "y1*y2", "teacher_hidden": None, "rule": "logistic", "bias_eta": 1},
            "infinite_averages",
        ),
    ],
)
def test_the_averages_are_those_of_random_examples(changes, name):
    settings, rng, count = NETWORK | NOISES | changes, np.random.default_rng(0), 300_000
    module, model = module_of(**settings), compile_model(Scenario(alpha=1, **settings))
    state = OrderParameters(R, Q - R @ R.T, a, b * model.student.has_threshold)
    y = rng.normal(size=(2, count))
    x = R @ y + rng.multivariate_normal(np.zeros(3), state.Delta, count).T
    G, on_heads = model.student.forces(x + state.b[:, None], model.teacher.label(y, rng), a)
    terms = [x[:, None] * G, G[:, None] * y, *[G[:, None] * G] * (name != "closed_averages"), on_heads]
    values = {"Q": Q, "R": R, "a": a, "b": b, "lam": 0.1, "Sigma": 0.4, "sigma_z": 0.3}
    for found, term in zip(
        call(module[name], **values), terms + [G] * model.student.has_threshold, strict=True
    ):
        assert (np.abs(found - term.mean(axis=-1)) < 5 * term.std(axis=-1) / count**0.5).all()
    if model.metric.name == "square":
        np.testing.assert_allclose(call(module["errors"], **values), model.fresh_errors(state), rtol=1e-12)


def test_the_printed_laws_are_the_solvers():
    settings = NETWORK | NOISES | {"q0": Q, "r0": R, "a0": a, "eta": 0.6, "gamma": 0.1}
    curve, module = solve(Scenario(alpha=np.inf, **settings), [1e-4, 2e-4]), module_of(**settings)
    averages = module["infinite_averages"](Q, R, a, 0.1, 0.4, 0.3)
    rates = module["online_laws"](Q, R, *averages, 0.6, 0.1, 0.7)
    for name, start, rate in zip("QRa", (Q, R, a), rates, strict=True):
        first, second = curve.values[name] - start
        np.testing.assert_allclose((4 * first - second) / 2e-4, rate, atol=1e-5)  # exact to second order


def test_the_laws_of_a_level_are_one_update_of_explicit_weights():
    """The update is linear in the input's first two moments, so its mean needs no samples."""
    module, rng = module_of(**NETWORK, spectrum="exp(-k)"), np.random.default_rng(1)
    N, size, Lambda, eta, gamma = 10**7, 40, 1.7, 0.6, 0.2
    J, B, G = rng.normal(size=(3, size)), rng.normal(size=(2, size)), rng.normal(size=3)
    xi = rng.normal(size=size)
    away = np.linalg.svd(np.vstack([J, B, xi]))[2][-1] * (0.3 * N) ** 0.5  # the input's length is √(pN)
    after = J + eta / N * (np.outer(G, Lambda**0.5 * (xi + away)) - gamma * J)
    x, y = Lambda**0.5 * J @ xi, Lambda**0.5 * B @ xi
    parts = {"q": Lambda * J @ J.T, "r": Lambda * J @ B.T, "v": np.outer(x, G), "w": np.outer(G, y)}
    numbers = {"Lambda": Lambda, "p": 0.3, "eta": eta, "gamma": gamma, "head_eta": 0.7}
    dq, dr, da = call(module["online_laws"], **parts, **numbers, Z=np.outer(G, G), H=b)
    np.testing.assert_allclose(dq, N * (Lambda * after @ after.T - parts["q"]), atol=1e-4)  # up to O(1/N)
    np.testing.assert_allclose(dr, N * (Lambda * after @ B.T - parts["r"]), atol=1e-4)
    np.testing.assert_allclose(da, eta * 0.7 * b)


def test_a_step_with_momentum_on_the_sphere_is_that_of_explicit_weights():
    module, rng = module_of(**NETWORK, **OPTIMISER, spherical=True), np.random.default_rng(2)
    J, velocity, B = *rng.normal(size=(2, 3, 12)), np.eye(2, 12)
    force = rng.normal(size=(3, 5)) @ np.vstack([J, B])
    values = {"Q": J @ J.T, "R": J @ B.T, "V": J @ force.T, "W": force @ B.T, "a": a, "b": b, "H": b, "U": a}
    values |= dict(zip("AD", call(module["mean_force"], **values), strict=True))
    values |= {
        "P": velocity @ B.T,
        "X": velocity @ J.T,
        "Y": velocity @ velocity.T,
        "v_a": 2 * a,
        "v_b": 3 * b,
    }
    found = call(module["batch_step"], **values, h=0.5, eta=0.4, gamma=0.1, beta=0.6, head_eta=2, bias_eta=3)
    velocity, v_a, v_b = 0.6 * velocity + force - 0.1 * J, 1.2 * a + b, 1.8 * b + a
    after = J + 0.2 * velocity
    after *= (np.linalg.norm(J, axis=1) / np.linalg.norm(after, axis=1))[:, None]
    overlaps = [velocity @ B.T, velocity @ velocity.T, velocity @ after.T]
    expected = [after @ after.T, after @ B.T, a + 0.4 * v_a, b + 0.6 * v_b, *overlaps, v_a, v_b]
    for one, other in zip(found, expected, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-10)


def test_a_perceptron_with_a_spectrum_keeps_its_closed_averages():
    plain, correlated = (module_of(rule="perceptron", **more) for more in ({}, {"spectrum": "1 + k"}))
    assert correlated["averages"] == plain["averages"]
    assert "Lambda" in inspect.signature(correlated["online_laws"]).parameters


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_of_a_network_compiles(tmp_path):
    settings = NETWORK | NOISES | OPTIMISER | {"bias_eta": 0, "spectrum": "1 + k", "spherical": True}
    (tmp_path / "laws.tex").write_text(derive(**settings).render("latex"))
    subprocess.run(["pdflatex", "-halt-on-error", "laws.tex"], cwd=tmp_path, check=True, capture_output=True)


def test_data_gets_the_laws_of_a_level_and_no_task():
    inputs = np.random.default_rng(0).normal(size=(200, 3)) * [1, 2, 3]
    keys = [section.key for section in derive("square", data=(inputs, inputs[:, 0] > 0)).sections]
    assert keys == ["rule", "online_laws", "batch_laws", "mean_force"]
