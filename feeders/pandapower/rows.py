"""Checked values from the rows of a net, and the record of what the rows lack."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, Literal

from ...package.errors import InputError, first_few

Sign = Literal["any", "positive", "not negative"]
Mag0Unit = Literal["ratio", "percent", "unknown"]
EXPECTED = {"any": "a number", "positive": "a number above 0", "not negative": "a number of 0 or more"}
LARGEST = 1e15  # far beyond any real value, and small enough that no formula overflows
LOWEST = {"any": -LARGEST, "positive": 1 / LARGEST, "not negative": 0.0}


@dataclass
class Findings:
    """The data that one net lacks and the assumptions made in reading it, gathered so that one message lists all."""

    origin: str
    version: tuple[int, ...]  # of the pandapower that saved it
    mag0_unit: Mag0Unit
    # The names of the elements, by (table, column, the rule that fills it) and by (table, sentence).
    gaps: dict[tuple[str, str, str], list[str]] = field(default_factory=lambda: defaultdict(list))
    notes: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def missing(self) -> list[str]:
        """Sentences that say what each table lacks."""
        columns: dict[str, dict[str, None]] = defaultdict(dict)
        names: dict[str, dict[str, None]] = defaultdict(dict)
        for (table, column, _), lacking in self.gaps.items():
            columns[table][column] = None
            names[table].update(dict.fromkeys(lacking))
        found = [
            f"{table}: {', '.join(columns[table])} missing in {_counted(list(names[table]))}." for table in columns
        ]
        if "vector_group" in columns.get("trafo", ()):
            found.append("Groups such as YNyn, Yyn and ZNyn also need mag0_percent, mag0_rx and si0_hv_partial.")
        return found

    def assumptions(self) -> tuple[str, ...]:
        filled = [
            f"{table}.{column} is taken as {rule} in {_counted(names)}."
            for (table, column, rule), names in self.gaps.items()
        ]
        return (*filled, *(f"{table}: {note}, in {_counted(names)}." for (table, note), names in self.notes.items()))


@dataclass(slots=True, eq=False)
class Row:
    """One element. An absent column, None and NaN all mean that a value is not given."""

    table: str
    index: Any  # None for the net's own values, and for its options
    name: str
    cells: dict[str, Any]
    findings: Findings

    def get(self, column: str) -> Any:
        value = self.cells.get(column)
        return None if value != value or value == "" else value

    def has(self, column: str) -> bool:
        return self.get(column) is not None

    def number(self, column: str, default: float | None = None, sign: Sign = "any") -> float:
        value = self.cells.get(column)
        try:
            if value is not None and LOWEST[sign] <= (number := float(value)) <= LARGEST:
                return number
        except (TypeError, ValueError, OverflowError):
            pass
        if default is None or (value is not None and self.has(column)):
            raise self.bad(column, EXPECTED[sign])
        return default

    def needed(self, column: str, typical: float, rule: str = "", sign: Sign = "not negative") -> float:
        """A value that faults need and load flows do not. If it is missing, that is recorded and `typical` returned.

        `rule` is how the list of assumptions describes `typical`, where that is no plain number.
        """
        if self.has(column):
            return self.number(column, sign=sign)
        self.lacks(column, rule or f"{typical:g}")
        return typical

    def flag(self, column: str, default: bool) -> bool:
        value = self.get(column)
        if value is None:
            return default
        if value not in (True, False):
            raise self.bad(column, "true or false")
        return bool(value)

    def word(self, column: str) -> str:
        return str(self.get(column) or "").strip().lower()

    def choice(self, column: str, known: tuple[str, ...], default: str) -> str:
        if (word := self.word(column) or default) not in known:
            raise self.bad(column, " or ".join(f'"{each}"' for each in known))
        return word

    @property
    def in_service(self) -> bool:
        return self.flag("in_service", True)

    def lacks(self, column: str, rule: str) -> None:
        self.findings.gaps[self.table, column, rule].append(self.name)

    def note(self, sentence: str) -> None:
        self.findings.notes[self.table, sentence].append(self.name)

    def bad(self, column: str, expected: str) -> InputError:
        value = self.get(column)
        shown = "missing" if value is None else f'"{value[:60]}"' if isinstance(value, str) else f"{value!s:.60}"
        place = f"net.{column}" if self.table == "net" else f"net.{self.table}.{column}"
        return self.error(f"{column} is {shown}, where {expected} was expected. Correct {place}.")

    def error(self, problem: str) -> InputError:
        which = "" if self.index is None else f' "{self.name}" (index {self.index})'
        return InputError(f"{self.findings.origin}: {self.table}{which}: {problem}")


def _counted(names: list[str]) -> str:
    return f"{len(names):,} row{'s' * (len(names) > 1)} ({first_few(names, 3)})"
