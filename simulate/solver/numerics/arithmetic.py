"""The complex arithmetic that kernels share. Each function takes plain numbers or SIMD vectors."""

import numpy as np

from ....package.arrays import Complex, Index, Real
from .compiling import inlined, subroutine
from .elementwise import any_of, last_of, negated, power, where

# Within this distance of 1, this many terms of the series in `real_power` leave an error under 1e-12,
# for an exponent from 0 to SERIES_TERMS.
SERIES_RADIUS, SERIES_TERMS = 0.25, 20


@inlined
def abs_squared(z: complex) -> float:
    """|z|², without a square root."""
    return z.real * z.real + z.imag * z.imag


@inlined
def scaled(z: complex, factor: float) -> complex:
    """z times a real factor: half the work of `z * factor`, which numba does as a complex product."""
    return complex(z.real * factor, z.imag * factor)


@inlined
def reciprocal(z: complex) -> complex:
    """1/z = conj(z)/|z|², without the branches with which a complex division guards against overflow."""
    return scaled(z.conjugate(), 1.0 / abs_squared(z))


def binomial_series(exponents: Real) -> Real:
    """(..., SERIES_TERMS): the c[k] in (1 + d)^n = Σ c[k]·d^k, for each exponent n. c[k + 1] = c[k]·(n − k)/(k + 1)."""
    k = np.arange(SERIES_TERMS - 1)
    series = np.ones((*exponents.shape, SERIES_TERMS))
    series[..., 1:] = np.cumprod((exponents[..., None] - k) / (k + 1), axis=-1)
    return series


@inlined
def real_power(x: float, exponent: float, series: Real) -> float:
    """x^exponent. Near 1, where voltages lie, the exponent's `binomial_series` takes a whole vector at once."""
    if exponent > 0 and exponent == int(exponent):
        result = x
        for _ in range(int(exponent) - 1):
            result *= x
        return result
    d = x - 1.0
    d_squared = d * d
    even = odd = 0.0  # two sums, of which neither waits for the other
    for k in range(SERIES_TERMS - 2, -1, -2):
        even = even * d_squared + series[k]
        odd = odd * d_squared + series[k + 1]
    result = even + d * odd
    is_far = negated(d_squared < SERIES_RADIUS**2) | (not 0 <= exponent <= SERIES_TERMS)
    return where(is_far, power(x, exponent), result) if any_of(is_far) else result


@inlined
def invert(values: Complex, start: int, size: int, pivots: Index | None) -> None:
    """Invert in place the square matrix that is stored by rows from `values[start]`.

    This is Gauss-Jordan elimination with partial pivoting if there are `pivots`: a workspace of at least `size`. The
    last element of a vector picks the pivots for all, which suits neighbouring frequencies.
    """
    for k in range(size):
        best = k
        if pivots is not None:
            for i in range(k + 1, size):
                if last_of(abs_squared(values[start + i * size + k]) > abs_squared(values[start + best * size + k])):
                    best = i
            pivots[k] = best

        # Swap the best row into row k, divided by its pivot. Column k then takes the inverse's column.
        pivot_row = start + k * size
        best_row = start + best * size
        over_pivot = reciprocal(values[best_row + k])
        values[best_row + k] = 1.0
        for j in range(size):
            divided = values[best_row + j] * over_pivot
            values[best_row + j] = values[pivot_row + j]
            values[pivot_row + j] = divided

        for i in range(size):
            if i != k:
                row = start + i * size
                multiple = values[row + k]
                values[row + k] = 0.0
                for j in range(size):
                    values[row + j] -= multiple * values[pivot_row + j]

    if pivots is not None:
        _swap_columns(values, start, size, pivots)


@inlined
def _swap_columns(values: Complex, start: int, size: int, pivots: Index) -> None:
    """Each swap of two rows of a matrix has swapped the same two columns of its inverse. Swap them back."""
    for k in range(size - 1, -1, -1):
        if pivots[k] != k:
            for i in range(size):
                here = start + i * size + k
                there = start + i * size + pivots[k]
                values[here], values[there] = values[there], values[here]


@inlined
def add_multiple(total: Complex, multiple: complex, other: Complex) -> None:
    """total += multiple·other, over the length of `total`."""
    for k in range(len(total)):
        total[k] += multiple * other[k]


@subroutine
def solve_dense(system: Real, size: int) -> None:
    """Solve A·x = b by Gauss-Jordan elimination. `system` begins with [A | b], and its column `size` ends as x.

    Each element of a vector has pivots of its own, so none depends on its neighbours.
    """
    for k in range(size):
        for i in range(k + 1, size):
            is_larger = system[i, k] * system[i, k] > system[k, k] * system[k, k]
            if any_of(is_larger):
                for j in range(k, size + 1):
                    upper = system[k, j]
                    system[k, j] = where(is_larger, system[i, j], upper)
                    system[i, j] = where(is_larger, upper, system[i, j])
        over_pivot = 1.0 / system[k, k]
        for j in range(k + 1, size + 1):
            system[k, j] *= over_pivot
        for i in range(size):
            if i != k:
                for j in range(k + 1, size + 1):
                    system[i, j] -= system[i, k] * system[k, j]
