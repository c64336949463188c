"""The part of a locator that places faults of one kind, and its training."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ...package.arrays import Index, Mask, Real
from ..features import Changes, PerUnit, place_features
from ..instruments import Instruments
from ..ml.calibration import Calibration
from ..ml.network import NeuralNetwork
from ..ml.scaling import Whitening
from ..phasors import Phasors
from .base import Progress, pick
from .interval import DistanceInterval
from .line_classes import LineClasses

BATCH = 512  # cases in each step of training
LEARNING_RATE = 0.02
EXACT_LEARNING_RATE = 0.008  # exact readings hold finer detail, which large steps jump over
MOST_SCORES = 2_000_000  # cases times places, to calibrate on
# The features are scaled by how well they tell apart these many stretches of line, and levels of resistance.
FEWEST_STRETCHES = 64
RESISTANCE_LEVELS = 16


@dataclass(frozen=True, eq=False)
class PlaceExpert:
    """What locates faults of one kind."""

    whitening: Whitening
    network: NeuralNetwork  # its outputs are those of LineClasses
    calibration: Calibration
    interval: DistanceInterval = field(default_factory=DistanceInterval)

    def __call__(self, features: Real, places: LineClasses) -> tuple[Real, Real]:
        """Each (event, place): its probability, and the distance in km at which the fault would be on it."""
        output = self.network(self.whitening(features))
        return self.calibration(output[:, : len(places)]), places.distances_km(output[:, len(places) :])


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """The training cases of one kind, and how they are read."""

    kind: int
    events: Phasors  # exact
    roll: Index
    place: Index
    offset: Real  # along the place, from -1 to 1
    distance_km: Real
    weight: Real
    calibrating: Mask
    per_unit: PerUnit
    instruments: Instruments
    alter: Callable[[Changes, int, np.random.Generator], Changes] | None = None  # adds errors beyond the instruments'

    @property
    def learning(self) -> Mask:
        return self.calibrating if self.calibrating.all() else ~self.calibrating

    def examples(self, among: Mask, size: int, rng: np.random.Generator) -> tuple[Real, Index]:
        """The features of `size` of the cases, with fresh errors, and their rows."""
        rows = pick((self.weight + 1e-6) * among, size, rng)
        changes = self.per_unit.changes(self.instruments.measure(self.events[rows], rng), self.roll[rows])
        if self.alter:
            changes = self.alter(changes, self.kind, rng)
        return place_features(changes, self.kind, self.roll[rows], self.instruments.synchronised), rows


def fit_expert(
    cases: TrainingSet,
    places: LineClasses,
    *,
    hidden: Sequence[int],
    steps: int,
    size: int,
    calibration_size: int,
    seed: int,
    rng: np.random.Generator,
    progress: Progress | None = None,
) -> PlaceExpert:
    """Train `hidden` layers for `steps` batches, on `size` readings at a time; then calibrate on `calibration_size`."""
    from ..ml.optimiser import fit_network, place_loss

    def draw() -> tuple[Any, ...]:
        features, rows = cases.examples(cases.learning, size, rng)
        place = cases.place[rows]
        return whitening(features), place, places.position_output[place], cases.offset[rows]

    count = len(places)
    whitening = _fit_whitening(cases, count, *cases.examples(cases.learning, size, rng))
    widths = [count, places.output_count - count]  # of the scores, and of the positions
    network = fit_network(
        draw,
        [whitening.axes.shape[1], *hidden, places.output_count],
        steps,
        loss=lambda output, *targets: place_loss(*output.split_with_sizes(widths, dim=1), *targets),
        batch=BATCH,
        rate=EXACT_LEARNING_RATE if cases.instruments.exact else LEARNING_RATE,
        activation="silu",
        seed=seed,
        watch=(lambda step, _: progress(step, steps)) if progress else None,
    )
    if not cases.calibrating.any():
        return PlaceExpert(whitening, network, Calibration())
    features, rows = cases.examples(cases.calibrating, min(calibration_size, MOST_SCORES // count), rng)
    output = network(whitening(features))
    scores, distances_km = output[:, :count], places.distances_km(output[:, count:])
    calibration = Calibration.of(scores, cases.place[rows])
    interval = DistanceInterval.of(calibration(scores), distances_km, cases.place[rows], cases.distance_km[rows])
    return PlaceExpert(whitening, network, calibration, interval)


def _fit_whitening(cases: TrainingSet, place_count: int, features: Real, rows: Index) -> Whitening:
    cuts = math.ceil(FEWEST_STRETCHES / place_count)  # few places are cut up, to show which way distance runs
    stretch = cuts * cases.place[rows] + np.clip((cases.offset[rows] + 1) / 2 * cuts, 0, cuts - 1).astype(int)
    loop_resistance = features[:, 0]
    level = np.argsort(np.argsort(loop_resistance)) * RESISTANCE_LEVELS // len(features)
    # Instrument errors blur the directions of least spread. Without errors, those identify the operating
    # condition, and must not be magnified.
    least_spread, floor = (0.02, 5e-4) if cases.instruments.exact else (1e-3, 3e-3)
    whitening = Whitening.of(features, least_scale=1e-3, least_spread=least_spread)
    return whitening.discriminating(features, [stretch, level], floor)
