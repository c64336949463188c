"""Switch states near a given one: today's, as the user declares it, and those that nobody declared."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ....simulate.study.keys import Switching
from .state import SwitchedFeeder


class Reswitching(NamedTuple):
    """A tie that is closed. That makes a loop; or, if a line of the loop is open, it moves some load."""

    tie: str
    opened: tuple[str, ...] = ()


def with_changes(usual: Switching, opened: Sequence[str], closed: Sequence[str]) -> Switching:
    changed = {name.casefold() for name in (*opened, *closed)}
    still_open = [name for name in usual.open if name.casefold() not in changed]
    still_closed = [name for name in usual.close if name.casefold() not in changed]
    return Switching("today", (*still_open, *opened), (*still_closed, *closed))


def reswitchings(feeder: SwitchedFeeder, most: int) -> list[Reswitching]:
    """Each open tie closed alone; and, up to `most` in all, with its loop open at lines that are spread round it.

    There are none if the ties alone are too many.
    """
    circuit, ties = feeder.circuit, _open_ties(feeder)
    if len(ties) > most:
        return []
    found = []
    for tie, ends in ties.items():
        loop = _lines_between(feeder, *ends)
        count = min(most // len(ties) - 1, len(loop))
        middles = [(2 * k + 1) * len(loop) // (2 * count) for k in range(count)]
        found += [Reswitching(tie), *(Reswitching(tie, (circuit.lines[loop[k]].name,)) for k in middles)]
    return found


def _open_ties(feeder: SwitchedFeeder) -> dict[str, tuple[int, int]]:
    """The buses of each line or switch that is open between two live ones. A line's own switch counts as the line."""
    circuit, topology, merged = feeder.circuit, feeder.topology, feeder.topology.merged
    bus_of_node = {node: row for row, bus in enumerate(circuit.buses) for node in bus.nodes}
    open_switches = [each for each in circuit.switches if all(merged[a] != merged[b] for a, b in each.pairs)]
    behind_open = {node for switch in open_switches for pair in switch.pairs for node in pair} - set(bus_of_node)
    ends = {
        line.name: (line.terminals[0].bus, line.terminals[1].bus)
        for line in circuit.lines
        if line.name not in feeder.in_service or not behind_open.isdisjoint(line.from_nodes + line.to_nodes)
    }
    for switch in open_switches:
        first, second = switch.pairs[0]
        if first in bus_of_node and second in bus_of_node:
            ends[switch.name] = bus_of_node[first], bus_of_node[second]
    return {name: buses for name, buses in ends.items() if np.isfinite(topology.bus_distance_km[list(buses)]).all()}


def _lines_between(feeder: SwitchedFeeder, first_bus: int, second_bus: int) -> list[int]:
    """In order, from the first bus toward the grid, and back out to the second."""
    inward, outward = (_lines_to_grid(feeder, bus) for bus in (first_bus, second_bus))
    shared = set(inward) & set(outward)
    return [line for line in inward + outward[::-1] if line not in shared]


def _lines_to_grid(feeder: SwitchedFeeder, bus: int) -> list[int]:
    lines = feeder.topology.bus_line[feeder.path_to_grid(bus)].tolist()
    return [line for line in dict.fromkeys(lines) if line >= 0]
