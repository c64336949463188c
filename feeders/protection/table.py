"""A table of protective devices, for any feeder. A row is an overcurrent element; rows of one name are one device."""

import math
import re
from itertools import pairwise
from pathlib import Path
from typing import Any

from ...formats.tables.reading import header_key, read_table
from ...package.errors import InputError
from ...package.names import tidy
from ..circuit import Circuit
from .curves import DEFINITE, STANDARD_CURVES, SYNONYMS
from .devices import Curve, Overcurrent, ProtectiveDevice
from .places import DevicePlaces
from .rows import NAMING, REQUIRED, DeviceRow, frame_of, rows_of

KINDS = {"recloser": "recloser", "fuse": "fuse"}
KINDS |= dict.fromkeys(("relay", "breaker", "circuit breaker", "overcurrent"), "relay")
FUSE_LINKS = ("tlink", "klink")
GREATEST_FIRST_MULTIPLE = 5  # a curve starts at one or two times its pickup
MEASURES = {"phase": "phase", "ground": "ground", "earth": "ground", "residual": "ground", "neutral": "ground"}
FLAGS = {"yes": True, "no": False, "true": True, "false": False, "y": True, "n": False, "1": True, "0": False}
_CURVES = {header_key(curve.name): curve for curve in STANDARD_CURVES}
_CURVES |= {header_key(synonym): _CURVES[header_key(name)] for synonym, name in SYNONYMS.items()}
_DECIMAL = r"\d*[.,]?\d+(?:[eE][+-]?\d+)?"


def read_devices(
    source: Any, circuit: Circuit, sheet: str | None = None, encoding: str | None = None
) -> tuple[ProtectiveDevice, ...]:
    """The devices of a table that are in service.

    Args:
        source: the path of a CSV or xlsx file, a DataFrame, or a list of dicts. docs/protection.md has the columns.
        circuit: the feeder whose parts it names.
        sheet: that of a workbook in which several could hold the table.
        encoding: that of a text file which is not Unicode.

    Example:
        read_devices([{"name": "head", "element": "1-2", "curve": "iec_very_inverse", "pickup_a": 200}], circuit)
    """
    if isinstance(source, str | Path):
        where, table = str(source), read_table(source, NAMING, as_text=True, sheet=sheet, encoding=encoding)
    else:
        where, table = "[protection] devices", frame_of(source)
    rows_by_name: dict[str, list[DeviceRow]] = {}
    for row in rows_of(table, where):
        if "name" not in row.cells:
            raise row.bad("name", "the device's name, on each of its rows")
        if row.choice("in_service", FLAGS, "yes"):
            rows_by_name.setdefault(tidy(row.cells["name"]).casefold(), []).append(row)
    if not rows_by_name:
        raise InputError(f"{where}: no device is in service. Expected a row for each, under {', '.join(REQUIRED)}.")
    places = DevicePlaces(circuit)
    return tuple(_device(rows, places) for rows in rows_by_name.values())


def _device(rows: list[DeviceRow], places: DevicePlaces) -> ProtectiveDevice:
    name = tidy(rows[0].cells["name"])
    monitored = places.connection(_row_with(rows, "element"), "element")
    opening = _row_with(rows, "opens")
    switched = places.connection(opening, "opens") if "opens" in opening.cells else monitored
    is_link = all(header_key(row.cells.get("curve", "")) in FUSE_LINKS for row in rows)
    kind = tidy(_row_with(rows, "kind").cells.get("kind", "fuse" if is_link else "relay")).casefold()
    if kind not in KINDS:
        return ProtectiveDevice(name, "relay", monitored, switched, (), unmodelled=f'of the kind "{kind}"')

    reclosing = _row_with(rows, "reclose_s")
    reclose_s = _intervals(reclosing)
    if reclose_s and KINDS[kind] == "fuse":
        raise reclosing.bad("reclose_s", "nothing, since a fuse does not reclose")
    shots: list[list[Overcurrent]] = [[] for _ in range(len(reclose_s) + 1)]
    for row in rows:
        first, last = row.number("first_shot", 1), row.number("last_shot", len(shots))
        for column, shot, least in (("first_shot", first, 1), ("last_shot", last, first)):
            if not (shot.is_integer() and least <= shot <= len(shots)):
                raise row.bad(column, f"{least:g} to {len(shots)}, which is one more than the intervals in reclose_s")
        for shot_elements in shots[int(first) - 1 : int(last)]:
            shot_elements.append(_element(row))
    if not all(shots):
        raise InputError(f'{rows[0].where}: no row of "{name}" times its shot {shots.index([]) + 1}. Add one.')
    return ProtectiveDevice(name, KINDS[kind], monitored, switched, tuple(map(tuple, shots)), reclose_s)  # pyright: ignore[reportArgumentType]


def _row_with(rows: list[DeviceRow], column: str) -> DeviceRow:
    """The first of a device's rows that fills in a column which holds for the whole device. The rest must agree."""
    filled = [row for row in rows if column in row.cells]
    for row in filled[1:]:
        if tidy(row.cells[column]).casefold() != tidy(filled[0].cells[column]).casefold():
            raise row.bad(column, f'"{filled[0].cells[column]}", as on the first row of "{row.cells["name"]}"')
    return (filled or rows)[0]


def _element(row: DeviceRow) -> Overcurrent:
    curve = _curve(row)
    if curve is DEFINITE and "time_dial" in row.cells and "delay_s" not in row.cells:
        raise row.bad("delay_s", "the time of this definite-time element, on which time_dial has no effect")
    return Overcurrent(
        measures=row.choice("measures", MEASURES, "phase"),
        pickup_a=row.number("pickup_a"),
        curve=curve,
        time_dial=1.0 if curve is DEFINITE else row.number("time_dial", 1.0),
        delay_s=row.number("delay_s", 0.0, zero=True),
    )


def _curve(row: DeviceRow) -> Curve:
    """A standard curve by name, or points such as "2:300 3:10 6:1.4", each a multiple of the pickup and seconds."""
    text = row.cells.get("curve", "")
    if header_key(text) in _CURVES:
        return _CURVES[header_key(text)]
    points = [re.fullmatch(f"({_DECIMAL}):({_DECIMAL})", word) for word in _words(re.sub(r"\s*:\s*", ":", text))]
    if len(points) < 2 or not all(points):
        names = ", ".join(curve.name for curve in STANDARD_CURVES)
        raise row.bad("curve", f'one of {names}; or points, as multiples of pickup_a and seconds: "2:300 3:10 6:1.4"')
    pairs = sorted((_decimal(point[1]), _decimal(point[2])) for point in points if point)
    is_falling = all(low[0] < high[0] and low[1] >= high[1] for low, high in pairwise(pairs))
    if not is_falling or not all(0 < number < math.inf for pair in pairs for number in pair):
        raise row.bad("curve", "points above 0, whose times do not rise with the current")
    multiples, times_s = zip(*pairs, strict=True)
    # With a pickup of 1 A, amperes and multiples are the same.
    if multiples[0] > GREATEST_FIRST_MULTIPLE and multiples[0] >= row.number("pickup_a") > 1:
        raise row.bad("curve", "multiples of pickup_a, where these look like amperes. Divide them by pickup_a")
    return Curve("points", multiples, times_s)


def _intervals(row: DeviceRow) -> tuple[float, ...]:
    words = _words(row.cells.get("reclose_s", ""))
    if not all(re.fullmatch(_DECIMAL, word) for word in words):
        raise row.bad("reclose_s", 'the seconds before each reclosing, with spaces between them: "0.5 2 2"')
    return tuple(map(_decimal, words))


def _words(text: str) -> list[str]:
    """The items of a list in one cell. A comma with no space after it is a decimal comma."""
    return [word for word in re.split(r",?[\s;|]+", text.strip("[]() ")) if word]


def _decimal(text: str) -> float:
    return float(text.replace(",", "."))
