"""What every command shares: the common flags, the result on stdout, and progress on stderr."""

import argparse
import json
import math
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import PurePath
from typing import Any


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print the result as one JSON value")


def add_length_unit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--length-unit", metavar="UNIT", help="of lines whose unit a .dss leaves out: km, m, mi, kft, ft"
    )


def add_force(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--force", action="store_true", help="replace what is already there")


def count(text: str) -> int:
    """An argparse type: a whole number, 1 or more."""
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f'expected a whole number, 1 or more, not "{text}"')
    return int(text)


def show(args: argparse.Namespace, result: Any, text: str) -> None:
    """Print `result` as JSON under --json, else `text`."""
    output = json.dumps(_plain(result), indent=2) if args.json else text
    encoding = sys.stdout.encoding or "utf-8"
    try:
        print(output.encode(encoding, "replace").decode(encoding), flush=True)
    except BrokenPipeError:  # the reader has seen enough, as `head` does; the command keeps its own exit status
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def size(count_bytes: float) -> str:
    power = min(5, int(math.log10(max(count_bytes, 1)) // 3))
    return f"{count_bytes / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def duration(seconds: float) -> str:
    value, unit = (
        (seconds, "s") if seconds < 120 else (seconds / 60, "min") if seconds < 7200 else (seconds / 3600, "h")
    )
    return f"{value:.2g} {unit}" if value < 10 else f"{value:,.0f} {unit}"


@contextmanager
def progress(unit: str) -> Iterator[Callable[[int, int], None]]:
    """Yield a callback taking (done, total). On a terminal it draws a bar with the time left."""
    if not sys.stderr.isatty():
        yield lambda done, total: None
        return
    from tqdm import tqdm

    with tqdm(unit=f" {unit}", unit_scale=True, leave=False) as bar:

        def advance(done: int, total: int) -> None:
            if bar.total != total:
                bar.reset(total)
                bar.n = bar.last_print_n = bar.initial = done
            bar.update(done - bar.n)

        yield advance


def _plain(value: Any) -> Any:
    """Arrays as lists, paths as text, and null for the numbers that JSON lacks."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return str(value) if isinstance(value, PurePath) else value
