"""faultsweep evaluate: a model's scores on cases that it never saw."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ..formats.outputs import check_output
from ..package.errors import counted
from .console import add_force, add_json, show
from .instruments import add_instruments, assumed, chosen_instruments, natural

TRIALS = {"with_errors": "with errors", "exact": "exact"}
SCORES = {
    "zone": "zone",
    "zone_top_2": "zone in top 2",
    "line": "line",
    "line_top_3": "line in top 3",
    "distance_median_km": "distance error, median",
    "distance_90_km": "distance error, 90% within",
    "distance_interval_90": "90% interval holds it",
    "zone_calibration_error": "calibration error, zone",
    "line_calibration_error": "calibration error, line",
}
COMPARED = {
    "line": "line",
    "line_stated": "line, as stated",
    "line_top_3": "line in top 3",
    "line_set_90": "90% set holds it",
    "distance_median_km": "distance error, median",
    "searched_km": "searched, mean",
    "unanswered": "unanswered",
}
BY_KIND = ("zone", "zone_top_2", "line_top_3", "distance_median_km")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL.h5")
    parser.add_argument("database", type=Path, metavar="DB.h5")
    parser.add_argument("--min-accuracy", type=_fraction, metavar="X", help="exit with status 1 below this, as 0.9")
    parser.add_argument("--report", type=Path, metavar="PAGE.html", help="also write a self-contained page")
    parser.add_argument("--seed", type=natural, default=0, help="of the instrument errors and the sample (default: 0)")
    parser.add_argument(
        "--compare",
        type=natural,
        metavar="N",
        help="set a locator beside locate and the classical methods on N cases; 0 for none (default: up to 300)",
    )
    add_force(parser)
    add_json(parser)
    add_instruments(parser, "those of the study's [uncertainty]; else those of the training")


def run(args: argparse.Namespace) -> int:
    from ..formats.hdf import database_inputs
    from ..learn import evaluate, load_model
    from ..learn.instruments import instruments_for
    from ..simulate import Database

    if args.report:
        check_output(args.report, args.force, [args.model, *database_inputs(args.database)])
    model = load_model(args.model)
    with Database(args.database) as database:
        instruments = chosen_instruments(args, instruments_for(database.study, model.instruments))
        evaluation = evaluate(model, database, instruments=instruments, seed=args.seed, compared=args.compare)
        result = evaluation.summary()
        if args.report:
            from ..report.evaluation.sections import write_report

            write_report(model, database, args.report, args.force, evaluation=evaluation)
            result["report"] = args.report
    if args.min_accuracy is not None:
        result |= {"min_accuracy": args.min_accuracy, "passed": result["accuracy"] >= args.min_accuracy}
    show(args, result, as_text(result))
    return 0 if result.get("passed", True) else 1


def as_text(result: dict[str, Any]) -> str:
    """`result` is an Evaluation's summary."""
    from ..learn import Instruments

    headline = TRIALS[result["accuracy_is"]]
    weighted = f"{result['cases']:,} cases from {counted(result['conditions'], 'condition')}, weighted by line length."
    head = [
        f"{result['target'].capitalize()} accuracy {result['accuracy']:.2%} ({headline}) on {weighted}",
        f"Instrument errors: {Instruments(**result['with_errors']['instruments'])}.",
        *result["notes"],
        *assumed(result["assumptions"]),
    ]
    columns = {title: result[name] for name, title in TRIALS.items()} | result["baselines"]
    names = SCORES if result["kind"] == "locator" else {"accuracy": "accuracy"}
    names = names | {"accuracy_per_case": "accuracy, not weighted", "unfamiliar": "flagged as unfamiliar"}
    rows = [[title, *(_cell(name, each) for each in columns.values())] for name, title in names.items()]
    parts = ["\n".join(head), _table([["", *columns], *(row for row in rows if row[1])])]
    if kinds := result[result["accuracy_is"]].get("by_kind"):
        shown = [name for name in BY_KIND if name in result["exact"]]
        rows = [[kind, *(_cell(name, scores) for name in shown)] for kind, scores in kinds.items()]
        parts.append(_table([[headline, *(SCORES[name] for name in shown)], *rows]))
    if result["comparison"]:
        parts.append(_comparison(result["comparison"]))
    if detection := result[result["accuracy_is"]].get("high_impedance"):
        parts.append(_detection(detection))
    parts += [_confusion(title, result[name]) for name, title in TRIALS.items() if "confusion" in result[name]]
    if "report" in result:
        parts.append(f"Report: {result['report']}")
    if "passed" in result:
        verdict = "Passed: at least" if result["passed"] else "FAILED: below"
        parts.append(f"{verdict} the {result['min_accuracy']:.2%} asked for.")
    return "\n\n".join(parts)


def _comparison(comparison: dict[str, Any]) -> str:
    methods = comparison["methods"]
    rows = [[title, *(_cell(name, scores) for scores in methods.values())] for name, title in COMPARED.items()]
    title = f"The ways of locating, on the same {comparison['cases']:,} cases"
    return "\n".join([title, _table([["", *methods], *rows]), *comparison["notes"]])


def _detection(scores: dict[str, Any]) -> str:
    def current(row: dict[str, Any]) -> str:
        return f"found, over {row['from']:.0%}" if row["to"] is None else f"found, {row['from']:.0%} to {row['to']:.0%}"

    named = [(current(row), row) for row in (*scores["by_current"], scores["found"]) if row]
    named += [(f"false alarms, {kind}", row) for kind, row in scores["false_alarms_by_kind"].items()]
    named.append(("false alarms, all", scores["false_alarms"]))
    rows = [[name, f"{row['cases']:,}", _cell("model", row), _cell("third_harmonic", row)] for name, row in named]
    title = "High-impedance faults, by their current over the first meter's load"
    return "\n".join([title, _table([["", "cases", "this model", "third harmonic"], *rows])])


def _confusion(title: str, trial: dict[str, Any]) -> str:
    rows = [
        [label, *(f"{count:,}" for count in counts), f"{trial['recall'][label]:.2%}"]
        for label, counts in zip(trial["labels"], trial["confusion"], strict=True)
        if label in trial["recall"]
    ]
    header = ["", *(label or "no answer" for label in trial["labels"]), "recall"]
    return f"Confusion matrix, {title} (cases; rows are true, columns predicted)\n{_table([header, *rows])}"


def _cell(name: str, scores: dict[str, Any]) -> str:
    if name not in scores:
        return ""
    if not math.isfinite(scores[name]):
        return "no answer"
    return f"{scores[name]:.3f} km" if name.endswith("_km") else f"{scores[name]:.2%}"


def _table(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    lines = ("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in rows)
    return "\n".join(lines)


def _fraction(text: str) -> float:
    """An argparse type: 0.9, or 90%."""
    try:
        value = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise argparse.ArgumentTypeError(f'expected a fraction from 0 to 1, such as 0.9 or 90%, not "{text}"')
    return value
