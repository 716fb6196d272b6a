from itertools import pairwise

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.special import expit, ndtr, owens_t
from scipy.stats import norm, qmc

from dynrep.theory import (
    LOSSES,
    InputError,
    PerceptronModel,
    Request,
    Scenario,
    compile_model,
    kernel,
    metric_of,
    rule_over,
)


def model_of(rule="perceptron", **settings):
    return compile_model(Scenario(rule=rule, alpha=1, **settings))


@kernel
def fill(address, x, z, out):
    rule_over(address, x, z, out)


@pytest.mark.parametrize("Delta", [1.3, 1e-3, 1e-9])
def test_sign_errors_match_their_formulas_however_sharp_the_student(Delta):
    R, b, k = 0.8, -0.3, 0.5
    Q, sd = R**2 + Delta, Delta**0.5
    # The reversed wedge: the label is wrong-signed within |y| < 0.8.
    edges = np.unique([0, min(8 * sd / R, 0.8), 0.8])
    inside = sum(quad(lambda y: norm.pdf(y) * ndtr(R * y / sd), *ends)[0] for ends in pairwise(edges))
    wedge = 2 * inside + 2 * quad(lambda y: norm.pdf(y) * ndtr(-R * y / sd), 0.8, 9)[0]
    assert model_of(teacher="y*(y^2 - 0.64)").generalisation_error(R, Delta) == pytest.approx(wedge, abs=1e-8)
    # Owen's formula for the chance that two correlated normals pass different thresholds.
    h, rho, rest = -b / Q**0.5, R / Q**0.5, (Delta / Q) ** 0.5
    shifted = 2 * owens_t(h, (k - rho * h) / (h * rest)) + 2 * owens_t(k, (h - rho * k) / (k * rest))
    assert model_of(teacher="y - 0.5").generalisation_error(R, Delta, b) == pytest.approx(shifted, abs=1e-10)
    clusters = (ndtr(-(1.5 * R + b) / Q**0.5) + ndtr(-(1.5 * R - b) / Q**0.5)) / 2
    assert model_of(clusters=1.5).generalisation_error(R, Delta, b) == pytest.approx(clusters, abs=1e-14)


@pytest.mark.parametrize(
    ("teacher", "B", "tol"), [("3*y1 + 4*y2", [3, 4], 1e-4), ("y1 + 2*y2 - 2*y3", [1, 2, -2], 1e-3)]
)
@pytest.mark.parametrize("Delta", [0.5, 1e-6])
def test_a_linear_teacher_of_several_fields_gives_the_angle(teacher, B, tol, Delta):
    R = np.array([[0.5, 0.3, -0.4], [1, 0, 0], [0, -1, 0.1], [1, 2, -2]])[:, : len(B)]
    cosine = R @ B / np.linalg.norm(B) / np.sqrt((R**2).sum(axis=1) + Delta)
    found = model_of(teacher=teacher).generalisation_error(R, np.full(len(R), Delta))
    np.testing.assert_allclose(found, np.arccos(cosine) / np.pi, atol=tol)


def test_the_square_error_keeps_its_digits_near_zero():
    assert model_of("square").generalisation_error(1 + 1e-9, 3e-18) == pytest.approx(2e-18, rel=1e-5, abs=0)


NOISES = {"output_noise": 0.1, "label_noise": 0.3}
TASKS = [
    (
        {"teacher": "relu(y)", "metric": "sign"},
        lambda y: np.maximum(y[0], 0),
        lambda x, z: (1 - np.sign(x * z)) / 2,
    ),
    ({"teacher": "relu(y)", "metric": "abs(x - z)"}, lambda y: np.maximum(y[0], 0), lambda x, z: abs(x - z)),
    (
        {"teacher": "y", "metric": "square", "weight_noise": 0.5, **NOISES},
        lambda y: y[0],
        lambda x, z: (x - z) ** 2 / 2,
    ),
    (
        {"teacher": "tanh(3*y) + 0.2", "metric": "abs(x - z) > 0.5", "weight_noise": 0.4, **NOISES},
        lambda y: np.tanh(3 * y[0]) + 0.2,
        lambda x, z: 1.0 * (abs(x - z) > 0.5),
    ),
    (
        {"teacher": "y1*(1 + y2)", "rule": "logistic", "metric": "loss", **NOISES},
        lambda y: y[0] * (1 + y[1]),
        lambda x, z: np.logaddexp(0, -x * np.sign(z)),
    ),
    (
        {"teacher": "max(y1, y2) - y3^2", "rule": "square", "weight_noise": 0.3},
        lambda y: np.maximum(y[0], y[1]) - y[2] ** 2,
        lambda x, z: (x - z) ** 2 / 2,
    ),
    (
        {"clusters": 1.2, "rule": "hinge", "metric": "loss", **NOISES},
        None,
        lambda x, z: np.maximum(0, 1 - x * np.sign(z)),
    ),
]


@pytest.mark.parametrize(("settings", "teacher", "error"), TASKS)
def test_errors_labels_and_samples_follow_the_definition(settings, teacher, error):
    model, rng, count = model_of(**settings), np.random.default_rng(0), 2**17
    M, scenario = model.teacher.fields, model.scenario
    R, Delta, b = np.array([0.7, -0.4, 0.2])[:M], 0.3, 0.25
    y, jitter, (u, n) = (
        rng.standard_normal((M, count)),
        rng.standard_normal((M, count)),
        rng.standard_normal((2, count)),
    )
    if teacher is None:
        clean = noisy = rng.choice([-1.0, 1.0], count)
        y += scenario.clusters * clean
    else:
        clean, noisy = teacher(y), teacher(y + scenario.weight_noise * jitter)
    z = (noisy + scenario.label_noise * n) * np.where(rng.random(count) < scenario.output_noise, -1, 1)
    uniforms = qmc.Sobol(model.teacher.uniform_count(False), rng=rng).random(count).T + 2.0**-32
    Eg, Ev = model.generalisation_error(R, Delta, b), model.fresh_error(R, Delta, b)
    for expected, (fields, labels) in [
        (Eg, (y, clean)),
        (Ev, (y, z)),
        (Ev, (y, model.teacher.label(y, rng))),
        (Ev, model.teacher.sample(uniforms, False)),
    ]:
        errors = error(R @ fields + b + Delta**0.5 * u, labels)
        assert errors.mean() == pytest.approx(expected, abs=4.5 * errors.std() / count**0.5)


@pytest.mark.parametrize("settings", [{"teacher": "y^3 - y"}, {"clusters": 1}])
def test_mirrored_samples_are_those_with_a_positive_label(settings):
    model = model_of(**settings, **NOISES)
    uniforms = qmc.Sobol(model.teacher.uniform_count(True), rng=0).random(2**15).T + 2.0**-32
    (y,), z = model.teacher.sample(uniforms, True)
    assert model.mirrored and (z > 0).all()
    assert ndtr(-y).mean() == pytest.approx(model.fresh_error(1.0, 1.0), abs=4.5 * 0.5 / 2**7.5)


@pytest.mark.parametrize(
    ("settings", "name"),
    [
        ({"rule": "square"}, "square"),
        ({"rule": None, "loss": "square"}, "square"),
        ({"rule": "z - x"}, "sign"),
        ({"rule": "z - x", "label_noise": 0.1}, "square"),
        ({"rule": "z - x", "teacher": "tanh(y)"}, "square"),
        ({"rule": "z - x", "clusters": 1}, "sign"),
        ({"rule": "logistic", "teacher": "tanh(y)", "label_noise": 0.1}, "sign"),
        ({"rule": "square", "metric": " SIGN"}, "sign"),
    ],
)
def test_the_default_metric(settings, name):
    metric = metric_of(Scenario(alpha=1, **settings))
    assert metric.name == name
    assert Request().for_metric(metric).tol == (0.001 if name == "sign" else 0.01)
    assert Request(tol=0.05).for_metric(metric).tol == 0.05


def test_a_relative_tolerance_counts_a_small_value_as_a_hundredth_of_the_largest():
    values, errors = {"Eg": np.array([2.0, 0.5, 1e-9])}, {"Eg": np.full(3, 1e-4)}
    assert model_of("square").metric.scale(values["Eg"]).tolist() == [2.0, 0.5, 0.02]
    assert model_of("square").metric.tolerance_reached(values, errors) == pytest.approx(0.005)
    assert model_of().metric.tolerance_reached(values, errors) == 1e-4


X, Z = (grid.ravel() for grid in np.meshgrid([-40, -2.5, -0.3, 0, 0.4, 1.5, 7], [-1.7, -0.2, 0.0, 0.6, 2.0]))


@pytest.mark.parametrize("name", LOSSES)
def test_each_named_rule_descends_its_named_loss(name):
    model, x, z = model_of(name, metric="loss"), X[Z != 0] + 0.01, Z[Z != 0]
    slope = (model.metric(x + 1e-5, z) - model.metric(x - 1e-5, z)) / 2e-5
    np.testing.assert_allclose(-slope, model.rule(x, z), atol=1e-7)


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("clip(z - x, -1, 1)", lambda x, z: np.clip(z - x, -1, 1)),
        ("sigmoid(z - x) - 0.5", lambda x, z: expit(z - x) - 0.5),
        ("theta(z - x)/(1 + x^2)", lambda x, z: (z >= x) / (1 + x**2)),
    ],
)
def test_a_typed_rule_and_its_loss_hold_at_every_label_that_the_teacher_gives(text, rule):
    model, compiled = model_of(text, teacher="relu(y)", metric="loss"), np.empty(len(X))
    np.testing.assert_allclose(model.rule(X, Z), rule(X, Z), atol=1e-15)
    expected = [-quad(rule, 0, x, (z,), points=[z - 1, z, z + 1])[0] for x, z in zip(X, Z, strict=True)]
    fill(model.metric.vector_address, X, Z, compiled)
    np.testing.assert_allclose([model.metric(X, Z), compiled], [expected] * 2, atol=1e-6)


@pytest.mark.parametrize(
    ("settings", "projector", "b_stays"),
    [
        ({"teacher": "abs(y) - 1", "bias_eta": 1}, [[0]], False),
        ({"teacher": "abs(y) - 1", "r0": 0.1}, [[1]], True),
        ({"teacher": "(y^2 - 1)*exp(y)"}, [[0]], True),
        ({"teacher": "(y^2 - 1)*exp(y)", "rule": "square"}, [[1]], True),
        ({"teacher": "y^3", "bias_eta": 1}, [[1]], True),
        ({"teacher": "y^3", "bias_eta": 1, "b0": 0.1}, [[1]], False),
        ({"teacher": "y1*y2"}, [[0, 0], [0, 0]], True),
        ({"teacher": "y1*y2", "r0": [0.1, -0.1]}, [[0.5, -0.5], [-0.5, 0.5]], True),
        ({"teacher": "y1*y2", "r0": [0.1, 0.2]}, [[1, 0], [0, 1]], True),
        ({"teacher": "y1 + y2^2"}, [[1, 0], [0, 0]], True),
        ({"rule": "(abs(z) - abs(x))*sgn(x)"}, [[0]], True),
        ({"rule": "sgn(z)*theta(t - 5000)"}, [[1]], True),
        ({"rule": "R*sgn(z) - x"}, [[0]], True),
    ],
)
def test_the_symmetries_of_a_start(settings, projector, b_stays):
    model = model_of(**settings)
    assert model.projector.tolist() == projector and model.threshold_stays_zero == b_stays
    np.testing.assert_allclose(model.free_directions @ model.free_directions.T, projector, atol=1e-15)


@pytest.mark.parametrize(
    ("shortcut", "settings"),
    [
        *(
            ("mirrored", s)
            for s in [{"teacher": "y - 1"}, {"teacher": "y*(abs(y) > 1)"}, {"bias_eta": 1}, {"metric": "x"}]
        ),
        ("sign_only", {"metric": "square"}),
        *(
            ("decay_only_rescales", s)
            for s in [{"metric": "loss"}, {"b0": 1}, {"temperature": 1}, {"spherical": True}, {"eta": "1/Q"}]
        ),
    ],
)
def test_a_shortcut_is_not_taken_where_it_would_be_wrong(shortcut, settings):
    plain, changed = model_of("adatron"), model_of("adatron", **settings)
    assert getattr(plain, shortcut) and isinstance(plain, PerceptronModel)
    assert not getattr(changed, shortcut) and not isinstance(changed, PerceptronModel)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"teacher": "x"}, "teacher: unknown symbol 'x'"),
        ({"teacher": "y65"}, "at most 64 fields"),
        ({"teacher": "y*y2"}, "either y or y1"),
        ({"teacher": "log(y)"}, "not finite at y = -1"),
        ({"teacher": "1/(y1 - y2)"}, "not finite near y1"),
        ({"teacher": "exp(y^2)"}, "grows too fast"),
        ({"teacher": "sgn(sin(30*y))"}, "more than 24 points"),
        ({"teacher": "floor(y)"}, "endless breakpoints"),
        ({"teacher": "y+" * 600 + "y"}, "at most 1000 characters"),
        ({"teacher": "y^2", "clusters": 1}, "one or the other"),
        ({"clusters": 1, "weight_noise": 0.1}, "no teacher"),
        ({"metric": "sqare"}, "did you mean 'square'"),
        ({"metric": "x*t"}, "metric: unknown symbol 't'"),
        ({"metric": "1/x"}, "metric: '1/x' is not finite"),
        ({"rule": "z/abs(z)", "teacher": "relu(y)"}, "not finite at z = 0"),
        ({"teacher": "y1*y2", "r0": "[0.1, 0.2, 0.3]"}, "one overlap for each"),
        ({"teacher": "y1*y2", "r0": [0.8, 0.8]}, "r0² ≤ q0"),
        ({"spherical": True, "q0": 0}, "q0 > 0"),
        ({"mode": "batch", "batch_share": 0.5}, "give step"),
        ({"momentum": 1}, "momentum: expected"),
    ],
)
def test_a_bad_task_is_refused_with_the_cause(settings, message):
    with pytest.raises(InputError, match=message):
        model_of(**settings)
