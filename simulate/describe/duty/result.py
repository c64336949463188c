"""What `duty` returns."""

from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, Literal

import pandas as pd

from ....formats.files import PathLike
from ....formats.outputs import check_outputs
from ....formats.tables.writing import write_csv
from ....package.arrays import Real
from ...study.keys import Study

# The worst first.
Kind = Literal["blind", "unprotected", "miscoordination", "sympathetic", "overload", "narrow_margin", "fuse_saving"]


@dataclass(frozen=True)
class Finding:
    """A stretch of the feeder on which some of the study's faults are not cleared as they should be.

    Attributes:
        kind: "blind", "unprotected", "miscoordination", "narrow_margin", "fuse_saving", "sympathetic" or "overload".
            The last has no stretch: the device picks up with no fault.
        device: The one that opens; "" if none does. With a narrow margin, the one upstream that follows too soon.
        nearest: The nearest device toward the grid, which should have; "" if there is none.
        by_generation: Whether some of these faults are dealt with otherwise once every generator is disconnected.
        switching: The name of the switch state.
        buses: The buses of the stretch.
        lines: Its lines. A line is listed if any point of it is affected.
        from_km: The least distance from the grid of these faults.
        to_km: The greatest.
        fault_types: Their types.
        resistance_ohm: The least of their resistances.
        least_a: The least current that one of them draws.
        greatest_a: The greatest.
        lead_s: With a narrow margin, the least time by which the nearest device leads the one upstream.
        voltage_kv: The highest nominal voltage on the stretch.

    Example:
        [finding.lines for finding in duty("study.toml").findings if finding.kind == "blind"]
    """

    kind: Kind
    device: str
    nearest: str
    by_generation: bool
    switching: str
    buses: tuple[str, ...] = ()
    lines: tuple[str, ...] = ()
    from_km: float = float("nan")
    to_km: float = float("nan")
    fault_types: tuple[str, ...] = ()
    resistance_ohm: float = float("nan")
    least_a: float = float("nan")
    greatest_a: float = float("nan")
    lead_s: float = float("nan")
    voltage_kv: float = float("nan")


@dataclass(frozen=True, eq=False)
class Duty:
    """The fault duty of a feeder, and the check of its protection.

    Attributes:
        table: A row for each bus, with the columns that docs/protection.md lists.
        findings: The stretches that are not cleared as they should be, by kind, then from the highest voltage down,
            and then by distance.
        study: The feeder, conditions and faults that were solved.
        devices: The names of the protective devices that were timed. Without any, there are no findings.
        unmodelled: For each device that cannot be modelled, the reason. If there is one, no device is timed.
        place_clearing_s: The longest clearing time of the faults at each bus, and then of those on each line. It is
            infinite where one opens nothing, and NaN where there are none.
        assumptions: A sentence for each thing that was filled in, chosen or left out.
        inputs: The files that were read, which `write_csv` will not replace.

    Example:
        duty("rural75").table.set_index("bus").loc["2", "three_phase_a"]
    """

    table: pd.DataFrame = field(repr=False)
    findings: tuple[Finding, ...]
    study: Study = field(repr=False)
    devices: tuple[str, ...]
    unmodelled: dict[str, str]
    place_clearing_s: Real = field(repr=False)
    assumptions: tuple[str, ...]
    inputs: tuple[Path, ...] = field(default=(), repr=False)

    def to_dict(self) -> dict[str, Any]:
        """What `faultsweep duty --json` prints. An empty cell of the table is None."""
        cells = self.table.astype(object).where(self.table.notna(), None)
        return {
            "feeder": self.study.circuit.name,
            "buses": cells.to_dict("records"),
            "devices": self.devices,
            "unmodelled": self.unmodelled,
            "findings": [asdict(finding) for finding in self.findings],
            "assumptions": self.assumptions,
        }

    def write_csv(self, path: PathLike, force: bool = False) -> None:
        """Write the table to `path`. A file that is there is replaced only with `force`, and an input never."""
        check_outputs([path], force, self.inputs)
        write_csv(self.table, path, force)
