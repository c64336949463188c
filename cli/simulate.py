"""`faultsweep simulate`."""

import argparse
import sys
import time
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path

from ..package.errors import InputError, counted
from .console import add_force, add_json, count, duration, progress, show, size
from .info import skipped_sentence


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", type=Path, metavar="STUDY.toml", help="or a database, to run the study inside it")
    parser.add_argument("-o", "--output", type=Path, metavar="DB.h5", help="default: outputs/STUDY.h5")
    parser.add_argument("--workers", type=count, metavar="N", help="threads (default: one for each core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    parser.add_argument("--parts", type=count, metavar="N", help="write a folder of N databases, read as one")
    parser.add_argument("--dry-run", action="store_true", help="give the cases, the size and the time; write nothing")
    add_force(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from .compiling import announce

    output = args.output or Path("outputs") / f"{args.study.stem}.h5"
    with announce():
        return _dry_run(args, output) if args.dry_run else _sweep(args, output)


def _sweep(args: argparse.Namespace, output: Path) -> int:
    from ..simulate.describe.summary import summarise_database
    from ..simulate.sweep.run import simulate

    cluster = nullcontext()
    if args.scheduler:
        from ..simulate.sweep.cluster import connect

        cluster = connect(args.scheduler)
    started = time.perf_counter()
    with cluster as client, progress("cases") as advance:
        if client and not client.nthreads():
            print(f"faultsweep: waiting for a worker to join {args.scheduler}.", file=sys.stderr)
        options = {"workers": args.workers, "parts": args.parts, "force": args.force}
        simulate(args.study, output, client=client, progress=advance, **options).close()
    found = {"output": output, **summarise_database(output), "seconds": time.perf_counter() - started}
    lines = [
        f"{output}: {counted(found['cases'], 'case')} in {counted(found['conditions'], 'condition')}, "
        f"{size(found['size_bytes'])}, in {duration(found['seconds'])}."
    ]
    lines += [skipped_sentence(entry) for entry in found["skipped"] or ()]
    if found["unsettled_cases"]:
        lines.append(f"In {found['unsettled_cases']:,} cases the inverters did not settle; training leaves them out.")
    if found["hunting_conditions"]:
        lines.append(f"In {counted(found['hunting_conditions'], 'condition')} a control hunts, and was held.")
    show(args, found, "\n".join([*lines, *(f"Assumed: {each}" for each in found["assumptions"])]))
    return 0


def _dry_run(args: argparse.Namespace, output: Path) -> int:
    from ..simulate.sweep.estimate import estimate

    found = estimate(args.study, output, workers=args.workers, parts=args.parts)
    text = (
        f"{counted(found.cases, 'case')} in {counted(found.conditions, 'condition')}: {size(found.size_bytes)}, "
        f"and about {duration(found.seconds)} with --workers {found.workers} on this computer."
    )
    show(args, asdict(found), text)
    if found.refusal:
        raise InputError(found.refusal)
    return 0
