"""What the load flow's kernel is given, works in and fills. The symbols are those of loadflow.py."""

from typing import NamedTuple

import numpy as np

from ....package.arrays import Complex, Index, Mask, Real
from ..numerics.simd import SimdArray
from ..numerics.simd_rows import Grouping
from .anderson import RecentRounds, new_history
from .assembly import Assembled, Assembly, new_assembled
from .load_model import DeviceBranches
from .sources import SourceState, SourceTable, new_source_state
from .terms import Terms


class FlowTables(NamedTuple):
    """What is the same in every condition."""

    branches: DeviceBranches
    rated_y: Complex  # (branch,): its admittance at its rated voltage, as it was saved
    device_of_branch: Index
    held_of_level: Complex  # (branch,): y_held is this share of the load level times that admittance,
    held_of_own: Complex  # and this share of the one that it has in the condition
    level_step: float  # to which that level is rounded
    holds_own: bool  # `held_of_own` is in use, so that no two conditions share their factors
    may_stop_early: bool  # at the looser tolerance of iteration.py
    sources: SourceTable
    norton_terms: Terms  # the current that each EMF injects at each node; its columns count the EMFs
    rated_emf: Complex  # (EMF,), in volts
    source_of_emf: Index
    loaded_nodes: Index  # those on the paths (numerics/paths.py) of the devices, sources and settings, in their order
    early_then_late: Index  # the same, with the late ones (stages.py) put last
    idle_nodes: Index  # the others, whose voltages no round needs
    memory: int  # how many earlier rounds Anderson's acceleration draws on
    most_rounds: int


class Loading(NamedTuple):
    """What the devices draw in each condition, over what they draw as saved."""

    device_scale: Real  # (batch, device of the circuit)
    branch_scale: Complex  # (batch, branch), which multiplies that; or with no rows
    level: Real  # (batch, 1): of all the loads together; the kernel is given it rounded


class FlowResults(NamedTuple):
    v: Complex  # (batch, voltage vector)
    branch_y: Complex  # (batch, branch): the admittance that each branch shows at those voltages
    readings: Complex  # (batch, reading)
    shift_v: Complex  # (batch, branch): how far the rounds moved its volts from the first round's; or with no columns
    converged: Mask  # (batch, 1)


class FlowWorkspace(NamedTuple):
    """Where the iteration stands in one group of conditions. Arrays of (branch,), except where noted."""

    assembled: Assembled
    state: SourceState
    history: RecentRounds  # of the volts across each branch; its residuals are in per unit
    late_y: SimdArray  # (late slot,): Y as the first stage of its factorisation leaves it
    one_lu: Complex  # (1, slot): the factors in plain numbers, where the whole group has the same
    v_per_emf: SimdArray  # (source, node + 1): the volts that an EMF of 1 pu in each source raises
    across_per_emf: SimdArray  # (source, branch): the same across each branch
    v: SimdArray  # (1, voltage vector): injected currents, which the factors turn into volts
    readings: SimdArray  # (1, reading)
    rated_y: SimdArray
    held_y: SimdArray
    guess: SimdArray  # the volts across each branch, from which this round's currents come
    y: SimdArray  # the admittance that each shows at those
    first_result: SimdArray  # the volts across each in the first round


def new_flow_workspace(tables: FlowTables, assembly: Assembly, grouping: Grouping, found: FlowResults) -> FlowWorkspace:
    source_count, branch_count = len(tables.sources.holds), len(tables.rated_y)
    return FlowWorkspace(
        assembled=new_assembled(assembly, grouping),
        state=new_source_state(source_count, grouping),
        history=new_history(tables.memory, branch_count, grouping),
        late_y=grouping.complex_empty(len(assembly.stages.late_slots)),
        one_lu=np.empty((1, assembly.stages.slot_count), complex),
        v_per_emf=grouping.complex_empty(source_count, found.v.shape[1] - len(tables.rated_emf)),
        across_per_emf=grouping.complex_empty(source_count, branch_count),
        v=grouping.complex_empty(1, found.v.shape[1]),
        readings=grouping.complex_empty(1, found.readings.shape[1]),
        rated_y=grouping.complex_empty(branch_count),
        held_y=grouping.complex_empty(branch_count),
        guess=grouping.complex_empty(branch_count),
        y=grouping.complex_empty(branch_count),
        first_result=grouping.complex_empty(branch_count),
    )
