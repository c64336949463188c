"""How an OpenDSS script splits into statements and parameters."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from ...package.errors import InputError, suggestion

_CLOSERS = {'"': '"', "'": "'", "(": ")", "[": "]", "{": "}"}
_WORD = r""""[^"]*"?|'[^']*'?|\([^)]*\)?|\[[^\]]*\]?|\{[^}]*\}?|[^ \t,=!/]*(?:/(?!/)[^ \t,=!/]*)*[ \t]*"""
# After name=(value), a space ends the parameter, so that a comma after that space ends the whole list.
_PARAMETER = re.compile(rf"[ \t]*({_WORD})[ \t]*(?:=[ \t]*({_WORD}))?,?")
# Control characters but for tabs and line ends, the no-break space, and a byte-order mark inside a joined file.
_INVISIBLE = dict.fromkeys([*range(9), 0x0B, 0x0C, *range(0x0E, 0x20), 0xA0, 0xFEFF], " ")


class Parameter(NamedTuple):
    name: str  # in lower case; empty when the value is placed by position
    written: str  # the value with its quotes or brackets, which make OpenDSS evaluate it
    value: str
    end: int  # where the next one starts


def statements(text: str) -> Iterator[tuple[int, str]]:
    """The lines outside comments, each with its number."""
    in_comment = False
    for number, line in enumerate(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), 1):
        line = (line if line.isprintable() else line.translate(_INVISIBLE)).strip(" \t")
        if in_comment or line.startswith("/*"):
            in_comment = "*/" not in line
        elif line and not line.startswith(("!", "//")):
            yield number, line


def parameters(line: str) -> Iterator[Parameter]:
    """The parameters up to a comment or an empty value, where OpenDSS stops too."""
    end = 0
    while match := _PARAMETER.match(line, end):
        first, second = match.groups()
        name, written = ("", first) if second is None else (_bare(first).lower(), second)
        if not (value := _bare(written)):
            return
        closer = _CLOSERS.get(written[0])
        written = written[0] + value + closer if closer else value
        end = match.end()
        yield Parameter(name, written, value, end)


def named(line: str, names: Mapping[str, int], what: str) -> Iterator[Parameter]:
    """The parameters under their full names. One without a name takes the name that follows the last."""
    order, position = list(names), 0
    for parameter in parameters(line):
        position = names[spelt_out(parameter.name, names, what)] if parameter.name else position + 1
        if position > len(order):
            raise InputError(f'the value "{parameter.value}" follows the last {what}. Give it a name, or remove it.')
        yield parameter._replace(name=order[position - 1])


def spelt_out(word: str, names: Mapping[str, int], what: str) -> str:
    """The first of `names` that `word` abbreviates."""
    if word in names:
        return word
    for name in names:
        if name.startswith(word):
            return name
    raise InputError(f'"{word[:80]}" is no OpenDSS {what}. {suggestion(word[:80], names)}')


def quoted(text: str) -> str:
    for opener, closer in _CLOSERS.items():
        if closer not in text:
            return opener + text + closer
    raise InputError(f"{text} holds every kind of quote and bracket, so OpenDSS cannot be given it. Rename it.")


def _bare(word: str) -> str:
    closer = _CLOSERS.get(word[:1])
    return word[1:].removesuffix(closer) if closer else word.rstrip(" \t")
