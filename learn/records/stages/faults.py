"""Whether a disturbance is a fault and, if it is, each of its stages until it is cleared."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from ....package.arrays import Mask, Real
from ....package.fault_types import BY_NAME
from ....package.symmetrical import sequences
from ..estimation.measurement import Measurement, measure
from ..estimation.samples import Window
from ..estimation.stage_samples import Span
from ..naming.direction import direction
from ..naming.energy import Direction
from ..naming.fault_type import NamedType, likeliest_type
from ..naming.pulse import Pulse
from ..traces.sampling import TINY
from ..traces.trace import CURRENT, VOLTAGE, I, V, norms
from .clearing import Clearing, clearing
from .disturbances import Disturbance
from .evidence import DEEP_SAG, HEAVY_RISE, NO_CURRENT, SAG, SLIGHT_SAG, Evidence
from .spreading import changes_within

# A short fault, such as a fuse clears.
SHORT_CYCLES = (0.2, 1.9)  # the screening needs longer than this; a current-limiting fuse needs about the least
SHORT_RISE = 0.5  # of the load
PULSE_RISE = 1.0  # of the load: what a CT passes before it saturates
SHORT_MISFIT = 0.25  # distortion over the change: switching rings at other frequencies, and a fault does not
CLEAN_MISFIT = 0.03  # with more, the window may hold a pole's clearing or a CT's saturation
SAG_ALONE_MISFIT = 0.1  # where a saturated CT leaves only the sag to go by: a pulse of inrush distorts it more
SHORT_SAG = 0.005  # a current that moves the voltage less than this, and came from nothing, is a pole's prestrike
RINGING_CYCLES = 0.4  # a capacitor bank rings for about so long, and a few samples of that can pass for a sinusoid
SIGNIFICANT = 3  # standard deviations
LOAD_GOES_ON = 0.5  # of the load, after a short sag that was another circuit's fault

DOUBTFUL_CURRENTS = 0.05  # their error over their change

# A fault that changes.
SHORTEST_FIRST_STAGE = 0.75  # cycles: phases that join sooner belong to the start of one fault
SHORTEST_LESSER_STAGE = 1.5  # cycles: a phase that drops out for less is the breaker at work
LESSER_STAGE_ERROR = 0.02  # of its phasors: with more, it is the network swinging after the fault
SETTLED_STAGE = 2.0  # cycles: enough for phasors as good as the record can give
JOINS = 0.4  # of the step in the phase that moved most: a phase that joins moves at least this much
UNLIKE_HEALTHY = 1.5  # and this many times as much as a phase that stays healthy
REAL_STEP = 4  # times less error on one side of a step than across it
EARTH_JOINS = 0.1  # of that step, in the zero sequence


@dataclass(frozen=True, eq=False)
class FaultStage:
    """A time for which a fault stays of one type. Phases are named as in the trace, in ABC rotation."""

    measurement: Measurement
    fault_type: str  # "none" for a disturbance that only a model of the network can judge
    probability: float | None
    start_s: float
    end_s: float
    cleared_s: float | None = None  # when the fault's last stage ended; None if the record ends first
    after_reclosing: bool = False  # so the window before it shows an open breaker, and not the load
    arcing: bool = False  # through a high impedance

    @property
    def last_s(self) -> float:
        """When the fault was cleared, or else the waves end."""
        if self.cleared_s is not None:
            return self.cleared_s
        return self.measurement.trace.time_s(self.measurement.trace.length - 1)

    @property
    def direction(self) -> Direction | None:
        return direction(self.measurement)

    @property
    def is_clear_of_earth(self) -> bool:
        """By its type, if that was named from inputs that would have shown a zero sequence."""
        trace = self.measurement.trace
        would_show = any(found and found.wiring == "phases" for found in (trace.voltages, trace.currents))
        return would_show and self.fault_type != "none" and not BY_NAME[self.fault_type].earthed

    @property
    def current_a(self) -> float | None:
        """RMS, in the phase that carries most. None where a saturated CT passed too little to tell."""
        measurement = self.measurement
        if not measurement.trace.currents or measurement.has_collapsed:
            return None
        return float(np.abs(measurement.during[I]).max())


def short_fault(evidence: Evidence, load_a: Real) -> FaultStage | None:
    """The fault, if the disturbance is one that is over too soon for the screening to judge it."""
    disturbance = evidence.disturbance
    trace = disturbance.trace
    shortest, longest = SHORT_CYCLES
    end = clearing(evidence, load_a, within_cycles=longest + 2)
    if end is None or not shortest <= (end.sample - disturbance.start) / trace.per_cycle <= longest:
        return None
    if end.quantity == CURRENT and end.peak < SHORT_RISE * np.sqrt(2) * load_a.max():
        return None
    pulse = Pulse.of(trace, disturbance.reference, disturbance.start, end.sample) if evidence.was_healthy else None
    healthy_peak_v = np.sqrt(2) * np.abs(evidence.healthy).max()
    if pulse and pulse.recurs and pulse.peak_v < DEEP_SAG * healthy_peak_v:
        return None  # inrush; a deeper sag that goes on may be that of an open pole
    fault_loop = pulse if pulse and _is_fault_loop(pulse, healthy_peak_v, load_a) else None

    span = Span(disturbance.inception_s, trace.time_s(end.sample), cleared=True)
    measurement = measure(trace, before_s(disturbance), span)
    if not (fault_loop or _plainly_a_fault(evidence, measurement, end, load_a)):
        return None
    named = _named(measurement, surely_a_fault=True)
    is_doubtful = bool(measurement.saturated) or measurement.misfit.max() > CLEAN_MISFIT
    if fault_loop and is_doubtful and (by_waves := fault_loop.fault_type()):
        named = NamedType(by_waves, None)
    return FaultStage(measurement, *named, span.start_s, span.end_s, span.end_s)


def _is_fault_loop(pulse: Pulse, healthy_peak_v: float, load_a: Real) -> bool:
    """A heavy current with a sag, after which all is as before."""
    is_heavy = pulse.peak_a > PULSE_RISE * np.sqrt(2) * load_a.max()
    return bool(is_heavy and pulse.peak_v > SAG * healthy_peak_v and pulse.is_lone_loop)


def _plainly_a_fault(evidence: Evidence, measurement: Measurement, end: Clearing, load_a: Real) -> bool:
    trace = measurement.trace
    sag = evidence.sag(measurement.during)
    clean = measurement.misfit < SHORT_MISFIT
    heavy_pulse = end.quantity == CURRENT and end.peak > HEAVY_RISE * np.sqrt(2) * load_a.max()
    clean_sag = evidence.was_healthy and sag > SAG and measurement.misfit[VOLTAGE] < SAG_ALONE_MISFIT
    if measurement.saturated and heavy_pulse and clean_sag:
        return True  # the CT passed only the start of the pulse, so its phasor may show no rise at all
    if not (clean[end.quantity] or (clean[VOLTAGE] and sag > SAG)):  # a CT may saturate, but then the voltage shows
        return False
    cycles = (measurement.span.end_s - measurement.span.start_s) * measurement.frequency_hz
    if cycles < RINGING_CYCLES and not _stands_out(measurement)[CURRENT]:
        return False
    if end.quantity == VOLTAGE:
        after = trace.phasors[:, min(end.sample + trace.ramp + trace.per_cycle // 4, trace.phasors.shape[1] - 1)]
        recovered = evidence.sag(after) < SAG and np.abs(after[I]).max() >= LOAD_GOES_ON * load_a.max()
        gap_in_the_record = not measurement.during.any()
        return evidence.was_healthy and sag > SAG and bool(recovered) and not gap_in_the_record
    rise = float((np.abs(measurement.during[I]) - load_a).max()) / max(load_a.max(), TINY)
    if evidence.has_voltage and sag > SHORT_SAG:
        return rise > SHORT_RISE
    return HEAVY_RISE / 2 < rise < 1 / NO_CURRENT**2


def _stands_out(measurement: Measurement) -> Mask:
    """(2,): whether the change in the voltages, and that in the currents, is beyond the error of its fit."""
    return norms(measurement.during - measurement.pre) > SIGNIFICANT * norms(measurement.errors)


def _named(measurement: Measurement, surely_a_fault: bool) -> NamedType:
    """By the voltages alone, where they are sound and sag, and a saturated or missing CT leaves a current in doubt."""
    changes = np.abs(measurement.during - measurement.pre)
    v_doubt, i_doubt = norms(measurement.errors) / (norms(changes) + TINY)
    trace = measurement.trace
    is_spoilt = measurement.saturated and i_doubt > max(DOUBTFUL_CURRENTS, v_doubt)
    is_missing = trace.lacks_a_current and trace.voltages and trace.voltages.wiring == "phases"
    least_sag = SLIGHT_SAG if is_missing else SAG
    sags = (np.abs(measurement.during[V]) < (1 - least_sag) * np.abs(measurement.pre[V])).any()
    by_voltages = sags and (is_spoilt or is_missing)
    used = np.repeat([1, not by_voltages], 3)
    return likeliest_type(measurement.pre * used, measurement.during * used, surely_a_fault)


def suspect(disturbance: Disturbance) -> FaultStage:
    """A disturbance that was not found to be a fault, measured for a model of the network to judge."""
    trace = disturbance.trace
    end = disturbance.start + disturbance.steady_cycles * trace.per_cycle + trace.ramp
    span = Span(disturbance.inception_s, trace.time_s(min(end + trace.per_cycle / 8, trace.length)))
    ended_s = span.end_s if end + trace.per_cycle / 8 < trace.length else None
    return FaultStage(measure(trace, before_s(disturbance), span), "none", None, span.start_s, span.end_s, ended_s)


def fault_stages(evidence: Evidence, load_a: Real, surely_a_fault: bool) -> list[FaultStage]:
    """Each stage from the disturbance's start until it is cleared; none if the first is not a fault after all."""
    disturbance = evidence.disturbance
    trace = disturbance.trace
    end = clearing(evidence, load_a)
    last = end.sample if end else trace.length
    steps = changes_within(disturbance, last, cleared=end is not None)
    times_s = [disturbance.inception_s, *map(trace.time_s, steps), trace.time_s(last)]
    while len(times_s) > 2 and (times_s[1] - times_s[0]) * trace.frequency_hz < SHORTEST_FIRST_STAGE:
        del times_s[0]
    cleared_s = times_s[-1] if end else None

    stages: list[FaultStage] = []
    for start_s, end_s in pairwise(times_s):
        too_short = (end_s - start_s) * trace.frequency_hz < SHORTEST_FIRST_STAGE
        if stages and too_short:
            stages[-1] = replace(stages[-1], end_s=end_s)
            continue
        measurement = measure(trace, before_s(disturbance), Span(start_s, end_s, cleared=end_s == cleared_s))
        named = _named(measurement, surely_a_fault or bool(stages))
        stage = FaultStage(measurement, *named, start_s if stages else disturbance.inception_s, end_s, cleared_s)
        only_distortion = measurement.misfit.min() > 1 and not _stands_out(measurement).any()
        if stage.fault_type == "none" or (only_distortion and not stages and not surely_a_fault):
            return []
        if not stages or _is_another_stage(stages[-1], stage):
            stages.append(stage)
        else:
            stages[-1] = _joined(stages[-1], stage)
    return stages


def before_s(disturbance: Disturbance) -> Window | None:
    """The steady window that it is measured from."""
    before = disturbance.before
    return (disturbance.trace.time_s(before[0]), disturbance.trace.time_s(before[1])) if before else None


def _cycles(measurement: Measurement) -> float:
    """Of steady waves, past any filter's ramp."""
    return (measurement.span.end_s - measurement.span.start_s) * measurement.frequency_hz - measurement.trace.filtered


def _is_another_stage(earlier: FaultStage, later: FaultStage) -> bool:
    """The type differs, and the step between the two bears that out."""
    old, new = BY_NAME[earlier.fault_type], BY_NAME[later.fault_type]
    if old == new:
        return False
    step = later.measurement.during - earlier.measurement.during
    steps = [step[rows] for rows in (V, I) if step[rows].any()]
    if set(new.phases) > set(old.phases):
        joining = list(set(new.phases) - set(old.phases))
        healthy = list({0, 1, 2} - set(new.phases))
        sizes = np.abs(steps)  # (quantity, phase)
        joined = sizes[:, joining].max(axis=1)
        unlike_the_healthy = joined > UNLIKE_HEALTHY * sizes[:, healthy].max(axis=1, initial=0)
        return bool((joined > JOINS * sizes.max(axis=1)).all() and unlike_the_healthy.any())
    if new.phases == old.phases and new.earthed:
        return all(np.abs(sequences(step)[0]) > EARTH_JOINS * np.abs(step).max() for step in steps)
    measurement = later.measurement
    return _cycles(measurement) >= SHORTEST_LESSER_STAGE and measurement.relative_error < LESSER_STAGE_ERROR


def _joined(earlier: FaultStage, later: FaultStage) -> FaultStage:
    """One stage of both. It keeps the first phasors, unless those came from too short a time."""
    first, second = earlier.measurement, later.measurement
    joined = replace(earlier, end_s=later.end_s)
    if _cycles(first) >= SETTLED_STAGE:
        return joined
    # The step between them may have been real, or only a transient that a longer window sees through.
    whole = measure(first.trace, first.before_s, second.span._replace(start_s=first.span.start_s))
    parts = [first, second] if earlier.fault_type == later.fault_type else [first]
    best = min(parts, key=lambda part: part.relative_error)
    return replace(joined, measurement=best if REAL_STEP * best.relative_error < whole.relative_error else whole)
