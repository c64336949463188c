"""One round of the iteration: each case's own part, and the network's, which COLUMNS cases share."""

from typing import NamedTuple

import numpy as np

from .....package.arrays import Complex, Index, Real
from ...network.assembly import clear, solve
from ...numerics.arithmetic import scaled
from ...numerics.compiling import inlined, subroutine
from ...numerics.elementwise import any_of, negated, where
from ...numerics.simd import REAL_WIDE_DTYPE, WIDE_DTYPE, WIDE_WIDTH, SimdArray, simd_zeros
from ...numerics.simd_wide import total, transpose
from ..inverter_iteration import DAMPING, TOLERANCE, UNDAMPED_ROUNDS, change_asked
from .coupling import SparseCoupling

COLUMNS = WIDE_WIDTH
# The last step is taken too, so what is left is that step times the ratio by which steps shrink; at least this.
LEAST_SHRINKING = 0.03
ROUNDING_OF_U = 4e-7  # in single precision. It moves c = 1/|u| − 1 by (1 + c)² times as much


class Iterates(NamedTuple):
    """Where the iteration stands for the case in each column."""

    case: Index  # (column,)
    rounds: Index  # (column,): done so far
    last_steps: Real  # (column,): the sum of their squares
    # Vectors of a run of inverters:
    changes: SimdArray  # (column, run): c
    u_rise: SimdArray  # (column, run): from all those changes
    steps: SimdArray  # (run,): of the case in hand
    # Vectors of the columns:
    changes_by_inverter: SimdArray  # (inverter,)
    u_rise_by_inverter: SimdArray  # (inverter,)
    node_v: SimdArray  # (1, 1, node + 1): of the reduced network


def new_iterates(run_count: int, node_count: int) -> Iterates:
    """For a reduced network of `node_count` nodes."""
    return Iterates(
        case=np.zeros(COLUMNS, np.int64),
        rounds=np.zeros(COLUMNS, np.int64),
        last_steps=np.zeros(COLUMNS),
        changes=simd_zeros(COLUMNS, run_count, dtype=REAL_WIDE_DTYPE),
        u_rise=simd_zeros(COLUMNS, run_count, dtype=WIDE_DTYPE),
        steps=simd_zeros(run_count, dtype=REAL_WIDE_DTYPE),
        changes_by_inverter=simd_zeros(run_count * WIDE_WIDTH, dtype=REAL_WIDE_DTYPE),
        u_rise_by_inverter=simd_zeros(run_count * WIDE_WIDTH, dtype=WIDE_DTYPE),
        node_v=simd_zeros(1, 1, node_count + 1, dtype=WIDE_DTYPE),
    )


@inlined
def start_column(case: int, column: int, state: Iterates) -> None:
    """Give the column a new case, with every inverter at its pre-fault current."""
    state.case[column] = case
    state.rounds[column] = 0
    for run in range(len(state.steps)):
        state.changes[column, run] = 0.0
        state.u_rise[column, run] = 0.0


@inlined
def step_column(
    coupling: SparseCoupling, row: int, nodes: Index, i_drawn: Complex, column: int, state: Iterates
) -> bool:
    """Move one case's changes toward what the model asks, with `i_drawn` at `nodes`. Returns true once settled."""
    changes, steps = state.changes[column], state.steps
    by_element = 0.0
    for run in range(len(changes)):
        u = 1.0 + state.u_rise[column, run]
        for port, i in enumerate(i_drawn):
            if i != 0:
                u -= coupling.u_fall[row, nodes[port], run] * i
        steps[run] = change_asked(u, coupling.change_limit[row, run]) - changes[run]
        by_element += steps[run] * steps[run]
    squares = total(by_element)

    rounds = state.rounds[column]
    is_damped = rounds >= UNDAMPED_ROUNDS
    shrinking = 1.0
    if rounds > 0 and not is_damped:
        shrinking = min(max(np.sqrt(squares / state.last_steps[column]), LEAST_SHRINKING), 1.0)
    share = DAMPING if is_damped else 1.0
    is_unsettled = False
    for run in range(len(changes)):
        changes[run] += share * steps[run]
        current_pu = where(changes[run] > 0.0, 1.0 + changes[run], 1.0)  # of that before the fault, and at least 1
        tolerance = (TOLERANCE / shrinking + ROUNDING_OF_U * current_pu) * current_pu
        is_unsettled |= any_of(negated(steps[run] * steps[run] < tolerance * tolerance))
    state.rounds[column] = rounds + 1
    state.last_steps[column] = squares
    return not is_unsettled


@inlined
def weighted_sum(by_inverter: Complex, changes: Real) -> complex:
    """Σ by_inverter·changes, both of (run,)."""
    sums = scaled(by_inverter[0], changes[0])
    for run in range(1, len(changes)):
        sums += scaled(by_inverter[run], changes[run])
    return complex(total(sums.real), total(sums.imag))


@subroutine
def find_rises(coupling: SparseCoupling, row: int, state: Iterates) -> None:
    """Fill `state.u_rise` from `state.changes`, in every column."""
    branches, x = coupling.branches, state.node_v[0, 0]
    earth = len(x) - 1
    for run in range(len(state.steps)):
        transpose(state.changes[:, run], state.changes_by_inverter[run * WIDE_WIDTH :], np.int64(1))
    clear(x)
    for branch, inverter in enumerate(branches.inverter):
        amperes = scaled(branches.i_pre[row, branch], state.changes_by_inverter[inverter])
        x[branches.reduced_ends[branch, 0]] -= amperes
        if branches.reduced_ends[branch, 1] != earth:
            x[branches.reduced_ends[branch, 1]] += amperes
    solve(coupling.pattern, coupling.lu[row : row + 1], state.node_v, np.bool_(False))

    rise = 0j
    for branch, inverter in enumerate(branches.inverter):
        volts = x[branches.reduced_ends[branch, 0]] - x[branches.reduced_ends[branch, 1]]
        rise += volts * branches.u_weight[row, branch]
        if branch + 1 == len(branches.inverter) or branches.inverter[branch + 1] != inverter:
            state.u_rise_by_inverter[inverter] = rise
            rise = 0j
    for run in range(len(state.steps)):
        transpose(state.u_rise_by_inverter[run * WIDE_WIDTH :], state.u_rise[:, run], np.int64(2))
