"""What a transformer's `mag0_percent` means, which depends on the pandapower that it was written for.

Before 3.4 it was the plain ratio of the core's zero-sequence impedance to Z0, and since then it is a percentage. When a
newer pandapower loads an older net, it renews the net's version and leaves the column as it was.
"""

from collections.abc import Mapping
from typing import Any

from ...package.errors import InputError
from .rows import Mag0Unit, Row
from .tables import Table

IN_PERCENT_SINCE = (3, 4)
# That version also gave these tables a column, which loading an older net does not add.
MARKED_TABLES, MARK = ("asymmetric_load", "asymmetric_sgen"), "sn_a_mva"
LEAST_REAL_PERCENT = 100  # a core's zero-sequence impedance is above that of the leakage


def mag0_unit(net: Mapping[str, Any], version: tuple[int, ...], origin: str) -> Mag0Unit:
    """The one that `net.mag0_unit` states, or else the one that the net's version and tables show."""
    if (stated := net.get("mag0_unit")) is not None:
        if stated not in ("ratio", "percent"):
            raise InputError(f'{origin}: net.mag0_unit is {stated!r:.60}, where "ratio" or "percent" was expected.')
        return stated
    if version < IN_PERCENT_SINCE:
        return "ratio"
    tables = [net.get(key) for key in MARKED_TABLES]
    was_older = any(isinstance(table, Table) and table.header and MARK not in table.header for table in tables)
    return "unknown" if was_older else "percent"


def mag0_ratio(row: Row) -> float:
    """The core's zero-sequence impedance over Z0."""
    value, unit = row.needed("mag0_percent", 1000.0, sign="positive"), row.findings.mag0_unit
    if not row.has("mag0_percent"):
        return value / 100
    if unit == "ratio":
        row.note("mag0_percent is read as a plain ratio, as by a pandapower before 3.4")
        return value
    if unit == "unknown" and value <= LEAST_REAL_PERCENT:
        raise row.error(
            f"mag0_percent is {value:g}, in a net that a pandapower before 3.4 made and a newer one has loaded. The "
            "older took it as a plain ratio, and the newer takes it as a percentage, which may give twenty times the "
            'earth-fault current. Say which is meant: set net["mag0_unit"] = "ratio", or "percent".'
        )
    if unit == "unknown":
        row.note(
            "mag0_percent is read as a percentage. If it was written for a pandapower before 3.4, set "
            'net["mag0_unit"] = "ratio"'
        )
    elif value <= LEAST_REAL_PERCENT:
        row.note("mag0_percent is read as a percentage, which makes the core's impedance no more than Z0")
    return value / 100
