"""The neutral's voltage after an earth fault has gone out, on a network that is earthed through a Petersen coil.

The coil is tuned to the lines' capacitance, so the two go on ringing at nearly the power frequency, and the faulted
phase takes many cycles to recover. With d the network's damping and v its detuning, the neutral's phasor is

    V0(t) = V0(t0)·exp(λ·(t - t0)),    λ = -(d ± j·v)·ω/2

from the time t0 at which the fault went out. A fault that stays holds V0 still.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Mask
from ....package.symmetrical import sequences
from ..naming.voltages import LINE_VOLTAGES_HOLD, NEUTRAL_SHIFT
from ..traces.trace import V
from .evidence import Evidence

WINDOWS_A_CYCLE = 4
LEAST_FALL = 0.015  # of |V0| in a cycle, which is π·d: networks have a d of 1% or more
SLOW_RATIO = 0.4  # of |V0| to that of a cycle before. Without a coil, it is gone at once
RUNG_DOWN = 0.4  # of |V0| at first. A fault that strikes again above this has not ended
FOLLOWED_CYCLES = 64  # past the end that the phasors show: enough to ring down so far at the least fall


class RingDown(NamedTuple):
    """When the fault went out, and what it was until then."""

    sample: int
    peak_v: float  # of the neutral
    moved_line_voltages: bool  # it was between phases, so V0 jumped as it ended and `sample` may be a cycle out


def ring_down(evidence: Evidence, until: int) -> RingDown | None:
    """The first ring-down of the neutral that begins between the disturbance's start and the sample `until`."""
    disturbance = evidence.disturbance
    trace = disturbance.trace
    if not evidence.was_healthy:
        return None
    cycle = WINDOWS_A_CYCLE
    stop = min(until + FOLLOWED_CYCLES * trace.per_cycle, trace.phasors.shape[1])
    windows = np.arange(disturbance.start + trace.ramp, stop, trace.per_cycle / cycle).astype(int)
    neutral_pu, only_neutral = _neutral_shifts(evidence.pre[V], trace.phasors[V, windows].T)
    if not only_neutral.any():
        return None

    size_pu = np.abs(neutral_pu)
    falls = size_pu[cycle:] < (1 - LEAST_FALL) * size_pu[:-cycle]
    runs = np.flatnonzero(np.diff(falls, prepend=False, append=False)).reshape(-1, 2)
    for first, past in runs.tolist():
        # The fall shows once the window a cycle after `first` holds some of it. So two cycles on, all of a window does.
        free = first + 2 * cycle
        if windows[first] >= until or free + cycle >= len(windows):
            return None
        is_slow = size_pu[free + cycle] > SLOW_RATIO * size_pu[free] > SLOW_RATIO**2 * size_pu[first]
        goes_on = past == len(falls) or size_pu[past + cycle - 1] < RUNG_DOWN * size_pu[first]
        if not (only_neutral[free] and is_slow and goes_on):
            continue
        exponent_a_cycle = np.log(neutral_pu[free + cycle] / neutral_pu[free])
        cycles_rung = (np.log(neutral_pu[free] / neutral_pu[first]) / exponent_a_cycle).real
        cycles_before_window = np.clip(cycles_rung - 0.5, 0, 1)  # a phasor is that of its window's middle
        sample = windows[free] - trace.ramp // 2 - round(cycles_before_window * trace.per_cycle)
        peak_v = np.sqrt(2) * size_pu[first] * np.abs(evidence.healthy).max()
        return RingDown(int(sample), float(peak_v), not only_neutral[first])
    return None


def _neutral_shifts(pre: Complex, later: Complex) -> tuple[Complex, Mask]:
    """For volts `later` (window, 3): the change in V0/V1, and whether that is marked while the line voltages hold."""
    before = sequences(pre)
    zero, positive, negative = sequences(later).T
    with np.errstate(divide="ignore", invalid="ignore"):
        neutral_pu = zero / positive - before[0] / before[1]
        negative_pu = np.abs(negative / positive - before[2] / before[1])
    between_phases_pu = np.maximum(negative_pu, np.abs(np.abs(positive / before[1]) - 1))
    shift_pu = np.abs(neutral_pu)
    return neutral_pu, (shift_pu > NEUTRAL_SHIFT) & (between_phases_pu < LINE_VOLTAGES_HOLD * shift_pu)
