"""How well each column predicts failure on its own, and which do it too well to be believed."""

import numpy as np
import pandas as pd
from scipy.special import xlogy

from ....package.arrays import Index, Real

DECISIVE = 0.3  # of the uncertainty about failure
MOST_CATEGORIES = 30  # a column of numbers with more values than this is cut into deciles
# A level marks the failed units if it holds few of the units, but many of the failures, at a far higher rate.
MARKED_UNITS_SHARE, MARKED_FAILURES_SHARE, FEWEST_MARKED_FAILURES, MARKED_RATIO = 1 / 3, 1 / 4, 10, 5
TELLING_RATIO = 2  # a level tells of failure if its units failed this many times as often as all did
LEAST_SHARE_KEPT = 0.25  # a fleet with less than this of the history's share of such units is not yet marked


def levels(column: pd.Series, like: pd.Series | None = None) -> Index:
    """A category's number, or a number's decile in `like` or in the column itself.

    Being unknown is a level of its own: it can give failure away.
    """
    like = column if like is None else like
    if like.dtype.kind == "f" and like.nunique() > MOST_CATEGORIES:
        ends = [0.02, 0.05, 0.95, 0.98]  # failures are rare, and may all lie at one end
        edges = like.quantile(sorted([*ends, *np.arange(1, 10) / 10])).to_numpy()
        column = pd.Series(np.searchsorted(edges, column)).where(column.notna().to_numpy())
    return pd.factorize(column, use_na_sentinel=False)[0]


def screen_columns(past: pd.DataFrame, failed: Real) -> pd.DataFrame:
    """`column`, `explained` and `suspicious`, strongest first.

    Suspicious is a column that removes much of the uncertainty alone, or that has a value which marks failed units.
    What is known in advance seldom does either; what is written down after a failure does.
    """
    rows = []
    for name in past.columns:
        level = levels(past.loc[:, name])
        explained = _explained(level, failed)
        rows.append(
            {"column": name, "explained": explained, "suspicious": explained >= DECISIVE or _marks(level, failed)}
        )
    return pd.DataFrame(rows).sort_values("explained", ascending=False, ignore_index=True, kind="stable")


def is_written_after_failure(past: pd.Series, failed: Real, present: pd.Series) -> bool:
    """Whether the values that mark the history's failures are all but absent from the fleet, which is yet to fail.

    A cause of failure, such as age or lightning, would be about as common in both.
    """
    level = levels(pd.concat([past, present], ignore_index=True), like=past)
    past_level, count = level[: len(past)], level.max() + 1
    failures, units = (np.bincount(past_level, weights, count) for weights in (failed, None))
    is_telling = (failures > TELLING_RATIO * failed.mean() * units)[level]
    return bool(is_telling[len(past) :].mean() < LEAST_SHARE_KEPT * is_telling[: len(past)].mean())


def _marks(level: Index, failed: Real) -> bool:
    """Whether some level marks the failed units."""
    units, failures = np.bincount(level), np.bincount(level, failed)
    elsewhere = (failed.sum() - failures) / np.maximum(1, len(failed) - units)
    has_many_failures = failures >= max(FEWEST_MARKED_FAILURES, MARKED_FAILURES_SHARE * failed.sum())
    has_few_units = units < MARKED_UNITS_SHARE * len(failed)
    return bool(np.any(has_many_failures & has_few_units & (failures / units >= MARKED_RATIO * elsewhere)))


def _explained(level: Index, failed: Real) -> float:
    """The share of log loss saved by predicting each unit from the other units at its level."""
    base = failed.mean()
    prior = 10  # units' worth of the base rate, for levels that hold few
    others = (np.bincount(level, failed)[level] - failed + prior * base) / (np.bincount(level)[level] - 1 + prior)
    with_column, without = ((xlogy(failed, p) + xlogy(1 - failed, 1 - p)).sum() for p in (others, base))
    return max(0.0, float(1 - with_column / without))
