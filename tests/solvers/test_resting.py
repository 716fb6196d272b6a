"""A network on which the rule never acts stays where it is, however unstable that is."""

import numpy as np
import pytest

from dynrep import Scenario, solve


@pytest.mark.parametrize("alpha", [3, np.inf])
def test_a_network_stays_on_its_teacher_at_any_rate(alpha):
    curve = solve(Scenario(rule="square", hidden=5, r0=1, alpha=alpha, eta=4, head_eta=1), [1, 100])
    np.testing.assert_allclose(curve.R, [np.eye(5)] * 2, atol=1e-15)
    assert curve.Eg.max() < 1e-14


def test_adatron_never_leaves_zero():
    curve = solve(Scenario(rule="adatron", hidden=2, q0=0, alpha=np.inf), [1, 60])
    assert not curve.Q.any() and curve.Et.tolist() == [0.5, 0.5]


def test_units_that_are_always_off_only_decay():
    start = {"r0": 1, "b0": -30, "bias_eta": 1, "activation": "relu"}
    curve = solve(Scenario(rule="square", hidden=2, alpha=2, gamma=0.5, **start), [2.0])
    np.testing.assert_allclose(curve.R, [np.exp(-1) * np.eye(2)])
    assert curve.values["b"].tolist() == [[-30, -30]]
