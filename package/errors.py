"""The one exception for bad input, and the phrases that its messages share."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Bad input. The message names the file, the element, the value, what was expected and the remedy."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def first_few(names: Iterable[object], most: int = 5) -> str:
    """`"a", "b", "c" and 9 more`."""
    quoted = [f'"{name}"' for name in names]
    rest = f" and {len(quoted) - most} more" if len(quoted) > most else ""
    return ", ".join(quoted[:most]) + rest


def suggestion(name: str, known: Iterable[str], listing: str = "Expected one of") -> str:
    """A sentence naming the known word nearest to `name`, or else the first known ones, after the words `listing`."""
    by_folded = {word.casefold(): word for word in known}
    nearest = get_close_matches(name.casefold(), by_folded, n=1)
    if nearest:
        return f'Did you mean "{by_folded[nearest[0]]}"?'
    return f"{listing} {first_few(by_folded.values(), 12)}." if by_folded else "There are none to choose from."
