"""The page of `locate --report`: the feeder coloured by probability, the stretches to search, and the waves."""

import math
from collections.abc import Sequence

from ...formats.files import PathLike
from ...learn.locating.answer import Answer
from ...package.errors import InputError
from ...simulate.study.keys import Study
from ..map.drawing import figure_size
from ..map.layout import Layout, lay_out
from ..page import Page
from ..record import draw_waves
from .map import close_up_of, draw_map
from .words import (
    Unit,
    assumptions_of,
    details,
    ends_at,
    extent,
    headline,
    is_placed,
    lines_of,
    percent,
    route,
    type_of,
)

MOST_EVENTS = 50
MOST_LISTED = 25  # stretches
SIDE_BY_SIDE = (9.0, 4.8)  # inches


def check_report(path: PathLike, events: int) -> None:
    if events > MOST_EVENTS:
        raise InputError(f"{path}: {events:,} events are past the limit of {MOST_EVENTS} on one page. Use --csv.")


def write_page(answers: Sequence[Answer], study: Study, unit: Unit, path: PathLike, force: bool) -> None:
    check_report(path, len(answers))
    layout = lay_out(study)
    page = Page(f"Fault location on {study.circuit.name}", "From the network's model, allowing for its errors.")
    for answer in answers:
        label = answer.event.label
        page.heading(f"{label}: {headline(answer, unit)}" if label else headline(answer, unit))
        for note in answer.notes:
            page.warning(note)
        if is_placed(answer):
            _add_place(page, answer, layout, unit)
        if answer.event.diagnosis is not None:
            draw_waves(page, answer.event.diagnosis)
    if assumptions := assumptions_of(answers):
        page.heading("What was assumed")
        for assumption in assumptions:
            page.paragraph(assumption)
    page.write(path, force)


def _add_place(page: Page, answer: Answer, layout: Layout, unit: Unit) -> None:
    facts = {
        "fault type": type_of(answer),
        "from the grid": unit(answer.distance_km),
        "of line to search, for 90%": None if math.isnan(answer.search_km) else unit(answer.search_km),
        "that it is elsewhere": percent(answer.elsewhere_probability),
    }
    page.facts({label: value for label, value in facts.items() if value}).paragraph(" ".join(details(answer)))
    caption = "The numbers are those of the stretches below."
    if not layout.is_map:
        caption += " The feeder has no coordinates, so it is drawn as a tree against distance."
    close_up = close_up_of(answer, layout)
    with page.figure(caption, figure_size(layout) if close_up is None else SIDE_BY_SIDE) as figure:
        draw_map(figure, answer, layout, unit, close_up)
    stretches = answer.stretches
    columns = {
        "order": range(1, len(stretches) + 1),
        "probability": [percent(stretch.probability) for stretch in stretches],
        "buses": [route(stretch) for stretch in stretches],
        "from the grid": [extent(stretch, unit) for stretch in stretches],
        "lines": [lines_of(stretch) for stretch in stretches],
        "beyond the device": [stretch.device for stretch in stretches],
        "coordinates": [ends_at(stretch) for stretch in stretches],
    }
    page.table({name: cells for name, cells in columns.items() if any(cells)}, "Where to search", most=MOST_LISTED)
