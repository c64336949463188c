"""A net as plain tables, from memory or from a saved file, without pandapower or pandas."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...formats.files import read_text
from ...package.errors import InputError

LIMIT_MB = 500
REMEDY = "Expected a network saved by pandapower.to_json(net, path)."


@dataclass(frozen=True)
class Table:
    index: list[Any]
    rows: list[dict[str, Any]]
    header: tuple[str, ...] = ()  # the columns, which an empty table has too


def from_memory(net: Mapping[str, Any]) -> dict[str, Any]:
    """The net's entries, with each DataFrame of input as a Table."""
    return {
        key: _from_frame(value) if hasattr(value, "columns") else value
        for key, value in net.items()
        if _is_input(str(key))
    }


def from_file(path: Path) -> dict[str, Any]:
    """The same from `pandapower.to_json`. The modules and classes that the file names are never looked up."""
    text = read_text(path, LIMIT_MB)
    try:
        net = _unwrapped(json.loads(text))
        if isinstance(net, str):  # early pandapower 2 nests the whole net as text
            net = json.loads(net)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). {REMEDY}") from None
    if not isinstance(net, dict) or not _is_frame(net.get("bus")):
        raise InputError(f"{path}: there is no bus table. {REMEDY}")
    if isinstance(options := net.get("user_pf_options"), dict):
        net["user_pf_options"] = {key: _saved_option(value) for key, value in options.items()}
    return {
        key: _from_saved_frame(value, key, path) if _is_frame(value) else _unwrapped(value)
        for key, value in net.items()
        if _is_input(key)
    }


def _is_input(key: str) -> bool:
    return not key.startswith(("res_", "_")) and key not in ("line_geodata", "output_writer")


def _is_frame(value: Any) -> bool:
    return isinstance(value, dict) and value.get("_class") == "DataFrame"


def _unwrapped(value: Any) -> Any:
    return value.get("_object", value) if isinstance(value, dict) else value


def _saved_option(value: Any) -> Any:
    """NumPy's numbers are saved in a wrapper, and its truth values as words."""
    value = _unwrapped(value)
    return value == "true" if value in ("true", "false") else value


def _from_frame(frame: Any) -> Table:
    cells = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    columns = [str(column) for column in frame.columns]
    return Table(frame.index.tolist(), [dict(zip(columns, row, strict=True)) for row in cells], tuple(columns))


def _from_saved_frame(saved: dict[str, Any], key: str, path: Path) -> Table:
    try:
        frame = json.loads(saved["_object"])
        if saved.get("orient") == "columns":  # a table with several levels of index: none that holds elements
            index = list(next(iter(frame.values()), ()))
            return Table(index, [{column: cells[label] for column, cells in frame.items()} for label in index])
        columns = [str(column) for column in frame["columns"]]
        pairs = list(zip(frame["index"], frame["data"], strict=True))
        rows = [dict(zip(columns, row, strict=True)) for _, row in pairs]
        return Table([label for label, _ in pairs], rows, tuple(columns))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f'{path}: the table "{key}" is damaged, or is not held in the file. {REMEDY}') from None
