"""Finding things by the names that a study gives them."""

import re
import unicodedata
from collections.abc import Iterable, Sequence

from .errors import InputError, first_few, suggestion


def tidy(name: object) -> str:
    """With accents in one form, and "7" for the "7.0" that pandas and spreadsheets make of a 7."""
    return re.sub(r"^(\d+)\.0+$", r"\1", unicodedata.normalize("NFC", str(name).strip()))


def find(wanted: Iterable[str], names: Sequence[str], what: str) -> list[int]:
    """The row in `names` of each wanted name, in any letter case. `what` says what they should be, and where."""
    wanted = list(wanted)
    if not wanted:  # tidying the names of a large feeder takes a while
        return []
    exact = {name: row for row, name in enumerate(names)}
    folded = {tidy(name).casefold(): row for name, row in exact.items()}
    rows = [(name, exact.get(name, folded.get(tidy(name).casefold(), -1))) for name in wanted]
    if unknown := [name for name, row in rows if row < 0]:
        raise InputError(f"{what} called {first_few(unknown)}. {suggestion(unknown[0], names)}")
    return [row for _, row in rows]
