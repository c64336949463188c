"""Where to add meters: one at a time, each where it ends the most doubt."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ...formats.files import PathLike
from ...package.arguments import callback, whole_number
from ...package.arrays import Real
from ...simulate import Study, load_study
from ...simulate.study.meters import find_meters
from ...simulate.study.reader import about
from ...simulate.sweep.plan import Plan
from ..estimators.base import Progress
from ..instruments import METERING, InstrumentsLike, instruments_for
from .sections import cut_sections, meter_name
from .survey import affordable_conditions, survey, with_spans

SECTION_WORTH = 0.1  # of a point of zone accuracy: it decides once the zones are nearly sure


@dataclass(frozen=True)
class PlacementStep:
    """The estimated share of faults, by length of line, that a locator puts in the right zone and section."""

    meter: str | None  # the one added; None for the study as it stands
    bus: str | None
    zone_accuracy: float | None  # None where the feeder has no zones
    section_accuracy: float


@dataclass(frozen=True, eq=False)
class Placement:
    """What `place_meters` found. `steps` begins with the study as it stands, and has one more for each meter.

    Attributes:
        study: with the meters added, ready to simulate.
        candidates: how many places were tried for a meter.
        sections: how many sections of line the estimate tells apart.
        lines: how many lines take faults: as many as `sections`, except on a large feeder.
    """

    study: Study
    steps: tuple[PlacementStep, ...]
    candidates: int
    sections: int
    lines: int

    @property
    def added(self) -> tuple[str, ...]:
        """The new meters in the order of their choice, as a study names them."""
        return tuple(step.meter for step in self.steps if step.meter is not None)


def place_meters(
    study: Study | PathLike, count: int, *, instruments: InstrumentsLike | None = None, progress: Progress | None = None
) -> Placement:
    """Add meters to a study one at a time, each where it raises the estimated accuracy of a locator most.

    Faults fall anywhere on the study's lines, over the whole span of its resistances and conditions.

    Args:
        study: a `Study`, or the path of a study file or of a database.
        count: how many meters to add, at most. It stops once no other helps.
        instruments: of every meter: "protection", "metering", "exact" or an `Instruments`. By default those of the
            study's [uncertainty]; without that table, metering.
        progress: called with the work done and its total.

    Returns:
        A `Placement`: the meters `added`, the estimates after each in `steps`, and the `study` with them in it.

    Example:
        found = place_meters("study.toml", 3)
        print(found.added, found.steps[-1].zone_accuracy)
    """
    count = whole_number(count, "the number of meters", least=1)
    if not isinstance(study, Study):
        with about(study):
            return place_meters(load_study(study), count, instruments=instruments, progress=progress)
    instruments = instruments_for(study, METERING, instruments)
    sections = cut_sections(Plan(with_spans(study)))
    spans = with_spans(study, affordable_conditions(study, sections))
    taken = {(meter.part.name, meter.end) for meter in find_meters(study.circuit, study.meters)}
    heads = zip(sections.heads.tolist(), sections.head_ends.tolist(), strict=True)
    free = [(line, end) for line, end in heads if (study.circuit.lines[line].name, end) not in taken]
    meters = study.meters + tuple(meter_name(study, *head) for head in free)
    likelihoods = survey(replace(spans, meters=meters), sections, len(study.meters), instruments, callback(progress))
    totals = np.sum([(each.weights @ each.has_zone, each.weights.sum()) for each in likelihoods], axis=0)

    def accuracies(tried: Sequence[int | None]) -> Real:
        return np.sum([each.hits(chosen, tried) for each in likelihoods], axis=0) / np.maximum(totals, 1e-30)

    def step(meter: str | None, bus: str | None, zone: float, section: float) -> PlacementStep:
        return PlacementStep(meter, bus, float(zone) if totals[0] else None, float(section))

    chosen = list(range(len(study.meters)))
    left = list(range(len(study.meters), len(meters)))
    worth = (1, SECTION_WORTH)
    best = accuracies([None])[0]
    steps = [step(None, None, *best)]
    while left and len(steps) <= count:
        scores = accuracies(left)
        winner = int(np.argmax(scores @ worth))
        if scores[winner] @ worth <= best @ worth:
            break
        best = scores[winner]
        chosen.append(left.pop(winner))
        line, end = free[chosen[-1] - len(study.meters)]
        bus = study.circuit.buses[study.circuit.lines[line].terminals[end].bus]
        steps.append(step(meters[chosen[-1]], bus.name, *best))
    placed = replace(study, meters=tuple(meters[index] for index in chosen))
    return Placement(placed, tuple(steps), len(free), len(sections.heads), int((sections.of_line >= 0).sum()))
