"""The records on a command line, which `diagnose` and `locate` share."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from ..package.errors import InputError


def add_record_options(parser: argparse.ArgumentParser) -> None:
    """How the files are to be read, where that is not plain."""
    parser.add_argument(
        "--channels",
        metavar="VA,VB,VC,IA,IB,IC",
        type=lambda text: text.split(","),
        help="of the records: names, or numbers from 1; or the three currents alone (default: worked out)",
    )
    parser.add_argument("--sheet", metavar="NAME", help="of a workbook, where several fit")
    parser.add_argument("--encoding", metavar="NAME", help="the code page of text that is not Unicode, such as cp1250")


def by_meter(words: list[str]) -> Iterator[str | dict[str, str]]:
    """Each plain path as it is. Those written METER=PATH come as one dict, until a meter comes round again."""
    named: dict[str, str] = {}
    for word in words:
        # A meter's name and a file's may both hold "=".
        cuts = [] if Path(word).exists() else [at for at, letter in enumerate(word[:-1]) if letter == "="]
        cut = next((at for at in cuts if Path(word[at + 1 :]).exists()), None)
        if cut is None and cuts:
            raise InputError(f"{word[cuts[-1] + 1 :]}: no such file. Expected METER=RECORD, or a record alone.")
        if cut is None:
            yield word
            continue
        if word[:cut] in named:
            yield named
            named = {}
        named[word[:cut]] = word[cut + 1 :]
    if named:
        yield named
