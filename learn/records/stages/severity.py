"""Whether a change that no switching explains is great enough to be a fault.

A threshold that names no source was set on simulated switching and faults, and checked on the public records.
"""

import numpy as np

from ....package.symmetrical import unbalance
from ..traces.trace import CURRENT, I, V
from .evidence import HEAVY_RISE, SAG, SLIGHT_SAG, Evidence
from .inrush import is_standing_inrush

# A change of load. Rises are in multiples of the load.
UNBALANCED_RISE = 0.3  # more than one single-phase load adds to a feeder
PASSING_RISE = 0.15  # enough, if it is undone within a second
BALANCED_SAG = 1.5 * SAG  # the usual limit for the start of a motor
CLEARED_RISE = 0.7  # enough for a balanced change, if protection cuts it off
OFFSET_RISE = 1.0  # enough for a balanced change, if it has an offset
SURELY_A_MOTOR = 0.95  # by the classifier
LOAD_LASTS_S = 0.5  # protection leaves no heavy three-phase fault on for longer


def too_slight(evidence: Evidence) -> bool:
    """Without a model of the network, this cannot be told from a change of load."""
    sag = evidence.sag(evidence.first)
    rise = evidence.rise(evidence.first)
    if rise > UNBALANCED_RISE:
        return False
    if evidence.has_voltage and not evidence.was_healthy:  # the sag was there already
        return True
    passing = (sag > SLIGHT_SAG or rise > PASSING_RISE) and evidence.is_undone()
    return not (sag > SAG or passing)


def too_slight_for_three_phases(evidence: Evidence) -> bool:
    """A balanced change needs more: it is told from a load by its size, and by how it starts and ends."""
    if not evidence.is_abrupt() or evidence.verdict.chance("motor") > SURELY_A_MOTOR:
        return True
    sag = min(evidence.sag(evidence.first), evidence.sag(evidence.second))
    rise = evidence.rise(evidence.first)
    if sag > BALANCED_SAG or ((rise > CLEARED_RISE or sag > SAG) and evidence.is_cleared()):
        return False
    if not evidence.has_voltage:
        return not (rise > HEAVY_RISE or (rise > OFFSET_RISE and evidence.has_offset()))

    trace = evidence.disturbance.trace
    later = evidence.disturbance.start + trace.samples_in(LOAD_LASTS_S)
    first_a = (1 + rise) * evidence.load_a
    if later < trace.sizes.shape[1] and trace.sizes[CURRENT, later] < 2 * first_a:  # it stayed, and did not grow
        return True
    return not (rise > HEAVY_RISE or (rise > OFFSET_RISE and sag > SLIGHT_SAG and evidence.has_offset()))


# The record starts in the fault.
FAULT_UNBALANCE = 0.4  # negative or zero sequence over positive: 1 in a fault of one or two phases, less with load
HEALTHY_PHASE_CURRENT = 0.5  # of the faulted phase's
OFFSET_DECAY = 0.03  # of the current, in half a cycle


def is_standing_fault(evidence: Evidence) -> bool:
    """With nothing before it to go by: is this an unbalanced fault?"""
    first = evidence.first
    if not evidence.carries_current or unbalance(first[I]) < FAULT_UNBALANCE or is_standing_inrush(evidence):
        return False
    currents_a = np.abs(first[I])
    faulted = int(currents_a.argmax())
    if evidence.has_voltage:  # an open pole sags too, but it is the one without current
        faulted_pu = np.abs(first[V] / evidence.healthy)[faulted]
        shows = faulted_pu < 1 - SAG and evidence.sag(first) > BALANCED_SAG
    else:
        shows = currents_a.min() < HEALTHY_PHASE_CURRENT * currents_a.max()

    # Unlike a lopsided load or a test current, a fault is cleared, or still has its offset, which decays.
    trace = evidence.disturbance.trace
    start = evidence.disturbance.start
    later = start + trace.per_cycle // 2
    offset_fall_a = abs(trace.cycle_mean(start)[I][faulted]) - abs(trace.cycle_mean(later)[I][faulted])
    decays = later + trace.per_cycle <= trace.length and offset_fall_a > OFFSET_DECAY * currents_a.max()
    return bool(shows and (decays or evidence.is_cleared()))
