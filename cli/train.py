"""faultsweep train: a zone, type or locator model from a database."""

import argparse
import time
from dataclasses import replace
from pathlib import Path

from ..formats.outputs import check_output
from ..package.errors import counted
from .console import add_force, add_json, progress, show
from .instruments import add_instruments, assumed, chosen_instruments, natural


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("kind", choices=("zone", "type", "locator"), help="what the model tells")
    parser.add_argument("database", type=Path, metavar="DB.h5")
    parser.add_argument("-o", "--output", type=Path, metavar="MODEL.h5", help="default: outputs/DB-KIND.h5")
    parser.add_argument("--recipe", choices=("default", "paper"), default="default", help="paper: as published")
    parser.add_argument("--waveforms", action="store_true", help="a type model reads the waves, and so knows an arc")
    parser.add_argument(
        "--seed", type=natural, default=0, help="of the split, the errors and the training (default: 0)"
    )
    parser.add_argument("--synchronised", action="store_true", help="the meters share one angle reference, as PMUs do")
    add_force(parser)
    add_json(parser)
    add_instruments(parser, "those of the study's [uncertainty]; else metering, or none for a paper's recipe")


def run(args: argparse.Namespace) -> int:
    from ..formats.hdf import database_inputs
    from ..learn.instruments import instruments_for
    from ..learn.training import default_instruments, train
    from ..simulate import Database

    output = args.output or Path("outputs", f"{args.database.stem}-{args.kind}.h5")
    check_output(output, args.force, database_inputs(args.database))
    start = time.perf_counter()
    with Database(args.database) as database, progress("steps") as advance:
        default = instruments_for(database.study, default_instruments(args.kind, args.recipe))
        instruments = replace(chosen_instruments(args, default), synchronised=args.synchronised or default.synchronised)
        options = {"recipe": args.recipe, "waveforms": args.waveforms, "instruments": instruments, "seed": args.seed}
        model = train(args.kind, database, progress=advance, **options)
    model.save(output, args.force)
    result = {"model": output, "seconds": time.perf_counter() - start, **model.describe()}
    kept = "from other conditions" if model.split == "condition" else "from the same conditions"
    lines = [
        f"{output}: a {args.kind} model, trained in {result['seconds']:.1f} s.",
        f"Learned from {result['cases']:,} cases of {counted(result['conditions'], 'condition')}.",
        f"Instrument errors: {model.instruments}.",
        f"Kept back for faultsweep evaluate: {result['cases_kept_back']:,} cases {kept}.",
    ]
    if args.waveforms and not model.instruments.exact:
        lines.append("The waves were also given saturating CTs, quantisation, harmonics and nonlinear loads.")
    if args.waveforms and "none" not in model.fault_types:
        lines.append("It met no event that is not a fault, so it calls every one a fault. Add [events] to the study.")
    if result["cases_out_of_sight"]:
        lines.append(
            f"Left out {result['cases_out_of_sight']:,} faults that are behind the meters or too weak to show. "
            "Such faults get no place, since they look like those on another feeder."
        )
    if model.split == "case" and args.recipe == "default":
        lines.append("The model knows only these conditions. For use on real events, vary [conditions] in the study.")
    if args.kind == "locator" and not model.allows_for_errors:
        lines.append(
            "It has not learned the errors of a real feeder's data and readings, so diagnose will state no "
            "probability from it. Give the study [uncertainty] and 20 or more conditions, or use faultsweep locate."
        )
    show(args, result, "\n".join(lines + assumed(model.assumptions)))
    return 0
