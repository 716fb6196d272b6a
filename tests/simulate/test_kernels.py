"""The packed kernels against NumPy, for any N and on every instruction set."""

import os
import platform
import subprocess
import sys

import numba
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from dynrep.simulate.data import Examples
from dynrep.simulate.packed.bits import pad, random_bits, unpack
from dynrep.simulate.packed.rows import add_row, add_rows, differences, dot_rows
from dynrep.simulate.packed.screening import GROUP, rough_fields

# Relative to the length of the vector. float32 rounds at 6e-8, and a sum gathers some tens of roundings.
ROUNDING = 3e-6


@numba.njit
def dot_then_add(bits, rows, factors, n, weights):
    fields = np.empty(4)
    dot_rows(bits, rows, 0, weights, fields, 0)
    add_rows(bits, rows, factors, 0, n, weights)
    return fields, add_row(bits, rows, factors, 4, n, weights), differences(bits, rows[0], rows[1])


def draw(n, count, rng):
    bits = random_bits(-(-count // 16) * 16, n, rng)
    return Examples(bits, n, np.zeros((1, count)), *np.zeros((2, count))), unpack(bits, n)[:count].astype(
        float
    )


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    n=st.integers(2, 2100),
    count=st.integers(1, 700),
    vectors=st.integers(1, GROUP),
    size=st.integers(-120, 50),
)
@example(n=512, count=512, vectors=GROUP, size=0)
@example(n=513, count=193, vectors=1, size=0)
def test_packed_kernels_equal_numpy(n, count, vectors, size):
    rng = np.random.default_rng([n, count])
    examples, inputs = draw(n, count, rng)

    J = 10.0**size * rng.standard_normal(n)
    assert np.abs(examples.fields(J) - inputs @ J).max() < ROUNDING * np.linalg.norm(J)

    G = 10.0**size * rng.standard_normal(count) * (rng.random(count) < 0.7)
    assert np.abs(count * examples.mean_input(G) - G @ inputs).max() <= ROUNDING * np.linalg.norm(G)

    singles = rng.standard_normal((vectors, n)).astype(np.float32)
    for rough, vector in zip(rough_fields(examples, list(singles)), singles, strict=True):
        exact = inputs @ vector
        clear = np.abs(exact) > ROUNDING * np.linalg.norm(vector)
        assert np.array_equal(np.sign(rough[clear]), np.sign(exact[clear]))

    weights, rows, factors = pad(singles[0]), rng.integers(count, size=5), rng.standard_normal(5, np.float32)
    fields, squares, differing = dot_then_add(examples.bits, rows, factors, n, weights)
    assert np.abs(fields - inputs[rows[:4]] @ singles[0]).max() < ROUNDING * np.linalg.norm(singles[0])
    assert weights == pytest.approx(pad(singles[0] + factors @ inputs[rows]), abs=ROUNDING)
    assert not weights[n:].any()
    assert squares == pytest.approx(np.sum(weights.astype(float) ** 2), rel=ROUNDING)
    assert differing == np.sum(inputs[rows[0]] != inputs[rows[1]])


def test_screening_survives_weights_that_line_up_with_an_input():
    examples, inputs = draw(2048, 64, np.random.default_rng(0))
    vectors = [sign * row.astype(np.float32) for row in inputs[:4] for sign in (1, -1)]
    for rough, vector in zip(rough_fields(examples, vectors), vectors, strict=True):
        assert np.array_equal(np.sign(rough), np.sign(inputs @ vector))


def test_inputs_have_the_spectrum_of_independent_signs():
    _, inputs = draw(600, 2400, np.random.default_rng(0))
    singular = np.linalg.svd(inputs, compute_uv=False) / np.sqrt(2400)
    # The Marchenko–Pastur edges 1 ± √(N/P). They fluctuate by about N^(−2/3)/2 = 0.007.
    assert (singular.min(), singular.max()) == pytest.approx((0.5, 1.5), abs=0.02)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 processors")
@pytest.mark.parametrize(
    ("processor", "features"),
    [("haswell", ""), ("x86-64", ""), ("bdver2", "+avx,-avx2,-fma4,-xop,-tbm,-lwp")],
)
def test_kernels_on_narrower_instruction_sets(processor, features):
    code = f"import runpy; runpy.run_path({__file__!r})['test_packed_kernels_equal_numpy']()"
    environment = os.environ | {"NUMBA_CPU_NAME": processor, "NUMBA_CPU_FEATURES": features}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)
