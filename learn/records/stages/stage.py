"""A Stage: one part of a recorded event, as a diagnosis reports it."""

from dataclasses import dataclass
from typing import Literal

from ..naming.energy import Direction

StageKind = Literal[
    "fault", "arcing", "open", "reclose", "close", "broken_conductor", "inrush", "load", "transient", "vt_failure"
]


@dataclass(frozen=True)
class Stage:
    """One part of a recorded event. Where one stage ends before the next starts, the circuit was healthy between.

    Attributes:
        start_s: In seconds from the record's first sample.
        end_s: Likewise; the end of the record, if the stage outlasts it.
        kind: "fault"; "arcing" for a high-impedance fault that a short circuit follows; "open" for a breaker that opens
            or a supply that is lost; "reclose" where the current comes back after that, and "close" where the record
            did not show it go; "broken_conductor"; "inrush"; "load" for a change of load; "transient"; or "vt_failure".
        fault_type: "AG" to "CAG", or "ABC"; "AO" to "CAO" for a broken conductor; "none" for what is no fault.
        current_a: The RMS current at the meter, in the phase that carries most; None if it cannot be measured.
        phases: Those that are faulted, open or broken, such as "A" or "ABC"; else empty.
        direction: Of a fault, "forward" or "reverse"; None where the record does not show it.
        arcing: Whether it is a fault that arcs through a high impedance.

    Example:
        [(stage.kind, stage.fault_type) for stage in diagnose("relay.cfg").stages]
    """

    start_s: float
    end_s: float
    kind: StageKind
    fault_type: str = "none"
    current_a: float | None = None
    phases: str = ""
    direction: Direction | None = None
    arcing: bool = False
