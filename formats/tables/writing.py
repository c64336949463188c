"""CSV that is safe to open in a spreadsheet."""

import re
from typing import Any

import pandas as pd

from ...package.arguments import as_path
from ...package.errors import InputError
from ..files import PathLike
from ..outputs import new_file
from .grid import NUMBER

FORMULA = re.compile(r"\s*[=+\-@]|[\t\r]")
OTHER_TABLES = (".xlsx", ".xls", ".ods", ".parquet")


def safe_cell(cell: Any) -> Any:
    """Text goes behind an apostrophe if a spreadsheet would run it as a formula. Signed numbers stay as they are."""
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) and not NUMBER.fullmatch(cell) else cell


def require_csv_name(path: PathLike) -> None:
    """A spreadsheet or a Parquet reader refuses text under one of its own endings."""
    if (suffix := as_path(path, "path").suffix.lower()) in OTHER_TABLES:
        raise InputError(f"{path}: this output is CSV, and would not open as {suffix}. End its name in .csv.")


def write_csv(table: pd.DataFrame, path: PathLike, force: bool = False) -> None:
    """Write `table` without its index, as UTF-8, with every header and text cell passed through safe_cell."""
    require_csv_name(path)
    safe = table.apply(lambda column: column.map(safe_cell) if column.dtype.kind == "O" else column)
    with new_file(path, force) as draft:
        safe.to_csv(draft, index=False, header=[safe_cell(str(name)) for name in table.columns])
