"""The phasors of each fault in the records of one event, with their errors: what `locate` reads."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ...package.arguments import flag
from ...package.arrays import Complex, Real
from .diagnosing import Channels, RecordLike, examine_all
from .diagnosis import Diagnosis, concluded, described
from .estimation.measurement import Measurement
from .meters.alignment import AlignedEvent, align
from .naming.direction import direction
from .naming.energy import Direction
from .stages.faults import FaultStage
from .stages.timeline import Timeline
from .traces.trace import I, V


@dataclass(frozen=True, eq=False)
class MeterPhasors:
    """One meter's primary RMS phasors, each (3,), on one angle reference and in ABC rotation.

    Attributes:
        v_pre: Volts to earth before the fault. NaN where they were not measured: the record has no voltages, or no
            cycle of load before this fault, as after a reclose.
        i_pre: Amperes, likewise.
        v_fault: Volts during the fault; NaN if the record has none, or does not cover the fault; or if they are
            worked out from line-to-line voltages, and so lack the zero sequence that a fault to earth has.
        i_fault: Amperes, likewise. Of two CTs, the third phase is NaN.
        v_error: The standard deviation in volts, of the real and of the imaginary part of `v_fault`, that comes from
            estimation alone: noise, the decaying offset, a short window, a relay's filter.
        i_error: The same in amperes, with the saturation of a CT.
        direction: "forward" or "reverse", from this meter; None where it does not show.
        dead: The meter had no voltage and no current before the fault or in it. All its phasors are NaN.
    """

    v_pre: Complex
    i_pre: Complex
    v_fault: Complex
    i_fault: Complex
    v_error: Real
    i_error: Real
    direction: Direction | None = None
    dead: bool = False


@dataclass(frozen=True, eq=False)
class FaultPhasors:
    """One stage of a fault, at every meter.

    Attributes:
        fault_type: With the phases named in ABC rotation. It is "none" for a disturbance that is not known to be a
            fault ahead of any meter: one behind them all, or one too slight to be sure of.
        start_s: From the first sample of the record that the diagnosis names.
        meters: The phasors of each.
        seen_type: The type that the waves show, whichever side of the meters it is on; "none" if they show none.
    """

    fault_type: str
    start_s: float
    meters: Mapping[str, MeterPhasors]
    seen_type: str = "none"


@dataclass(frozen=True, eq=False)
class RecordedEvent:
    """What the records of one event show.

    Attributes:
        diagnosis: As `diagnose` gives it with no model.
        frequency_hz: Before the fault; None if no record holds a wave.
        disagreement: A sentence, if the records are not of one event; else None.
        faults: Each stage of each fault, in order of time. Empty if nothing happened that could be a fault.
    """

    diagnosis: Diagnosis
    frequency_hz: float | None
    disagreement: str | None
    faults: tuple[FaultPhasors, ...]


def measure_event(
    records: Mapping[str, RecordLike],
    channels: Channels | None = None,
    nominal_kv: Mapping[str, float] | None = None,
    synchronised: bool = False,
) -> RecordedEvent:
    """Align the records of one event, and measure each stage of its faults at every meter.

    Args:
        records: Each meter's `Record`, or the path of it, by the meter's name.
        channels: As for `diagnose`.
        nominal_kv: Each meter's line-to-line voltage in kV. It tells whether a filtered record is scaled to RMS.
        synchronised: The clocks put all meters' angles on one reference. Otherwise each meter has its own.

    Returns:
        A `RecordedEvent`.

    Example:
        measure_event({"1-2": "relay.cfg"}, nominal_kv={"1-2": 34.5}).faults[0].meters["1-2"].i_fault
    """
    event = align(examine_all(records, channels, nominal_kv), flag(synchronised, "synchronised"), doubtful=True)
    diagnosis = concluded(described(event), event)
    faults = tuple(_fault_phasors(event, *each) for each in zip(event.stages, event.measurements, strict=True))
    return RecordedEvent(diagnosis, diagnosis.frequency_hz, event.disagreement, faults)


def _fault_phasors(event: AlignedEvent, stage: FaultStage, measurements: Mapping[str, Measurement]) -> FaultPhasors:
    unknown = np.full(3, np.nan, complex)
    no_errors = np.full(3, np.nan)
    meters = {
        meter: _meter_phasors(timeline, measurements[meter], stage)
        if meter in measurements
        else MeterPhasors(unknown, unknown, unknown, unknown, no_errors, no_errors, dead=meter in event.cut_off)
        for meter, timeline in event.timelines.items()
    }
    directions = {meter.direction for meter in meters.values()}
    behind_all = stage.direction == "reverse" and "forward" not in directions
    return FaultPhasors("none" if behind_all else stage.fault_type, stage.start_s, meters, stage.fault_type)


def _meter_phasors(timeline: Timeline, measurement: Measurement, stage: FaultStage) -> MeterPhasors:
    trace = measurement.trace
    measured = np.repeat([quantity in timeline.measured for quantity in ("voltage", "current")], 3)
    if trace.currents and trace.currents.wiring == "two":
        measured[I][2 if trace.reversed_rotation else 1] = False
    shows_load = measurement.before_s is not None and not stage.after_reclosing
    pre = np.where(measured & shows_load, measurement.pre, np.nan)
    if trace.voltages and trace.voltages.wiring == "lines" and not stage.is_clear_of_earth:
        measured[V] = False
    during = np.where(measured, measurement.during, np.nan)
    errors = np.where(measured, measurement.errors, np.nan)
    way = direction(measurement)
    return MeterPhasors(pre[V], pre[I], during[V], during[I], errors[V], errors[I], way)
