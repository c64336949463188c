"""Cutting lines into equal π sections."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from ....feeders.circuit import ABSENT, Line, Terminal
from ....feeders.stamps import EARTH
from ....package.arrays import Index
from .topology import Topology


def cut_lines(topology: Topology, counts: Index) -> Topology:
    """The same network with each line in `counts` (line,) sections, which take its place among the lines, in order.

    Every node of the circuit keeps its number, and the distances stay those of the whole lines. A control that senses
    a line which is cut no longer acts.
    """
    circuit = topology.circuit
    if (counts == 1).all():
        return topology
    sections: dict[str, list[Line]] = {}
    node_count = circuit.node_count
    for line, count in zip(circuit.lines, counts.tolist(), strict=True):
        sections[line.name], node_count = _cut(line, count, node_count)
    lines = tuple(section for own in sections.values() for section in own)
    controls = tuple(each for each in circuit.controls if len(sections.get(each.sensor.element, ())) < 2)
    # No switch merges a new node with another. The last entry of `merged` is earth's.
    new_nodes = topology.merged.max() + 1 + np.arange(node_count - circuit.node_count)
    origin = np.append(np.arange(node_count), EARTH)  # the circuit's own node on the same conductor
    for first, *rest in sections.values():
        for section in rest:
            for joint, node in zip(section.from_nodes, first.from_nodes, strict=True):
                if joint != EARTH:
                    origin[joint] = node
    return replace(
        topology,
        energised=topology.energised[origin],
        in_doubt=topology.in_doubt[origin],
        circuit=replace(circuit, node_count=node_count, lines=lines, controls=controls),
        parts=tuple(piece for part in topology.parts for piece in sections.get(part.name, [part])),
        merged=np.concatenate([topology.merged[:-1], new_nodes, [EARTH]]),
    )


def _cut(line: Line, count: int, next_node: int) -> tuple[list[Line], int]:
    """`count` equal sections, joined at new nodes from `next_node` on; and the next node that is then free."""
    if count == 1:
        return [line], next_node
    first, last = line.terminals
    joints = [(first, line.from_nodes)]
    for _ in range(count - 1):
        nodes = []
        for from_node, to_node in zip(line.from_nodes, line.to_nodes, strict=True):
            if from_node == to_node == EARTH:  # a conductor that is earthed at both ends is earthed all along
                nodes.append(EARTH)
            else:
                nodes.append(next_node)
                next_node += 1
        a, b, c = (nodes[conductor] if conductor >= 0 else ABSENT for conductor in line.phase_conductors)
        joints.append((Terminal(first.bus, (a, b, c)), tuple(nodes)))
    joints.append((last, line.to_nodes))

    constants = {key: getattr(line, key) / count for key in ("length_km", "r_ohm", "l_h", "g_s", "c_f")}
    sections = [
        Line(f"{line.name}\0{k}", (start, end), from_nodes, to_nodes, **constants)  # NUL keeps the name unique
        for k, ((start, from_nodes), (end, to_nodes)) in enumerate(pairwise(joints))
    ]
    return sections, next_node
