"""The page of `evaluate --report`: how good a model is, where it errs, and what the classical methods would do."""

from typing import Any

import numpy as np

from ...formats.files import PathLike
from ...formats.hdf import database_inputs
from ...formats.outputs import check_output
from ...learn import Evaluation, Model, evaluate
from ...package.arguments import as_path, instance
from ...package.errors import counted
from ...simulate import Database
from ..map.drawing import draw_feeder, figure_size
from ..map.layout import lay_out
from ..page import Page
from .by_line import error_km_by_line, wrong_by_line
from .charts import draw_calibration, draw_confusion, draw_distance_errors, draw_trends

TITLES = {"zone": "Zone model", "type": "Fault type classifier", "locator": "Fault locator"}
METHODS = {
    "reactance": "Reactance",
    "takagi": "Takagi",
    "novosel": "Novosel",
    "spread_load": "Novosel, load spread",
    "constant": "Always the same answer",
}
# Each score's heading and format.
SCORES = {
    "zone_top_2": ("zone in top 2", ".1%"),
    "line_top_3": ("line in top 3", ".1%"),
    "distance_median_km": ("median error, km", ".3f"),
    "distance_90_km": ("90% within, km", ".3f"),
}
LOCATORS = {"trained": "This model", "locate": "faultsweep locate", **METHODS}
CREW_SCORES = {
    "line": ("right line", ".1%"),
    "line_stated": ("as stated", ".1%"),
    "line_top_3": ("line in top 3", ".1%"),
    "line_set_90": ("90% set holds it", ".1%"),
    "distance_median_km": ("median error, km", ".3f"),
    "searched_km": ("mean km searched", ".2f"),
    "unanswered": ("no answer", ".1%"),
}
WORST_LINES = 8


def write_report(
    model: Model | PathLike,
    database: Database | PathLike,
    path: PathLike,
    force: bool = False,
    *,
    evaluation: Evaluation | None = None,
) -> None:
    """Score a model, and write one self-contained HTML page of how good it is and where it errs.

    Args:
        model: a `Model`, or the path of one.
        database: a `Database`, or the path of one.
        path: of the page.
        force: replace a page that is there. The model and the database are never replaced.
        evaluation: what `evaluate(model, database)` gave, if that is at hand or needs other arguments.

    Example:
        write_report("locator.h5", "cases.h5", "locator.html")
    """
    inputs = [*(database.inputs if isinstance(database, Database) else database_inputs(database))]
    inputs += filter(None, [model.path, *model.inputs]) if isinstance(model, Model) else [as_path(model, "model")]
    check_output(path, force, inputs)
    if evaluation is None and not isinstance(database, Database):
        with Database(database) as opened:
            return write_report(model, opened, path, force)
    evaluation = evaluate(model, database) if evaluation is None else instance(evaluation, Evaluation, "evaluation")
    summary = evaluation.summary()
    page = _head(evaluation, summary)
    _where_it_errs(page, evaluation)
    _for_the_crew(page, summary["comparison"])
    _baselines(page, evaluation, summary)
    page.heading("What the accuracy depends on")
    with page.figure(
        "Each point is a tenth of the cases, or one swept value; the last panel is a sample.", (9, 5)
    ) as figure:
        draw_trends(figure, evaluation)
    if evaluation.target != "line":
        confusion = evaluation.confusion(evaluation.headline)
        inches = float(np.clip(1.2 + 0.38 * len(confusion.labels), 2.4, 7))
        page.heading("Confusion matrix")
        with page.figure(f"Percent of each true {evaluation.target}.", (1.25 * inches + 0.6, inches)) as figure:
            draw_confusion(figure, confusion, evaluation.target)
    page.write(path, force)


def _head(evaluation: Evaluation, summary: dict[str, Any]) -> Page:
    model, database, scores = evaluation.model, evaluation.cases.database, summary[summary["accuracy_is"]]
    page = Page(
        f"{TITLES[model.kind]} on {database.circuit.name}",
        f"{summary['cases']:,} cases from {counted(summary['conditions'], 'operating condition')} of "
        f"{database.path.name}, weighted by line length. {counted(len(model.meters), 'meter')}; {model.recipe} recipe.",
    )
    facts = {f"right {evaluation.target}": f"{summary['accuracy']:.1%}"}
    if model.kind == "locator":
        facts |= {SCORES[key][0]: f"{scores[key]:.1%}" for key in ("zone_top_2", "line_top_3") if key in scores}
        km = scores.get("distance_median_km", np.inf)
        facts["median distance error"] = f"{1000 * km:,.0f} m" if np.isfinite(km) else "no answer"
    page.facts(facts | {"flagged as unfamiliar": f"{scores['unfamiliar']:.2%}"})
    errors = evaluation.with_errors.instruments
    used = "Phasors are exact, except where it says otherwise" if summary["accuracy_is"] == "exact" else ""
    page.paragraph(
        f"{used + '. ' if used else ''}Instrument errors, as standard deviations: {errors}. "
        "An event with no answer counts as wrong. These are simulated faults: the field will differ as the feeder "
        "differs from its model."
    )
    if evaluation.notes:
        flatters = model.split == "case" or (model.kind != "type" and not model.allows_for_errors)
        (page.warning if flatters else page.paragraph)(" ".join(evaluation.notes))
    if evaluation.assumptions:
        page.table({"assumed about the feeder": evaluation.assumptions}, "The feeder's file did not give these.")
    return page


def _where_it_errs(page: Page, evaluation: Evaluation) -> None:
    cases, target = evaluation.cases, evaluation.target
    database, wrong = cases.database, wrong_by_line(evaluation)
    error_km = error_km_by_line(evaluation) if evaluation.model.kind == "locator" else None
    page.heading("Where it errs")
    if database.lines:
        layout = lay_out(database.study)
        caption = "A fault at a bus counts toward the line that feeds it. Grey: no faults were scored there."
        with page.figure(caption, figure_size(layout)) as figure:
            draw_feeder(figure, database.study, layout, wrong, f"faults given the wrong {target}, %", percent=True)
        if error_km is not None:
            with page.figure("The distance is along the lines from the grid.", figure_size(layout)) as figure:
                draw_feeder(figure, database.study, layout, error_km, "median distance error, km", percent=False)

    missed = (evaluation.headline.predicted != evaluation.truth) & (cases.line_index >= 0)
    burden = np.bincount(cases.line_index[missed], evaluation.weights[missed], len(wrong))
    if not len(worst := np.argsort(-burden)[: min(WORST_LINES, np.count_nonzero(burden))]):
        page.paragraph(f"Every fault was given the right {target}.")
        return
    answers = (
        np.unique(evaluation.headline.predicted[missed & (cases.line_index == k)], return_counts=True) for k in worst
    )
    columns = {
        "line": [cases.line_names[line] for line in worst],
        "share of all errors": burden[worst] / burden.sum(),
        f"wrong {target}": wrong[worst],
        f"commonest wrong {target}": [names[counts.argmax()] or "no answer" for names, counts in answers],
    }
    advice = (
        "" if target == "type" else " Where two branches look alike from the meters, faultsweep place finds a cure."
    )
    page.table(columns, f"The lines with most errors.{advice}", dict.fromkeys(columns, ".1%"))


def _for_the_crew(page: Page, comparison: dict[str, Any]) -> None:
    if not comparison:
        return
    caption = (
        f"The same {comparison['cases']:,} cases for each method. The 90% set is the fewest lines that hold 90% of the "
        "stated probability. A crew searches whole lines in the method's order, until it meets the fault."
    )
    page.heading("How far a crew must search")
    rows = {LOCATORS[method]: scores for method, scores in comparison["methods"].items()}
    _score_table(page, "method", rows, CREW_SCORES, " ".join([caption, *comparison["notes"]]))


def _baselines(page: Page, evaluation: Evaluation, summary: dict[str, Any]) -> None:
    headline = summary[summary["accuracy_is"]]
    trials = {
        "This model, with instrument errors": summary["with_errors"],
        "This model, exact phasors": summary["exact"],
    }
    baselines = {title: summary["baselines"][key] for key, title in METHODS.items() if key in summary["baselines"]}
    classical = {title: scores for title, scores in baselines.items() if "cases" in scores}
    caption = ""
    if classical:
        count = next(iter(classical.values()))["cases"]
        sample = f", of a sample of {count:,} cases" if count < summary["cases"] else ""
        caption = (
            f"The classical methods get the same readings{sample}, and are told the fault's type and the switch "
            "state. Where several branches fit, they name the longest line."
        )
    wanted = {"accuracy": (f"right {evaluation.target}", ".1%"), **SCORES}
    page.heading("Beside the baselines")
    _score_table(page, "method", trials | baselines, wanted, caption)
    if evaluation.model.kind != "locator":
        return
    caption = "Left: a point on the diagonal is a probability that can be trusted; its area is its share of the cases."
    errors = [f"{headline[key]:.1%} for the {key[:4]}" for key in headline if key.endswith("_calibration_error")]
    with page.figure(f"{caption} Expected calibration error: {', '.join(errors)}.", (9, 3.5)) as figure:
        left, right = figure.subplots(1, 2, width_ratios=(1, 1.15))
        draw_calibration(left, evaluation)
        draw_distance_errors(right, {"This model": headline} | classical)
    kinds = {kind: scores | {"accuracy": scores[evaluation.target]} for kind, scores in headline["by_kind"].items()}
    _score_table(page, "kind of fault", kinds, wanted, "This model, by kind of fault.")


def _score_table(
    page: Page, header: str, rows: dict[str, dict[str, float]], wanted: dict[str, tuple[str, str]], caption: str
) -> None:
    columns: dict[str, list[Any]] = {header: list(rows)}
    for key, (title, _) in wanted.items():
        if any(key in scores for scores in rows.values()):
            columns[title] = [scores[key] if np.isfinite(scores.get(key, np.nan)) else None for scores in rows.values()]
    page.table(columns, caption, dict(wanted.values()))
