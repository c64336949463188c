"""Asking a trained model for the type and the place of a recorded fault."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ...package.errors import InputError
from ...package.fault_types import as_measured
from ..phasors import Phasors
from ..supply import supply_ohm
from ..waves.event_waves import FEWEST_PER_CYCLE
from ..waves.spectra import Spectra
from .diagnosis import Diagnosis, noted, with_type
from .estimation.measurement import Measurement
from .meters.alignment import AlignedEvent
from .naming.cause import trace_spectra
from .naming.fault_type import likeliest_type
from .traces.channels import Wiring

if TYPE_CHECKING:
    from ..model import Model

TRAINED_ERROR = 0.015  # of a phasor: that of a protection CT in a fault, which is as much as training allows for
RATIO_STEP = 1.1  # the nearest two taps of a multi-ratio CT, such as 900:5 and 1000:5, differ by more
USE_LOCATE = "`faultsweep locate` works from the network's own model"


def placed(diagnosis: Diagnosis, event: AlignedEvent, model: "Model") -> Diagnosis:
    """The diagnosis with the model's answer, or with a note on why it gives none."""
    if diagnosis.phasors is None:
        return diagnosis
    _refuse_missing_channels(event)
    measured = event.measurements[0]
    if event.disagreement:
        return noted(diagnosis, "So the model gives no place.")
    if len(measured) < len(event.timelines):
        return noted(diagnosis, f"The model needs every meter, and gives no place. {USE_LOCATE}, with any of them.")
    if any(measurement.before_s is None for measurement in measured.values()):
        return noted(diagnosis, "The model gives no answer: it needs a cycle from before the fault.")
    if _hides_zero_sequence(event, "two"):
        note = f"The model gives no answer: two CTs hide the current to earth. {USE_LOCATE}, and allows for that."
        return noted(diagnosis, note)

    if model.reads_waveforms:
        return _by_its_waves(diagnosis, event, model)
    if diagnosis.arcing:
        note = (
            "The model gives no place: such an arc draws too little, and too unsteadily, for its phasors to show one."
        )
        return diagnosis if model.kind == "type" else noted(replace(diagnosis, unfamiliar=True), note)

    phasors = diagnosis.phasors
    if model.unfamiliar(phasors)[0]:
        phasors = _scaled_to_peak(phasors, event)
        if phasors is diagnosis.phasors or model.unfamiliar(phasors)[0]:
            return _unfamiliar(diagnosis, model)
        diagnosis = noted(diagnosis, "The model knows these voltages only if they are scaled to RMS, and read them so.")
    diagnosis = noted(diagnosis, *_ratio_notes(phasors, model))
    if model.kind == "zone":
        return _in_zone(diagnosis, event, str(model.predict(phasors)[0]))
    found = model.locate(phasors) if model.kind == "locator" else None
    fault_type = str((found.fault_types if found else model.predict(phasors))[0])
    if fault_type == "none":
        return _no_fault(diagnosis)
    if fault_type:
        diagnosis = with_type(diagnosis, event, as_measured(fault_type), None)
    if not found or not found.line_probability[0, 0]:
        return diagnosis

    diagnosis = replace(
        diagnosis,
        zone=str(found.zones[0, 0]) or None if found.zones.shape[1] else None,
        lines=tuple(map(str, found.lines[0])),
        distance_km=float(found.distance_km[0]),
    )
    if doubt := _doubt(event, model):
        return noted(diagnosis, f"No probability is stated: {doubt}. {USE_LOCATE}, and allows for that.")
    return replace(
        diagnosis,
        zone_probability=float(found.zone_probability[0, 0]) if diagnosis.zone else None,
        line_probability=tuple(map(float, found.line_probability[0])),
        distance_low_km=float(found.distance_low_km[0]),
        distance_high_km=float(found.distance_high_km[0]),
    )


def _by_its_waves(diagnosis: Diagnosis, event: AlignedEvent, model: "Model") -> Diagnosis:
    """The answer of a type model that reads waveforms."""
    measured = [event.measurements[0][meter] for meter in event.timelines]
    if any(each.trace.filtered or each.trace.recorded_per_cycle < FEWEST_PER_CYCLE for each in measured):
        return noted(diagnosis, "The model gives no answer: it needs unfiltered samples, 16 or more a cycle.")
    # A fault's own stage is read to its end. Where none was found, nothing says when the disturbance ends.
    stage, cycles = event.stages[0], model.estimator.cycles_
    if stage.fault_type != "none":
        cycles = min(cycles, int((stage.end_s - stage.start_s) * stage.measurement.frequency_hz))
    spectra = [_spectra(each, cycles) for each in measured]
    spectra = [each for each in spectra if each is not None]
    if len(spectra) < len(measured):
        return noted(
            diagnosis, "The model gives no answer: it needs a whole cycle from before the fault, and one of it."
        )
    cycles = min(each.shape[3] for each in spectra)
    types, causes, unfamiliar = model.estimator.answer(np.concatenate([each[..., :cycles, :] for each in spectra], 1))
    is_new_type = diagnosis.fault_type not in ("none", *map(as_measured, model.fault_types))
    if unfamiliar[0] or is_new_type:
        return noted(diagnosis, "The model was trained on nothing like this, so this answer is the built-in one.")
    if types[0] == "none":
        return _no_fault(diagnosis)
    event = replace(event, stages=(replace(stage, arcing=bool(causes[0] == "high_impedance")),))
    return with_type(diagnosis, event, as_measured(str(types[0])), None)


def _spectra(measurement: Measurement, cycles: int) -> Spectra | None:
    """Of the cycle before its stage, and of up to `cycles` of that stage; None if it lacks either."""
    trace = measurement.trace
    first, last = map(trace.sample, measurement.before_s or (0.0, 0.0))
    if last - first < trace.per_cycle or cycles < 1:
        return None
    return trace_spectra(trace, last - trace.per_cycle, trace.sample(measurement.span.start_s), cycles)


def _refuse_missing_channels(event: AlignedEvent) -> None:
    """A circuit that carries nothing is a reading too; channels that are not there are not."""
    for timeline in event.timelines.values():
        for quantity in ("voltage", "current"):
            if quantity not in timeline.measured:
                raise InputError(
                    f"{timeline.record.name}: a model needs the three {quantity}s, and none were found. Name them with "
                    "--channels, or leave out --model to get the type alone."
                )


def _hides_zero_sequence(event: AlignedEvent, wiring: Wiring) -> bool:
    """Some meter's inputs are wired so, in a fault that may touch earth."""
    sets = [found for each in event.measurements[0].values() for found in (each.trace.voltages, each.trace.currents)]
    return any(found and found.wiring == wiring for found in sets) and not event.stages[0].is_clear_of_earth


def _scaled_to_peak(phasors: Phasors, event: AlignedEvent) -> Phasors:
    """With each meter whose samples may be scaled to RMS multiplied by √2; the same object if there is none."""
    in_doubt = [event.measurements[0][meter].trace.scale_in_doubt for meter in event.timelines]
    gains = np.where(in_doubt, np.sqrt(2), 1)[:, None]
    return Phasors(*(array * gains for array in phasors.arrays)) if any(in_doubt) else phasors


def _unfamiliar(diagnosis: Diagnosis, model: "Model") -> Diagnosis:
    if diagnosis.fault_type == "none" or diagnosis.phasors is None:
        return diagnosis
    notes = ["The model was trained on nothing like this, so it gives no answer."]
    if diagnosis.direction == "reverse":
        notes.append("The fault is behind the meter: on another feeder, or upstream.")
    else:
        notes += _ratio_notes(diagnosis.phasors, model) or [
            "Is the record from its network, with the right CT and VT ratios? If so, the fault's resistance or the "
            f"load may be outside its training. {USE_LOCATE}, with no such limit."
        ]
    return noted(replace(diagnosis, unfamiliar=True), *notes)


def _ratio_notes(phasors: Phasors, model: "Model") -> list[str]:
    """A sentence for each meter behind which the supply is unlike that of training, as a wrong CT ratio makes it."""
    notes = []
    for meter, (ohm, usual_ohm) in enumerate(zip(supply_ohm(phasors)[0], model.supply_ohm, strict=False)):
        if not usual_ohm or np.isnan(ohm):
            continue
        low, median, high = usual_ohm
        if min(low, median / RATIO_STEP) < ohm < max(high, median * RATIO_STEP):
            continue
        times = median / ohm
        note = (
            f"Check the CT ratio at {model.meters[meter]}: unless the supply is not as the model has it, its currents "
            f"read {times:{'.2f' if times > 0.1 else '.2g'}} times what flowed."
        )
        gains = np.where(np.arange(len(model.meters)) == meter, ohm / median, 1)[:, None]
        mended = Phasors(phasors.v_pre, phasors.i_pre * gains, phasors.v_fault, phasors.i_fault * gains)
        if model.kind == "locator" and np.isfinite(distance_km := model.locate(mended).distance_km[0]):
            note += f" The fault would then be {distance_km:.2f} km from the grid."
        notes.append(note)
    return notes


def _in_zone(diagnosis: Diagnosis, event: AlignedEvent, zone: str) -> Diagnosis:
    if not zone:
        return diagnosis
    if diagnosis.fault_type == "none":
        measurement = event.stages[0].measurement
        diagnosis = with_type(diagnosis, event, *likeliest_type(measurement.pre, measurement.during, True))
    return replace(diagnosis, zone=zone)


def _no_fault(diagnosis: Diagnosis) -> Diagnosis:
    """The model takes the first fault for switching."""
    if diagnosis.fault_type == "none":
        return diagnosis
    stages = tuple(
        replace(stage, kind="load", fault_type="none", phases="", direction=None, arcing=False)
        if (stage.kind, stage.start_s) == ("fault", diagnosis.inception_s)
        else stage
        for stage in diagnosis.stages
    )
    unknown = dict.fromkeys(["inception_s", "probability", "fault_current_a", "duration_s", "direction"])
    return replace(diagnosis, fault_type="none", stages=stages, arcing=False, **unknown)


def _doubt(event: AlignedEvent, model: "Model") -> str | None:
    """Why the model's probabilities would not come true."""
    if not model.allows_for_errors:
        return "the model was trained with no allowance for the errors of a real network and its instruments"
    if _hides_zero_sequence(event, "lines"):
        return "the model was trained on voltages to earth, which line-to-line ones do not give in an earth fault"
    error = max(measurement.relative_error for measurement in event.measurements[0].values())
    if error > TRAINED_ERROR:
        return f"the phasors are known only to {error:.0%}, which is worse than the model was trained for"
    return None
