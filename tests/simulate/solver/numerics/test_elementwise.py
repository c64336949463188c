import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from faultsweep.simulate.solver.numerics.arithmetic import binomial_series, real_power, solve_dense
from faultsweep.simulate.solver.numerics.compiling import _OPTIONS
from faultsweep.simulate.solver.numerics.simd import REAL_SIMD_DTYPE, SIMD_WIDTH, as_simd, simd_empty


def real_vectors(values):
    stored = simd_empty(values.shape[:-1], REAL_SIMD_DTYPE)
    stored["real"] = values
    return stored


@njit(**_OPTIONS)
def raise_first(stored, exponent, series):
    values = as_simd(stored)
    values[0] = real_power(values[0], exponent, series)


@njit(**_OPTIONS)
def solve_each(stored):
    solve_dense(as_simd(stored), len(stored))


@given(st.lists(st.floats(0.7, 1.4) | st.floats(1e-3, 10), min_size=SIMD_WIDTH, max_size=SIMD_WIDTH), st.floats(-6, 6))
def test_a_power_is_exact_near_one_and_far_from_it(bases, exponent):
    stored = real_vectors(np.array([bases]))
    raise_first(stored, exponent, binomial_series(np.array(exponent)))
    np.testing.assert_allclose(stored["real"][0], np.power(bases, exponent), rtol=1e-12)


@given(st.integers(0, 2**32), st.integers(2, 6))
def test_each_element_has_pivots_of_its_own(seed, size):
    rng = np.random.default_rng(seed)
    matrices = np.array([rng.permutation(np.eye(size) + np.triu(rng.random((size, size)))) for _ in range(SIMD_WIDTH)])
    x = rng.normal(size=(SIMD_WIDTH, size, 1))
    stored = real_vectors(np.concatenate([matrices, matrices @ x], axis=2).transpose(1, 2, 0))
    solve_each(stored)
    np.testing.assert_allclose(stored["real"][:, -1].T, x[..., 0], atol=1e-10)
