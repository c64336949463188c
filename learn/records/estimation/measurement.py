"""One meter's phasors before and during one stage, with their errors."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ....package.arrays import Complex, Real
from ..traces.sampling import TINY
from ..traces.trace import I, Trace, norms
from .fitting import SteadyWaves, fit_steady
from .frequency import UNTRACKED_ERROR_HZ, tracked_frequency
from .samples import Window, channel_rows, samples_in, to_phases
from .stage_samples import Span, StageSamples, steady_window

LEAST_ERROR = 2e-4  # of each phasor's change


@dataclass(frozen=True, eq=False)
class Measurement:
    """Phasors are (6,), the voltages and the currents."""

    trace: Trace
    span: Span
    before_s: Window | None
    during_s: Window
    pre: Complex  # 0 if there is no window before
    during: Complex
    errors: Real  # (6,): the standard deviation of the real and of the imaginary part of `during`
    misfit: Real  # (2,): the distortion of the voltages and of the currents, over their change
    frequency_hz: float
    frequency_error_hz: float
    saturated: tuple[str, ...] = ()  # the channels whose CTs did
    reference_s: float = 0.0  # the instant of the angles

    @property
    def has_collapsed(self) -> bool:
        """A CT saturated so soon that the doubt in the currents is greater than any of them."""
        return bool(self.saturated) and bool(self.errors[I].max() > np.abs(self.during[I]).max())

    @property
    def change(self) -> float:
        """Of the voltages or of the currents, over the sum of their sizes before and during."""
        return float((norms(self.during - self.pre) / (norms(self.pre) + norms(self.during) + TINY)).max())

    @property
    def relative_error(self) -> float:
        """Of the voltages or of the currents, whichever is greater."""
        return float((norms(self.errors) / (np.maximum(norms(self.pre), norms(self.during)) + TINY)).max())

    def referred_to(self, time_s: float) -> Self:
        """The same, with the angles at another instant."""
        turn = np.exp(2j * np.pi * self.frequency_hz * (time_s - self.reference_s))
        return replace(self, pre=self.pre * turn, during=self.during * turn, reference_s=time_s)


def measure(trace: Trace, before_s: Window | None, span: Span) -> Measurement:
    """The phasors of a stage, and of the steady window before it, if there is one."""
    rows = channel_rows(trace)
    during_s = steady_window(trace, span)
    frequency_hz, frequency_error_hz = trace.frequency_hz, UNTRACKED_ERROR_HZ
    steady = SteadyWaves((1,), np.zeros((1, len(rows)), complex), np.zeros(len(rows)), np.zeros(len(rows)))
    if before_s:
        frequency_hz, frequency_error_hz = tracked_frequency(trace, before_s, during_s or (span.start_s, span.start_s))
        time_s, values = samples_in(trace, rows, before_s)
        steady = fit_steady(time_s * frequency_hz, values)
    stage = StageSamples(trace, rows, span, frequency_hz, steady)

    if during_s:
        fit = stage.fit_steady_part(during_s)
    else:
        during_s, fit = stage.fit_ramps() if trace.filtered else stage.fit_short()
    saturated = np.zeros(len(rows), bool)
    if oscillating := stage.with_oscillation(fit, during_s):
        during_s, fit = oscillating
    elif not trace.filtered:
        fit, saturated = stage.without_saturation(fit, during_s)

    mixing = to_phases(trace, frequency_hz)
    pre = mixing @ steady.phasors[0]
    during = mixing @ fit.phasors
    elapsed_s = np.mean(during_s) - np.mean(before_s) if before_s else 0.0
    turn_rad = 2 * np.pi * frequency_error_hz * elapsed_s
    variance = np.abs(mixing) ** 2 @ fit.errors**2 + np.abs(turn_rad * during) ** 2 / 2
    errors = np.sqrt(variance + np.abs(LEAST_ERROR * (during - pre)) ** 2)
    misfit = norms(np.abs(mixing) @ fit.distortion) / (norms(during - pre) + TINY)
    names = tuple(trace.record.channels[row].name for row in np.array(rows)[saturated])
    return Measurement(
        trace, span, before_s, during_s, pre, during, errors, misfit, frequency_hz, frequency_error_hz, names
    )
