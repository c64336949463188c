"""A table with its header, from CSV or xlsx as people save them."""

import io
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ...package.errors import InputError, first_few, suggestion
from ..files import PathLike, decode, read_bytes
from ..units import parse_unit
from .cells import parse_numbers, unsettled_text
from .grid import LIMIT_MB, NUMBER, TOP_ROWS, WORKBOOK, TextRows, all_numbers, as_typed, read_sheet, top_rows
from .totals import total_rows


def read_table(
    path: PathLike,
    expect: Sequence[str] = (),
    as_text: bool = False,
    *,
    hints: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """The table in a CSV or xlsx file, indexed by its rows' numbers there. With no header, its columns count from 0.

    Headers in `expect` must be there, in any letter case and spacing, and come back under those names. They and
    `hints` pick out the header's row and the sheet. `as_text` keeps each cell as typed, where otherwise columns of
    numbers become numbers and empty cells NaN. `attrs` has "notes" on what was left out, and any row of "units".
    """
    data, wanted = read_bytes(path, LIMIT_MB), {header_key(name) for name in (*expect, *hints)}
    if data.startswith(WORKBOOK):
        cells, notes = read_sheet(data, path, sheet, lambda rows: max(_could_head(row, wanted) for row in rows))
        start = _header_row(as_typed(cells[:TOP_ROWS]), wanted, path)
        grid, marks = np.array(as_typed(cells[start:]), object), {"unsettled": unsettled_text(cells[start:])}
    else:
        text, notes = decode(data, path, encoding).lstrip("\ufeff"), ()
        rows, separator = top_rows(text, path)
        start = _header_row(rows, wanted, path)
        grid, marks = _split(text, separator, start, rows, path), {"point": "." if separator in ", " else ""}
    table, units = _under_header(np.asarray(np.frompyfunc(str.strip, 1, 1)(grid)), start + 1, path)
    # With `expect`, each row is looked up by what it names, which a chance sum must not prevent.
    if totals := [] if expect else table.index[total_rows(table)].tolist():
        notes += (f"{path}: left out as the total of other rows: row {first_few(totals)}.",)
    table = table.drop(index=totals).rename(columns={find_column(table.columns, name, path): name for name in expect})
    table.attrs = {**marks, "notes": notes, "units": units}
    return table if as_text else parse_numbers(table, path)


def header_key(header: object) -> str:
    """A header without its letter case, accents, spaces and underscores."""
    return re.sub(r"[\s_\-\u0300-\u036f]", "", unicodedata.normalize("NFKD", str(header)).casefold())


def find_column(headers: Iterable[Any], name: str, source: object) -> Any:
    """The one of `headers` that `name` means. `source` names the table in a refusal."""
    headers = list(headers)
    found = [name] if name in headers else [header for header in headers if header_key(header) == header_key(name)]
    if len(found) > 1:
        raise InputError(f'{source}: the columns {first_few(found)} could each be "{name}". Rename all but one.')
    if not found:
        hint = suggestion(name, map(str, headers), "Its columns are")
        raise InputError(f'{source}: there is no column "{name}". {hint}')
    return found[0]


def _split(text: str, separator: str, start: int, top: TextRows, path: PathLike) -> np.ndarray:
    layout: dict[str, Any] = {"sep": r"\s+", "quotechar": "\0"} if separator == " " else {"sep": separator}
    layout |= {"skiprows": start, "names": range(max(map(len, top[start:])))}
    verbatim = {"dtype": object, "na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    try:
        return pd.read_csv(io.StringIO(text, newline=None), **layout, **verbatim).to_numpy()
    except pd.errors.ParserError as error:
        reason = str(error).split("C error: ")[-1].strip()
        raise InputError(f"{path}: not a table: {reason}. Check the separators and quotes there.") from None


def _could_head(row: Sequence[str], wanted: set[str]) -> int:
    """0 for a title, 1 for a row of several cells, and 2 if it has most of the wanted headers, or three of them."""
    return (sum(map(bool, row)) > 1) + (len(wanted.intersection(map(header_key, row))) > min(2, len(wanted) / 2))


def _header_row(rows: TextRows, wanted: set[str], path: PathLike) -> int:
    """The first row with the most of the wanted headers, among those as wide as the table: titles are not."""
    filled = {at: places for at, row in enumerate(rows) if (places := [i for i, x in enumerate(row) if x.strip()])}
    if not filled:
        raise InputError(f"{path}: this is empty. Expected a table.")
    last = sorted(places[-1] for places in filled.values())[len(filled) * 3 // 4]
    usual = sorted(map(len, filled.values()))[len(filled) // 2]
    # pandas leaves the header of its index empty, so one wanted header may stand over two columns.
    is_full = {
        at: 2 * len(places) > usual or header_key(rows[at][places[-1]]) in wanted for at, places in filled.items()
    }
    wide = {at: places[-1] >= last and is_full[at] for at, places in filled.items()}
    # A comment is passed over, unless it stands straight above numbers: NumPy writes its header so.
    comments = {at for at in filled if re.match("#.", rows[at][0]) and not any(map(all_numbers, rows[at + 1 : at + 2]))}
    named = {at: len(wanted.intersection(map(header_key, rows[at]))) * (len(filled[at]) > 1) for at in filled}
    return max(filled, key=lambda at: (named[at] > 1 and named[at], wide[at] and at not in comments))


def _under_header(grid: np.ndarray, first_row: int, path: PathLike) -> tuple[pd.DataFrame, dict[Any, str]]:
    """The cells under the first row, less empty rows and columns and the header's repeats; and the row of units."""
    filled = grid != ""
    rows, grid = filled.any(axis=1), grid[:, filled.any(axis=0)]
    names: list[Any] = [" ".join(cell.split()) for cell in (grid[0, 0].removeprefix("# "), *grid[0, 1:])]
    figures = [name for name in names if NUMBER.fullmatch(name) and not re.fullmatch(r"(19|20)\d\d", name)]
    units = {}
    if names[1:] == [str(number) for number in range(len(names) - 1)] and not names[0]:  # pandas' index and header
        grid, names, rows[0] = grid[:, 1:], list(range(len(names) - 1)), False
    elif all_numbers(names) or (2 * len(figures) > len(names) and all_numbers(grid[:2][-1])):
        rows[0] = names != [str(number) for number in range(len(names))]
        names = list(range(len(names)))
    else:
        rows &= (grid != grid[0]).any(axis=1)
        names = [name or f"column {at + 1}" for at, name in enumerate(names)]
        if len(grid) > 2 and all(_is_unit(top) and NUMBER.match(below) for top, below in grid[1:3].T if top):
            rows[1], units = False, {name: unit for name, unit in zip(names, grid[1], strict=True) if unit}
    headers = pd.Index(names)
    if twice := headers[headers.duplicated()].tolist():
        raise InputError(f"{path}: more than one column is headed {first_few(twice)}. Give each a name of its own.")
    return pd.DataFrame(grid[rows], np.flatnonzero(rows) + first_row, headers, dtype=object), units


def _is_unit(cell: str) -> bool:
    return bool(parse_unit(cell) or re.fullmatch(r"[(\[].*[)\]]|-", cell))
