"""The judging itself: false alarms, power, the allowance for a finite N, and the limits' extrapolation."""

import math

import numpy as np
import pytest

from dynrep.theory import OBSERVABLES, SIMULATION, Curve, Request, Scenario
from dynrep.validation.checks.limits import extrapolated
from dynrep.validation.framework.check import Check
from dynrep.validation.framework.evidence import Comparison, Noise, judge
from dynrep.validation.framework.lab import Lab
from dynrep.validation.framework.sampling import Simulations


def curve(values, errors=0.0, method="dmft", **settings):
    values = np.atleast_1d(np.asarray(values, float))
    arrays = dict.fromkeys(OBSERVABLES, values), dict.fromkeys(OBSERVABLES, errors + 0 * values)
    scenario, times = Scenario(rule="hebbian", alpha=1), np.arange(len(values)) + 1.0
    return Curve(*arrays, scenario=scenario, method=method, exact=True, t=times, settings=settings)


def passes(comparisons, rate=1e-3):
    return all(point.used <= 1 for points in judge(list(comparisons), rate) for point in points)


def run(gather):
    return Check("name", "claim", "reason", gather).run(Lab(Request()), 1e-3)


def test_false_alarms_come_at_the_stated_rate_for_many_comparisons():
    rng, trials, rate = np.random.default_rng(0), 2000, 0.05
    alarms = 0
    for samples in rng.standard_normal((trials, 2, 10, 5)):  # two comparisons, at ten times, from five runs
        errors = samples.std(axis=2, ddof=1) / math.sqrt(5)
        pairs = zip(samples.mean(axis=2), errors, strict=True)
        alarms += not passes([Comparison("", "", 0, mean, 0, noise=Noise(se, 4)) for mean, se in pairs], rate)
    expected = 1 - (1 - rate / 20) ** 20
    assert alarms / trials == pytest.approx(expected, abs=4 * math.sqrt(expected / trials))


def simulations(bias, noise, rng):
    """Means about 0.3 with `bias(n)`, from runs whose spread is `noise` at N = 4096."""
    curves = []
    for level in range(3):
        n, runs = 4096 // 4**level, 32 * 3**level
        samples = 0.3 + bias(n) + noise * 2**level * rng.standard_normal(runs)
        error = samples.std(ddof=1) / math.sqrt(runs)
        curves.append(curve(samples.mean(), error, SIMULATION, n=n, runs=runs))
    return Simulations(curves)


@pytest.mark.parametrize("power", [1 / 3, 1 / 2, 1, 2])
@pytest.mark.parametrize("sign", [1, -1])
def test_the_allowance_covers_a_bias_far_above_the_noise(power, sign):
    rng = np.random.default_rng(1)
    for _ in range(50):
        measured = simulations(lambda n: sign * 0.01 * (256 / n) ** power, 1e-5, rng)
        assert passes(measured.compare(curve(0.3), ["Eg"]))


def test_an_offset_that_does_not_fall_with_n_gets_no_allowance():
    rng = np.random.default_rng(2)
    assert not any(
        passes(simulations(lambda n: 0.01, 4e-3, rng).compare(curve(0.3), ["Eg"])) for _ in range(50)
    )


def test_a_rare_error_that_no_run_made_is_no_alarm():
    none_seen = Noise(0.0, 31, grain=1 / 100_000)
    assert passes([Comparison("", "Et", 0.0, 3e-5, 0, noise=none_seen)])
    assert not passes([Comparison("", "Et", 0.0, 1e-3, 0, noise=none_seen)])


@pytest.mark.parametrize(
    ("gap", "closes"),
    [
        (lambda h: 0.1 * h, True),
        (lambda h: 0.1 * h / (1 + h), True),
        (lambda h: 0.1 * h**0.5, False),
        (lambda h: 0.1 * h + 0.002 * (h > 0), False),
    ],
)
def test_a_limit_must_be_reached_and_at_first_order(gap, closes):
    curves = [[curve(0.3 + gap(h))] for h in (0.4, 0.2, 0.1, 0.0)]
    assert passes([extrapolated("", "Eg", curves)]) == closes


@pytest.mark.parametrize(("observed", "passed"), [(1.2, True), (1.05, False), (1.0, False), (0.5, False)])
def test_above_needs_a_margin(observed, passed):
    assert passes([Comparison("", "", 1.0, observed, 0.1, relation="above")]) == passed


@pytest.mark.parametrize("relation", ["within", "above", "measured"])
@pytest.mark.parametrize(
    ("observed", "allowance"), [(math.nan, 1), (math.inf, 1), (2, math.nan), (2, math.inf)]
)
def test_what_is_not_finite_fails(relation, observed, allowance):
    assert not passes([Comparison("", "", 1.0, observed, allowance, relation=relation)])


def test_a_check_that_raises_fails_and_keeps_its_evidence():
    def gather(lab):
        yield Comparison("first", "Q", 1.0, 1.0, 0.1)
        raise ZeroDivisionError("on two\nlines")

    result = run(gather)
    assert (result.verdict, result.error) == ("FAIL", "ZeroDivisionError: on two lines")
    assert result.worst.subject == "first"


@pytest.mark.parametrize(
    "evidence", [[], [Comparison("", "", [], [], 0)], [Comparison("", "", [1, 2], [1, 2, 3], 0)]]
)
def test_empty_or_misshapen_evidence_fails(evidence):
    assert run(lambda lab: evidence).verdict == "FAIL"


@pytest.mark.parametrize(
    ("bias", "noise"),
    [(lambda n: 0.2, 1.0), (lambda n: 0.2 * (4096 / n) ** (1 / 3), 1e-5)],
    ids=["noise", "bias"],
)
def test_a_poor_simulation_excuses_no_wide_gap(bias, noise):
    measured = simulations(bias, noise, np.random.default_rng(3))
    assert not passes(measured.compare(curve(measured.curves[0].Eg - 0.2), ["Eg"]))


def test_a_wide_truncation_error_excuses_no_wide_gap():
    assert not passes([extrapolated("", "Eg", [[curve(value)] for value in (0.9, 0.3, 0.3, 0.3)])])


@pytest.mark.parametrize(("error", "verdict"), [(0.002, "pass"), (0.03, "FAIL"), (math.nan, "FAIL")])
@pytest.mark.parametrize("method", ["gaussian", SIMULATION])
def test_any_check_fails_that_used_a_curve_with_a_wide_error(monkeypatch, method, error, verdict):
    monkeypatch.setattr("dynrep.engines.run", lambda *job: curve(0.3, error, method))

    def gather(lab):
        found = lab.measure(None, [1], 100, 8) if method == SIMULATION else lab.solve(None, method)
        yield Comparison("", "Eg", 0.3, found.Eg, 0)

    assert run(gather).verdict == verdict
