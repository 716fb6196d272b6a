"""The parts of dmft: presentations, interpolation, and the orders on which its error estimate rests."""

import numpy as np
import pytest

from dynrep.solvers.dmft.arrivals import Timing, draw_arrivals
from dynrep.solvers.dmft.estimate import EG, ET, LOG_Q, observe
from dynrep.solvers.dmft.pilot import make_plan
from dynrep.solvers.dmft.replica import Job
from dynrep.solvers.dmft.sobol import random_net, uniforms
from dynrep.solvers.dmft.visits import EARLY, LATE, REDONE, plan_visits
from dynrep.theory import Request, Scenario, compile_model


def plan_for(times, **settings):
    times = np.array(times, float)
    return make_plan(compile_model(Scenario(output_noise=0.2, **settings)), Request(times), times)


def mean_at_end(plan, nodes, samples, replicas):
    job = Job(nodes, np.array([len(nodes) - 1]), samples)
    runs = [plan.replica(job, (0, index), lambda _: None) for index in range(replicas)]
    values = np.array([observe(run, job.watched)[:, 0] for run in runs])
    return values.mean(axis=0), values.std(axis=0) / replicas**0.5, runs[0].bias[0]


def test_every_coordinate_of_a_net_is_stratified():
    points = uniforms(random_net(256, 70, np.random.default_rng(0)).points())
    assert np.all(np.sort((points * 256).astype(int), axis=1) == np.arange(256))


@pytest.mark.parametrize("long_waits", [0, 20])
def test_random_order_is_a_poisson_process(long_waits):
    arrivals = draw_arrivals(Timing("random", 1.0, long_waits), 12.0, 1 << 15, np.random.default_rng(0))
    used = np.arange(arrivals.phase.shape[1]) < arrivals.counts[:, None]
    phase = np.where(used, arrivals.phase, np.inf)
    for start, stop in [(0, 12), (3, 5), (10, 12)]:
        counts = ((start <= phase) & (phase < stop)).sum(axis=1)
        assert arrivals.weight @ counts == pytest.approx(stop - start, rel=0.005)
        assert arrivals.weight @ (counts - stop + start) ** 2 == pytest.approx(stop - start, rel=0.03)


def test_long_waits_are_sampled_far_below_one_block_in_all():
    def unseen(seed):
        arrivals = draw_arrivals(Timing("random", 1.0, 5), 12.0, 1024, np.random.default_rng(seed))
        return arrivals.weight[arrivals.counts == 0].sum()

    assert [unseen(seed) for seed in range(5)] == pytest.approx([np.exp(-12)] * 5, rel=0.7)


@pytest.mark.parametrize("order", ["random", "shuffled", "cyclic"])
def test_each_presentation_acts_once_and_each_late_one_is_redone(order):
    arrivals = draw_arrivals(Timing(order, 0.7), 5.0, 64, np.random.default_rng(0))
    visits = plan_visits(arrivals, np.linspace(0, 1, 12) ** 2 * 5.0 / 0.7)
    per_block = np.add.reduceat(visits.counts, visits.first[:-1])
    assert np.array_equal(per_block[:, EARLY] + per_block[:, LATE], arrivals.counts)
    late = np.flatnonzero(visits.counts[:, LATE])
    assert np.array_equal(visits.counts[late + 1, REDONE], visits.counts[late, LATE])
    assert np.array_equal(visits.step[late + 1], visits.step[late] + 1)


def test_interpolation_is_cubic_and_stops_at_a_breakpoint():
    times = np.linspace(0, 5, 400)
    grid = plan_for(times, rule="hebbian", alpha=1, eta="1 if t < 2.2 else 0.1").grid(0.05)

    def kinked(t):
        return np.abs(t - 2.2) + t**3

    assert len(grid.coarse) < 50
    assert (kinked(grid.coarse[grid.watched])[grid.stencil] * grid.cubic).sum(axis=1) == pytest.approx(
        kinked(times)
    )


@pytest.mark.parametrize("mode", ["online", "batch"])
def test_the_step_is_of_second_order(mode):
    plan = plan_for([0, 2], rule="linear", alpha=2, eta=1, mode=mode)
    logs = [mean_at_end(plan, np.linspace(0, 2, steps + 1), 1 << 15, 4)[0][LOG_Q] for steps in (16, 32, 64)]
    assert np.log2((logs[0] - logs[1]) / (logs[1] - logs[2])) == pytest.approx(2, abs=0.35)


def test_the_sample_size_bound_covers_a_tiny_sample():
    plan = plan_for([0, 30], rule="linear", alpha=4, eta=0.8)
    nodes = plan.grid(0.1).fine
    small, small_error, bound = mean_at_end(plan, nodes, 1024, 200)
    large, large_error, _ = mean_at_end(plan, nodes, 1 << 15, 8)
    gap, noise = np.abs(small - large), 3 * np.hypot(small_error, large_error)
    assert noise[LOG_Q] < gap[LOG_Q] <= bound + noise[LOG_Q]
    assert np.all(gap[[EG, ET]] <= bound / (4 * np.pi) + noise[[EG, ET]])
