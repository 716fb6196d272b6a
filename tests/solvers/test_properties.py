"""Properties of every curve, over scenarios that Hypothesis draws."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from dynrep import engines
from dynrep.solvers import METHODS, solve
from dynrep.theory import RULES, Scenario

TIMES, TOL = np.array([0, 0.5, 2]), 3e-3
methods = st.sampled_from([name for name, method in METHODS.items() if method.finite_times])
typed_rules = st.builds(
    "{}*theta({} - x*sgn(z)) - {}*x".format,
    st.sampled_from(["sgn(z)", "z", "theta(z)"]),
    st.sampled_from(["0", "1/2"]),
    st.sampled_from(["0", "1/4"]),
)


@st.composite
def jobs(draw, **fixed):
    method, q0 = draw(methods), draw(st.floats(0.2, 3))
    drawn = {
        "rule": "hebbian" if method == "hebbian" else draw(st.sampled_from(list(RULES)) | typed_rules),
        "alpha": np.inf if method == "infinite" else draw(st.floats(0.3, 8)),
        "eta": draw(st.floats(0.1, 1.2)),
        "gamma": draw(st.floats(0, 0.5)),
        "output_noise": draw(st.floats(0, 1)),
        "mode": draw(st.sampled_from(["online", "batch"])),
        "q0": q0,
        "r0": draw(st.floats(-0.9, 0.9)) * q0**0.5,
    }
    return Scenario(**drawn | fixed), method


@settings(max_examples=25)
@given(jobs())
def test_probability_is_conserved_and_the_observables_are_in_range(job):
    scenario, method = job
    fields = engines.fields(scenario, TIMES, method, tol=TOL)
    curve = fields.curve
    mass = np.sum((fields.plus + fields.minus) * np.diff(fields.edges), axis=1)
    mass += [sum(atom.plus + atom.minus for atom in fields.atoms if atom.t == t) for t in TIMES]
    np.testing.assert_allclose(mass, 1, atol=1e-4)  # the bins leave out 1e-5, and their bound is rounded
    assert fields.joint.min() >= 0
    assert np.all(curve.R**2 <= curve.Q)
    assert np.all((curve.Eg >= 0) & (curve.Eg <= 1) & (curve.Et >= 0) & (curve.Et <= 1))
    if curve.q is not None:
        assert np.all((curve.q + 1e-9 >= curve.R**2 / curve.Q) & (curve.q <= 1 + 1e-9))


@settings(max_examples=15)
@given(jobs(r0=0))
def test_swapping_the_flip_chance_mirrors_r(job):
    scenario, method = job
    curve = solve(scenario, TIMES, method, tol=TOL)
    mirrored = solve(scenario.replace(output_noise=1 - scenario.output_noise), TIMES, method, tol=TOL)
    assert np.all(np.abs(curve.R + mirrored.R) <= curve.R_err + mirrored.R_err + 1e-9)
    assert np.all(np.abs(curve.Et - mirrored.Et) <= curve.Et_err + mirrored.Et_err + 1e-9)


@settings(max_examples=15)
@given(jobs(mode="batch"), st.floats(0.01, 100))
def test_batch_curves_depend_on_eta_and_t_only_through_their_product(job, factor):
    scenario, method = job
    curve = solve(scenario, TIMES, method, tol=TOL)
    scaled = solve(scenario.replace(eta=scenario.eta * factor), TIMES / factor, method, tol=TOL)
    assert np.all(np.abs(curve.Eg - scaled.Eg) <= curve.Eg_err + scaled.Eg_err + 1e-9)
    assert np.all(np.abs(curve.Et - scaled.Et) <= curve.Et_err + scaled.Et_err + 1e-9)
