"""The nodal admittance matrix Y of one switch state: how its nodes are numbered, and what goes where in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ....feeders.circuit import Part, Source
from ....package.arrays import Complex, Index
from ..numerics.sparse import Pattern, analyse, factorise, slots_of
from .admittance import admittances, multiplied, multipliers_for
from .stamp_table import FIRST_SETTING, ONE, StampTable, tabulate
from .terms import Terms, gather, join, make_terms
from .topology import Topology

# (part, node, sign): sign times the current from the node into the part; or, with no part, the node's voltage.
Probe = tuple[Part | None, int, int]

ROUNDING_SHARE = 1e-13  # of the terms that are summed in an entry of Y


@dataclass(frozen=True, eq=False)
class NodalMatrix:
    """A voltage vector holds the solved nodes, then earth, then the EMF in each branch of each source."""

    topology: Topology
    stamps: StampTable
    pattern: Pattern
    numbers: Index  # from a node of the circuit, an EMF's column or EARTH, to its place in a voltage vector
    matrix: Terms  # its rows are slots of Y
    part_rows: dict[str, int]  # from the name of a live part to its row in `topology.parts`

    @property
    def earth(self) -> int:
        """Earth's place in a voltage vector, which is also the number of solved nodes."""
        return self.pattern.nodes

    @cached_property
    def sources(self) -> list[Source]:
        """The live ones."""
        return [part for part in self.topology.parts if isinstance(part, Source)]

    @cached_property
    def setting_entries(self) -> Index:
        """The entries of y that a tap or a capacitor step multiplies."""
        return np.flatnonzero(self.stamps.multiplier_index >= FIRST_SETTING).astype(np.uint32)

    @cached_property
    def is_symmetric(self) -> bool:
        """Whether Y is, but for rounding. A machine whose two sequences see different impedances makes it not so."""
        y = admittances(self.stamps, np.array([2j * np.pi * self.topology.circuit.frequency_hz]))
        y *= np.sqrt(2.0 + self.stamps.multiplier_index)  # unlike multipliers, so that no two parts' skews cancel
        sizes = self.matrix._replace(coefficients=abs(self.matrix.coefficients))
        lower, upper = np.split(gather(self.matrix, y, self.pattern.slots)[0, self.earth : -1], 2)
        scale, _ = np.split(gather(sizes, abs(y) + 0j, self.pattern.slots)[0, self.earth : -1].real, 2)
        return bool((abs(lower - upper) <= ROUNDING_SHARE * scale).all())

    def terms_of(self, part: Part) -> Terms:
        """By the circuit's own nodes. A part that is dead or out of service has none."""
        row = self.part_rows.get(part.name)
        start, stop = (0, 0) if row is None else self.stamps.part_starts[row : row + 2]
        return self.stamps.terms.take(np.arange(start, stop))

    def probes(self, probes: Sequence[Probe]) -> Terms:
        """Terms whose rows are these measurements, and whose columns are places in a voltage vector."""
        by_probe = []
        for row, (part, node, sign) in enumerate(probes):
            if part is None:
                by_probe.append(make_terms([row], [self.numbers[node]], [ONE], [sign]))
            else:
                of_part = self.terms_of(part)
                own = of_part.take(of_part.rows == node)
                rows = np.full(len(own.rows), row)
                by_probe.append(make_terms(rows, self.numbers[own.columns], own.entries, sign * own.coefficients))
        return join(by_probe)

    def saved_admittances(self) -> Complex:
        """y (1, entry) of the network as it was saved, at its nominal frequency, and with every device left out."""
        circuit = self.topology.circuit
        multipliers = multipliers_for(np.ones(1), np.ones(1), np.array([circuit.settings], float), during_fault=False)
        s = np.array([2j * np.pi * circuit.frequency_hz])
        return multiplied(self.stamps, admittances(self.stamps, s), multipliers)

    def factorised(self, y: Complex) -> Complex:
        """(batch, slot): the factors L·D·U of Y, from the branch admittances `y` (batch, entry)."""
        matrices = gather(self.matrix, y, self.pattern.slots)
        factorise(self.pattern, matrices)
        return matrices


def number_nodes(topology: Topology, node_groups: Sequence[Index]) -> NodalMatrix:
    """Order the nodes for sparse elimination, and lay Y out.

    `node_groups` are tables of the circuit's nodes, filled out with -1. The pattern will hold every pair of nodes that
    share a row of one, so that their entries of Y⁻¹ are found too.
    """
    circuit, merged = topology.circuit, topology.merged
    stamps = tabulate(topology.parts, circuit.node_count)
    terms = stamps.terms.take(stamps.terms.columns < circuit.node_count)  # EMFs are no part of Y

    pairs = [np.stack([merged[terms.rows], merged[terms.columns]])]
    for groups in node_groups:
        every_pair = np.broadcast_arrays(merged[groups][:, :, None], merged[groups][:, None, :])
        pairs.append(np.reshape(every_pair, (2, -1)))
    rows, columns = np.hstack(pairs)
    both_solved = (rows >= 0) & (columns >= 0)
    earth = int(merged.max()) + 1
    order, pattern = analyse(earth, rows[both_solved], columns[both_solved])

    emf_count = sum(len(part.rated_v) for part in topology.parts if isinstance(part, Source))
    of_nodes = np.append(order, earth)[merged[:-1]]  # a dead node is at earth
    numbers = np.concatenate([of_nodes, earth + 1 + np.arange(emf_count), [earth]])
    terms = terms.take((numbers[terms.rows] < earth) & (numbers[terms.columns] < earth))
    matrix = terms._replace(rows=slots_of(pattern, numbers[terms.rows], numbers[terms.columns]))
    part_rows = {part.name: row for row, part in enumerate(topology.parts)}
    return NodalMatrix(topology, stamps, pattern, numbers, matrix, part_rows)
