"""Which circuit of a record to analyse, and how its inputs were wired."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from ....formats.records.record import Record
from ....package.arrays import Complex, Real
from ....package.symmetrical import sequences, unbalance
from .channels import PhaseSet, name_similarity
from .sampling import fill_gaps, resample, sliding_phasors
from .trace import I, Trace, V

COARSE_PER_CYCLE, FINE_PER_CYCLE = 16, 32  # a trace has whichever is nearer to the record's own rate
LIVE_SHARE = 0.25  # of a set's power is at the system's frequency, or else it holds only noise
ALIKE = 0.9  # two circuits whose changes are within this ratio carry the same fault
DEAD_BUS = 1e-3  # of the highest voltage in the record
EARTH_FAULT_SHARE = 0.12  # zero sequence over the largest phase: it is 1/3 in a fault from one phase to earth
DELTA_STAR_SHARES = (0.35, 0.65)  # the two lesser phases over the largest: both are 1/2 behind such a transformer
DEAD_AT_FIRST = 0.01  # of the set's peak
WIRED_BALANCED = 0.1  # negative or zero sequence over positive, once a reversed input is turned over
CLEAR_ROTATION = 2  # one sequence over the other, for the first set to show the rotation
CONTRARY_ROTATION = 5  # the same for the second set, which may contradict the first
FAILED_VT_SHARE = 0.75  # of the healthy voltage: a VT whose fuse has blown may be back-fed through its burden
FAILED_VT_UNBALANCE = 0.15  # negative sequence over positive: it is 0.5 with one phase lost
CURRENTS_FOLLOW = 0.7  # the currents' unbalance over the voltages': any real load gives 1 or more


class _Activity(NamedTuple):
    """In volts or amperes; both are 0 for a set that holds only noise."""

    size: float  # the greatest phasor
    change: float  # the greatest change of one within two cycles


def most_disturbed(record: Record, sets: Sequence[PhaseSet], stretch: slice, frequency_hz: float) -> Trace:
    """The circuit whose current changes most, with the live voltages that are named most like it."""
    per_cycle, waves = _evenly(record, sets, stretch, frequency_hz)
    activity = {found: _activity(wave, per_cycle) for found, wave in waves.items()}
    live = [found for found in sets if activity[found].size]

    # Of two that change alike, as a breaker's current and the line's do, the first in the file is taken.
    circuits = [found for found in live if found.quantity == "current"]
    greatest_a = max((activity[found].change for found in circuits), default=0)
    currents = next((found for found in circuits if activity[found].change >= ALIKE * greatest_a), None)

    def preference(bus: PhaseSet) -> tuple[int, float]:
        return name_similarity(record, bus, currents) if currents else 0, activity[bus].change / activity[bus].size

    buses = [found for found in live if found.quantity == "voltage"]
    highest_v = max((activity[found].size for found in buses), default=0)
    live_buses = [found for found in buses if activity[found].size > DEAD_BUS * highest_v]
    voltages = max(live_buses, key=preference, default=None)

    notes = []
    if currents and len(circuits) > 1:
        notes.append(f"Of {len(circuits)} circuits, the most disturbed is that of {currents.names(record)[0]}.")
    if any(found and found.wiring != "phases" for found in (voltages, currents)):
        notes.append("Line-to-line voltages, or two currents, show no zero sequence: earth may be involved unseen.")
    recorded = _six(waves, voltages, currents)
    trace = Trace(record, stretch, voltages, currents, frequency_hz, per_cycle, recorded, np.eye(6), tuple(notes))
    if currents and currents.wiring == "phases" and trace.lacks_a_current:
        note = "One phase reads no current throughout. If its CT has failed, the fault's current may be greater."
        trace = replace(trace, notes=(*notes, note))
    return _without_failed_vt(_rewired(trace))


def continued(trace: Trace, stretch: slice) -> Trace:
    """The same circuit, wired the same way, over another stretch of the record."""
    sets = [found for found in (trace.voltages, trace.currents) if found]
    per_cycle, waves = _evenly(trace.record, sets, stretch, trace.frequency_hz)
    return replace(trace, stretch=stretch, per_cycle=per_cycle, recorded=_six(waves, trace.voltages, trace.currents))


def _evenly(
    record: Record, sets: Sequence[PhaseSet], stretch: slice, frequency_hz: float
) -> tuple[int, dict[PhaseSet, Real]]:
    """The samples in a cycle, and each set's three phases at that rate."""
    time_s = record.time_s[stretch]
    recorded_per_cycle = len(time_s) / (frequency_hz * (time_s[-1] - time_s[0]))
    fine = recorded_per_cycle > (COARSE_PER_CYCLE + FINE_PER_CYCLE) / 2
    per_cycle = FINE_PER_CYCLE if fine else COARSE_PER_CYCLE
    rows = [row for found in sets for row in found.rows]
    evenly = fill_gaps(resample(time_s, record.values[rows, stretch], per_cycle, frequency_hz), per_cycle)
    parts = np.split(evenly, np.cumsum([len(found.rows) for found in sets])[:-1])
    return per_cycle, {found: found.to_phases(part) for found, part in zip(sets, parts, strict=True)}


def _six(waves: dict[PhaseSet, Real], voltages: PhaseSet | None, currents: PhaseSet | None) -> Real:
    absent = np.zeros_like(next(iter(waves.values())))
    return np.concatenate([waves[found] if found else absent for found in (voltages, currents)])


def _activity(waves: Real, per_cycle: int) -> _Activity:
    cycles = waves[:, : waves.shape[1] // per_cycle * per_cycle].reshape(3, -1, per_cycle)
    angle = 2 * np.pi * np.arange(per_cycle) / per_cycle
    phasors = (cycles @ np.cos(angle) - 1j * (cycles @ np.sin(angle))) * (np.sqrt(2) / per_cycle)
    size = np.abs(phasors)
    only_noise = (size**2).sum() <= LIVE_SHARE * cycles.var(axis=2).sum()
    only_rounding = size.max() <= 1e-9 * np.abs(waves).max()
    if only_noise or only_rounding:
        return _Activity(0.0, 0.0)
    two_cycles_earlier = np.maximum(np.arange(phasors.shape[1]) - 2, 0)
    changes = phasors - phasors[:, two_cycles_earlier]
    change = changes[:, np.abs(changes).max(axis=0).argmax()]
    return _Activity(float(size.max()), float(np.abs(change).max()) * _winding_weight(change))


def _winding_weight(change: Complex) -> float:
    """A delta-star transformer stops the zero sequence, and turns a fault between two phases into a 2:1:1 pattern.

    Its two sides are compared on unlike scales, so the side that shows the fault as it is gets more weight.
    """
    least, middle, most = np.sort(np.abs(change))
    if abs(change.mean()) > EARTH_FAULT_SHARE * most:
        return 2.0
    low, high = DELTA_STAR_SHARES
    return 0.5 if least > low * most and middle < high * most else 1.0


def _rewired(trace: Trace) -> Trace:
    """Undo what the healthy cycles show of the wiring: one phase of reversed polarity, or ACB rotation."""
    signs = np.ones(6)
    notes = list(trace.notes)
    rotates_backwards: list[bool] = []
    first_cycle = sliding_phasors(trace.recorded[:, : trace.per_cycle], trace.per_cycle)[:, 0]
    for rows, found in ((V, trace.voltages), (I, trace.currents)):
        if found is None:
            continue
        healthy = first_cycle[rows]
        if np.abs(healthy).max() < DEAD_AT_FIRST * np.abs(trace.recorded[rows]).max():
            later = sliding_phasors(trace.recorded[rows], trace.per_cycle)
            healthy = later[:, np.abs(later).min(axis=0).argmax()]
        elif found.wiring == "phases" and (phase := _reversed_phase(healthy)) is not None:
            signs[rows][phase] = -1
            healthy = healthy * signs[rows]
            notes.append(f"{found.names(trace.record)[phase]} is wired in reverse, and was turned over.")
        _, positive, negative = np.abs(sequences(healthy))
        margin = CONTRARY_ROTATION if rotates_backwards else CLEAR_ROTATION
        if max(positive, negative) > margin * min(positive, negative):
            rotates_backwards.append(bool(negative > positive))

    if len(set(rotates_backwards)) > 1:
        notes.append("The voltages rotate against the currents, so their phases are misnamed: they were left out.")
        trace = replace(trace, voltages=None)
        signs[V] = 0
    order = list(range(6))
    if rotates_backwards and rotates_backwards[-1]:
        notes.append("The phase rotation is ACB.")
        order = [0, 2, 1, 3, 5, 4]
    return replace(trace, rewiring=np.diag(signs)[order], notes=tuple(notes))


def _without_failed_vt(trace: Trace) -> Trace:
    """A relay's loss-of-potential test: the voltages have a negative sequence, and the currents do not.

    It is for a VT that had failed before the record began, and so reads low throughout.
    """
    if not (trace.voltages and trace.currents):
        return trace
    first_cycle = trace.phasors[:, 0]
    _, positive_v, negative_v = np.abs(sequences(first_cycle[V]))
    _, positive_a, negative_a = np.abs(sequences(first_cycle[I]))
    stays_low = np.abs(trace.phasors[V]).max(axis=1).min() < FAILED_VT_SHARE * np.abs(first_cycle[V]).max()
    is_unbalanced = negative_v > FAILED_VT_UNBALANCE * positive_v
    currents_follow = negative_a * positive_v >= CURRENTS_FOLLOW * negative_v * positive_a
    if not (stays_low and is_unbalanced) or currents_follow:
        return trace
    note = "A voltage reads low throughout, while the currents are balanced: a VT has failed, so all were left out."
    rewiring = np.diag(np.repeat([0.0, 1.0], 3)) @ trace.rewiring
    return replace(trace, voltages=None, rewiring=rewiring, notes=(*trace.notes, note))


def _reversed_phase(phasors: Complex) -> int | None:
    """The phase which, turned over, makes the three a balanced set of either rotation."""
    for phase, signs in enumerate(1 - 2 * np.eye(3)):
        turned = phasors * signs
        if min(unbalance(turned), unbalance(turned[::-1])) < WIRED_BALANCED:
            return phase
    return None
