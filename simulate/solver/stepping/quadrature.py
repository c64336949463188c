"""Convolution quadrature: the network's response to one time step, from its impedance at complex frequencies.

A rule of integration with the step h replaces d/dt by s = δ(ζ)/h, where ζ is a delay of one step. So a network H(s)
that is integrated by that rule gives y[n] = Σ w[k]·u[n - k], with the weights w from

    H(δ(ζ)/h) = Σ w[k]·ζ^k

That is a z-transform. It is inverted by an FFT over a circle of radius just under 1. The result is what stepping the
whole network would give. See C. Lubich, "Convolution quadrature and discretized operational calculus", 1988.

The rule is the trapezoidal one, p = (2/h)·(1 - ζ)/(1 + ζ), damped a little:

    s = p·(1 + 2x) / (1 + x)²,    x = κ·p·h/2

With κ = 0 a broken inductive current would leave a voltage that alternates for ever, and κ = 1 is Gear's rule. All of
them are of second order and keep a passive network stable.

Step n stands for the time (n + ½)·h, so a port that conducts from step 0 on has closed exactly at time 0.
"""

import math
from typing import cast

import numpy as np
import scipy.fft

from ....package.arrays import Complex, Real
from ....package.errors import InputError
from ...study.keys import Waveforms
from ..numerics.simd import SIMD_WIDTH, to_simd
from ..waveforms.sampling import Sampling
from ..waveforms.spectra import Excitation

DAMPING = 0.2  # κ. An alternating voltage shrinks by (1 - κ)/(1 + κ) in each step, for 3κ² more error than with none
WRAPPED_SHARE = 1e-6  # the radius to the power of the steps. As much of the later response wraps round into the record
# The default step. The rule puts ringing a little low in frequency, which shows most where a switching sets off much.
FEWEST_STEPS_A_FILTER_PERIOD = 48
MOST_STEPS_A_FILTER_PERIOD = 288
GENTLE_JUMP_V = 1500.0  # up to which the fewest will do
JUMP_EXPONENT = 0.75  # the error grows about as the jump times h^(4/3)
LEAST_STEPS_A_CYCLE = 512
LONG_RECORD_STEPS = 640_000  # a record that would take more has longer steps, but no fewer than the fewest
SHORTEST_STEP_S = 1e-6  # bounds the default where the filter is set so high as to do nothing
STEP_MULTIPLE = 8  # the steps from one sample to the next are a multiple of this
MOST_STEPS = 4_000_000


class Quadrature(Sampling):
    """The time steps and the frequencies that the stepped records of a study share.

    Args:
        waveforms: as for `Sampling`.
        nominal_hz: likewise.
        jump_v: half the most by which the voltage across a port may jump; infinite if something switches in full.

    Attributes:
        step_s: h.
        steps: how many are taken. They last a little longer than the record, and at least a cycle.
        half_cycle_s: the time from one column of a port's tables to the next.
        half_cycles: how many columns there are.
        s: (frequency,), in rad/s: those of a real FFT over the steps, filled out to whole SIMD vectors.
        recorder: (frequency vector,), what a reading's spectrum is multiplied by before it is added into the bins.
        undamping: (step,), 1 over the circle's radius to the power of the step.
        sample_undamping: (sample from time 0,), the same at the samples.
        delayed_steps: (sample from time 0,), the step that each sample shows of a slow change, after the filter.
    """

    def __init__(self, waveforms: Waveforms, nominal_hz: float, jump_v: float) -> None:
        super().__init__(waveforms, nominal_hz)
        samples = max(len(self.time_after_s), self.rate_hz / nominal_hz)
        self.bins = SIMD_WIDTH * cast(int, scipy.fft.next_fast_len(math.ceil(samples / SIMD_WIDTH), real=True))
        steps_hz = 1e6 / waveforms.step_us if waveforms.step_us else self._default_steps_hz(jump_v)
        self.steps_a_sample = STEP_MULTIPLE * math.ceil(round(steps_hz / self.rate_hz / STEP_MULTIPLE, 6))
        self.step_s = 1 / (self.rate_hz * self.steps_a_sample)
        self.steps = self.bins * self.steps_a_sample
        if self.steps > MOST_STEPS:
            raise InputError(
                f"[waveforms]: a record would take {self.steps:,} time steps, and the limit is {MOST_STEPS:,}. "
                "Lower cycles_after, filter_hz or rate_hz, or raise step_us."
            )
        self.half_cycle_s = 0.5 / nominal_hz
        self.half_cycles = math.floor(self.steps * self.step_s / self.half_cycle_s) + 2

        self.undamping = WRAPPED_SHARE ** (-np.arange(self.steps) / self.steps)
        self._nyquist = self.steps // 2
        turns = np.arange(self._nyquist + SIMD_WIDTH) / self.steps
        self._zeta = np.exp(-2j * np.pi * turns) / self.undamping[1]
        p = 2 / self.step_s * (1 - self._zeta) / (1 + self._zeta)
        x = DAMPING * p * self.step_s / 2
        self.s = p * (1 + 2 * x) / (1 + x) ** 2
        self.recorder = to_simd(self._recorder_response())
        self.sample_undamping = self.undamping[:: self.steps_a_sample][: len(self.time_after_s)].copy()
        delay_s = math.sqrt(2) / self.corner_rad_s  # the filter's, for what changes slowly
        self.delayed_steps = ((self.time_after_s - delay_s) / self.step_s).astype(int).clip(min=0)

    def _default_steps_hz(self, jump_v: float) -> float:
        least_hz = max(FEWEST_STEPS_A_FILTER_PERIOD * self.filter_hz, LEAST_STEPS_A_CYCLE * self.nominal_hz)
        wanted = min(
            FEWEST_STEPS_A_FILTER_PERIOD * (jump_v / GENTLE_JUMP_V) ** JUMP_EXPONENT, MOST_STEPS_A_FILTER_PERIOD
        )
        affordable_hz = STEP_MULTIPLE * (LONG_RECORD_STEPS // (STEP_MULTIPLE * self.bins)) * self.rate_hz
        return min(max(least_hz, min(wanted * self.filter_hz, affordable_hz)), 1 / SHORTEST_STEP_S)

    def damped_weights(self, response: Complex) -> Real:
        """w (..., step) over `undamping`, from H (..., frequency)."""
        return np.asarray(scipy.fft.irfft(response[..., : self._nyquist + 1], self.steps))

    def switched_on(self, omega: Real) -> Excitation:
        """The z-transforms of √2·cos(ωt) and -√2·sin(ωt) at `omega` (condition,) in rad/s, times `recorder`."""
        half_turn = np.exp(0.5j * self.step_s * omega[:, None])
        forward = half_turn / (1 - self._zeta * half_turn**2)
        backward = half_turn.conj() / (1 - self._zeta * half_turn.conj() ** 2)
        weights = self._recorder_response() / math.sqrt(2)
        of_1, of_j = (forward + backward) * weights, 1j * (forward - backward) * weights
        return Excitation(to_simd(self.s[None]), to_simd(of_1), to_simd(of_j))

    def _recorder_response(self) -> Complex:
        """(frequency,): the filter, times the mean of two steps, since a sample falls between them.

        It also has the inverse FFT's own factor, in which each frequency but the first and last stands for its mirror
        image too.
        """
        response = self.filter_response(self.s) * (1 + self._zeta) / self.steps
        response[[0, self._nyquist]] /= 2
        response[self._nyquist + 1 :] = 0
        return response
