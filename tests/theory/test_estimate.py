"""Slicing, joining and widening results, whatever their arrays are called."""

import numpy as np

from dynrep.theory import Estimate

EARLY = Estimate({"a": np.array([1.0, 2]), "M": np.ones((2, 3, 3))}, {"a": np.array([0.5, 0.25])})
LATE = Estimate({"a": np.array([8.0])}, {"a": np.array([1.0])}, events={"it stops": 4.0}, diverged_at=5.0)


def test_take_repeats_values_with_their_errors():
    taken = EARLY.take(np.array([1, 1, 0]))
    assert (taken.values["a"].tolist(), taken.errors["a"].tolist()) == ([2, 2, 1], [0.25, 0.25, 0.5])
    assert taken.values["M"].shape == (3, 3, 3)


def test_join_leaves_a_blank_for_what_is_not_known():
    joined = EARLY.join(LATE)
    assert (joined.values["a"].tolist(), joined.events, joined.diverged_at) == ([1, 2, 8], LATE.events, 5)
    np.testing.assert_equal(joined.values["M"][:, 0, 0], [1, 1, np.nan])


def test_widening_adds_to_the_errors_alone():
    wider = LATE.widened({"a": 0.125})
    assert (wider.values["a"].tolist(), wider.errors["a"].tolist()) == ([8], [1.125])
    assert wider.diverged_at == 5
