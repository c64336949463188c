"""The type of a fault: by the built-in classifier, except where a rule of physics leaves no doubt."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex
from ....package.fault_types import BY_NAME, FAULT_TYPES, NO_FAULT
from ....package.symmetrical import between_lines, sequences
from ..traces.trace import I, V
from .classifier import type_probabilities
from .voltages import shifts_neutral

SINGLE_PHASE = ("AG", "BG", "CG")
# A fault from one phase to earth changes the other two currents alike, and so leaves their difference alone.
HEALTHY_LOOP = 0.2  # of the greatest change between two phases; phase selectors allow up to 0.25
EARTH_CURRENT = 0.12  # the zero sequence over the greatest change: 1/3 where the fault is fed through the meter alone
FAULT_CURRENT_SHOWS = 0.02  # of the load: a smaller difference between the phases may be the CTs' own
ISOLATED_WITHIN_DEG = 6.0  # of 90°, for the lines' leakage and the VTs' errors


class NamedType(NamedTuple):
    fault_type: str
    probability: float | None  # None where a rule named it


def likeliest_type(pre: Complex, during: Complex, surely_a_fault: bool) -> NamedType:
    """From the six phasors before and during. The type may be "none", unless it is `surely_a_fault`."""
    change = during[I] - pre[I]
    # At a strong bus the line voltages may hold through a fault of two phases to earth as well.
    joins_phases = np.abs(between_lines(change)).max() > np.abs(pre[I]).max() and _single_phase(change) is None
    if shifts_neutral(pre[V], during[V]) and not joins_phases:
        return NamedType(SINGLE_PHASE[_earthed_phase(pre, during)], None)
    named = _by_classifier(pre, during, surely_a_fault)
    # Near a series capacitor, voltages can swell and turn in ways that the classifier never met.
    heavy = np.abs(change).max() > np.abs(pre[I]).max()
    if heavy and len(BY_NAME[named.fault_type].phases) > 1 and _single_phase(change) is not None:
        currents_alone = np.repeat([0, 1], 3)
        return _by_classifier(pre * currents_alone, during * currents_alone, surely_a_fault=True)
    return named


def _by_classifier(pre: Complex, during: Complex, surely_a_fault: bool) -> NamedType:
    odds = type_probabilities(pre[None, V], pre[None, I], during[None, V], during[None, I])[0]
    # Phasors cannot tell a balanced fault from a load: that is left to how it starts and ends.
    of_faults = np.where(np.arange(len(odds)) == NO_FAULT, 0, odds)
    if surely_a_fault or FAULT_TYPES[of_faults.argmax()] == "ABC":
        odds = of_faults
    return NamedType(FAULT_TYPES[odds.argmax()], float(odds.max() / max(odds.sum(), 1e-30)))


def _single_phase(change: Complex) -> int | None:
    """The phase whose current changed unlike the other two, if those changed alike and earth carries some."""
    loops = np.abs(between_lines(change))  # ab, bc, ca
    earth = np.abs(sequences(change)[0]) > EARTH_CURRENT * np.abs(change).max()
    return (int(loops.argmin()) + 2) % 3 if earth and loops.min() < HEALTHY_LOOP * loops.max() else None


def _earthed_phase(pre: Complex, during: Complex) -> int:
    """Which phase is earthed, on a network whose neutral is isolated or earthed through a coil or a resistor.

    The neutral moves by V0 = -E / (1 + R·Y0), where E is the faulted phase's voltage, R the fault's resistance and
    Y0 the network's admittance to earth. Through a high R that may lower two phases alike, so the currents are asked
    first: the fault's own current is the only one that is not the same in all three phases. Failing that, a phase
    for which Y0 comes out as a pure capacitance is the faulted one of an isolated network.
    """
    change = during[I] - pre[I]
    phase = _single_phase(change)
    if phase is not None and np.abs(between_lines(change)).max() > FAULT_CURRENT_SHOWS * np.abs(pre[I]).max():
        return phase
    r_times_y0 = -pre[V] / sequences(during[V] - pre[V])[0] - 1
    is_capacitive = np.abs(np.angle(r_times_y0, deg=True) - 90) < ISOLATED_WITHIN_DEG
    return int(is_capacitive.argmax() if is_capacitive.any() else np.abs(during[V]).argmin())
