"""Many copies of the feeder, each wrong in its own way, reduced to what a fault at each site would see."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Real
from ....simulate.solver.network.network import PreFault
from ....simulate.solver.network.operating import Operating
from ....simulate.solver.network.terms import evaluate, gather
from ....simulate.solver.numerics.sparse import solve
from .signals import Signal
from .state import SwitchedFeeder

VALUES_AT_ONCE = 2**18  # of right-hand sides: few enough to stay in the processor's cache


class Thevenins(NamedTuple):
    """Each site's Thevenin equivalent. At p along a section, with q = 1 - p,

        Z(p) = q²·z_first + p·q·z_between + p²·z_second        v(p) = q·v_first + p·v_second

    A bus is a site at p = 0.
    """

    z_first: Complex  # (member, site, phase, phase)
    z_between: Complex  # Z12 + Z21 + the section's own series impedance
    z_second: Complex
    v_open: Complex  # (member, site, port): phases a, b and c of the first end, then of the second
    nodes: Index  # (site, port): rows of the arrays by node


class Transfers(NamedTuple):
    """How some signals answer a current that is drawn from the network."""

    before: Complex  # (member, signal)
    fall: Complex  # (member, node, signal): for an ampere drawn at each node
    own_site: Index  # (signal,): the site whose own current it is, or -1; it also sees its end's share directly
    own_port: Index


class Injections(NamedTuple):
    """Patterns of current that are drawn besides the fault's, and what one unit of each does."""

    v_fall: Complex  # (member, node, pattern)
    signal_fall: Complex  # (member, signal, pattern)
    everywhere: Complex  # (pattern, every node): v_fall on the first member, at nodes with no site too

    def joined(self, other: "Injections") -> "Injections":
        """The patterns of both, on the first member."""
        return Injections(
            np.concatenate([self.v_fall[:1], other.v_fall[:1]], axis=2),
            np.concatenate([self.signal_fall[:1], other.signal_fall[:1]], axis=2),
            np.concatenate([self.everywhere, other.everywhere]),
        )


class Ensemble:
    """Member 0 is the feeder as modelled."""

    def __init__(self, feeder: SwitchedFeeder, places: Index, operating: Operating, before: PreFault) -> None:
        network, buses = feeder.network, len(feeder.circuit.buses)
        self.feeder, self.before, self.places = feeder, before, places
        self.lu, z, _ = network.thevenin(before)
        port_nodes, slots = network.places.nodes[places], network.places.slots[places]
        self.nodes, node_rows = np.unique(port_nodes, return_inverse=True)

        z_between = z.take(slots[:, :3, 3:], axis=1) + z.take(slots[:, 3:, :3], axis=1)
        on_line = places >= buses
        r_ohm, l_h = (each[:, places[on_line] - buses] for each in network.series_matrices(operating))
        z_between[:, on_line] += r_ohm + 2j * np.pi * operating.frequency_hz[:, None, None, None] * l_h
        self.thevenins = Thevenins(
            z_first=z.take(slots[:, :3, :3], axis=1),
            z_between=z_between,
            z_second=z.take(slots[:, 3:, 3:], axis=1),
            v_open=before.v.take(port_nodes, axis=1),
            nodes=node_rows.reshape(port_nodes.shape),
        )

    def __len__(self) -> int:
        return len(self.lu)

    def loop_ohm(self, z: Complex) -> tuple[Real, Real]:
        """From `z` (site, phase, phase): the size of a phase's impedance with an earth return, and without."""
        own = np.diagonal(z, axis1=1, axis2=2)
        mutual = z[:, [0, 1, 2], [1, 2, 0]]
        both_there = (own != 0) & (np.roll(own, -1, axis=1) != 0)
        with_earth = abs(own).max(axis=1)
        without = (abs(own - mutual) * both_there).max(axis=1)
        return with_earth, np.where(without > 0, without, with_earth)

    def transfers(self, signals: Sequence[Signal], members: int | None = None) -> Transfers:
        """For the first `members`, or all."""
        before, count = self.before, members or len(self)
        fall = np.empty((count, len(self.nodes), len(signals)), np.complex64)
        for some, falls in self.signal_falls(signals, count):
            fall[some] = falls.take(self.nodes, axis=2).swapaxes(1, 2)
        readings = evaluate(self.feeder.terms(signals), before.y[:count], before.v[:count], len(signals))
        return Transfers(readings, fall, *self.own_ports(signals))

    def signal_falls(self, signals: Sequence[Signal], count: int) -> Iterator[tuple[slice, Complex]]:
        """A few of the first `count` members at a time, with (member, signal, every node): the fall in each signal for
        an ampere drawn at each node."""
        feeder, before = self.feeder, self.before
        earth = feeder.network.nodal.earth
        terms = feeder.terms(signals)
        solved = terms.take(terms.columns < earth)
        by_node = solved._replace(rows=solved.rows * np.uint32(earth + 1) + solved.columns)
        at_once = max(1, VALUES_AT_ONCE // max(len(signals) * earth, 1))
        for start in range(0, count, at_once):
            some = slice(start, min(start + at_once, count))
            y = before.y_fault[some]
            rows = gather(by_node, y, len(signals) * (earth + 1)).reshape(len(y), len(signals), earth + 1)
            solve(feeder.network.nodal.pattern, self.lu[some], rows, True)
            yield some, rows

    def voltage_falls(self, patterns: Complex, members: int) -> Complex:
        """(member, pattern, every node): Y⁻¹ times each of `patterns` (pattern, every node)."""
        falls = np.tile(patterns, (members, 1, 1))
        solve(self.feeder.network.nodal.pattern, self.lu[:members], falls, False)
        return falls

    def injections(self, falls: Complex, signals: Sequence[Signal], seen_directly: Complex) -> Injections:
        """`falls` are from `voltage_falls`. `seen_directly` (signal, pattern) is what a meter on the very thing that
        draws a pattern reads of it."""
        members, patterns, size = falls.shape
        terms = self.feeder.terms(signals)
        terms = terms.take(terms.columns < size - 1)
        signal_fall = np.empty((members, len(signals), patterns), complex)
        for pattern in range(patterns):
            v = np.ascontiguousarray(falls[:, pattern])
            signal_fall[..., pattern] = evaluate(terms, self.before.y_fault[:members], v, len(signals))
        v_fall = falls.take(self.nodes, axis=2).swapaxes(1, 2).copy()
        return Injections(v_fall, signal_fall - seen_directly, falls[0])

    def own_ports(self, signals: Sequence[Signal]) -> tuple[Index, Index]:
        """The fields of `Transfers` of these names."""
        buses, sites, ports = len(self.feeder.circuit.buses), np.full(len(signals), -1), np.zeros(len(signals), int)
        for row, signal in enumerate(signals):
            if (section := self.feeder.metered_section(signal)) >= 0:
                site = np.flatnonzero(self.places == buses + section)
                port = np.flatnonzero(self.feeder.network.ports[buses + section] == signal.node)
                if len(site) and len(port):
                    sites[row], ports[row] = site[0], port[0]
        return sites, ports
