"""The checks have teeth: each fault is planted in the product, and the quick suite must catch it.

A check's verdict does not depend on which others run, so each test runs only some. They all pass without the
fault (test_suite.py), and must fail by a wrong number, not by an exception.
"""

import dataclasses
import sys

import numpy as np
import pytest

from dynrep.simulate import orders
from dynrep.solvers import order, presentations
from dynrep.solvers.closures import jumps
from dynrep.theory import Teacher, laws
from dynrep.validation import validate


@pytest.fixture
def plant(monkeypatch):
    """Replace a function in every module of dynrep that has imported it."""

    def replace(original, faulty):
        for name, module in list(sys.modules.items()):
            if name.startswith("dynrep.") and vars(module).get(original.__name__) is original:
                monkeypatch.setattr(module, original.__name__, faulty)

    # A module that was first imported during a test would keep that test's fault.
    validate(quick=True, only=["table/gaussian", "table/annealed", "known/perceptron"], threads=1)
    return replace


def assert_caught_by(*names):
    report = validate(quick=True, only=names, threads=1)
    assert [result.error for result in report.results] == [None] * len(names)
    assert {result.check.name for result in report.failures} == set(names), report.table()


def test_flipped_sign_in_the_drift(plant):
    drift_of = order.drift_of

    def faulty(*arguments):
        drift = drift_of(*arguments)
        return drift._replace(relaxation=-drift.relaxation)

    plant(drift_of, faulty)
    assert_caught_by("table/annealed")


def test_missing_eta_squared_Z(plant):
    right = laws()
    plant(laws, lambda: right._replace(online=right.batch))
    assert_caught_by("symbolic/gaussian-ansatz", "symbolic/hebbian", "table/gaussian", "known/perceptron")


def test_lambda_in_place_of_two_lambda(monkeypatch):
    signal = Teacher.signal.fget

    def faulty(teacher):
        return signal(dataclasses.replace(teacher, output_noise=teacher.output_noise / 2))

    monkeypatch.setattr(Teacher, "signal", property(faulty))
    assert_caught_by("table/hebbian", "exact/hebbian")


def test_noise_redrawn_at_each_presentation(plant):
    stream_for = orders.stream_for

    class Relabelling:
        def __init__(self, task):
            self.task, self.stream, self.rng = task, stream_for(task), np.random.default_rng(0)

        def take(self, count):
            # So few at a time that an example seldom comes twice with one label.
            examples, rows = self.stream.take(min(count, len(self.task.examples) // 4))
            return dataclasses.replace(examples, z=self.task.model.teacher.label(examples.y, self.rng)), rows

    plant(stream_for, Relabelling)
    assert_caught_by("exact/hebbian")


def test_wrong_jump_rate_in_the_field_equation(plant):
    jump_gain = jumps.jump_gain

    def faulty(*arguments):
        jump_gain(*arguments)
        arguments[-1][:] *= 1.05

    plant(jump_gain, faulty)
    assert_caught_by("table/annealed")


def test_wrong_jump_rate_in_the_closed_form(plant):
    poisson = presentations._poisson
    plant(poisson, lambda kicks, durations, alpha: poisson(kicks, durations, alpha / 1.05))
    assert_caught_by("table/hebbian")
