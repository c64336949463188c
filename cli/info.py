"""`faultsweep info`."""

import argparse
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ..package.errors import InputError, counted
from .console import add_json, add_length_unit, progress, show, size

MOST_LISTED = 12
MOST_DEVICES = 40
FEW = 3
FAULT_KINDS = {"three_phase": "three-phase", "phase_phase": "phase to phase", "phase_earth": "phase to earth"}
ONLY_IN_JSON = ("least_fault", "greatest_fault")  # the text gives them by voltage level
ONLY_IF_ANY = ("skipped", "ideal_source_at", "no_earth_path_at", "protection")
UNITS = {
    "hz": "Hz",
    "kv": "kV",
    "km": "km",
    "kw": "kW",
    "kvar": "kvar",
    "ohm": "ohm",
    "a": "A",
    "pu": "pu",
    "deg": "deg",
}


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a feeder (rural75, dg66, .json, .dss), study, database or model")
    parser.add_argument(
        "--check", action="store_true", help="a database: read every checksum, and solve a sample again"
    )
    parser.add_argument("--assume", choices=["typical"], help="a feeder: fill in the data that it lacks")
    add_length_unit(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    kind = _kind(args.file)
    if args.check and kind != "database":
        raise InputError(f"{args.file}: --check is for a database, and this is a {kind}. Leave it out.")
    if args.length_unit and kind != "feeder":
        raise InputError(
            f"{args.file}: --length-unit is for a feeder, and this is a {kind}. Set length_unit in the study."
        )
    if kind == "model":
        from ..learn import load_model

        facts = load_model(args.file).describe()
    elif kind == "database" and not args.check:
        from ..simulate.describe.summary import summarise_database

        facts = summarise_database(args.file)
    else:
        from .compiling import announce

        with announce():
            facts = _solved_facts(args, kind)
    show(args, facts, "\n".join(_lines(facts)))
    return 0


def _kind(file: str) -> str:
    from ..feeders.reading import BUILT_IN, SUFFIXES
    from ..formats.hdf import database_files, open_file

    if file.lower() in BUILT_IN or Path(file).suffix.lower() in SUFFIXES:
        return "feeder"
    if Path(file).suffix.lower() == ".toml":
        return "study"
    with open_file(database_files(file)[0]) as stored:
        return str(stored.attrs["faultsweep"])


def _solved_facts(args: argparse.Namespace, kind: str) -> dict[str, Any]:
    from ..feeders.reading import read_feeder
    from ..simulate.describe.summary import summarise_database, summarise_study
    from ..simulate.describe.survey import survey
    from ..simulate.sweep.check import check_database

    if kind == "feeder":
        return survey(read_feeder(args.file, args.assume, args.length_unit))
    if kind == "study":
        return summarise_study(args.file)
    with progress("arrays") as advance:
        return {
            **summarise_database(args.file),
            "check": {"passed": True, **asdict(check_database(args.file, advance))},
        }


def _lines(facts: dict[str, Any], indent: str = "") -> list[str]:
    lines, width = [], max((len(_name_and_unit(key)[0]) for key in facts), default=0) + 2
    last_name = None
    for key, value in facts.items():
        if key in ONLY_IN_JSON or (key in ONLY_IF_ANY and not value):
            continue
        name, unit = _name_and_unit(key)
        label = f"{indent}{'' if name == last_name else name:{width}}"
        last_name = name
        if key.endswith("size_bytes"):
            lines.append(f"{indent}{'size':{width}}{size(value)}")
        elif isinstance(value, dict) and len(_words(value)) > 90:
            lines += [label.rstrip(), *_lines(value, indent + "  ")]
        elif isinstance(value, list | tuple) and (rows := _rows(key, value)):
            lines += [f"{label if row == 0 else '':{len(label)}}{text}" for row, text in enumerate(rows)]
        elif value is not None:
            lines.append(label + _words(value, unit))
    return lines


def _rows(key: str, items: Sequence[Any]) -> list[str]:
    """The rows of a list that is not written on one line."""
    if key == "fault_currents":
        return [row for level in items for row in _fault_current_rows(level)]
    if key == "protection":
        return _device_rows(items)
    if key == "skipped":
        return [skipped_sentence(entry) for entry in items]
    return [_words(item) for item in items] if key in ("assumptions", "sources") else []


def _device_rows(devices: Sequence[dict[str, Any]]) -> list[str]:
    """Those that cannot be modelled come first, so that none is hidden."""
    from ..simulate.describe.devices import device_in_words

    rows = [device_in_words(each) for each in sorted(devices, key=lambda each: not each["unmodelled"])[:MOST_DEVICES]]
    return rows + [f"and {len(devices) - len(rows):,} more, which --json lists"] * (len(devices) > len(rows))


def _fault_current_rows(level: dict[str, Any]) -> list[str]:
    rows = []
    for kind, name in FAULT_KINDS.items():
        if level[kind]:
            ends = [f"{_words(end['current_a'], ' A')} (bus {end['bus']})" for end in level[kind].values()]
            voltage = "" if rows else _words(level["voltage_kv"], " kV")
            rows.append(f"{voltage:11}{name:16}{' to '.join(dict.fromkeys(ends))}")
    return rows


def skipped_sentence(entry: dict[str, Any]) -> str:
    """One reason for which a study's places got no fault of some type."""
    names = ", ".join(f'"{name}"' for name in entry["first_places"][:FEW]) + ", ..." * (entry["places"] > FEW)
    return (
        f"Skipped {counted(entry['place_types'], 'pair')} of place and fault type, since {entry['reason']}: "
        f"{counted(entry['places'], 'place')} ({names}) and {counted(len(entry['fault_types']), 'type')}, "
        f"in {counted(len(entry['switching']), 'switch state')}."
    )


def _name_and_unit(key: str) -> tuple[str, str]:
    *words, last = key.split("_")
    return (" ".join(words), f" {UNITS[last]}") if last in UNITS else (" ".join([*words, last]), "")


def _words(value: Any, unit: str = "") -> str:
    if isinstance(value, dict) and value.keys() == {"min", "max", "log"}:
        return f"{_words(value['min'])} to {_words(value['max'], unit)}" + ", logarithmic" * value["log"]
    if isinstance(value, dict):
        items = ((*_name_and_unit(key), item) for key, item in value.items())
        words = (f"{name} {_words(item, '' if name.startswith('log ') else own or unit)}" for name, own, item in items)
        return ", ".join(map(str.lstrip, words)) or "none"
    if isinstance(value, list | tuple):
        rest = f" and {len(value) - MOST_LISTED:,} more" if len(value) > MOST_LISTED else ""
        return ", ".join(_words(each, unit) for each in value[:MOST_LISTED]) + rest or "none"
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, int | float):
        return (f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}") + unit
    return str(value)
