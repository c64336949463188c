"""faultsweep place: where to add meters, and what each one buys."""

import argparse
import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .console import add_json, count, progress, show
from .instruments import add_instruments, assumed, chosen_instruments


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml", help="or a database, for the study inside it")
    parser.add_argument("--meters", type=count, default=3, metavar="N", help="how many to add, at most (default: 3)")
    add_json(parser)
    add_instruments(parser, "those of the study's [uncertainty]; else metering")


def run(args: argparse.Namespace) -> int:
    from ..learn import METERING, place_meters
    from ..learn.instruments import instruments_for
    from ..simulate import load_study
    from ..simulate.study.reader import about
    from .compiling import announce

    study = load_study(args.study)
    instruments = chosen_instruments(args, instruments_for(study, METERING))
    with announce(), progress("cases") as advance, about(args.study):
        found = place_meters(study, args.meters, instruments=instruments, progress=advance)
    result = {
        "meters": found.study.meters,
        "added": found.added,
        "steps": [asdict(step) for step in found.steps],
        "candidates": found.candidates,
        "sections": found.sections,
        "lines": found.lines,
        "instruments": asdict(instruments),
        "assumptions": study.circuit.assumptions,
    }
    show(args, result, _as_text(result, args.meters))
    return 0


def _as_text(result: dict[str, Any], asked: int) -> str:
    grouped = result["sections"] < result["lines"]
    columns = {"zone_accuracy": "right zone", "section_accuracy": "right section" if grouped else "right line"}
    columns = {key: title for key, title in columns.items() if result["steps"][0][key] is not None}
    names = [
        f"+ {step['meter']}, at bus {step['bus']}" if step["meter"] else "as it stands" for step in result["steps"]
    ]
    width = max(map(len, names))
    lines = [" " * width + "".join(f"  {title:>13}" for title in columns.values())]
    for name, step in zip(names, result["steps"], strict=True):
        lines.append(name.ljust(width) + "".join(f"  {step[key]:13.1%}" for key in columns))
    lines += ["", f"Tried {result['candidates']} places. These are estimates: train a locator for its own score."]
    if grouped:
        lines.append(f"The {result['lines']:,} lines were grouped into {result['sections']} sections.")
    if len(result["added"]) < asked:
        lines.append(f"Added {len(result['added'])} of the {asked} asked for: no other place helps.")
    lines += assumed(result["assumptions"])
    return "\n".join([*lines, "For the study:", f"meters = {json.dumps(result['meters'], ensure_ascii=False)}"])
