"""On-line learning, step for step against a float64 NumPy loop and against scikit-learn."""

import numpy as np
import pytest
from sklearn.linear_model import SGDClassifier, SGDRegressor

from dynrep.simulate import measure, single_run
from dynrep.theory import Diverged, Scenario

RULES = {
    "hebbian": lambda x, z: np.sign(z),
    "perceptron": lambda x, z: np.sign(z) * (x * z <= 0),
    "adatron": lambda x, z: -x * (x * z <= 0),
    "linear": lambda x, z: np.sign(z) - x,
    "logistic": lambda x, z: np.sign(z) / (1 + np.exp(x * np.sign(z))),
    "z - x": lambda x, z: z - x,
    "1 - tanh(x)": lambda x, z: 1 - np.tanh(x),
}
SCHEDULES = {"1/(1+t)": lambda t: 1 / (1 + t), "1 if t < 1 else 0": lambda t: float(t < 1)}
# Relative to |J|: each of up to 10⁴ updates rounds by 1e-7, and the errors add like a random walk.
ROUNDING = 2e-5


def numpy_loop(run, rule, eta, gamma=0.0, batch_size=1):
    """J at the run's times, by equation (3)."""
    n = len(run.start)
    J, path = run.start.copy(), [run.start]
    for update, rows in enumerate(run.order.reshape(-1, batch_size)):
        inputs = run.inputs[rows].astype(float)
        rate = SCHEDULES[eta](update / n) if eta in SCHEDULES else eta
        J = J + rate / n * (RULES[rule](inputs @ J, run.z[rows]) @ inputs / batch_size - gamma * J)
        path.append(J)
    return np.array([path[round(t * n)] for t in run.t])


def distance(J, expected):
    return (
        np.linalg.norm(J - expected, axis=-1) / np.maximum(np.linalg.norm(expected, axis=-1), 1e-150)
    ).max()


@pytest.mark.parametrize(
    ("rule", "n", "learning", "setting"),
    [
        ("perceptron", 1001, {"eta": 0.5}, {}),
        ("perceptron", 512, {"eta": 1, "gamma": 0.3}, {"order": "shuffled", "q0": 0}),
        ("adatron", 1000, {"eta": 1.5}, {"order": "cyclic"}),
        ("adatron", 300, {"eta": 1, "batch_size": 7}, {"q0": 1e-60}),
        ("hebbian", 2, {"eta": 1, "gamma": 0.5}, {}),
        ("hebbian", 2, {"eta": 1, "gamma": 2}, {}),  # decay wipes J out at every step
        ("hebbian", 3, {"eta": 1, "gamma": 5}, {}),  # and here it flips J
        ("hebbian", 100, {"eta": 1e6}, {"q0": 1e-20}),
        ("linear", 700, {"eta": "1/(1+t)", "gamma": 0.1, "batch_size": 3}, {"order": "shuffled", "q0": 0}),
        ("linear", 64, {"eta": "1 if t < 1 else 0", "batch_size": 200}, {"order": "cyclic"}),
        ("logistic", 1500, {"eta": 2}, {"alpha": "inf", "q0": 4, "r0": -2}),
        ("logistic", 50, {"eta": 2, "batch_size": 5}, {"alpha": "inf"}),
        ("z - x", 33, {"eta": 0.5}, {"weight_noise": 0.5}),
        ("1 - tanh(x)", 200, {"eta": 1, "gamma": 0.01}, {"alpha": 0.1}),
    ],
)
def test_step_for_step(rule, n, learning, setting):
    scenario = Scenario(rule=rule, **{"alpha": 1.5, "output_noise": 0.2} | learning | setting)
    run = single_run(scenario, [0, 0.5, 1, 2.5, 4], n=n)
    expected = numpy_loop(run, rule, **learning)
    assert distance(run.J, expected) < ROUNDING
    Q, R = np.sum(expected**2, axis=1), expected @ run.teacher
    np.testing.assert_allclose(run.Q, Q, rtol=2 * ROUNDING)
    assert np.all(np.abs(run.R - R) <= ROUNDING * np.sqrt(Q))
    assert np.cos(np.pi * run.Eg) == pytest.approx(R / np.sqrt(Q + 1e-300), abs=ROUNDING)
    assert run.y == pytest.approx(run.inputs @ run.teacher, abs=ROUNDING)
    if "inf" not in setting.values():
        margins = expected @ run.inputs.T * run.z
        doubt = ROUNDING * np.sqrt(Q)[:, None] * np.abs(run.z)
        assert np.all(np.mean(margins < -doubt, axis=1) <= run.Et)
        assert np.all(run.Et <= np.mean(margins <= doubt, axis=1))


@pytest.mark.parametrize("gamma", [0, 0.2])
@pytest.mark.parametrize(
    ("loss", "theirs"),
    [
        ("max(0, -x*sign(z))", "perceptron"),
        ("max(0, 1 - x*sign(z))", "hinge"),
        ("log(1 + exp(-x*sign(z)))", "log_loss"),
        ("(z - x)^2/2", "squared_error"),
    ],
)
def test_weights_equal_those_of_scikit_learn(loss, theirs, gamma):
    n, epochs = 200, 4
    scenario = Scenario(loss=loss, alpha=2, eta=0.5, gamma=gamma, output_noise=0.2, order="cyclic")
    run = single_run(scenario, [2 * epochs], n=n)
    kind, targets = (SGDRegressor, run.z) if theirs == "squared_error" else (SGDClassifier, np.sign(run.z))
    plain = {"fit_intercept": False, "shuffle": False, "tol": None, "learning_rate": "constant"}
    learner = kind(loss=theirs, alpha=gamma, eta0=0.5 / n, max_iter=epochs, **plain)
    learner.fit(run.inputs.astype(float), targets, coef_init=run.start.copy())
    assert distance(run.J[-1], learner.coef_.ravel()) < ROUNDING


def test_orders():
    def epochs(order):
        return single_run(Scenario(rule="hebbian", alpha=0.5, order=order), [0.3, 1000], n=10).order.reshape(
            -1, 5
        )

    assert np.all(epochs("cyclic") == np.arange(5))
    shuffled = epochs("shuffled")
    assert np.all(np.sort(shuffled) == np.arange(5))
    assert len(np.unique(shuffled, axis=0)) == 120
    # 5!/5⁵ of random epochs hold every example; 0.015 is 3.5 standard errors.
    assert np.mean(np.all(np.sort(epochs("random")) == np.arange(5), axis=1)) == pytest.approx(
        0.0384, abs=0.015
    )


def test_at_infinite_alpha_no_example_comes_twice():
    run = single_run(Scenario(rule="hebbian", alpha="inf"), [300], n=64)
    assert len(np.unique(run.inputs, axis=0)) == len(run.order) == 300 * 64


@pytest.mark.parametrize(("alpha", "error"), [("inf", 0.1), (1, 0.001)])
def test_steps_below_the_precision_of_a_weight_still_add_up(alpha, error):
    run = single_run(Scenario(rule="hebbian", alpha=alpha, eta=1e-7), [20_000], n=10)
    expected = 1e-8 * np.sign(run.z[run.order]) @ run.inputs[run.order]
    # A step is a quarter of a float32 spacing. 200,000 roundings, if unbiased, leave about 4%.
    # On a training set the anchor takes over after one epoch.
    assert distance(run.J[-1] - run.start, expected) < error


def test_slight_decay_is_not_rounded_away():
    run = single_run(Scenario(rule="0", alpha=0.001, gamma=0.001), [0, 1], n=50_000)
    assert run.Q[1] / run.Q[0] == pytest.approx((1 - 0.001 / 50_000) ** 100_000, rel=1e-10)


def test_growth_is_followed_to_the_limit_and_then_reported():
    scenario = Scenario(rule="linear", alpha=4, eta=3)
    with pytest.raises(Diverged) as caught:
        measure(scenario, np.arange(0, 200.0), n=50, runs=1)
    curve = caught.value.curve
    assert curve.t[-1] < caught.value.time <= curve.t[-1] + 1
    assert 1e95 < curve.Q[-1] <= 1e100
    run = single_run(scenario, curve.t, n=50)
    assert distance(run.J, numpy_loop(run, "linear", 3)) < 10 * ROUNDING  # errors grow with an unstable J


def test_the_direction_stays_right_when_q_is_below_any_float():
    """AdaTron is linear in the size of J, so a loop that keeps |J| = 1 gives the same direction."""
    run = single_run(Scenario(rule="adatron", alpha="inf", output_noise=0.2), [6000], n=8)
    J, log_size = run.start, 0.0
    for inputs, z in zip(run.inputs.astype(float), run.z, strict=True):
        J = J + RULES["adatron"](inputs @ J, z) * inputs / 8
        log_size += np.log(np.linalg.norm(J))
        J /= np.linalg.norm(J)
    assert log_size < np.log(1e-320)
    assert run.Q[0] == 0
    assert run.Eg[0] == pytest.approx(np.arccos(J @ run.teacher) / np.pi, abs=ROUNDING)


def test_a_kick_revives_weights_that_decayed_below_any_float():
    scenario = Scenario(rule="sign(z)*(abs(z) > 3.3)", alpha="inf", gamma=39.5)
    run = single_run(scenario, np.arange(1, 8001) / 40, n=40)
    kicks = np.flatnonzero(np.abs(run.z) > 3.3)
    assert np.diff(kicks).max() > 200  # a step divides J by 80
    late = kicks[1:][np.diff(kicks) > 60]
    assert distance(run.J[late], np.sign(run.z[late, None]) * run.inputs[late] / 40) < ROUNDING


@pytest.mark.parametrize(
    ("alpha", "eta", "settings"),
    [
        (0.1, 0.5, {}),
        (0.5, 1, {"gamma": 0.3, "order": "shuffled"}),
        (0.2, 0.8, {"mode": "batch", "step": 0.1}),
    ],
)
def test_adatron_keeps_the_sign_of_fields_that_creep_up_to_zero(alpha, eta, settings):
    """The reference updates the fields alone, which keeps their precision however small they get."""
    n, times, gamma = 300, [2, 5, 20, 100], settings.get("gamma", 0)
    run = single_run(Scenario(rule="adatron", alpha=alpha, eta=eta, output_noise=0.2, **settings), times, n=n)
    signed = run.inputs * np.sign(run.z)[:, None]
    overlaps, path = signed @ signed.T / n, [signed @ run.start]
    for row in run.order:
        path.append((1 - eta * gamma / n) * path[-1] + eta * max(0, -path[-1][row]) * overlaps[row])
    for _ in range(1000 if "step" in settings else 0):
        path.append(path[-1] + 0.1 * eta / alpha * overlaps @ np.maximum(0, -path[-1]))
    margins = np.array(path)[[t * (len(path) - 1) // 100 for t in times]]
    assert -1e-40 < margins[-1].min() < 0
    assert run.Et == pytest.approx(np.mean(margins < 0, axis=1), abs=1.5 / len(signed))


def test_a_slowly_shrinking_j_stays_precise():
    run = single_run(Scenario(rule="adatron", alpha=30, eta=0.001, output_noise=0.5), [1000, 60_000], n=2)
    assert run.Q[1] < 1e-16
    assert distance(run.J, numpy_loop(run, "adatron", 0.001)) < np.sqrt(12) * ROUNDING  # 12 × 10⁴ updates


def test_fields_of_exactly_zero_are_half_an_error():
    run = single_run(Scenario(rule="hebbian", alpha=20, eta=0.3, q0=0), [0, 0.1, 0.3], n=10)
    steps = np.cumsum(np.sign(run.z[run.order, None]) * run.inputs[run.order], axis=0)[[0, 2]]
    assert run.Eg[0] == run.Et[0] == 0.5
    assert run.Et[1:] == pytest.approx(np.mean(1 - np.sign(steps @ run.inputs.T * run.z), axis=1) / 2)
