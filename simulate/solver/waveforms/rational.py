"""Rational functions through a few samples of a spectrum, with an estimate of their error.

The responses f of one network share their poles. So over a span of frequencies each is close to p(x)/q(x), where p and
q are polynomials in the place x along the span, and one q serves them all. As in E. C. Levy, "Complex-curve fitting",
1959, q is found by linear least squares: here, so that q·f is as nearly as it can be a polynomial of low degree.

Each polynomial is held as Newton's series on the points x0, x1, ... of the samples:

    c0 + c1·(x - x0) + c2·(x - x0)·(x - x1) + ...

Through n samples, q·f has n terms. The first half of them are p. The second half are the error of p, and q is chosen
to make them small, all but the last few. Those depend on samples that the fit has not used, in the widest gaps between
the others, so they show a resonance that it has missed.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ..numerics.arithmetic import abs_squared, reciprocal, scaled
from ..numerics.compiling import inlined, kernel, subroutine
from ..numerics.elementwise import any_of, sqrt
from ..numerics.simd import REAL_SIMD_DTYPE, SimdArray, as_simd, simd_zeros
from ..numerics.simd_rows import Grouping, read, write

MOST_POINTS = 64
SPAN_END = 2.0  # x runs from -2 to 2, where the products in Newton's series neither grow nor shrink with their degree
HELD_OUT = 4  # samples that only test the fit
MIXTURES = 3  # q is fitted to this many sums of the responses, which for readings is one for each phase
TINY = 1e-200  # keeps 0/0 away from a response that is 0


class RationalFits(NamedTuple):
    """The rational functions of some cases, in Newton's series."""

    numerators: Complex  # (case, response, term): p
    denominators: Complex  # (case, term): q
    is_close: Mask  # (case, 1): the error is within what was allowed


class _FitWorkspace(NamedTuple):
    """SIMD vectors, which hold a case in each element."""

    series: SimdArray  # (response, term): each f
    product: SimdArray  # (term,): one of those, times a polynomial
    columns: SimdArray  # (term of q, equation): the least squares
    shares: SimdArray  # (term of q, term of q): how much of each column was taken out of each other one
    q: SimdArray  # (term of q,)


@cache
def sample_points() -> Real:
    """(MOST_POINTS,): Leja's points. Each is as far as it can be from those before it, so any first few lie well."""
    candidates = SPAN_END * np.cos(np.linspace(0, np.pi, 32 * MOST_POINTS + 1))
    points = np.empty(MOST_POINTS)
    distances = np.ones(len(candidates))
    for k in range(MOST_POINTS):
        points[k] = candidates[distances.argmax()]
        distances *= abs(candidates - points[k])
    return points


def fit(samples: SimdArray, cases: Index, importance: Real, x: Real, weights: Real) -> RationalFits:
    """Fit the responses of `cases`. The result has a row for each of those.

    Args:
        samples: (point vector, any case, response), at the first few of `sample_points`.
        cases: some of those.
        importance: (any case, response), 1 over the error that is allowed in each.
        x: (frequency,), the places along the span at which the functions will be used.
        weights: (frequency,). A response's error is the sum of these times its error at each `x`.
    """
    real, imag = samples["real"], samples["imag"]
    vectors, _, responses, width = real.shape
    points = vectors * width
    p_terms = points // 2
    fitted_terms = points - p_terms - HELD_OUT
    q_terms = fitted_terms + 1
    workspace = _FitWorkspace(
        series=simd_zeros(responses, points),
        product=simd_zeros(points),
        columns=simd_zeros(q_terms, MIXTURES * fitted_terms),
        shares=simd_zeros(q_terms, q_terms),
        q=simd_zeros(q_terms),
    )
    fits = RationalFits(
        numerators=np.empty((len(cases), responses, p_terms), complex),
        denominators=np.empty((len(cases), q_terms), complex),
        is_close=np.empty((len(cases), 1), bool),
    )
    groups, own_groups = (Grouping(in_vectors=True).groups(each) for each in (cases, np.arange(len(cases))))
    _fit_groups(real, imag, groups, own_groups, importance, sample_points()[:points], x, weights, workspace, fits)
    return fits


@kernel
def _fit_groups(
    real: Real,
    imag: Real,
    groups: SimdArray,
    own_groups: SimdArray,
    importance: Real,
    points: Real,
    x: Real,
    weights: Real,
    workspace: _FitWorkspace,
    fits: RationalFits,
) -> None:
    """`real` and `imag` are the samples' parts. `groups` are the cases' rows of those, and `own_groups` of `fits`."""
    series, product, columns, shares, q = as_simd(workspace)
    width = real.shape[3]
    p_terms = fits.numerators.shape[2]
    fitted_terms = columns.shape[1] // MIXTURES
    for group in range(len(groups)):
        rows = as_simd(groups)[group]
        own_rows = as_simd(own_groups)[group]
        for response in range(len(series)):
            for point in range(len(points)):
                vector = point // width
                element = point % width
                series[response, point] = complex(
                    read(real[vector, :, response], rows, element), read(imag[vector, :, response], rows, element)
                )
            _to_newton(series[response], points)

        # Column j holds the terms of (x - x0)···(x - x[j-1])·f that are to vanish.
        for mixture in range(MIXTURES):
            for term in range(len(points)):
                product[term] = 0.0
            for response in range(mixture, len(series), MIXTURES):
                factor = read(importance, rows, response)
                for term in range(len(points)):
                    product[term] += scaled(series[response, term], factor)
            for j in range(len(q)):
                for term in range(fitted_terms):
                    columns[j, mixture * fitted_terms + term] = product[p_terms + term]
                _multiply(product, points, points[j])
        _least_squares(columns, shares, q)

        # q·f by Horner's rule, and what is cut off it.
        cut_squared = 0.0
        for response in range(len(series)):
            for term in range(len(points)):
                product[term] = 0.0
            for j in range(len(q) - 1, -1, -1):
                _multiply(product, points, points[j])
                for term in range(len(points)):
                    product[term] += q[j] * series[response, term]
            for term in range(p_terms):
                write(fits.numerators[:, response], own_rows, term, product[term])
            factor = read(importance, rows, response)
            for term in range(p_terms, len(points)):
                cut_squared += abs_squared(scaled(product[term], factor))

        # The error of p/q is that of p, over |q|.
        error = 0.0
        for k in range(len(x)):
            error += weights[k] * sqrt(cut_squared / abs_squared(_value(q, points, x[k])))
            if not any_of(error < 1.0):
                break
        write(fits.is_close, own_rows, 0, error < 1.0)
        for j in range(len(q)):
            write(fits.denominators, own_rows, j, q[j])


@inlined
def _to_newton(values: Complex, points: Real) -> None:
    """Replace a function's values at the points by its series, whose terms are its divided differences."""
    for done in range(len(points) - 1):
        term = values[done]
        for k in range(np.uint64(done + 1), np.uint64(len(points))):
            values[k] = scaled(values[k] - term, 1.0 / (points[k] - points[done]))


@subroutine
def _multiply(series: Complex, points: Real, root: float) -> None:
    """Multiply a series by x - root. The product's last term is left off, since it is 0 at every point."""
    lower = 0j
    for k in range(len(points)):
        term = series[k]
        series[k] = scaled(term, points[k] - root) + lower
        lower = term


@inlined
def _value(series: Complex, points: Real, x: float) -> complex:
    """The sum of a series at `x`, by Horner's rule."""
    total = 0j
    for k in range(len(series) - 1, -1, -1):
        total = scaled(total, x - points[np.uint64(k)]) + series[np.uint64(k)]
    return total


@inlined
def _least_squares(columns: Complex, shares: Complex, q: Complex) -> None:
    """The q, with q[0] = 1, that makes Σ q[j]·columns[j] least. The method is modified Gram-Schmidt."""
    count, equations = columns.shape
    for j in range(1, count):
        pivot = columns[j]
        size_squared = TINY
        for k in range(equations):
            size_squared += abs_squared(pivot[k])
        for later in range(j + 1, count + 1):  # the last of these stands for column 0
            column = columns[later % count]
            overlap = 0j
            for k in range(equations):
                overlap += pivot[k].conjugate() * column[k]
            share = scaled(overlap, 1.0 / size_squared)
            shares[j, later % count] = share
            for k in range(equations):
                column[k] -= share * pivot[k]
    q[0] = 1.0
    for j in range(count - 1, 0, -1):
        q[j] = -shares[j, 0]
        for later in range(j + 1, count):
            q[j] -= shares[j, later] * q[later]


def add_fitted(
    fits: RationalFits, cases: Index, x: Real, factors: SimdArray, rows: Index, first_vector: int, spectra: SimdArray
) -> None:
    """Add the functions that are close, times `factors`, into `spectra` (bin vector, any case, response).

    Args:
        fits: those of `cases`.
        cases: rows of `spectra` and of `rows`.
        x: (frequency,), the places along the span of its frequencies, which fill whole vectors.
        factors: (condition, frequency vector), for the whole band.
        rows: (any case,), each one's condition.
        first_vector: where in the band the span begins. Frequencies past the last bin start again from the first.
        spectra: what is added to.
    """
    _add_fitted(fits, cases, sample_points(), x.view(REAL_SIMD_DTYPE), factors, rows, first_vector, spectra)


@kernel
def _add_fitted(
    fits: RationalFits,
    cases: Index,
    points: Real,
    x: SimdArray,
    factors: SimdArray,
    rows: Index,
    first_vector: int,
    spectra: SimdArray,
) -> None:
    for own in range(len(cases)):
        if not fits.is_close[own, 0]:
            continue
        case = cases[own]
        for vector in range(len(x)):
            own_x = as_simd(x)[vector]
            over_q = reciprocal(_value(fits.denominators[own], points, own_x))
            factor = as_simd(factors)[rows[case], first_vector + vector] * over_q
            sums = as_simd(spectra)[(first_vector + vector) % len(spectra), case]
            for response in range(len(sums)):
                sums[response] += factor * _value(fits.numerators[own, response], points, own_x)
