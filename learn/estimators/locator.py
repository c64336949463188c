"""The locator: the type first, then one network for each kind of fault, which ranks places and gives the distance."""

import math
from dataclasses import dataclass, field
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ...package.arguments import whole_number
from ...package.arrays import Index, Labels, Mask, Real
from ...package.errors import InputError
from ..features import KINDS, place_features
from ..instruments import METERING, Instruments
from ..location import RANKS, Location
from ..ml.ranking import greatest_first
from ..phasors import Phasors
from ..splits import held_back
from .base import Estimator, Progress, blank, per_event, weights_of
from .expert import BATCH, PlaceExpert, TrainingSet, fit_expert
from .fault_type import TypeClassifier, draw_size
from .interval import search_km
from .line_classes import LineClasses, LineGeometry
from .second_opinion import NOTE, SecondOpinion

MOST_PASSES = 25  # over the training cases: with more, the network overfits a small database
FEWEST_STEPS = 400
QUICK_OUTPUTS = 256  # a network with more outputs than this takes fewer steps, since each is slow
# Of the locator's `steps`, for the expert of each of KINDS.
SHARE_OF_STEPS = {
    "earth": 0.45,
    "two-phase": 0.55,
    "two-phase-earth": 0.8,
    "three-phase": 0.45,
    "open": 0.2,
    "two-phase-open": 0.2,
    "broken": 0.45,
    "cross-country": 0.45,
}
CALIBRATION_SHARE = 0.1  # of the training conditions, kept from the network to calibrate its probabilities


@dataclass(frozen=True, eq=False)
class _PlaceAnswers:
    """What the experts make of some events. One that none of them placed has probabilities of 0."""

    fault_types: Labels
    unfamiliar: Mask
    placed: Mask
    differs: Mask  # from the exact network of training, so that the second opinion answered
    probability: Real  # (event, place)
    distance_km: Real  # (event, place): where on that place it would be
    low_km: Real  # (event,)
    high_km: Real

    def enter(self, rows: Index, expert: PlaceExpert, features: Real, places: LineClasses) -> None:
        """The `expert`'s answers for these rows, from their `features`."""
        probability, distance_km = expert(features, places)
        self.placed[rows] = True
        self.probability[rows] = probability
        self.distance_km[rows] = distance_km
        self.low_km[rows], self.high_km[rows] = expert.interval(probability, distance_km)


@dataclass(eq=False)
class Locator(Estimator):
    """Ranks zones and lines with probabilities, and gives the distance, by a network for each kind of fault.

    Args:
        instruments: the errors that training applies to the exact events.
        hidden: the neurons in each hidden layer.
        steps: of training for one kind of fault, at most.
        seed: of the errors and the training.

    Example:
        cases = Cases(database)
        locator = Locator().fit(
            cases.events, cases.zones, fault_types=cases.fault_types, lines=cases.lines, distance_km=cases.distance_km
        )
        locator.locate(events).lines
    """

    instruments: Instruments = METERING
    hidden: tuple[int, ...] = (64, 64, 64)
    steps: int = 4500
    seed: int = 0

    n_meters_: int = field(init=False, repr=False)
    classes_: Labels = field(init=False, repr=False)
    lines_: Labels = field(init=False, repr=False)
    places_: LineClasses = field(init=False, repr=False)
    geometry_: LineGeometry = field(init=False, repr=False, default_factory=LineGeometry)
    line_length_km_: Real = field(init=False, repr=False, default_factory=lambda: np.empty(0))  # of `lines_`
    types_: TypeClassifier = field(init=False, repr=False)
    experts_: dict[str, PlaceExpert] = field(init=False, repr=False)
    second_opinions_: dict[str, SecondOpinion] = field(init=False, repr=False, default_factory=dict)

    def fit(
        self,
        events: Phasors,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        *,
        fault_types: ArrayLike,
        lines: ArrayLike,
        distance_km: ArrayLike,
        groups: ArrayLike | None = None,
        position: ArrayLike | None = None,
        line_length_km: ArrayLike | None = None,
        networks_drawn: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Learn from exact `events`, and return this estimator. Each other array has a value for each event.

        Args:
            y: the zones.
            sample_weight: how common each event is.
            fault_types: such as "AG". Events of type "none" teach only the type.
            lines: the faulted lines.
            distance_km: along the lines from the grid.
            groups: the operating conditions, so that whole ones are kept to calibrate the probabilities.
            position: along the line, from its first terminal; NaN at a bus. Without it, `locate` gives no position.
            line_length_km: of the faulted line. Without it, `locate` gives no length to search.
            networks_drawn: whether the events come from many networks, drawn from [uncertainty]. If not, a second
                opinion is trained too, which answers for events that do not fit their one exact network.
            progress: called with the steps done and their total.
        """
        rng = self._begin_fit(events)
        faults = np.flatnonzero(per_event(events, "fault_types", fault_types) != "none")
        if not len(faults):
            raise InputError("None of the events is a fault, so there is nothing to locate. Add faults to the study.")
        self.classes_, zone = np.unique(per_event(events, "y", y)[faults], return_inverse=True)
        self.lines_, line = np.unique(per_event(events, "lines", lines)[faults], return_inverse=True)
        distance = per_event(events, "distance_km", distance_km)[faults].astype(float)
        self.places_, place = LineClasses.of(line, zone, distance)
        offset = self.places_.offset_of(place, distance)
        unknown = np.full(len(events), np.nan)
        position = per_event(events, "position", unknown if position is None else position)
        self.geometry_ = LineGeometry.of(self.places_, place, distance, position[faults].astype(float))
        length_km = per_event(events, "line_length_km", unknown if line_length_km is None else line_length_km)
        self.line_length_km_ = length_km[faults][np.unique(line, return_index=True)[1]]
        weights = weights_of(events, sample_weight)
        self.types_ = TypeClassifier(self.instruments, seed=self.seed).fit(events, fault_types, weights)
        kinds, rolls = self.types_.route(events, rng)
        conditions = None if groups is None else per_event(events, "groups", groups)
        calibrating = held_back(events, conditions, CALIBRATION_SHARE, rng)

        self.experts_, self.second_opinions_ = {}, {}
        present = [kind for kind in np.unique(kinds[faults]) if kind >= 0 and KINDS[kind] in self.types_.familiar_]
        for done, kind in enumerate(present):
            own = np.flatnonzero(kinds[faults] == kind)
            rows = faults[own]
            cases = TrainingSet(
                kind,
                events[rows],
                rolls[rows],
                place[own],
                offset[own],
                distance[own],
                weights[rows],
                calibrating[rows],
                self.types_.familiar_[KINDS[kind]].per_unit,
                self.instruments,
            )

            def advance(step: int, steps: int, done: int = done) -> None:
                if progress:
                    progress(100 * done + 100 * step // steps, 100 * len(present))

            size = draw_size(cases.events) // 2
            expert = self.experts_[KINDS[kind]] = fit_expert(
                cases,
                self.places_,
                hidden=self.hidden,
                steps=self._steps(kind, int(cases.learning.sum()), self.places_.output_count),
                size=size,
                calibration_size=size,
                seed=self.seed,
                rng=rng,
                progress=advance,
            )
            if not networks_drawn:
                self.second_opinions_[KINDS[kind]] = SecondOpinion.of(expert, cases, self.places_, self.seed)
        return self

    def locate(self, events: Phasors, ranks: int = RANKS) -> Location:
        """The `ranks` likeliest zones and lines of each of the `events`, or as many as training met."""
        ranks = whole_number(ranks, "ranks", least=1)
        return Location.joined([self._locate(chunk, ranks) for chunk in self._chunks(events)])

    def predict(self, events: Phasors) -> Labels:
        """The zone of each of the `events`; "" (or -1, for numbered zones) for one that is unfamiliar or no fault."""
        return self.locate(events, ranks=1).zones[:, 0]

    def unfamiliar(self, events: Phasors) -> Mask:
        """True for each of the `events` that is unlike anything in training."""
        return self.types_.unfamiliar(events)

    def _ask_experts(self, events: Phasors) -> _PlaceAnswers:
        count, place_count = len(events), len(self.places_)
        answers = _PlaceAnswers(
            fault_types=self.types_.predict(events),
            unfamiliar=np.zeros(count, bool),
            placed=np.zeros(count, bool),
            differs=np.zeros(count, bool),
            probability=np.zeros((count, place_count), np.float32),
            distance_km=np.full((count, place_count), np.nan, np.float32),
            low_km=np.full(count, np.nan),
            high_km=np.full(count, np.nan),
        )
        for group in self.types_.groups(events, answers.fault_types):
            answers.unfamiliar[group.rows] = group.unfamiliar
            if group.kind >= 0 and (expert := self.experts_.get(KINDS[group.kind])):
                features = place_features(group.changes, group.kind, group.roll, self.instruments.synchronised)
                features, rows = features[~group.unfamiliar], group.rows[~group.unfamiliar]
                answers.enter(rows, expert, features, self.places_)
                if second := self.second_opinions_.get(KINDS[group.kind]):
                    differs = second.overrules(features, answers.probability[rows], self.places_)
                    answers.differs[rows] = differs
                    answers.enter(rows[differs], second.expert, features[differs], self.places_)
        return answers

    def _locate(self, events: Phasors, ranks: int) -> Location:
        places, answers = self.places_, self._ask_experts(events)
        placed, by_place = answers.placed, answers.probability
        by_zone = by_place @ (places.zone[:, None] == np.arange(len(self.classes_))).astype(np.float32)
        zones, zone_probability = greatest_first(by_zone, ranks)
        by_line = by_place
        if len(places) > len(self.lines_):
            by_line = np.add.reduceat(by_place, np.searchsorted(places.line, np.arange(len(self.lines_))), axis=1)
        lines, line_probability = greatest_first(by_line, ranks)
        place = lines[:, 0] if by_line is by_place else (by_place * (places.line == lines[:, :1])).argmax(axis=1)
        distance_km = answers.distance_km[np.arange(len(events)), place].astype(float)
        nearest_km, farthest_km = places.span_km
        return Location(
            zones=np.where(placed[:, None], self.classes_[zones], blank(self.classes_)),
            zone_probability=np.minimum(zone_probability, 1),
            lines=np.where(placed[:, None], self.lines_[lines], blank(self.lines_)),
            line_probability=np.minimum(line_probability, 1),
            distance_km=distance_km,
            fault_types=answers.fault_types,
            unfamiliar=answers.unfamiliar,
            position=self.geometry_.position(place, distance_km),
            distance_low_km=np.minimum(np.maximum(answers.low_km, nearest_km), distance_km),
            distance_high_km=np.maximum(np.minimum(answers.high_km, farthest_km), distance_km),
            search_km=np.where(placed, search_km(by_line, self.line_length_km_), np.nan),
            elsewhere_probability=np.where(placed, 0.0, 1.0),
            notes=np.fromiter([(), (NOTE,)], object)[answers.differs.astype(int)],
        )

    def _steps(self, kind: int, cases: int, outputs: int) -> int:
        """Fewer for a small database, and for a feeder of so many lines that each step is slow."""
        allowed = math.ceil(SHARE_OF_STEPS[KINDS[kind]] * self.steps)
        useful = min(MOST_PASSES * cases // BATCH, math.ceil(allowed * math.sqrt(QUICK_OUTPUTS / outputs)))
        return min(allowed, max(FEWEST_STEPS, useful))
