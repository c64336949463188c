"""The one table of fault types: what each connects, and the code that a database stores for it."""

from dataclasses import dataclass
from typing import Literal

A, B, C = range(3)

Family = Literal["shunt", "none", "neutral", "open", "earthed source side", "earthed load side", "cross-country"]


@dataclass(frozen=True)
class FaultType:
    """What a fault does to its `phases` depends on its family.

    - "shunt": it joins them to each other through its resistance, and to earth if it is `earthed`.
    - "neutral": it joins one to the neutral conductor.
    - "open": it breaks them, at a point of a line.
    - "earthed source side", "earthed load side": it breaks one, and that side of the break touches earth.
    - "cross-country": the first touches earth at the fault's place, and the second at another bus.
    """

    name: str
    code: int  # part of the database's format: a new type takes a new code, and old ones keep theirs
    phases: tuple[int, ...]  # 0, 1 and 2 for a, b and c, in the order of the name
    earthed: bool
    family: Family = "shunt"

    @property
    def is_fault(self) -> bool:
        return bool(self.phases)

    @property
    def breaks_line(self) -> bool:
        return self.family in ("open", "earthed source side", "earthed load side")

    @property
    def has_resistance(self) -> bool:
        """Whether current flows into the fault itself, so that it has a resistance, and may have an arc."""
        return self.family not in ("none", "open")

    @property
    def reference_phase(self) -> int:
        """The phase about which the fault is symmetrical: a for AG, BC and BCG, and for three-phase faults."""
        if len(self.phases) == 1:
            return self.phases[0]
        if len(self.phases) == 2:
            return A + B + C - sum(self.phases)
        return A


BY_CODE = (
    FaultType("AG", 0, (A,), earthed=True),
    FaultType("BG", 1, (B,), earthed=True),
    FaultType("CG", 2, (C,), earthed=True),
    FaultType("AB", 3, (A, B), earthed=False),
    FaultType("BC", 4, (B, C), earthed=False),
    FaultType("CA", 5, (C, A), earthed=False),
    FaultType("ABG", 6, (A, B), earthed=True),
    FaultType("BCG", 7, (B, C), earthed=True),
    FaultType("CAG", 8, (C, A), earthed=True),
    FaultType("ABC", 9, (A, B, C), earthed=False),
    FaultType("ABCG", 10, (A, B, C), earthed=True),
    FaultType("none", 11, (), earthed=False, family="none"),
    FaultType("AN", 12, (A,), earthed=False, family="neutral"),
    FaultType("BN", 13, (B,), earthed=False, family="neutral"),
    FaultType("CN", 14, (C,), earthed=False, family="neutral"),
    FaultType("AO", 15, (A,), earthed=False, family="open"),
    FaultType("BO", 16, (B,), earthed=False, family="open"),
    FaultType("CO", 17, (C,), earthed=False, family="open"),
    FaultType("ABO", 18, (A, B), earthed=False, family="open"),
    FaultType("BCO", 19, (B, C), earthed=False, family="open"),
    FaultType("CAO", 20, (C, A), earthed=False, family="open"),
    FaultType("AOGS", 21, (A,), earthed=True, family="earthed source side"),
    FaultType("BOGS", 22, (B,), earthed=True, family="earthed source side"),
    FaultType("COGS", 23, (C,), earthed=True, family="earthed source side"),
    FaultType("AOGL", 24, (A,), earthed=True, family="earthed load side"),
    FaultType("BOGL", 25, (B,), earthed=True, family="earthed load side"),
    FaultType("COGL", 26, (C,), earthed=True, family="earthed load side"),
    FaultType("AG+BG", 27, (A, B), earthed=True, family="cross-country"),
    FaultType("BG+CG", 28, (B, C), earthed=True, family="cross-country"),
    FaultType("CG+AG", 29, (C, A), earthed=True, family="cross-country"),
    FaultType("AG+CG", 30, (A, C), earthed=True, family="cross-country"),
    FaultType("BG+AG", 31, (B, A), earthed=True, family="cross-country"),
    FaultType("CG+BG", 32, (C, B), earthed=True, family="cross-country"),
)
BY_NAME = {fault_type.name: fault_type for fault_type in BY_CODE}

FAULT_TYPES = tuple(BY_NAME)  # the names, in the order of their codes
NO_FAULT = BY_NAME["none"].code
FAULT_NAMES = tuple(each.name for each in BY_CODE if each.is_fault)
SHUNT_TYPES = BY_CODE[:NO_FAULT]
THE_TEN = FAULT_TYPES[:10]  # what "all" means in a study; a meter cannot tell ABCG from ABC on a balanced network
EVENT_KINDS = ("fault", "load", "capacitor", "generator", "inrush", "motor")  # in the order of their codes
FAULT_MODELS = ("resistance", "arc", "high_impedance")  # likewise
INVERTER_MODELS = ("constant_power", "reactive_support", "iec60909", "ceasing", "grid_forming")  # likewise
SURFACES = ("wet_sand", "dry_sod", "dry_grass", "wet_sod", "wet_grass", "reinforced_concrete", "none")  # likewise
WINDINGS = ("delta", "star")  # likewise
STAGE_KINDS = ("strike", "out", "open", "close")  # likewise
# The labels of a database that are codes, with the name of each code.
CODE_NAMES = {
    "fault_type": FAULT_TYPES,
    "event_kind": EVENT_KINDS,
    "fault_model": FAULT_MODELS,
    "inverter_model": INVERTER_MODELS,
    "surface": SURFACES,
    "winding": WINDINGS,
    "stage_kind": STAGE_KINDS,
}


def as_measured(name: str) -> str:
    """The name that readings can give a type: they cannot tell whether a balanced fault touches earth."""
    return "ABC" if name == "ABCG" else name


def letters_of(name: str) -> str:
    """What all the spellings of a type's name share: "ac" and "C-A" have the letters of CA."""
    return "+".join("".join(sorted(each.strip().upper().replace("-", ""))) for each in name.split("+"))
