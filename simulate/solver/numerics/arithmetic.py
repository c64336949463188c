"""The complex arithmetic that kernels share. Each function takes plain numbers or SIMD vectors."""

import math

from ....package.arrays import Complex, Index, Real
from .compiling import inlined
from .elementwise import any_of, last_of, negated, power, where

# Within these bounds on t and on u, this many terms of each series in `real_power` leave an error of 1e-15.
MOST_T, LOG_TERMS = 0.14, 9
MOST_U, EXP_TERMS = 0.5, 7
OVER_FACTORIAL = tuple(1 / math.factorial(k) for k in range(2 * EXP_TERMS))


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


@inlined
def real_power(x: float, exponent: float) -> float:
    """x^exponent = e^u, with u = exponent·ln x. Near 1, where voltages lie, series take a whole vector at once:

    ln x = 2·(t + t³/3 + t⁵/5 + ...), with t = (x − 1)/(x + 1)
    e^u = (1 + u²/2! + u⁴/4! + ...) + u·(1 + u²/3! + u⁴/5! + ...), in two sums of which neither waits for the other
    """
    t = (x - 1.0) / (x + 1.0)
    log_over_2t = 0.0
    for term in range(LOG_TERMS - 1, -1, -1):
        log_over_2t = log_over_2t * (t * t) + 1.0 / (2 * term + 1)
    u = 2.0 * exponent * t * log_over_2t
    even = odd = 0.0
    for term in range(EXP_TERMS - 1, -1, -1):
        even = even * (u * u) + OVER_FACTORIAL[2 * term]
        odd = odd * (u * u) + OVER_FACTORIAL[2 * term + 1]
    result = even + u * odd
    is_far = negated((t * t < MOST_T**2) & (u * u < MOST_U**2))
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


@inlined
def solve_dense(system: Real) -> None:
    """Solve A·x = b by Gauss-Jordan elimination. `system` is [A | b], and its last column ends as x.

    Each element of a vector has pivots of its own, so none depends on its neighbours.
    """
    size = len(system)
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
