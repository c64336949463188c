"""The load flow's iteration, which loadflow.py describes, for a group of conditions at once.

A condition that has converged keeps its guess and its EMFs, so the rounds that its neighbours still need give it the
same voltages again, bit for bit. No condition's result depends on those that it is solved with.
"""

import numpy as np

from ....package.arrays import Complex, Real
from ..numerics.arithmetic import abs_squared, add_multiple, scaled
from ..numerics.compiling import inlined, kernel, pasted
from ..numerics.elementwise import any_of, is_uniform, negated, sqrt, where
from ..numerics.simd import SimdArray, as_simd
from ..numerics.simd_rows import Rows, read, write
from .anderson import find_mixture, next_guess, place_of
from .assembly import Assembly, add_currents, clear, fill_network_y, has_one_setting, holds_settings, write_all
from .flow_arrays import FlowResults, FlowTables, FlowWorkspace, Loading
from .flow_factors import (
    ALL_SHARED,
    EARLY_SHARED,
    NONE_SHARED,
    find_source_voltages,
    hold_devices,
    hold_settings,
    solve_idle,
    solve_loaded,
)
from .load_model import DeviceBranches, load_admittance, volts_across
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
# Past a voltage collapse, an acceleration that remembers several rounds may find an unstable solution, in which some
# voltages are far down. So its solution does not count if any device's voltage lies in this range. Under it is dead.
DOUBTFUL_PU = (0.05, 0.75)


@kernel
def iterate(
    tables: FlowTables,
    assembly: Assembly,
    loading: Loading,
    set_points: SetPoints,
    reading_terms: Terms,
    groups: SimdArray,
    workspace: FlowWorkspace,
    found: FlowResults,
) -> None:
    """Fill the rows of `found` that are in `groups`. The devices' admittances in `assembly` are not read.

    A group keeps as much as it can of the factors of the group before it. The first round injects nothing, and so
    solves the network that Y holds.
    """
    work = as_simd(workspace)
    assembled, state, v = work.assembled, work.state, work.v[0]
    last_level = np.nan
    sharing = np.int64(NONE_SHARED)
    for group in range(len(groups)):
        rows = as_simd(groups)[group]
        _read_devices(tables, loading, rows, work.rated_y)
        level = read(loading.level, rows, 0)
        may_share = assembly.shares_fixed and not tables.holds_own
        has_new_devices = not may_share or any_of(level != last_level)
        last_level = level
        if has_new_devices or not holds_settings(assembly, rows, assembled):
            fill_network_y(assembly, rows, assembled)
            if has_new_devices:
                hold_devices(tables, assembly, level, work)
            hold_settings(assembly, work)
            sharing = NONE_SHARED
            if may_share and is_uniform(level):
                sharing = ALL_SHARED if has_one_setting(assembled) else EARLY_SHARED
                if has_new_devices or sharing == ALL_SHARED:
                    write_all(work.one_lu, assembled.its_row[0], assembled.lu[0])
            find_source_voltages(tables, assembly, sharing, work)
        _start_sources(set_points, rows, state)

        is_active = state.limit[0] <= WITHIN_LIMITS  # true, for each condition of the group
        converged = negated(is_active)
        last_change_squared = 0.0
        for round_number in range(tables.most_rounds):
            first = round_number == 0
            clear(v)
            if not first:
                shares = work.history.shares[:round_number]
                find_mixture(work.history, round_number - 1, shares)
                _inject(tables.branches, len(assembly.pattern.starts) - 1, shares, is_active, work)
                solve_loaded(tables, assembly, sharing, work, v)
            emf_change_squared = _step_sources(tables.sources, first, is_active, state, v)
            change_squared = _compare(tables.branches, round_number, emf_change_squared, work)
            if first and tables.memory > 1:
                _start_warm(found.shift_v, rows, work)

            is_active &= change_squared < np.inf  # one that has diverged is given up
            may_stop_early = tables.may_stop_early and round_number > 2  # after two changes; the first round gave none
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

        if tables.memory > 1:
            converged &= negated(_is_doubtful(tables.branches, work.guess))
            _keep_shift(found.shift_v, rows, converged, work)
        _store(tables, assembly, reading_terms, rows, work, found)
        write(found.converged, rows, 0, converged)


@inlined
def _read_devices(tables: FlowTables, loading: Loading, rows: Rows, rated_y: Complex) -> None:
    for branch, device in enumerate(tables.device_of_branch):
        rated_y[branch] = scaled(tables.rated_y[branch], read(loading.device_scale, rows, device))
        if len(loading.branch_scale):
            rated_y[branch] *= read(loading.branch_scale, rows, branch)


@inlined
def _start_sources(set_points: SetPoints, rows: Rows, state: SourceState) -> None:
    """Every EMF starts at 0."""
    for source in range(len(state.emf_pu)):
        state.set_voltage_pu[source] = read(set_points.voltage_pu, rows, source)
        state.set_power_w[source] = read(set_points.power_w, rows, source)
        state.emf_pu[source] = 0.0
        state.limit[source] = WITHIN_LIMITS


@pasted
def _inject(branches: DeviceBranches, earth: int, shares: Real, is_active: bool, work: FlowWorkspace) -> None:
    """Guess each branch's V from these `shares` of the results, and add to `work.v` its current −(y(V) − y_held)·V."""
    injected = work.v[0]
    for branch in range(len(work.guess)):
        volts = where(is_active, next_guess(work.history, shares, branch), work.guess[branch])
        y = load_admittance(branches, branch, work.rated_y[branch], volts)
        work.guess[branch] = volts
        work.y[branch] = y
        extra_a = (y - work.held_y[branch]) * volts
        injected[branches.ends[branch, 0]] -= extra_a
        if branches.ends[branch, 1] != earth:  # or each branch would wait for the sum of the last
            injected[branches.ends[branch, 1]] += extra_a


@pasted
def _step_sources(sources: SourceTable, first: bool, is_active: bool, state: SourceState, node_v: Complex) -> float:
    """Step the EMFs, given the voltages `node_v` that the injections raise. Returns |ΔE|²."""
    emf = state.emf_pu
    for source in range(len(emf)):
        state.v_pu[source] = terminal_voltage(sources, source, node_v)
        for other in range(len(emf)):
            state.v_pu[source] += state.v_per_emf[other, source] * emf[other]
    step_squared = newton_step(sources, first, is_active, state)
    for source in range(len(emf)):
        if first and sources.holds[source] == POWER:  # it starts at its own voltage, and at the angle that it found
            emf[source] = scaled(emf[source], state.set_voltage_pu[source].real / sqrt(abs_squared(emf[source])))
    return step_squared


@inlined
def _compare(branches: DeviceBranches, round_number: int, change_squared: float, work: FlowWorkspace) -> float:
    """Keep this round's result, which is the volts that the injections and the EMFs raise, and its residual r.

    Returns the largest |r|², or `change_squared` if that is larger.
    """
    place = place_of(work.history, round_number)
    result, residual_pu = work.history.results[place], work.history.residuals[place]
    for branch in range(len(result)):
        volts = volts_across(branches, branch, work.v[0])
        for source, emf_pu in enumerate(work.state.emf_pu):
            volts += work.across_per_emf[source, branch] * emf_pu
        result[branch] = volts
        if round_number > 0:  # before that there was no guess
            residual_pu[branch] = scaled(volts - work.guess[branch], branches.per_volt[branch])
            size_squared = abs_squared(residual_pu[branch])
            change_squared = where(size_squared <= change_squared, change_squared, size_squared)
    return change_squared


@pasted
def _start_warm(shift_v: Complex, rows: Rows, work: FlowWorkspace) -> None:
    """Move the first round's result as far as the condition's last load flow did, before its controls acted."""
    for branch in range(shift_v.shape[1]):
        work.first_result[branch] = work.history.results[0, branch]
        work.history.results[0, branch] += read(shift_v, rows, branch)


@pasted
def _keep_shift(shift_v: Complex, rows: Rows, converged: bool, work: FlowWorkspace) -> None:
    """For the next `_start_warm`."""
    for branch in range(shift_v.shape[1]):
        write(shift_v, rows, branch, where(converged, work.guess[branch] - work.first_result[branch], 0j))


@inlined
def _is_doubtful(branches: DeviceBranches, volts: Complex) -> bool:
    """Whether the `volts` across any branch are within DOUBTFUL_PU."""
    lowest_pu, highest_pu = DOUBTFUL_PU
    is_doubtful = False
    for branch in range(len(volts)):
        v_squared = abs_squared(volts[branch]) * branches.per_volt[branch] ** 2
        is_doubtful |= (v_squared > lowest_pu * lowest_pu) & (v_squared < highest_pu * highest_pu)
    return is_doubtful


@pasted
def _store(
    tables: FlowTables, assembly: Assembly, reading_terms: Terms, rows: Rows, work: FlowWorkspace, found: FlowResults
) -> None:
    """Complete the voltage vector of the last round, take the readings, and write all into these rows of `found`."""
    v, emf_pu = work.v[0], work.state.emf_pu
    first_emf = len(v) - len(tables.rated_emf)
    for source in range(len(emf_pu)):
        add_multiple(v[:first_emf], emf_pu[source], work.v_per_emf[source])
    solve_idle(tables, assembly, work, v)
    for emf, source in enumerate(tables.source_of_emf):
        v[first_emf + emf] = emf_pu[source] * tables.rated_emf[emf]
    for branch, entry in enumerate(assembly.branch_entries):
        work.assembled.y[0, entry] = work.y[branch]
    clear(work.readings[0])
    add_currents(reading_terms, work.assembled.y, work.v, work.readings)
    write_all(found.v, rows, v)
    write_all(found.branch_y, rows, work.y)
    write_all(found.readings, rows, work.readings[0])
