"""The tables and the page of a fleet's risk."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..formats.files import PathLike
from ..learn.assets.transformers.risk import TESTS, FleetRisk, caught_by_visits
from ..package.arguments import instance
from ..package.errors import first_few
from .assets_folder import add_notes, short, write_folder
from .page import COLOURS, Page

TABLES = ("risk", "visit", "expected", "scores")
SCORE_FORMATS = {"caught": ".1%", "accuracy": ".1%", "recall": ".1%", "AUC": ".3f", "Brier": ".4f", "expected": ",.0f"}


def write_fleet_risk(result: FleetRisk, folder: PathLike, force: bool = False, source: str = "") -> list[Path]:
    """Write risk.csv, visit.csv, expected.csv, scores.csv and report.html.

    Args:
        result: From `score_transformers`.
        folder: Where to write. It is made if need be.
        force: Whether to replace earlier results there.
        source: A line for the page on where the data came from.

    Returns:
        The files written.

    Example:
        >>> write_fleet_risk(score_transformers("2019.csv", "2020.csv", "failed"), "risk")  # doctest: +SKIP
    """
    instance(result, FleetRisk, "result")
    result = replace(result, risk=_as_typed(result.risk, result), visit=_as_typed(result.visit, result))
    tables = {name: getattr(result, name) for name in TABLES}
    return write_folder(folder, tables, _page(result, source), force, result.inputs)


def suspicions(result: FleetRisk) -> list[str]:
    """What to say of the columns that predict failure too well."""
    found = []
    if result.left_out:
        found.append(
            f"Left out, as written down after the failure: {first_few(result.left_out)}. The values that mark the "
            "history's failures are all but absent from the fleet."
        )
    if used := [name for name in result.suspicious if name not in result.left_out]:
        found.append(
            f"Suspiciously good at predicting failure alone: {first_few(used)}. The risks were made with it, since a "
            "true cause would look the same. If it was written down after the failure, run again with --drop."
        )
    return found


def _as_typed(units: pd.DataFrame, result: FleetRisk) -> pd.DataFrame:
    units = units.copy()
    for name, text in result.as_typed.items():
        units["risk (input)" if name == "risk" else name] = text
    return units


def _page(result: FleetRisk, source: str) -> Page:
    page = Page("Transformer failure risk", f"{source} Recipe: {result.recipe}.".strip())
    page.facts(
        {
            "units scored": len(result.risk),
            "failures expected": round(result.risk["risk"].sum()),
            f"of failures were among the riskiest {result.budget:,}": f"{result.scores['caught'].iloc[0]:.1%}",
            "would be, by chance": f"{result.budget / len(result.risk):.1%}",
        }
    )
    for sentence in suspicions(result):
        page.warning(sentence)
    page.heading("How well it ranks").paragraph(
        "Caught is the share of failures within the budget. Accuracy and recall take a risk above 50% as a predicted "
        "failure: compare the accuracy with that of predicting that nothing fails."
    )
    for test, scores in result.scores.groupby("tested_on", sort=False):
        table = scores.drop(columns="tested_on")
        table = table.rename(columns={"auc": "AUC", "brier": "Brier", "expected_failures": "expected"})
        aside = " These share one period with the training units, and flatter the model." if test == "history" else ""
        page.table(table, f"Scored on {TESTS[str(test)]}.{aside}", SCORE_FORMATS)
    _draw_ranking(page, result)

    page.heading("Each column on its own")
    top = result.columns.head(15).iloc[::-1]
    caption = "The share of the uncertainty about failure that one column removes. Orange is suspicious."
    with page.figure(caption, (9, 0.8 + 0.22 * len(top))) as figure:
        axes = figure.subplots()
        colours = [COLOURS[int(flag)] for flag in top["suspicious"]]
        axes.barh(range(len(top)), 100 * top["explained"], color=colours, tick_label=list(map(short, top["column"])))
        axes.set(xlabel="log loss saved, %")

    if len(result.expected) > 1:
        page.heading("Expected failures")
        for name, groups in result.expected.iloc[1:].groupby("column", sort=False):
            table = groups.drop(columns="column").rename(columns=lambda header: header.replace("_", " "))
            page.table(table.rename(columns={"value": f"by {name}"}), "", {"expected failures": ",.1f"}, most=60)
    page.heading("Units to visit")
    shown = {
        "row": result.visit.index,
        "risk": result.visit["risk"],
        **dict(result.visit.iloc[:, :-1].iloc[:, :6].items()),
    }
    page.table(
        {short(name, 24): column for name, column in shown.items()},
        "All are in visit.csv.",
        {"risk": ".1%", "row": ""},
        15,
    )
    add_notes(page, result.notes)
    return page


def _draw_ranking(page: Page, result: FleetRisk) -> None:
    caption = f"On {TESTS[result.tested_on]}. Right: units in groups by risk; a calibrated model lies on the diagonal."
    with page.figure(caption, (9, 4.2)) as figure:
        gains, calibration = figure.subplots(1, 2, width_ratios=(3, 2))
        count = len(result.outcome)
        some = np.unique(np.linspace(0, count - 1, 400).astype(int))
        for name, risk in result.tested_risks.items():
            caught = caught_by_visits(risk, result.outcome)
            gains.plot(100 * (some + 1) / count, 100 * caught[some], label=short(name, 60))
        gains.plot([0, 100], [0, 100], ":", color="grey", label="chance")
        gains.axvline(100 * result.budget / len(result.risk), color="black", linewidth=0.8, label="budget")
        gains.set(xlabel="units visited, riskiest first, %", ylabel="failures caught, %", xlim=(0, 100), ylim=(0, 100))
        figure.legend(loc="outside lower center", ncols=2)
        risk = next(iter(result.tested_risks.values()))
        cuts = (count * np.array([0.25, 0.5, 0.7, 0.8, 0.9, 0.95, 0.98])).astype(int)
        groups = [group for group in np.split(np.argsort(risk), cuts) if len(group)]
        predicted, seen = ([100 * values[group].mean() for group in groups] for values in (risk, result.outcome))
        calibration.plot([0, max(predicted)], [0, max(predicted)], ":", color="grey")
        calibration.plot(predicted, seen, "o-")
        calibration.set(xlabel="risk, %", ylabel="failed, %")
