import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from faultsweep.simulate.solver.numerics.compiling import _OPTIONS
from faultsweep.simulate.solver.numerics.elementwise import sqrt, where
from faultsweep.simulate.solver.numerics.simd import WIDE_WIDTH, as_simd, to_simd
from faultsweep.simulate.solver.numerics.simd_wide import side_by_side, to_wide, total, transpose


def numbers(vectors):
    return vectors["real"] + 1j * vectors["imag"]


@njit(**_OPTIONS)
def turn(source, target):
    transpose(as_simd(source)[:, 1], as_simd(target)[:, 0], np.int64(2))


@njit(**_OPTIONS)
def sum_of_roots(doubles, stored):
    values = as_simd(stored)
    values[0] = side_by_side(as_simd(doubles)) * (2 - 1j) + values[0]
    return total(where(values[0].real > 0.0, sqrt(values[0].real), 0.0))


@given(st.integers(0, 2**32))
def test_a_square_of_strided_vectors_is_transposed(seed):
    square = np.random.default_rng(seed).normal(size=(WIDE_WIDTH, 2 * WIDE_WIDTH, 2)) @ [1, 1j]
    source, target = to_wide(square), to_wide(0 * square)
    turn(source, target)
    np.testing.assert_array_equal(numbers(target[:, 0]), numbers(source[:, 1]).T)
    assert not numbers(target[:, 1]).any()


@given(st.integers(0, 2**32), st.integers(1, WIDE_WIDTH))
def test_each_element_is_a_number_in_single_precision(seed, count):
    a, b = np.random.default_rng(seed).normal(size=(2, WIDE_WIDTH, 2)) @ [1, 1j]
    stored = to_wide(b[:count])
    found = sum_of_roots(to_simd(a), stored)
    expected = a * (2 - 1j) + np.where(np.arange(WIDE_WIDTH) < count, b, 0)
    np.testing.assert_allclose(numbers(stored[0]), expected, atol=1e-5)
    np.testing.assert_allclose(found, np.sqrt(np.maximum(stored["real"], 0)).sum(), rtol=1e-5)
