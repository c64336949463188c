"""The loop over the cases. Each column holds one case until that has settled, and then takes the next."""

from typing import NamedTuple

import numpy as np

from .....package.arrays import Index
from .....package.fault_types import NO_FAULT
from ...network.impedance_errors import LineErrors
from ...network.network import Network
from ...network.places import BUS_PORTS, LINE_PORTS, Places
from ...numerics.compiling import inlined, kernel
from ...numerics.simd import WIDE_WIDTH, as_simd
from ...numerics.simd_wide import element
from ..cases import FaultCases, HealthyStates, Results
from ..charging import charging_passes, draw_current
from ..fault_equation import ThreePhase
from ..inverter_iteration import MOST_ROUNDS
from ..site import PortPhasors, Site, apply_line_errors, load_site, move_along, new_port_phasors, new_site
from .coupling import SparseCoupling
from .rounds import COLUMNS, Iterates, find_rises, new_iterates, start_column, step_column, weighted_sum

IDLE = -1  # the case of a column that has none


class _ColumnWorkspace(NamedTuple):
    site: Site
    ports: PortPhasors
    state: Iterates


def solve_with_many_inverters(
    network: Network,
    healthy: HealthyStates,
    errors: LineErrors | None,
    coupling: SparseCoupling,
    cases: FaultCases,
    first_condition: int,
    out: Results,
) -> None:
    """Fill `out` for every case that is a fault. The arguments are as for `solve_faults`."""
    state = new_iterates(coupling.change_limit.shape[1], coupling.pattern.nodes)
    work = _ColumnWorkspace(new_site(network.reading_count), new_port_phasors(), state)
    faults = np.flatnonzero(cases.fault_type != NO_FAULT)
    rows = cases.condition_index[faults] - first_condition
    for row in np.flatnonzero(np.bincount(rows)).tolist():
        _solve(network.places, healthy, errors, coupling, row, cases, faults[rows == row], work, out)


@kernel
def _solve(
    places: Places,
    healthy: HealthyStates,
    errors: LineErrors | None,
    sparse_coupling: SparseCoupling,
    row: int,
    cases: FaultCases,
    chosen: Index,
    workspace: _ColumnWorkspace,
    out: Results,
) -> None:
    """The `chosen` cases are those of one condition."""
    coupling, work = as_simd(sparse_coupling), as_simd(workspace)
    state = work.state
    for column in range(COLUMNS):
        state.case[column] = IDLE
    started = 0
    while True:
        for column in range(COLUMNS):
            is_last_pass = False  # over a case: its inverters have stopped, and it is solved once more to be stored
            while state.case[column] != IDLE or started < len(chosen):
                if state.case[column] == IDLE:
                    start_column(chosen[started], column, state)
                    started += 1
                case = state.case[column]
                line = cases.line_index[case]
                place = cases.bus_index[case] if line < 0 else places.bus_count + line
                nodes = places.nodes[place, : BUS_PORTS if line < 0 else LINE_PORTS]

                reading_count = healthy.readings.shape[1] if is_last_pass else 0
                _load(places, place, healthy, errors, row, reading_count, work.site)
                i_fault = _close_fault(healthy, coupling, row, nodes, cases, column, work)
                if is_last_pass:
                    out.i_short[case, 0], out.i_short[case, 1], out.i_short[case, 2] = i_fault
                    _store(healthy, coupling, row, nodes, column, work, out)
                    state.case[column] = IDLE
                    is_last_pass = False
                    continue
                out.settled[case] = step_column(coupling, row, nodes, work.ports.i_drawn[: len(nodes)], column, state)
                is_last_pass = out.settled[case] == 1 or state.rounds[column] == MOST_ROUNDS
                if not is_last_pass:
                    break
        is_any_left = False
        for case in state.case:
            is_any_left |= case != IDLE
        if not is_any_left:
            return
        find_rises(coupling, row, state)


@inlined
def _load(
    places: Places, place: int, healthy: HealthyStates, errors: LineErrors | None, row: int, readings: int, site: Site
) -> None:
    s = healthy.s[row]
    line_impedance = healthy.line_impedance[row]
    load_site(places, place, healthy.z[row], healthy.transfer[row, :readings], s, line_impedance, site)
    if errors is not None and place >= places.bus_count:
        apply_line_errors(places, place - places.bus_count, errors, row, s, line_impedance, site)


@inlined
def _close_fault(
    healthy: HealthyStates,
    coupling: SparseCoupling,
    row: int,
    nodes: Index,
    cases: FaultCases,
    column: int,
    work: _ColumnWorkspace,
) -> ThreePhase:
    """The fault's current with the inverters as they stand. What each port supplies goes into `work.ports`."""
    site, ports, state = work
    case = state.case[column]
    earth = coupling.v_fall.shape[1] - 1
    for port in range(LINE_PORTS):
        ports.v_open[port] = 0.0
        ports.i_charging[port] = 0.0
    for port, node in enumerate(nodes):
        ports.v_open[port] = healthy.v[row, node]
        if node != earth and state.rounds[column]:
            ports.v_open[port] -= weighted_sum(coupling.v_fall[row, node], state.changes[column])
    p = 0.0
    passes = 0
    if len(nodes) == LINE_PORTS:
        p = np.float64(cases.position[case])
        passes = charging_passes(site)
        move_along(site, p)
    r_ohm = np.float64(cases.resistance_ohm[case])
    earth_ohm = np.float64(cases.earth_resistance_ohm[case])
    return draw_current(site, ports, cases.fault_type[case], p, r_ohm, earth_ohm, passes)


@inlined
def _store(
    healthy: HealthyStates,
    coupling: SparseCoupling,
    row: int,
    nodes: Index,
    column: int,
    work: _ColumnWorkspace,
    out: Results,
) -> None:
    site, ports, state = work
    case = state.case[column]
    changes = state.changes[column]
    half = out.v_fault.shape[1]
    for reading in range(2 * half):
        value = healthy.readings[row, reading] + weighted_sum(coupling.reading_rise[row, reading], changes)
        for port in range(len(nodes)):
            value -= site.transfer[port, reading] * ports.i_drawn[port]
        if reading < half:
            out.v_fault[case, reading] = value
        else:
            out.i_fault[case, reading - half] = value

    if len(out.i_nodes):
        for port, node in enumerate(nodes):
            out.i_nodes[case, node] += ports.i_drawn[port]
        branches = coupling.branches
        for branch, inverter in enumerate(branches.inverter):
            amperes = branches.i_pre[row, branch] * element(changes[inverter // WIDE_WIDTH], inverter % WIDE_WIDTH)
            out.i_nodes[case, branches.ends[branch, 0]] += amperes
            out.i_nodes[case, branches.ends[branch, 1]] -= amperes
