"""A few columns of Z for each case: what an ampere drawn at each of a few nodes does to those nodes, and to the meters.

Column k of Z is the solution x of Y·x = e_k, and the readings then fall by M·x. By load_response.py, the loads'
response lowers the voltages by Z·W·x, and by Z·W'·conj(x): two more solutions. Each element of a vector is one case.

Unless the loads respond, x is needed only at the case's nodes and the meters', and so is found only along their paths
(numerics/paths.py).
"""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask
from ..network.assembly import (
    Assembled,
    Assembly,
    add_currents,
    clear,
    fill_lu,
    fill_upper,
    fill_y,
    new_assembled,
    solve,
)
from ..network.network import Network
from ..network.terms import Terms
from ..numerics.compiling import inlined, kernel, subroutine
from ..numerics.paths import list_paths, solve_on_paths
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import Rows, each_row, read, read_each, set_each, write
from .load_response import Falls, RespondingLoads, through_loads

COLUMNS_AT_ONCE = 3  # each step along a path waits for the last, but those of other columns can fill the wait


class Wanted(NamedTuple):
    nodes: Index  # (case, kept node): places in a voltage vector
    columns: Index  # the kept nodes at which current is drawn; the other columns stay 0
    port_count: int  # the loads respond to the first of those columns only


class _Workspace(NamedTuple):
    assembled: Assembled
    is_always_needed: Mask  # (node + 1,): x there, in every case
    is_needed: Mask  # (node + 1,): the same, for the group in hand
    paths: Index  # (node,): room to list those nodes
    x: SimdArray  # (column, node + 1)
    response: SimdArray  # (1, 1, node + 1)
    w: SimdArray  # (2, load): W and W'
    first_x: SimdArray  # (1, node + 1): x or conj(x), as the loads see it
    readings: SimdArray  # (1, reading)
    of_loads: SimdArray  # (1, reading): the part of them that is a metered load's own extra current


def columns_of_z(
    network: Network, assembly: Assembly, rows: Index, wanted: Wanted, loads: RespondingLoads | None
) -> list[Falls]:
    """The falls that a current causes; and with `loads`, the direct and the conjugate part of their response.

    Each has `voltage` (case, kept node·kept node), by rows, and `readings` (case, reading, kept node). `rows` (case,)
    are the cases' rows of `assembly` and of `loads`.
    """
    count, kept = wanted.nodes.shape
    grouping, size, reading_count = network.grouping, network.nodal.earth + 1, network.reading_count
    parts = 1 if loads is None else 3
    out = Falls(np.zeros((parts, count, kept * kept), complex), np.zeros((parts, count, reading_count * kept), complex))
    is_always_needed = np.full(size, loads is not None)
    is_always_needed[network.solved_meter_terms.columns] = True
    workspace = _Workspace(
        new_assembled(assembly, grouping),
        is_always_needed,
        is_needed=np.empty(size, bool),
        paths=np.empty(size - 1, np.uint32),
        x=grouping.complex_empty(COLUMNS_AT_ONCE, size),
        response=grouping.complex_empty(1, 1, size),
        w=grouping.complex_empty(2, 0 if loads is None else len(loads.ends)),
        first_x=grouping.complex_empty(1, size),
        readings=grouping.complex_empty(1, reading_count),
        of_loads=grouping.complex_empty(1, reading_count),
    )
    by_place = np.argsort(wanted.nodes[:, 0])  # so that a group's cases share much of their paths
    groups = grouping.groups(rows[by_place]), grouping.groups(by_place)
    _solve_groups(assembly, network.solved_meter_terms, loads, wanted, *groups, workspace, out)
    return [Falls(out.voltage[k], out.readings[k].reshape(count, reading_count, kept)) for k in range(parts)]


@kernel
def _solve_groups(
    assembly: Assembly,
    meter_terms: Terms,
    loads: RespondingLoads | None,
    wanted: Wanted,
    condition_groups: SimdArray,
    case_groups: SimdArray,
    workspace: _Workspace,
    out: Falls,
) -> None:
    work = as_simd(workspace)
    assembled, readings = work.assembled, work.readings[0]
    for group in range(len(case_groups)):
        rows = as_simd(condition_groups)[group]
        cases = as_simd(case_groups)[group]
        fill_y(assembly, rows, assembled)
        fill_lu(assembly, assembled)
        if loads is not None:
            for load in range(len(loads.ends)):
                work.w[0, load] = read(loads.w, rows, load)
                work.w[1, load] = read(loads.w_conjugate, rows, load)

        _mark_needed(wanted.nodes, cases, work)
        paths = work.paths[: list_paths(assembly.pattern, work.is_needed, work.paths)]
        fill_upper(assembly, paths, assembled)
        for first in range(0, len(wanted.columns), COLUMNS_AT_ONCE):
            columns = wanted.columns[first : first + COLUMNS_AT_ONCE]
            for k, column in enumerate(columns):
                for node in paths:
                    work.x[k, node] = 0.0
                set_each(work.x[k], wanted.nodes, cases, column, 1.0)
                work.x[k, -1] = 0.0
            solve_on_paths(assembly.pattern, assembled.lu[0], work.x[: len(columns)], paths, paths, np.bool_(False))

            for k, column in enumerate(columns):
                clear(readings)
                add_currents(meter_terms, assembled.y, work.x[k : k + 1], work.readings)
                _store(work.x[k], readings, wanted.nodes, cases, column, out.voltage[0], out.readings[0])
                if loads is not None and first + k < wanted.port_count:
                    for part in range(2):  # the direct part, and the conjugate one
                        _respond(assembly, meter_terms, loads, work.x[k], part, work)
                        voltage, transfer = out.voltage[1 + part], out.readings[1 + part]
                        _store(work.response[0, 0], readings, wanted.nodes, cases, column, voltage, transfer)


@inlined
def _mark_needed(nodes: Index, cases: Rows, work: _Workspace) -> None:
    """Mark the nodes at which these cases need x."""
    for node, is_needed in enumerate(work.is_always_needed):
        work.is_needed[node] = is_needed
    for case in each_row(cases):
        for node in nodes[case]:
            work.is_needed[node] = True


@inlined
def _respond(
    assembly: Assembly, meter_terms: Terms, loads: RespondingLoads, column: Complex, part: int, work: _Workspace
) -> None:
    """Fill `work.response` with Z·W·x, or in part 1 with Z·W'·conj(x); and `work.readings` with their fall."""
    x, amperes = work.first_x[0], work.response[0, 0]
    for node in range(len(x)):
        x[node] = column[node].conjugate() if part else column[node]
    through_loads(loads.ends, work.w[part], x, amperes)
    solve(assembly.pattern, work.assembled.lu, work.response, np.bool_(False))

    # A meter on a load reads that load's extra current as well.
    clear(work.of_loads[0])
    add_currents(loads.in_meters, work.w[part : part + 1], work.first_x, work.of_loads)
    for reading in range(work.readings.shape[1]):
        work.readings[0, reading] = -work.of_loads[0, reading]
    add_currents(meter_terms, work.assembled.y, work.response[0], work.readings)


@subroutine
def _store(
    fall_v: Complex, readings: Complex, nodes: Index, cases: Rows, column: int, voltage: Complex, transfer: Complex
) -> None:
    kept = nodes.shape[1]
    for row in range(kept):
        write(voltage, cases, row * kept + column, read_each(fall_v, nodes, cases, row))
    for reading in range(len(readings)):
        write(transfer, cases, reading * kept + column, readings[reading])
