"""The sequence of events: each disturbance in turn is screened, and each fault is followed to its end."""

from dataclasses import dataclass, field, replace
from heapq import merge

import numpy as np

from ....package.arrays import Mask, Real
from ....package.errors import InputError
from ....package.fault_types import BY_NAME
from ...phase_names import relabelled
from ..traces.trace import CURRENT, I, Trace, norms
from .arcing import high_impedance_fault, slight_disturbances
from .closing import ALL_POLES_CLOSED_CYCLES
from .disturbances import Disturbance, DisturbanceFinder
from .evidence import DEEP_SAG, HEAVY_RISE, UNDONE_SHARE, Evidence
from .faults import FaultStage, fault_stages, short_fault
from .poles import open_poles, reclosing
from .screening import OPEN_CURRENT, Cause, other_cause
from .severity import UNBALANCED_RISE, is_standing_fault, too_slight, too_slight_for_three_phases
from .stage import Stage, StageKind

MOST_DISTURBANCES = 2000
SETTLING_CYCLES = 3  # a slight change this soon after another is part of it
SAME_FAULT = 0.5  # of the current that the last fault added: a reclose that draws this much has met it again

KINDS: dict[Cause, StageKind] = {
    Cause.SUPPLY_OFF: "open",
    Cause.OPENED: "open",
    Cause.RUNNING_DOWN: "open",
    Cause.BROKEN_CONDUCTOR: "broken_conductor",
    Cause.FAILED_VT: "vt_failure",
    Cause.INRUSH: "inrush",
    Cause.CLOSED: "close",
    Cause.TRANSIENT: "transient",
    Cause.LOAD: "load",
}


def fault_as_stage(fault: FaultStage) -> Stage:
    """With the phases named as the record names them."""
    fault_type, phases = _as_recorded(fault.measurement.trace, fault.fault_type)
    return Stage(
        fault.start_s, fault.end_s, "fault", fault_type, fault.current_a, phases, fault.direction, fault.arcing
    )


@dataclass(eq=False)
class SequenceOfEvents:
    """Grows as it is given each trace of a record in turn."""

    stages: list[Stage] = field(default_factory=list)
    faults: list[FaultStage] = field(default_factory=list)
    others: list[tuple[Disturbance, Cause]] = field(default_factory=list)  # before the first fault
    notes: list[str] = field(default_factory=list)
    load_a: Real = field(default_factory=lambda: np.zeros(3))  # before the last fault
    healthy_v: float = 0.0  # likewise
    is_open: Mask = field(default_factory=lambda: np.zeros(3, bool))  # the poles that the last fault left open
    slight: Disturbance | None = None  # the last change of load
    screened: int = 0

    def follow(self, trace: Trace, is_first: bool) -> None:
        """Add what happens in a trace."""
        finder = DisturbanceFinder(trace)
        since: int | None = 0
        if is_first and (faults := self._judge(Disturbance(trace, None, 0))):
            since = self._add_faults(faults)
        while since is not None:
            since = self._reclose(trace, since) if self.is_open.any() else self._scan(finder, since)

    def finished(self, end_s: float) -> tuple[Stage, ...]:
        """The stages, each lasting until the next unless its own end is known."""
        next_starts_s = [*(stage.start_s for stage in self.stages[1:]), end_s]
        return tuple(
            replace(stage, end_s=min(stage.end_s, next_s))
            for stage, next_s in zip(self.stages, next_starts_s, strict=False)
        )

    @property
    def _has_short_circuit(self) -> bool:
        return any(not fault.arcing for fault in self.faults)

    def _scan(self, finder: DisturbanceFinder, since: int) -> int | None:
        """Screen the disturbances up to the next fault. Returns the sample to go on from, if there is one."""
        trace = finder.trace
        # An arc is looked for first, where a slight disturbance and a marked one begin within a cycle.
        possible_arcs = () if self._has_short_circuit else slight_disturbances(trace, since)
        slight = ((each.start - trace.per_cycle, True, each) for each in possible_arcs)
        marked = ((each.start, False, each) for each in finder.after(since))
        arc_ends = 0
        for _, is_slight, disturbance in merge(slight, marked, key=lambda found: found[0]):
            if disturbance.start < arc_ends:
                continue
            if is_slight:
                arc_ends = self._add_arc(disturbance)
                continue
            self.screened += 1
            if self.screened > MOST_DISTURBANCES:
                return self._give_up(disturbance)
            if faults := self._judge(disturbance):
                return self._add_faults(faults)
        return None

    def _add_arc(self, disturbance: Disturbance) -> int:
        """Add the high-impedance fault that starts here, if one does. Returns the sample at which it is over, or 0."""
        fault = high_impedance_fault(Evidence(disturbance))
        if fault is None:
            return 0
        self.stages = [stage for stage in self.stages if stage.start_s < fault.start_s]
        self.faults.append(fault)
        self.stages.append(fault_as_stage(fault))
        return disturbance.trace.sample(fault.end_s) - disturbance.trace.per_cycle

    def _give_up(self, disturbance: Disturbance) -> None:
        count = f"over {MOST_DISTURBANCES:,} disturbances by {disturbance.inception_s:.1f} s"
        if not self.faults:
            name = disturbance.trace.record.name
            raise InputError(f"{name}: {count}, and none of them a fault. Cut the record to the part that matters.")
        self.notes.append(f"There are {count}. The rest of the record was not examined.")

    def _judge(self, disturbance: Disturbance) -> list[FaultStage]:
        """The stages of the fault that starts here. Anything else is added to the sequence."""
        evidence = Evidence(disturbance)
        load_a = np.abs(disturbance.pre[I])
        if disturbance.before is None:
            faults = fault_stages(evidence, load_a, surely_a_fault=True) if is_standing_fault(evidence) else []
        elif self._restores(evidence):
            return []
        elif short := short_fault(evidence, load_a):
            faults = [short]
        elif cause := other_cause(evidence):
            return self._add_other(evidence, cause)
        else:
            faults = [] if too_slight(evidence) else fault_stages(evidence, load_a, evidence.severe)
            if not faults or (faults[0].fault_type == "ABC" and too_slight_for_three_phases(evidence)):
                return self._add_other(evidence, Cause.LOAD)
        if faults and self.stages and self.stages[-1].kind == "open" and load_a.max() <= self._open_a(faults[0]):
            self._add(disturbance, "reclose")
            faults = [replace(fault, after_reclosing=True) for fault in faults]
        elif faults:
            self.load_a = load_a
            self.healthy_v = float(np.abs(evidence.healthy).max())
        return faults

    def _restores(self, evidence: Evidence) -> bool:
        """It only undoes the slight change before it, as when a fault elsewhere is cleared."""
        if self.slight is None or not self.stages or self.stages[-1].start_s != self.slight.inception_s:
            return False
        earlier = np.abs(self.slight.pre)
        step = norms(np.abs(evidence.pre) - earlier)
        left = norms(np.abs(evidence.second) - earlier)
        if (left > UNDONE_SHARE * step + evidence.disturbance.trace.floors).any():
            return False
        self.stages[-1] = replace(self.stages[-1], end_s=evidence.disturbance.inception_s)
        self.slight = None
        return True

    def _open_a(self, fault: FaultStage) -> float:
        return max(self.stages[-1].current_a or 0.0, fault.measurement.trace.floors[CURRENT]) * 2

    def _reclose(self, trace: Trace, since: int) -> int | None:
        """Wait for the open poles to close, and tell a reclose that holds from one onto the fault."""
        disturbance = reclosing(trace, since, self.is_open, self.load_a, self.healthy_v)
        if disturbance is None:
            return None
        evidence = Evidence(disturbance)
        currents_a = np.abs(evidence.first[I])
        if (currents_a > OPEN_CURRENT * self.load_a)[self.is_open].any() or not trace.currents:
            self._add(disturbance, "reclose")
        self.is_open = np.zeros(3, bool)
        cause = other_cause(evidence)
        short = short_fault(evidence, self.load_a)
        if short or (cause is not Cause.INRUSH and self._meets_a_fault(evidence, cause)):
            faults = [short] if short else fault_stages(evidence, self.load_a, surely_a_fault=True)
            return self._add_faults([replace(fault, after_reclosing=True) for fault in faults])
        if cause is Cause.INRUSH:
            self._add(disturbance, "inrush")
        return disturbance.start + trace.ramp + trace.per_cycle // 4

    def _meets_a_fault(self, evidence: Evidence, cause: Cause | None) -> bool:
        """The load and the fault from before the trip are the measure of what a reclose draws."""
        added_a = min(float((np.abs(phasors[I]) - self.load_a).max()) for phasors in (evidence.first, evidence.second))
        last_added_a = (self.faults[-1].current_a or 0.0) - self.load_a.max()
        if added_a > SAME_FAULT * last_added_a > 0 and last_added_a > self.load_a.max() / 2:
            return True
        settled = evidence.disturbance.after(ALL_POLES_CLOSED_CYCLES)
        sags = min(evidence.sag(evidence.second), evidence.sag(settled)) > DEEP_SAG
        return cause is None and (added_a > HEAVY_RISE * self.load_a.max() or sags)

    def _add_faults(self, faults: list[FaultStage]) -> int | None:
        """Add a fault's stages and the trip that follows. Returns the sample to go on from, if there is one."""
        trace = faults[0].measurement.trace
        heralded_s = faults[0].start_s - SETTLING_CYCLES / 2 / trace.frequency_hz
        if self.stages and self.stages[-1].kind in ("load", "transient") and self.stages[-1].start_s > heralded_s:
            self.stages.pop()
        # The short circuit is what trips the breaker and can be placed, so an arc that led up to it is only a stage.
        self.stages = [replace(stage, kind="arcing") if stage.arcing else stage for stage in self.stages]
        self.faults = [fault for fault in self.faults if not fault.arcing] + faults
        self.stages += map(fault_as_stage, faults)
        cleared_s = faults[-1].cleared_s
        if cleared_s is None:
            return None
        cleared = trace.sample(cleared_s)
        self.is_open = open_poles(trace, cleared, self.load_a, self.healthy_v)
        settled = cleared + trace.ramp + trace.per_cycle // 4
        if self.is_open.any():
            after_a = trace.sizes[CURRENT, min(settled + trace.per_cycle, trace.sizes.shape[1] - 1)]
            current_a = (0.0 if self.is_open.all() else float(after_a)) if trace.currents else None
            self.stages.append(Stage(cleared_s, np.inf, "open", "none", current_a, _named(trace, self.is_open)))
        return settled

    def _add_other(self, evidence: Evidence, cause: Cause) -> list[FaultStage]:
        disturbance = evidence.disturbance
        if not self.faults:
            self.others.append((disturbance, cause))
        kind = KINDS.get(cause)
        last = self.stages[-1] if self.stages else None
        if kind is None or (last and self._is_part_of(last, kind, evidence)):
            return []
        phases = np.zeros(3, bool)
        if kind == "broken_conductor":
            fault_type, letters = _as_recorded(disturbance.trace, evidence.verdict.likeliest_type("open_conductor")[0])
            self._add(disturbance, kind, letters, fault_type)
            return []
        if kind == "open":
            left_a = np.abs(disturbance.after(ALL_POLES_CLOSED_CYCLES)[I])
            phases = (left_a <= OPEN_CURRENT * np.abs(evidence.pre[I])) | (cause is not Cause.OPENED)
        elif kind == "close" and last and last.kind in ("open", "broken_conductor"):
            kind = "reclose"
            self.stages[-1] = replace(last, kind="open", fault_type="none")  # what closes again was a breaker's pole
        elif kind == "load":
            self.slight = disturbance
        self._add(disturbance, kind, _named(disturbance.trace, phases))
        return []

    def _is_part_of(self, last: Stage, kind: StageKind, evidence: Evidence) -> bool:
        """Poles move one by one, inrush decays, and loads take some cycles to settle after any change."""
        disturbance = evidence.disturbance
        changed_s = last.end_s if last.kind == "fault" else last.start_s
        soon = (disturbance.inception_s - changed_s) * disturbance.trace.frequency_hz < SETTLING_CYCLES
        if last.kind == "inrush" and kind in ("load", "transient", "close"):
            return soon or evidence.rise(evidence.second) < UNBALANCED_RISE
        if kind == "inrush" and last.kind == "fault":  # a saturated CT subsides with a one-sided current too
            return soon
        if kind in ("load", "transient"):
            return soon or last.kind in (kind, "open")
        return kind == last.kind or (kind == "close" and (last.kind == "reclose" or soon))

    def _add(self, disturbance: Disturbance, kind: StageKind, phases: str = "", fault_type: str = "none") -> None:
        trace = disturbance.trace
        phasors = disturbance.after(0 if kind in ("inrush", "transient") else 1)
        current_a = float(np.abs(phasors[I]).max()) if trace.currents else None
        start_s = disturbance.inception_s
        end_s = start_s + 1 / trace.frequency_hz if kind == "transient" else np.inf
        self.stages.append(Stage(start_s, end_s, kind, fault_type, current_a, phases))


def _as_recorded(trace: Trace, fault_type: str) -> tuple[str, str]:
    """The type and its phases, by the letters that the record has for them."""
    fault_type = relabelled(fault_type, "ACB") if trace.reversed_rotation else fault_type
    return fault_type, "".join("ABC"[phase] for phase in BY_NAME[fault_type].phases)


def _named(trace: Trace, phases: Mask) -> str:
    """The letters by which the record knows these phases of the trace."""
    letters = np.array(list("ACB" if trace.reversed_rotation else "ABC"))
    return "".join(sorted(letters[phases]))
