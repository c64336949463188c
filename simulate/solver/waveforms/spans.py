"""The spectra of a few cases in each condition, from the network's solution at far fewer frequencies than they have.

A feeder has some tens of resonances in the band, and a record takes about a thousand frequencies. So the band is cut
into spans. In each, the network is solved at more and more frequencies, until a rational function through them
(rational.py) is close enough to give the rest. A span that no such function fits is halved, and a short one is solved
at every frequency. Each case is judged by itself, so its record does not depend on which others are solved with it.
"""

from itertools import pairwise

import numpy as np

from ....package.arrays import Complex, Index, Real
from ..numerics.simd import SIMD_WIDTH, SimdArray, simd_zeros, to_simd
from . import rational
from .laplace import Transform
from .spectra import ClosingSolver, Excitation, switched_on

SPAN_EDGES = (0, 1 / 30, 1 / 6, 1 / 2, 1)  # as shares of the band. Low frequencies count for most, so need most care
WIDEST_SPAN_HZ = 7000.0  # in a wider one, a cluster of sharp resonances could hide between two samples
FEWEST_POINTS = 24
MOST_UNFITTED = 96  # frequencies in a span that is solved at each. Fits that fail would cost more than they could save
ERROR_SHARE = 1e-5  # of a meter's peak: what the errors at a span's frequencies may add up to, at the last sample
LEAST_PEAK = 0.01  # volts or amperes. A meter that reads less may be reading only rounding errors
NODE_SOLUTIONS_A_FIT = 3000  # fitting a case takes about as long as solving this many nodes at one frequency
MOST_CASES_A_NODE = 3  # of a condition. With more, even using the fits takes longer than solving the network would


def is_quicker_to_fit(transform: Transform, node_count: int, cases_a_condition: int) -> bool:
    """Whether to use `FittedSpectra`. That depends on the study alone, and not on how its work is divided."""
    return cases_a_condition <= node_count * min(transform.count / NODE_SOLUTIONS_A_FIT, MOST_CASES_A_NODE)


class FittedSpectra:
    """Makes what `ClosingSolver.add` would give for the whole band of `transform`.

    Args:
        solver: of some cases.
        transform: the study's.
        omega: (condition,), the power frequency in rad/s.
        rows: (case,), each case's condition.
        peaks: (case, reading), the size of the waves beside which its error counts.
    """

    def __init__(self, solver: ClosingSolver, transform: Transform, omega: Real, rows: Index, peaks: Real) -> None:
        self._solver = solver
        self._transform = transform
        self._omega = omega
        self._rows = rows
        self._importance = 1 / (ERROR_SHARE * peaks.clip(min=LEAST_PEAK))
        self._common = transform.common_spectra(omega)
        self._factors = to_simd(self._common)
        nominal = transform.common_spectra(np.array([2 * np.pi * transform.nominal_hz]))[0]
        self._weights = abs(nominal) * transform.undamping[-1]

    def add_to(self, spectra: SimdArray) -> None:
        """Add every span into `spectra` (bin vector, case, reading)."""
        edges = np.unique(np.round(np.multiply(SPAN_EDGES, self._transform.count // SIMD_WIDTH)).astype(int))
        for first, stop in pairwise(edges.tolist()):
            self._add_span(first, stop, np.arange(len(self._rows)), spectra)

    def _add_span(self, first: int, stop: int, cases: Index, spectra: SimdArray) -> None:
        """Add the frequency vectors from `first` to before `stop`, for these `cases`."""
        span = slice(first * SIMD_WIDTH, stop * SIMD_WIDTH)
        k = np.arange(span.start, span.stop)
        if len(k) <= MOST_UNFITTED:
            self._solver.add(self._excitation(k, self._common[:, span]), spectra, cases, first)
            return
        if len(k) / self._transform.period_s <= WIDEST_SPAN_HZ:
            cases = self._add_fits(first, k, cases, spectra)
        if len(cases):
            middle = (first + stop) // 2
            self._add_span(first, middle, cases, spectra)
            self._add_span(middle, stop, cases, spectra)

    def _add_fits(self, first: int, k: Index, cases: Index, spectra: SimdArray) -> Index:
        """Add the span of the frequencies `k` for the cases that a function fits closely, and return the others."""
        x = np.linspace(-rational.SPAN_END, rational.SPAN_END, len(k))
        sample_k = np.interp(rational.sample_points(), x, k)
        samples = simd_zeros(rational.MOST_POINTS // SIMD_WIDTH, *spectra.shape[1:])
        solved = 0
        for points in range(FEWEST_POINTS, rational.MOST_POINTS + 1, SIMD_WIDTH):
            excitation = self._excitation(
                sample_k[solved:points], np.ones((len(self._omega), points - solved), complex)
            )
            self._solver.add(excitation, samples, cases, solved // SIMD_WIDTH)
            solved = points
            fits = rational.fit(samples[: points // SIMD_WIDTH], cases, self._importance, x, self._weights[k])
            rational.add_fitted(fits, cases, x, self._factors, self._rows, first, spectra)
            cases = cases[~fits.is_close[:, 0]]
            if not len(cases):
                break
        return cases

    def _excitation(self, k: Real | Index, common: Complex) -> Excitation:
        """At the frequencies `k`, which need not be whole: `common` (condition, frequency) times a·s - b·ω."""
        return switched_on(self._transform.frequencies(k), self._omega, common)
