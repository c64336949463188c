"""When a fault ends: first roughly, from its phasors, and then to the sample, from the waves that follow it."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Mask, Real
from ....package.symmetrical import between_lines
from ..estimation.fitting import fit_steady
from ..traces.trace import CURRENT, VOLTAGE, I, Trace, V
from .evidence import CLEARED_SHARE, SAG, SLIGHT_SAG, Evidence
from .ring_down import ring_down

FAULT_CURRENT = 0.15  # of the load: the least rise by which a fault is followed
VOLTAGE_RECOVERED = 0.4  # of the first change in the voltage
POLE_OPEN = 0.1  # of the current that the phase carried in the fault
GONE_CYCLES = 0.5  # a fault that strikes again sooner has not ended
LOOK_AHEAD_CYCLES = 16  # at first: it is lengthened until the end is found
STILL_FAULTED = (0.08, 2.0)  # a sample is, above both: a share of the fault's peak, and a multiple of later ripple
FILTER_TAIL_CYCLES = 0.2  # the end of a filter's ramp is too flat to see


class Clearing(NamedTuple):
    """The end of a fault."""

    sample: int  # at which the last pole cleared, before any filter's delay
    quantity: int  # VOLTAGE or CURRENT: which of them showed it
    peak: float  # of the fault's own volts or amperes, in its last cycles


def clearing(evidence: Evidence, load_a: Real, within_cycles: float = np.inf) -> Clearing | None:
    """The end of the disturbance; None if it outlasts the trace or `within_cycles`, or raised and lowered nothing.

    Args:
        evidence: its start.
        load_a: (3,) the currents that flow when there is no fault.
        within_cycles: how far to look.
    """
    trace = evidence.disturbance.trace
    end = _end_of_changes(evidence, load_a, within_cycles)
    last = min(evidence.disturbance.start + within_cycles * trace.per_cycle, end.sample if end else trace.length)
    ringing = ring_down(evidence, int(last))
    if ringing is None:
        return end
    gone_out = Clearing(ringing.sample, VOLTAGE, ringing.peak_v)
    if not ringing.moved_line_voltages:
        return gone_out
    return _end_of_changes(evidence, load_a, within_cycles, without_zero_sequence=True) or gone_out


def _end_of_changes(
    evidence: Evidence, load_a: Real, within_cycles: float, without_zero_sequence: bool = False
) -> Clearing | None:
    """When the currents and voltages are back as they were, or the faulted pole is open."""
    trace = evidence.disturbance.trace
    start = evidence.disturbance.start
    cycles = min(LOOK_AHEAD_CYCLES, within_cycles)
    while True:
        stop = start + int(cycles * trace.per_cycle)
        phasors = trace.phasors[:, start:stop]
        if without_zero_sequence:
            phasors = np.vstack([phasors[rows] - phasors[rows].mean(axis=0) for rows in (V, I)])
        found = _first_window_after(evidence, load_a, phasors)
        if found:
            return _exact_end(evidence, start + found[0], found[1])
        if stop >= trace.phasors.shape[1] or cycles >= within_cycles:
            return None
        cycles *= 4


def _first_window_after(evidence: Evidence, load_a: Real, phasors: Complex) -> tuple[int, int] | None:
    """Of these sliding windows, the first that holds little of the fault; and the quantity that shows it."""
    trace = evidence.disturbance.trace
    first_windows = slice(trace.ramp + trace.per_cycle // 4)
    currents_a = np.abs(phasors[I])
    added_a = currents_a - load_a[:, None]
    first_added_a = added_a[:, first_windows].max(axis=1)
    by_current = first_added_a.max() > max(FAULT_CURRENT * load_a.max(), trace.floors[CURRENT])
    current_on = by_current & (added_a.max(axis=0) > CLEARED_SHARE * first_added_a.max())

    voltage_on = np.zeros(len(current_on), bool)
    pole_open = np.zeros(len(current_on), bool)
    if evidence.has_voltage:
        healthy = evidence.healthy
        phases_pu = np.abs(phasors[V] / healthy[:, None])
        lines_pu = np.abs(between_lines(phasors[V].T) / between_lines(healthy)).T
        change_pu = np.abs(1 - np.vstack([phases_pu, lines_pu])).max(axis=0)
        first_change_pu = change_pu[first_windows].max()
        # A VT on the line goes on reading low once its pole is open.
        faulted = first_added_a.argmax() if by_current else phases_pu[:, first_windows].min(axis=1).argmin()
        in_fault_a = currents_a[faulted, first_windows][-1]
        if in_fault_a > max(POLE_OPEN * load_a[faulted], trace.floors[CURRENT]):
            pole_open = currents_a[faulted] < POLE_OPEN * in_fault_a
        if first_change_pu > SLIGHT_SAG:
            voltage_on = (change_pu > VOLTAGE_RECOVERED * first_change_pu) & ~pole_open

    gone = _first_lasting_gap(current_on | voltage_on, int(GONE_CYCLES * trace.per_cycle))
    if gone is None:
        return None
    just_before = slice(max(gone - trace.per_cycle, 0), gone)
    return gone, CURRENT if current_on[just_before].any() or pole_open[gone] else VOLTAGE


def _first_lasting_gap(on: Mask, length: int) -> int | None:
    """Where `on`, having been true, first stays false for `length` places or to its end."""
    places = np.flatnonzero(on)
    if not len(places):
        return None
    gaps = np.flatnonzero(np.diff(places) > length)
    last = int(places[gaps[0] if len(gaps) else -1])
    return last + 1 if last + 1 < len(on) else None


def _exact_end(evidence: Evidence, window: int, quantity: int) -> Clearing:
    """A CT that saturates cuts its last pulse short, so a short fault ends no sooner than its sag does."""
    trace = evidence.disturbance.trace
    start = evidence.disturbance.start
    end = _to_the_sample(trace, start, window, quantity)
    if quantity == VOLTAGE or trace.filtered or end.sample - start > trace.per_cycle or not evidence.has_voltage:
        return end
    by_voltage = _to_the_sample(trace, start, window, VOLTAGE)
    shows = by_voltage.peak > SAG * np.sqrt(2) * np.abs(evidence.healthy).max()
    within_a_pulse = end.sample < by_voltage.sample < end.sample + 3 * trace.per_cycle // 4
    return end._replace(sample=by_voltage.sample) if shows and within_a_pulse else end


def _to_the_sample(trace: Trace, start: int, window: int, quantity: int) -> Clearing:
    """The last sample that differs from the waves that follow, carried back in time."""
    cycle = trace.per_cycle
    rows = (V, I)[quantity]
    settled = min(window + 3 * cycle // 4 + trace.ramp // 4, trace.length - cycle // 2)
    after = np.arange(settled, min(settled + cycle, trace.length))
    following = fit_steady(after / cycle, trace.waves[rows, after])
    samples = np.arange(max(window - cycle, start), after[-1] + 1)
    difference = np.linalg.norm(trace.waves[rows, samples] - following.at(samples / cycle), axis=0)
    ripple = difference[samples >= settled].max()
    peak = float(difference.max())
    share, margin = STILL_FAULTED
    last = samples[np.flatnonzero(difference >= min(max(share * peak, margin * ripple), peak / 2))[-1]]
    delay = round(trace.ramp * (1 - FILTER_TAIL_CYCLES))
    return Clearing(max(int(last) + 1 - delay, start + 1), quantity, peak)
