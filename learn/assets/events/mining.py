"""What a SCADA log says before and after faults: counts of events, intervals between faults, and rules."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ....formats.inputs import remembers_inputs
from ....package.arguments import is_number, one_of, whole_number, wrong_argument
from ....package.arrays import Index
from ..inputs import RECIPES, ForEachTable, TableSource
from .log import DATE_ORDERS, EventLog, Headers, read_log
from .rules import Rules, RuleThresholds, as_warnings, false_discovery_rates, fault_windows, find_rules, p_values

HOUR_US = 3_600_000_000
DAY_US = 24 * HOUR_US
WINDOWS_US = {
    "before_1d": -DAY_US,
    "before_7d": -7 * DAY_US,
    "before_30d": -30 * DAY_US,
    "after_1h": HOUR_US,
    "after_1d": DAY_US,
    "after_7d": 7 * DAY_US,
}
LATER_SHARE = 0.3  # of the log's span, at its end, on which rules are tried as warnings
LATER_COLUMNS = ("found_earlier", "later_warnings", "later_false_alarm_rate", "later_precision", "later_quiet_rate")


@dataclass(frozen=True)
class EventRules:
    """What `mine_events` found. `report.assets_events.write_event_rules` writes it to a folder.

    Attributes:
        recipe: "default" or "paper".
        rules: A row for each rule, with its window, support, confidence, lift and significance.
        windows: A row for each window: the share that is empty, the median count of events, and the rules found.
        ccdf: The share of faults with more than so many events in each window.
        intervals: Days from each fault of interest back to its feeder's last one, and to its last interruption.
        events: How many events the log holds.
        faults: How many faults are of interest.
        feeders: How many feeders the two tables name.
        thresholds: The least `support` and `lift`, the `max_length` and the `limit` that were asked for.
        fdr: The false-discovery rate at which a rule is significant.
        later_from: The date from which the rules were tried as warnings.
        notes: What was left out or assumed, as sentences.
        inputs: The files that were read, which no output may replace.

    Example:
        >>> rules = mine_events("events.csv", "faults.csv").rules  # doctest: +SKIP
        >>> rules[rules["significant"]]  # doctest: +SKIP
    """

    recipe: str
    rules: pd.DataFrame
    windows: pd.DataFrame
    ccdf: pd.DataFrame
    intervals: pd.DataFrame
    events: int
    faults: int
    feeders: int
    thresholds: RuleThresholds
    fdr: float
    later_from: str
    notes: tuple[str, ...]
    inputs: tuple[Path, ...] = ()

    def summary(self) -> dict[str, Any]:
        """The headline figures and the notes, as `--json` prints them."""
        return {
            "recipe": self.recipe,
            "events": self.events,
            "faults": self.faults,
            "feeders": self.feeders,
            "rules": len(self.rules),
            "significant": int(self.rules["significant"].sum()) if "significant" in self.rules else None,
            "windows": self.windows.to_dict("records"),
            "notes": self.notes,
        }


@remembers_inputs
def mine_events(
    events: TableSource,
    faults: TableSource,
    *,
    columns: Headers | None = None,
    min_support: float = 0.02,
    min_lift: float = 1.5,
    min_duration_s: float = 180,
    fdr: float = 0.05,
    max_length: int | None = None,
    limit: int = 1_000_000,
    dates: str | None = None,
    recipe: str = "default",
    sheet: ForEachTable = None,
    encoding: ForEachTable = None,
) -> EventRules:
    """Find association rules from the events around each fault to its cause or component.

    Args:
        events: A CSV or xlsx file, or a DataFrame, with `time`, `feeder` and `event`.
        faults: Likewise, with `time`, `feeder`, and any of `duration_s`, `cause` and `component`.
        columns: Your own header, or headers, for any of those names.
        min_support: The least share of the faults of interest for which a rule must hold.
        min_lift: A rule's lift must be above this.
        min_duration_s: Faults of interest last longer than this, in seconds.
        fdr: The false-discovery rate at which a rule is significant.
        max_length: The most events in an antecedent; any number by default.
        limit: The most sets of events to examine in one window. One that has more is listed up to the length that fits.
        dates: "day-first" or "month-first", where the tables do not show how to read 01/02/2024.
        recipe: "default", or "paper" to leave out the tests of significance and the warnings.
        sheet: Which sheet to read of a workbook that has several, or `{"events": ..., "faults": ...}`.
        encoding: The code page of a file that is not UTF-8 or UTF-16, such as "cp1250"; or one for each, likewise.

    Returns:
        The `EventRules`.

    Example:
        >>> from faultsweep.learn.assets import example_log
        >>> mine_events(*example_log(events=20_000, faults=800)).faults
        800
    """
    recipe = one_of(recipe, RECIPES, "recipe")
    dates = None if dates is None else one_of(dates, DATE_ORDERS, "dates")
    max_length = None if max_length is None else whole_number(max_length, "max_length", least=1)
    limit = whole_number(limit, "limit", least=1)
    _check_thresholds(min_support, min_lift, min_duration_s, fdr)
    if not isinstance(columns, Mapping | None):
        raise wrong_argument("columns", columns, 'a dict such as {"time": "Start time"}')
    log = read_log(events, faults, columns or {}, min_duration_s, dates, sheet, encoding)
    thresholds = RuleThresholds(min_support, min_lift, max_length, limit)
    start_us, end_us = int(log.events.time_us.min()), int(log.events.time_us.max())
    later_from_us = end_us - round(LATER_SHARE * (end_us - start_us))
    notes = list(log.notes)
    outside = (log.faults.time_us < start_us - DAY_US) | (log.faults.time_us > end_us + DAY_US)
    if (outside := outside[log.of_interest]).any():
        notes.append(f"{outside.sum():,} of {len(outside):,} faults lie outside the period that the events cover.")

    tables, ccdfs, windows = [], [], []
    for name, window_us in WINDOWS_US.items():
        window = fault_windows(log, window_us, min_support)
        rules, cut_at = find_rules(window, thresholds)
        table = rules.table()
        table.insert(0, "window", name)
        if recipe != "paper":
            table = table.assign(**_evidence(rules, thresholds, later_from_us, end_us))
        tables.append(table.sort_values(["lift", "support", "antecedent"], ascending=[False, False, True]))
        if cut_at:
            notes.append(
                f"{name}: only antecedents of up to {cut_at} events are listed, as all of them could number over "
                f"{limit:,}. Raise --min-support or --limit to see them."
            )
        start, stop = log.events.span(window.faults, window_us)
        event_counts = stop - start
        ccdfs.append(ccdf := _ccdf(name, event_counts))
        windows.append(
            {
                "window": name,
                "empty": 1 - ccdf["share_with_more"][0],
                "median_events": np.median(event_counts),
                "rules": len(table),
                "complete": cut_at is None,
            }
        )
    found, overview = pd.concat(tables, ignore_index=True), pd.DataFrame(windows)
    if recipe != "paper":
        found = _with_significance(found, fdr)
        overview["significant"] = [int(found["significant"][found["window"] == name].sum()) for name in WINDOWS_US]
    return EventRules(
        recipe=recipe,
        rules=found,
        windows=overview,
        ccdf=pd.concat(ccdfs, ignore_index=True),
        intervals=_intervals(log),
        events=len(log.events),
        faults=int(log.of_interest.sum()),
        feeders=len(log.feeders),
        thresholds=thresholds,
        fdr=fdr,
        later_from=str(np.datetime64(later_from_us, "us").astype("datetime64[D]")),
        notes=tuple(notes),
    )


def _check_thresholds(min_support: float, min_lift: float, min_duration_s: float, fdr: float) -> None:
    for name, share in (("The least support", min_support), ("The false-discovery rate", fdr)):
        if not (is_number(share) and 0 < share <= 1):
            raise wrong_argument(name, share, "a share above 0, up to 1")
    if not (is_number(min_lift) and min_lift >= 0):
        raise wrong_argument("The least lift", min_lift, "a number, 0 or more")
    if not is_number(min_duration_s):
        raise wrong_argument("The least duration", min_duration_s, "a number of seconds")


def _ccdf(window_name: str, event_counts: Index) -> pd.DataFrame:
    """The share of faults with more than so many events in the window, from 0 up; given each fault's count."""
    counts, times = np.unique(np.r_[0, event_counts], return_counts=True)
    share_with_more = (times.sum() - times.cumsum()) / len(event_counts)
    return pd.DataFrame({"window": window_name, "events": counts, "share_with_more": share_with_more})


def _with_significance(rules: pd.DataFrame, fdr: float) -> pd.DataFrame:
    """The rules of every window, with their false-discovery rates among all the hypotheses that were tried."""
    hypotheses = len(WINDOWS_US) * rules.pop("hypotheses").to_numpy()
    q_value = false_discovery_rates(rules["p_value"].to_numpy(), hypotheses)
    after_p_value = list(rules.columns).index("p_value") + 1
    rules.insert(after_p_value, "q_value", q_value)
    rules.insert(after_p_value + 1, "significant", q_value <= fdr)
    return rules.astype({"later_warnings": "Int64", "found_earlier": "boolean"})


def _evidence(rules: Rules, thresholds: RuleThresholds, later_from_us: int, end_us: int) -> dict[str, Any]:
    blank = np.full(len(rules.sets), np.nan)
    p_value, hypotheses = p_values(rules) if len(blank) else (blank, blank)
    evidence: dict[str, Any] = {"p_value": p_value, "hypotheses": hypotheses, **dict.fromkeys(LATER_COLUMNS, blank)}
    if len(blank) and rules.window.window_us < 0:
        _, support, _, lift = rules.measures(rules.window.faults.time_us < later_from_us)
        evidence["found_earlier"] = ((support >= thresholds.support) & (lift > thresholds.lift)).astype(float)
        evidence |= as_warnings(rules, later_from_us, end_us)
    return evidence


def _intervals(log: EventLog) -> pd.DataFrame:
    chosen = log.faults.where(log.of_interest)
    to_any, to_own = (
        np.r_[np.nan, np.where(np.diff(faults.feeder) == 0, np.diff(faults.time_us) / DAY_US, np.nan)]
        for faults in (log.faults, chosen)
    )
    return pd.DataFrame(
        {
            "feeder": np.array(log.feeders, object)[chosen.feeder],
            "time": chosen.time_us.astype("datetime64[us]"),
            "days_since_fault": to_own,
            "days_since_interruption": to_any[log.of_interest],
        }
    )
