"""Solving faults on every section with a meter at every candidate, and fitting each type's likelihood to them."""

from collections.abc import Mapping
from dataclasses import fields, replace
from typing import Any

import numpy as np

from ...package.errors import InputError
from ...package.fault_types import BY_NAME
from ...simulate import Study, stream
from ...simulate.study.values import Range
from ...simulate.sweep.plan import Plan
from ..estimators.base import Progress
from ..features import PerUnit
from ..instruments import Instruments
from ..phasors import ARRAYS, Phasors
from .likelihood import CaseLabels, TypeLikelihood, meter_features
from .sections import SAMPLES, PlacementSections

CONDITIONS, MOST_CONDITIONS = 50, 400  # for each switch state: a small feeder can afford more
QUICK_READINGS = 4_000_000  # cases times meters, which take a few seconds
TESTING = 5  # one condition in this many
READINGS_PER_BATCH = 200_000  # cases times meters, solved at a time
# The features of this many are held at once, in about 600 MB. A larger sweep is solved again for each few types.
MOST_READINGS = 36_000_000
ERROR_DRAWS = 2000  # each case takes one at random: drawing its own would take longer than solving it
LABELS = ("line_index", "switching_index", "condition_index", "distance_km")

CaseArrays = dict[str, np.ndarray]


def affordable_conditions(study: Study, sections: PlacementSections) -> int:
    """More conditions bring the estimates nearer to a trained locator's scores."""
    count = len(sections.heads)
    readings = SAMPLES * count * len(study.faults.types) * len(study.conditions.switching) * (count + len(study.meters))
    return min(max(QUICK_READINGS // readings, CONDITIONS), MOST_CONDITIONS)


def with_spans(study: Study, count: int = CONDITIONS) -> Study:
    """Each swept list of numbers becomes the range that it spans, and a table of conditions a sample of its rows.

    Every place is swept, in `count` conditions; events and waveforms go.
    """

    def drawn(value: Any) -> Any:
        if isinstance(value, Mapping):
            return {name: drawn(each) for name, each in value.items()}
        return Range(min(value), max(value)) if isinstance(value, tuple) and len(value) > 1 else value

    def spanned(table: Any) -> Any:
        names = [item.name for item in fields(table) if item.metadata["form"].startswith("value")]
        return replace(table, **{name: drawn(getattr(table, name)) for name in names})

    conditions = replace(spanned(study.conditions), count=count)
    if conditions.table:
        rows = np.random.default_rng(study.seed).integers(max(map(len, conditions.table.values())), size=count)
        table = {name: tuple(column[row] for row in rows) for name, column in conditions.table.items()}
        conditions = replace(conditions, count=1, table=table)
    faults = replace(spanned(study.faults), position=Range(0.0, 1.0), repeats=1, per_condition=None, shares=None)
    return replace(study, conditions=conditions, faults=faults, events=None, waveforms=None, voltages=())


def survey(
    study: Study, sections: PlacementSections, present: int, instruments: Instruments, progress: Progress
) -> list[TypeLikelihood]:
    """A likelihood for each type of fault. The first `present` of the study's meters are there already."""
    lines = np.flatnonzero(sections.weight_km)
    names = tuple(study.circuit.lines[line].name for line in lines)
    repeats = max(1, round(SAMPLES * len(sections.heads) / len(lines)))
    study = replace(study, faults=replace(study.faults, buses=(), lines=names, voltage_kv=None, repeats=repeats))
    per_unit, case_count = _per_unit(study), Plan(study).case_count
    passes = min(-(-case_count * len(study.meters) // MOST_READINGS), len(study.faults.types))
    ones = np.ones((ERROR_DRAWS, len(study.meters), 3), np.complex64)
    errors = instruments.measure(Phasors(ones, ones, ones, ones), np.random.default_rng(study.seed))  # as factors
    likelihoods = []
    for done, types in enumerate(np.array_split(study.faults.types, passes)):
        rngs = {name: np.random.default_rng([study.seed, BY_NAME[name].code]) for name in types.tolist()}
        pieces: dict[str, list[CaseArrays]] = {name: [] for name in rngs}
        solved = 0
        for batch in stream(study, max(1, READINGS_PER_BATCH // len(study.meters))):
            for name, rng in rngs.items():
                if len(rows := np.flatnonzero((batch["fault_type"] == BY_NAME[name].code) & (batch["settled"] != 0))):
                    drawn = errors[rng.integers(len(errors), size=len(rows))]
                    events = Phasors(*(batch[array][rows] * getattr(drawn, array) for array in ARRAYS))
                    own, others = meter_features(events, per_unit, name, present)
                    pieces[name].append({"own": own, "others": others} | {key: batch[key][rows] for key in LABELS})
            solved += len(batch["settled"])
            progress(done * case_count + solved, passes * case_count)
        likelihoods += filter(None, (_likelihood(own, sections) for own in pieces.values() if own))
    if not likelihoods:
        raise InputError("too few faults settled to compare meters. Narrow the study's conditions.")
    return likelihoods


def _per_unit(study: Study) -> PerUnit:
    """From one condition of each switch state."""
    conditions = replace(study.conditions, count=1, table=None)
    batches = list(stream(replace(study, conditions=conditions, faults=replace(study.faults, repeats=1))))
    return PerUnit.of(Phasors(*(np.concatenate([batch[name] for batch in batches]) for name in ARRAYS)))


def _likelihood(pieces: list[CaseArrays], sections: PlacementSections) -> TypeLikelihood | None:
    """Of one type. The `pieces` are emptied, to free their memory."""
    cases = {name: np.concatenate([piece.pop(name) for piece in pieces]) for name in ("own", "others", *LABELS)}
    return TypeLikelihood.of(cases["own"], cases["others"], _labels(cases, sections))


def _labels(cases: CaseArrays, sections: PlacementSections) -> CaseLabels:
    section = sections.of_line[cases["line_index"]]
    return CaseLabels(
        place=section + len(sections.heads) * cases["switching_index"],
        section=section,
        zone=sections.zones[section],
        distance_km=cases["distance_km"],
        weight=sections.weight_km[cases["line_index"]],
        testing=cases["condition_index"] % TESTING == 0,
    )
