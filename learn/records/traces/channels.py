"""Which of a record's channels form three-phase sets of voltages and of currents."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal

import numpy as np

from ....formats.records.channel_names import LETTERS, folded, phase_groups, quantity_by_name
from ....formats.records.record import Quantity, Record
from ....package.arrays import Real
from ....package.errors import InputError, suggestion

Wiring = Literal["phases", "lines", "two"]

BETWEEN_LINES = (
    ("ab", "bc", "ca"),
    ("rs", "st", "tr"),
    ("12", "23", "31"),
    ("21", "32", "13"),  # the French way to write the same three
    ("l1l2", "l2l3", "l3l1"),
)
OPEN_DELTA = tuple(marks[:2] for marks in BETWEEN_LINES)  # two VTs between the lines
OPEN_DELTA_TO_B = (("ab", "cb"),)
NUMBERED = (("l1", "l2", "l3"), ("1", "2", "3"), ("4", "8", "12"))
# A neutral's or a residual's channel is no phase. Where names are counted from 0, the first is not one of those.
RESIDUAL = re.compile(r"(?<![a-z])[iuv][ _-]?(n|e|g|o|0|res)\b")
# Channels that a relay worked out, or was sent from the line's far end. SEL marks those with a last R or T.
INDIRECT = re.compile(r"dif|bias|restr|mag|rms|ang|\brem(ote|\d|\b)|^[dδ][iuv]|\bid[ l]|^[iv][abc][rt]$|диф|торм|差")


@dataclass(frozen=True)
class PhaseSet:
    quantity: Quantity
    rows: tuple[int, ...]  # of the record's channels
    wiring: Wiring = "phases"  # "lines": ab, bc and ca, or the first two; "two": the currents of a and c alone
    second_reversed: bool = False  # the lines are ab and cb

    def names(self, record: Record) -> tuple[str, ...]:
        return tuple(record.channels[row].name for row in self.rows)

    def to_phases(self, values: np.ndarray) -> np.ndarray:
        """(channel, ...) -> (3, ...). The last two wirings cannot see a zero sequence, which is taken as none."""
        if self.wiring == "lines":
            ab = values[0]
            bc = -values[1] if self.second_reversed else values[1]
            ca = values[2] if len(values) == 3 else -ab - bc
            return np.stack([ab - ca, bc - ab, ca - bc]) / 3
        return np.stack([values[0], -values[0] - values[1], values[1]]) if self.wiring == "two" else values


def chosen_sets(record: Record, channels: Sequence[str | int]) -> list[PhaseSet]:
    """The sets that the user named: VA, VB, VC, IA, IB, IC, each a name or a number from 1; or three currents."""
    words = [str(word).strip() for word in channels]
    words = ["", "", "", *words] if len(words) == 3 else words
    if len(words) != 6 or not any(words) or any(any(half) != all(half) for half in (words[:3], words[3:])):
        raise InputError(
            f'{record.name}: the channels "{",".join(map(str, channels))}" are not VA,VB,VC,IA,IB,IC. '
            "Give all six, or the three currents alone."
        )
    rows = [_row(record, word) if word else -1 for word in words]
    if len({row for row in rows if row >= 0}) < sum(row >= 0 for row in rows):
        raise InputError(
            f'{record.name}: the channels "{",".join(words)}" hold one twice. Expected one for each phase.'
        )
    voltage_names = [folded(record.channels[row].name) for row in rows[:3]]
    wiring = "lines" if (0, 1, 2) in phase_groups(voltage_names, BETWEEN_LINES) else "phases"
    sets = [PhaseSet("voltage", tuple(rows[:3]), wiring), PhaseSet("current", tuple(rows[3:]))]
    sets = [found for found in sets if found.rows[0] >= 0]
    for found in sets:
        for channel in (record.channels[row] for row in found.rows):
            if channel.quantity in ("voltage", "current") and found.quantity not in (
                channel.quantity,
                quantity_by_name(channel.name),
            ):
                raise InputError(
                    f'{record.name}: channel "{channel.name}" is a {channel.quantity}, where a {found.quantity} was '
                    "expected. The order is VA,VB,VC,IA,IB,IC."
                )
    return sets


def find_sets(record: Record) -> list[PhaseSet]:
    """Every set of voltages and of currents; for each quantity, only those found in the surest way that finds any."""
    best: dict[Quantity, tuple[tuple[bool, bool, int], list[PhaseSet]]] = {}
    taken: set[int] = set()
    for doubt, rows, wiring in _candidates(record):
        channels = [record.channels[row] for row in rows]
        unit = channels[0].quantity
        if taken.intersection(rows) or unit == "other" or any(channel.quantity != unit for channel in channels):
            continue
        taken.update(rows)
        named = quantity_by_name(channels[0].name)
        if unit == "unknown":
            quantity = named or _by_behaviour(record.values[list(rows)])
        else:  # a current through a shunt is recorded in volts
            quantity = "current" if named == "current" and channels[0].name[:1] in "iI" else unit
        if (wiring, quantity) in (("two", "voltage"), ("lines", "current")):
            continue
        if not any(_is_wave(record.values[row]) for row in rows):
            continue
        rank = (bool(INDIRECT.search(channels[0].name.casefold())), quantity != unit, doubt)
        if quantity not in best or rank < best[quantity][0]:
            best[quantity] = rank, []
        if rank == best[quantity][0]:
            is_to_b = (0, 1) in phase_groups([folded(channel.name) for channel in channels], OPEN_DELTA_TO_B)
            best[quantity][1].append(PhaseSet(quantity, rows, wiring, second_reversed=is_to_b))
    return sorted((found for _, sets in best.values() for found in sets), key=lambda found: found.rows)


def name_similarity(record: Record, one: PhaseSet, other: PhaseSet) -> int:
    """How much of their names and stated circuits two sets share, in characters."""
    first, second = record.channels[one.rows[0]], record.channels[other.rows[0]]
    shared = SequenceMatcher(None, first.name, second.name).get_matching_blocks()
    same_circuit = bool(first.circuit) and first.circuit == second.circuit
    return sum(block.size for block in shared if block.size > 1) + 10 * same_circuit


def _candidates(record: Record) -> Iterator[tuple[int, tuple[int, ...], Wiring]]:
    """Rows that may belong together, in the order in which they may claim channels, each with how unsure it is."""
    names = [folded(channel.name) for channel in record.channels]
    phases = [folded(channel.phase) for channel in record.channels]
    runs = [(row, row + 1, row + 2) for row in range(len(names) - 2)]
    stated = [tuple(marks) for marks in (*LETTERS, *NUMBERED[:2], ("an", "bn", "cn"))]
    # Numbers say little unless the name says what is numbered: CH12 and CH23 are no pair.
    symbols = [name if re.search(r"(?<![a-z])[iuv]", name) or quantity_by_name(name) else "" for name in names]
    in_units = [name if each.quantity != "unknown" else "" for name, each in zip(names, record.channels, strict=True)]
    ways: list[tuple[int, Wiring, Iterable[tuple[int, ...]]]] = [
        (1, "lines", phase_groups(names, BETWEEN_LINES[:2])),
        (1, "lines", (run for run in runs if _at(phases, run) in BETWEEN_LINES)),
        (0, "phases", phase_groups(names, [*LETTERS, NUMBERED[0]])),
        (0, "phases", (run for run in runs if _at(phases, run) in stated)),
        (1, "lines", phase_groups(names, BETWEEN_LINES[2:])),
        (4, "lines", phase_groups(symbols, [*OPEN_DELTA[:2], *OPEN_DELTA_TO_B])),
        (2, "two", phase_groups(names, ["ac", "rt", ("l1", "l3")])),
        (3, "phases", phase_groups(symbols, NUMBERED[1:])),
        (3, "phases", phase_groups(in_units, NUMBERED[1:])),
        (4, "lines", phase_groups(symbols, OPEN_DELTA[2:])),
        (4, "two", phase_groups(symbols, [("i1", "i3")])),
        (5, "phases", (run for run in runs if not _has_residual(_at(names, run)))),
    ]
    for doubt, wiring, found in ways:
        for rows in found:
            yield doubt, rows, wiring


def _has_residual(names: Sequence[str]) -> bool:
    is_counted_from_0 = "0" in names[0] and len({re.sub(r"\d", "", name) for name in names}) == 1
    return any(map(RESIDUAL.search, names[1:] if is_counted_from_0 else names))


def _at(words: Sequence[str], rows: Sequence[int]) -> tuple[str, ...]:
    return tuple(words[row] for row in rows)


def _is_wave(values: Real) -> bool:
    """It swings through zero, or keeps coming back to it. A magnitude does neither, nor an unused input's constant."""
    high, low = np.fmax.reduce(values), np.fmin.reduce(values)
    peak, inside = max(high, -low), min(high, -low)
    pulses = inside > -0.05 * peak and np.count_nonzero(np.diff(np.abs(values) > peak / 2)) >= 6
    return bool(inside > 0.01 * peak or pulses)


def _by_behaviour(values: Real) -> Quantity:
    """Currents swing far past where they started; voltages hardly do."""
    size = np.nan_to_num(np.abs(values)).max(axis=0)
    return "current" if size.max() > 2 * size[: len(size) // 20 + 1].max() else "voltage"


def _row(record: Record, word: str) -> int:
    names = [channel.name for channel in record.channels]
    rows = [row for row, name in enumerate(names) if name == word]
    rows = rows or [row for row, name in enumerate(names) if folded(name) == folded(word)]
    if len(rows) > 1:
        numbers = ", ".join(str(row + 1) for row in rows)
        raise InputError(f'{record.name}: channels {numbers} are all named "{word}". Give the number of one.')
    if rows:
        return rows[0]
    if not word.isdecimal():
        raise InputError(f'{record.name}: there is no analogue channel "{word}". {suggestion(word, names)}')
    if not 1 <= int(word) <= len(names):
        raise InputError(f"{record.name}: there is no analogue channel {word}. Expected 1 to {len(names)}.")
    return int(word) - 1
