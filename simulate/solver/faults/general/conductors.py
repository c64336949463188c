"""Every conductor of each place. `Places` has the three phases alone, which is all that a plain shunt fault needs."""

from typing import NamedTuple

import numpy as np

from .....feeders.circuit import ABSENT, Element, Line, Source
from .....package.arrays import Index, Mask
from ...network.network import Network
from ...network.operating import Operating
from ...network.topology import nodes_of
from ...numerics.runs import padded, run_starts
from ...numerics.sparse import slots_of

NEUTRAL = 3  # its column of `Conductors.roles`, after phases a, b and c
NEUTRAL_PU = 0.25  # of the voltage to earth, at no load: a conductor that is no phase, and has less, is a neutral


class Conductors(NamedTuple):
    """Place k is bus k, and place `bus_count` + k is line k. A bus has a first end only."""

    bus_count: int
    counts: Index  # (place,)
    nodes: Index  # (place, end, conductor): places in a voltage vector; earth where there is no such conductor
    slots: Index  # (place, end, conductor, end, conductor): where Y⁻¹ keeps each pair of them
    roles: Index  # (place, 4): which conductor is phase a, b and c and the neutral; or ABSENT
    first_entry: Index  # (line,): where its series admittance matrix begins in y. Half of its shunt admittance follows
    is_fed_backwards: Mask  # (line,): its second end is the one nearer the grid
    metered: Index  # (reading, 3): the line whose own current it is, the end and the conductor; or ABSENT


def find_conductors(network: Network, line_of_section: Index | None = None) -> Conductors:
    """The conductors of one switch state. Where its lines are cut, `line_of_section` gives the whole line of each."""
    circuit, nodal = network.circuit, network.nodal
    is_fed_backwards = _is_fed_backwards(network)
    neutrals = _neutral_nodes(network)
    ends: list[tuple[int, ...]] = []
    roles = []
    for bus in circuit.buses:
        wanted = [*bus.phases, next((node for node in bus.nodes if node in neutrals), ABSENT)]
        nodes = tuple(node for node in wanted if node != ABSENT)
        ends += [nodes, ()]
        roles.append([ABSENT if node == ABSENT else nodes.index(node) for node in wanted])
    for line in circuit.lines:
        is_live = line.name in nodal.part_rows
        ends += [line.from_nodes, line.to_nodes] if is_live else [(), ()]
        roles.append(_roles(line, neutrals) if is_live else [ABSENT] * 4)

    nodes = nodal.numbers[padded(ends)].reshape(len(roles), 2, -1)
    stamps = nodal.stamps
    first_matrices = np.searchsorted(
        stamps.part_of_matrix, [nodal.part_rows.get(line.name, 0) for line in circuit.lines]
    )
    return Conductors(
        bus_count=len(circuit.buses),
        counts=np.array([len(first) for first in ends[::2]]),
        nodes=nodes.astype(np.uint32),
        slots=slots_of(nodal.pattern, nodes[:, :, :, None, None], nodes[:, None, None]),
        roles=np.array(roles),
        first_entry=run_starts(stamps.matrices.sizes**2)[first_matrices],
        is_fed_backwards=is_fed_backwards if line_of_section is None else is_fed_backwards[line_of_section],
        metered=_metered_conductors(network),
    )


def _neutral_nodes(network: Network) -> set[int]:
    """The nodes of lines, transformers and sources that are no phase, and are near earth at no load.

    So the star point of a capacitor bank or a load is none, and nor is a second circuit on the same poles.
    """
    circuit, nodal = network.circuit, network.nodal
    phases = {node for thing in circuit.parts for end in thing.terminals for node in end.phases}
    phases |= {node for bus in circuit.buses for node in bus.phases}
    base_v = {
        node: circuit.buses[part.terminals[-1].bus].voltage_kv * 1e3 / np.sqrt(3)
        for part in network.topology.parts
        if isinstance(part, Line | Source) or (isinstance(part, Element) and part.kind == "transformer")
        for node in nodes_of(part)
        if node not in phases
    }
    if not base_v:
        return set()
    one = np.ones(1)
    settings = np.array([circuit.settings], float)
    no_load = Operating(
        circuit.frequency_hz * one, one, one, 0 * one, None, np.zeros((1, len(circuit.devices))), settings=settings
    )
    volts = abs(network.before_fault(no_load).v[0, nodal.numbers])
    return {node for node, base in base_v.items() if volts[node] < NEUTRAL_PU * base}


def _roles(line: Line, neutrals: set[int]) -> list[int]:
    """A line's neutral may be earthed at either end, or at both."""
    roles = [line.from_nodes.index(node) if node >= 0 else ABSENT for node in line.terminals[0].phases]
    for conductor, ends in enumerate(zip(line.from_nodes, line.to_nodes, strict=True)):
        if all(node < 0 or node in neutrals for node in ends):
            return [*roles, conductor]
    return [*roles, ABSENT]


def _metered_conductors(network: Network) -> Index:
    """A protective device may monitor a line's neutral as well as its phases."""
    row_of_line = {line.name: row for row, line in enumerate(network.circuit.lines)}
    metered = np.full((network.reading_count, 3), ABSENT)
    for reading, (part, node, _) in enumerate(network.probes):
        if isinstance(part, Line) and node >= 0 and node in (nodes := part.from_nodes + part.to_nodes):
            metered[reading] = row_of_line[part.name], *divmod(nodes.index(node), len(part.from_nodes))
    return metered


def _is_fed_backwards(network: Network) -> Mask:
    """(whole line,)"""
    topology = network.topology
    first_km, second_km = topology.line_distance_km.T
    buses = np.array([[end.bus for end in line.terminals] for line in topology.links.circuit.lines], int).reshape(-1, 2)
    return (second_km < first_km) | (topology.bus_parent[buses[:, 0]] == buses[:, 1])  # a switch may have no length
