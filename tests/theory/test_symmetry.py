"""The symmetries of a start, against a list of all signed permutations."""

from itertools import permutations, product

import numpy as np
import pytest

from dynrep.theory import OrderParameters, Scenario, compile_model


def model_of(**settings):
    return compile_model(Scenario(**{"rule": "square", "alpha": 2} | settings))


def signed_permutations(size):
    for rows, signs in product(permutations(np.eye(size)), product((1, -1), repeat=size)):
        yield np.array(rows) * np.array(signs)[:, None]


def listed_symmetries(model):
    """The maps of the units, the fields and the heads that keep the start and the forces."""
    student, teacher, rng = model.student, model.teacher, np.random.default_rng(0)
    R, _, a, b = student.start
    x, y = rng.normal(size=(student.units, 40)), rng.normal(size=(teacher.fields, 40))
    generic = rng.normal(size=student.units)
    forces, on_heads = student.forces(x, teacher.output(y), generic)
    for units, fields in product(signed_permutations(student.units), signed_permutations(teacher.fields)):
        kept = (units @ R @ fields.T, R), (units @ student.Q0 @ units.T, student.Q0), (units @ b, b)
        if all(np.allclose(*pair) for pair in kept):
            for heads in np.unique([units, -units, abs(units), -abs(units)], axis=0):
                if np.allclose(heads @ a, a):
                    images = student.forces(units @ x, teacher.output(fields @ y), heads @ generic)
                    if np.allclose(images, [units @ forces, heads @ on_heads]):
                        yield units, fields, heads


@pytest.mark.parametrize(
    "settings",
    [
        {"hidden": 3, "r0": 0},
        {"hidden": 3, "r0": 0.1, "b0": "[1,1,-1]"},
        {"hidden": 3, "teacher_hidden": 2, "r0": 0.1, "a0": "[1,1,0]"},
        {"hidden": 2, "r0": "[[0.1,0.1],[-0.1,-0.1]]", "a0": "[1,-1]"},
        {"hidden": 3, "r0": 0, "q0": "[[1,0.2,0],[0.2,1,0],[0,0,1]]", "activation": "relu"},
        {"hidden": 2, "r0": 0.2, "activation": "x^2"},
        {"hidden": 2, "teacher": "y1*y2*y3", "r0": 0, "a0": "[1,-1]", "activation": "relu"},
        {
            "hidden": 2,
            "teacher": "y1*y2",
            "r0": "[[0.2,0.2],[-0.2,-0.2]]",
            "activation": "relu",
            "rule": "logistic",
        },
        {"hidden": 2, "r0": 0, "rule": "z - x + 1"},
    ],
)
def test_projection_is_the_mean_over_all_symmetries(settings):
    model, rng = model_of(**settings), np.random.default_rng(1)
    R, Delta, a, b = (rng.normal(size=part.shape) for part in model.student.start)
    Delta = Delta @ Delta.T
    images = [(u @ R @ f.T, u @ Delta @ u.T, h @ a, u @ b) for u, f, h in listed_symmetries(model)]
    assert len(images) > 1 and not model.symmetry.trivial
    projected = model.symmetry.project(OrderParameters(R, Delta, a, b))
    for found, listed in zip(projected, zip(*images, strict=True), strict=True):
        np.testing.assert_allclose(found, np.mean(listed, axis=0), atol=1e-14)


@pytest.mark.parametrize(("units", "fields"), [(1, 1), (1, 5), (2, 2), (5, 2), (64, 1), (3, 64), (64, 64)])
def test_the_default_start_has_no_symmetry(units, fields):
    model = model_of(hidden=units, teacher_hidden=fields, q0=4, head_eta=1)
    assert model.symmetry.trivial
    assert np.linalg.eigvalsh(model.student.Delta0)[0] > 0
    np.testing.assert_allclose(np.diag(model.student.R0), 0.2, rtol=0.21)


def test_many_units_are_not_listed():
    orbit, sign = model_of(hidden=64, r0=0.1).symmetry.pairs
    assert sign.all() and orbit.max() == 3  # on and off the diagonal, of R and of Q


def test_identical_units_are_twins_unless_noise_parts_them():
    start = {"hidden": 3, "q0": "[[1,0,1],[0,1,0],[1,0,1]]"}
    assert model_of(**start).symmetry.twins.tolist() == [0, 1, 0]
    assert model_of(**start, b0="[0,0,1]").symmetry.twins.tolist() == [0, 1, 2]
    assert model_of(**start, temperature=0.1).symmetry.twins.tolist() == [0, 1, 2]
