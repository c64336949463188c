"""How well any set of meters could locate, without training a locator for each.

For each quarter of a line and each type, the readings for each ampere of fault current are fitted as one multivariate
Student's t distribution. With ν degrees of freedom, n features, and d the Mahalanobis distance from its centre,

    log(prior·likelihood) = log(prior) − log(volume) − (ν + n)/2 · log(1 + d²/ν) + a constant

where the volume is the root of the determinant of its scale matrix. The meter that feeds the fault rules out all but a
few rival places. Every other meter then adds its own terms to n, d² and log(volume), given what the feeding meter read.
Those terms are worked out once, so trying a set of meters is a sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ...package.arrays import Index, Mask, Real
from ..features import KIND_AND_ROLL, LOOPS, PerUnit, faulted_loops
from ..phasors import Phasors

FREEDOM = 6.0  # ν. Instrument errors grow with the fault's resistance, which makes the tails heavy
FINEST_PU = 3e-4  # no distribution is narrower than this in any direction
RIVAL_ODDS = 1e-4  # a place is a rival while it has these odds against the likeliest
MOST_PAIRS = 60_000  # of case and rival, for each type; where cases have many rivals, fewer are tested
MIDDLES = (np.arange(4, dtype=np.float32) + 0.5) / 4  # of the stretches into which a place is cut
TERMS = 4  # for each meter: the changes in the faulted loop's voltage and current, both complex


def meter_features(events: Phasors, per_unit: PerUnit, fault_type: str, present: int) -> tuple[Real, Real]:
    """(event, feature) at whichever of the first `present` meters feeds the fault, and (event, meter, TERMS)."""
    kind, roll = KIND_AND_ROLL[fault_type]
    changes = per_unit.changes(events, np.full(len(events), roll))
    loops = faulted_loops(changes, kind, present)
    feeding = np.arange(len(events)), loops.meter
    per_unit_current = loops.impedance[:, :1]
    ratios = np.hstack([changes.dv[feeding], changes.di[feeding]]) * per_unit_current
    load_term = loops.impedance * loops.load.mean(axis=1, keepdims=True)  # the load shifts Z by about Z·Y_load
    own = np.hstack([loops.impedance, ratios, loops.load, load_term])
    first_loop = LOOPS[kind][:, 0]
    others = np.stack([changes.dv @ first_loop, changes.di @ first_loop], axis=2) * per_unit_current[:, None]
    others[feeding] = 0
    return _real(own), _real(others)


@dataclass(frozen=True, eq=False)
class CaseLabels:
    """A row for each case."""

    place: Index  # its section and switch state
    section: Index
    zone: Index  # or -1
    distance_km: Real
    weight: Real
    testing: Mask


@dataclass(frozen=True, eq=False)
class _ClassTotals:
    """Adds up each case's odds by class: by zone, or by section. A run is the pairs of one case and one class."""

    starts: Index  # (run,): its first pair
    is_true: Mask  # (run,)
    first: Index  # (case,): its first run

    @classmethod
    def of(cls, case: Index, rival: Index, truth: Index) -> Self:
        starts = np.flatnonzero(np.diff(case, prepend=-1) | np.diff(rival, prepend=-2))
        is_true = (rival[starts] == truth[case[starts]]) & (rival[starts] >= 0)
        return cls(starts, is_true, np.flatnonzero(np.diff(case[starts], prepend=-1)))

    def right(self, odds: Real) -> Mask:
        """(case,): whether its own class is the likeliest."""
        totals = np.add.reduceat(odds, self.starts)
        return np.maximum.reduceat(totals * self.is_true, self.first) >= np.maximum.reduceat(totals, self.first)


@dataclass(frozen=True, eq=False)
class TypeLikelihood:
    """For faults of one type. A pair is a test case and one of its rival stretches; they are sorted by case."""

    weights: Real  # (case,)
    has_zone: Mask  # (case,)
    starts: Index  # (case,): its first pair
    place: Index  # (pair,)
    zones: _ClassTotals
    sections: _ClassTotals
    freedom: float  # ν + n, for the feeding meter alone
    log_density: Real  # (place,): log(prior) − log(volume), for the feeding meter alone
    squares: Real  # (pair,): d², likewise
    added_log_density: Real  # (meter, place): what each meter adds to those two
    added_squares: Real  # (meter, pair)

    @classmethod
    def of(cls, own: Real, others: Real, labels: CaseLabels) -> Self | None:
        """`own` and `others` are `meter_features`. None if no place has enough cases to learn from."""
        known, counts = np.unique(labels.place[~labels.testing], return_counts=True)
        known = known[counts > own.shape[1] + TERMS]
        tests = np.flatnonzero(labels.testing & np.isin(labels.place, known))
        if not len(tests):
            return None
        training = [np.flatnonzero(~labels.testing & (labels.place == each)) for each in known]
        training.sort(key=lambda rows: (labels.zone[rows[0]], labels.section[rows[0]]))
        along = [_stretches(labels.distance_km[rows]) for rows in training]

        log_density = np.empty(len(training), np.float32)
        squares = np.empty((len(tests), len(training), len(MIDDLES)), np.float32)
        for index, rows in enumerate(training):
            log_volume, squares[:, index] = _feeding_terms(own[rows], along[index], own[tests])
            log_density[index] = np.log(labels.weight[rows].sum()) - log_volume
        freedom = FREEDOM + own.shape[1]
        log_odds = _log_odds(log_density[:, None], squares, freedom)
        is_rival = log_odds >= log_odds.max(axis=(1, 2), keepdims=True) + np.log(RIVAL_ODDS)
        tested_share = min(1.0, MOST_PAIRS / np.count_nonzero(is_rival))
        kept = np.random.default_rng(0).permutation(len(tests)) < tested_share * len(tests)
        tests, squares, is_rival = tests[kept], squares[kept], is_rival[kept]
        case, place, stretch = np.nonzero(is_rival)

        log_volumes = np.empty((others.shape[1], len(training)), np.float32)
        added_squares = np.empty((others.shape[1], len(case)), np.float32)
        for index, rows in enumerate(training):
            pairs = np.flatnonzero(place == index)
            both = np.concatenate([rows, tests[case[pairs]]])
            causes = np.column_stack([own[both], np.concatenate([along[index], MIDDLES[stretch[pairs]]])])
            log_volumes[:, index], added_squares[:, pairs] = _added_terms(causes, others[both], len(rows))
        rival_example = np.array([rows[0] for rows in training])[place]
        return cls(
            weights=labels.weight[tests] / tested_share,
            has_zone=labels.zone[tests] >= 0,
            starts=np.flatnonzero(np.diff(case, prepend=-1)),
            place=place,
            zones=_ClassTotals.of(case, labels.zone[rival_example], labels.zone[tests]),
            sections=_ClassTotals.of(case, labels.section[rival_example], labels.section[tests]),
            freedom=freedom,
            log_density=log_density,
            squares=squares[is_rival],
            added_log_density=-log_volumes,
            added_squares=added_squares,
        )

    def hits(self, chosen: Sequence[int], tried: Sequence[int | None]) -> Real:
        """(tried, 2): the weight of cases put in the right zone, and section, by `chosen` with each meter `tried`."""
        chosen_log_density = self.log_density + self.added_log_density[list(chosen)].sum(axis=0)
        chosen_squares = self.squares + self.added_squares[list(chosen)].sum(axis=0)
        rivals_of_case = np.diff(self.starts, append=len(self.place))
        found = []
        for meter in tried:
            log_density, squares = chosen_log_density, chosen_squares
            freedom = self.freedom + TERMS * len(chosen)
            if meter is not None:
                log_density = log_density + self.added_log_density[meter]
                squares = squares + self.added_squares[meter]
                freedom += TERMS
            log_odds = _log_odds(log_density[self.place], squares, freedom)
            likeliest = np.repeat(np.maximum.reduceat(log_odds, self.starts), rivals_of_case)
            odds = np.exp(np.maximum(log_odds - likeliest, -50))  # subnormal numbers are slow
            found.append([self.weights @ totals.right(odds) for totals in (self.zones, self.sections)])
        return np.array(found)


def _log_odds(log_density: Real, squares: Real, freedom: float) -> Real:
    """The equation at the head of this file. `freedom` is ν + n."""
    return log_density - freedom / 2 * np.log1p(squares / FREEDOM)


def _feeding_terms(training: Real, along: Real, tests: Real) -> tuple[Real, Real]:
    """One place's log(volume), and d², (test, stretch). Its centre moves in a straight line `along` the place."""
    start, slope = _linear_fit(along[:, None], training)
    scatter = _Scatter.of(training - along[:, None] * slope)
    points = (tests - start) @ scatter.axes
    step = (slope @ scatter.axes).astype(float)
    length = np.linalg.norm(step) + 1e-12
    parallel = points @ step / length
    perpendicular_square = np.maximum((points.astype(float) ** 2).sum(axis=1) - parallel**2, 0)
    return scatter.log_volume, perpendicular_square[:, None] + (parallel[:, None] - length * MIDDLES) ** 2


def _added_terms(causes: Real, readings: Real, training: int) -> tuple[Real, Real]:
    """Each meter's log(volume), and d², (meter, test), for what the `causes` leave unexplained of its `readings`.

    The first `training` rows of both are one place's training cases, and the rest are tests.
    """
    flat = readings.reshape(len(readings), -1)
    fit = _linear_fit(causes[:training], flat[:training])
    residuals = (flat - fit[0] - causes @ fit[1:]).reshape(readings.shape).swapaxes(0, 1)
    scatter = _Scatter.of(residuals[:, :training])
    points = residuals[:, training:] @ scatter.axes
    return scatter.log_volume, np.einsum("...i,...i->...", points, points)


@dataclass(frozen=True, eq=False)
class _Scatter:
    """The scale matrix of points (..., point, feature): for Student's t, their covariance times (ν − 2)/ν."""

    axes: Real  # a point times these has the Mahalanobis distance for its length
    log_volume: Real

    @classmethod
    def of(cls, points: Real) -> Self:
        centred = (points - points.mean(axis=-2, keepdims=True)).astype(float)
        covariance = centred.swapaxes(-1, -2) @ centred / points.shape[-2]
        variance, axes = np.linalg.eigh(covariance * (FREEDOM - 2) / FREEDOM)
        spread = np.sqrt(np.maximum(variance, 0) + FINEST_PU**2)
        return cls((axes / spread[..., None, :]).astype(np.float32), np.log(spread).sum(axis=-1))


def _stretches(distance_km: Real) -> Real:
    """The middle of each case's stretch."""
    share = (distance_km - distance_km.min()) / (np.ptp(distance_km) + 1e-9)
    return MIDDLES[np.minimum((share * len(MIDDLES)).astype(int), len(MIDDLES) - 1)]


def _linear_fit(causes: Real, values: Real) -> Real:
    """(1 + cause, value): the constant, then the slopes, which ignore what is finer than FINEST_PU."""
    mean, value_mean = causes.mean(axis=0, dtype=float), values.mean(axis=0)
    centred = causes - mean
    gram = centred.T @ centred + len(causes) * FINEST_PU**2 * np.eye(len(mean))
    slopes = np.linalg.solve(gram, centred.T) @ (values - value_mean)
    return np.vstack([value_mean - mean @ slopes, slopes]).astype(np.float32)


def _real(values: np.ndarray) -> Real:
    return np.ascontiguousarray(values, np.complex64).view(np.float32)
