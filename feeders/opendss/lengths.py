"""How long each line is. OpenDSS needs only impedances, so a unit may be left out, or misspelt unnoticed."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from ...package.arrays import Real
from ...package.errors import InputError, first_few
from ..length_units import KM_PER_UNIT
from .engine import DssObject, Engine, private_engine, vocabulary
from .syntax import named, quoted
from .unit_evidence import UnitlessLine, fitting_units

UNIT_PROPERTIES = ("units", "runits", "gmrunits", "radunits")
NO_UNIT = 0.0
_KM_PER_CODE = (NO_UNIT, *(KM_PER_UNIT[unit] for unit in ("mi", "kft", "km", "m", "ft", "in", "cm", "mm")))
SWITCH_LENGTH = 0.001  # what OpenDSS gives a switch, with no unit
CONNECTION_KM = 0.001  # what we give a switch or jumper that has no unit
# The heaviest cables have about 0.1 Ω/km, or 0.03 Ω/kft. A conductor with a tenth of that is not measured in either.
LEAST_OHM_PER_UNIT = 0.003


@lru_cache(maxsize=64)
def km_per_unit(unit: str) -> float:
    """Of a unit as a script writes it. The engine takes a word that it does not know as "none"; we refuse it."""
    word = unit.lower()
    if word in KM_PER_UNIT:
        return KM_PER_UNIT[word]
    with private_engine() as engine:
        engine.run("new circuit.units")
        engine.run(f"new linecode.sample units={quoted(word)}")
        code = engine.items("linecode")[0].integer("units")
    if not code and not "none".startswith(word):
        raise InputError(
            f'"{unit[:80]}" is no unit of length that OpenDSS knows. Write one of {", ".join(KM_PER_UNIT)}.'
        )
    return _KM_PER_CODE[code]


class LineMatrices(NamedTuple):
    """A line, and its matrices (conductor, conductor) over its whole length."""

    item: DssObject
    self_ohm: float  # the largest self impedance
    r_ohm: Real
    l_h: Real
    g_s: Real
    c_f: Real


class LineLengths:
    """The length of each line in km. `edits` holds the properties that the script gave each, as it wrote them."""

    def __init__(self, engine: Engine, edits: Mapping[str, Sequence[str]], length_unit: str | None) -> None:
        self.length_unit = length_unit
        self.assumptions: list[str] = []
        self._km_per_unit = {}
        for line in engine.items("line"):
            try:
                self._km_per_unit[line.name] = _stated_km_per_unit(line, edits.get(line.name, ()))
            except InputError as error:
                raise InputError(f"{line.name}: {error}") from None

    def km(self, lines: Sequence[LineMatrices]) -> list[float]:
        """Of all the script's lines at once, since those without a unit are taken to share one."""
        lengths = [line.item.real("length") for line in lines]
        known_km = [self._known_km(line, length) for line, length in zip(lines, lengths, strict=True)]
        unitless = {
            line.item.name: UnitlessLine(length, line.r_ohm, line.l_h, line.c_f)
            for line, length, km in zip(lines, lengths, known_km, strict=True)
            if km is None
        }
        unit_km = KM_PER_UNIT[self._choose_unit(unitless)] if unitless else NO_UNIT
        return [length * unit_km if km is None else km for length, km in zip(lengths, known_km, strict=True)]

    def _known_km(self, line: LineMatrices, length: float) -> float | None:
        if stated_km := self._km_per_unit[line.item.name]:
            return length * stated_km
        is_too_light_for_km = line.self_ohm < LEAST_OHM_PER_UNIT * length
        if line.item.integer("switch") or length == SWITCH_LENGTH or (is_too_light_for_km and length <= 1):
            return CONNECTION_KM
        if self.length_unit:
            return length * KM_PER_UNIT[self.length_unit]
        if is_too_light_for_km:
            raise InputError(
                f"{line.item.name} has length={length:g} with no unit, and too little impedance for km."
                ' State the unit, as length_unit = "ft" in the study or as --length-unit ft.'
            )
        return None

    def _choose_unit(self, unitless: Mapping[str, UnitlessLine]) -> str:
        """Of the units that fit their constants: the only one; or else that of the other lines; or else km."""
        fitting = fitting_units(unitless.values())
        stated_km = set(self._km_per_unit.values())
        also_stated = [unit for unit in fitting or () if KM_PER_UNIT[unit] in stated_km]
        if fitting is None:
            unit, reason = "km", ""
        elif len(fitting) == 1:
            unit, reason = fitting[0], ", which alone fits the lines' impedance and capacitance"
        elif len(also_stated) == 1:
            unit, reason = also_stated[0], ", which fits the lines' inductance and is that of other lines"
        elif "km" in fitting:
            unit, reason = "km", ""
        else:
            raise InputError(
                f"the length of {first_few(unitless)} has no unit, and no one unit fits the lines' inductance and "
                'capacitance. Give each line its units, or state one for all, as length_unit = "kft" in the study or '
                "as --length-unit kft."
            )
        self.assumptions.append(
            f"The length of {first_few(unitless)} has no unit, and is taken as {unit}{reason}. If it is not, every "
            "distance beyond is wrong: state the unit with length_unit in the study, or --length-unit."
        )
        return unit


def _stated_km_per_unit(line: DssObject, edits: Sequence[str]) -> float:
    if code := line.integer("units"):
        return _KM_PER_CODE[code]
    # The engine forgets a line's unit when an impedance follows it.
    properties = vocabulary().properties["line"]
    units = [each.value for edit in edits for each in named(edit, properties, "property") if each.name == "units"]
    stated_km = km_per_unit(units[-1]) if units else NO_UNIT
    if line.integer("switch") and line.real("length") == SWITCH_LENGTH:
        return NO_UNIT
    if stated_km:
        return stated_km
    if line_code := line.other("linecode"):
        return _KM_PER_CODE[line_code.integer("units")]
    return KM_PER_UNIT["m"] if line.other("geometry") or line.other("spacing") else NO_UNIT
