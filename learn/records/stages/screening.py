"""What a fault is not. Each test knows one other kind of disturbance, by a rule of physics or by the classifier.

A threshold that names no source was set on simulated switching and faults, and checked on the public records.
"""

from enum import Enum

import numpy as np

from ....package.symmetrical import between_lines, sequences, unbalance
from ..traces.sampling import TINY
from ..traces.trace import CURRENT, VOLTAGE, I, V, norms
from .closing import SWITCHING_CURRENT, is_closing
from .evidence import DEEP_SAG, HEAVY_RISE, SAG, Evidence
from .inrush import LEAST_INRUSH, is_standing_inrush


class Cause(Enum):
    """Why a disturbance is no fault, in the words of a diagnosis's note."""

    SUPPLY_OFF = "the supply was switched off"
    OPENED = "a breaker opened"
    BROKEN_CONDUCTOR = "a conductor is open, by a break, a blown fuse or a single pole"
    RUNNING_DOWN = "the voltage ran down after the supply was lost"
    RINGING = "the voltage swung with no current flowing"
    NEUTRAL_RINGING = "the neutral's voltage rang down"
    FAILED_VT = "a voltage input failed, while the currents went on as before"
    INRUSH = "transformer inrush"
    CLOSED = "a breaker closed"
    TRANSIENT = "a transient of less than a cycle"
    GRADUAL = "a gradual change"
    LOAD = "a change of load, or a fault too slight to tell from one"

    @property
    def may_be_a_fault(self) -> bool:
        """A three-phase fault upstream looks like a loss of supply, and one on an idle line like a closing."""
        return self in (Cause.SUPPLY_OFF, Cause.CLOSED, Cause.LOAD)


def other_cause(evidence: Evidence) -> Cause | None:
    """Why this is no fault on any network; None if it may be one."""
    for test in (
        _broken_conductor,
        _opening,
        _neutral_ringing,
        _voltage_alone,
        _inrush,
        _closing,
        _transient,
        _gradual,
    ):
        if cause := test(evidence):
            return cause
    return None


# A conductor opens.
LOST_CURRENT = 0.3  # of a phase's own: the classifier was taught that a smaller loss is one of load
POLES_APART_CYCLES = 2.5  # of record after the onset: in fewer, a breaker's other poles may yet open
SURELY_OPEN = 0.9  # the probability from which it is named


def _broken_conductor(evidence: Evidence) -> Cause | None:
    """By the classifier. A sag from elsewhere may lower a phase's current just as much, but it passes."""
    disturbance = evidence.disturbance
    trace = disturbance.trace
    lost = np.abs(evidence.second[I]) < (1 - LOST_CURRENT) * np.abs(evidence.pre[I])
    too_short = disturbance.start + trace.ramp + POLES_APART_CYCLES * trace.per_cycle > trace.length
    if too_short or not lost.any() or evidence.verdict.likeliest_type("open_conductor")[1] < SURELY_OPEN:
        return None
    may_be_a_sag = not evidence.has_voltage or evidence.sag(evidence.second) > SAG
    return None if may_be_a_sag and evidence.is_undone() else Cause.BROKEN_CONDUCTOR


# A breaker opens. Shares are of each phase's own value before, unless they say otherwise.
DEAD_VOLTAGE = 0.02
OPEN_CURRENT = 0.1  # with all three poles open: the charging current of what stays connected
OPEN_POLE_CURRENT = 0.03  # with one or two open
CURRENT_ERROR = 0.01  # of a protection CT at load, class 5P of IEC 61869-2
LOADED_PHASE = 0.2  # of the load: a phase that carried less cannot be seen to open
BALANCED_VOLTAGES = 0.1  # negative or zero sequence over positive
RUN_DOWN_CYCLES = 1.5  # by then, motors that hold up a lost supply have let it fall by half as much again


def _opening(evidence: Evidence) -> Cause | None:
    pre, first, second = evidence.pre, evidence.first, evidence.second
    greatest_a = max(np.abs(first[I]).max(), np.abs(second[I]).max())
    if evidence.carries_current and greatest_a > SWITCHING_CURRENT * evidence.load_a:
        return None
    left = np.abs(second) / np.maximum(np.abs(pre), TINY)
    voltage_left = left[V] if pre[V].all() else np.ones(3)
    if voltage_left.max() < DEAD_VOLTAGE:
        return Cause.SUPPLY_OFF

    # A load behind a fault still draws current in step with its voltage; an open pole draws none.
    was_loaded = np.abs(pre[I]) > LOADED_PHASE * evidence.load_a
    is_open = was_loaded & (left[I] < np.minimum(OPEN_CURRENT, voltage_left / 2) + CURRENT_ERROR)
    if not is_open.all():
        is_open &= left[I] < OPEN_POLE_CURRENT
    others_hold = (voltage_left[~is_open] > 1 - DEEP_SAG).all()
    if evidence.carries_current and is_open.any() and others_hold:
        return Cause.OPENED

    if evidence.sag(second) > SAG and unbalance(second[V]) < BALANCED_VOLTAGES:
        healthy_v = np.abs(evidence.healthy).max()
        first_pu = np.abs(first[V]).max() / healthy_v
        later_pu = np.abs(evidence.disturbance.after(RUN_DOWN_CYCLES)[V]).max() / healthy_v
        if later_pu < first_pu - evidence.sag(first) / 2:
            return Cause.RUNNING_DOWN
    return None


# The voltage changes and the current does not.
SETTLED_CYCLES = 1.75  # a fault holds still for longer than this, which is the time of the quickest breakers
UNMOVED_CURRENT = 0.05  # of the load
LIFTED_VOLTAGE_PU = 1.05  # the top of the normal range, in ANSI C84.1
LOST_VOLTAGE_SAG = 3 * SAG  # no load's current stays the same through so deep a sag


def _voltage_alone(evidence: Evidence) -> Cause | None:
    if not evidence.carries_current:
        # An open line rings at a frequency of its own, and poles close one by one: neither holds still.
        settled = evidence.disturbance.steady_cycles >= SETTLED_CYCLES or evidence.is_undone()
        return None if settled and evidence.was_healthy else Cause.RINGING
    second = evidence.second
    unmoved = np.abs(second - evidence.pre)[I].max() < UNMOVED_CURRENT * evidence.load_a
    # On an unearthed network an earth fault draws next to nothing, but it lifts the healthy phases.
    lifted = np.abs(second[V]).max() > LIFTED_VOLTAGE_PU * np.abs(evidence.healthy).max()
    # A sag from elsewhere leaves the current alone too, if that phase has no load. But it passes.
    if unmoved and not lifted and evidence.sag(second) > LOST_VOLTAGE_SAG and not evidence.is_undone():
        return Cause.FAILED_VT
    return None


# Only the neutral moves. Shares are of the phase voltage.
NEUTRAL_RINGS = 0.02  # with less, it disturbs nothing
UNMOVED_VOLTAGE = 0.005


def _neutral_ringing(evidence: Evidence) -> Cause | None:
    """Once an earth fault is out, a Petersen coil rings with the lines' capacitance. That lowers each phase in turn."""
    disturbance = evidence.disturbance
    trace = disturbance.trace
    if disturbance.start < trace.per_cycle or not evidence.has_voltage:
        return None
    just_before = trace.phasors[:, disturbance.start - trace.per_cycle]
    sequences_before_v = np.abs(sequences(just_before[V]))
    sequences_after_v = np.abs(sequences(evidence.first[V]))
    phase_v = sequences_before_v[1]
    line_voltages_hold = np.abs(sequences_after_v - sequences_before_v)[1:].max() < UNMOVED_VOLTAGE * phase_v
    between_phases_a = np.abs(between_lines(evidence.first[I])) - np.abs(between_lines(just_before[I]))
    load_holds = np.abs(between_phases_a).max() < UNMOVED_CURRENT * evidence.load_a + trace.floors[CURRENT]
    neutral_v = max(sequences_before_v[0], abs(sequences(evidence.pre[V])[0]))
    has_fallen = neutral_v > max(sequences_after_v[0], NEUTRAL_RINGS * phase_v)
    return Cause.NEUTRAL_RINGING if has_fallen and line_voltages_hold and load_holds else None


LIKELY = 0.5


def _inrush(evidence: Evidence) -> Cause | None:
    """By the classifier, if there is a cycle from before for it to go by."""
    if evidence.sag(evidence.second) > DEEP_SAG and evidence.rise(evidence.first) < LEAST_INRUSH:
        return None  # no other circuit's inrush sags a bus so far
    has_reference = evidence.disturbance.reference is not None
    is_inrush = evidence.verdict.chance("inrush") > LIKELY if has_reference else is_standing_inrush(evidence)
    return Cause.INRUSH if is_inrush else None


def _closing(evidence: Evidence) -> Cause | None:
    return Cause.CLOSED if is_closing(evidence) else None


# Too brief, or too slow.
TRANSIENT_REMAINS = 0.3  # of the first cycle's change, a cycle later
GRADUAL_GROWTH = 3.0  # the second cycle's change over the first's


def _transient(evidence: Evidence) -> Cause | None:
    """It is gone within a cycle, and was no heavy current with a sag."""
    sag = evidence.sag(evidence.first)
    if evidence.rise(evidence.first) > HEAVY_RISE and (sag > SAG or not evidence.has_voltage):
        return None
    quantity = CURRENT if sag < SAG and evidence.carries_current else VOLTAGE
    change = norms(evidence.first - evidence.pre)[quantity]
    remains = norms(evidence.disturbance.after(1) - evidence.pre)[quantity]
    return Cause.TRANSIENT if remains < TRANSIENT_REMAINS * change else None


def _gradual(evidence: Evidence) -> Cause | None:
    """The first cycle holds only a hint of what follows, which is a disturbance of its own."""
    quantity = CURRENT if evidence.carries_current else VOLTAGE
    first_change = norms(evidence.first - evidence.pre)[quantity]
    second_change = norms(evidence.second - evidence.pre)[quantity]
    return Cause.GRADUAL if second_change > GRADUAL_GROWTH * first_change else None
