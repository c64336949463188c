"""Which star points of a net are earthed.

pandapower calls every load "wye" unless told otherwise, and its short-circuit calculation gives loads no path to earth.
Above 1 kV a balanced load stands for a distribution transformer and what lies behind it.
"""

from ..circuit import LOW_VOLTAGE_KV, Device
from ..stamps import EARTH
from ..star_points import StarConnected, without_earth
from .rows import Row
from .wiring import Wiring


def with_star_point(part: StarConnected, row: Row, wiring: Wiring) -> StarConnected:
    """`part`, which was made in earthed star, as our own column `earthed` has it.

    Without that column, a balanced part above 1 kV is left to the solver, which knows each switch state's earthing.
    """
    if isinstance(part, Device) and part.branches[0][1] != EARTH:
        return part
    is_balanced = not isinstance(part, Device) or (len(part.branches) == 3 and len(set(part.power_va.tolist())) == 1)
    if not row.flag("earthed", True):
        if not is_balanced:
            raise row.error('an unbalanced star needs its earth. Remove earthed = False, or set its type to "delta".')
        return without_earth(part)
    if is_balanced and not row.has("earthed") and wiring.voltage_kv(row) > LOW_VOLTAGE_KV:
        wiring.assumed_stars.append(part.name)
    return part


def neutral_ohm(row: Row) -> complex:
    """From a transformer's or generator's star point to earth."""
    return complex(row.number("rn_ohm", 0.0, "not negative"), row.number("xn_ohm", 0.0, "not negative"))
