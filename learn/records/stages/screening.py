"""What a fault is not. Each test knows one other kind of disturbance, by a rule of physics or by the classifier.

A threshold that names no source was set on simulated switching and faults, and checked on the public records.
"""

from enum import Enum

import numpy as np

from ....package.symmetrical import sequences, unbalance
from ..traces.sampling import TINY
from ..traces.trace import CURRENT, VOLTAGE, I, V, norms
from .evidence import DEEP_SAG, HEAVY_RISE, NO_CURRENT, SAG, SLIGHT_SAG, Evidence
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
SWITCHING_CURRENT = 1.5  # of the load: opening or closing on load never draws more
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


NEUTRAL_RINGS = 0.02  # of the phase voltage: with less, it disturbs nothing
UNMOVED_VOLTAGE = 0.005


def _neutral_ringing(evidence: Evidence) -> Cause | None:
    """Once an earth fault is out, a Petersen coil rings with the lines' capacitance. That lowers each phase in turn."""
    disturbance = evidence.disturbance
    trace = disturbance.trace
    if disturbance.start < trace.per_cycle or not evidence.has_voltage:
        return None
    just_before = np.abs(sequences(trace.phasors[V, disturbance.start - trace.per_cycle]))
    first = np.abs(sequences(evidence.first[V]))
    zero_v = max(just_before[0], abs(sequences(evidence.pre[V])[0]))
    positive_v = just_before[1]
    line_voltages_hold = np.abs(first - just_before)[1:].max() < UNMOVED_VOLTAGE * positive_v
    is_displaced = zero_v > NEUTRAL_RINGS * positive_v
    has_fallen = first[0] < zero_v and evidence.rise(evidence.first) < HEAVY_RISE
    return Cause.NEUTRAL_RINGING if is_displaced and has_fallen and line_voltages_hold else None


LIKELY = 0.5


def _inrush(evidence: Evidence) -> Cause | None:
    """By the classifier, if there is a cycle from before for it to go by."""
    if evidence.sag(evidence.second) > DEEP_SAG and evidence.rise(evidence.first) < LEAST_INRUSH:
        return None  # no other circuit's inrush sags a bus so far
    has_reference = evidence.disturbance.reference is not None
    is_inrush = evidence.verdict.chance("inrush") > LIKELY if has_reference else is_standing_inrush(evidence)
    return Cause.INRUSH if is_inrush else None


# A breaker closes.
ALL_POLES_CLOSED_CYCLES = 2.5
EVENED_OUT = 0.7  # the unbalance falls to this share, and the weakest phase had carried under this share of the load
IDLE_PHASE = 0.1  # of the current that it carries afterwards
LOAD_UNBALANCE = 0.25  # negative or zero sequence over positive
CHARGING_UNBALANCE = 0.6  # an idle line's charging current can be this lopsided, at a healthy voltage
STAYS_CLOSED = 0.3  # of the first current: with less left, the breaker has tripped again
OTHER_POLES_LOADED = 0.5  # of the current afterwards: one pole recloses beside two that carried this
LIGHT_LOAD = NO_CURRENT / 10  # of the current afterwards: more than an open breaker lets through
LOAD_POWER_FACTOR = 0.5  # the least of a feeder that supplies or exports power
FAULT_LAG_RAD = np.pi / 4  # a line's own impedance lags by more than this, and a load by less
LEAST_SAG = 0.005  # a current that lags lowers the voltage, where a capacitor's raises it


def _closing(evidence: Evidence) -> Cause | None:
    """Poles close a cycle or two apart, or one recloses; then all three carry alike, at a healthy voltage."""
    if _last_pole_closed(evidence):
        return Cause.CLOSED
    settled = evidence.disturbance.after(ALL_POLES_CLOSED_CYCLES)
    before_a = np.abs(evidence.pre[I])
    after_a = np.abs(settled[I])
    healthy_after = evidence.has_voltage and evidence.sag(settled) < SLIGHT_SAG

    was_idle = before_a.min() < IDLE_PHASE * after_a.min()
    was_open = before_a.min() < NO_CURRENT * after_a.min() or before_a.max() > OTHER_POLES_LOADED * after_a.min()
    balanced = unbalance(settled[I]) <= (CHARGING_UNBALANCE if healthy_after else LOAD_UNBALANCE)
    stays = after_a.max() >= STAYS_CLOSED * np.abs(evidence.second[I]).max()
    if not (was_idle and was_open and balanced and stays) or evidence.sag(settled) > DEEP_SAG:
        return None
    if evidence.rise(settled) > HEAVY_RISE and _was_supplying(evidence):
        return None
    return None if _closed_onto_three_phase_fault(evidence) else Cause.CLOSED


def _last_pole_closed(evidence: Evidence) -> bool:
    """A phase that carried little joins the others, and nothing else changes."""
    weakest = np.abs(evidence.pre[I]).min() / evidence.load_a
    evened = unbalance(evidence.second[I]) < EVENED_OUT * unbalance(evidence.pre[I]) and weakest < EVENED_OUT
    only_load = np.abs(evidence.second[I]).max() < SWITCHING_CURRENT * evidence.load_a
    return bool((evened or weakest < IDLE_PHASE) and only_load and evidence.sag(evidence.second) < SLIGHT_SAG)


def _was_supplying(evidence: Evidence) -> bool:
    """It carried a load, however light, and not just an idle line's charging current or the recorder's pickup."""
    is_measurable = evidence.load_a > evidence.disturbance.trace.floors[CURRENT]
    power_va = evidence.pre[V] * evidence.pre[I].conj()
    is_load = np.abs(power_va.real).sum() > LOAD_POWER_FACTOR * np.abs(power_va).sum()
    return bool(evidence.was_healthy and is_measurable and is_load)


def _closed_onto_three_phase_fault(evidence: Evidence) -> bool:
    """A strong bus hardly sags for a fault far out, so the current's angle and its end count too."""
    settled = evidence.disturbance.after(ALL_POLES_CLOSED_CYCLES)
    before_a = np.abs(evidence.pre[I])
    after_a = np.abs(settled[I]).min()
    if not evidence.has_voltage:
        all_were_open = before_a.max() < OTHER_POLES_LOADED * after_a
        return bool(all_were_open and (evidence.has_offset() or evidence.is_cleared()))
    impedance = sequences(settled[V])[1] / sequences(settled[I])[1]
    lag_rad = np.angle(impedance**2) / 2  # the same whichever way the CTs face
    if not evidence.was_healthy:  # the voltage came with the current, so its sag is unknown; but charging current leads
        return bool(lag_rad > FAULT_LAG_RAD) and evidence.is_cleared()

    sag = evidence.sag(settled)
    is_inductive = lag_rad > FAULT_LAG_RAD and sag > LEAST_SAG
    if evidence.is_cleared():
        return bool(is_inductive or sag > SLIGHT_SAG)
    was_live = before_a.min() > min(LIGHT_LOAD * after_a, evidence.disturbance.trace.floors[CURRENT])
    return bool(was_live and (is_inductive or sag > SAG))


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
