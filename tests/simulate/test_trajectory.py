"""Paths in weight space: jitter, uphill moves and limit cycles."""

import numpy as np
import pytest

from dynrep.simulate import single_run, trajectory
from dynrep.theory import InputError, Scenario

LINEAR = Scenario(rule="linear", alpha=4, eta=0.3, output_noise=0.2)
HEBBIAN = Scenario(rule="hebbian", alpha=2, eta=0.02, gamma=0.5, output_noise=0.2)


@pytest.mark.parametrize(
    ("order", "fraction", "law"),
    [
        ("random", 0.25, 0.02 / (2 * 0.5)),
        ("cyclic", 0.25, 0.02**2 * 2 / 12),
        ("shuffled", 0.1, 0.02**2 * 2 * 0.1 * 0.9),
        ("shuffled", 0.5, 0.02**2 * 2 * 0.5 * 0.5),
    ],
)
def test_the_three_laws_of_jitter(order, fraction, law):
    """η/2γ, η²α/12 and η²αf(1 − f), about the batch solution."""
    run = single_run(HEBBIAN.replace(order=order), 2 * (np.arange(700, 1000, 30) + fraction), n=1000)
    solution = np.sign(run.z) @ run.inputs / len(run.z) / 0.5
    # A squared length in N = 1000 dimensions fluctuates by about √(3/N) = 5%.
    assert np.mean(np.sum((run.J - solution) ** 2, axis=1)) == pytest.approx(law, rel=0.15)


def test_trajectory_reports_that_jitter():
    scenario = HEBBIAN.replace(eta=0.2)
    paths = trajectory(
        [scenario.replace(order=order) for order in ("random", "shuffled", "cyclic")], 400, n=50
    )
    laws = [0.2 / (2 * 0.5), 0.2**2 * 2 / 6, 0.2**2 * 2 / 12]
    # Sampling in 50 dimensions, and in random order the tenth that a mean over 10 memory times absorbs.
    assert [path.jitter for path in paths] == pytest.approx(laws, rel=0.3)


def test_cyclic_order_reaches_a_limit_cycle_that_shuffling_breaks_and_a_falling_rate_shrinks():
    cyclic = LINEAR.replace(order="cyclic")
    fixed, shuffled, falling, batch = trajectory(
        [
            cyclic,
            LINEAR.replace(order="shuffled"),
            cyclic.replace(eta="0.3/(1 + t/20)"),
            LINEAR.replace(mode="batch", step=1),
        ],
        t_max=400,
    )
    assert (fixed.limit_cycle, fixed.period) == (True, 1)
    assert fixed.diameter == pytest.approx(np.linalg.norm(fixed.J[-64:, None] - fixed.J[-64:], axis=2).max())
    assert not shuffled.limit_cycle
    assert not batch.limit_cycle
    assert falling.diameter < fixed.diameter / 10  # the rate fell by a factor of 21
    assert batch.uphill_share == 0
    assert 0.3 < shuffled.uphill_share < 0.7


@pytest.mark.parametrize("eta", ["0.3/(1 + t/20)", "0.3*min(1, max(0, 2 - t/100))"])
def test_annealing_ends_at_a_lower_training_loss(eta):
    constant, annealed, batch = trajectory([LINEAR, LINEAR.replace(eta=eta), LINEAR.replace(mode="batch")])
    assert batch.loss[-1] < annealed.loss[-1] < constant.loss[-500:].min()


def test_too_large_a_step_cycles_with_period_two():
    """The curvature is about ¼(1 + 1/√α)², so steps above 4 or 5 are unstable."""
    (path,) = trajectory(
        Scenario(rule="logistic", alpha=8, output_noise=0.3, mode="batch", step=10), t_max=3000
    )
    assert (path.limit_cycle, path.period) == (True, 2)


def test_in_two_dimensions_the_plane_shows_everything():
    (path,) = trajectory(LINEAR.replace(gamma=0.1, alpha=10), t_max=40, n=2)
    run = single_run(path.scenario, [40], n=2)
    assert path.plane.explained == pytest.approx(1)
    assert path.plane.origin + path.path @ path.plane.axes == pytest.approx(path.J)
    assert list(path.epoch_starts) == [0, 20, 40, 60]

    corner = path.plane.origin + np.array([path.landscape.u[-1], path.landscape.v[0]]) @ path.plane.axes
    J = np.array([corner, path.J[0]])
    loss = np.mean((np.sign(run.z) - J @ run.inputs.T) ** 2, axis=1) / 2 + 0.05 * np.sum(J**2, axis=1)
    assert path.landscape.loss[0, -1] - path.loss[0] == pytest.approx(loss[0] - loss[1])

    taken = 0.3 / 2 * path.example_updates(5)[run.order[5]]
    assert path.path[6] - path.path[5] == pytest.approx(taken, abs=1e-6)


def test_zooming_in_keeps_the_statistics():
    (whole,), (end,) = (trajectory(LINEAR, t_max=40, t_min=t_min) for t_min in (0, 30))
    assert end.t[0] == 30
    assert list(end.t[end.epoch_starts]) == [32, 36]
    assert (end.jitter, end.uphill_share) == (whole.jitter, whole.uphill_share)


def test_weights_that_never_move():
    (path,) = trajectory(Scenario(rule="0", alpha=1, q0=0, order="cyclic"), t_max=20)
    assert (path.jitter, path.uphill_share, path.diameter, path.limit_cycle) == (0, 0, 0, False)
    assert np.isfinite(path.landscape.loss).all()


@pytest.mark.parametrize(
    ("changes", "job"),
    [
        ({"alpha": "inf"}, {}),
        ({}, {"n": 10_000}),
        ({}, {"t_max": 0}),
        ({}, {"t_max": 0.01}),
        ({}, {"t_min": 300}),
    ],
)
def test_refusals(changes, job):
    with pytest.raises(InputError):
        trajectory(LINEAR.replace(**changes), **job)
