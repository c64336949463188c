"""Where each event is: the answer of every locator."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from ..package.arrays import Labels, Mask, Real

RANKS = 5  # how many zones and lines a locator lists, unless it is told otherwise
CONFIDENCE = 0.9  # of the distance's interval, and of the stretches to search
_UNKNOWN: Any = None


@dataclass(frozen=True, eq=False)
class Location:
    """Where each event is, likeliest first. Every field is an array with one row for each event.

    An event that is unfamiliar, or no fault, gets no place: its names are "", its probabilities 0, its distance NaN.
    The distances, the resistance and the current hold if the fault is on these lines, however unlikely that is.

    Attributes:
        zones: (event, rank), the likeliest zones' names; `zone_probability` holds their probabilities.
        lines: (event, rank), the likeliest lines' names; `line_probability` holds theirs.
        distance_km: along the lines from the grid, to the point on the likeliest line.
        fault_types: the type of each event.
        unfamiliar: it is unlike anything in training; or, from `locate`, nothing in the model fits.
        position: along the likeliest line, from 0 at its first terminal to 1. This and the next six are NaN where the
            locator cannot tell.
        distance_low_km: with `distance_high_km`, the 90% interval of the distance.
        search_km: the least length of line that holds 90% of the probability.
        elsewhere_probability: that it is not on these lines. With the probabilities of all of them it sums to 1.
        resistance_ohm: of the fault with any arc, at the likeliest place. NaN for an open conductor.
        fault_current_a: RMS, likewise.
        events: each event's label. Only `locate` fills this, `stretches` and `assumptions`.
        notes: a tuple of sentences, such as how the readings contradict the model.
        stretches: a tuple of the `Stretch`es to search, likeliest first.
        assumptions: a tuple of sentences: what was taken to be so of the feeder and of the fault, and not measured.

    Example:
        found = model.locate(events, ranks=3)
        print(found.lines[0], found.line_probability[0], found.distance_km[0])
    """

    zones: Labels
    zone_probability: Real
    lines: Labels
    line_probability: Real
    distance_km: Real
    fault_types: Labels
    unfamiliar: Mask
    position: Real = _UNKNOWN
    distance_low_km: Real = _UNKNOWN
    distance_high_km: Real = _UNKNOWN
    search_km: Real = _UNKNOWN
    elsewhere_probability: Real = _UNKNOWN
    resistance_ohm: Real = _UNKNOWN
    fault_current_a: Real = _UNKNOWN
    events: Labels = _UNKNOWN
    notes: np.ndarray = _UNKNOWN
    stretches: np.ndarray = _UNKNOWN
    assumptions: np.ndarray = _UNKNOWN

    def __post_init__(self) -> None:
        nothing = np.fromiter([()] * len(self), object, len(self))
        blanks = {"events": np.full(len(self), ""), "notes": nothing, "stretches": nothing, "assumptions": nothing}
        for item in fields(self):
            if getattr(self, item.name) is _UNKNOWN:
                object.__setattr__(self, item.name, blanks.get(item.name, np.full(len(self), np.nan)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """The events of all the `parts`, in order. They must have equally many ranks."""
        return cls(**{item.name: np.concatenate([getattr(part, item.name) for part in parts]) for item in fields(cls)})

    def __len__(self) -> int:
        return len(self.distance_km)

    def __getitem__(self, events: Any) -> Self:
        """Some of the events, by slice, indices or mask. One index gives a batch of one."""
        if isinstance(events, int | np.integer):
            events = [events]
        return type(self)(**{item.name: getattr(self, item.name)[events] for item in fields(self)})
