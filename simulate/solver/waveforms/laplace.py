"""The numerical Laplace transform: which complex frequencies a record needs, and the weight of each.

The inverse transform is summed along a line to the right of the imaginary axis, at s = c + 2πjk/T:

    f(t) = (2/T)·exp(c·t)·Re Σ σ(k)·F(s)·exp(2πjk·t/T),    k = 0, 1, 2, ..., with half the weight for k = 0

The sum repeats with the period T, and the damping c keeps the later response from wrapping round into the record. The
window σ rounds the edge of the band, which would otherwise ring (Gibbs). See P. Moreno and A. Ramirez, "Implementation
of the numerical Laplace transform: a review", 2008.

Only the record's own instants are wanted, and at those, frequencies one sampling rate apart look the same. So they are
added into one bin, and a short FFT does the rest (samples.py).
"""

import math
from typing import cast

import numpy as np
from scipy.fft import next_fast_len
from scipy.special import erfc

from ....package.arrays import Complex, Index, Real
from ....package.errors import InputError
from ...study.keys import Waveforms
from ..numerics.arithmetic import scaled
from ..numerics.compiling import inlined
from ..numerics.simd import SIMD_WIDTH
from .sampling import Sampling

WRAPPED_SHARE = 1e-4  # exp(-c·T): how much of the response after T comes round into the record
BAND = 20  # times the filter's corner. Faster ringing is lost, but the filter would leave only 1/BAND² of it
LEAST_BAND_RATES = 3  # times the sampling rate
MOST_BAND_HZ = 400e3  # bounds the band where the filter is set so high as to do nothing
MOST_FREQUENCIES = 2_000_000
# The window is a step down, smoothed by a Gaussian.
TAPER_SHARE = 1 / 40  # of the band: that Gaussian's standard deviation
TAPER_DEVIATIONS = 3.5  # from the middle of the step to the edge of the band, where σ is then 2e-4
GUARD_PERIODS = 0.7  # of 1 / that deviation: the window spreads an instant over this long, to exp(-2π²·0.7²) = 6e-5


class Transform(Sampling):
    """The frequencies that the linear records of a study share. The arguments are those of `Sampling`."""

    def __init__(self, waveforms: Waveforms, nominal_hz: float) -> None:
        super().__init__(waveforms, nominal_hz)
        rate_hz = self.rate_hz
        filter_hz = self.filter_hz
        samples_after = len(self.time_after_s)
        self.band_hz = min(max(BAND * filter_hz, LEAST_BAND_RATES * rate_hz), MOST_BAND_HZ)
        self.taper_hz = TAPER_SHARE * self.band_hz
        # The window spreads the switching to just before time 0, which is also just before T. The record ends earlier.
        least_period_s = max(samples_after / rate_hz, 1 / nominal_hz) + GUARD_PERIODS / self.taper_hz
        # Both counts are whole SIMD vectors. `bins` is the length of the FFT, and `count` the number of frequencies.
        self.bins = SIMD_WIDTH * cast(int, next_fast_len(math.ceil(least_period_s * rate_hz / SIMD_WIDTH)))
        self.period_s = self.bins / rate_hz  # T
        self.count = SIMD_WIDTH * math.ceil(self.band_hz * self.period_s / SIMD_WIDTH)
        if self.count > MOST_FREQUENCIES:
            raise InputError(
                f"[waveforms]: a record would take {self.count:,} frequencies, and the limit is {MOST_FREQUENCIES:,}. "
                "Lower cycles_after, filter_hz or rate_hz."
            )
        self.damping = -math.log(WRAPPED_SHARE) / self.period_s  # c, in 1/s
        self.undamping = np.exp(self.damping * self.time_after_s)

    def frequencies(self, k: Real | Index) -> Complex:
        """s = c + 2πjk/T, in rad/s. The transform takes each whole k from 0 to before `count`."""
        return self.damping + 2j * np.pi / self.period_s * k

    def common_spectra(self, omega: Real) -> Complex:
        """(condition, frequency): √2 / (s² + ω²), times the filter's H(s), the window σ and the sum's 2/T.

        An RMS phasor a + jb at `omega` rad/s that is switched on at time 0 is the wave √2·(a·cos(ωt) - b·sin(ωt)). Its
        transform, so weighted, is this times a·s - b·ω.
        """
        s = self.frequencies(np.arange(self.count))
        past_edge = (s.imag / (2 * np.pi) - self.band_hz) / self.taper_hz
        window = erfc((past_edge + TAPER_DEVIATIONS) / math.sqrt(2)) / 2
        weights = self.filter_response(s) * window * (2 * math.sqrt(2) / self.period_s)
        weights[0] /= 2
        return weights / (s**2 + omega[:, None] ** 2)

    def rising_waves(self, omega: Real) -> Complex:
        """The same from time 0 on, for a phasor that grows from nothing as 1 - exp(-t / settling_s)."""
        s = 1j * omega[:, None]
        return math.sqrt(2) * (self._filtered_onset(s) - self._filtered_onset(s - 1 / self.settling_s))

    def _filtered_onset(self, s: Complex) -> Complex:
        """The filter's output for exp(s·t) switched on at time 0. By partial fractions it is

        H(s)·exp(s·t) + p1·p2 / (p1 - p2)·(exp(p1·t) / (p1 - s) - exp(p2·t) / (p2 - s))
        """
        t = self.time_after_s
        p1, p2 = self.poles
        natural = np.exp(p1 * t) / (p1 - s) - np.exp(p2 * t) / (p2 - s)
        return self.filter_response(s) * np.exp(s * t) + natural * p1 * p2 / (p1 - p2)


@inlined
def spectrum_of(phasor: complex, of_1: complex, of_j: complex) -> complex:
    """The transform of the wave that `phasor` stands for, given those of 1 and of j from an `Excitation`."""
    return scaled(of_1, phasor.real) + scaled(of_j, phasor.imag)
