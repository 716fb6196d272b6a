"""The adaptive rate."""

import numpy as np
import pytest

from dynrep.simulate import measure, single_run
from dynrep.simulate.adaptive import MAX_GAIN, agreeing_share
from dynrep.simulate.data import draw_task
from dynrep.theory import RULES, Scenario, compile_model


def test_the_share_leaves_out_each_example_itself():
    scenario = Scenario(rule="adatron", alpha=2, gamma=0.3, output_noise=0.2)
    run, task = single_run(scenario, [1], n=60), draw_task(compile_model(scenario), 60, 0, 0)
    J, x = run.J[0], run.inputs @ run.J[0]
    G = -x * (x * run.z <= 0)
    updates = G[:, None] * run.inputs - 0.3 * J
    projections = np.sum(updates * (updates.sum(axis=0) - updates), axis=1)
    assert agreeing_share(task, J[None], x[None], G[None]) == np.mean(projections[G != 0] > 0)


@pytest.mark.parametrize("how", [{}, {"mode": "batch", "step": 1}])
@pytest.mark.parametrize(("alpha", "noise"), [(1, 0.2), (8, 0)])
@pytest.mark.parametrize("rule", RULES)
def test_the_rate_neither_runs_away_nor_stalls(rule, alpha, noise, how):
    scenario = Scenario(rule=rule, alpha=alpha, eta=0.3, output_noise=noise, adaptive=True, **how)
    times = np.arange(121) * (1 if how else alpha)
    curve = measure(scenario, times, n=100, runs=1)
    eta = curve.series["eta"]
    assert eta[0] == 0.3
    assert eta.max() <= 0.3 * MAX_GAIN
    assert eta[60:].sum() > eta[0] * 60 / 12  # the second half still learns
    assert curve.Et[-1] < 0.8 * curve.Et[0]


def test_a_timid_rate_rises_and_then_falls_near_the_minimum():
    scenario = Scenario(rule="linear", alpha=4, eta=0.005, output_noise=0.2, q0=25)
    adaptive = measure(scenario.replace(adaptive=True), np.arange(0, 401, 4), n=200, runs=1)
    eta = adaptive.series["eta"]
    assert eta.max() > 5 * eta[0] > 5 * eta[-1]
    assert adaptive.Et[25] < measure(scenario, [100], n=200, runs=1).Et[0] - 0.05


def test_an_unstable_rate_is_brought_down():
    curve = measure(Scenario(rule="linear", alpha=4, eta=3, adaptive=True), [400], n=200, runs=2)
    assert curve.series["eta"][0] < 2
    assert curve.Q[0] < 2


def test_the_reported_rate_is_the_one_used():
    scenario = Scenario(rule="hebbian", alpha=4, eta="1/(1+t)", mode="batch", step=0.5, adaptive=True)
    run = single_run(scenario, np.arange(20) / 2, n=50)
    pull = np.sign(run.z) @ run.inputs / len(run.z)
    assert np.diff(run.J, axis=0) == pytest.approx(0.5 * run.eta[:-1, None] * pull, abs=1e-6)
    assert run.eta[-1] > 2 / (1 + run.t[-1])
