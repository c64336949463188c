"""Reports that a fuse, recloser or relay opened, or did not: how likely they are, for each trial fault.

The fault's currents give each device its time. Real curves are bands, so of two devices in series the quicker wins
with odds of (t_other / t)^STEEPNESS. The settings may also be out of date, in which case only the devices' places
count; and now and then nothing opens. A device that has closed again may be reported or not. On top of all that,
a report is sometimes wrong. A fuse that no report names is more likely whole than blown.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Mask, Real
from ....package.errors import InputError
from ....package.fault_types import NO_FAULT
from ....simulate.solver.protection.timing import LAST_SHOT, TripSettings, times_for_magnitudes, trip_settings
from ..evidence.readings import NO_PHASE, Item, Readings
from ..model.ensemble import Ensemble
from ..model.prediction import TrialFaults, predict_plainly
from ..model.prior import ResistancePrior
from ..model.signals import monitored_signals
from ..model.spans import Spans
from ..model.state import SwitchedFeeder

# A wrong report misses an opening, or names a device that did not open. The second is a slip of the name or of the
# event, so a device is named wrongly in proportion to how often it really opens.
WRONG = 0.03  # how often a report is
LEAST_SHARE = 0.002  # of all faults, for a device that guards next to nothing
STEEPNESS = 6  # a device that takes 0.7 of another's time opens first nine times in ten
PICKUP_FACTORS = (0.85, 1.0, 1.18)  # of the currents over the pickups, each as likely: both are known only roughly
# A recloser's fast shot saves a fuse only from a fault that then goes out. It closes again, and may not be reported.
TEMPORARY = 0.5  # of faults: they go out at the first trip
ONLY_LEFT_OPEN = 0.4  # of events: the reports are of what stayed open, and not of every trip
BLOWN_IS_REPORTED = 0.7  # how often the reports name a fuse that blew, since its customers call
OPENS_LATER = 0.3  # how often a device that only generation picks up opens, once the grid's side has done so
BY_SETTINGS, BY_PLACES, NOTHING_OPENS = 0.89, 0.08, 0.03  # the shares of events
NEAREST_OPENS, BACKUP_OPENS = 0.8, 0.2  # by places alone
FAULTED_SHARE = 0.5  # of a fuse's greatest current: a phase that carries less does not blow
ONE_OF_SEVERAL = 0.8  # how often each fuse blows, of several phases that are faulted
INSTANT_S = 1e-3
VALUES_AT_ONCE = 2**20


class _Roles(NamedTuple):
    """Arrays of (row, device): what each device is to each fault."""

    feeds: Mask
    guards: Mask


class Openings:
    """For some items of the quantity "opened"."""

    def __init__(self, items: Sequence[Item], ensemble: Ensemble, spans: Spans) -> None:
        feeder = ensemble.feeder
        devices = feeder.circuit.protection
        self._ensemble = ensemble
        self._reported = np.array([feeder.instrumented.device_row(item.at) for item in items], int)
        self._is_unnamed_fuse = np.array([device.kind == "fuse" for device in devices])
        self._is_unnamed_fuse[self._reported] = False
        self._is_fuse = np.array([devices[row].kind == "fuse" for row in self._reported], bool)
        self._is_unmodelled = np.array([bool(device.unmodelled) for device in devices])
        self._shots = trip_settings(devices), trip_settings(devices, LAST_SHOT)

        by_device = [() if device.unmodelled else monitored_signals(device) for device in devices]
        signals = [signal for own in by_device for signal in own]
        self._transfers = ensemble.transfers(signals, 1)
        # (device, own conductor): its signals, filled out with one after the last, which reads 0.
        self._conductors = np.full((len(devices), max(1, *map(len, by_device))), len(signals))
        self._conductors[np.arange(self._conductors.shape[1]) < np.c_[list(map(len, by_device))]] = range(len(signals))
        # For each report that names one phase of a fuse: its row, and that phase's place among the fuse's conductors.
        self._one_phase = [
            (report, devices[row].monitored.nodes.index(feeder.instrumented.signals(item)[0].node))
            for report, (item, row) in enumerate(zip(items, self._reported, strict=True))
            if item.phase != NO_PHASE and devices[row].kind == "fuse" and by_device[row]
        ]
        sections, self._section_of_site = np.unique(
            feeder.sections.of_place[feeder.whole_places(ensemble.places)], return_inverse=True
        )
        self._roles = _Roles(
            feeds=np.array([feeder.sections.feeding(section) for section in sections.tolist()]),
            guards=np.array([feeder.sections.guarding(section) for section in sections.tolist()]),
        )
        guards = self._roles.guards[:, self._reported][self._section_of_site[spans.site]]
        self._named_wrongly = WRONG * np.maximum(spans.weight @ guards / spans.weight.sum(), LEAST_SHARE)

    def log_likelihood(self, opened: Mask, faults: TrialFaults, unfitted: ResistancePrior | None) -> Real:
        """(row,), of the reports `opened`. Where no reading tells the resistances, `unfitted` is their prior."""
        likelihood = np.zeros(len(faults.site))
        size = max(1, VALUES_AT_ONCE // self._conductors.size)
        for start in range(0, len(likelihood), size):
            rows = slice(start, start + size)
            some = TrialFaults._make(array[rows] for array in faults)
            if unfitted is None:
                likelihood[rows] = self._likelihood(opened, some)
                continue
            for ohms, share in _typical_resistances(unfitted):
                tried = some._replace(resistance_ohm=np.full(len(some.site), ohms))
                likelihood[rows] += share * self._likelihood(opened, tried)
        return np.log(likelihood.clip(min=1e-300))

    def _likelihood(self, opened: Mask, faults: TrialFaults) -> Real:
        def given(opens: Real) -> Real:
            says_so = (1 - WRONG) * opens + self._named_wrongly * (1 - opens)
            return np.where(opened, says_so, 1 - says_so).prod(axis=-1)

        is_fault = (faults.fault_type != NO_FAULT)[:, None]
        roles = _Roles._make(each[self._section_of_site[faults.site]] & is_fault for each in self._roles)
        signals, _ = predict_plainly(self._ensemble, self._transfers, faults)
        currents_a = np.pad(signals, ((0, 0), (0, 1)))[:, self._conductors]
        phase_a, ground_a = abs(currents_a).max(axis=2), abs(currents_a.sum(axis=2))
        in_phase = self._in_named_phase(currents_a)
        by_places = np.where(roles.guards, NEAREST_OPENS, BACKUP_OPENS * roles.feeds)[:, self._reported]
        has_unmodelled_guard = (roles.guards & self._is_unmodelled).any(axis=1, keepdims=True)
        has_no_time = has_unmodelled_guard | self._is_unmodelled[self._reported]

        likelihood = BY_PLACES * given(by_places * in_phase) + NOTHING_OPENS * given(np.zeros(len(opened)))
        for factor in PICKUP_FACTORS:
            first_speed, last_speed = (self._speeds(shot, factor * phase_a, factor * ground_a) for shot in self._shots)
            for share, by_settings in self._sequels(first_speed, last_speed, roles):
                opens = np.where(has_no_time, by_places, by_settings) * in_phase
                likelihood += BY_SETTINGS / len(PICKUP_FACTORS) * share * given(opens)
        return likelihood

    def _sequels(self, first_speed: Real, last_speed: Real, roles: _Roles) -> list[tuple[Real, Real]]:
        """The share (row,) of events that go each way, and how often each device (row, report) is then said to have
        opened. Of those in which an unnamed fuse blows, only the share that would leave it unnamed counts."""
        speeds = first_speed, last_speed
        blows_first, blows_last = (self._unnamed_fuse_wins(speed, roles) for speed in speeds)
        # How often each wins the first and the last shot, where no unnamed fuse does.
        first, last = (self._wins(speed * ~self._is_unnamed_fuse, roles) for speed in speeds)
        ever, unnoticed = np.maximum(first, last), 1 - BLOWN_IS_REPORTED
        goes_out = (1 - blows_first) * TEMPORARY
        stays = (1 - blows_first) * (1 - TEMPORARY)
        ends_at_first_shot = goes_out + stays * blows_last * unnoticed  # as far as the named devices go
        ends_at_last_shot = stays * (1 - blows_last)
        return [
            (blows_first * unnoticed, np.zeros_like(first)),
            (ends_at_first_shot * (1 - ONLY_LEFT_OPEN), first),
            (ends_at_first_shot * ONLY_LEFT_OPEN, first * self._is_fuse),
            (ends_at_last_shot * (1 - ONLY_LEFT_OPEN), ever),
            (ends_at_last_shot * ONLY_LEFT_OPEN, np.where(self._is_fuse, ever, last)),
        ]

    def _speeds(self, shot: TripSettings, phase_a: Real, ground_a: Real) -> Real:
        """(row, device): the odds of opening first go as these."""
        speed = np.maximum(times_for_magnitudes(shot, phase_a, ground_a), INSTANT_S) ** -float(STEEPNESS)
        return speed * self._ensemble.feeder.sections.is_closed

    def _unnamed_fuse_wins(self, speed: Real, roles: _Roles) -> Real:
        """(row,): how often a fuse that no report names is the first to open, of the devices that feed the fault."""
        feeding = speed * roles.feeds
        return feeding @ self._is_unnamed_fuse / feeding.sum(axis=1).clip(min=1e-300)

    def _wins(self, speed: Real, roles: _Roles) -> Real:
        """(row, report): how often each reported device opens before its current is cut off.

        In a ring every device that guards the fault opens, so those do not compete with each other.
        """
        of_feeding = (speed * roles.feeds).sum(axis=1, keepdims=True)
        of_backups = (speed * (roles.feeds & ~roles.guards)).sum(axis=1, keepdims=True)
        own = speed[:, self._reported]
        feeds, guards = (each[:, self._reported] for each in roles)
        of_all = np.where(guards, own + of_backups, np.where(feeds, of_feeding, own + of_feeding))
        wins = np.divide(own, of_all, out=np.zeros_like(own), where=own > 0)
        return np.where((own > 0) & ~feeds, wins + OPENS_LATER * (1 - wins), wins)

    def _in_named_phase(self, currents_a: Complex) -> Real:
        """(row, report): given that the device opens, how often it does so in the phase that the report names."""
        shares = np.ones((len(currents_a), len(self._reported)))
        for report, conductor in self._one_phase:
            amperes = abs(currents_a[:, self._reported[report]])
            is_faulted = amperes > FAULTED_SHARE * amperes.max(axis=1, keepdims=True)
            shares[:, report] = is_faulted[:, conductor] * np.where(is_faulted.sum(axis=1) > 1, ONE_OF_SEVERAL, 1)
        return shares


def refuse_already_open(readings: Readings, feeders: Sequence[SwitchedFeeder]) -> None:
    """A device that is said to have opened must be closed in some switch state, or no fault could be beyond it."""
    for item, value in zip(readings.items, readings.values.tolist(), strict=True):
        if item.quantity == "opened" and value:
            row = feeders[0].instrumented.device_row(item.at)
            if not any(feeder.sections.is_closed[row] for feeder in feeders):
                switched = feeders[0].circuit.protection[row].switched.part
                raise InputError(
                    f'"{item.at}" is said to have opened, but in the model it is open or dead before the fault. Give '
                    f"the switches as they were then, as with --close {switched}."
                )


def _typical_resistances(prior: ResistancePrior) -> list[tuple[float, float]]:
    """Ohms for the prior, with their shares: the middle of each third of the study's range, and the rest's."""
    middles = np.array([1, 3, 5]) / 6
    if prior.is_log:
        studied = prior.least_ohm * (prior.most_ohm / prior.least_ohm) ** middles
    else:
        studied = prior.least_ohm + (prior.most_ohm - prior.least_ohm) * middles
    anything = prior.typical_ohm * middles / (1 - middles)
    shares = np.repeat([prior.study_share, 1 - prior.study_share], 3) / 3
    return list(zip([*studied.tolist(), *anything.tolist()], shares.tolist(), strict=True))
