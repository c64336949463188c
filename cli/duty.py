"""faultsweep duty: the fault level at each bus, and whether the right device clears each fault."""

import argparse
from pathlib import Path
from typing import Any

from ..package.errors import counted
from .console import add_force, add_json, add_length_unit, count, progress, show
from .instruments import assumed

MOST_BUSES = 40  # that are printed
MOST_FINDINGS = 10  # of each kind


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="FEEDER|STUDY", help="rural75, dg66, a .json or .dss; or a study or database")
    parser.add_argument("-o", "--output", type=Path, metavar="TABLE.csv", help="write a row for each bus")
    parser.add_argument("--report", type=Path, metavar="PAGE.html", help="write a page with maps and the findings")
    parser.add_argument(
        "--devices", type=Path, metavar="TABLE", help="fuses, reclosers and relays, in place of its own"
    )
    parser.add_argument(
        "--ignore", action="append", default=[], metavar="DEVICE", help="do without it; may be repeated"
    )
    parser.add_argument(
        "--grading-margin", type=float, metavar="SECONDS", help="by which a device upstream must follow (default: 0.2)"
    )
    parser.add_argument("--sheet", metavar="NAME", help="of the devices' workbook, where several fit")
    parser.add_argument("--encoding", metavar="NAME", help="of a table of devices that is not Unicode, such as cp1250")
    parser.add_argument("--assume", choices=["typical"], help="a feeder: fill in the data that it lacks")
    add_length_unit(parser)
    parser.add_argument("--workers", type=count, metavar="N", help="threads (default: one for each core)")
    add_force(parser)
    add_json(parser)


def run(args: argparse.Namespace) -> int:
    from ..formats.outputs import check_outputs
    from ..simulate import duty
    from .compiling import announce

    check_outputs([args.output, args.report], args.force)
    margin = {} if args.grading_margin is None else {"grading_margin_s": args.grading_margin}
    with announce(), progress("conditions") as advance:
        found = duty(
            args.study,
            devices=args.devices,
            ignore=args.ignore,
            sheet=args.sheet,
            encoding=args.encoding,
            assume=args.assume,
            length_unit=args.length_unit,
            workers=args.workers,
            progress=advance,
            **margin,
        )
    check_outputs([args.output, args.report], args.force, found.inputs)
    if args.output:
        found.write_csv(args.output, args.force)
    if args.report:
        from ..report.duty.page import write_duty_report

        write_duty_report(found, args.report, args.force)
    lines = [*_table_lines(found), "", *_finding_lines(found), *assumed(found.assumptions)]
    lines += [f"Wrote {path}." for path in (args.output, args.report) if path]
    show(args, found.to_dict(), "\n".join(lines))
    return 0


def _table_lines(found: Any) -> list[str]:
    """The buses that can take a fault, outward from the grid; of a large feeder, the first and the last."""
    table = found.table.dropna(subset="phase_earth_a").sort_values("distance_km", kind="stable")
    formats = {"bus": "", "voltage_kv": ".4g", "distance_km": ".2f"}
    formats |= dict.fromkeys(("three_phase_a", "phase_phase_a", "phase_earth_a", "least_a"), ",.0f")
    formats |= {"x_over_r": ".1f"} | ({"device": "", "clearing_s": ".3f", "margin": ".1f"} if found.devices else {})
    left_out = max(len(table) - MOST_BUSES, 0)
    shown = table.drop(table.index[MOST_BUSES // 2 :][:left_out])
    columns = []
    for name, spec in formats.items():
        cells = [
            name,
            *(
                "-" if empty else format(cell, spec)
                for cell, empty in zip(shown[name], shown[name].isna(), strict=True)
            ),
        ]
        width = max(map(len, cells))
        columns.append([cell.rjust(width) if spec else cell.ljust(width) for cell in cells])
    lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
    if left_out:
        lines.insert(1 + MOST_BUSES // 2, f"... and {left_out:,} more, which -o TABLE.csv writes ...")
    return lines


def _finding_lines(found: Any) -> list[str]:
    from ..simulate.describe.duty.wording import HEADINGS, MEANINGS, finding_in_words, no_findings_in_words

    lines = []
    for kind, heading in HEADINGS.items():
        if own := [finding for finding in found.findings if finding.kind == kind]:
            lines.append(f"{heading}: {MEANINGS[kind]}.")
            lines += [f"  {finding_in_words(found, finding)}" for finding in own[:MOST_FINDINGS]]
            if len(own) > MOST_FINDINGS:
                lines.append(f"  ... and {counted(len(own) - MOST_FINDINGS, 'other')}, which --json lists.")
    return lines or [no_findings_in_words(found)]
