"""The ensemble for each event in one switch state. Events near the same operating point share one."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np

from ....package.arrays import Complex, Real
from ....simulate.solver.faults.inverters import Inverters
from ....simulate.study.keys import Study, Uncertainty
from ...instruments import instruments_from
from ..evidence.readings import BEFORE, Item, Readings
from .breaks import Breaks
from .conditions import MemberConditions, load_spread
from .ensemble import Ensemble
from .prior import break_kinds_of
from .reserves import reserves_of, support_gain
from .responses import Fineness, Responses
from .spans import Spans
from .state import SwitchedFeeder
from .state_estimate import StateEstimator

MEMBERS, MEMBERS_A_READING, MOST_MEMBERS = 96, 3, 256
ORDINARY = Fineness(groups=15, points=73, rounds=2)
EXACTING = Fineness(groups=160, points=721, rounds=6)
# With every error of the network and its loads below this, rounding the operating point would be the largest left.
EXACTING_ERROR = 0.01
WIDE_SOURCE = 0.3  # from this uncertainty on a grid is unknown, and is fitted where the readings allow
FITTED_SOURCE = 0.1
FREQUENCY_STEP_HZ = 0.1
KEPT = 3  # ensembles; events come sorted by the one that they need


class Operated:
    """An ensemble, with what is worked out once for all the events that share it."""

    def __init__(self, ensembles: "Ensembles", states: Real, frequency_hz: float | None) -> None:
        self._ensembles = ensembles
        spans = ensembles.spans
        _, operating, before = ensembles.conditions.solve(states, frequency_hz)
        self.ensemble = Ensemble(ensembles.feeder, spans.places, operating, before)
        p = (spans.start + spans.end)[:, None, None] / 2
        z_first, z_between, z_second = (each[0, spans.site] for each in self.ensemble.thevenins[:3])
        z = (1 - p) ** 2 * z_first + p * (1 - p) * z_between + p**2 * z_second
        self.earth_loop_ohm, self.phase_loop_ohm = (each.clip(min=1e-6) for each in self.ensemble.loop_ohm(z))
        by_phase = np.diagonal(z, axis1=1, axis2=2)
        self.own_ohm: Complex = by_phase[np.arange(len(z)), abs(by_phase).argmax(axis=1)]  # (span,), with earth return

    @cached_property
    def responses(self) -> Responses | None:
        """None where nothing departs from the linear network."""
        ensembles = self._ensembles
        loads_respond = ensembles.uncertainty.load_response > 0
        if not loads_respond and not len(ensembles.inverters) and not ensembles.support_gain:
            return None
        fineness = EXACTING if ensembles.is_exacting else ORDINARY
        limit_pu = ensembles.faults.inverter_limit_pu
        reserves = reserves_of(self.ensemble, limit_pu) if ensembles.support_gain else None
        responses = Responses(self.ensemble, ensembles.inverters, reserves, loads_respond, fineness)
        return responses if len(responses) else None

    @cached_property
    def breaks(self) -> Breaks:
        return Breaks(self.ensemble)

    @cached_property
    def inverter_a(self) -> Complex:
        """(site, phase): the part of each line's current that the inverters drive."""
        return self.breaks.currents(self.responses.inverter_falls if self.responses else 0 * self.ensemble.before.v[0])


class Ensembles:
    def __init__(self, study: Study, feeder: SwitchedFeeder, spans: Spans, readings: int, fits_supply: bool) -> None:
        """`readings` is the most that any event has: a covariance needs more members than it has rows.

        With `fits_supply` the grids are fitted to each event's voltages, so the members need hardly differ in them.
        """
        uncertainty = study.uncertainty or Uncertainty()
        drawn = replace(uncertainty, source=FITTED_SOURCE) if fits_supply else uncertainty
        self.study, self.fits_supply = study, fits_supply
        self.uncertainty, self.feeder, self.spans = uncertainty, feeder, spans
        self.instruments = instruments_from(uncertainty.instruments)
        errors = (uncertainty.conductor, uncertainty.earth_return, uncertainty.length, load_spread(study))
        self.is_exacting = max(errors) < EXACTING_ERROR
        count = int(np.clip(MEMBERS_A_READING * readings + MEMBERS / 2, MEMBERS, MOST_MEMBERS))
        self.conditions = MemberConditions(feeder, study, drawn, count)
        self.inverters = Inverters(feeder.network.flow, study.faults.inverter_limit_pu)
        self.faults, self.support_gain = study.faults, support_gain(study.faults)
        self._estimators: dict[tuple[Item, ...], StateEstimator] = {}
        self.break_kinds = break_kinds_of(study)
        self._keys: WeakKeyDictionary[Readings, tuple] = WeakKeyDictionary()
        self._kept: dict[Hashable, Operated] = {}

    @cached_property
    def _prior(self) -> Real:
        return self.conditions.prior()

    def key(self, readings: Readings) -> tuple:
        """Equal for events that share an ensemble. Keys can be sorted."""
        if readings not in self._keys:
            self._keys[readings] = self._key(readings)
        return self._keys[readings]

    def _key(self, readings: Readings) -> tuple:
        items = _before(readings.items)
        values = readings.values[: len(items)]
        frequency_hz = FREQUENCY_STEP_HZ * round((readings.frequency_hz or 0) / FREQUENCY_STEP_HZ)
        if self.is_exacting:
            return items, (*values.real.tolist(), *values.imag.tolist()), readings.frequency_hz or 0
        return items, self._estimator(items).rounded(values), frequency_hz

    def operated(self, readings: Readings) -> Operated:
        key = items, state, frequency_hz = self.key(readings)
        if key not in self._kept:
            if len(self._kept) >= (KEPT if len(self.feeder.circuit.buses) < 2000 else 1):
                del self._kept[next(iter(self._kept))]
            estimator = self._estimator(items)
            values = readings.values[: len(items)]
            states = estimator.members_at(values) if self.is_exacting else estimator.members_near(state)
            self._kept[key] = Operated(self, states, frequency_hz or None)
        return self._kept[key]

    def _estimator(self, items: tuple[Item, ...]) -> StateEstimator:
        if items not in self._estimators:
            self._estimators[items] = StateEstimator(self.conditions, self._prior, items, self.instruments)
        return self._estimators[items]


def _before(items: Sequence[Item]) -> tuple[Item, ...]:
    return tuple(item for item in items if item.quantity in BEFORE)
