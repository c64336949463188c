"""How well any set of meters could locate, without training a locator for each.

The readings that a fault gives, for each ampere that it draws, are modelled as one heavy-tailed (Student's t) cloud for
each place and type. The meter that feeds the fault leaves a few rival places; every other meter then adds a term to
each rival's likelihood. Those terms are worked out once, so trying a set of meters is a sum.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..feeders.arrays import Complex, Index, Mask, Real
from .features import LOOPS, SHAPES, PerUnit
from .phasors import Phasors

FREEDOM = 6.0  # degrees of: instrument errors grow with the fault's resistance, which makes the tails heavy
FINEST_PU = 3e-4  # no cloud is thinner than this in any direction
RIVAL_ODDS = 1e-3  # against the likeliest place
TERMS = 4  # for each meter: the changes in the faulted loop's voltage and current, both complex


def loop_features(events: Phasors, fault_type: str, present: int) -> tuple[Real, Real]:
    """(event, feature) at whichever of the first `present` meters feeds the fault, and (event, meter, TERMS)."""
    kind, roll = SHAPES[fault_type]
    changes = PerUnit.of(events).changes(events)
    loops = np.roll(LOOPS[kind], roll, axis=0)
    dv, di = changes.dv @ loops[:, 0], changes.di @ loops[:, 0]
    strength = np.abs(di[:, :present])
    lead = np.arange(len(events)), (strength >= 0.5 * strength.max(axis=1, keepdims=True)).argmax(axis=1)
    current = changes.di[lead] @ loops
    impedance = 1 / np.where(np.abs(current) < FINEST_PU, FINEST_PU, current)
    ratios = np.hstack([changes.dv[lead], changes.di[lead]]) * impedance[:, :1]
    own = np.hstack([impedance, ratios, changes.i_pre[lead]])
    others = np.stack([dv, di], axis=2) * impedance[:, :1, None]
    others[lead] = 0
    return _real(own), _real(others)


@dataclass(frozen=True, eq=False)
class Evidence:
    """For faults of one type. A pair is a test case and one of its rival places; they are sorted by case, then zone."""

    starts: Index  # (case,): its first pair
    zone_starts: Index  # where each run of pairs of one case and zone starts
    true_section: Mask  # (pair,)
    true_zone: Mask  # (pair,)
    weights: Real  # (case,)
    has_zone: Mask  # (case,)
    place: Index  # (pair,)
    freedom: float  # with the feeding meter's features counted in
    base: tuple[Real, Real]  # (place,) log of the prior over the cloud's volume; (pair,) squared distance from it
    added: tuple[Real, Real]  # (meter, place) and (meter, pair): what each meter adds to those

    @classmethod
    def of(
        cls, own: Real, others: Real, place: Index, section: Index, zone: Index, weights: Real, testing: Mask
    ) -> Self | None:
        """`own` and `others` are `loop_features`; every array has a row for each case. None if cases are too few."""
        known, counts = np.unique(place[~testing], return_counts=True)
        known = known[counts > own.shape[1] + TERMS]
        tests = np.flatnonzero(testing & np.isin(place, known))
        if not len(tests):
            return None
        lessons = sorted((np.flatnonzero(~testing & (place == each)) for each in known), key=lambda rows: zone[rows[0]])
        first = np.array([rows[0] for rows in lessons])
        clouds = [_Cloud.of(own[rows].astype(float)) for rows in lessons]
        log_prior = np.log([weights[rows].sum() for rows in lessons]) - [cloud.log_volume for cloud in clouds]
        squares = np.column_stack([cloud.squared_distance(own[tests]) for cloud in clouds])
        freedom = FREEDOM + own.shape[1]
        odds = log_prior - freedom / 2 * np.log1p(squares / FREEDOM)
        rival = odds >= odds.max(axis=1, keepdims=True) + np.log(RIVAL_ODDS)
        case, rivals = np.nonzero(rival)

        log_volumes = np.empty((others.shape[1], len(lessons)), np.float32)
        added = np.empty((others.shape[1], len(case)), np.float32)
        for index, (rows, cloud) in enumerate(zip(lessons, clouds, strict=True)):
            pairs = np.flatnonzero(rivals == index)
            both = np.concatenate([rows, tests[case[pairs]]])
            residuals = _unexplained(cloud.whitened(own[both]), others[both], len(rows))
            given = _Cloud.of(residuals[:, : len(rows)])
            log_volumes[:, index], added[:, pairs] = given.log_volume, given.squared_distance(residuals[:, len(rows) :])
        return cls(
            np.flatnonzero(np.diff(case, prepend=-1)),
            np.flatnonzero(np.diff(case, prepend=-1) | np.diff(zone[first][rivals], prepend=-2)),
            section[first][rivals] == section[tests][case],
            zone[first][rivals] == zone[tests][case],
            weights[tests],
            zone[tests] >= 0,
            rivals,
            freedom,
            (log_prior.astype(np.float32), squares[rival].astype(np.float32)),
            (-log_volumes, added),
        )

    def hits(self, chosen: Sequence[int], tried: Sequence[int | None]) -> Real:
        """(tried, 2): the weight of cases put in the right zone, and section, by `chosen` with each meter `tried`."""
        so_far = [base + added[list(chosen)].sum(axis=0) for base, added in zip(self.base, self.added, strict=True)]
        sizes, zone_starts = np.diff(self.starts, append=len(self.place)), self.zone_starts
        first_zones = np.searchsorted(zone_starts, self.starts)
        found = []
        for meter in tried:
            log_prior, squares = (
                so_far if meter is None else (a + b[meter] for a, b in zip(so_far, self.added, strict=True))
            )
            freedom = self.freedom + TERMS * (len(chosen) + (meter is not None))
            odds = log_prior[self.place] - freedom / 2 * np.log1p(squares / FREEDOM)
            odds = np.exp(odds - np.repeat(np.maximum.reduceat(odds, self.starts), sizes))
            by_zone = np.add.reduceat(odds, zone_starts)
            right = np.maximum.reduceat(by_zone * self.true_zone[zone_starts], first_zones)
            zone = (right >= np.maximum.reduceat(by_zone, first_zones)) & self.has_zone
            section = np.logical_or.reduceat((odds == 1) & self.true_section, self.starts)
            found.append((self.weights @ zone, self.weights @ section))
        return np.array(found)


@dataclass(frozen=True, eq=False)
class _Cloud:
    """The mean and the spread of points (..., point, feature)."""

    mean: Real
    axes: Real
    log_volume: Real

    @classmethod
    def of(cls, points: Real) -> Self:
        mean = points.mean(axis=-2, keepdims=True)
        centred = (points - mean).astype(float)
        covariance = centred.swapaxes(-1, -2) @ centred / points.shape[-2]
        variance, axes = np.linalg.eigh(covariance * (FREEDOM - 2) / FREEDOM)
        spread = np.sqrt(np.maximum(variance, 0) + FINEST_PU**2)
        return cls(mean, (axes / spread[..., None, :]).astype(points.dtype), np.log(spread).sum(axis=-1))

    def whitened(self, points: Real) -> Real:
        return (points - self.mean) @ self.axes

    def squared_distance(self, points: Real) -> Real:
        whitened = self.whitened(points)
        return np.einsum("...i,...i->...", whitened, whitened)


def _unexplained(own: Real, others: Real, lessons: int) -> Real:
    """(meter, case, TERMS): `others`, less a linear fit on `own` to the first `lessons` cases."""
    own, flat = own.astype(np.float32), others.reshape(len(others), -1)
    flat = flat - flat[:lessons].mean(axis=0)
    known = own[:lessons]
    slopes = np.linalg.solve(known.T @ known + np.eye(own.shape[1], dtype=np.float32), known.T @ flat[:lessons])
    return np.ascontiguousarray((flat - own @ slopes).reshape(others.shape).swapaxes(0, 1))


def _real(values: Complex) -> Real:
    return np.ascontiguousarray(values, np.complex64).view(np.float32)
