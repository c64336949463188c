"""The factors of Y that the load flow holds for a group of conditions, and the voltages that they give."""

from ....package.arrays import Complex
from ..numerics.arithmetic import scaled
from ..numerics.compiling import inlined, pasted
from ..numerics.paths import back_on_nodes, forward_on_nodes
from .assembly import Assembly, clear, eliminate_early, eliminate_late
from .flow_arrays import FlowTables, FlowWorkspace
from .load_model import volts_across
from .sources import terminal_voltage

# Which factors are the same in every condition of a group: none, those of the early nodes (stages.py), or all.
NONE_SHARED, EARLY_SHARED, ALL_SHARED = range(3)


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
def solve_loaded(tables: FlowTables, assembly: Assembly, sharing: int, work: FlowWorkspace, x: Complex) -> None:
    """Turn the currents `x` (node + 1,), injected by devices and sources, into volts at all but the idle nodes.

    Factors that the whole group shares are read from `work.one_lu`, which is an eighth of the memory.
    """
    nodes = tables.loaded_nodes
    shared_count = len(nodes) if sharing == ALL_SHARED else 0
    if sharing == EARLY_SHARED:
        nodes = tables.early_then_late
        shared_count = len(nodes) - len(assembly.stages.late_nodes)
    pattern, one_lu, own_lu = assembly.pattern, work.one_lu[0], work.assembled.lu[0]
    forward_on_nodes(pattern, one_lu, nodes[:shared_count], x)
    forward_on_nodes(pattern, own_lu, nodes[shared_count:], x)
    back_on_nodes(pattern, own_lu, nodes[shared_count:], assembly.is_symmetric, x)
    back_on_nodes(pattern, one_lu, nodes[:shared_count], assembly.is_symmetric, x)
    x[len(pattern.starts) - 1] = 0.0  # earth


@pasted
def solve_idle(tables: FlowTables, assembly: Assembly, work: FlowWorkspace, v: Complex) -> None:
    """Fill in the volts at the idle nodes, where `v` is 0, from those at the others."""
    back_on_nodes(assembly.pattern, work.assembled.lu[0], tables.idle_nodes, assembly.is_symmetric, v)


@pasted
def find_source_voltages(tables: FlowTables, assembly: Assembly, sharing: int, work: FlowWorkspace) -> None:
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
        solve_loaded(tables, assembly, sharing, work, x)
        for other in range(count):
            state.v_per_emf[source, other] = terminal_voltage(sources, other, x)
        for branch in range(len(work.guess)):
            work.across_per_emf[source, branch] = volts_across(tables.branches, branch, x)
