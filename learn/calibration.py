"""From a network's scores to probabilities that are right as often as they claim."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ..feeders.arrays import Index, Real
from .network import softmax

COLDEST, HOTTEST = 0.8, 20.0


@dataclass(frozen=True)
class Temperatures:
    """Above 1, each flattens the probabilities.

    There are two, since a network tends to be too shy between neighbouring lines and too bold between branches.
    """

    place: float = 1.0
    zone: float = 1.0

    @classmethod
    def of(cls, scores: Real, truth: Index, zone: Index) -> Self:
        """Fitted to the `scores`, (case, place), of cases kept from training. `zone` gives each place's."""
        fitted = cls()
        for _ in range(2):
            fitted = fitted._balanced("place", lambda each: _boast(each(scores, zone), truth))
            if zone.any():
                fitted = fitted._balanced("zone", lambda each: _boast(by_zone(each(scores, zone), zone), zone[truth]))
        return fitted

    def __call__(self, scores: Real, zone: Index) -> Real:
        """The probability of each place."""
        probability = softmax(scores / self.place)
        zones = np.maximum(by_zone(probability, zone), 1e-20)
        return probability * (softmax(np.log(zones) / self.zone) / zones)[:, zone]

    def _balanced(self, name: str, boast: Callable[[Self], float]) -> Self:
        low, high = COLDEST, HOTTEST
        for _ in range(8):
            middle = (low * high) ** 0.5
            low, high = (middle, high) if boast(replace(self, **{name: middle})) > 0 else (low, middle)
        return replace(self, **{name: (low * high) ** 0.5})


def by_zone(probability: Real, zone: Index) -> Real:
    """(case, place) -> (case, zone)."""
    return probability @ (zone[:, None] == np.arange(zone.max() + 1)).astype(np.float32)


def _boast(probability: Real, truth: Index) -> float:
    """How much more often the likeliest class claims to be right than it is. No count of successes proves certainty."""
    right = (np.sum(probability.argmax(axis=1) == truth) + 0.5) / (len(truth) + 1)
    return float(probability.max(axis=1).mean() - right)
