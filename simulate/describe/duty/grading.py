"""Whether each device upstream waits long enough for the nearest one: the grading margin."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....feeders.protection.devices import ProtectiveDevice
from ....package.arrays import Complex, Index, Real
from ...solver.protection.clearing import ProtectionScheme
from ...solver.protection.timing import LAST_SHOT, NO_DEVICE, trip_settings, trip_times

GRADING_MARGIN_S = 0.2  # the usual least between digital relays; induction discs need 0.3 to 0.4
ROUNDING_S = 1e-4  # times that differ by less are equal
FUSE_SHARE = 0.75  # of its melting time: a fuse that carries a fault for longer may be damaged


class NarrowMargins(NamedTuple):
    """Arrays of (case,)."""

    device: Index  # the device upstream that follows soonest, of those that follow too soon; or NO_DEVICE
    lead_s: Real  # by how much the first to open leads it; infinite with no such device


class Grading:
    """Compares the devices of one switch state on their last shots, which are the ones that must clear a fault.

    Args:
        scheme: the `devices` in that state.
        devices: those that are timed.
        margin_s: the least time by which a relay or a recloser must follow. With 0, fuses are not judged either.
    """

    def __init__(self, scheme: ProtectionScheme, devices: Sequence[ProtectiveDevice], margin_s: float) -> None:
        self._scheme, self._margin_s = scheme, margin_s
        self._is_fuse = [device.kind == "fuse" for device in devices]
        sections = scheme.sections
        self._backs_up = np.zeros((len(devices), sections.of_place.max() + 1), bool)  # (device, section)
        for section in np.unique(sections.of_place[sections.nearest != NO_DEVICE]).tolist():
            self._backs_up[:, section] = sections.feeding(section) & ~sections.guarding(section)
        backups = np.flatnonzero(self._backs_up.any(axis=1)).tolist() if margin_s else []
        self._backups = {backup: trip_settings([devices[backup]], LAST_SHOT) for backup in backups}

    def narrow_margins(self, place: Index, currents_a: Complex, first_s: Real) -> NarrowMargins:
        """Of faults at each `place`, (case,), with the scheme's further readings, (case, conductor).

        `first_s` (case,) is when the first device opens on its last shot; NaN if none does.
        """
        found = NarrowMargins(np.full(len(place), NO_DEVICE), np.full(len(place), np.inf))
        if not self._backups:
            return found
        section = self._scheme.sections.of_place[place]
        for backup, settings in self._backups.items():
            rows = np.flatnonzero(self._backs_up[backup, section])
            own_a = self._scheme.own_currents(currents_a[rows], np.full((len(rows), 1), backup))
            backup_s = trip_times(settings, own_a)[:, 0]
            lead_s = np.maximum(backup_s - first_s[rows], 0)
            needed_s = (1 - FUSE_SHARE) * backup_s if self._is_fuse[backup] else self._margin_s
            is_narrowest = (lead_s < needed_s - ROUNDING_S) & (lead_s < found.lead_s[rows])
            found.device[rows[is_narrowest]] = backup
            found.lead_s[rows[is_narrowest]] = lead_s[is_narrowest]
        return found
