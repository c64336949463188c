"""Whether the right device opens for each fault, and how surely."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ...solver.network.network import PreFault
from ...solver.protection.clearing import Trips
from ...solver.protection.sections import Sections
from ...solver.protection.timing import LAST_SHOT, NO_DEVICE, TripSettings, measured_currents, trip_settings, trip_times
from ...sweep.blocks import Arrays
from ...sweep.plan import State
from .faults import FaultSweep
from .grading import Grading

# What can become of a fault. All but the last are rows of a `Tally`.
OPENS_NOTHING, MISCOORDINATED, FUSE_SAVED, SYMPATHETIC, NARROW, SOUND = range(6)


class Outcomes(NamedTuple):
    """Arrays of (condition, fault)."""

    verdict: Index
    device: Index  # the first to open; NO_DEVICE if the fault is never cleared
    clearing_s: Real  # infinite if it is never cleared
    margin: Real  # the current of that device, or else of the nearest one, over its pickup; -inf with neither
    blamed: Index  # the device that the verdict is about: it opens out of turn, on some shot, or follows too soon
    lead_s: Real  # by how much it follows; infinite for any other verdict


class Tally(NamedTuple):
    """What became of each fault of a list, over some conditions."""

    slowest_s: Real  # (fault,)
    slowest_device: Index  # (fault,)
    margin: Real  # (fault,): the least
    lead_s: Real  # (fault,): the least
    device: Index  # (verdict, fault): one that opened with that verdict; for NARROW, one that followed too soon
    least_a: Real  # (verdict, fault): the fault's current when it had that verdict; NaN if it never did
    greatest_a: Real
    by_generation: Mask  # (verdict, fault): in some such condition, its verdict is another without the generators
    overloaded: Mask  # (device,): it picks up before any fault, in some condition

    def joined(self, other: "Tally") -> "Tally":
        """Over the conditions of both."""
        is_slower = other.slowest_s > self.slowest_s
        return Tally(
            slowest_s=np.where(is_slower, other.slowest_s, self.slowest_s),
            slowest_device=np.where(is_slower, other.slowest_device, self.slowest_device),
            margin=np.fmin(self.margin, other.margin),
            lead_s=np.minimum(self.lead_s, other.lead_s),
            device=np.where(np.isnan(self.least_a), other.device, self.device),
            least_a=np.fmin(self.least_a, other.least_a),
            greatest_a=np.fmax(self.greatest_a, other.greatest_a),
            by_generation=self.by_generation | other.by_generation,
            overloaded=self.overloaded | other.overloaded,
        )


def tally(outcomes: Outcomes, fault_a: Real, verdict_without_generation: Index, overloaded: Mask) -> Tally:
    """Reduce a batch of conditions. The second and third arguments are (condition, fault) too."""
    faults = np.arange(fault_a.shape[1])
    slowest = outcomes.clearing_s.argmax(axis=0)
    had = outcomes.verdict == np.arange(SOUND)[:, None, None]  # (verdict, condition, fault)
    amperes = np.where(had, fault_a, np.nan)
    return Tally(
        slowest_s=outcomes.clearing_s[slowest, faults],
        slowest_device=outcomes.device[slowest, faults],
        margin=np.fmin.reduce(outcomes.margin, axis=0),
        lead_s=outcomes.lead_s.min(axis=0),
        device=outcomes.blamed[had.argmax(axis=1), faults],
        least_a=np.fmin.reduce(amperes, axis=1),
        greatest_a=np.fmax.reduce(amperes, axis=1),
        by_generation=(had & (outcomes.verdict != verdict_without_generation)).any(axis=1),
        overloaded=overloaded,
    )


class Coordination:
    """Judges the devices of one switch state on the faults of a sweep."""

    def __init__(self, sweep: FaultSweep, state: State, grading_margin_s: float) -> None:
        assert state.protection is not None
        devices = sweep.plan.study.circuit.protection
        self._sweep, self._state, self._scheme = sweep, state, state.protection
        self._last_shots = trip_settings(devices, LAST_SHOT)
        self._grading = Grading(state.protection, devices, grading_margin_s)
        self._is_recloser = np.array([device.kind == "recloser" for device in devices])
        self._shots_differ = any(device.shots[0] != device.shots[-1] for device in devices)

    def judge(self, conditions: range, solved: Arrays) -> Outcomes:
        """Solve the faults in these conditions into `solved`, which is from `room_for`."""
        count = len(solved["settled"])
        found = Outcomes(
            verdict=np.empty(count, np.int8),
            device=np.empty(count, np.int32),
            clearing_s=np.empty(count, np.float32),
            margin=np.empty(count),
            blamed=np.empty(count, np.int32),
            lead_s=np.empty(count),
        )

        def watch(piece: slice, currents_a: Complex) -> None:
            first = Trips(solved["device_index"][piece], solved["clearing_s"][piece])
            own = self._outcomes(self._sweep.places(solved, piece), currents_a, first)
            for array, values in zip(found, own, strict=True):
                array[piece] = values

        self._sweep.solve(self._state, conditions, solved, watch)
        return Outcomes._make(array.reshape(len(conditions), -1) for array in found)

    def overloaded(self, before: PreFault) -> Mask:
        """(device,): whether it picks up with no fault, in any of these load flows."""
        scheme = self._scheme
        currents_a = before.readings[:, scheme.network.further_rows]
        every_device = np.tile(np.arange(len(self._is_recloser)), (len(currents_a), 1))
        times_s = trip_times(scheme.settings, scheme.own_currents(currents_a, every_device))
        return np.isfinite(times_s).any(axis=0) & scheme.sections.is_closed

    def _outcomes(self, place: Index, currents_a: Complex, first: Trips) -> Outcomes:
        """Arrays of (case,). The `first` trips may be undone by a reclose, so the last shots must be right as well."""
        scheme = self._scheme
        last = scheme.first_to_open(currents_a, self._last_shots) if self._shots_differ else first
        first_verdict = self._verdicts(place, first.device_index)
        last_verdict = self._verdicts(place, last.device_index)
        # A recloser's fast shot is meant to beat the fuses beyond it, so long as its delayed one does not.
        saves_fuse = (first_verdict == MISCOORDINATED) & self._is_recloser[first.device_index] & (last_verdict == SOUND)
        stays_on = last_verdict == OPENS_NOTHING
        by_last_shot = (first_verdict != OPENS_NOTHING) & (stays_on | (first_verdict == SOUND))
        verdict = np.select([saves_fuse, by_last_shot], [FUSE_SAVED, last_verdict], first_verdict)
        blamed = np.where(by_last_shot, last.device_index, first.device_index)

        narrow = self._grading.narrow_margins(place, currents_a, last.clearing_s)
        is_narrow = np.isin(verdict, (SOUND, FUSE_SAVED)) & (narrow.device != NO_DEVICE)

        device = np.where(stays_on, NO_DEVICE, first.device_index)
        watching = np.where(device == NO_DEVICE, scheme.sections.nearest[place], device)
        margin = self._margins(scheme.settings, currents_a, watching)
        unseen = np.flatnonzero(stays_on & by_last_shot)
        margin[unseen] = self._margins(self._last_shots, currents_a[unseen], watching[unseen])
        return Outcomes(
            verdict=np.where(is_narrow, NARROW, verdict),
            device=device,
            clearing_s=np.where(device == NO_DEVICE, np.inf, first.clearing_s),
            margin=margin,
            blamed=np.where(is_narrow, narrow.device, blamed),
            lead_s=np.where(is_narrow, narrow.lead_s, np.inf),
        )

    def _verdicts(self, place: Index, device: Index) -> Index:
        """Most faults open the nearest device or none. The rest have few pairs of a section and a device among them."""
        sections, count = self._scheme.sections, len(self._is_recloser)
        verdict = np.where(device == NO_DEVICE, OPENS_NOTHING, SOUND)
        is_other = (device != NO_DEVICE) & (device != sections.nearest[place])
        pairs = sections.of_place[place[is_other]].astype(np.int64) * count + device[is_other]
        distinct, rows = np.unique(pairs, return_inverse=True)
        verdict[is_other] = np.array([_verdict(sections, *divmod(pair, count)) for pair in distinct.tolist()], int)[
            rows
        ]
        return verdict

    def _margins(self, settings: TripSettings, currents_a: Complex, device: Index) -> Real:
        """(case,): the current of each `device` over its pickup, in whichever of its elements that is greater."""
        phase_a, ground_a = measured_currents(self._scheme.own_currents(currents_a, device))
        margin = np.maximum(phase_a / settings.phase_pickup_a[device], ground_a / settings.ground_pickup_a[device])
        return np.where(device == NO_DEVICE, -np.inf, margin)


def _verdict(sections: Sections, section: int, device: int) -> int:
    if sections.guarding(section)[device]:
        return SOUND
    return MISCOORDINATED if sections.feeding(section)[device] else SYMPATHETIC
