"""On-line dmft with hidden units and with spectra."""

import numpy as np
import pytest

from dynrep.simulate import measure
from dynrep.solvers import solve
from dynrep.solvers.dmft import _pilot
from dynrep.solvers.dmft.control.observables import Observer
from dynrep.solvers.dmft.control.plan import Plan, Resolution
from dynrep.solvers.dmft.sampling.images import images_of
from dynrep.theory import NotCovered, Request, Scenario, compile_model

N = 1000
STIFF = "(k + 0.01)^-1.5"

SCENARIOS = [
    {
        "hidden": 2,
        "rule": "square",
        "eta": 0.6,
        "a0": [0.5, -0.2],
        "head_eta": 1,
        "b0": [0.5, 0],
        "bias_eta": 1,
        "gamma": 0.05,
    },
    {
        "hidden": 3,
        "teacher_hidden": 2,
        "activation": "relu",
        "rule": "square",
        "eta": 0.2,
        "order": "shuffled",
    },
    {"hidden": 2, "rule": "logistic", "spectrum": "exp(-4*k)", "spherical": True, "temperature": 0.05},
    {
        "rule": "square",
        "eta": 0.3,
        "spectrum": "10 if k < 0.25 else 0",
        "teacher_spectrum": "k",
        "gamma": 0.2,
    },
]


def assert_close(curve, other, allowance):
    for name, values in curve.values.items():
        size = np.abs(values).max()
        allowed = curve.errors[name] + allowance(name, size)
        assert allowed.max() < 0.15 * size, f"so wide an error in {name} would pass anything"
        assert np.all(np.abs(values - other.values[name]) <= allowed), name


def runs_of(scenario, times, samples, count, step=1.0):
    """For each scheme that can do the job: the mean Eg of some runs, and its standard error."""
    times, model = np.array([0, *times], float), compile_model(scenario)
    request = Request(times, threads=1).for_metric(model.metric)
    plan = Plan(model, request, _pilot(model, request, times), times, Resolution(step, samples))
    for scheme in plan.findings.schemes(plan.job):
        job = plan.job._replace(samples=samples)
        paths = [scheme.run(job, (0, index), lambda _: None).path for index in range(count)]
        observe = Observer(model, samples, paths, [])
        Eg = np.array([observe(path)["Eg"][plan.grid.nearest[1:]] for path in paths])
        yield job, Eg.mean(axis=0), Eg.std(axis=0, ddof=1) / count**0.5


@pytest.mark.parametrize("settings", SCENARIOS)
def test_it_follows_the_simulation(settings):
    """Within the solver's error, four standard errors, and 3/N of the value for the simulation's size."""
    scenario, times = Scenario(alpha=2, **settings), [1, 3, 6]
    truth = measure(scenario, times, n=N, runs=48)
    curve = solve(scenario, times, "dmft", tol=5 * compile_model(scenario).metric.default_tol)
    assert_close(curve, truth, lambda name, size: 4 * truth.errors[name] + 3 * size / N)


@pytest.mark.parametrize("settings", SCENARIOS[::2])
def test_a_large_training_set_gives_the_curve_of_an_infinite_one(settings):
    scenario = Scenario(alpha=1e6, **settings)
    curve = solve(scenario, [1, 4], "dmft", tol=5 * compile_model(scenario).metric.default_tol)
    exact = solve(scenario.replace(alpha=np.inf), [1, 4])
    assert_close(curve, exact, lambda name, _: exact.errors[name] + 1e-5)  # and 10/α


def test_long_steps_keep_the_noise_of_large_eigenvalues():
    """A third of Eg is the kicks' noise in levels that relax several times in a step."""
    scenario = Scenario(rule="square", alpha=1e6, eta=0.5, label_noise=1, spectrum=STIFF)
    exact = solve(scenario.replace(alpha=np.inf), [60]).Eg
    job, Eg, error = next(runs_of(scenario, [60], 1 << 14, 8))
    assert np.diff(job.times)[-1] * 0.5 * compile_model(scenario).inputs.largest > 5
    assert Eg == pytest.approx(exact, abs=4 * error[0] + 0.01 * exact[0])  # the default tol, for the step


def test_both_schemes_agree_on_a_stiff_spectrum():
    scenario = Scenario(rule="square", alpha=2, eta=0.3, label_noise=0.3, spectrum=STIFF)
    (_, memory, first), (_, history, second) = runs_of(scenario, [1, 15], 1 << 14, 8)
    assert np.all(np.abs(memory - history) < 4 * np.hypot(first, second) + 0.01 * history)  # the default tol


def test_steps_may_shrink_abruptly_under_a_stiff_spectrum():
    scenario = Scenario(
        rule="square", alpha=2, eta="0.3 if t < 20 else 0.01", label_noise=0.3, spectrum=STIFF
    )
    before, after = solve(scenario, [20, 20.01], "dmft", tol=0.05).Eg
    assert after == pytest.approx(before, rel=0.01)  # the fastest level has moved by 0.6%


def test_a_symmetric_start_stays_on_the_plateau():
    curve = solve(Scenario(hidden=2, rule="square", alpha=20, eta=1.5, r0=0), [150], "dmft", tol=0.1)
    assert pytest.approx(curve.R[0, 0, 0], rel=1e-6) == curve.R
    assert curve.R[0, 0, 0] > 0.3


def test_identical_units_stay_identical():
    scenario = Scenario(
        hidden=3, teacher_hidden=1, rule="square", alpha=3, q0=np.ones((3, 3)), r0=[0.2] * 3, eta=0.3
    )
    curve, truth = solve(scenario, [4], "dmft", tol=0.05), measure(scenario, [4], n=N, runs=32)
    assert np.ptp(curve.Q) == 0
    assert_close(curve, truth, lambda name, size: 4 * truth.errors[name] + 3 * size / N)


def test_sampling_does_not_end_a_plateau_early():
    """The start's asymmetry is far below the noise of a sample's R."""
    scenario = Scenario(hidden=2, rule="square", alpha=1e6, r0=1e-4)
    found, exact = solve(scenario, [40], "dmft", tol=0.05), solve(scenario.replace(alpha=np.inf), [40])
    difference = np.array([1, -1])
    assert found.R[0, 0] @ difference == pytest.approx(exact.R[0, 0] @ difference, rel=0.2)


@pytest.mark.parametrize(
    ("settings", "count"),
    [
        ({"teacher_hidden": 3}, 3),
        ({"teacher": "y1*y2"}, 2),
        ({"teacher": "y1*y2*y3"}, 4),
        ({"teacher": "y1 + y2^3"}, 1),
    ],
)
def test_images_have_the_label_of_their_original(settings, count):
    model = compile_model(Scenario(hidden=2, rule="square", alpha=1, r0=0.01, **settings))
    y, images = np.random.default_rng(0).normal(size=(model.teacher.fields, 50)), images_of(model)
    assert len(images) == count
    for matrix, sign in images:
        assert model.teacher.output(matrix @ y) == pytest.approx(sign * model.teacher.output(y))


def test_too_many_units_are_refused():
    with pytest.raises(NotCovered, match="up to 8 hidden units"):
        solve(Scenario(hidden=9, rule="square", alpha=2), [1], "dmft")


def test_parallel_units_stay_parallel():
    scenario = Scenario(hidden=2, activation="relu", rule="square", alpha=3, eta=0.3, q0=0, a0=[1, 0.5])
    curve, truth = solve(scenario, [3, 30], "dmft", tol=0.05), measure(scenario, [3, 30], n=N, runs=32)
    assert curve.Q[:, 1, 1] == pytest.approx(curve.Q[:, 0, 0] / 4)
    assert_close(curve, truth, lambda name, size: 4 * truth.errors[name] + 3 * size / N)


def test_a_unit_with_no_force_at_the_start_does_not_upset_the_others():
    settings = {"hidden": 2, "activation": "softplus(x)", "a0": [0, -0.6], "head_eta": 0.7, "clusters": 0.7}
    scenario = Scenario(rule="logistic", alpha=18, eta=0.08, gamma=0.4, output_noise=0.27, **settings)
    curve, truth = solve(scenario, [7], "dmft", tol=0.01), measure(scenario, [7], n=N, runs=16)
    assert curve.Eg == pytest.approx(truth.Eg, abs=curve.Eg_err[0] + 4 * truth.Eg_err[0] + 3 / N)


@pytest.mark.parametrize(
    "settings",
    [
        {"rule": "hinge", "alpha": 0.28, "eta": 1.3, "gamma": 0.33, "spectrum": "10 if k < 0.25 else 1"},
        {
            "rule": "square",
            "alpha": 1.4,
            "eta": 0.2,
            "hidden": 1,
            "a0": 0.5,
            "order": "shuffled",
            "label_noise": 0.5,
        },
    ],
)
def test_steps_of_about_an_epoch_are_stable(settings):
    scenario = Scenario(**settings)
    curve = solve(scenario, [40], "dmft", tol=5 * compile_model(scenario).metric.default_tol)
    truth = measure(scenario, [40], n=2 * N, runs=24)
    assert curve.Q_err < 0.15 * curve.Q  # as in `assert_close`; an unstable run multiplies Q by 10 or more
    assert abs(curve.Q - truth.Q) < curve.Q_err + 4 * truth.Q_err + 3 * truth.Q / N


def test_the_smallest_copies_stay_stable_with_a_fine_memory_and_a_stiff_spectrum():
    model = compile_model(Scenario(rule="square", alpha=1, eta=0.3, label_noise=0.1, spectrum=STIFF))
    times = np.array([0, 150, 300.0])
    request = Request(times, threads=1).for_metric(model.metric)
    plan = Plan(model, request, _pilot(model, request, times), times, Resolution(1.0, 1 << 15, 4.5))
    (smaller,) = (each.change(plan.job) for each in plan.variations if each.setting == "samples")
    for index in range(1, 7):
        assert plan.scheme.run(smaller, (0, index), lambda _: None).path.Et[-1] < 0.01  # it is 0.001
