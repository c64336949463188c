"""Telling a breaker that closes from a fault, where a current comes from next to nothing.

A threshold that names no source was set on simulated switching and faults, and checked on the public records.
"""

import numpy as np

from ....package.symmetrical import sequences, unbalance
from ..traces.trace import CURRENT, I, V
from .evidence import DEEP_SAG, HEAVY_RISE, NO_CURRENT, SAG, SLIGHT_SAG, Evidence

SWITCHING_CURRENT = 1.5  # of the load: opening or closing on load never draws more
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


def is_closing(evidence: Evidence) -> bool:
    """Poles close a cycle or two apart, or one recloses; then all three carry alike, at a healthy voltage."""
    if _last_pole_closed(evidence):
        return True
    settled = evidence.disturbance.after(ALL_POLES_CLOSED_CYCLES)
    before_a = np.abs(evidence.pre[I])
    after_a = np.abs(settled[I])
    healthy_after = evidence.has_voltage and evidence.sag(settled) < SLIGHT_SAG

    was_idle = before_a.min() < IDLE_PHASE * after_a.min()
    was_open = before_a.min() < NO_CURRENT * after_a.min() or before_a.max() > OTHER_POLES_LOADED * after_a.min()
    balanced = unbalance(settled[I]) <= (CHARGING_UNBALANCE if healthy_after else LOAD_UNBALANCE)
    stays = after_a.max() >= STAYS_CLOSED * np.abs(evidence.second[I]).max()
    if not (was_idle and was_open and balanced and stays) or evidence.sag(settled) > DEEP_SAG:
        return False
    if evidence.rise(settled) > HEAVY_RISE and _was_supplying(evidence):
        return False
    return not _closed_onto_three_phase_fault(evidence)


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
