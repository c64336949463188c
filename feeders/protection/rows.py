"""The rows of a table of protective devices, with their numbers read and their columns checked."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from ...formats.tables.cells import is_missing, parse_numbers, to_numbers
from ...formats.tables.reading import find_column, header_key
from ...formats.units import require_plain_units
from ...package.errors import InputError, first_few, suggestion
from ...package.names import tidy

NAMING = ("name", "element", "curve")  # the columns by which the header is found
REQUIRED = (*NAMING, "pickup_a")
NUMBERS = ("pickup_a", "time_dial", "delay_s", "first_shot", "last_shot")
COLUMNS = (*REQUIRED, "kind", "opens", "measures", *NUMBERS[1:], "reclose_s", "in_service")
# Any other column is refused, since it may hold a setting. These hold remarks, or the row numbers that pandas writes.
REMARKS = re.compile(r"(note|comment|remark|description)s?|column\d+|unnamed:\d+|index")


class DeviceRow:
    """One row's cells, without the empty ones. Each refusal names the row and the column."""

    def __init__(self, where: str, cells: Mapping[str, Any]) -> None:
        self.where = where
        self.cells = cells

    def bad(self, column: str, expected: str) -> InputError:
        value = f'"{tidy(self.cells[column])}"' if column in self.cells else "empty"
        return InputError(f"{self.where}: {column} is {value}. Expected {expected}.")

    def number(self, column: str, default: float | None = None, *, zero: bool = False) -> float:
        value = self.cells.get(column, default)
        if value is None or not math.isfinite(value) or value < 0 or (value == 0 and not zero):
            raise self.bad(column, "a number, 0 or more" if zero else "a number above 0")
        return float(value)

    def choice(self, column: str, choices: Mapping[str, Any], default: str) -> Any:
        word = tidy(self.cells.get(column, default)).casefold()
        if word not in choices:
            raise self.bad(column, f"one of {first_few(choices, 8)}")
        return choices[word]


def rows_of(table: pd.DataFrame, where: str) -> list[DeviceRow]:
    table = table.rename(columns=lambda header: re.sub(r"\s*[(\[](\w)[)\]]$", r"_\1", str(header)))  # "Delay (s)"
    known = {header_key(column): column for column in COLUMNS}
    require_plain_units(table.attrs.get("units", {}), where)
    for header in table.columns:
        if header_key(header) not in known and not REMARKS.fullmatch(header_key(header)):
            hint = suggestion(str(header), COLUMNS)
            raise InputError(f'{where}: the column "{header}" is not known. {hint} Remarks go in a column "notes".')
    present = [*REQUIRED, *(known[key] for key in map(header_key, table.columns) if key in known)]
    text = pd.DataFrame({column: table[find_column(table.columns, column, where)] for column in present})
    text.attrs = table.attrs
    numbers = parse_numbers(text.filter(items=NUMBERS), where)

    _refuse_commas_in_doubt(text, where)

    cells: dict[Any, dict[str, Any]] = {label: {} for label in text.index}
    for column, typed in text.items():
        values = to_numbers(numbers[column]) if column in NUMBERS else typed  # pyright: ignore[reportArgumentType]
        is_empty = typed == "" if column in ("name", "element") else is_missing(typed)  # a line may be called "NA"
        for label, cell, value, empty in zip(text.index, typed, values, is_empty, strict=True):
            if not empty and column in NUMBERS and math.isnan(value):
                raise InputError(f'{where}: row {label}: {column} is "{cell}". Expected a number, without its unit.')
            if not empty:  # a name may hold a no-break space, or two, on just one of its rows
                cells[label][str(column)] = " ".join(value.split()) if column == "name" else value
    return [DeviceRow(f"{where}: row {label}", own) for label, own in cells.items() if own]


def _refuse_commas_in_doubt(text: pd.DataFrame, where: str) -> None:
    """A reclose_s of "2,15" is one dead time in a table of decimal commas, and may be two in any other."""
    if "reclose_s" not in text or any("," in cell for cell in text.filter(items=NUMBERS).to_numpy().ravel()):
        return
    for label, cell in zip(text.index, map(str, text["reclose_s"]), strict=True):
        if re.fullmatch(r"[1-9]\d*,\d+", cell):
            raise InputError(
                f'{where}: row {label}: reclose_s is "{cell}". Write "{cell.replace(",", " ")}" for two dead times, '
                f'or "{cell.replace(",", ".")}" for one.'
            )


def frame_of(source: Any) -> pd.DataFrame:
    """A DataFrame or a list of dicts, with its cells as a file would hold them."""
    if isinstance(source, Sequence) and all(isinstance(row, Mapping) for row in source):
        source = pd.DataFrame(list(source), dtype=object)
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"[protection] devices is {source!r}. Expected the path of a table, or a list of its rows.")

    def typed(cell: Any) -> str:
        if isinstance(cell, list | tuple):  # reclose intervals, or the points of a curve
            return " ".join(":".join(map(str, each)) if isinstance(each, list | tuple) else str(each) for each in cell)
        return "" if pd.isna(cell) else str(cell).strip()

    return source.map(typed).set_axis(range(1, len(source) + 1))
