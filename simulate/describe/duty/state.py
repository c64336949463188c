"""The duty of one switch state, over all of its conditions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from typing import NamedTuple

import numpy as np

from ....feeders.circuit import Part, Source
from ....feeders.protection.devices import ProtectiveDevice
from ....package.arrays import Index, Mask
from ....package.errors import InputError, first_few
from ...solver.network.network import Network
from ...solver.network.topology import trace
from ...solver.protection.sections import Sections
from ...solver.protection.timing import NO_DEVICE
from ...study.meters import find_meters
from ...study.primary import BUSBAR_KM
from ...sweep.threads import in_order
from .coordination import SOUND, Coordination, Tally, tally
from .faults import FaultList, FaultSweep, fault_currents
from .findings import find_stretches
from .levels import BusLevels, bus_levels
from .result import Finding

BATCH_VALUES = 200_000  # faults, and nodes times readings, over the conditions that are solved together


class _Solved(NamedTuple):
    """Over some conditions."""

    faults: FaultList
    levels: BusLevels
    tally: Tally | None

    def joined(self, other: "_Solved") -> "_Solved":
        both = self.tally.joined(other.tally) if self.tally and other.tally else None
        return _Solved(self.faults, self.levels.joined(other.levels), both)


class StateDuty:
    """Solves the `bolted` faults and the `studied` ones in one switch state.

    Attributes:
        faults: the studied ones.
        levels: the fault level of each bus.
        tally: what became of each of `faults`; None if no protective device is timed.
        notes: sentences for the assumptions.
    """

    def __init__(
        self,
        bolted: FaultSweep,
        studied: FaultSweep,
        index: int,
        grading_margin_s: float,
        workers: int,
        advance: Callable[[int], None],
    ) -> None:
        """`advance` is called with the number of conditions done, counting those of earlier switch states."""
        plan = studied.plan
        self._grading_margin_s = grading_margin_s
        self._bolted, self._bolted_state = bolted, bolted.plan.states[index]
        self._studied, self.state = studied, plan.states[index]
        self._switching = plan.study.conditions.switching[index]
        network = self.state.network
        self.notes = list(network.notes)
        self._coordination = self._without_generation = None
        if self.state.protection:
            self._coordination = Coordination(studied, self.state, grading_margin_s)
            self.notes += _ring_notes(self.state.protection.sections, plan.study.circuit.protection)
            if any(map(generates, network.topology.parts)):
                self._without_generation = self._coordination_without_generation()

        conditions = range(index * plan.conditions.per_state, (index + 1) * plan.conditions.per_state)
        size = max(1, BATCH_VALUES // (len(self.state.cases) + network.nodal.earth * network.reading_count))
        batches = [conditions[start : start + size] for start in range(0, len(conditions), size)]

        def solved_batches() -> Iterator[_Solved]:
            for solved, batch in zip(in_order(self._solve, batches, workers, ahead=1), batches, strict=True):
                advance(batch.stop)
                yield solved

        self.faults, self.levels, self.tally = reduce(_Solved.joined, solved_batches())

    def findings(self, places: Index) -> Iterator[Finding]:
        """Those at these `places`. Faults in the substation, before any device, are the grid's to clear."""
        if self.tally is None or self.state.protection is None:
            return
        topology, nearest = self.state.network.topology, self.state.protection.sections.nearest
        reach_km = np.zeros(len(nearest))
        np.fmax.at(reach_km, self.faults.place, self.faults.distance_km)
        in_substation: Mask = (nearest == NO_DEVICE) & (reach_km <= BUSBAR_KM)
        counted = np.isin(self.faults.place, places) & ~in_substation[self.faults.place]
        yield from find_stretches(topology, self._switching.name, nearest, self.faults, counted, self.tally)

    def _coordination_without_generation(self) -> Coordination | None:
        """Every generator is disconnected, since at no output a machine would still feed a fault.

        They stay listed in the circuit, so that each load keeps its draws.
        """
        plan, circuit = self._studied.plan, self._studied.plan.study.circuit
        sources = tuple(source for source in circuit.sources if not generates(source))
        devices = tuple(device for device in circuit.devices if not generates(device))
        topology = replace(trace(replace(circuit, sources=sources, devices=devices), self._switching), circuit=circuit)
        network = Network(topology, find_meters(circuit, plan.study.meters))
        state = plan.state(network, self._switching.name)
        if not np.array_equal(state.cases.applies, self.state.cases.applies):
            self.notes.append("Generators alone feed a part of the network, so no finding is put down to generation.")
            return None
        return Coordination(self._studied, state, self._grading_margin_s)

    def _solve(self, conditions: range) -> _Solved:
        bolted = self._bolted.solve(
            self._bolted_state, conditions, self._bolted.room_for(self._bolted_state, conditions)
        )
        network = self.state.network
        before = network.before_fault(self._studied.plan.conditions.operating(np.array(conditions)))
        solved = self._studied.room_for(self.state, conditions)
        if self._coordination is None:
            self._studied.solve(self.state, conditions, solved)
            tallied = None
        else:
            outcomes = self._coordination.judge(conditions, solved)
            without = self._verdicts_without_generation(conditions, outcomes.verdict)
            overloaded = self._coordination.overloaded(before)
            tallied = tally(outcomes, fault_currents(solved, conditions), without, overloaded)
        if not (bolted["settled"].all() and solved["settled"].all()):
            self.notes.append("In some faults the inverters' currents did not settle, and their last values are used.")

        faults = self._studied.fault_list(self.state, solved)
        levels = bus_levels(
            self._bolted_state.network,
            before,
            self._bolted.fault_list(self._bolted_state, bolted),
            fault_currents(bolted, conditions),
            faults,
            fault_currents(solved, conditions),
        )
        return _Solved(faults, levels, tallied)

    def _verdicts_without_generation(self, conditions: range, verdicts: Index) -> Index:
        """(condition, fault). `verdicts`, those with the generators, stand if there are none or all are sound."""
        if self._without_generation is None or (verdicts == SOUND).all():
            return verdicts
        try:
            return self._without_generation.judge(conditions, self._studied.room_for(self.state, conditions)).verdict
        except InputError:
            self.notes.append("Some conditions have no load flow without the generators, which are not blamed there.")
            return verdicts


def _ring_notes(sections: Sections, devices: Sequence[ProtectiveDevice]) -> list[str]:
    """A sentence, if some section's faults are cleared only once several breakers have opened."""
    names: dict[str, None] = {}
    for section in np.unique(sections.of_place[sections.nearest != NO_DEVICE]).tolist():
        guards = [devices[row] for row in np.flatnonzero(sections.guarding(section)).tolist()]
        if len({(guard.switched.part, guard.switched.terminal) for guard in guards}) > 1:
            names |= dict.fromkeys(guard.name for guard in guards)
    sentence = (
        f"Some faults are fed through more than one of {first_few(names)}, as in a ring. Only the first to open is "
        "judged: to check the rest, add a switch state in which it is open."
    )
    return [sentence] if names else []


def generates(part: Part) -> bool:
    """Whether it is a machine or an inverter, other than one that stands in for the grid."""
    if isinstance(part, Source):
        return part.holds == "power"
    return getattr(part, "kind", "") in ("machine", "inverter")
