"""Poles: ports in series with one conductor of a part, at one of its terminals.

With u across the pole at its node n, the part sees V[n] - u there. So, with Y the part's own admittance matrix,

    the pole carries          m·V - Y[n, n]·u,    where m is row n of Y
    the network is fed        b·u,                where b is column n of Y

and the voltages change by Z·b·u. A pole may lie far from the fault, so m·Z and Z·b are solved for whole.
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Index
from ..network.assembly import solve
from ..network.network import Network
from ..network.terms import Terms, join
from ..numerics.arithmetic import scaled
from ..numerics.compiling import inlined, subroutine
from ..numerics.simd import SimdArray, as_simd, simd_zeros
from ..numerics.sparse import Pattern
from .ports import NO_POLE, PortTable


class Poles(NamedTuple):
    """The different poles among some ports. Arrays of (pole,), except where noted."""

    of_port: Index  # (port,): its row here, or NO_POLE
    part: Index  # as in `PortTable`
    node: Index
    line: Index  # the section that it is on, or -1
    line_port: Index  # and which of that section's ports it is at
    row_starts: Index  # (pole + 1,)
    row_terms: Terms  # m, by the circuit's own nodes
    column_starts: Index  # (pole + 1,)
    column_terms: Terms  # b
    numbers: Index  # from a node of the circuit to its place in a voltage vector
    reading_part: Index  # (reading,): the part whose current it is, or NO_POLE
    reading_node: Index
    reading_sign: Index
    # Workspace, for each port of one case.
    solved: Index  # (own port,): the pole whose vectors are there, or NO_POLE
    rows: SimdArray  # (own port, 1, 1, node + 1): m·Z
    columns: SimdArray  # the same: Z·b


def find_poles(network: Network, ports: PortTable, most_ports: int) -> Poles | None:
    """The poles of `ports`, or None if they have none. `network` is cut, and no case has over `most_ports` ports."""
    is_pole = ports.pole_part != NO_POLE
    if not is_pole.any():
        return None
    circuit, nodal = network.circuit, network.nodal
    distinct, row_of_each = np.unique(np.c_[ports.pole_part, ports.pole_node][is_pole], axis=0, return_inverse=True)
    of_port = np.full(len(is_pole), NO_POLE)
    of_port[is_pole] = row_of_each.ravel()
    part, node = distinct.T.copy()

    parts = circuit.parts
    row_terms, column_terms = [], []
    for own_part, own_node in distinct:
        terms = nodal.terms_of(parts[own_part])
        row_terms.append(terms.take((terms.rows == own_node) & (terms.columns < circuit.node_count)))
        column_terms.append(terms.take(terms.columns == own_node))

    on_line = part < len(circuit.lines)  # the lines come first among the parts
    is_at_port = network.ports[np.where(on_line, len(circuit.buses) + part, 0)] == node[:, None]
    row_of_part = {each.name: row for row, each in enumerate(parts)}
    readings = [(row_of_part[own.name] if own else NO_POLE, at, sign) for own, at, sign in network.probes]
    reading_part, reading_node, reading_sign = np.array(readings).T.copy()
    return Poles(
        of_port=of_port,
        part=part,
        node=node,
        line=np.where(on_line & is_at_port.any(axis=1), part, -1),
        line_port=is_at_port.argmax(axis=1),
        row_starts=np.cumsum([0, *(len(terms.rows) for terms in row_terms)]),
        row_terms=join(row_terms),
        column_starts=np.cumsum([0, *(len(terms.rows) for terms in column_terms)]),
        column_terms=join(column_terms),
        numbers=nodal.numbers.astype(np.int64),
        reading_part=reading_part,
        reading_node=reading_node,
        reading_sign=reading_sign,
        solved=np.full(most_ports, NO_POLE),
        rows=simd_zeros(most_ports, 1, 1, nodal.earth + 1),
        columns=simd_zeros(most_ports, 1, 1, nodal.earth + 1),
    )


@subroutine
def solve_pole(poles: Poles, pole: int, own_port: int, pattern: Pattern, y: SimdArray, lu: SimdArray) -> None:
    """Fill the pole's m·Z and Z·b, from the admittances `y` (entry,) and the factors `lu` (1, slot)."""
    row = as_simd(poles.rows)[own_port]
    column = as_simd(poles.columns)[own_port]
    for node in range(row.shape[2]):
        row[0, 0, node] = 0.0
        column[0, 0, node] = 0.0
    terms = poles.row_terms
    for term in range(poles.row_starts[pole], poles.row_starts[pole + 1]):
        row[0, 0, poles.numbers[terms.columns[term]]] += scaled(y[terms.entries[term]], terms.coefficients[term])
    terms = poles.column_terms
    for term in range(poles.column_starts[pole], poles.column_starts[pole + 1]):
        column[0, 0, poles.numbers[terms.rows[term]]] += scaled(y[terms.entries[term]], terms.coefficients[term])
    row[0, 0, -1] = 0.0  # earth
    column[0, 0, -1] = 0.0
    solve(pattern, lu, row, np.bool_(True))
    solve(pattern, lu, column, np.bool_(False))
    poles.solved[own_port] = pole


@inlined
def fall_by_pole(poles: Poles, pole: int, y: SimdArray, m_z: SimdArray, part: int, node: int, sign: int) -> complex:
    """How far a reading falls for a volt across `pole`: sign·Y[node, n] - m·Z·b.

    `m_z` (node + 1,) is the reading's own m·Z. The first term is there only if it is a current of the pole's own part.
    """
    terms = poles.column_terms
    fall = 0j
    for term in range(poles.column_starts[pole], poles.column_starts[pole + 1]):
        admittance = scaled(y[terms.entries[term]], terms.coefficients[term])
        fall -= m_z[poles.numbers[terms.rows[term]]] * admittance
        if part == poles.part[pole] and node == terms.rows[term]:
            fall += scaled(admittance, np.float64(sign))
    return fall
