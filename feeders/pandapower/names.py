"""Unique names for rows whose own may be missing, repeated or numbers."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from .tables import Table


def label(value: Any) -> str:
    """A name or zone as text: empty if there is none, and "7" for the 7.0 that pandas makes of a 7."""
    if value is None or value != value:
        return ""
    text = str(int(value) if isinstance(value, float) and value.is_integer() else value)
    return text.replace("\0", " ").encode(errors="replace").decode().strip()  # HDF5 takes only whole UTF-8, without NUL


def unique_names(tables: Mapping[str, Table]) -> dict[str, list[str]]:
    """A name for each row, unique across `tables` whatever the letter case.

    A name that is repeated within a table goes to none of its rows, so that a study cannot pick one unawares.
    Between tables, the earlier keeps it.
    """
    given = {key: [label(row.get("name")) for row in table.rows] for key, table in tables.items()}
    names: dict[str, list[str]] = {}
    taken: set[str] = set()
    for key, own in given.items():
        counts = Counter(name.casefold() for name in own)
        names[key] = [name if counts[name.casefold()] == 1 and name.casefold() not in taken else "" for name in own]
        taken.update(counts)
    for key, table in tables.items():
        for row, (index, own) in enumerate(zip(table.index, given[key], strict=True)):
            if names[key][row]:
                continue
            place = f"{key} {index}"
            name = f"{own} ({place})" if own else str(index) if key == "bus" else place
            while name.casefold() in taken:
                name = f"{name} ({place})"
            names[key][row] = name
            taken.add(name.casefold())
    return names
