"""A Diagnosis: what the records of one event show, in the record's own phase names and times."""

from dataclasses import asdict, dataclass, field, fields, replace
from typing import Any

import numpy as np

from ...formats.records.record import RelayReport
from ...package.errors import InputError
from ...package.fault_types import BY_NAME
from ..phasors import Phasors
from .estimation.measurement import Measurement
from .meters.alignment import AlignedEvent
from .naming.energy import Direction
from .stages.screening import Cause
from .stages.sequence import fault_as_stage
from .stages.stage import Stage
from .stages.timeline import Timeline
from .traces.trace import I, Trace, V


@dataclass(frozen=True, eq=False)
class Diagnosis:
    """What `diagnose` found. Times are in seconds from the first sample of `record`.

    Attributes:
        record: The record's name; of several meters, the one that shows the event best.
        fault_type: Of the first fault: "AG" to "CAG", "ABC" for any three-phase fault, or "none". With no short
            circuit, "AO" to "CAO" for conductors that open and stay so.
        inception_s: When that began; None if there is none.
        probability: Of the type, where the built-in classifier named it.
        frequency_hz: As measured before the fault.
        voltage_channels: The names of the channels that were used.
        current_channels: Likewise.
        notes: Sentences on anything assumed, put right or in doubt, and on why there is no fault.
        zone: The likeliest, from a model.
        zone_probability: Of that zone; None unless the model allows for the errors of a real network.
        lines: From a locator, the likeliest first.
        line_probability: Of each; empty unless the model allows for the errors of a real network.
        distance_km: From the grid, by a locator.
        distance_low_km: The near end of its 90% interval; None where no probability is stated.
        distance_high_km: The far end.
        unfamiliar: The model was trained on nothing like this, so it gives no place.
        start: The recorder's clock at the first sample, in ISO 8601; None if the file has none.
        fault_current_a: The first fault's RMS current at the meter, in the phase that carries most.
        duration_s: From the inception until the fault was cleared, through any spreading; or to the record's end.
        direction: "forward" if the fault is ahead of the meter, "reverse" if it is behind; None if that is not shown.
        stages: Each `Stage` of the event, in order of time.
        event: The same number for records of one event, where the command is given several.
        relay: The relay's own type and distance, where its file holds them.
        arcing: The first fault arcs through a high impedance, as a fallen conductor does.
        phasors: Of the first fault at each meter, in ABC rotation.
        traces: The waves of each meter, for drawing.
        measurements: The windows and phasors of each meter, for drawing.
        timeline: All that was worked out from `record`.

    Example:
        found = diagnose("relay.cfg")
        found.fault_type, found.fault_current_a, found.direction
    """

    record: str
    fault_type: str
    inception_s: float | None = None
    probability: float | None = None
    frequency_hz: float | None = None
    voltage_channels: tuple[str, ...] = ()
    current_channels: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    zone: str | None = None
    zone_probability: float | None = None
    lines: tuple[str, ...] = ()
    line_probability: tuple[float, ...] = ()
    distance_km: float | None = None
    unfamiliar: bool = False
    start: str | None = None
    fault_current_a: float | None = None
    duration_s: float | None = None
    direction: Direction | None = None
    stages: tuple[Stage, ...] = ()
    event: int = 1
    relay: RelayReport | None = None
    distance_low_km: float | None = None
    distance_high_km: float | None = None
    arcing: bool = False
    phasors: Phasors | None = field(default=None, repr=False)
    traces: tuple[Trace, ...] = field(default=(), repr=False)
    measurements: tuple[Measurement, ...] = field(default=(), repr=False)
    timeline: Timeline | None = field(default=None, repr=False)

    @property
    def headline(self) -> str:
        """The type, the inception and any place, in one line."""
        if self.fault_type == "none":
            return "no fault"
        parts = [f"{self.fault_type} at {self.inception_s:.4f} s"]
        if BY_NAME[self.fault_type].family == "open":
            parts.append(f"phase {' and '.join(self.fault_type.removesuffix('O').lower())} open")
        if self.arcing:
            parts.append("arcing through a high impedance")
        if self.direction == "reverse":
            parts.append("behind the meter")
        if self.zone is not None:
            share = "" if self.zone_probability is None else f" ({self.zone_probability:.0%})"
            parts.append(f"zone {self.zone}{share}")
        if self.distance_km is not None:
            parts.append(f"{self.distance_km:.2f} km from the grid")
        if self.distance_low_km is not None:
            parts[-1] += f" (90% within {self.distance_low_km:.2f} to {self.distance_high_km:.2f})"
        return ", ".join(parts + ["no place"] * self.unfamiliar)

    def to_dict(self) -> dict[str, Any]:
        """Everything but the waves, as `diagnose --json` prints it."""
        result = {item.name: getattr(self, item.name) for item in fields(self) if item.repr}
        main = next((each for each in self.measurements if each.trace.record.name == self.record), None)
        return result | {
            "stages": [asdict(stage) for stage in self.stages],
            "relay": self.relay and asdict(self.relay),
            "before_s": main and main.before_s,
            "during_s": main and main.during_s,
        }


def noted(diagnosis: Diagnosis, *notes: str) -> Diagnosis:
    return replace(diagnosis, notes=(*diagnosis.notes, *notes))


def described(event: AlignedEvent) -> Diagnosis:
    """The diagnosis of an event, with no model. A note on why there is no fault is left to `concluded`."""
    lead = event.timelines[event.lead]
    record = lead.record
    trace = event.stages[0].measurement.trace if event.stages else lead.trace
    diagnosis = Diagnosis(
        record.name,
        "none",
        notes=(*record.notes, *(trace.notes if trace else ()), *lead.notes, *event.notes),
        start=record.start.isoformat() if record.start else None,
        stages=lead.stages,
        relay=record.relay,
        traces=tuple(each.trace for each in event.timelines.values() if each.trace),
        timeline=lead,
    )
    if trace is None or lead.is_dead:
        return diagnosis
    diagnosis = replace(
        diagnosis,
        frequency_hz=trace.frequency_hz,
        voltage_channels=trace.voltages.names(record) if trace.voltages else (),
        current_channels=trace.currents.names(record) if trace.currents else (),
    )
    if not event.stages:
        return diagnosis

    first = event.stages[0]
    measured = event.measurements[0]
    nothing = np.zeros(6, complex)
    pre = np.array([[measured[meter].pre if meter in measured else nothing for meter in event.timelines]])
    during = np.array([[measured[meter].during if meter in measured else nothing for meter in event.timelines]])
    diagnosis = replace(
        noted(diagnosis, *_doubts(event)),
        frequency_hz=first.measurement.frequency_hz,
        phasors=Phasors(pre[..., V], pre[..., I], during[..., V], during[..., I]),
        measurements=tuple(measured.values()),
        traces=tuple(measured[meter].trace if meter in measured else each.trace for meter, each in _traced(event)),
    )
    return diagnosis if first.fault_type == "none" else with_type(diagnosis, event, first.fault_type, first.probability)


def _traced(event: AlignedEvent) -> list[tuple[str, Any]]:
    return [(meter, timeline) for meter, timeline in event.timelines.items() if timeline.trace]


def with_type(diagnosis: Diagnosis, event: AlignedEvent, fault_type: str, probability: float | None) -> Diagnosis:
    """With the event's first stage as a fault of this type, whose phases are named in ABC rotation."""
    first = replace(event.stages[0], fault_type=fault_type)
    stage = fault_as_stage(first)
    earlier = [replace(each, end_s=min(each.end_s, stage.start_s)) for each in diagnosis.stages]
    stages = (
        *(each for each in earlier if each.start_s < stage.start_s or (each.start_s, each.kind) == _reclosed(stage)),
        stage,
        *(each for each in diagnosis.stages if each.start_s >= stage.end_s),
    )
    return replace(
        diagnosis,
        fault_type=stage.fault_type,
        probability=probability,
        inception_s=stage.start_s,
        fault_current_a=stage.current_a,
        duration_s=first.last_s - stage.start_s,
        direction=stage.direction,
        arcing=stage.arcing,
        stages=stages,
    )


def _reclosed(stage: Stage) -> tuple[float, str]:
    return stage.start_s, "reclose"


def _doubts(event: AlignedEvent) -> list[str]:
    first = event.stages[0]
    notes = [event.disagreement] if event.disagreement else []
    if first.fault_type == "none":
        return notes
    if first.measurement.before_s is None:
        notes.append("The fault began before the record did, or within its first half cycle.")
    if first.cleared_s is None:
        notes.append("The record ends before the fault does.")
    for meter, measurement in event.measurements[0].items():
        if measurement.saturated:
            where = f" at {meter}" * (len(event.timelines) > 1)
            names = " and ".join(measurement.saturated)
            outcome = (
                "It passes too little to measure the fault's current."
                if measurement.has_collapsed
                else "Its current was fitted on the sound part of each cycle."
            )
            notes.append(f"The CT of {names}{where} saturates. {outcome}")
    return notes


def concluded(diagnosis: Diagnosis, event: AlignedEvent) -> Diagnosis:
    """Where there is no short circuit: with any open conductor, or else the reason why there is no fault."""
    if diagnosis.fault_type != "none":
        return diagnosis
    for timeline in event.timelines.values():
        if timeline.record.disagreement:
            raise InputError(f"{timeline.record.name}: {timeline.record.disagreement}")
    lead = event.timelines[event.lead]
    if broken := next((stage for stage in diagnosis.stages if stage.kind == "broken_conductor"), None):
        return replace(
            noted(diagnosis, f"No short circuit: {Cause.BROKEN_CONDUCTOR.value}."),
            fault_type=broken.fault_type,
            inception_s=broken.start_s,
            fault_current_a=broken.current_a,
            duration_s=broken.end_s - broken.start_s,
        )
    if lead.faults:
        return noted(diagnosis, f"No fault. At {lead.faults[0].start_s:.3f} s: the model takes it for switching.")
    if other := lead.greatest_other:
        disturbance, cause = other
        return noted(diagnosis, f"No fault. At {disturbance.inception_s:.3f} s: {cause.value}.")
    return noted(diagnosis, f"No fault: {lead.silence}.")
