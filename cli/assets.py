"""`faultsweep assets`: transformer failure risk, rules from event logs, and machine condition."""

import argparse
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..package.errors import InputError, first_few
from .console import add_force, add_json, count, progress, show

ROLES = {"transformers": ("history", "fleet"), "events": ("events", "faults"), "machine": ()}  # of each one's tables
TABLE_OPTIONS = {
    "sheet": "the sheet to read, of a workbook that has several",
    "encoding": "the code page of text that is not UTF-8 or UTF-16, such as cp1250",
}


def configure(parser: argparse.ArgumentParser) -> None:
    analyses = parser.add_subparsers(dest="analysis", metavar="ANALYSIS", required=True)
    for name, summary, add_arguments, analyse in (
        ("transformers", "rank a fleet by its risk of failure", _transformer_arguments, _transformers),
        ("events", "find rules that tie logged events to the causes of faults", _event_arguments, _events),
        ("machine", "cluster a machine's recordings, and measure their drift", _machine_arguments, _machine),
    ):
        command = analyses.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        add_arguments(command)
        command.add_argument(
            "-o", "--output", metavar="DIR", default=f"outputs/{name}", help="the folder to write (%(default)s)"
        )
        command.add_argument("--recipe", choices=("default", "paper"), default="default", help="paper: as published")
        for option, what in TABLE_OPTIONS.items():
            each = f"; or {' and '.join(f'{role}=NAME' for role in ROLES[name])}" if ROLES[name] else ""
            command.add_argument(f"--{option}", metavar="NAME", action="append", default=[], help=what + each)
        command.add_argument("--demo", action="store_true", help="run on a generated example, in place of your files")
        add_json(command)
        add_force(command)
        command.set_defaults(analyse=analyse)


def run(args: argparse.Namespace) -> int:
    summary, lines, files = args.analyse(args)
    lines += [*summary["notes"], f"Wrote {', '.join(path.name for path in files)} in {args.output}."]
    show(args, {**summary, "demo": args.demo, "files": files}, "\n".join(lines))
    return 0


Outcome = tuple[dict[str, Any], list[str], list[Path]]  # the JSON, the text, and the files written


def _transformer_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("history", nargs="?", metavar="HISTORY", help="CSV or xlsx: a row for each unit, in an earlier period")
    add("--failed", metavar="COLUMN", help="HISTORY's column that is 1 for a unit that failed, else 0")
    add("--score", metavar="FLEET", help="the units to score, with the same columns")
    add("--drop", metavar="COLUMN", action="append", default=[], help="do not learn from this column; repeatable")
    add("--by", metavar="COLUMN", action="append", default=[], help="tabulate expected failures by this; repeatable")
    add("--budget", metavar="N", type=count, help="how many units can be visited (5%% of the fleet)")
    add("--outcome", metavar="COLUMN", help="FLEET's own failures, to score against (the column headed like --failed)")


def _transformers(args: argparse.Namespace) -> Outcome:
    _require(args, {"HISTORY": args.history, "--failed": args.failed, "--score": args.score})
    from ..learn import assets
    from ..learn.assets.transformers.risk import TESTS
    from ..report.assets_transformers import TABLES, suspicions, write_fleet_risk

    _refuse_output(args, TABLES)
    if args.demo:
        inputs, by, source = (*assets.example_fleet(), "failed"), args.by or ["kva", "area"], "A generated fleet."
    else:
        inputs, by = (args.history, args.score, args.failed), args.by
        source = f"Learned from {Path(args.history).name}; scoring {Path(args.score).name}."
    result = assets.score_transformers(
        *inputs,
        drop=args.drop,
        by=by,
        budget=args.budget,
        outcome=args.outcome,
        recipe=args.recipe,
        **_table_options(args),
    )
    summary = result.summary()
    lines = [
        f"{source} Expect {summary['expected_failures']:,.0f} failures among {summary['units']:,} units.",
        f"On {TESTS[result.tested_on]}, with a budget of {result.budget:,} visits:",
        "  caught  accuracy  recall",
        *(
            f"  {row['caught']:6.1%}  {row['accuracy']:8.1%}  {row['recall']:6.1%}  {row['model']}"
            for row in summary["scores"]
            if row["tested_on"] == result.tested_on
        ),
    ]
    lines += suspicions(result)
    return summary, lines, write_fleet_risk(result, args.output, args.force, source)


def _event_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("events", nargs="?", metavar="EVENTS", help="CSV or xlsx with time, feeder and event")
    add("--faults", metavar="FAULTS", help="CSV or xlsx with time, feeder, and any of duration_s, cause and component")
    add("--column", metavar="NAME=HEADER", action="append", default=[], help="your header for one of those; repeatable")
    add("--min-support", "--support", metavar="X", type=float, default=0.02, help="a share of the faults (%(default)s)")
    add("--min-lift", "--lift", metavar="X", type=float, default=1.5, help="a rule's lift is above this (%(default)s)")
    add("--min-duration", metavar="S", type=float, default=180, help="faults of interest last longer (%(default)s)")
    add("--fdr", metavar="X", type=float, default=0.05, help="the false-discovery rate to hold (%(default)s)")
    add("--max-length", metavar="N", type=count, help="the most events in an antecedent (any number)")
    add("--limit", metavar="N", type=count, default=10**6, help="the most sets of events in a window (%(default)s)")
    add("--dates", choices=("day-first", "month-first"), help="how to read 01/02/2024, if the files do not show it")


def _events(args: argparse.Namespace) -> Outcome:
    _require(args, {"EVENTS": args.events, "--faults": args.faults})
    columns: dict[str, list[str]] = {}
    for pair in args.column:
        name, _, header = pair.partition("=")
        if not header:
            raise InputError(f'--column {pair}: expected NAME=HEADER, such as --column "time=Start time".')
        columns.setdefault(name.strip().lower(), []).append(header)
    from ..learn import assets
    from ..report.assets_events import TABLES, write_event_rules

    _refuse_output(args, TABLES)
    if args.demo:
        inputs, source = assets.example_log(), "A generated log with planted rules: the paper's own is private."
    else:
        inputs, source = (args.events, args.faults), f"From {Path(args.events).name} and {Path(args.faults).name}."
    result = assets.mine_events(
        *inputs,
        columns=columns,
        min_support=args.min_support,
        min_lift=args.min_lift,
        min_duration_s=args.min_duration,
        fdr=args.fdr,
        max_length=args.max_length,
        limit=args.limit,
        dates=args.dates,
        **_table_options(args),
        recipe=args.recipe,
    )
    summary = result.summary()
    lines = [f"{source} {result.events:,} events, {result.faults:,} faults of interest, {result.feeders:,} feeders."]
    for row in summary["windows"]:
        significant = f", {row['significant']:,} significant" if "significant" in row else ""
        lines.append(f"  {row['window']:<10}  {row['empty']:4.0%} empty  {row['rules']:7,} rules{significant}")
    return summary, lines, write_event_rules(result, args.output, args.force, source)


def _machine_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", nargs="?", metavar="FOLDER", help="one recording a file, in any subfolder")
    add("--rate", metavar="HZ", type=float, help="samples a second")
    add("--frequency", metavar="HZ", type=float, help="the supply's nominal frequency")
    add("--healthy", metavar="GLOB", help='the file names of recordings known to be healthy, quoted: "ok_*"')
    add(
        "--channels",
        metavar="COLUMNS",
        nargs="+",
        action="extend",
        default=[],
        help="headers, or numbers from 1: IA,IB,IC, or VA,VB,VC,IA,IB,IC and any rotor currents; or "
        "stator_voltage=A,B,C stator_current=A,B,C rotor_current=A,B,C (found from the headers)",
    )
    add("--clusters", metavar="K", type=count, help="how many clusters (the best silhouette; the paper's: the elbow)")


def _machine(args: argparse.Namespace) -> Outcome:
    _require(args, {"FOLDER": args.folder, "--rate": args.rate, "--frequency": args.frequency})
    from ..learn import assets
    from ..learn.assets.machines import example
    from ..report.assets_machine import TABLES, write_machine_condition

    _refuse_output(args, TABLES)
    if args.demo:
        inputs = assets.example_recordings(), example.RATE_HZ, example.FREQUENCY_HZ
        healthy, truth = args.healthy or "healthy_*", example.true_conditions()
        source = "Simulated recordings of a 1 kW wound-rotor generator: the paper's own are not public."
    else:
        inputs, healthy, truth = (args.folder, args.rate, args.frequency), args.healthy, None
        source = f"Recordings in {Path(args.folder).resolve().name}."
    with progress("recordings") as advance:
        result = assets.assess_machine(
            *inputs,
            healthy=healthy,
            channels=args.channels,
            clusters=args.clusters,
            truth=truth,
            recipe=args.recipe,
            progress=advance,
            **_table_options(args),
        )
    summary = result.summary()
    lines = [source, "{recordings:,} recordings in {clusters} clusters, silhouette {silhouette:.2f}.".format(**summary)]
    if result.threshold is not None:
        lines.append(
            "{alarms:,} alarms: a drift above {threshold:.3g} from {healthy:,} healthy ones.".format(**summary)
        )
    return summary, lines, write_machine_condition(result, args.output, args.force, source)


def _table_options(args: argparse.Namespace) -> dict[str, Any]:
    """--sheet and --encoding: NAME is for every table that ROLE=NAME does not name."""
    options, roles = {}, ROLES[args.analysis]
    for option in TABLE_OPTIONS:
        words = getattr(args, option)
        for_all = [word for word in words if word.partition("=")[0] not in roles or "=" not in word]
        if len(for_all) > 1:
            remedy = f"Say which table each is for, as in --{option} {roles[0]}={for_all[0]}." if roles else "Give one."
            raise InputError(f"--{option} is given as {first_few(for_all)}. {remedy}")
        for_each = dict(word.split("=", 1) for word in words if word not in for_all)
        value = for_all[0] if for_all else None
        options[option] = (dict.fromkeys(roles, value) if value else {}) | for_each if for_each else value
    return options


def _require(args: argparse.Namespace, inputs: dict[str, object]) -> None:
    """Either all of the inputs, or --demo and none of them."""
    given = [name for name, value in inputs.items() if value is not None]
    if args.demo and given:
        raise InputError(f"--demo makes its own data. Leave out either --demo, or {' and '.join(given)}.")
    if not args.demo and (missing := [name for name in inputs if name not in given]):
        raise InputError(f"assets {args.analysis} needs {' and '.join(missing)}. To see an example, pass --demo.")


def _refuse_output(args: argparse.Namespace, tables: Sequence[str]) -> None:
    from ..report.assets_folder import refuse_folder

    named = (getattr(args, name, None) for name in ("history", "score", "events", "faults"))
    refuse_folder(args.output, tables, args.force, filter(None, named))
