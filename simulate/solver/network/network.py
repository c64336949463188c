"""One switch state, ready to solve in a batch of conditions: its load flow, and its Thevenin equivalent."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from ....feeders.circuit import Device, Element, Source
from ....feeders.stamps import EARTH
from ....package.arrays import Complex, Index, Real
from ....package.errors import first_few
from ...study.meters import Meter
from ..numerics.runs import padded
from ..numerics.simd_rows import Grouping
from .admittance import MatrixErrors, multipliers_for
from .assembly import new_assembly
from .controls import control_tables, sensor_probes, settle
from .earthing import nominal_volts, with_earth_paths
from .impedance_errors import ImpedanceErrors, LineErrors
from .loadflow import LoadFlow
from .neutrals import stars_without_earth, unearth, without_return_path
from .nodal import Probe, number_nodes
from .operating import Operating
from .places import line_meters, locate_places, ports
from .prefault import Admittances, PreFault
from .thevenin import Thevenin, thevenin
from .topology import Topology, nodes_of, with_voltages

ENERGISED_PU = 0.05  # of nominal voltage; the load currents of its neighbours induce less in an earthed conductor
BACK_FEED_LOADS = (1.0, 0.1, 0.0)  # back-feed is judged at the first of these shares of the saved load that converges
MOST_NODES_IN_VECTORS = 20_000  # past this, a vector of conditions takes more memory than it saves time


class Network:
    """A circuit in one switch state, with its meters.

    Its `topology` is the traced one, with the star points unearthed where the network is not solidly earthed, and
    with what is energised beyond an open phase. So take parts from there, and not from the circuit.

    Example:
        network = Network(trace(circuit, Switching()), find_meters(circuit, ["1-2"]))
        before = network.before_fault(operating)
        thevenin = network.thevenin(before)
    """

    def __init__(self, topology: Topology, meters: Sequence[Meter]) -> None:
        self.circuit = circuit = topology.circuit
        self.ports = ports(circuit)
        # Z is needed between the nodes of each bus, for faults, and among the nodes of each shunt part, for events.
        shunts = [p for p in topology.parts if isinstance(p, Source | Device | Element) and len(p.terminals) == 1]
        node_groups = [
            padded([bus.nodes if any(node >= 0 for node in bus.phases) else () for bus in circuit.buses]),
            padded([nodes_of(part) for part in shunts]),
        ]
        self.nodal, earth_notes = with_earth_paths(number_nodes(topology, node_groups))
        unearthed = [] if topology.is_final else stars_without_earth(self.nodal)
        if unearthed:
            topology = replace(topology, parts=unearth(topology.parts, unearthed))
            self.nodal, earth_notes = with_earth_paths(number_nodes(topology, node_groups))
        self.flow = LoadFlow(self.nodal)
        self._controls = control_tables(circuit.controls)
        self._sensor_probes = sensor_probes(circuit)
        self.only_slots: Index | None = None  # of Z, that `thevenin` gives
        self.grouping = Grouping(in_vectors=self.nodal.earth <= MOST_NODES_IN_VECTORS)

        volts: list[Probe] = [(None, node, 1) for meter in meters for node in meter.terminal.phases]
        amperes: list[Probe] = [(meter.part, node, meter.sign) for meter in meters for node in meter.terminal.phases]
        self._set_probes(volts + amperes)
        self.places = locate_places(self.nodal, self.ports, self.probes)
        self.metered_rows: Index = np.arange(self.reading_count)  # the readings of the meters, volts and then amperes
        self.further_rows: Index = np.arange(0)  # and the others

        source_rows = {source.name: row for row, source in enumerate(circuit.sources)}
        self._live_sources = np.array([source_rows[source.name] for source in self.nodal.sources], int)

        self.topology = topology if topology.is_final else replace(self._with_voltages(topology), is_final=True)
        self.without_return_path = without_return_path(self.flow, self.topology)
        self.notes = earth_notes + _notes(topology.island_slacks, unearthed, self.without_return_path)

    @cached_property
    def impedance_errors(self) -> ImpedanceErrors:
        return ImpedanceErrors(self.nodal)

    def one_at_a_time(self) -> "Network":
        """This network, for batches of so few conditions that most of a vector would be empty."""
        alone = copy(self)
        alone.grouping = Grouping(in_vectors=False)
        return alone

    def only_at(self, places: Index) -> "Network":
        """This network, whose `thevenin` gives no factors, and Z at these places alone, each place's side by side."""
        slots = self.places.slots
        in_order = slots[places].ravel()
        kept = in_order[np.sort(np.unique(in_order, return_index=True)[1])]
        new_slots = np.zeros(self.nodal.pattern.slots, np.uint32)
        new_slots[kept] = np.arange(len(kept))
        narrower = copy(self)
        narrower.only_slots = kept
        narrower.places = self.places._replace(slots=new_slots[slots])
        return narrower

    def with_further(self, probes: Sequence[Probe]) -> "Network":
        """This network with further readings, after any that it has. They are filled out to a multiple of six.

        Half of them follow the meters' volts and half their amperes, so that each six pass for one more meter.
        """
        metered = [self.probes[row] for row in self.metered_rows]
        further = [*(self.probes[row] for row in self.further_rows), *probes]
        further += [(None, EARTH, 1)] * (-len(further) % 6)
        own, half = len(metered) // 2, len(further) // 2
        wider = copy(self)
        wider._set_probes(metered[:own] + further[:half] + metered[own:] + further[half:])
        by_half = np.arange(wider.reading_count).reshape(2, -1)
        wider.metered_rows = by_half[:, :own].ravel()
        wider.further_rows = by_half[:, own:].ravel()
        metered_line, metered_port = line_meters(self.circuit, self.ports, wider.probes)
        wider.places = self.places._replace(metered_line=metered_line, metered_port=metered_port)
        return wider

    def before_fault(self, operating: Operating) -> PreFault:
        """The load flow of each condition. Its controls settle from the saved state, unless it holds the settings."""
        flow = self.flow
        batch = len(operating.frequency_hz)
        loading = flow.loading(operating)
        own = operating.source_generation  # it has no column for an inverter that forms an island, which needs none
        generation = operating.generation[:, None] if own is None else own.take(self._live_sources, axis=1, mode="clip")
        set_points = flow.set_points(self._source_voltages(operating), generation)
        starting = self.circuit.settings if operating.settings is None else operating.settings
        settings = np.broadcast_to(starting, (batch, len(self.circuit.settings))).astype(float, order="C")
        multipliers = multipliers_for(operating.line_impedance, operating.fault_level, settings, during_fault=False)
        found = flow.empty_results(batch, self.reading_count + len(self._sensor_probes))
        errors = self.matrix_errors(operating)
        assembly = new_assembly(self.nodal, flow.stages, operating.frequency_hz, errors, multipliers, found.branch_y)
        load_flow = flow.runner(assembly, loading, set_points, self._flow_terms, self.grouping, found)

        def measure(rows: Index) -> Complex:
            line_impedance, fault_level = operating.line_impedance[rows], operating.fault_level[rows]
            multipliers[rows] = multipliers_for(line_impedance, fault_level, settings[rows], during_fault=False)
            load_flow(rows)
            return found.readings[:, self.reading_count :]

        if operating.settings is not None or not self.circuit.controls:
            load_flow(np.arange(batch))
            at_rest = np.ones(batch, bool)
        else:
            at_rest = settle(self._controls, settings, measure)

        steady = during = Admittances(assembly, self.grouping)
        if not (is_load := flow.kinds == "load").all():
            multipliers = multipliers_for(operating.line_impedance, operating.fault_level, settings, during_fault=True)
            in_fault = assembly._replace(multipliers=multipliers, branch_y=np.where(is_load, found.branch_y, 0))
            during = Admittances(in_fault, self.grouping)
        readings = np.ascontiguousarray(found.readings[:, : self.reading_count])
        return PreFault(found.v, steady, during, readings, settings, found.converged[:, 0], at_rest)

    def thevenin(self, before: PreFault) -> Thevenin:
        """The Thevenin equivalent during a fault, in each of these conditions."""
        assembly = before.during.assembly
        return thevenin(assembly, self.grouping, self.solved_meter_terms, self.reading_count, self.only_slots)

    def matrix_errors(self, operating: Operating) -> MatrixErrors | None:
        """What the conditions' factors on lines and grids do to the branch matrices; None if they have none."""
        if operating.line_factors is None and operating.grid_impedance is None:
            return None
        return self.impedance_errors.of_matrices(operating)

    def line_errors(self, operating: Operating) -> LineErrors | None:
        """The same for each line's own constants, which a fault along it needs."""
        return None if operating.line_factors is None else self.impedance_errors.of_lines(operating.line_factors)

    def series_matrices(self, operating: Operating) -> tuple[Real, Real]:
        """The series resistance in ohms and inductance in henries of each whole line, in each condition.

        Both are (batch, line, phase, phase), with 0 for a phase that the line lacks. They hold `line_impedance` and
        `line_factors`.
        """
        r_ohm, l_h = self.places.r_ohm, self.places.l_h
        if errors := self.line_errors(operating):
            r_ohm, l_h = errors.series(r_ohm, l_h)
        scale = operating.line_impedance[:, None, None, None]
        return scale * r_ohm, scale * l_h

    def _with_voltages(self, topology: Topology) -> Topology:
        """Beyond an open phase, the load flow says what is energised: a delta load or winding may feed it back."""
        circuit = self.circuit
        if not topology.in_doubt[self.ports].any():
            return topology
        loads = np.array(BACK_FEED_LOADS)
        ones = np.ones(len(loads))
        device_scale = np.outer(loads, np.ones(len(circuit.devices)))
        settings = np.tile(np.array(circuit.settings, float), (len(loads), 1))
        operating = Operating(circuit.frequency_hz * ones, ones, ones, loads, None, device_scale, settings=settings)
        before = self.before_fault(operating)
        volts = abs(before.v[before.converged.argmax(), self.nodal.numbers[: circuit.node_count]])
        has_voltage = volts > ENERGISED_PU * nominal_volts(self.nodal) / np.sqrt(3)
        return with_voltages(topology, np.append(has_voltage, False))

    def _set_probes(self, probes: list[Probe]) -> None:
        self.probes = probes
        self.reading_count = len(probes)
        self._flow_terms = self.nodal.probes(probes + self._sensor_probes)
        self.meter_terms = self._flow_terms.take(self._flow_terms.rows < len(probes))
        # The matrix M in readings = M·V, and the same stored by rows. The EMFs do not change in a fault.
        self.solved_meter_terms = of_nodes = self.meter_terms.take(self.meter_terms.columns < self.nodal.earth)
        self.meter_rows = of_nodes._replace(rows=of_nodes.rows * np.uint32(self.nodal.earth + 1) + of_nodes.columns)

    def _source_voltages(self, operating: Operating) -> Complex:
        """(batch, live source): the voltage or EMF that each holds, over its rated one."""
        sources = self.nodal.sources
        voltage_pu = np.tile([complex(source.voltage_pu) for source in sources], (len(operating.frequency_hz), 1))
        if operating.source_voltage_pu is not None:
            voltage_pu[:] = operating.source_voltage_pu[:, self._live_sources]
        elif operating.voltage_pu is not None:
            voltage_pu[:, [source.kind == "grid" for source in sources]] = operating.voltage_pu[:, None]
        if operating.source_angle_rad is not None:
            holds_angle = [source.holds != "power" for source in sources]
            voltage_pu *= np.exp(1j * operating.source_angle_rad[:, self._live_sources] * holds_angle)
        return voltage_pu


def _notes(island_slacks: Sequence[str], unearthed: Sequence[str], no_return: Sequence[str]) -> tuple[str, ...]:
    """The assumptions that one switch state adds to the feeder's."""
    sentences = (
        (island_slacks, "{} feeds an island that has no slack, so it holds the voltage there, at whatever power."),
        (unearthed, "The star point of {} is taken as unearthed, since the network there is not solidly earthed."),
        (
            no_return,
            "The current of {} has no solid return path, so it displaces the neutral. Check that connection: "
            "on a network with no solid earth, loads are connected between phases.",
        ),
    )
    return tuple(sentence.format(first_few(names)) for names, sentence in sentences if names)
