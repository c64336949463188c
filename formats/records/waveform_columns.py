"""What the rows above a table of waveforms say of its columns: their names, their units, and which is the time."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...package.arrays import Real
from ...package.errors import InputError, first_few
from ..files import PathLike
from ..units import StatedUnit, parse_unit, split_unit
from .channel_names import quantity_by_name
from .frequency import is_mains, strongest_hz
from .record import QUANTITIES, Channel, Quantity

TIME = re.compile(r"t|tout|x|x-axis|domain|(.*[\W_])?(time|zeit|temps|tempo|tiempo|время|时间)(stamp|\W.*)?")
CYCLES = re.compile(r"\bcyc(les?)?\b", re.IGNORECASE)
NAMES_ROW = ("source", "tracename")  # how oscilloscopes label the row of names, where no column is headed as the time
UNITS_ROW = re.compile(r"(v|vertical ?)?units?:?")
INTERVAL = ("increment", "sample interval", "hresolution")  # the seconds between samples, in a file without times
SYMBOLS: dict[str, Quantity] = {"v": "voltage", "u": "voltage", "e": "voltage", "i": "current", "c:": "current"}
SLOWEST_STEP_S = 0.01  # two samples a cycle


@dataclass(frozen=True)
class ColumnHeading:
    name: str
    unit: StatedUnit | None

    @property
    def is_time(self) -> bool:
        return _names_time(self.name)


def column_headings(above: Sequence[Sequence[str]], table: Real, path: PathLike) -> list[ColumnHeading]:
    """A name may run over several rows, as ATP's do. A unit may stand in it, under it, or in a row labelled "units"."""
    width, filled = len(table), np.flatnonzero(~np.isnan(table).all(axis=1))
    rows = [[cell.strip("# ") for cell in row] + [""] * (width - len(row)) for row in above if any(row)]
    timed = [at for at, row in enumerate(rows) if any(map(_names_time, row))]
    wide = [at for at, row in enumerate(rows) if all(row[column] for column in filled[1:])]
    worded = [at for at in wide if not all(parse_unit(rows[at][column]) for column in filled[1:])]
    labelled = [at for at in worded if rows[at][0].casefold() in NAMES_ROW]
    if timed and not wide and sum(map(bool, rows[timed[-1]])) > 2:
        raise InputError(
            f"{path}: its rows hold {len(filled)} numbers, under only {sum(map(bool, rows[timed[-1]]))} names. Name "
            "every column, and write decimals with a point where commas separate the cells."
        )
    first = ([at for at in timed if at in wide] or labelled or worded or [len(rows)])[-1]
    names = rows[first] if first < len(rows) else [""] * width
    clock = next((column for column, name in enumerate(names[:width]) if _names_time(name)), 0)
    # An oscilloscope's other settings, such as "Probe,10,10", are no part of a name.
    below = [row for row in rows[first + 1 :] if row[clock].casefold() in ("", "sequence") or parse_unit(row[clock])]
    unit_rows = [row for row in rows if UNITS_ROW.fullmatch(row[0].casefold())]
    headings = []
    for column in range(width):
        name, unit = _name_and_unit(names[column], names)
        for cell in [row[column] for row in below] + [row[column] for row in unit_rows if column]:
            is_phase = cell == "A" and any("B" in row for row in below)
            if stated := None if is_phase else parse_unit(cell.removeprefix("Unit:")):
                unit = stated
            elif cell != "-" and not any(cell in row for row in unit_rows):
                name = f"{name} {cell}"
        headings.append(ColumnHeading(" ".join(name.split()) or f"column {column + 1}", unit))
    return headings


def _names_time(header: str) -> bool:
    return bool(TIME.fullmatch(split_unit(header)[0].casefold()))


def _name_and_unit(header: str, headers: Sequence[str]) -> tuple[str, StatedUnit | None]:
    """In "Ia (A)" the A is a unit; in "Current (A)" beside "Current (B)" it is a phase, as is the S of "I_S"."""
    name, text = split_unit(header)
    unit = parse_unit(text)
    namesakes = sum(split_unit(other)[0] == name or other[:-1] == header[:-1] for other in headers)
    is_phase = len(text) == 1 and namesakes > 2
    return (name, unit) if unit and not is_phase else (header, None)


def time_axis(
    headings: Sequence[ColumnHeading], above: Sequence[Sequence[str]], table: Real, path: PathLike
) -> tuple[Real, tuple[str, ...]]:
    """Each row's time in seconds, NaN for a row without one; and a note if the unit had to be worked out."""
    rising = [column for column, values in enumerate(table[:2]) if _rises(values)]
    named = [column for column, heading in enumerate(headings) if heading.is_time and _rises(table[column])]
    column = (named or rising[-1:] or [None])[0]
    interval_s = _stated_interval_s(above)
    if interval_s and (column is None or _counts(table[column])):
        return np.arange(table.shape[1]) * interval_s, ()
    worded = [
        each.name for each, values in zip(headings, table, strict=True) if each.is_time and np.isnan(values).all()
    ]
    if worded and not named:
        raise InputError(
            f'{path}: "{worded[0]}" holds dates or times of day. Expected seconds from the first sample, as numbers.'
        )
    if column is None or (_counts(table[column]) and not named):
        raise InputError(
            f"{path}: none of {first_few(heading.name for heading in headings)} is a column of times that only rise. "
            'Put the times first, in seconds, under a header such as "Time (s)".'
        )
    known = np.isfinite(table[column])
    times = np.where(known, table[column], np.nan)
    times[known] = _unrounded(times[known])
    if (unit := headings[column].unit) and unit.base == "s":
        return times * unit.factor, ()
    if CYCLES.search(headings[column].name):
        raise InputError(
            f'{path}: "{headings[column].name}" counts cycles, and the file does not say how long one is. Divide it by '
            'the frequency, and head it "Time (s)".'
        )
    cycles_per_unit = strongest_hz(times[known], np.delete(table, [column, *rising], axis=0)[:, known])
    for name, factor in (("milliseconds", 1e-3), ("microseconds", 1e-6)):
        if is_mains(cycles_per_unit / factor):
            return times * factor, (f"The times have no unit, and were taken as {name} by the waves' frequency.",)
    if np.median(np.diff(times[known])) > SLOWEST_STEP_S:
        raise InputError(
            f'{path}: in seconds, the steps of "{headings[column].name}" are too long for waveforms. '
            'Give its unit in the header, as in "Time (ms)".'
        )
    return times, ()


def _rises(values: Real) -> bool:
    known = values[np.isfinite(values)]
    return bool(2 * len(known) > len(values) and known[-1] > known[0] and (np.diff(known) >= 0).all())


def _counts(values: Real) -> bool:
    return bool((np.diff(values[np.isfinite(values)]) == 1).all())


def _stated_interval_s(above: Sequence[Sequence[str]]) -> float | None:
    """The number beside its label, or under it."""
    for at, row in enumerate(above):
        for column, cell in enumerate(row):
            if cell.casefold() in INTERVAL:
                under = [cell for below in above[at + 1 : at + 2] for cell in below[column : column + 1]]
                for text in (*row[column + 1 : column + 2], *under):
                    if re.fullmatch(r"\+?\d*\.?\d+([eE][+-]?\d+)?", text) and 0 < float(text) < 1:
                        return float(text)
    return None


def _unrounded(times: Real) -> Real:
    """Even times, where they differ from those only by being written with too few decimals."""
    decimals = next((n for n in range(9) if np.allclose(times, times.round(n), rtol=0, atol=1e-11)), None)
    steps = np.diff(times)
    if decimals is None or np.isclose(steps, np.median(steps), rtol=1e-6, atol=0).mean() > 0.99:
        return times
    samples = np.arange(len(times))
    even = np.polyval(np.polyfit(samples, times, 1), samples)
    return even if np.abs(times - even).max() < 0.6 * 10.0**-decimals else times


def is_channel(heading: ColumnHeading, values: Real) -> bool:
    """Not an empty column, a sample's number, or a time: some programs give each signal its own."""
    counts_on = _rises(values) and np.mean(np.diff(values) > 0) > 0.5
    return not (heading.is_time and _rises(values)) and not counts_on and not np.isnan(values).all()


def _by_symbol(name: str) -> Quantity | None:
    return SYMBOLS.get(name[:2].lower()) or SYMBOLS.get(name[:1].lower())


def waveform_channels(headings: Sequence[ColumnHeading]) -> tuple[tuple[Channel, ...], list[float], tuple[str, ...]]:
    """The channels, each with its factor to volts or amperes; and a note if the file gives no units."""
    units = [heading.unit for heading in headings]
    named: list[Quantity | None] = [quantity_by_name(heading.name) for heading in headings]
    symbols: list[Quantity | None] = [_by_symbol(heading.name) for heading in headings]
    has_symbols = all(symbols) and len(set(symbols)) == 2
    # An oscilloscope gives every input in volts, a current probe's too.
    all_volts = all(unit and unit.base == "V" for unit in units) and not any(named)
    channels = []
    quantities: list[Quantity | None] = symbols if has_symbols else named
    for at, heading in enumerate(headings):
        quantity: Quantity = quantities[at] or "unknown"
        if heading.unit and not all_volts:
            quantity = QUANTITIES.get(heading.unit.base, quantity if heading.unit.base == "pu" else "other")
        channels.append(Channel(heading.name, quantity))
    factors = [unit.factor if unit and unit.base in QUANTITIES else 1.0 for unit in units]
    in_units = [bool(unit and unit.base in QUANTITIES) for unit in units]
    unstated = [
        channel.quantity in QUANTITIES.values() and not given for channel, given in zip(channels, in_units, strict=True)
    ]
    per_unit = any(unit == parse_unit("pu") for unit in units)
    stated = not all_volts and any(in_units) and not any(unstated) and not per_unit
    note = 'The file does not give primary units, as in "Va (kV)": its values were taken as volts and amperes.'
    return tuple(channels), factors, () if stated else (note,)
