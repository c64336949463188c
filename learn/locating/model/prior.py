"""Of what type a fault may be, and through what resistance, before anything is read. The study says."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Mask, Real
from ....package.fault_types import BY_CODE, BY_NAME, SHUNT_TYPES, FaultType
from ....simulate.solver.faults.arc import SQUARE_WAVE_FUNDAMENTAL
from ....simulate.study.keys import Study
from ....simulate.study.values import bounds, entry_for, is_logarithmic

UNLISTED_TYPE = 0.02  # the weight of a type that the study leaves out, beside 1 for each that it lists
SINGLE_PHASE_TYPE = 3.0  # and of one phase to earth, which makes those a little over half of all faults
# Of one conductor. One that lies on the ground is about as common as all other earth faults through a high resistance.
UNLISTED_BREAK = {"open": 0.3, "earthed source side": 0.75, "earthed load side": 0.15}
TWO_OPEN = 0.2  # two conductors are open this often, beside one
EARTH_LEG_SHARE = 0.2  # of two-phase earth faults: those with resistance to earth, where the study gives them none
REPORTED_ALIKE, REPORTED_OTHER = 0.05, 0.002  # a relay has the phases right and the earth wrong; or the phases wrong
REPORTED_BREAK_ALIKE = 0.3  # it has the open phase right, and is wrong on whether an end touches earth
STUDIED_SHARE, STUDIED_SINGLE_SHARE = 0.9, 0.5  # of resistances: within the study's range; or at its one value
BOLTED_SHARE, BOLTED_OF_TYPICAL = 0.1, 0.03  # with no range given: so many are as good as bolted
TYPICAL_OHM_PER_KV, MOST_TYPICAL_OHM = 0.25, 10.0
ARC_MARGIN = 1.25  # the legs of one fault carry unequal currents, and those are known only roughly


class FaultKinds(NamedTuple):
    """The types, and each two-phase earth fault once more with a resistance to earth of its own. Arrays of (kind,)."""

    code: Index
    has_earth_leg: Mask
    needs: Mask  # (kind, phase)
    weight: Real


class ResistancePrior(NamedTuple):
    """A share that lies evenly between the study's bounds, and a rest that may be anything."""

    study_share: float
    least_ohm: float
    most_ohm: float
    is_log: bool  # evenly in the logarithm
    typical_ohm: float  # of the rest: 40% lies below this
    least_arc_v: float = 0.0  # the RMS fundamental of an arc's voltage, in series with the study's resistances
    most_arc_v: float = 0.0

    def with_arcs(self, amperes: float) -> "ResistancePrior":
        """Of all that a fault which draws this much presents. To the network, an arc is the resistance E/|I|."""
        if not self.most_arc_v:
            return self
        amperes = max(amperes, 1e-3)
        least_ohm = self.least_ohm + self.least_arc_v / amperes / ARC_MARGIN
        return self._replace(least_ohm=least_ohm, most_ohm=self.most_ohm + self.most_arc_v / amperes * ARC_MARGIN)


def kinds_of(study: Study) -> FaultKinds:
    studied = set(study.faults.types)
    studied |= {"ABC", "ABCG"} if studied & {"ABC", "ABCG"} else set()
    earth = study.faults.earth_resistance_ohm
    with_leg = 1 - EARTH_LEG_SHARE if bounds(earth)[1] else EARTH_LEG_SHARE
    rows = []
    for fault_type in SHUNT_TYPES:
        weight = commonness(fault_type, study) if fault_type.name in studied else UNLISTED_TYPE
        weight /= 2 if len(fault_type.phases) == 3 else 1  # shared between ABC and ABCG
        needs = [phase in fault_type.phases for phase in range(3)]
        if len(fault_type.phases) == 2 and fault_type.earthed:
            rows.append((fault_type.code, True, needs, weight * with_leg))
            weight *= 1 - with_leg
        rows.append((fault_type.code, False, needs, weight))
    return FaultKinds._make(np.array(column) for column in zip(*rows, strict=True))


def break_kinds_of(study: Study) -> FaultKinds:
    """Open conductors, and those with an end on the ground."""
    rows = []
    for each in BY_CODE:
        if each.breaks_line:
            unlisted = UNLISTED_BREAK[each.family] * (TWO_OPEN if len(each.phases) == 2 else 1)
            weight = commonness(each, study) if each.name in study.faults.types else unlisted
            needs = [phase in each.phases for phase in range(3)]
            rows.append((each.code, False, needs, weight))
    return FaultKinds._make(np.array(column) for column in zip(*rows, strict=True))


def commonness(fault_type: FaultType, study: Study) -> float:
    """Of a type that the study lists; about 1."""
    shares, types = study.faults.shares, study.faults.types
    if shares is None:
        return SINGLE_PHASE_TYPE if len(fault_type.phases) == 1 else 1.0
    name = fault_type.name if fault_type.name in types else {"ABC": "ABCG", "ABCG": "ABC"}[fault_type.name]
    entry = entry_for(shares, name) or name
    sharing = sum(entry_for(shares, each) == entry for each in types)
    return len(types) * shares[entry] / sharing / sum(shares.values())


def given_report(kinds: FaultKinds, reported_type: str | None) -> Real:
    """(kind,): the weights, once a relay has named the type."""
    if reported_type is None:
        return kinds.weight
    reported = BY_NAME[reported_type]
    same_phases = np.array([set(BY_CODE[code].phases) == set(reported.phases) for code in kinds.code])
    if reported.breaks_line:  # as good as listed
        is_alike = same_phases & np.array([BY_CODE[code].breaks_line for code in kinds.code])
        others = np.where(is_alike, REPORTED_BREAK_ALIKE, REPORTED_OTHER * kinds.weight)
        return SINGLE_PHASE_TYPE * np.where(kinds.code == reported.code, 1.0, others)
    same = (kinds.code == reported.code) | (same_phases & (len(reported.phases) == 3))
    return kinds.weight * np.where(same, 1, np.where(same_phases, REPORTED_ALIKE, REPORTED_OTHER))


def resistances_of(study: Study, voltage_kv: float) -> ResistancePrior:
    """The study's range, or the span of its list, with its arcs; and besides that, anything."""
    prior, models = _without_arcs(study, voltage_kv), study.faults.model
    if "high_impedance" in models:  # its surface adds hundreds of ohms, so the study's range says little
        prior = prior._replace(study_share=BOLTED_SHARE)
    if "arc" not in models:
        return prior
    least_v, most_v = (SQUARE_WAVE_FUNDAMENTAL * volts for volts in bounds(study.faults.arc_volts))
    return prior._replace(least_arc_v=0.0 if "resistance" in models else least_v, most_arc_v=most_v)


def _without_arcs(study: Study, voltage_kv: float) -> ResistancePrior:
    given = study.faults.resistance_ohm
    typical_ohm = min(TYPICAL_OHM_PER_KV * voltage_kv, MOST_TYPICAL_OHM)
    low, high = bounds(given)
    if high > low:
        return ResistancePrior(STUDIED_SHARE, low, high, is_logarithmic(given), typical_ohm)
    if high:
        return ResistancePrior(STUDIED_SINGLE_SHARE, 0.9 * low, 1.1 * high, False, typical_ohm)
    # 0 Ω is also what a study has that gives no resistance at all.
    return ResistancePrior(BOLTED_SHARE, 0.0, BOLTED_OF_TYPICAL * typical_ohm, False, typical_ohm)
