"""The load flow's iteration, which loadflow.py describes, for a group of conditions at once.

A condition that has converged keeps its guess and its EMFs, so the rounds that its neighbours still need give it the
same voltages again, bit for bit. No condition's result depends on those that it is solved with.
"""

import numpy as np

from ....package.arrays import Complex, Index
from ..numerics.arithmetic import abs_squared, scaled
from ..numerics.compiling import inlined, kernel
from ..numerics.elementwise import any_of, is_uniform, negated, sqrt, where
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import Grouping, Rows, read, write
from .assembly import (
    Assembly,
    add_currents,
    clear,
    fill_lu,
    fill_network_y,
    has_one_network,
    holds_network,
    solve,
    write_all,
)
from .flow_arrays import FlowResults, FlowTables, FlowWorkspace, Loading, new_flow_workspace
from .load_model import DeviceBranches, load_admittance
from .sources import (
    POWER,
    WITHIN_LIMITS,
    SetPoints,
    SourceState,
    SourceTable,
    change_limits,
    newton_step,
    terminal_voltage,
)
from .terms import Terms

TOLERANCE_PU = 1e-8  # on the change in a round of every load's voltage and of the EMFs
# Where each change is under this share of the last, all that is still to come is a fraction of one change. The looser
# tolerance then leaves about as much error as the other.
QUICK_SHRINKING, QUICK_TOLERANCE_PU = 0.25, 1e-7
# Anderson's step goes at most half of the way back to the last round, and at most ten rounds' worth ahead.
MOST_DAMPING, MOST_EXTRAPOLATION = 0.5, 10.0


def iterate(
    tables: FlowTables,
    assembly: Assembly,
    loading: Loading,
    set_points: SetPoints,
    reading_terms: Terms,
    grouping: Grouping,
    rows: Index,
    found: FlowResults,
) -> None:
    """Fill these `rows` of `found`. The devices' admittances in `assembly` are not read."""
    workspace = new_flow_workspace(tables, assembly, grouping, found)
    _solve_groups(tables, assembly, loading, set_points, reading_terms, grouping.groups(rows), workspace, found)


@kernel
def _solve_groups(
    tables: FlowTables,
    assembly: Assembly,
    loading: Loading,
    set_points: SetPoints,
    reading_terms: Terms,
    groups: SimdArray,
    workspace: FlowWorkspace,
    found: FlowResults,
) -> None:
    """The first round injects nothing, and so solves the network that Y holds."""
    work = as_simd(workspace)
    assembled, state, branches = work.assembled, work.state, tables.branches
    y, v = assembled.y[0], work.v[0, 0]
    last_level = np.nan
    has_one_lu = False
    for group in range(len(groups)):
        rows = as_simd(groups)[group]
        _read_devices(tables, loading, rows, work.rated_y)
        level = read(loading.level, rows, 0)
        if tables.holds_own or not holds_network(assembly, rows, assembled) or any_of(level != last_level):
            _factorise(tables, assembly, rows, level, work)
            _find_source_voltages(tables, assembly, y, assembled.lu, work.v_per_emf, state)
            has_one_lu = not tables.holds_own and is_uniform(level) and has_one_network(assembled)
            if has_one_lu:
                write_all(work.one_lu, assembled.its_row[0], assembled.lu[0])
        last_level = level
        _start_sources(set_points, rows, state)

        is_active = state.limit[0] <= WITHIN_LIMITS  # true, for each condition of the group
        converged = negated(is_active)
        weight = last_change_squared = 0.0
        result, last_result = work.results[0], work.results[1]
        for round_number in range(tables.most_rounds):
            first = round_number == 0
            has_two_changes = round_number > 2  # from the rounds before this one, of which the first gave none
            clear(v)
            if not first:
                _inject(tables, result, last_result, weight if has_two_changes else 0.0, is_active, work)
                if has_one_lu:  # an eighth of the memory to read
                    solve(assembly.pattern, work.one_lu, work.v, np.bool_(False))
                else:
                    solve(assembly.pattern, assembled.lu, work.v, np.bool_(False))
            emf_change_squared = _add_sources(tables.sources, first, is_active, work.v_per_emf[0], state, v)
            result, last_result = last_result, result
            change_squared, weight = _compare(branches, first, emf_change_squared, result, work)

            is_active &= change_squared + weight * weight < np.inf  # one that has diverged is given up
            may_stop_early = tables.may_stop_early and has_two_changes
            is_quick = change_squared < QUICK_SHRINKING**2 * last_change_squared
            tolerance_pu = where(is_quick & may_stop_early, QUICK_TOLERANCE_PU, TOLERANCE_PU)
            settled = is_active & (change_squared < tolerance_pu * tolerance_pu) & (not first)
            last_change_squared = change_squared
            if any_of(settled):
                settled &= negated(change_limits(tables.sources, settled, state))
                converged |= settled
                is_active &= negated(settled)
            if not any_of(is_active):
                break

        first_emf = len(v) - len(tables.rated_emf)
        for emf, source in enumerate(tables.source_of_emf):
            v[first_emf + emf] = state.emf_pu[source] * tables.rated_emf[emf]
        for branch, entry in enumerate(assembly.branch_entries):
            y[entry] = load_admittance(branches, branch, work.rated_y[branch], result[branch])
            write(found.branch_y, rows, branch, y[entry])
        clear(work.readings[0])
        add_currents(reading_terms, assembled.y, work.v[0], work.readings)
        write_all(found.v, rows, v)
        write_all(found.readings, rows, work.readings[0])
        write(found.converged, rows, 0, converged)


@inlined
def _read_devices(tables: FlowTables, loading: Loading, rows: Rows, rated_y: Complex) -> None:
    for branch, device in enumerate(tables.device_of_branch):
        rated_y[branch] = scaled(tables.rated_y[branch], read(loading.device_scale, rows, device))
        if len(loading.branch_scale):
            rated_y[branch] *= read(loading.branch_scale, rows, branch)


@inlined
def _factorise(tables: FlowTables, assembly: Assembly, rows: Rows, level: float, work: FlowWorkspace) -> None:
    """Factorise Y, with y_held for each device."""
    fill_network_y(assembly, rows, work.assembled)
    for branch, entry in enumerate(assembly.branch_entries):
        of_level = scaled(tables.rated_y[branch] * tables.held_of_level[branch], level)
        work.held_y[branch] = of_level + work.rated_y[branch] * tables.held_of_own[branch]
        work.assembled.y[0, entry] = work.held_y[branch]
    fill_lu(assembly, work.assembled)


@inlined
def _find_source_voltages(
    tables: FlowTables, assembly: Assembly, y: Complex, lu: Complex, v_per_emf: Complex, state: SourceState
) -> None:
    """Find the volts that each source's EMF raises, from its Norton current y·E."""
    sources, norton = tables.sources, tables.norton_terms
    count = len(sources.holds)
    for source in range(count):
        clear(v_per_emf[0, source])
    for term, emf in enumerate(norton.columns):
        norton_a = y[norton.entries[term]] * scaled(tables.rated_emf[emf], norton.coefficients[term])
        v_per_emf[0, tables.source_of_emf[emf], norton.rows[term]] += norton_a
    for source in range(count):
        norton_pu = terminal_voltage(sources, source, v_per_emf[0, source])
        state.admittance_va[source] = scaled(norton_pu, sources.rated_v_squared[source])
    solve(assembly.pattern, lu, v_per_emf, np.bool_(False))
    for source in range(count):
        for other in range(count):
            state.v_per_emf[source, other] = terminal_voltage(sources, other, v_per_emf[0, source])


@inlined
def _start_sources(set_points: SetPoints, rows: Rows, state: SourceState) -> None:
    """Every EMF starts at 0."""
    for source in range(len(state.emf_pu)):
        state.set_voltage_pu[source] = read(set_points.voltage_pu, rows, source)
        state.set_power_w[source] = read(set_points.power_w, rows, source)
        state.emf_pu[source] = 0.0
        state.limit[source] = WITHIN_LIMITS


@inlined
def _inject(
    tables: FlowTables, result: Complex, last_result: Complex, weight: float, is_active: bool, work: FlowWorkspace
) -> None:
    """Guess V = result − γ·(result − last result), and add to `work.v` each branch's current −(y(V) − y_held)·V."""
    branches, injected = tables.branches, work.v[0, 0]
    weight = where(weight > MOST_DAMPING, MOST_DAMPING, weight)
    weight = where(weight < -MOST_EXTRAPOLATION, -MOST_EXTRAPOLATION, weight)
    for branch in range(len(result)):
        volts = result[branch] - scaled(result[branch] - last_result[branch], weight)
        volts = where(is_active, volts, work.guess[branch])
        work.guess[branch] = volts
        extra_a = (load_admittance(branches, branch, work.rated_y[branch], volts) - work.held_y[branch]) * volts
        injected[branches.ends[branch, 0]] -= extra_a
        injected[branches.ends[branch, 1]] += extra_a


@inlined
def _add_sources(
    sources: SourceTable, first: bool, is_active: bool, v_per_emf: Complex, state: SourceState, node_v: Complex
) -> float:
    """Step the EMFs, and add their voltages to `node_v`, which holds those of the injections. Returns |ΔE|²."""
    emf = state.emf_pu
    for source in range(len(emf)):
        state.v_pu[source] = terminal_voltage(sources, source, node_v)
        for other in range(len(emf)):
            state.v_pu[source] += state.v_per_emf[other, source] * emf[other]
    step_squared = newton_step(sources, first, is_active, state)
    for source in range(len(emf)):
        if first and sources.holds[source] == POWER:  # it starts at its own voltage, and at the angle that it found
            emf[source] = scaled(emf[source], state.set_voltage_pu[source].real / sqrt(abs_squared(emf[source])))
        own_emf = emf[source]
        for node in range(v_per_emf.shape[1]):
            node_v[node] += v_per_emf[source, node] * own_emf
    return step_squared


@inlined
def _compare(
    branches: DeviceBranches, first: bool, change_squared: float, result: Complex, work: FlowWorkspace
) -> tuple[float, float]:
    """Take this round's `result` and residual r from `work.v`.

    Returns the largest |r|², or `change_squared` if that is larger; and Anderson's weight γ = ⟨r, Δr⟩ / ⟨Δr, Δr⟩, where
    Δr is the change in r since the last round. That weight makes r − γ·Δr least.
    """
    node_v = work.v[0, 0]
    projection = 0.0
    norm_squared = 1e-300  # never 0
    for branch in range(len(branches.ends)):
        result[branch] = node_v[branches.ends[branch, 0]] - node_v[branches.ends[branch, 1]]
        if first:  # there was no guess, and no last result
            work.residual_pu[branch] = 0.0
            work.results[0, branch] = result[branch]
            work.guess[branch] = result[branch]
            continue
        residual = scaled(result[branch] - work.guess[branch], branches.per_volt[branch])
        difference = residual - work.residual_pu[branch]
        work.residual_pu[branch] = residual
        projection += (residual * difference.conjugate()).real
        norm_squared += abs_squared(difference)
        change_squared = where(abs_squared(residual) > change_squared, abs_squared(residual), change_squared)
    return change_squared, projection / norm_squared
