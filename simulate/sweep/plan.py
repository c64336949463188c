"""A study made ready to solve: its networks, the order of its cases, and their division into blocks and parts."""

import math
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise

import numpy as np

from ...package.arrays import Index
from ...package.errors import InputError, first_few
from ...package.fault_types import EVENT_KINDS
from ...package.names import find
from ..database.file.writer import Block
from ..solver.faults.charging import too_long
from ..solver.faults.events import Switchable
from ..solver.faults.few_faults import FewFaults, are_few
from ..solver.faults.general.solve import GeneralFaults
from ..solver.faults.inverters import Inverters
from ..solver.network.network import Network
from ..solver.protection.clearing import ProtectionScheme
from ..solver.waveforms.laplace import Transform
from ..solver.waveforms.passive_network import PassiveNetwork
from ..solver.waveforms.transient import TransientSolver
from ..study.keys import Study
from ..study.meters import find_meters
from ..study.places import voltage_buses
from ..study.zones import line_zones
from .bus_voltages import is_quicker_to_read, with_bus_readings
from .cases import MOST_CASES, CaseTable, refuse_unused, too_many
from .conditions import ConditionTable
from .general_faults import general_faults, trace_state
from .stepped.labels import START_KINDS, is_stepped, refuse_unrecordable
from .stepped.recording import SteppedRecorder
from .stepped.time_step import choose_quadrature

MOST_CONDITIONS = 2**31 - 1
# A block is whole conditions where it can be: about this many bytes, and no more load flows than take about as long.
BLOCK_BYTES, MOST_BLOCK_BYTES, BLOCK_NODES = 14 * 2**20, 32 * 2**20, 1_000_000
FREQUENCIES_A_LOAD_FLOW = 12  # of a waveform, which take about as long
MOST_CASES_IN_VECTORS = 40_000  # of a condition; with more, a block has too few conditions for a SIMD vector


@dataclass(frozen=True, eq=False)
class State:
    """One switch state."""

    network: Network  # with the currents of the protective devices as further readings
    protection: ProtectionScheme | None
    inverters: Inverters
    general: GeneralFaults | None  # if the study has more than plain shunt faults
    cases: CaseTable
    switchable: Switchable | None
    event_kinds: Index  # rows of EVENT_KINDS
    few_faults: FewFaults | None = None  # if each condition has so few that this solves them more quickly
    at_places: Network | None = None  # or else, if Z at the places of its faults is all that they need
    transients: TransientSolver | None = None
    stepped: SteppedRecorder | None = None


class Plan:
    """Unless it `is_strict`, a place or a switch state that can take no fault is passed over, and not refused."""

    def __init__(self, study: Study, is_strict: bool = True) -> None:
        self.study = study
        refuse_unrecordable(study)
        self.voltage_buses = voltage_buses(study)
        meters = find_meters(study.circuit, study.meters)
        topologies = [trace_state(study, state) for state in study.conditions.switching]
        self.conditions = ConditionTable(study)
        self.condition_count = self.conditions.per_state * len(topologies)
        if self.condition_count > MOST_CONDITIONS:
            raise InputError(f"the study passes the limit of {MOST_CONDITIONS:,} conditions. Lower count.")
        networks = [Network(topology, meters) for topology in topologies]
        self.line_zones = line_zones(study, [network.topology for network in networks])
        self.states = [
            self.state(network, switching.name)
            for network, switching in zip(networks, study.conditions.switching, strict=True)
        ]
        self.transform = Transform(study.waveforms, study.circuit.frequency_hz) if study.waveforms else None
        self.quadrature = None
        if self.transform:
            passives = [PassiveNetwork(network, meters) for network in networks]  # records are of the meters alone
            if is_stepped(study):
                first = self.conditions.operating(np.arange(1))
                self.quadrature = choose_quadrature(study, passives[0], first, self.states[0].cases.places)
            self.states = [
                self._with_records(*each, self.transform) for each in zip(self.states, passives, strict=True)
            ]
        if is_strict:
            refuse_unused(study, [state.cases for state in self.states])
        for state, switching in zip(self.states, study.conditions.switching, strict=True):
            if is_strict and not len(state.cases):
                raise InputError(f'switch state "{switching.name}" leaves every place in [faults] dead. Remove it.')
        self._starts = [0, *accumulate(len(state.cases) * self.conditions.per_state for state in self.states)]
        self.case_count = self._starts[-1]
        if self.case_count > MOST_CASES:
            raise too_many()

    def locate(self, case: int) -> tuple[int, int, int]:
        """A case's switch state, its condition, and its place among that condition's cases."""
        state = bisect_right(self._starts, case) - 1
        condition, offset = divmod(case - self._starts[state], len(self.states[state].cases))
        return state, state * self.conditions.per_state + condition, offset

    def reads_buses(self, state: State) -> bool:
        """Whether the buses' voltages are among the further readings of that state's network."""
        return is_quicker_to_read(state.network, self.voltage_buses, len(state.cases))

    def first_case(self, condition: int) -> int:
        """Of a condition."""
        state, earlier = divmod(condition, self.conditions.per_state)
        return self._starts[state] + earlier * len(self.states[state].cases)

    def block(self, start: int, stop: int) -> Block:
        return Block(range(start, stop), range(self.locate(start)[1], self.locate(stop - 1)[1] + 1))

    def parts(self, count: int) -> list[Block]:
        """Even shares, of whole conditions where there are enough."""
        if count > self.case_count:
            raise InputError(f"--parts is {count}, but the study has only {self.case_count} cases. Ask for fewer.")
        edges = [self.case_count * part // count for part in range(count)]
        aligned = [edge - self.locate(edge)[2] for edge in edges]
        edges = aligned if len(set(aligned)) == count else edges
        return [self.block(start, stop) for start, stop in pairwise([*edges, self.case_count])]

    def block_cases(self, part: Block, case_bytes: int) -> int:
        """It depends on the study alone, so that any run of it can carry on from any other."""
        per_condition = max(len(state.cases) for state in self.states)
        network, inverters = self.states[0].network, self.states[0].inverters
        weight = case_bytes + len(inverters)  # iterating many inverters takes longer than writing
        if per_condition * weight > MOST_BLOCK_BYTES:
            pieces = math.ceil(per_condition * weight / MOST_BLOCK_BYTES)
            return min(math.ceil(per_condition / pieces), len(part.cases))
        nodes = network.nodal.earth * (1 + self.transform.count // FREQUENCIES_A_LOAD_FLOW if self.transform else 1)
        conditions = max(1, min(BLOCK_BYTES // (per_condition * weight), BLOCK_NODES // nodes))
        blocks = math.ceil(len(part.cases) / (conditions * per_condition))
        return min(math.ceil(len(part.cases) / blocks / per_condition) * per_condition, len(part.cases))

    def blocks(self, part: Block, block_cases: int) -> Iterator[Block]:
        for start in part.cases[::block_cases]:
            yield self.block(start, min(start + block_cases, part.cases.stop))

    def _with_records(self, state: State, passive: PassiveNetwork, transform: Transform) -> State:
        transients = TransientSolver(passive, state.switchable is not None, transform, len(state.cases))
        if self.quadrature is None:
            return replace(state, transients=transients)
        stepped = SteppedRecorder(self.study, self.quadrature, transients, state.cases.places, state.protection)
        return replace(state, transients=transients, stepped=stepped)

    def state(self, network: Network, name: str) -> State:
        """The switch state of this `name`, made ready on its network."""
        study, buses = self.study, len(self.study.circuit.buses)
        protection = ProtectionScheme(network, study.circuit.protection) if study.protection else None
        network = protection.network if protection else network
        inverters = Inverters(network.flow, study.faults.inverter_limit_pu)
        general = general_faults(study, network)
        cases = CaseTable(study, network, self.line_zones, general.conductors if general else None)
        if is_quicker_to_read(network, self.voltage_buses, len(cases)):
            network = with_bus_readings(network, self.voltage_buses)
            general = general_faults(study, network)
        if len(cases) > MOST_CASES_IN_VECTORS:
            network = network.one_at_a_time()
        lines = cases.places[cases.places >= buses] - buses
        if names := [study.circuit.lines[line].name for line in lines[too_long(network)[lines]]]:
            raise InputError(f"{first_few(names)}: too long to fault as one π section. Cut each into several lines.")
        if study.events is None:
            needs_whole_view = general or study.waveforms or len(self.voltage_buses)
            loads_respond = study.uncertainty is not None and study.uncertainty.load_response > 0
            state = State(network, protection, inverters, general, cases, None, np.empty(0, int))
            if not needs_whole_view and are_few(network, inverters, len(cases), len(lines) > 0, loads_respond):
                return replace(state, few_faults=FewFaults(network, inverters))
            if needs_whole_view or loads_respond or len(inverters):
                return state
            return replace(state, at_places=network.only_at(cases.places))
        switchable = Switchable(network)
        kinds = present = np.unique(switchable.kinds)
        if study.events.kinds != "all":
            kinds = 1 + np.unique(find(study.events.kinds, EVENT_KINDS[1:], "[events] kinds: there is no event"))
        present = np.append(present, [EVENT_KINDS.index(kind) for kind in START_KINDS])  # these bring their own part
        if not len(kinds) or not np.isin(kinds, present).all():
            lacking = " or ".join(EVENT_KINDS[kind] for kind in np.setdiff1d(kinds, present)) or "load or generator"
            when = f' in switch state "{name}"' if len(study.conditions.switching) > 1 else ""
            raise InputError(f"[events]: the feeder has no live {lacking}{when}. Change kinds, or leave the table out.")
        return State(network, protection, inverters, general, cases, switchable, kinds.astype(int))
