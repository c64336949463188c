"""Times and durations from a table's text cells, however they are spelled."""

import warnings

import numpy as np
import pandas as pd

from .arrays import Mask, Real
from .cells import to_numbers

DAY_AND_MONTH = r"^(\d\d?)[/.-](\d\d?)[/.-](\d{4}|\d\d)\b[,T ]*(.*)"
HAS_DATE = r"\d{4}\D\d\d?\D\d|\d{8}|\d\W+[A-Za-z]{3,}\W+\d\d|[A-Za-z]{3,}\W+\d\d?\w*\W+\d\d"
HAS_ZONE = r"[\dT ]\d(?::\d\d|\d{4})[\d.,: ]*(?:[AP]M ?)?(?:Z|UTC|GMT|[+-]\d\d(?::?\d\d)?)$"
SPREADSHEET_EPOCH_DAYS = 25569  # 1970-01-01 as a spreadsheet's day number


def date_orders(text: pd.Series) -> set[str]:
    """Which of "day-first" and "month-first" fit every date like 01/02/2024."""
    dates = pd.Series(_arrow(text).str.replace(r"[,T ].*", "", regex=True).unique(), dtype=object)
    parts = dates.str.extract(DAY_AND_MONTH).dropna()
    first, second = parts[0].astype(int), parts[1].astype(int)
    fits = {"day-first": (second <= 12).all(), "month-first": (first <= 12).all()}
    if len(parts) and fits["day-first"] and dates[parts.index].str.contains(".", regex=False).all():
        return {"day-first"}  # nobody puts the month first with dots
    return {order for order, fit in fits.items() if fit}


def could_swap(text: pd.Series) -> Mask:
    """Which cells would mean another date with their day and month exchanged."""
    cells = _arrow(text)
    swappable = cells.str.match(DAY_AND_MONTH).to_numpy(bool, copy=True)
    parts = cells[swappable].str.extract(DAY_AND_MONTH)
    swappable[swappable] = parts[0].astype(int) != parts[1].astype(int)
    return swappable


def to_times(text: pd.Series, day_first: bool) -> tuple[np.ndarray, Mask]:
    """datetime64[us], NaT where a cell is no time; and which cells name their zone. Those are given in UTC."""
    numbers = to_numbers(text[:20])
    if np.isfinite(numbers).all() and not text[:20].astype(str).str.fullmatch(r"(19|20)\d{6}(\d{6})?").all():
        return _from_numbers(to_numbers(text)), np.zeros(len(text), bool)
    cells = _arrow(text).str.replace(DAY_AND_MONTH, r"\3-\2-\1 \4" if day_first else r"\3-\1-\2 \4", regex=True)
    cells = cells.str.replace(r"^([0-6]\d-\d\d?-\d\d? )", r"20\1", regex=True)
    cells = cells.str.replace(r"^([7-9]\d-\d\d?-\d\d? )", r"19\1", regex=True).str.strip()
    cells = cells.where(cells.str.contains(HAS_DATE), "")  # a time of day alone would be put in today
    times = pd.to_datetime(cells, format="ISO8601", utc=True, errors="coerce").dt.as_unit("us")
    if (rest := times.isna() & ~cells.str.fullmatch(r"\d{4}-(1[3-9]|[2-9]\d)-.*")).any():
        with warnings.catch_warnings(action="ignore"):
            times[rest] = pd.to_datetime(cells[rest], format="mixed", utc=True, errors="coerce").dt.as_unit("us")
    return times.dt.tz_localize(None).to_numpy(), cells.str.contains(HAS_ZONE).to_numpy(bool)


def to_seconds(column: pd.Series) -> Real:
    """Durations as numbers of seconds, or like "0:03:20", "5 min" or "0 days 00:20:00". NaN for anything else."""
    seconds = to_numbers(column).copy()
    rest = np.isnan(seconds)
    text = column[rest].astype(str).str.replace(r"^PT?$|^\d+:\d+$", "", regex=True)  # 3:20 may be minutes or hours
    seconds[rest] = pd.to_timedelta(text, errors="coerce").dt.total_seconds()
    return seconds


def _arrow(text: pd.Series) -> pd.Series:
    return text.astype("string[pyarrow]").fillna("").reset_index(drop=True)


def _from_numbers(numbers: Real) -> np.ndarray:
    """A spreadsheet's days (1954 to 2119), or Unix seconds or milliseconds (1973 to 2286)."""
    milliseconds = np.select(
        [(numbers > 2e4) & (numbers < 8e4), (numbers > 1e8) & (numbers < 1e10), (numbers > 1e11) & (numbers < 1e13)],
        [(numbers - SPREADSHEET_EPOCH_DAYS) * 86_400_000, numbers * 1000, numbers],
        np.nan,
    )
    return np.round(milliseconds).astype("datetime64[ms]").astype("datetime64[us]")
