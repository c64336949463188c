"""Switching that nobody declared: a tie that was closed, with or without a line opened in its place."""

from collections.abc import Callable
from contextlib import suppress
from functools import cached_property

import numpy as np

from ....package.errors import InputError
from ....simulate.study.keys import Switching
from ..evidence.readings import Readings
from ..model.state import SwitchedFeeder
from ..model.switching import Reswitching, reswitchings, with_changes
from .explanations import Explainer, Explanation

UNDECLARED = 0.05  # how often the feeder is in any such state, beside 1 for the declared ones
MOST_STATES = 24
# Each state needs an ensemble of its own. So the more buses that they have together, the worse the declared state must
# fit before they are tried.
FEW_BUSES, MANY_BUSES, MOST_BUSES = 500, 2000, 4000
LEAST_POORNESS = 0.25


class UndeclaredSwitching:
    """The states near `usual`, which `feeder` is in. Each is set up only once an event calls for it."""

    def __init__(
        self, feeder: SwitchedFeeder, usual: Switching, explainer_of: Callable[[SwitchedFeeder], Explainer]
    ) -> None:
        self._feeder, self._usual, self._explainer_of = feeder, usual, explainer_of

    def explanations(self, readings: Readings, poorness: float) -> list[Explanation]:
        """`poorness` is that of the declared state's fit. A state that fits poorly itself explains nothing."""
        if poorness < LEAST_POORNESS or poorness < self._poorness_needed:
            return []
        found = []
        for change, explainer in self._explainers.items():
            with suppress(InputError):  # it cannot carry the measured load, or leaves a sag's bus dead
                posterior = explainer.as_described(readings)
                if not posterior.fits_poorly:
                    found.append(Explanation(posterior, UNDECLARED / len(self._explainers), _note(change)))
        return found

    @cached_property
    def _changes(self) -> list[Reswitching]:
        return reswitchings(self._feeder, min(MOST_STATES, MOST_BUSES // len(self._feeder.circuit.buses)))

    @property
    def _poorness_needed(self) -> float:
        buses = len(self._changes) * len(self._feeder.circuit.buses)
        return float(np.interp(buses, (FEW_BUSES, MANY_BUSES), (LEAST_POORNESS, 1.0)))

    @cached_property
    def _explainers(self) -> dict[Reswitching, Explainer]:
        circuit, explainers = self._feeder.circuit, {}
        for change in self._changes:
            with suppress(InputError):  # a state with no load flow is not one that the feeder was in
                feeder = SwitchedFeeder(circuit, with_changes(self._usual, change.opened, [change.tie]))
                explainers[change] = self._explainer_of(feeder)
        return explainers


def _note(change: Reswitching) -> str:
    opened = "".join(f', and "{name}" or a line near it open' for name in change.opened)
    return (
        f'The readings fit better in another switch state, such as with "{change.tie}" closed{opened}. The place '
        "allows for that, but its distances are as declared. Give the switches' state with --open and --close."
    )
