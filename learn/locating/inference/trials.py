"""Which kinds of fault can be tried on which spans, and where each is tried first."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index, Mask, Real
from ....package.fault_types import BY_CODE
from ..model.ensembles import Ensembles, Operated
from ..model.prior import FaultKinds

PILOT_SPANS = 6  # from near to far
FORK_QUANTILES = (0.01, 0.05, 0.15, 0.4)  # of the lines, from near to far: the ways to two places mostly part early
# Of the logarithm of each leg's resistance in a cross-country fault, about the geometric mean of the two. Flashovers
# to poles that are earthed alike have much the same, and any two other contacts do not.
LEG_RESISTANCE_DEVIATIONS = np.array([0.1, 0.6])


class Trials(NamedTuple):
    possible: Mask  # (span, kind)
    weight: Real  # (span,): the prior for a kind of weight 1. A km of one phase faults as often as a km of three
    pilots: tuple[Index, Index]  # the span and the kind of each


def trials_of(operated: Operated, ensembles: Ensembles, kinds: FaultKinds, others: Real | float = 0.0) -> Trials:
    """`others` (span,) is the weight of the kinds that another search tries."""
    spans = ensembles.spans
    has_phase = ensembles.feeder.has_phase[spans.places[spans.site]]
    possible = (has_phase[:, None] | ~kinds.needs).all(axis=2) & ~(spans.upstream[:, None] & kinds.has_earth_leg)
    possible &= (spans.line >= 0)[:, None] | [not BY_CODE[code].breaks_line for code in kinds.code]
    by_distance, span, kind = np.argsort(operated.phase_loop_ohm), [], []
    for row, has_phases in enumerate(possible.T):
        own = by_distance[(has_phases & spans.inside)[by_distance]]
        chosen = own[(np.arange(PILOT_SPANS) * 2 + 1) * len(own) // (2 * PILOT_SPANS)] if len(own) else own
        span += [*chosen.tolist(), *np.flatnonzero(has_phases & spans.upstream)[-2:].tolist()]
        kind += [row] * (len(span) - len(kind))
    weight = spans.weight / np.maximum(possible @ kinds.weight + others, 1)
    return Trials(possible, weight, (np.array(span, int), np.array(kind, int)))


def forks_of(trials: Trials, operated: Operated, is_wanted: Mask, kinds: FaultKinds) -> tuple[FaultKinds, Trials]:
    """The two-phase earth faults alone, each on a few spans that share the prior of all those that it could be on.

    Each comes once for each of LEG_RESISTANCE_DEVIATIONS, in that order, and those share its prior too.
    """
    repeats = len(LEG_RESISTANCE_DEVIATIONS)
    rows = np.flatnonzero(kinds.has_earth_leg).repeat(repeats)
    possible, weight = np.zeros((len(is_wanted), len(rows)), bool), np.zeros(len(rows))
    by_distance = np.argsort(operated.phase_loop_ohm)
    for column, row in enumerate(rows):
        own = by_distance[(trials.possible[:, row] & is_wanted)[by_distance]]
        if len(own):
            nearer = trials.weight[own].cumsum()
            possible[own[np.searchsorted(nearer, nearer[-1] * np.array(FORK_QUANTILES))], column] = True
            weight[column] = kinds.weight[kinds.code == kinds.code[row]].sum() * nearer[-1] / possible[:, column].sum()
    forked = FaultKinds(kinds.code[rows], np.zeros(len(rows), bool), kinds.needs[rows], weight / repeats)
    span, kind = np.nonzero(possible)
    return forked, Trials(possible, np.ones(len(is_wanted)), (span, kind))
