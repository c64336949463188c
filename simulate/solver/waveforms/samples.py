"""From spectra and phasors to the samples of a record. With t from the event, each reading is

    Re(before·steady(t))  +  exp(c·t)·(inverse FFT of its spectrum)  +  Re(remainder·rising(t))

where the last two terms begin at t = 0. laplace.py has the sum that the FFT does, and transient.py the remainder.
"""

from typing import NamedTuple

import numpy as np
import scipy.fft

from ....package.arrays import Complex, Index, Real
from ..numerics.compiling import inlined, kernel
from ..numerics.simd import SIMD_WIDTH, SimdArray

CACHED_BYTES = 2**19  # of the spectra that are inverted together, so that they stay in the processor's cache


class WaveShapes(NamedTuple):
    """The functions of time in a record. Real and imaginary parts lie apart, so that the loops over time vectorise."""

    steady_real: Real  # (row, sample): `Sampling.steady_waves`
    steady_imag: Real
    rising_real: Real  # (row, sample from time 0): such as `Transform.rising_waves`
    rising_imag: Real
    undamping: Real  # (sample from time 0,): exp(c·t)


def wave_shapes(steady: Complex, rising: Complex, undamping: Real) -> WaveShapes:
    """From the complex waves whose real parts a phasor of 1 would give."""
    return WaveShapes(steady.real.copy(), steady.imag.copy(), rising.real.copy(), rising.imag.copy(), undamping)


def response_alone(spectra: SimdArray, undamping: Real) -> Real:
    """(volts or amperes, case, meter·phase, sample from time 0): only the second term of the sum."""
    _, case_count, reading_count = spectra.shape
    no_wave = np.zeros((1, len(undamping)), complex)
    no_phasors = np.zeros((case_count, reading_count), complex)
    waves = np.empty((2, case_count, reading_count // 2, len(undamping)), np.float32)
    rows = np.zeros(case_count, np.int64)
    write_samples(wave_shapes(no_wave, no_wave, undamping), rows, no_phasors, no_phasors, spectra, *waves)
    return waves


def write_samples(
    shapes: WaveShapes, rows: Index, before: Complex, remainder: Complex, spectra: SimdArray, v_wave: Real, i_wave: Real
) -> None:
    """Fill the waves of some cases.

    Args:
        shapes: their functions of time.
        rows: (case,), each case's row of those.
        before: (case, reading), the RMS phasors of the steady state before time 0.
        remainder: (case, reading), the RMS phasors that rise smoothly after it.
        spectra: (bin vector, case, reading), from `find_spectra`.
        v_wave: (case, meter·phase, sample), filled with volts.
        i_wave: the same, with amperes.
    """
    bins = len(spectra) * SIMD_WIDTH
    _, case_count, reading_count = spectra.shape
    cases_at_once = max(1, CACHED_BYTES // (np.dtype(float).itemsize * reading_count * bins))
    workspace = np.empty((cases_at_once, reading_count, bins // 2 + 1), complex)
    parts = spectra.view(float).reshape(*spectra.shape, 2, SIMD_WIDTH)
    for start in range(0, case_count, cases_at_once):
        some = slice(start, start + cases_at_once)
        half_spectra = workspace[: case_count - start]
        _fold(parts, start, half_spectra)
        damped = np.asarray(scipy.fft.irfft(half_spectra, norm="forward"))
        _add_up(rows[some], before[some], remainder[some], damped, shapes, v_wave[some], i_wave[some])


@kernel
def _fold(parts: Real, first_case: int, half_spectra: Complex) -> None:
    """Fill (case, reading, bin) with (F[k] + conj F[N - k]) / 2, whose real inverse FFT is the real part of F's.

    `parts` are those of F, as (bin vector, case, reading, real or imaginary, element of the vector).
    """
    case_count, reading_count, half_bins = half_spectra.shape
    for vector in range((half_bins - 1) // SIMD_WIDTH + 1):  # outermost, so that F is read in its own order
        for case in range(case_count):
            for reading in range(reading_count):
                here = parts[vector, first_case + case, reading]
                half = half_spectra[case, reading, vector * SIMD_WIDTH :]
                half[0] = _folded(here, np.int64(0), parts[-vector, first_case + case, reading], np.int64(0))
                there = parts[-vector - 1, first_case + case, reading]
                for k in range(1, SIMD_WIDTH):
                    if k < len(half):
                        half[k] = _folded(here, k, there, SIMD_WIDTH - k)


@inlined
def _folded(here: Real, k: int, there: Real, mirror: int) -> complex:
    return complex(0.5 * (here[0, k] + there[0, mirror]), 0.5 * (here[1, k] - there[1, mirror]))


@kernel
def _add_up(
    rows: Index, before: Complex, remainder: Complex, damped: Real, shapes: WaveShapes, v_wave: Real, i_wave: Real
) -> None:
    """The sum at the head of this file. `damped` (case, reading, sample from time 0) is the inverse FFT."""
    voltage_count, sample_count = v_wave.shape[1:]
    undamping = shapes.undamping
    for case in range(len(rows)):
        steady_real = shapes.steady_real[rows[case]]
        steady_imag = shapes.steady_imag[rows[case]]
        rising_real = shapes.rising_real[rows[case]]
        rising_imag = shapes.rising_imag[rows[case]]
        for reading in range(2 * voltage_count):
            wave = v_wave[case, reading] if reading < voltage_count else i_wave[case, reading - voltage_count]
            phasor = before[case, reading]
            for k in range(sample_count):
                wave[k] = phasor.real * steady_real[k] - phasor.imag * steady_imag[k]

            after = wave[sample_count - len(undamping) :]
            at_time_0 = after[0]
            response = damped[case, reading]
            rest = remainder[case, reading]
            for k in range(len(undamping)):
                after[k] += response[k] * undamping[k] + rest.real * rising_real[k] - rest.imag * rising_imag[k]
            after[0] = at_time_0  # nothing has passed the filter yet
