"""Spectra: their levels, their components, and what is refused."""

import numpy as np
import pytest

from dynrep.theory import InputError, Inputs, Scenario, compile_model

K = (np.arange(200_000) + 0.5) / 200_000
SHAPES = {
    ("(k + 0.01)^-1.5", "1"): ((K + 0.01) ** -1.5, 1 + 0 * K),
    ("exp(-14*k)", "1 if k < 0.1 else 0"): (np.exp(-14 * K), 1.0 * (K < 0.1)),
    ("max(0, 0.5 - k)", "k^4"): (np.maximum(0, 0.5 - K), K**4),
}


def inputs(spectrum, teacher="1"):
    return compile_model(Scenario(rule="square", alpha=1, spectrum=spectrum, teacher_spectrum=teacher)).inputs


@pytest.mark.parametrize("tol", [1e-2, 1e-4])
@pytest.mark.parametrize("texts", SHAPES)
def test_levels_give_the_decays_of_the_whole_spectrum(texts, tol):
    eigenvalues, variances = SHAPES[texts]
    eigenvalues = eigenvalues / eigenvalues.mean()
    share, level, teacher = inputs(*texts).levels(tol).T
    assert min(share.min(), level.min(), teacher.min()) >= 0
    np.testing.assert_allclose([share.sum(), share @ level, teacher.sum()], 1, rtol=1e-12)
    parts = eigenvalues * variances / (eigenvalues @ variances)
    for few, many in (
        (share, 1 / len(K) + 0 * K),
        (share * level**2, eigenvalues**2 / len(K)),
        (teacher, parts),
    ):
        for tau in np.geomspace(1e-3, 1e3, 11):
            size = many @ np.exp(-eigenvalues * tau / 2) + tol * many.sum()
            # The levels are fitted at other times, between which their errors are a little larger.
            assert abs(few @ np.exp(-level * tau) - many @ np.exp(-eigenvalues * tau)) < 1.2 * tol * size


def test_levels_are_few():
    assert len(inputs("(k + 0.01)^-1.5").levels(0.01)) <= 7
    assert len(inputs("exp(-40*k)").levels(0.01, horizon=30)) < len(inputs("exp(-40*k)").levels(0.01)) / 2


def test_steps_are_exact_levels():
    np.testing.assert_allclose(inputs("1 if k < 0.5 else 0").levels(0.1), [[0.5, 2, 1], [0.5, 0, 0]])
    assert inputs("1 if k < 0.5 else 0", "k").teacher_norm == pytest.approx(2)
    np.testing.assert_allclose(
        Inputs.from_levels([[1, 3, 1], [2, 0, 0], [1, 3, 2]]).levels(0.1), [[0.5, 2, 1], [0.5, 0, 0]]
    )


def test_a_flat_spectrum_is_isotropic_for_any_teacher():
    assert inputs("3", "k^2").isotropic and not inputs("1 + k/1000").isotropic


def test_components_keep_the_variance_of_a_steep_spectrum():
    eigenvalues, variances = inputs("(k + 0.0001)^-1.5", "k").components(100)
    assert eigenvalues.mean() == pytest.approx(1) and (eigenvalues * variances).mean() == pytest.approx(1)
    assert eigenvalues[0] / 100 == pytest.approx((100 - 0.0101**-0.5) / (100 - 1.0001**-0.5), rel=1e-5)


@pytest.mark.parametrize("spectrum", ["k^-1.5", "1/(1 - k)", "0.5 - k", "1/abs(k - 0.3)"])
def test_the_cut_off_that_a_refusal_names_is_accepted(spectrum):
    with pytest.raises(
        InputError, match=r"spectrum: .* is (unbounded|negative) at k = .*cut it off"
    ) as refusal:
        inputs(spectrum)
    assert not inputs(str(refusal.value).split("'")[-2]).isotropic


@pytest.mark.parametrize(
    ("texts", "message"),
    [
        (("0*k",), "0 at every rank"),
        (("-1",), "at least 0"),
        (("sqrt(0.5 - k)",), "undefined at k = 0.5"),
        (("sin(1000*k)^2",), "varies too fast"),
        (("k < 0.5", "k > 0.5"), "the teacher sees no input"),
        (("k", "1/k"), "teacher_spectrum: .* unbounded"),
    ],
)
def test_refusals(texts, message):
    with pytest.raises(InputError, match=message):
        inputs(*texts)
