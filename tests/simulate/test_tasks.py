"""Teachers, clusters, metrics and the threshold, recomputed from a run's own inputs and weights."""

import numpy as np
import pytest

from dynrep.simulate import engine, measure, single_run, trajectory
from dynrep.simulate.adaptive import agreeing_share
from dynrep.simulate.data import draw_task
from dynrep.theory import Diverged, InputError, Request, Scenario, compile_model

METRICS = {
    "sign": lambda x, z: (1 - np.sign(x) * np.sign(z)) / 2,
    "square": lambda x, z: (x - z) ** 2 / 2,
    "loss": lambda x, z: np.log1p(np.exp(-x * np.sign(z))),
    "abs(x - z)": lambda x, z: np.abs(x - z),
}
TASKS = {
    "sign": {"clusters": 0.8, "bias_eta": 1, "output_noise": 0.1},
    "square": {"teacher": "y1*y2 + y3", "r0": "[0.1,0.2,-0.3]", "label_noise": 0.3},
    "loss": {"teacher": "max(y, 0)", "b0": 0.3},
    "abs(x - z)": {"output_noise": 0.1},
}
ROUNDING = 1e-5  # of float32 products


def logistic(**settings):
    return Scenario(rule="logistic", **{"alpha": 2} | settings)


@pytest.mark.parametrize("how", [{}, {"mode": "batch"}])
@pytest.mark.parametrize(("metric", "task"), TASKS.items())
def test_the_observables_follow_from_the_weights(metric, task, how):
    run = single_run(logistic(metric=metric, **task, **how), np.linspace(0, 2, 11), n=600)
    x = run.J @ run.inputs.T + run.b[:, None]
    assert run.Et == pytest.approx(METRICS[metric](x, run.z).mean(axis=1), rel=ROUNDING)
    assert pytest.approx(np.sum(run.J**2, axis=1)) == run.Q
    assert run.R.ravel() == pytest.approx((run.J @ run.teacher.T).ravel(), abs=1e-12)
    assert run.y == pytest.approx(run.teacher @ run.inputs.T, abs=ROUNDING)


@pytest.mark.parametrize(("metric", "task"), TASKS.items())
def test_the_errors_on_fresh_inputs_are_those_of_a_test_set(metric, task):
    """At α = ∞ the simulator measures Et on 10,000 fresh examples, and computes Ev from the overlaps."""
    noisy = logistic(alpha="inf", metric=metric, **task)
    curve = measure(noisy, [0, 1], n=500, runs=16)
    assert np.all(np.abs(curve.Et - curve.Ev) < 5 * np.hypot(curve.Et_err, curve.Ev_err))
    clean = measure(noisy.replace(label_noise=0, output_noise=0), [1], n=500, runs=1)
    assert clean.Eg == pytest.approx(clean.Ev)


def test_several_fields_are_orthonormal_and_give_the_label():
    run = single_run(logistic(alpha=50, **TASKS["square"]), [0], n=100)
    assert run.teacher @ run.teacher.T == pytest.approx(np.eye(3))
    assert pytest.approx(np.array([[[0.1, 0.2, -0.3]]]), abs=ROUNDING) == run.R
    noise = run.z - (run.y[0] * run.y[1] + run.y[2])
    assert noise.std() == pytest.approx(0.3, rel=0.04)  # four standard errors
    with pytest.raises(InputError, match="N must exceed"):
        measure(logistic(**TASKS["square"]), [1], n=3)


@pytest.mark.parametrize("alpha", [20, "inf"])
def test_an_input_is_its_cluster_s_centre_plus_signs(alpha):
    run = single_run(logistic(alpha=alpha, clusters=1.5), [20], n=100)
    assert np.abs(run.inputs - 1.5 * np.outer(run.z, run.teacher)) == pytest.approx(1)
    assert abs(run.z.mean()) < 4 / np.sqrt(len(run.z))


def test_the_adaptive_share_counts_the_centres_and_leaves_out_the_threshold():
    scenario = logistic(gamma=0.3, clusters=2, b0=0.5, output_noise=0.3)
    run, task = single_run(scenario, [1], n=20), draw_task(compile_model(scenario), 20, 0, 0)
    J, x = run.J[0], run.inputs @ run.J[0] + 0.5
    G = run.z / (1 + np.exp(x * run.z))
    updates = G[:, None] * run.inputs - 0.3 * J
    projections = np.sum(updates * (updates.sum(axis=0) - updates), axis=1)
    assert agreeing_share(task, J[None], x[None] - 0.5, G[None]) == np.mean(projections > 0)


def test_snapshots_hold_fields_with_the_threshold():
    scenario = logistic(teacher="y1 + y2 - 1", bias_eta=2, metric="sign")
    estimate = engine.run(compile_model(scenario), Request([2], n=200, runs=2, fields=True))
    snapshot = estimate.snapshots[0]
    below = snapshot.below(np.array([0.0]))[:, 0]
    assert snapshot.weight @ np.where(snapshot.z > 0, below, 1 - below) == pytest.approx(
        estimate.values["Et"][0]
    )
    assert np.array_equal(snapshot.y, snapshot.z)


@pytest.mark.parametrize("how", [{"momentum": 0.5}, {"mode": "batch", "temperature": 0.1}])
def test_a_trajectory_shows_the_loss_with_the_threshold_and_the_rule_of_each_moment(how):
    scenario = Scenario(rule="(z - x)/(1 + t)", alpha=2, eta=0.3, clusters=1, bias_eta=1, **how)
    (path,) = trajectory(scenario, t_max=0.5 if "mode" in how else 4, n=8)
    run = single_run(scenario, path.t, n=8)
    x, slowing = run.J @ run.inputs.T + run.b[:, None], 1 + run.t[:, None]
    assert pytest.approx((run.z - x) / slowing) == path.G
    assert path.loss == pytest.approx(np.mean((x * x / 2 - run.z * x) / slowing, axis=1))
    assert path.uphill_share > 0


@pytest.mark.parametrize("how", [{}, {"mode": "batch", "step": 1}, {"mode": "batch"}])
def test_a_threshold_that_runs_away_is_a_divergence(how):
    with pytest.raises(Diverged) as caught:
        measure(Scenario(rule="x", alpha=1, b0=1, bias_eta=50, **how), [0, 500], n=20, runs=1)
    assert list(caught.value.curve.b) == [1]
