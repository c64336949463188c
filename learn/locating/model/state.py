"""The feeder in one switch state, ready to be solved many times."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import depth_first_order

from ....feeders.circuit import Circuit, Line
from ....feeders.stamps import EARTH
from ....package.arrays import Complex, Index
from ....package.errors import InputError
from ....simulate.solver.faults.general.conductors import Conductors, find_conductors
from ....simulate.solver.network.cutting import cut_lines
from ....simulate.solver.network.network import Network
from ....simulate.solver.network.operating import Operating
from ....simulate.solver.network.terms import Terms
from ....simulate.solver.network.topology import trace
from ....simulate.solver.protection.sections import Sections
from ....simulate.solver.protection.timing import NO_DEVICE
from ....simulate.study.keys import Switching
from .signals import Instrumented, Signal

# A fault splits a π section's series impedance but leaves its charging at the ends, which errs by about ‖Z‖·‖Y‖/8.
MOST_CHARGING = 4e-3  # ‖Z‖·‖Y‖ of one section; a longer line is cut into several
LIGHT_LOAD = 0.2  # of the saved load: one that any feeder can carry


class SwitchedFeeder:
    """Places are numbered as in the solver: every bus, and then every section of line."""

    def __init__(self, circuit: Circuit, switching: Switching) -> None:
        self.circuit = circuit
        counts = np.array([_section_count(line, circuit.frequency_hz) for line in circuit.lines], int)
        self.section_starts: Index = np.concatenate([[0], np.cumsum(counts)])  # (line + 1,)
        self.line_of_section: Index = np.repeat(np.arange(len(counts)), counts)
        self._traced = trace(circuit, switching)
        self.network = Network(cut_lines(self._traced, counts), [])
        self.topology = self.network.topology  # its distances are by whole line
        self.in_service = {part.name for part in self._traced.parts}  # by the names of whole lines
        self.assumptions = (*circuit.assumptions, *self.network.notes)
        self.instrumented = Instrumented(circuit, self.topology.energised)
        self._row_of_line = {line.name: row for row, line in enumerate(circuit.lines)}
        self._length_km = np.array([line.length_km for line in circuit.lines])
        self._parts = {part.name: part for part in self.network.topology.parts}

        network = self.network
        self.lightly_loaded = self._lightly_loaded()
        self.light = network.before_fault(self.lightly_loaded)
        if not self.light.converged.all():
            raise InputError(
                f"{circuit.name}: its load flow does not converge, even at {LIGHT_LOAD:.0%} of its load. "
                "Check the loads' units and the switch state."
            )
        v_light = abs(self.light.v[0, network.places.nodes[:, :3]])
        self.has_phase = (v_light > 0) & self.topology.energised[network.ports[:, :3]]  # (place, phase)

    def terms(self, signals: Sequence[Signal]) -> Terms:
        """Terms whose rows are the signals."""
        probes, rows = [], []
        for row, signal in enumerate(signals):
            if signal.part is None:
                own = [(None, signal.node, 1)] + [(None, signal.other_node, -1)] * (signal.other_node != EARTH)
            else:
                part = self._parts.get(signal.part)
                if signal.part in self._row_of_line:
                    part = self.network.circuit.lines[self.metered_section(signal)]
                own = [] if part is None else [(part, signal.node, signal.sign)]
            probes += own
            rows += [row] * len(own)
        terms = self.network.nodal.probes(probes)
        return terms._replace(rows=np.array(rows, np.uint32)[terms.rows])

    def metered_section(self, signal: Signal) -> int:
        """The section of line whose current a signal is, or -1."""
        line = self._row_of_line.get(signal.part or "")
        if line is None:
            return -1
        return int(self.section_starts[line + 1] - 1 if signal.end else self.section_starts[line])

    @cached_property
    def conductors(self) -> Conductors:
        """Of each place, with any neutrals."""
        return find_conductors(self.network, self.line_of_section)

    @cached_property
    def sections(self) -> Sections:
        """Those into which the protective devices cut the feeder. Its places are the buses, and then whole lines."""
        return Sections(self._traced, self.circuit.protection)

    def whole_places(self, places: Index) -> Index:
        """The places of `sections` in which these lie."""
        buses = len(self.circuit.buses)
        return np.concatenate([np.arange(buses), buses + self.line_of_section])[places]

    def device_before(self, whole_place: int) -> str | None:
        """The name of the nearest protective device toward the grid, if there is one."""
        row = self.sections.nearest[whole_place] if self.circuit.protection else NO_DEVICE
        return None if row == NO_DEVICE else self.circuit.protection[row].name

    @cached_property
    def branch_order(self) -> Index:
        """(branch,): each load's place in a walk round the feeder, in which neighbours come together."""
        parent = self.topology.bus_parent
        root = len(parent)
        above = np.where(parent < 0, root, parent)
        tree = csr_array((np.ones(root), (above.astype(np.int32), np.arange(root, dtype=np.int32))), (root + 1,) * 2)
        visit = np.argsort(depth_first_order(tree, root, return_predecessors=False))
        devices = self.network.flow.devices
        return np.array([visit[device.terminals[0].bus] for device in devices for _ in device.branches], int)

    def distance_km(self, line: Any, position: Any) -> Any:
        """Along the lines from the nearest grid, to each `position` along each `line`."""
        ends_km, length_km = self.topology.line_distance_km[line], self._length_km[line]
        return np.fmin(ends_km[..., 0] + position * length_km, ends_km[..., 1] + (1 - position) * length_km)

    def path_to_grid(self, bus: int) -> list[int]:
        """That bus, and each one before it."""
        path = [bus]
        while (parent := int(self.topology.bus_parent[path[-1]])) >= 0:
            path.append(parent)
        return path

    def branch_volts(self, v: Complex) -> Complex:
        """(branch,): across each branch of each load and generator, from one voltage vector."""
        ends = self.network.flow.branches.ends
        return v[ends[:, 0]] - v[ends[:, 1]]

    def _lightly_loaded(self) -> Operating:
        one, light = np.ones(1), np.full(1, LIGHT_LOAD)
        return Operating(
            frequency_hz=one * self.circuit.frequency_hz,
            line_impedance=one,
            fault_level=one,
            generation=light,
            voltage_pu=None,
            device_scale=np.full((1, len(self.circuit.devices)), LIGHT_LOAD),
            settings=np.array([self.circuit.settings], float),
        )


def _section_count(line: Line, frequency_hz: float) -> int:
    omega = 2 * math.pi * frequency_hz
    z_norm = np.hypot(line.r_ohm, omega * line.l_h).sum(axis=1).max()
    y_norm = omega * abs(line.c_f).sum(axis=1).max()
    return max(1, math.ceil(math.sqrt(z_norm * y_norm / MOST_CHARGING)))
