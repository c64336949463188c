"""The network as one place sees it: a Thevenin equivalent with a few ports, each between two nodes.

A place of n conductors has these, in order:

    n at a bus, or at a line's first end, each to earth
    n more on a line, each across it from the first end to the second
    one at the second bus of a cross-country fault

A break drives a vast current through the ports across a short line, which the line itself then nearly all returns.
With a port to earth at each end, the rest would be lost in rounding.
"""

from typing import NamedTuple

import numpy as np

from .....package.arrays import Complex, Index, Real
from ...numerics.arithmetic import abs_squared, invert
from ...numerics.compiling import inlined, subroutine
from ...numerics.sparse import Pattern
from ..site import complex_zeros
from .conductors import Conductors
from .paths import PathWorkspace, solve_along_paths

ROUNDING = 2.0**-52
MOST_AMPLIFICATION = 1e3  # of rounding, |Z11|·|Yline|. Past it, Z across a line is solved for, and not taken from Y⁻¹
LEAK_OVER_ROUNDING = 100  # a conductor that a break leaves with no shunt at all is held near 0 V by such a leak


class Solved(NamedTuple):
    """The healthy network. Arrays of (batch, ...), from `PreFault` and `Thevenin`."""

    v: Complex
    y: Complex  # during the fault
    readings: Complex
    lu: Complex
    z: Complex
    transfer: Complex
    frequency_pu: Real  # over the nominal one


class Ports(NamedTuple):
    """One place in one condition, in volts, ohms and siemens. Only the first rows and columns of each are in use."""

    nodes: Index  # (port, 2): a current drawn at the port leaves the first, and returns by the second
    v_pre: Complex  # (port,)
    z: Complex  # (port, port)
    transfer: Complex  # (port, reading): the fall in each reading for an ampere drawn at each port
    y_line: Complex  # (conductor, conductor): the line's series admittance
    z_line: Complex
    y_half: Complex  # half of its shunt admittance
    inverse: Complex  # workspace
    pivots: Index


def new_ports(conductor_count: int, reading_count: int) -> Ports:
    """Empty, for places of up to this many conductors."""
    count = 2 * conductor_count + 1
    return Ports(
        nodes=np.zeros((count, 2), np.int64),
        v_pre=complex_zeros(count),
        z=complex_zeros(count, count),
        transfer=complex_zeros(count, reading_count),
        y_line=complex_zeros(conductor_count, conductor_count),
        z_line=complex_zeros(conductor_count, conductor_count),
        y_half=complex_zeros(conductor_count, conductor_count),
        inverse=complex_zeros(conductor_count**2),
        pivots=np.zeros(conductor_count, np.int64),
    )


@subroutine
def load_place(conductors: Conductors, place: int, solved: Solved, row: int, ports: Ports) -> None:
    """Fill `ports` for this place, in this `row` of the batch."""
    n = conductors.counts[place]
    line = place - conductors.bus_count
    earth = solved.transfer.shape[2] - 1
    nodes = conductors.nodes[place]
    slots = conductors.slots[place]
    z = solved.z[row]
    for i in range(n):
        _load_port(solved, row, i, np.int64(nodes[0, i]), earth, ports)
        for j in range(n):
            ports.z[i, j] = z[slots[0, i, 0, j]]
    if line < 0:
        return

    entry = conductors.first_entry[line]
    for i in range(n):
        _load_port(solved, row, n + i, np.int64(nodes[0, i]), np.int64(nodes[1, i]), ports)
        for j in range(n):
            z_11 = ports.z[i, j]
            z_12 = z[slots[0, i, 1, j]]
            z_21 = z[slots[1, i, 0, j]]
            z_22 = z[slots[1, i, 1, j]]
            ports.z[i, n + j] = z_11 - z_12
            ports.z[n + i, j] = z_11 - z_21
            ports.z[n + i, n + j] = (z_11 - z_12) - (z_21 - z_22)
            ports.y_line[i, j] = solved.y[row, entry + i * n + j]
            ports.y_half[i, j] = solved.y[row, entry + (n + i) * n + j]
            ports.inverse[i * n + j] = ports.y_line[i, j]
    invert(ports.inverse, 0, n, ports.pivots)
    for i in range(n):
        for j in range(n):
            ports.z_line[i, j] = ports.inverse[i * n + j]

    # What is drawn at an end really flows into the line, so a meter on the line itself reads that too.
    for reading in range(len(conductors.metered)):
        metered_line, end, conductor = conductors.metered[reading]
        if metered_line == line:
            if end == 0:
                ports.transfer[conductor, reading] -= 1.0
                ports.transfer[n + conductor, reading] -= 1.0
            else:
                ports.transfer[n + conductor, reading] += 1.0


@subroutine
def prepare_break(pattern: Pattern, lu: Complex, n: int, paths: PathWorkspace, ports: Ports) -> float:
    """Make Z across a line of `n` conductors exact enough for a break, and return the siemens of the break's leak."""
    z_ohm = y_s = 0.0
    for i in range(n):
        z_ohm = max(z_ohm, np.sqrt(abs_squared(ports.z[i, i])))
        y_s = max(y_s, np.sqrt(abs_squared(ports.y_line[i, i])))
    amplification = max(z_ohm * y_s, 1.0)
    if amplification > MOST_AMPLIFICATION:
        amplification = 1.0
        wanted = _lowest_node(ports, 2 * n)
        for j in range(n, 2 * n):
            solve_along_paths(pattern, lu, np.bool_(False), ports.nodes[j, 0], ports.nodes[j, 1], wanted, paths)
            for i in range(2 * n):
                ports.z[i, j] = across_port(paths.volts[0], ports, i)
    return LEAK_OVER_ROUNDING * ROUNDING * amplification * y_s


@subroutine
def load_second_bus(
    pattern: Pattern, solved: Solved, row: int, node: int, port: int, paths: PathWorkspace, ports: Ports
) -> None:
    """Add the `port` from this `node` to earth, after the place's own."""
    earth = len(pattern.starts) - 1
    wanted = _lowest_node(ports, port)
    _load_port(solved, row, port, node, earth, ports)
    ports.z[port, port] = solved.z[row, node]
    solve_along_paths(pattern, solved.lu[row], np.bool_(False), node, earth, wanted, paths)
    for other in range(port):
        ports.z[other, port] = across_port(paths.volts[0], ports, other)
    solve_along_paths(pattern, solved.lu[row], np.bool_(True), node, earth, wanted, paths)
    for other in range(port):
        ports.z[port, other] = across_port(paths.volts[0], ports, other)


@inlined
def _load_port(solved: Solved, row: int, port: int, node: int, return_node: int, ports: Ports) -> None:
    ports.nodes[port, 0] = node
    ports.nodes[port, 1] = return_node
    ports.v_pre[port] = across_port(solved.v[row], ports, port)
    for reading in range(solved.transfer.shape[1]):
        ports.transfer[port, reading] = across_port(solved.transfer[row, reading], ports, port)


@inlined
def across_port(by_node: Complex, ports: Ports, port: int) -> complex:
    """A quantity at the port's first node, less that at its second."""
    return by_node[np.uint64(ports.nodes[port, 0])] - by_node[np.uint64(ports.nodes[port, 1])]


@inlined
def _lowest_node(ports: Ports, count: int) -> int:
    """Of the first `count` ports. The place's other nodes are all its neighbours."""
    lowest = ports.nodes[0, 0]
    for port in range(count):
        lowest = min(lowest, ports.nodes[port, 0], ports.nodes[port, 1])
    return lowest
