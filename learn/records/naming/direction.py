"""Whether a fault lies ahead of the meter or behind it, from the changes in the voltages and currents.

The fault is the only source of the changes. So ΔV/ΔI is minus the impedance behind the meter for a fault ahead, and
plus the impedance ahead for a fault behind. G. Benmouyal and J. Roberts, "Superimposed quantities: their true nature
and application in relays", 1999. "Ahead" is the way in which the CTs count current as positive.
"""

import numpy as np

from ....package.arrays import Complex, Real
from ....package.symmetrical import sequences
from ..estimation.measurement import Measurement
from ..traces.sampling import TINY
from ..traces.trace import I, V
from .energy import SIGNIFICANT, Direction, by_energy, by_residual_energy
from .voltages import healthy_voltages, shifts_neutral

ZERO, POSITIVE, NEGATIVE = range(3)

SOURCE_ANGLES_DEG = (-40, 100)  # of the impedance behind a meter: a grid, or at a weak end the load
LOAD_ANGLES_DEG = (-70, 120)  # of the impedance ahead of it: a feeder's load, with its capacitors
INFEED_ANGLES_DEG = (-15, 120)  # the same where it feeds a heavy current, as only a source does
FAULT_ANGLES_DEG = (-20, 110)  # by which a fault's current lags the voltage that was there before
CHARGING_ANGLES_DEG = (30, 95)  # of a healthy feeder's admittance to earth
CHARGING_OR_COIL_ANGLES_DEG = (30, 120)  # the faulted feeder's is much the same, with a Petersen coil behind the meter
CHARGING_ALONE_DEG = (70, 110)  # of the admittance of a circuit with no load
EARTHED_LOAD_ANGLES_DEG = (-70, 70)  # in the zero sequence; past that, it may be the capacitance of a network behind
VT_MISMATCH = 0.015  # of the neutral's shift, which unequal VTs show as a negative sequence
LOAD_NEGATIVE_SEQUENCE = 2.0  # a load's admittance in that sequence over its own, where a fifth of it is motors
COMPENSATED_SHARE = 0.03  # the negative sequence over the zero: even a tuned coil leaves the fault more current
UNBALANCED = 0.3  # the negative sequence's change over the positive's: 1 in a fault of one or two phases
FAULT_CURRENT_SHARE = 0.2  # the negative sequence over the zero: a healthy feeder's charging current has next to none
SWELL_PU = 1.2  # of the faulted phase, whose voltage only a capacitive source can raise
LEAST_CHANGE = 0.002  # of the quantity before


def direction(measurement: Measurement) -> Direction | None:
    """By the phasors, or by the first instants where a saturated CT or a short fault leaves those in doubt."""
    by_phasors = _by_phasors(measurement.pre, measurement.during, measurement.errors)
    if by_phasors is None and shifts_neutral(measurement.pre[V], measurement.during[V]):
        return by_residual_energy(measurement)
    if by_phasors and not measurement.saturated:
        return by_phasors
    return by_energy(measurement) or by_phasors


def _by_phasors(pre: Complex, during: Complex, errors: Real) -> Direction | None:
    """From the six phasors before and during, and the errors of the second; None where they do not show it."""
    if not (during[V].any() or pre[V].any()) or not (during[I].any() or pre[I].any()):
        return None
    healthy = healthy_voltages(pre[V], during[V])
    v_change = sequences(during[V] - healthy)
    i_change = sequences(during[I] - pre[I])
    v_shows = np.abs(v_change) > max(SIGNIFICANT * np.linalg.norm(errors[V]) / 3, LEAST_CHANGE * np.abs(healthy).max())
    i_shows = np.abs(i_change) > max(SIGNIFICANT * np.linalg.norm(errors[I]) / 3, LEAST_CHANGE * np.abs(pre[I]).max())

    if shifts_neutral(pre[V], during[V]):
        load_s = np.abs(pre[I]).max() / np.abs(healthy).max()
        return _of_neutral_shift(v_change * v_shows, i_change * i_shows, load_s)

    faulted = np.abs(during[I] - pre[I]).argmax()
    heavy = np.abs(during[I] - pre[I]).max() > np.abs(pre[I]).max()
    if heavy and np.abs(during[V][faulted]) > SWELL_PU * np.abs(healthy[faulted]):
        return None  # a series capacitor, which turns the signs below about

    if not heavy:
        load_ohm = sequences(healthy)[POSITIVE] / (sequences(pre[I])[POSITIVE] + TINY)
        return _of_light_current(v_change * v_shows, i_change * i_shows, load_ohm)

    # Loads of constant power and inverters are no impedances in the positive sequence, so it is the second choice.
    unbalanced = any(abs(change[NEGATIVE]) > UNBALANCED * abs(change[POSITIVE]) for change in (v_change, i_change))
    sequence = NEGATIVE if unbalanced else POSITIVE
    if not i_shows[sequence]:
        return None
    for each in (sequence, ZERO):
        shows = v_shows[each] and i_shows[each]
        if shows and (found := _by_impedance(v_change[each] / i_change[each], INFEED_ANGLES_DEG)):
            return found
    # A stiff source's voltage does not change; but a heavy current can be compared with the voltage before.
    loop = sequences(healthy)[POSITIVE] * i_change[POSITIVE].conjugate()
    if _within(loop, FAULT_ANGLES_DEG):
        return "forward"
    return "reverse" if _within(-loop, FAULT_ANGLES_DEG) else None


def _of_light_current(v_change: Complex, i_change: Complex, load_ohm: complex) -> Direction | None:
    """A change of less than the load, whose impedance was `load_ohm`. Changes that do not show are given as 0.

    A lopsided load turns one sequence's voltage into another's current, so a minor sequence tells nothing.
    """
    sizes_va = np.abs(v_change * i_change)
    if not sizes_va.any():
        return None
    sequence = NEGATIVE if sizes_va[NEGATIVE] > UNBALANCED * sizes_va.max() else sizes_va.argmax()
    impedance = v_change[sequence] / i_change[sequence]
    may_be_charging = sequence == ZERO or _within(1 / load_ohm, CHARGING_ALONE_DEG)
    if may_be_charging and _within(1 / impedance, CHARGING_ALONE_DEG):
        return None  # a capacitance ahead reads just as an inductance behind would
    return _by_impedance(impedance, EARTHED_LOAD_ANGLES_DEG if sequence == ZERO else LOAD_ANGLES_DEG)


def _of_neutral_shift(v_change: Complex, i_change: Complex, load_s: float) -> Direction | None:
    """An earth fault on a network that is not solidly earthed. Changes that do not show are given as 0.

    The fault's own current is a third negative sequence, of which a healthy feeder's charging current has little.
    """
    v_zero, _, v_negative = v_change
    i_zero, _, i_negative = i_change
    unbalances_the_bus = abs(v_negative) > VT_MISMATCH * abs(v_zero)  # as through an earthing resistor
    if unbalances_the_bus and i_negative and (found := _by_impedance(v_negative / i_negative, LOAD_ANGLES_DEG)):
        return found
    if not (i_zero and v_zero):
        return None
    from_load_a = LOAD_NEGATIVE_SEQUENCE * load_s * max(abs(v_negative), LEAST_CHANGE * abs(v_zero))
    fault_share = abs(i_negative / i_zero) if abs(i_negative) > from_load_a else 0.0
    admittance = i_zero / v_zero
    if fault_share > FAULT_CURRENT_SHARE or not _within(admittance, CHARGING_OR_COIL_ANGLES_DEG):
        return "forward"
    return "reverse" if fault_share < COMPENSATED_SHARE and _within(admittance, CHARGING_ANGLES_DEG) else None


def _by_impedance(impedance: complex, ahead_angles_deg: tuple[float, float]) -> Direction | None:
    """From ΔV/ΔI in one sequence, given the angles that the impedance ahead of the meter may have."""
    if _within(-impedance, SOURCE_ANGLES_DEG):
        return "forward"
    return "reverse" if _within(impedance, ahead_angles_deg) else None


def _within(value: complex, angles_deg: tuple[float, float]) -> bool:
    return bool(angles_deg[0] < np.angle(value, deg=True) < angles_deg[1])
