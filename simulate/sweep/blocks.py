"""Solving a block: a pure function of the study and the block's place in it."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from ...package.arrays import Complex
from ...package.errors import InputError, first_few
from ..database.file.schema import ARRAYS
from ..database.file.skeleton import Contents
from ..database.file.writer import Block
from ..solver.faults.cases import FaultCases
from ..solver.network.network import Network, PreFault
from ..study.keys import Study
from .conditions import ConditionTable
from .plan import Plan, State
from .solving import Arrays, Watcher, solve_cases

FLOW_BYTES = 80 * 2**20  # of the conditions whose load flows are run together, and share each step of their controls
VIEW_BYTES = 6 * 2**20  # of those whose Thevenin equivalents are held at once
COMPLEX_BYTES = 16


def empty_arrays(contents: Contents, cases: int, names: Sequence[str] = ()) -> Arrays:
    """Arrays with a row for each case: those named, or else all that are stored by case."""
    names = names or contents.along("case")
    return {name: np.empty((cases, *contents.shape(name)), ARRAYS[name].dtype) for name in names}


def solve_block(plan: Plan, contents: Contents, block: Block, out: Arrays | None = None) -> Arrays:
    """Every result of the block's cases and conditions. Those by case go into `out`, from `empty_arrays`."""
    out = out or empty_arrays(contents, len(block.cases))
    by_case = {name: out[name][: len(block.cases)] for name in contents.along("case")}
    batches = []
    for state, batch, offset in _batches(plan, block, _flows_at_once):
        stretch = slice(batch.cases.start - block.cases.start, batch.cases.stop - block.cases.start)
        batches.append(solve_batch(plan, state, batch, offset, {n: a[stretch] for n, a in by_case.items()}))
    return by_case | {
        name: np.concatenate([each[name] for each in batches], dtype=ARRAYS[name].dtype)
        for name in contents.along("condition")
    }


def _batches(plan: Plan, block: Block, at_once: Callable[[State], int]) -> Iterator[tuple[State, Block, int]]:
    """Runs of conditions in one switch state, each with the place of its first case within its first condition."""
    start = block.cases.start
    while start < block.cases.stop:
        row, condition, offset = plan.locate(start)
        state = plan.states[row]
        conditions = min((row + 1) * plan.conditions.per_state - condition, at_once(state))
        stop = min(block.cases.stop, start - offset + conditions * len(state.cases))
        yield state, plan.block(start, stop), offset
        start = stop


def _flows_at_once(state: State) -> int:
    network = state.network
    values = network.nodal.earth + 4 * len(network.flow.rated_y) + 4 * len(network.circuit.lines)
    return network.grouping.filled(FLOW_BYTES // (COMPLEX_BYTES * (values + 2 * network.reading_count)))


def _views_at_once(state: State) -> int:
    network = state.network
    inverters = len(state.general.inverter_ports) if state.general else len(state.inverters)
    slots, nodes = network.nodal.pattern.slots, network.nodal.earth
    if state.at_places and state.at_places.only_slots is not None:
        slots = len(state.at_places.only_slots)
    if state.few_faults:
        slots, nodes = len(state.cases) * state.few_faults.node_count**2, len(state.cases) * state.few_faults.node_count
    values = slots + nodes * (network.reading_count + 2 * inverters)
    return network.grouping.filled(VIEW_BYTES // (COMPLEX_BYTES * values))


def solve_batch(
    plan: Plan, state: State, batch: Block, offset: int, out: Arrays, watcher: Watcher | None = None
) -> Arrays:
    """Fill `out`, and return what a database can hold of each condition."""
    network, first, count = state.network, batch.conditions.start, len(batch.cases)
    conditions = np.arange(first, batch.conditions.stop)
    labels = plan.conditions.labels(conditions)
    operating = plan.conditions.operating(conditions, labels)
    before = network.before_fault(operating)
    refuse_unsolved(plan.study, plan.conditions, network, first, before)
    cases = FaultCases(*(out[name] for name in FaultCases._fields))
    state.cases.label(batch.cases.start, first, offset, cases, out["distance_km"], out["zone_index"])
    if state.general:
        state.cases.variants.label(batch.cases.start, state.cases.variant_steps(batch.cases.start, offset, count), out)
    for _, some, own_offset in _batches(plan, batch, _views_at_once):
        rows = slice(some.conditions.start - first, some.conditions.stop - first)
        start = some.cases.start - batch.cases.start
        own_out = {name: array[start : start + len(some.cases)] for name, array in out.items()}
        own_watcher = watcher and partial(_watch_from, start, watcher)
        solve_cases(plan, state, some, own_offset, operating.take(rows), before.take(rows), own_out, own_watcher)
    readings = before.readings.take(network.metered_rows, axis=1).reshape(len(conditions), 2, -1, 3)
    return labels | {
        "switching_index": conditions // plan.conditions.per_state,
        "v_pre": readings[:, 0],
        "i_pre": readings[:, 1],
        "v_bus_pre": before.v[:, network.places.nodes[plan.voltage_buses, :3]],
        "controls_at_rest": before.at_rest,
    }


def _watch_from(start: int, watcher: Watcher, piece: slice, currents_a: Complex) -> None:
    watcher(slice(start + piece.start, start + piece.stop), currents_a)


def refuse_unsolved(study: Study, conditions: ConditionTable, network: Network, first: int, before: PreFault) -> None:
    """Raise InputError if a load flow of the batch, which begins with the condition `first`, did not converge."""
    failed = np.flatnonzero(~before.converged)
    if not len(failed):
        return
    condition = first + int(failed[0])
    labels = conditions.labels(np.array([condition]))
    values = [f"{key} = {value[0]:.6g}" for key, value in labels.items() if value.ndim == 1]
    if len(study.conditions.switching) > 1:
        values.append(f'switching = "{study.conditions.switching[condition // conditions.per_state].name}"')
    remedy = "Narrow the range of conditions to what the network can carry."
    if network.without_return_path:
        remedy = (
            f"The current of {first_few(network.without_return_path)} has no solid return path, or is too great for "
            "the network. Check its power and the unit of that. On a network with no solid earth, connect loads and "
            "generators in delta. Otherwise, narrow the range of conditions."
        )
    elif network.topology.island_slacks:
        remedy += f" An island there is fed by {first_few(network.topology.island_slacks)}, and by no grid."
    raise InputError(f"condition {condition} ({', '.join(values)}): the load flow does not converge. {remedy}")
