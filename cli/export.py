"""`faultsweep export`: write a database's cases as CSV, Parquet or COMTRADE."""

import argparse
from pathlib import Path

from ..package.errors import counted
from .console import add_force, add_json, count, progress, show


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("database", metavar="DB.h5")
    parser.add_argument("--to", required=True, type=str.lower, choices=("csv", "parquet", "comtrade"))
    parser.add_argument("-o", "--output", required=True, metavar="PATH", help="a file; for COMTRADE, a folder")
    parser.add_argument("--polar", action="store_true", help="in a table, RMS and degrees, not real and imaginary")
    add_json(parser)
    add_force(parser)

    cases = parser.add_argument_group("which cases")
    cases.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="NAME=VALUE",
        help="such as fault_type=AG,BG or zone=2 or resistance_ohm=0:10; repeat it to narrow further",
    )
    cases.add_argument("--sample", type=count, metavar="N", help="N of them at random")
    cases.add_argument("--limit", type=count, metavar="N", help="the first N")
    cases.add_argument("--seed", type=int, default=0, help="of the sample and the noise (default: %(default)s)")

    recorder = parser.add_argument_group("the recorder")
    recorder.add_argument("--ct", metavar="600:5", help="write secondary amperes, by this ratio")
    recorder.add_argument("--vt", metavar="34500:115", help="write secondary volts, by this ratio")
    recorder.add_argument("--saturation", type=float, metavar="AMPS", help="the CTs saturate above this primary RMS")
    recorder.add_argument("--knee", type=float, metavar="VOLTS", help="or give their knee, with --ct and --burden")
    recorder.add_argument("--burden", type=float, metavar="OHMS", help="the resistance of the secondary circuit")
    recorder.add_argument("--burden-xr", type=float, default=0.0, metavar="RATIO", help="its X/R (default: 0)")
    recorder.add_argument("--remanence", type=float, default=0.0, help="over the flux at the knee, from -1 to 1")
    recorder.add_argument("--noise", type=float, default=0.0, help="over the RMS before the fault: 0.01 is 1%%")
    recorder.add_argument("--revision", type=int, choices=(1999, 2013), default=1999, help="default: %(default)s")
    recorder.add_argument(
        "--data",
        type=str.lower,
        choices=("ascii", "binary", "binary32", "float32"),
        default="binary",
        help="how the .dat stores samples (default: %(default)s)",
    )


def run(args: argparse.Namespace) -> int:
    from ..formats.outputs import check_output
    from ..simulate import Database, export
    from ..simulate.export.comtrade_files import INDEX

    cores = args.knee, args.burden, args.burden_xr, args.remanence
    recorder = export.Recorder(args.ct, args.vt, args.saturation, args.noise, args.seed, *cores)
    with Database(args.database) as database, progress("cases") as advance:
        check_output(Path(args.output, INDEX) if args.to == "comtrade" else args.output, args.force)
        cases = export.select_cases(database, args.where, args.sample, args.limit, args.seed)
        result = {"path": args.output, "format": args.to, "cases": len(cases)}
        common = {"force": args.force, "progress": advance}
        if args.to == "comtrade":
            form = {"revision": args.revision, "storage": args.data}
            result["records"] = export.export_comtrade(cases, args.output, recorder, **form, **common)
        else:
            export.export_table(cases, args.output, args.to, recorder, polar=args.polar, **common)
    records = f" as {counted(result['records'], 'record')}, listed in index.csv" if "records" in result else ""
    show(args, result, f"Wrote {counted(len(cases), 'case')} to {args.output}{records}.")
    return 0
