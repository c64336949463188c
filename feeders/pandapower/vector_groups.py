"""A transformer's vector group: how each winding is connected, and how far it lags the first."""

import re

from .rows import Row

WINDING = r"(yn|zn|y|z|d)(\d{0,2})"
EARTHED = ("yn", "zn")


def vector_group(row: Row, shift_columns: tuple[str, ...]) -> tuple[list[str], list[float]]:
    """Each winding's connection ("y", "yn", "d", "z" or "zn") and its lag in degrees, from the highest voltage down."""
    text = re.sub(r"[\s,]", "", row.word("vector_group"))
    if text in ("", "nan", "none"):  # pandapower's own conversions turn an empty cell into these words
        text = _typical(row, shift_columns).lower()
    count = 1 + len(shift_columns)
    match = re.fullmatch(WINDING * count, text)
    if match is None:
        raise row.bad("vector_group", 'a group such as "Dyn" or "YNd5"' if count == 2 else 'a group such as "YNynd"')
    connections, clocks = list(match.groups()[::2]), match.groups()[3::2]
    lags_deg = [0.0]
    for connection, clock, column in zip(connections[1:], clocks, shift_columns, strict=True):
        lag_deg = row.number(column, 30.0 * int(clock or 0))
        if clock and abs((lag_deg - 30 * int(clock) + 180) % 360 - 180) > 1e-6:
            raise row.bad(column, f'the {30 * int(clock)} of vector_group "{row.get("vector_group")}"')
        if _is_odd(lag_deg) != (connections[0].startswith("y") != connection.startswith("y")):
            row.note(f"{column} is used as saved, though no winding of that vector group shifts by it")
        lags_deg.append(lag_deg)
    return connections, lags_deg


def _is_odd(lag_deg: float) -> bool:
    return round(lag_deg / 30) % 2 == 1


def _typical(row: Row, shift_columns: tuple[str, ...]) -> str:
    """A group that gives the saved phase shifts and earths the network below, where there is one."""
    odd = [_is_odd(row.number(column, 0.0)) for column in shift_columns]
    if len(odd) == 2:
        group = "Dynyn" if all(odd) else "YN" + "".join("d" if shifted else "yn" for shifted in odd)
    elif odd[0]:
        group = "Dyn"
    else:
        group = "Dzn" if row.number("vn_lv_kv") < 1 else "YNyn"
    row.lacks("vector_group", group)
    return group
