"""What dmft promises besides the curves: repeatability, fields, two-time functions, endings and limits."""

import numpy as np
import pytest
from scipy.special import ndtr

from dynrep import engines
from dynrep.solvers import solve
from dynrep.theory import Diverged, Fields, NotCovered, Request, Scenario

PERCEPTRON = Scenario(rule="perceptron", alpha=1, eta=0.5, output_noise=0.2)
COLUMNS = ("Q", "R", "Eg", "Et", "Q_err", "R_err", "Eg_err", "Et_err")


def rough(scenario, times, **options):
    return solve(scenario, times, "dmft", tol=5e-3, **options)


@pytest.mark.parametrize("mode", ["online", "batch"])
def test_results_repeat_on_any_number_of_threads(mode):
    scenario = PERCEPTRON.replace(mode=mode)
    one, three, other = (rough(scenario, [1, 3], threads=n, seed=s) for n, s in [(1, 7), (3, 7), (1, 8)])
    assert all(np.array_equal(getattr(one, name), getattr(three, name)) for name in COLUMNS)
    assert not np.array_equal(one.Et, other.Et)


def test_nearby_parameters_share_their_noise():
    scenario = PERCEPTRON.replace(rule="logistic", alpha=2)

    def roughness(seeds):
        Eg = [
            rough(scenario.replace(eta=1 + 0.002 * k), [5], seed=seed).Eg[0] for k, seed in enumerate(seeds)
        ]
        return np.std(np.diff(Eg, 2))

    # As the grid shifts, some presentations change steps, so part of the noise is not shared.
    assert roughness([0] * 20) < roughness(range(20)) / 2


@pytest.mark.parametrize("mode", ["online", "batch"])
def test_a_rate_of_zero_freezes_the_curve(mode):
    curve = rough(PERCEPTRON.replace(mode=mode, eta="1 if t < 2 else 0"), [0, 1, 2, 3, 50])
    assert (curve.Q[0], curve.R[0], curve.Eg[0]) == (1, 0, 0.5)
    assert curve.Et[1] > curve.Et[2] == curve.Et[3] == curve.Et[4]


def test_divergence_keeps_the_finite_part():
    scenario = Scenario(rule="x", mode="batch", alpha=4)
    with pytest.raises(Diverged) as caught:
        rough(scenario, [1, 20, 1000])
    growth = 2 * (1 + 4**-0.5) ** 2  # of ln Q, by the largest eigenvalue of the inputs
    assert list(caught.value.curve.t) == [1, 20]
    assert caught.value.time == pytest.approx(np.log(1e100) / growth, rel=0.1)  # less a power of t


def test_the_batch_perceptron_collapses_beyond_its_capacity():
    curve = rough(PERCEPTRON.replace(mode="batch", alpha=8, eta=1), [2, 10])
    assert curve.Q[0] > 0.1
    assert (curve.Q[1], curve.Eg[1], curve.Et[1]) == (0, 0.5, 0.5)
    assert "J = 0" in curve.notes[0]


@pytest.mark.parametrize("seed", range(3))
def test_errors_go_on_dying_out_after_a_small_pilot_has_come_to_rest(seed):
    curve = rough(PERCEPTRON.replace(rule="adatron", alpha=0.5, eta=1.5), [5, 10], seed=seed)
    assert curve.Et[1] < curve.Et[0] / 20  # simulation at N = 65,536 falls from 8e-3 to under 1e-4


def test_learning_that_has_stopped_is_not_followed_further():
    curve = rough(PERCEPTRON.replace(alpha=0.2), [10, 100])
    assert curve.details["steps"] < 150
    assert curve.Eg[1] == pytest.approx(curve.Eg[0], abs=curve.Eg_err.sum())
    assert curve.Et[1] < 1e-4


@pytest.mark.parametrize(
    "settings", [{}, {"alpha": 20}, {"mode": "batch"}, {"rule": "adatron", "gamma": 0.5}]
)
def test_fields_have_the_right_moments(settings):
    """A sample of 4096 fields or more has errors of up to 1/64 of their spread."""
    scenario = PERCEPTRON.replace(**{"rule": "logistic", **settings})
    curve = engines.run(scenario, "dmft", Request([0, 3], tol=5e-3, fields=True))
    start, end = curve.snapshots
    edges = np.array([-1.0, 0.0, 0.5])
    assert start.weight @ start.below(edges) == pytest.approx(ndtr(edges), abs=0.01)
    assert end.mirrored
    assert end.weight @ end.below(np.zeros(1)) == pytest.approx(curve.Et[1], abs=0.01)
    if scenario.gamma:  # which was left out of the run, and put back
        plain = engines.run(scenario.replace(gamma=0), "dmft", Request([0, 3], tol=5e-3, fields=True))
        assert end.below(edges * np.exp(-0.75)) == pytest.approx(plain.snapshots[1].below(edges))


def test_stuck_fields_are_an_atom_at_zero():
    curve = engines.run(PERCEPTRON.replace(mode="batch", eta=1), "dmft", Request([2], tol=5e-3, fields=True))
    (atom,) = Fields.from_curve(curve).atoms
    assert atom.x == 0
    assert 0.1 < atom.plus + atom.minus < 0.5


@pytest.mark.parametrize("mode", ["online", "batch"])
def test_two_time_functions_of_a_linear_flow(mode):
    """For G = −x in batch mode both average exp(−τl) over the inputs' spectrum. Small steps come close."""
    alpha, eta = 2, 0.02
    clock = np.array([0, 0.3, 1, 2])
    curve = solve(Scenario(rule="-x", mode=mode, alpha=alpha, eta=eta), clock / eta, two_time=True)
    angle = np.pi * (np.arange(400) + 0.5) / 400
    eigenvalue = 1 + 1 / alpha + 2 * np.cos(angle) / alpha**0.5
    weight = np.sin(angle) ** 2 / eigenvalue / 200

    def decayed(elapsed):
        return np.exp(-elapsed[..., None] * eigenvalue) @ weight

    allowed = 0.005 if mode == "batch" else eta
    assert pytest.approx(decayed(clock[:, None] + clock), abs=allowed) == curve.two_time.C
    assert pytest.approx(np.tril(decayed(np.abs(clock[:, None] - clock))), abs=allowed) == curve.two_time.K


@pytest.mark.parametrize(
    ("settings", "times", "reason"),
    [
        ({"alpha": "inf"}, [1], "finite alpha"),
        ({"alpha": 4}, [1e7], "time steps"),
    ],
)
def test_jobs_past_the_limits_are_refused(settings, times, reason):
    with pytest.raises(NotCovered, match=reason):
        solve(PERCEPTRON.replace(**settings), times, "dmft")


def test_progress_rises_and_can_stop_the_work():
    seen = []

    def stop_later(fraction):
        seen.append(fraction)
        if len(seen) > 40:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        solve(PERCEPTRON, [10], "dmft", threads=1, progress=stop_later)
    assert seen == sorted(seen)
    assert 0 < seen[-1] < 1


@pytest.mark.parametrize("order", ["random", "shuffled", "cyclic"])
def test_a_start_from_zero_does_not_use_up_the_steps(order):
    curve = solve(Scenario(rule="linear", alpha=44, eta=1.7, order=order, q0=0), [0.125, 2.5], "dmft")
    assert np.maximum(curve.Eg_err, curve.Et_err).max() <= 1e-3


def test_a_job_past_the_limits_runs_if_it_diverges_within_them():
    with pytest.raises(Diverged) as caught:
        solve(Scenario(rule="linear", alpha=20, eta=4), [1, 5000], tol=0.05)
    assert caught.value.curve.t.tolist() == [1]
    assert 1 < caught.value.time < np.log(1e100) / 8  # the growth on fresh examples, which repeats hasten


def test_labels_that_are_pure_noise_leave_r_at_zero():
    curve = rough(PERCEPTRON.replace(output_noise=0.5), [1, 3])
    assert (curve.R.tolist(), curve.Eg.tolist()) == ([0, 0], [0.5, 0.5])
