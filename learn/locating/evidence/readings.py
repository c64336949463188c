"""The readings of one event, whatever they came from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np

from ....package.arrays import Complex, Mask, Real

BEFORE = ("v_pre", "i_pre")
DURING = ("v_fault", "i_fault")
FLAGS = ("indicator", "opened")
QUANTITIES = (*BEFORE, *DURING, "sag_pu", *FLAGS)
NO_PHASE = -1


class Item(NamedTuple):
    """What one reading is of. Events with the same items share all the work that does not depend on the values."""

    at: str  # a meter, a bus or a protective device
    quantity: str  # one of QUANTITIES
    phase: int  # 0, 1 or 2; or NO_PHASE
    has_angle: bool

    @property
    def is_current(self) -> bool:
        return self.quantity in ("i_pre", "i_fault")


@dataclass(frozen=True, eq=False)
class Readings:
    """Of one fault. Those from before it come first."""

    items: tuple[Item, ...]
    values: Complex  # (item,): primary RMS volts and amperes, per unit, or 1 and 0
    errors: Real  # (item,): the standard deviation of estimating a phasor from samples, in its own unit
    reported_type: str | None = None  # what a relay called the fault
    frequency_hz: float | None = None
    doubted: bool = False  # the waves themselves do not show a fault ahead of any meter

    @classmethod
    def of(cls, rows: Iterable[tuple[Item, complex, float]], **known: Any) -> Self:
        """From (item, value, error) in any order."""
        ordered = sorted(rows, key=lambda row: (QUANTITIES.index(row[0].quantity), row[0]))
        items = tuple(item for item, _, _ in ordered)
        values = np.array([value for _, value, _ in ordered], complex)
        errors = np.array([error for _, _, error in ordered], float)
        return cls(items, values, errors, **known)

    def where(self, kept: Mask | list[bool]) -> Self:
        items = tuple(item for item, keep in zip(self.items, kept, strict=True) if keep)
        kept = np.asarray(kept, bool)
        return replace(self, items=items, values=self.values[kept], errors=self.errors[kept])

    def flags(self, quantity: str) -> Mask:
        """Those of one of FLAGS, in order."""
        return self.values[[item.quantity == quantity for item in self.items]].real > 0

    def current_change(self, meter: str) -> Complex:
        """(phase,): what the fault added to that meter's current phasors."""
        change_a = np.zeros(3, complex)
        for item, value in zip(self.items, self.values, strict=True):
            if item.at == meter and item.is_current and item.has_angle:
                phase = slice(None) if item.phase == NO_PHASE else item.phase
                change_a[phase] += -value if item.quantity in BEFORE else value
        return change_a

    def with_currents_over(self, meter: str, ratio: float) -> Self:
        scale = np.where([item.at == meter and item.is_current for item in self.items], 1 / ratio, 1.0)
        return replace(self, values=self.values * scale, errors=self.errors * scale)

    @property
    def has_voltage_phasors(self) -> bool:
        """During the fault."""
        return any(item.quantity == "v_fault" and item.has_angle for item in self.items)

    @property
    def has_current_phasors(self) -> bool:
        """During the fault."""
        return any(item.quantity == "i_fault" and item.has_angle for item in self.items)

    @property
    def is_from_one_meter(self) -> bool:
        """All that was measured, which leaves out the flags."""
        return len({item.at for item in self.items if item.quantity not in FLAGS}) == 1

    @property
    def current_meters(self) -> list[str]:
        """The places at which a current was read during the fault."""
        return list(dict.fromkeys(item.at for item in self.items if item.quantity == "i_fault"))

    @property
    def meters(self) -> list[str]:
        """The places at which a voltage or a current was read during the fault."""
        return list(dict.fromkeys(item.at for item in self.items if item.quantity in DURING))


@dataclass(frozen=True, eq=False)
class Event:
    """One event. A fault that spreads, or that is reclosed onto, has several stages."""

    label: str
    stages: tuple[Readings, ...]  # in order of time; none where nothing can be located
    notes: tuple[str, ...] = ()
    diagnosis: Any = None  # where it came from records: the Diagnosis, with the waves
