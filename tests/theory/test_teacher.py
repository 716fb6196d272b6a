"""The teacher's four views of one law: draws, inverse transforms, nodes and closed forms."""

import numpy as np
import pytest
from scipy.stats import qmc

from dynrep.theory import Scenario, SignError, SignTeacher, compile_model

TEACHERS = [
    SignTeacher(0, 0),
    SignTeacher(0.2, 0),
    SignTeacher(0, 0.05),
    SignTeacher(0.1, 0.7),
    SignTeacher(1, 3),
]


def even_moments(y, z, weight):
    return np.array([y * np.sign(z), y * y, y * z < 0, y * z, z * z]) @ weight


def expected_moments(teacher):
    flipped = SignError.fresh_error(teacher, 1.0, 0.0)
    return np.array([teacher.signal, 1, flipped, 1 - 2 * teacher.output_noise, teacher.spread**2])


@pytest.mark.parametrize("teacher", TEACHERS)
@pytest.mark.parametrize("text", ["perceptron", "theta(z)", "z - x", "abs(z) - x"])
def test_nodes_integrate_the_law(teacher, text):
    noise = {"output_noise": teacher.output_noise, "weight_noise": teacher.weight_noise}
    model = compile_model(Scenario(rule=text, alpha=1, **noise))
    nodes = model.nodes(30)
    known = slice(3 if model.rule.sign_only else 5)
    assert nodes.mirrored == model.rule.odd
    # The nodes stop at |y| = 5.8, and in the plane at that radius, which leaves out 1e-6 of a variance.
    np.testing.assert_allclose(
        even_moments(*nodes[:3])[known], expected_moments(teacher)[known], rtol=1e-5, atol=2e-6
    )


@pytest.mark.parametrize("teacher", TEACHERS)
def test_samples_follow_the_law(teacher):
    count, rng = 2**16, np.random.default_rng(0)
    uniforms, y = qmc.Sobol(3, rng=rng).random(count).T + 2.0**-32, rng.standard_normal(count)
    five_errors = 5 * 2**0.5 * teacher.spread**2 / count**0.5  # z² varies most, by √2·spread²
    for fields, z in (
        teacher.sample(uniforms[: teacher.uniform_count(False)], False),
        teacher.sample(uniforms[: teacher.uniform_count(True)], True),
        (y[None], teacher.label(y[None], rng)),
    ):
        moments = even_moments(fields[0], z, np.full(count, 1 / count))
        np.testing.assert_allclose(moments, expected_moments(teacher), atol=five_errors)
    assert (teacher.sample(uniforms, True)[1] > 0).all()
