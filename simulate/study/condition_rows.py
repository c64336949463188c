"""Conditions from a table of load and generation, such as a year of hours; and each generator's own share."""

import re
from collections.abc import Mapping
from dataclasses import fields, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from ...feeders.circuit import Circuit, Device, Source
from ...formats.units import parse_unit, split_unit
from ...package.arrays import Real
from ...package.errors import InputError, first_few, suggestion
from ...package.names import find, tidy
from .keys import MOST_SHARE, Conditions

if TYPE_CHECKING:
    import pandas as pd

RULES = {key.name: key.metadata for key in fields(Conditions) if key.metadata["form"] == "value"}
MOST_CELLS = 10_000_000  # a year of hours for each of a thousand loads
SWITCHING_KEYS = ("switching", "open", "close")
# The headers of columns that only say which row this is.
WHEN = re.compile(
    r"(date|time|stamp|year|month|week|day|hour|hr|minute|step|index|row|utc|local|ending|of|column1|unnamed:0|t)*"
)


def generators_of(circuit: Circuit) -> list[Source | Device]:
    """All that `generation` scales: the sources that hold a power, then the machines, inverters and stores."""
    sources = [source for source in circuit.sources if source.holds == "power"]
    return [*sources, *(device for device in circuit.devices if device.kind in ("machine", "inverter"))]


def loads_of(circuit: Circuit) -> list[Device]:
    """All that `load` scales."""
    return [device for device in circuit.devices if device.kind in ("load", "motor")]


def with_rows(conditions: Conditions, circuit: Circuit) -> tuple[Conditions, tuple[str, ...]]:
    """`conditions`, with its generators under the feeder's own names and its table read; and notes on that table.

    The table becomes a dict from a key, or from the name of a load or a generator, to a share for each row.
    """
    known = [part.name for part in generators_of(circuit)]
    if conditions.generators:
        rows = find(conditions.generators, known, "[conditions] generators: the feeder has no generator")
        if len(set(rows)) < len(rows):
            raise InputError("[conditions] generators names a generator twice. Remove one.")
        own = {known[row]: value for row, value in zip(rows, conditions.generators.values(), strict=True)}
        conditions = replace(conditions, generators=own)
    if conditions.table is None:
        if conditions.sheet or conditions.encoding:
            raise InputError("[conditions] sheet and encoding are those of a table. Add table, or leave them out.")
        return conditions, ()

    given: Any = conditions.table
    if isinstance(given, str | Path):
        where = str(given)
        columns, notes = _read(given, conditions, circuit)
    else:
        where, columns, notes = "[conditions] table", _given_in_python(given), ()
    table, unread = _shares(columns, circuit, where)
    for name in table:
        if name in (conditions.generators or ()) or (
            name in RULES and getattr(conditions, name) != getattr(Conditions, name)
        ):
            raise InputError(f'{where}: "{name}" is a column here, and is set in [conditions] too. Remove one.')
    if unread:
        notes += (f"The table of conditions has words in {first_few(unread)}, which are left out.",)
    return replace(conditions, table=table, sheet=None, encoding=None), notes


def _read(path: str | Path, conditions: Conditions, circuit: Circuit) -> tuple[dict[str, Any], tuple[str, ...]]:
    """Each column as a pandas Series, under its header with any unit from a row of units; and the reader's notes."""
    from ...formats.tables.cells import parse_numbers
    from ...formats.tables.reading import read_table

    hints = [*RULES, "time", "hour", *(part.name for part in (*loads_of(circuit), *generators_of(circuit)))]
    try:
        text = read_table(path, as_text=True, hints=hints, sheet=conditions.sheet, encoding=conditions.encoding)
    except InputError as error:  # a study has keys where a command has flags
        raise InputError(re.sub(r"--(sheet|encoding)\b", r"\1 under [conditions]", str(error))) from None
    if not any(isinstance(header, str) for header in text.columns):
        raise InputError(
            f"{path}: no row of headers fits these columns. Expected headers such as load and generation. "
            "A single column with decimal commas reads as two: write points, or add a column of times."
        )
    _refuse_summary_rows(text, path)
    units = {name: unit.strip("()[]") for name, unit in text.attrs["units"].items()}
    units = {name: unit for name, unit in units.items() if unit != split_unit(name)[1]}  # or the header says it too
    table = parse_numbers(text.loc[:, [not _says_when(header) for header in text.columns]], path)
    columns = {f"{name} ({units[name]})" if name in units else name: table[name] for name in table}
    return columns, tuple(note.replace(str(path), Path(path).name) for note in text.attrs["notes"])


def _refuse_summary_rows(text: "pd.DataFrame", path: str | Path) -> None:
    """Among rows that give their time in figures, one that does not is likely an average or a peak of the others."""
    when = text.loc[:, [_says_when(header) for header in text.columns]].to_numpy()
    labels = [" ".join(cells).strip() for cells in when]
    untimed = [at for at, label in enumerate(labels) if not re.search(r"\d", label)]
    if 0 < len(untimed) <= len(labels) / 2:
        raise InputError(
            f'{path}: row {text.index[untimed[0]]} has "{labels[untimed[0]]}" where other rows have a time, so it '
            "seems to be a summary of them. Remove it; or if it is a condition, give it a time."
        )


def _given_in_python(table: Any) -> dict[Any, Any]:
    columns = dict(table.items()) if hasattr(table, "items") else {}
    is_flat = [hasattr(column, "__len__") and not isinstance(column, str | Mapping) for column in columns.values()]
    if not columns or not all(is_flat) or len(set(map(len, columns.values()))) > 1:
        raise InputError(
            "[conditions] table must be the path of a CSV or xlsx file, a DataFrame, or a dict of lists of one length."
        )
    return {header: column for header, column in columns.items() if not _says_when(header)}


def _says_when(header: Any) -> bool:
    return bool(WHEN.fullmatch(re.sub(r"[\s_\-/]", "", split_unit(str(header))[0].casefold())))


def _shares(columns: Mapping[Any, Any], circuit: Circuit, where: str) -> tuple[dict[str, tuple[float, ...]], list[str]]:
    """The table in the study's own terms, and the headers of the columns that hold only words."""
    saved_w = _saved_watts(circuit)
    names = {_plain(name): name for name in (*saved_w, *RULES)}
    switchable = (*circuit.switches, *circuit.lines, *circuit.elements)
    switching = {*SWITCHING_KEYS, *(_plain(part.name) for part in switchable)}
    if (cells := sum(map(len, columns.values()))) > MOST_CELLS:
        raise InputError(f"{where}: the table has {cells:,} numbers; the limit is {MOST_CELLS:,}. Split it by rows.")
    table: dict[str, tuple[float, ...]] = {}
    unread = []
    for header, column in columns.items():
        stem, unit = (str(header), "") if _plain(header) in names else split_unit(str(header))
        name = names.get(_plain(stem)) or names.get(_plain(stem + unit))
        numbers = _numbers(column)
        if name is None and _plain(header) in switching:
            raise InputError(
                f'{where}: the column "{header}" would change the switch state, which a table cannot do. '
                "Remove it, and list the states as switching under [conditions]."
            )
        if name is None and np.isnan(numbers).all():
            unread.append(str(header))
        elif name is None:
            raise InputError(
                f'{where}: the column "{header}" is no key of [conditions], and no load or generator of the feeder. '
                f"Rename or remove it. {suggestion(stem, [*RULES, *saved_w])}"
            )
        elif name in table:
            raise InputError(f'{where}: two columns give "{name}". Remove one.')
        else:
            shares = numbers / _per_share(name, unit, saved_w, f'{where}: the column "{header}"')
            _refuse_out_of_bounds(shares, name, column, f'{where}: the column "{header}"')
            table[name] = tuple(shares.tolist())
    if not any(table.values()):
        raise InputError(
            f"{where}: there is no condition here. Expected a row for each, under headers such as load and generation."
        )
    return table, unread


def _plain(name: Any) -> str:
    return re.sub(r"[\s_()\[\]]", "", tidy(name).casefold())


def _numbers(column: Any) -> Real:
    """NaN for a cell that is no number."""
    values = np.asarray(column) if hasattr(column, "dtype") else np.fromiter(column, object)
    if values.dtype.kind in "fiu" or {float, int}.issuperset(map(type, values)):
        return values.astype(float)
    import pandas as pd

    from ...formats.tables.cells import to_numbers

    return to_numbers(pd.Series(values, dtype=object))


def _saved_watts(circuit: Circuit) -> dict[str, float]:
    """The power at a share of 1, and at rated voltage: of each load and generator, and of all of them together."""
    loads = {load.name: float(load.power_va.real.sum()) for load in loads_of(circuit)}
    generators = {
        part.name: part.power_w if isinstance(part, Source) else -float(part.power_va.real.sum())
        for part in generators_of(circuit)
    }
    return {**loads, **generators, "load": sum(loads.values()), "generation": sum(generators.values())}


def _per_share(name: str, unit_text: str, saved_w: Mapping[str, float], where: str) -> float:
    """How many of a column's unit make 1 of the study's."""
    unit = parse_unit(unit_text)
    if unit_text in ("", "-"):
        return 1.0
    if unit and unit.base == ("Hz" if name == "frequency_hz" else "pu"):
        return 1 / unit.factor
    if not unit or unit.base != "W" or name not in saved_w:
        raise InputError(f'{where} is in "{unit_text}". Expected no unit, pu or %; or for a power W, kW or MW.')
    if not saved_w[name]:
        raise InputError(f'{where} gives a power, but the feeder has 0 kW of "{name}" to scale. Give it some.')
    return saved_w[name] / (1e6 if unit_text.casefold() == "mw" else unit.factor)  # no feeder's load is in milliwatts


def _refuse_out_of_bounds(shares: Real, name: str, column: Any, where: str) -> None:
    rule = RULES.get(name, RULES["load"])
    least, most = rule["least"], rule["most"] if np.isfinite(rule["most"]) else MOST_SHARE
    fits = (shares > least if rule["above"] else shares >= least) & (shares <= most)
    if fits.all():
        return
    at = int(fits.argmin())
    row, cell = (column.index[at], column.iloc[at]) if hasattr(column, "iloc") else (at, column[at])
    if np.isnan(shares[at]):
        found = "has no value" if str(cell) in ("nan", "None") else f'has "{cell}"'
        raise InputError(f"{where} {found} in row {row}. Expected a number: fill it in, or remove that row.")
    raise InputError(
        f"{where} has {cell} in row {row}, which makes {name} = {shares[at]:g}. Expected {least:g} to {most:g}. "
        'A column in another unit says so in its header, such as "load (kW)" or "load (%)".'
    )
