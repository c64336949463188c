"""Which unit of length fits the constants of lines that state none.

Geometry confines a line's constants for each km. Its inductance is 0.2·ln(spacing / GMR) mH, and the logarithm varies
little. A wave runs along it at 1 / √(L·C): nearly the speed of light on an overhead line, and far less in a cable.
The surge impedance √(L / C) has no length in it, and tells which of the two a line is.

Without a capacitance, an overhead line in kft has the inductance of a cable in km. The mutual impedance, (Z0 − Z1) / 3,
tells them apart. An overhead line's earth current returns far from its phases, so that impedance is mostly reactive,
and Carson's equations confine it. A cable's returns in its screens, which adds resistance and little reactance.
"""

from collections import Counter
from collections.abc import Iterable
from math import isclose, sqrt
from typing import NamedTuple

import numpy as np

from ...package.arrays import Real
from ..length_units import KM_PER_UNIT

UNITS = ("km", "kft", "mi")  # metres and feet leave a line too little impedance, which `LineLengths` refuses
INDUCTANCE_H_PER_KM = (0.15e-3, 1.5e-3)  # from a heavy cable to a thin conductor on a wide crossarm
LIGHT_KM_PER_S = 299_792
OVERHEAD_SPEED, CABLE_SPEED = (0.8, 1.1), (0.15, 0.7)  # over that of light
LEAST_OVERHEAD_SURGE_OHM = 200
DEFAULT_CAPACITANCES_F = (3.4e-9, 0.0)  # OpenDSS's own for each unit of length, and none: neither tells anything
# Of an overhead line, with or without an earthed neutral. The earth alone gives about 1.3 mH/km and 0.06 Ω/km.
OVERHEAD_INDUCTANCE_H_PER_KM = (0.7e-3, 1.5e-3)
OVERHEAD_MUTUAL_H_PER_KM = (0.5e-3, 1.6e-3)
OVERHEAD_MUTUAL_OHM_PER_KM = (0.04, 0.18)
DEFAULT_R0_OHM = 0.1784  # OpenDSS's own for each unit of length
RULE_OF_THUMB = 0.02  # where R0 / R1 and X0 / X1 agree this well, Z0 was typed as a multiple of Z1
MAJORITY = 2 / 3  # of the length that any unit fits


class UnitlessLine(NamedTuple):
    length: float  # as the script gives it
    r_ohm: Real  # (conductor, conductor), over its whole length
    l_h: Real
    c_f: Real


def fitting_units(lines: Iterable[UnitlessLine]) -> list[str] | None:
    """Those of UNITS that fit most of the `lines`; None if no line tells anything."""
    fitted: Counter[str] = Counter()
    total = 0.0
    for line in lines:
        # One conductor has no positive sequence. A length of 1 is the default, so its constants may be the totals.
        if len(line.l_h) > 1 and line.length != 1 and (units := _units_of(line)):
            fitted.update(dict.fromkeys(units, line.length))
            total += line.length
    return [unit for unit in UNITS if fitted[unit] >= MAJORITY * total] if total else None


def _units_of(line: UnitlessLine) -> list[str]:
    l1_h = _positive_sequence(line.l_h) / line.length
    c1_f = _positive_sequence(line.c_f) / line.length
    units = [unit for unit in UNITS if _within(l1_h / KM_PER_UNIT[unit], INDUCTANCE_H_PER_KM)]
    if not units or c1_f < 0 or any(isclose(c1_f, each, abs_tol=1e-13) for each in DEFAULT_CAPACITANCES_F):
        return ["kft"] if _is_overhead_in_kft(line) else units
    speeds = OVERHEAD_SPEED if sqrt(l1_h / c1_f) > LEAST_OVERHEAD_SURGE_OHM else CABLE_SPEED
    return [unit for unit in units if _within(KM_PER_UNIT[unit] / sqrt(l1_h * c1_f) / LIGHT_KM_PER_S, speeds)]


def _is_overhead_in_kft(line: UnitlessLine) -> bool:
    """By its zero sequence, unless that is OpenDSS's default or a rule of thumb."""
    r1_ohm = _positive_sequence(line.r_ohm)
    l1_h = _positive_sequence(line.l_h)
    mutual_ohm = _mutual(line.r_ohm)
    mutual_h = _mutual(line.l_h)
    is_default = isclose(r1_ohm + 3 * mutual_ohm, DEFAULT_R0_OHM * line.length, rel_tol=1e-6)
    is_multiple = isclose(mutual_ohm * l1_h, mutual_h * r1_ohm, rel_tol=RULE_OF_THUMB)
    km = line.length * KM_PER_UNIT["kft"]
    return (
        not (is_default or is_multiple)
        and _within(l1_h / km, OVERHEAD_INDUCTANCE_H_PER_KM)
        and _within(mutual_h / km, OVERHEAD_MUTUAL_H_PER_KM)
        and _within(mutual_ohm / km, OVERHEAD_MUTUAL_OHM_PER_KM)
    )


def _positive_sequence(matrix: Real) -> float:
    """The mean of the self terms, less that of the mutual ones."""
    return float(np.trace(matrix) / len(matrix) - _mutual(matrix))


def _mutual(matrix: Real) -> float:
    """The mean of the terms off the diagonal."""
    count = len(matrix)
    return float((matrix.sum() - np.trace(matrix)) / (count * (count - 1)))


def _within(value: float, limits: tuple[float, float]) -> bool:
    return limits[0] <= value <= limits[1]
