"""Finding things by the names that a study gives them."""

from collections.abc import Iterable, Sequence

from ..feeders.errors import InputError, first_few, suggestion


def find(wanted: Iterable[str], names: Sequence[str], what: str) -> list[int]:
    """The row in `names` of each wanted name, in any letter case. `what` says what they should be, and where."""
    exact = {name: row for row, name in enumerate(names)}
    folded = {name.strip().casefold(): row for name, row in exact.items()}
    rows = [(name, exact.get(name, folded.get(name.strip().casefold(), -1))) for name in wanted]
    if unknown := [name for name, row in rows if row < 0]:
        raise InputError(f"{what} called {first_few(unknown)}. {suggestion(unknown[0], names)}")
    return [row for _, row in rows]
