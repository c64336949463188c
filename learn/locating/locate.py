"""`locate`: the public call."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from ...feeders.reading import BUILT_IN, SUFFIXES
from ...package.arguments import callback, whole_number
from ...package.errors import InputError
from ...simulate.study.checking import name_list
from ...simulate.study.keys import Study
from ...simulate.study.primary import head_meters
from ...simulate.study.reader import load_study, make_study
from ...simulate.study.zones import bus_zones, line_zones, zone_names
from ..location import RANKS, Location
from .answer import Answer
from .finder import FaultFinder
from .inference.posterior import EVEN_ODDS
from .model.switching import with_changes
from .sources import EventReader, together

SCALARS = (
    "distance_km",
    "position",
    "distance_low_km",
    "distance_high_km",
    "search_km",
    "elsewhere_probability",
    "resistance_ohm",
    "fault_current_a",
)


def locate(
    study: Any,
    readings: Any,
    ranks: int = RANKS,
    *,
    table: Any = None,
    open: Sequence[str] | str = (),
    close: Sequence[str] | str = (),
    progress: Callable[[int, int], None] | None = None,
) -> Location:
    """Place faults from the network's model, with no training. docs/locate.md gives the method.

    Args:
        study: a `Study`, a study file or a database, which says where faults may be, of what types and resistances,
            and how wrong the model may be; or a bare feeder, for every line of its primary and the defaults.
        readings: `Phasors` in the order of the study's meters; a record or its path; a dict from meter to record,
            for one event; a folder of records; a table with a row for each reading, as a DataFrame or a path; or a
            list of any of those.
        ranks: how many lines and zones to list for each event.
        table: a table of further readings of the same events, such as sags beside a record.
        open: switches, lines or transformers that are open today, beyond the study's switch state.
        close: those that are closed today.
        progress: called with the events done and the events in all.

    Returns:
        A `Location` with a row for each event. In a study of buses alone, its `lines` are buses.

    Raises:
        InputError: if a reading is malformed or names nothing on the feeder, or a record's meter is not obvious.

    Example:
        found = locate("Master.dss", "relay.cfg")
        print(found.lines[0], found.line_probability[0], found.distance_low_km[0], found.distance_high_km[0])
    """
    ranks = whole_number(ranks, "ranks", least=1)
    finder = FaultFinder(switched(study_for_locating(study), open, close))
    reader = EventReader(finder.study, finder.feeders[0].instrumented)
    events = reader.events(readings)
    if table is not None:
        events = together(events, reader.of_table(table))
    return location_of(finder.answers(events, callback(progress)), finder, ranks)


def study_for_locating(given: Any, **keys: Any) -> Study:
    """A bare feeder is read with `keys`, and measured at the head of its primary."""
    if isinstance(given, Study):
        return given
    is_path = isinstance(given, str | PathLike)
    if is_path and str(given).lower() not in BUILT_IN and Path(given).suffix.lower() not in SUFFIXES:
        if stated := [key for key, value in keys.items() if value]:
            raise InputError(f"{stated[0]} is for a feeder. A study has a key of that name.")
        return load_study(given)
    study = make_study(Path(given) if is_path and not isinstance(given, str) else given, **keys)
    return replace(study, meters=study.circuit.meters or head_meters(study.circuit))


def switched(study: Study, opened: Sequence[str] | str, closed: Sequence[str] | str) -> Study:
    """With today's switching on top of the study's first switch state."""
    opened, closed = name_list(opened, "open"), name_list(closed, "close")
    if not opened and not closed:
        return study
    today = with_changes(study.conditions.switching[0], opened, closed)
    return replace(study, conditions=replace(study.conditions, switching=(today,)))


def location_of(answers: Sequence[Answer], finder: FaultFinder, ranks: int) -> Location:
    study, spans = finder.study, finder.spans
    places = study.circuit.buses if spans.of_buses else study.circuit.lines
    studied = np.unique(spans.place[spans.inside])
    by_place = np.array([answer.place_probability[studied] for answer in answers]).reshape(-1, len(studied))
    topologies = [feeder.topology for feeder in finder.feeders]
    zones = zone_names(study.circuit)
    zone_of = (bus_zones(study) if spans.of_buses else line_zones(study, topologies))[studied]
    lines, line_probability = _ranked([places[row].name for row in studied], by_place, ranks)
    zones, zone_probability = _ranked(zones, by_place @ (zone_of[:, None] == np.arange(len(zones))), ranks)
    return Location(
        zones=zones,
        zone_probability=zone_probability,
        lines=lines,
        line_probability=line_probability,
        fault_types=np.array([answer.fault_type for answer in answers], str),
        unfamiliar=np.array([answer.elsewhere.unexplained > EVEN_ODDS for answer in answers], bool),
        events=np.array([answer.event.label for answer in answers], str),
        notes=_objects([answer.notes for answer in answers]),
        stretches=_objects([answer.stretches for answer in answers]),
        assumptions=_objects([answer.assumptions for answer in answers]),
        **{name: np.array([getattr(answer, name) for answer in answers], float) for name in SCALARS},
    )


def _ranked(names: Sequence[str], probability: np.ndarray, ranks: int) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(-probability, axis=1, kind="stable")[:, :ranks]
    named = np.where(probability.any(axis=1, keepdims=True), np.array(names, str)[order], "")
    return named, np.take_along_axis(probability, order, axis=1)


def _objects(rows: Sequence[tuple]) -> np.ndarray:
    return np.fromiter(rows, object, len(rows))
