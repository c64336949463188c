"""An answer in words."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from ...feeders.length_units import KM_PER_UNIT
from ...learn.locating.answer import Answer
from ...learn.locating.inference.posterior import EVEN_ODDS
from ...learn.locating.stretches import Stretch
from ...package.fault_types import BY_NAME

LIKELY_ELSEWHERE = 0.9  # from here on, no stretch is listed
WORTH_SAYING = 0.05
LIKELY_TYPE = 0.5  # below this, no type is named, nor the current and the resistance that go with one
ELSEWHERE = {
    "upstream": "behind the meter or on another feeder",
    "outside": "on a line or at a voltage that is not in the study",
    "no_fault": "no fault at all",
    "unexplained": "no fault in the model fits the readings",
}
TWO_PLACES = "two earth faults at different places"


class Unit(NamedTuple):
    name: str
    per_km: float

    def number(self, km: float) -> str:
        return f"{km * self.per_km:.2f}"

    def __call__(self, km: float) -> str:
        return f"{self.number(km)} {self.name}"


UNITS = {"km": Unit("km", 1.0), "mi": Unit("mi", 1 / KM_PER_UNIT["mi"])}


def percent(probability: float) -> str:
    """Never 100% or 0%, which nothing measured can earn."""
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def is_placed(answer: Answer) -> bool:
    return answer.elsewhere_probability < LIKELY_ELSEWHERE


def headline(answer: Answer, unit: Unit) -> str:
    if not answer.event.stages:
        return "no fault" if answer.elsewhere.no_fault else "no place can be given"
    if not is_placed(answer) and where_else(answer) == TWO_PLACES:
        return f"{answer.fault_type}, {TWO_PLACES} ({percent(answer.elsewhere_probability)}): no place can be given"
    if not is_placed(answer):
        return f"not on these lines ({percent(answer.elsewhere_probability)}): {where_else(answer)}"
    interval = f"{unit.number(answer.distance_low_km)} to {unit(answer.distance_high_km)}"
    grid = "the grid" if answer.grid_bus is None else f"the grid at {_as_bus(answer.grid_bus)}"
    place = f"{unit(answer.distance_km)} from {grid} (90%: {interval})"
    if answer.elsewhere_probability > EVEN_ODDS:
        return f"probably not on these lines; if it is, {place}"
    return f"{type_of(answer)}, {place}"


def _as_bus(name: str) -> str:
    return name if name.lower().startswith("bus") else f"bus {name}"


def type_of(answer: Answer) -> str:
    return answer.fault_type if answer.type_probability >= LIKELY_TYPE else "type unknown"


def where_else(answer: Answer) -> str:
    if BY_NAME[answer.fault_type].family == "cross-country":
        return TWO_PLACES
    shares = answer.elsewhere._asdict()
    return ELSEWHERE[max(shares, key=shares.__getitem__)]


def details(answer: Answer) -> list[str]:
    """The fault's size, and the chance that it is elsewhere."""
    if not is_placed(answer):
        return []
    found = []
    if math.isfinite(answer.resistance_ohm) and answer.type_probability >= LIKELY_TYPE:
        ohms = f"{answer.resistance_ohm:.{1 if answer.resistance_ohm < 10 else 0}f}"
        found.append(f"About {answer.fault_current_a:,.0f} A, through {ohms} Ω.")
    if answer.elsewhere_probability > WORTH_SAYING:
        found.append(f"{percent(answer.elsewhere_probability)} that it is not on these lines: {where_else(answer)}.")
    return found


def assumptions_of(answers: Sequence[Answer]) -> list[str]:
    return list(dict.fromkeys(each for answer in answers for each in answer.assumptions))


def route(stretch: Stretch) -> str:
    return stretch.buses[0] if not stretch.lines else f"{stretch.buses[0]} to {stretch.buses[-1]}"


def extent(stretch: Stretch, unit: Unit) -> str:
    return unit(stretch.from_km) if not stretch.lines else f"{unit.number(stretch.from_km)} to {unit(stretch.to_km)}"


def lines_of(stretch: Stretch) -> str:
    lines = stretch.lines
    return ", ".join(lines) if len(lines) < 3 else f"{lines[0]} to {lines[-1]} ({len(lines)} lines)"


def ends_at(stretch: Stretch) -> str:
    ends = dict.fromkeys(stretch.coordinates[:1] + stretch.coordinates[-1:])
    return " to ".join(f"({x:.8g}, {y:.8g})" for x, y in ends)


def describe(answer: Answer, unit: Unit, most: int) -> str:
    """For a terminal, with at most `most` stretches."""
    label = answer.event.label
    lines = [f"{label}: {headline(answer, unit)}" if label else headline(answer, unit), *details(answer)]
    if is_placed(answer):
        stretches = answer.stretches
        length = "" if math.isnan(answer.search_km) else f" {unit(answer.search_km)} of line,"
        lines.append(f"Search{length} in this order:")
        for number, stretch in enumerate(stretches[:most], 1):
            parts = [_as_bus(route(stretch)), f"{extent(stretch, unit)} out", lines_of(stretch)]
            parts += [f"beyond {stretch.device}" if stretch.device else "", ends_at(stretch)]
            lines.append(f"{number:>2}. {percent(stretch.probability):>4}  {'; '.join(filter(None, parts))}")
        if rest := stretches[most:]:
            lines.append(f"    and {len(rest)} more, with {percent(sum(each.probability for each in rest))} together")
    return "\n  ".join([*lines, *answer.notes])
