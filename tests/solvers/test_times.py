"""The value at a time is the same, within its errors, whichever other times are asked for."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dynrep.solvers import solve
from dynrep.theory import OBSERVABLES, Diverged, Scenario

RULES = ["perceptron", "adatron", "logistic", "hebbian"]
CASES = {  # the rules and the values of α that a method is tried with, and how many examples it can afford
    "hebbian": (["hebbian"], [0.5, 2, np.inf], 30),
    "infinite": (RULES, [np.inf], 8),
    "gaussian": (RULES, [0.5, 2, 20], 8),
    "large-alpha": (RULES, [0.5, 2, 20], 8),
    "annealed": (RULES, [2, 20], 4),
    "replica": (RULES, [2, 20], 4),
    "dmft": (RULES, [0.5, 2, 20], 12),
}


def decades(low, high):
    """Evenly spread in the logarithm, to a tenth of a decade."""
    return st.sampled_from([10 ** (tenths / 10) for tenths in range(10 * low, 10 * high + 1)])


@st.composite
def jobs(draw, rules, alphas):
    """A scenario, a time, and other times."""
    q0, eta = draw(decades(-12, 6)), draw(decades(-3, 3))
    scenario = Scenario(
        rule=draw(st.sampled_from(rules)),
        alpha=draw(st.sampled_from(alphas)),
        mode=draw(st.sampled_from(["online", "batch"])),
        output_noise=draw(st.sampled_from([0, 0.2])),
        gamma=draw(st.sampled_from([0, 0.1])) / max(eta, 1),
        eta=eta,
        q0=q0,
        r0=draw(st.sampled_from([0, 0.5, -0.9])) * q0**0.5,
    )
    unit = 1 / max(eta, 1) if scenario.mode == "batch" else 1  # so that a batch run stays short
    time, *others = draw(st.lists(decades(-5, 1), min_size=2, max_size=5, unique=True))
    return scenario, unit * time, [unit * other for other in others]


def curve_of(scenario, times, method):
    try:
        return solve(scenario, times, method, tol=1e-2)
    except Diverged as divergence:
        return divergence.curve


def assert_independent_of_other_times(method, scenario, time, others):
    alone, among = curve_of(scenario, [time], method), curve_of(scenario, [time, *others], method)
    place = among.t == time
    assert place.sum() == len(alone.t)
    for name in OBSERVABLES:
        gap = np.abs(getattr(alone, name) - getattr(among, name)[place])
        assert (gap <= getattr(alone, f"{name}_err") + getattr(among, f"{name}_err")[place]).all(), name


@pytest.mark.parametrize("method", CASES)
def test_a_value_does_not_depend_on_the_other_times(method):
    rules, alphas, examples = CASES[method]

    @settings(max_examples=examples, derandomize=True, deadline=None, database=None)
    @given(jobs(rules, alphas))
    def check(job):
        assert_independent_of_other_times(method, *job)

    check()
