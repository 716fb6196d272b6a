"""A hidden layer: its settings, its forces and its errors."""

import numpy as np
import pytest

from dynrep.theory import OrderParameters, Scenario, compile_model


def model_of(**settings):
    return compile_model(Scenario(**{"rule": "square", "alpha": 2, "hidden": 2} | settings))


def random_state(model, rng, biased=True):
    units, fields = model.student.R0.shape
    root = rng.normal(size=(units, units)) / 2
    b = biased * rng.normal(size=units) * (np.arange(units) != 1)
    return OrderParameters(rng.normal(size=(units, fields)) / 2, root @ root.T, rng.normal(size=units), b)


NOISY = {"label_noise": 0.3, "output_noise": 0.1, "weight_noise": 0.4}


@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize(
    "settings",
    [
        dict(hidden=3, teacher_hidden=2, **NOISY),
        dict(activation="relu", **NOISY),
        dict(activation="leaky_relu(x, 0.3)", teacher="y", **NOISY),
        {"activation": "x^2", "hidden": 3},
        dict(activation="tanh", teacher_hidden=5, **NOISY),
        dict(activation="relu", hidden=None, teacher_hidden=5, **NOISY),
        dict(activation="relu", teacher="y1*y2", rule="logistic", **NOISY),
        {"hidden": None, "teacher": "y1*y2 + y5", "metric": "sign"},
    ],
)
def test_errors_are_the_means_over_random_examples(settings, biased):
    model, rng = model_of(**settings), np.random.default_rng(0)
    state, count = random_state(model, rng, biased), 200_000
    y = rng.normal(size=(model.teacher.fields, count))
    x = state.R @ y + rng.multivariate_normal(state.b, state.Delta, count).T
    for teacher, found in zip((model.teacher.clean, model.teacher), model.fresh_errors(state), strict=True):
        errors = model.metric(model.student.output(x, state.a), teacher.label(y, rng))
        assert found == pytest.approx(errors.mean(), abs=5 * errors.std() / count**0.5)


@pytest.mark.parametrize("activation", ["erf", "relu", "tanh", "x^2"])
@pytest.mark.parametrize("bias", [0, 1e-9])
def test_the_error_vanishes_on_the_teacher(activation, bias):
    state = OrderParameters(np.eye(2), np.zeros((2, 2)), np.ones(2), np.full(2, bias))
    assert model_of(activation=activation).fresh_errors(state)[0] < 1e-14


def test_the_closed_form_with_biases_matches_the_series():
    closed, series = model_of(), model_of(activation="2*ndtr(x) - 1")
    assert closed.has_closed_errors and not series.has_closed_errors
    state = random_state(closed, np.random.default_rng(2))
    assert closed.fresh_errors(state)[0] == pytest.approx(series.fresh_errors(state)[0], rel=1e-10)


def test_errors_of_huge_zero_and_lost_states():
    Delta = np.array([1e8, 0, np.nan])[:, None, None] * np.eye(2)
    state = OrderParameters(np.zeros((2, 2)), Delta, np.ones(2), np.zeros(2))
    square = model_of(activation="tanh").teacher.activation.moments(0, 1)[2]
    Eg, _ = model_of(activation="tanh").fresh_errors(state)
    np.testing.assert_allclose(Eg, [1 + square, square, np.nan], rtol=3e-3)  # the first is sampled
