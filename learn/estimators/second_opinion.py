"""A check on a locator that was trained on one exact network.

Such a locator tells branches apart by details of a part in a thousand. A real feeder differs from its model by some
percent, and the same details then point to a place that may be tens of kilometres out. So a second, small network is
trained on the same cases, with their readings altered as a real feeder would alter them. It learns only the broad
facts, such as the loop's reactance. It answers in place of the first wherever it rules out the first's places, and
wherever a detector, which has learned to tell the altered readings from the exact network's, takes them for altered.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ...package.arrays import Complex, Mask, Real
from ..features import LOOPS, Changes, faulted_loops
from ..instruments import ERROR_FIELDS, PROTECTION
from ..ml.network import NeuralNetwork
from ..ml.scaling import Whitening
from .expert import PlaceExpert, TrainingSet, fit_expert
from .fault_type import draw_size
from .line_classes import LineClasses

NOTE = "These readings do not fit the exact network of training, so this answer allows for a feeder that differs."
HIDDEN, STEPS, MOST_READINGS = (32, 32), 250, 24_000  # broad facts need only a small network
CALIBRATION_READINGS = 4000
DETECTOR_HIDDEN, DETECTOR_STEPS = (32,), 150
MISTAKEN_SHARE = 0.0005  # of the exact network's own events fail each of the two tests, at most
MOST_AGREEMENT = 0.3  # asked of any answer, however well the two agree in training

# Standard deviations, chosen to match the defaults of [uncertainty].
SOURCE_ERROR = 0.10  # of the impedance behind the meters
REACTANCE_ERROR = 0.05  # of the lines in the faulted loop, with the earth's return
LOAD_RESPONSE = 0.5  # of the load's current times the sag: how far loads may be from keeping their impedance
COUPLING_ERROR = 0.1  # of each change, times the share by which it falls short of its meter's greatest
UNBALANCE_PU = 0.002  # of the voltages before the fault


@dataclass(frozen=True, eq=False)
class SecondOpinion:
    """For faults of one kind."""

    expert: PlaceExpert
    whitening: Whitening
    detector: NeuralNetwork  # its outputs score the exact network, and then one that differs
    most_lead: float  # of the second score over the first, for an event of the exact network
    least_agreement: float

    @classmethod
    def of(cls, first: PlaceExpert, exact: TrainingSet, places: LineClasses, seed: int) -> Self:
        """To go with the `first` expert, which was trained on the `exact` cases."""
        from ..ml.optimiser import fit_network

        rng = np.random.default_rng([seed, 3, exact.kind])
        size = min(draw_size(exact.events) // 2, MOST_READINGS)
        errors = {name: max(getattr(exact.instruments, name), getattr(PROTECTION, name)) for name in ERROR_FIELDS}
        altered = replace(exact, instruments=replace(exact.instruments, **errors), alter=as_built)
        expert = fit_expert(
            altered,
            places,
            hidden=HIDDEN,
            steps=STEPS,
            size=size,
            calibration_size=min(size, CALIBRATION_READINGS),
            seed=seed,
            rng=rng,
        )

        features = np.vstack([each.examples(exact.learning, size // 2, rng)[0] for each in (exact, altered)])
        whitening = Whitening.of(features, least_scale=1e-3, least_spread=1e-3)
        examples = whitening(features), np.repeat([0, 1], size // 2)
        sizes = [features.shape[1], *DETECTOR_HIDDEN, 2]
        detector = fit_network(lambda: examples, sizes, DETECTOR_STEPS, rate=0.02, activation="silu", seed=seed)
        held_back = exact.calibrating if exact.calibrating.any() else exact.learning
        usual, _ = exact.examples(held_back, size // 2, rng)
        most_lead = np.quantile(_leads(detector, whitening(usual)), 1 - MISTAKEN_SHARE)
        least_agreement = np.quantile(_agreement(first(usual, places)[0], expert(usual, places)[0]), MISTAKEN_SHARE)
        return cls(expert, whitening, detector, max(float(most_lead), 0), min(float(least_agreement), MOST_AGREEMENT))

    def overrules(self, features: Real, first_probability: Real, places: LineClasses) -> Mask:
        """(event,), from the events' place_features and the first expert's probabilities, (event, place)."""
        looks_altered = _leads(self.detector, self.whitening(features)) > self.most_lead
        agreement = _agreement(first_probability, self.expert(features, places)[0])
        return looks_altered | (agreement < self.least_agreement)


def _agreement(first: Real, second: Real) -> Real:
    """(event,): how likely the `second` finds the `first`'s places, over its own likeliest. Both are (event, place)."""
    return np.einsum("ij,ij->i", first, second) / second.max(axis=1)


def _leads(detector: NeuralNetwork, whitened: Real) -> Real:
    scores = detector(whitened)
    return scores[:, 1] - scores[:, 0]


def as_built(changes: Changes, kind: int, rng: np.random.Generator) -> Changes:
    """The `changes` as a feeder that differs from its model might show them. They must have been rolled.

    The faulted loop has Z = V_pre / ΔI, of which −ΔV / ΔI lies behind the meter and V_fault / ΔI ahead of it. With an
    error δZ in those, every change is multiplied by Z / (Z + δZ). The finer details only get noise.
    """
    count = len(changes.dv)

    def normal(*shape: int) -> Real:
        return rng.standard_normal(shape, dtype=np.float32)

    def noise() -> Complex:
        return normal(*changes.dv.shape, 2).view(np.complex64)[..., 0]

    def blurred(change: Complex) -> Complex:
        size = np.abs(change)
        shortfall = 1 - size / (size.max(axis=2, keepdims=True) + 1e-9)
        return change * (1 + COUPLING_ERROR * shortfall * noise())

    loop = faulted_loops(changes, kind)
    z_loop = loop.impedance[:, 0]
    loop_dv = changes.dv[np.arange(count), loop.meter] @ LOOPS[kind][:, 0]
    source_error = SOURCE_ERROR * normal(count)
    z_behind = -loop_dv * z_loop
    x_ahead = (z_loop - z_behind).imag
    z_error = source_error * z_behind + 1j * REACTANCE_ERROR * normal(count) * x_ahead
    scale = (z_loop / (z_loop + z_error))[:, None, None]

    sag = np.abs(changes.dv).max(axis=(1, 2), keepdims=True)
    di = blurred(changes.di * scale) + LOAD_RESPONSE * sag * changes.i_pre * noise()
    dv = blurred(changes.dv * scale * (1 + source_error[:, None, None]))
    return replace(changes, v_pre=changes.v_pre * (1 + UNBALANCE_PU * noise()), dv=dv, di=di)
