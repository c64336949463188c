"""The risk that each transformer of a fleet fails, learned from an earlier period's failures."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from ....formats.inputs import remembers_inputs
from ....formats.tables.reading import find_column
from ....package.arguments import one_of, whole_number, wrong_argument
from ....package.arrays import Real
from ....package.errors import InputError, first_few
from ..inputs import RECIPES, ForEachTable, TableSource, by_role, load, names_in
from .fleet import FleetFeatures, fleet_features
from .measures import altered_columns, refuse_summary_rows, with_numbers
from .models import LogisticBaseline, RiskRanker, SplinesAndTrees, calibrated_risk
from .paper import BalancedSvm, paper_columns, six_removed
from .screening import is_written_after_failure, screen_columns

ROLES = ("history", "fleet")
DEFAULT_BUDGET = 0.05  # of the fleet
TESTS = {"fleet": "the fleet's own failures", "history": "held-out units of the history"}


@dataclass(frozen=True)
class FleetRisk:
    """What `score_transformers` found. `report.assets_transformers.write_fleet_risk` writes it to a folder.

    Attributes:
        recipe: "default" or "paper".
        budget: How many units are to be visited.
        risk: The fleet's rows in their order, with `risk`: the probability of failing in a period like the history's.
        visit: The `budget` riskiest of those rows, riskiest first.
        expected: The units, expected failures and visits, in all and by each column of `by`.
        scores: A row for each model and baseline on each test.
        columns: Each column's own power to predict failure (`explained`, 0 to 1), whether it is `suspicious`, and
            whether it was `used` all the same.
        tested_on: The best test there is: "fleet" for its own failures, or "history" for held-out units.
        outcome: (unit,), 1 for each unit of that test that failed, and 0 for the rest.
        tested_risks: Each model's risks for those units. The recipe's own comes first.
        notes: What was left out or assumed, as sentences.
        inputs: The files that were read, which no output may replace.
        as_typed: The text of those columns of numbers that are written as they were typed, such as `12.10`.

    Example:
        >>> result = score_transformers("2019.xlsx", "2020.xlsx", "failed")  # doctest: +SKIP
        >>> result.visit[["unit", "risk"]]  # doctest: +SKIP
    """

    recipe: str
    budget: int
    risk: pd.DataFrame
    visit: pd.DataFrame
    expected: pd.DataFrame
    scores: pd.DataFrame
    columns: pd.DataFrame
    tested_on: str
    outcome: Real
    tested_risks: dict[str, Real]
    notes: tuple[str, ...]
    inputs: tuple[Path, ...] = ()
    as_typed: dict[Any, pd.Series] = field(default_factory=dict, repr=False)

    @property
    def suspicious(self) -> list[str]:
        """The columns that predict failure so well that they may have been written after it."""
        return self.columns.loc[self.columns["suspicious"], "column"].tolist()

    @property
    def left_out(self) -> list[str]:
        """Those of them that the fleet shows to have been written after failure. The risks are made without them."""
        return self.columns.loc[~self.columns["used"], "column"].tolist()

    def summary(self) -> dict[str, Any]:
        """The headline figures and the notes, as `--json` prints them."""
        return {
            "recipe": self.recipe,
            "units": len(self.risk),
            "expected_failures": float(self.risk["risk"].sum()),
            "budget": self.budget,
            "tested_on": self.tested_on,
            "suspicious": self.suspicious,
            "left_out": self.left_out,
            "scores": self.scores.to_dict("records"),
            "expected": self.expected.to_dict("records"),
            "notes": self.notes,
        }


@remembers_inputs
def score_transformers(
    history: TableSource,
    fleet: TableSource,
    failed: str,
    *,
    drop: Sequence[str] = (),
    by: Sequence[str] = (),
    budget: int | None = None,
    outcome: str | None = None,
    recipe: str = "default",
    seed: int = 0,
    sheet: ForEachTable = None,
    encoding: ForEachTable = None,
) -> FleetRisk:
    """Learn from an earlier period's failures, and give each unit of a fleet its probability of failing.

    Args:
        history: A CSV or xlsx file, or a DataFrame, with a row for each unit in the earlier period.
        fleet: The units to score, with the same columns.
        failed: The history's column that is 1 (or yes) for a unit that failed, and 0 for one that did not.
        drop: Columns not to learn from.
        by: Columns of the fleet by which to tabulate the expected failures.
        budget: How many units can be visited; 5% of the fleet by default.
        outcome: The fleet's column of its own later failures, found by itself if it is headed like `failed`.
            It scores the model, and is never learned from.
        recipe: "default" for splines and boosted trees, or "paper" for the published k-means and SVM.
        seed: For the folds and the learners.
        sheet: Which sheet to read of a workbook that has several, or `{"history": ..., "fleet": ...}`.
        encoding: The code page of a file that is not UTF-8 or UTF-16, such as "cp1250"; or one for each, likewise.

    Returns:
        A `FleetRisk`.

    Example:
        >>> from faultsweep.learn.assets import example_fleet
        >>> history, fleet = example_fleet(1000)
        >>> len(score_transformers(history, fleet, "failed", drop=["new_arrester"], budget=50).visit)
        50
    """
    recipe, seed = one_of(recipe, RECIPES, "recipe"), whole_number(seed, "seed", least=0) % 2**32
    budget = None if budget is None else whole_number(budget, "budget", least=1)
    drop, by = names_in(drop, "drop"), names_in(by, "by")
    if not isinstance(failed, str | int) or not isinstance(outcome, str | int | None):
        raise wrong_argument("failed or outcome", (failed, outcome), "one column's header for each")
    sheets, encodings = by_role(sheet, ROLES, "sheet"), by_role(encoding, ROLES, "encoding")
    history, history_name, _, history_notes = _units_table(
        history, "history", [failed], sheets["history"], encodings["history"]
    )
    fleet, fleet_name, as_typed, fleet_notes = _units_table(
        fleet, "fleet", list(history.columns), sheets["fleet"], encodings["fleet"]
    )
    groups = [find_column(fleet.columns, name, fleet_name) for name in by]
    budget = min(len(fleet), budget or max(1, round(DEFAULT_BUDGET * len(fleet))))
    units = fleet_features(history, fleet, (history_name, fleet_name), failed, drop, outcome)
    columns = screen_columns(units.past, units.failed)
    units = _without_leaks(units, columns.loc[columns["suspicious"], "column"].tolist(), history_name)
    columns["used"] = columns["column"].isin(list(units.past))
    with threadpool_limits(1):  # threads cost more than they save on tables of this size
        runs, notes = _runs(units, columns.query("suspicious and used")["column"].tolist(), recipe, seed)

    tests = {"history": (units.failed, {name: run[0] for name, run in runs.items()})}
    if units.outcome is not None:
        known = ~np.isnan(units.outcome)
        tests = {"fleet": (units.outcome[known], {name: run[1][known] for name, run in runs.items()}), **tests}
    scores = [
        {"tested_on": test, "model": name, **_score(risk, truth, budget / len(fleet))}
        for test, (truth, risks) in tests.items()
        for name, risk in {**risks, "nothing fails": np.zeros(len(truth))}.items()
    ]
    risk = next(iter(runs.values()))[1]
    order = np.argsort(-risk, kind="stable")[:budget]
    table = fleet.rename(columns={"risk": "risk (input)"}).assign(risk=risk)
    tested_on = next(iter(tests))
    return FleetRisk(
        recipe,
        budget,
        table,
        table.iloc[order],
        _expected(fleet, groups, as_typed, risk, np.isin(np.arange(len(fleet)), order), units.outcome),
        pd.DataFrame(scores),
        columns,
        tested_on,
        *tests[tested_on],
        notes=(*history_notes, *fleet_notes, *units.notes, *notes),
        as_typed=as_typed,
    )


def _units_table(
    table: TableSource, role: str, hints: Sequence[Any], sheet: str | None, encoding: str | None
) -> tuple[pd.DataFrame, str, dict[Any, pd.Series], list[str]]:
    """A row for each unit; the table's name; the columns to write as typed; and notes on what was left out."""
    typed, source = load(table, role, hints, sheet, encoding)
    if isinstance(table, pd.DataFrame):
        return typed, source, {}, []
    notes = list(typed.attrs["notes"])
    has_more = (typed != "").sum(axis=1).to_numpy() > 1
    if typed.shape[1] > 2 and has_more.any() and (footnotes := len(typed) - 1 - np.flatnonzero(has_more)[-1]):
        notes.append(
            f"{source}: left out as a footnote, with one cell filled: row {first_few(typed.index[-footnotes:])}."
        )
        typed = typed.iloc[:-footnotes]
    frame = with_numbers(typed, source)
    refuse_summary_rows(frame, source)
    return frame, source, {name: typed.loc[:, name] for name in altered_columns(typed, frame)}, notes


def _without_leaks(units: FleetFeatures, suspicious: list[str], history_name: str) -> FleetFeatures:
    """A column that is filled in after a failure would make every unit of the fleet look safe."""
    leaks = [
        name
        for name in suspicious
        if is_written_after_failure(units.past.loc[:, name], units.failed, units.present.loc[:, name])
    ]
    if len(leaks) == units.past.shape[1]:
        raise InputError(
            f"{history_name}: {first_few(leaks)} seems to be filled in after a failure, and there is nothing else to "
            "learn from. Add columns that are known beforehand, such as each unit's rating, age and load."
        )
    return replace(units, past=units.past.drop(columns=leaks), present=units.present.drop(columns=leaks))


def caught_by_visits(risk: Real, failed: Real) -> Real:
    """The share of failures among the 1, 2, 3... riskiest units. Units of equal risk share their failures."""
    _, tie, size = np.unique(-risk, return_inverse=True, return_counts=True)
    return np.repeat(np.bincount(tie, failed) / size, size).cumsum() / failed.sum()


def _runs(
    units: FleetFeatures, suspicious: list[str], recipe: str, seed: int
) -> tuple[dict[str, tuple[Real, Real]], list[str]]:
    """(history's held-out risks, fleet's risks) for the recipe, its variants and the baseline; and notes on them."""
    title, ranker = ("k-means and SVM", BalancedSvm) if recipe == "paper" else ("splines and trees", SplinesAndTrees)
    plans: dict[str, tuple[type[RiskRanker], list[str]]] = {title: (ranker, [])}
    notes = []
    if recipe == "paper" and (removed := six_removed(units.past, units.failed)):
        plans[f"{title}, {len(removed)} columns removed"] = ranker, removed
        notes.append(f"The columns removed are {first_few(removed, 6)}.")
    plans["logistic regression"] = LogisticBaseline, []
    if 0 < len(suspicious) < units.past.shape[1]:
        plans[f"{title}, without {first_few(suspicious, 2)}"] = ranker, suspicious
        plans[f"logistic regression, without {first_few(suspicious, 2)}"] = LogisticBaseline, suspicious
    runs = {}
    for name, (ranker, without) in plans.items():
        past, present = units.past.drop(columns=without), units.present.drop(columns=without)
        if ranker is BalancedSvm:
            past, present, note = paper_columns(past, units.failed, present, seed)
            notes.append(f"{name}: {note}")
        runs[name] = calibrated_risk(ranker(seed), past, units.failed, present)
    return runs, notes


def _score(risk: Real, failed: Real, visited_share: float) -> dict[str, float]:
    """Accuracy and recall count a unit as predicted to fail when its risk is above one half."""
    return {
        "caught": float(caught_by_visits(risk, failed)[max(1, round(visited_share * len(risk))) - 1]),
        "accuracy": float(np.mean((risk > 0.5) == failed)),
        "recall": float(np.mean(risk[failed == 1] > 0.5)),
        "auc": float(roc_auc_score(failed, risk)),
        "brier": float(np.mean((risk - failed) ** 2)),
        "expected_failures": float(risk.sum()),
        "failures": int(failed.sum()),
    }


def _expected(
    fleet: pd.DataFrame,
    groups: Sequence[str],
    as_typed: dict[Any, pd.Series],
    risk: Real,
    visited: np.ndarray,
    outcome: Real | None,
) -> pd.DataFrame:
    counts = pd.DataFrame({"units": 1, "expected_failures": risk, "to_visit": visited})
    if outcome is not None:
        counts["failures"] = np.nan_to_num(outcome).astype(int)
    parts = []
    for name, column in {"(all)": pd.Series([""] * len(fleet)), **{name: fleet[name] for name in groups}}.items():
        column = column.reset_index(drop=True)
        if column.dtype.kind in "if" and column.nunique() > 50 and column.nunique() > len(column) / 10:
            column = pd.qcut(column, 10, duplicates="drop")
        elif name in as_typed:
            column = pd.Series(
                pd.Categorical(as_typed[name], as_typed[name].iloc[np.argsort(column.to_numpy())].unique())
            )
        part = counts.groupby(column, dropna=False, observed=True).sum()
        values = [f"{value:.12g}" if isinstance(value, float) else str(value) for value in part.index]
        part.insert(0, "value", np.where(part.index.isna(), "", values))
        part.insert(0, "column", name)
        parts.append(part)
    return pd.concat(parts, ignore_index=True)
