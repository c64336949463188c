"""The factors of Y that the load flow holds for a group of conditions, and the voltages that they give."""

from ....package.arrays import Complex
from ..numerics.arithmetic import scaled
from ..numerics.compiling import inlined, pasted
from ..numerics.paths import back_on_nodes, forward_on_nodes
from .assembly import Assembly, clear, eliminate_early, eliminate_late
from .flow_arrays import FlowTables, FlowWorkspace
from .load_model import volts_across
from .sources import terminal_voltage


@pasted
def hold_devices(tables: FlowTables, assembly: Assembly, level: float, work: FlowWorkspace) -> None:
    """The first stage of the factorisation (stages.py), with y_held for each device."""
    for branch, entry in enumerate(assembly.branch_entries):
        of_level = scaled(tables.rated_y[branch] * tables.held_of_level[branch], level)
        work.held_y[branch] = of_level + work.rated_y[branch] * tables.held_of_own[branch]
        work.assembled.y[0, entry] = work.held_y[branch]
    eliminate_early(assembly, work.assembled)
    for k, slot in enumerate(assembly.stages.late_slots):
        work.late_y[k] = work.assembled.lu[0, slot]


@pasted
def hold_settings(assembly: Assembly, work: FlowWorkspace) -> None:
    """The second stage, which may be repeated for other taps and capacitor steps."""
    for k, slot in enumerate(assembly.stages.late_slots):
        work.assembled.lu[0, slot] = work.late_y[k]
    eliminate_late(assembly, work.assembled)


@inlined
def solve_loaded(tables: FlowTables, assembly: Assembly, has_one_lu: bool, work: FlowWorkspace, x: Complex) -> None:
    """Turn the currents `x` (node + 1,), injected by devices and sources, into volts at all but the idle nodes."""
    pattern, late_nodes, lu = assembly.pattern, assembly.stages.late_nodes, work.assembled.lu[0]
    if has_one_lu:  # an eighth of the memory to read
        forward_on_nodes(pattern, work.one_lu[0], tables.loaded_nodes, x)
    else:
        forward_on_nodes(pattern, lu, tables.loaded_nodes, x)
    forward_on_nodes(pattern, lu, late_nodes, x)
    back_on_nodes(pattern, lu, late_nodes, assembly.is_symmetric, x)
    if has_one_lu:
        back_on_nodes(pattern, work.one_lu[0], tables.loaded_nodes, assembly.is_symmetric, x)
    else:
        back_on_nodes(pattern, lu, tables.loaded_nodes, assembly.is_symmetric, x)
    x[len(pattern.starts) - 1] = 0.0  # earth


@pasted
def solve_idle(tables: FlowTables, assembly: Assembly, work: FlowWorkspace, v: Complex) -> None:
    """Fill in the volts at the idle nodes, where `v` is 0, from those at the others."""
    back_on_nodes(assembly.pattern, work.assembled.lu[0], tables.idle_nodes, assembly.is_symmetric, v)


@pasted
def find_source_voltages(tables: FlowTables, assembly: Assembly, has_one_lu: bool, work: FlowWorkspace) -> None:
    """Find the volts that each source's EMF raises, from its Norton current y·E."""
    sources, norton, state = tables.sources, tables.norton_terms, work.state
    count = len(sources.holds)
    for source in range(count):
        clear(work.v_per_emf[source])
    for term, emf in enumerate(norton.columns):
        norton_a = work.assembled.y[0, norton.entries[term]] * scaled(tables.rated_emf[emf], norton.coefficients[term])
        work.v_per_emf[tables.source_of_emf[emf], norton.rows[term]] += norton_a
    for source in range(count):
        x = work.v_per_emf[source]
        state.admittance_va[source] = scaled(terminal_voltage(sources, source, x), sources.rated_v_squared[source])
        solve_loaded(tables, assembly, has_one_lu, work, x)
        for other in range(count):
            state.v_per_emf[source, other] = terminal_voltage(sources, other, x)
        for branch in range(len(work.guess)):
            work.across_per_emf[source, branch] = volts_across(tables.branches, branch, x)
