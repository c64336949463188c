"""Solving a study in memory, with no file."""

import math
from collections.abc import Iterator
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ...formats.files import PathLike
from ...package.arguments import flag, whole_number
from ...package.memory import free_a_large_array
from ..database.batching import BUFFER_MB, INDEX_BYTES, CaseRun, dealt_windows, shuffled_batches
from ..database.file.writer import Block
from ..study.keys import Study
from .blocks import Arrays, empty_arrays, solve_block
from .job import Job, prepare
from .threads import in_order, thread_count

FEWEST_BLOCKS = 64  # that are shuffled together


class _Task(NamedTuple):
    """One block to solve, into its rows of the arrays of one or more whole batches."""

    block: Block
    arrays: Arrays
    rows: slice
    completes: bool  # it is the last block of those arrays


def stream(
    study: Study | PathLike,
    batch_size: int = 65536,
    *,
    workers: int | None = None,
    shuffle: bool = False,
    seed: int = 0,
    buffer_mb: int = BUFFER_MB,
) -> Iterator[Arrays]:
    """Solve a study's cases in memory, a batch at a time. They are those that `simulate` stores.

    Args:
        study: A `Study`, or the path of a study file or of a database.
        batch_size: The cases in each batch; the last batch may have fewer. With waveforms a case takes tens of kB.
        workers: The threads that solve ahead of the loop. By default there is one for each core.
        shuffle: Give the cases in a random order, and not in that of a database.
        seed: Of that order alone. The cases themselves are drawn from the study's own seed.
        buffer_mb: The memory in which to shuffle. Cases that all fit in it are shuffled perfectly.

    Returns:
        An iterator of dicts. Each holds every array that a database has by case or by condition, under the same
        name and with one row for each case: unshuffled, `batch["v_pre"]` equals `db[start:stop]["v_pre"]`. The arrays
        are the caller's to keep or change.

    Example:
        >>> study = make_study("rural75", faults={"buses": "all"})
        >>> largest_a = max(abs(batch["i_short"]).max() for batch in stream(study))
    """
    batch_size = whole_number(batch_size, "batch_size", least=1)
    rng = np.random.default_rng(whole_number(seed, "seed", least=0))
    buffer_bytes = whole_number(buffer_mb, "buffer_mb", least=1) * 10**6
    threads = thread_count(workers)
    if flag(shuffle, "shuffle"):
        return _shuffled(prepare(study), batch_size, threads, buffer_bytes, rng)
    return _batches(prepare(study), batch_size, threads)


def _shuffled(job: Job, batch_size: int, threads: int, buffer_bytes: int, rng: np.random.Generator) -> Iterator[Arrays]:
    def solve(cases: range) -> CaseRun:
        block = job.plan.block(cases.start, cases.stop)
        results = solve_block(job.plan, job.contents, block)
        by_case, by_condition = (
            {name: results[name] for name in job.contents.along(axis)} for axis in ("case", "condition")
        )
        return CaseRun(by_case, by_condition, results["condition_index"] - block.conditions.start)

    case_count = job.plan.case_count
    window_cases = max(1, int(buffer_bytes / (INDEX_BYTES + job.size_bytes / case_count)))
    starts = range(0, case_count, max(1, min(job.block_cases[0], window_cases // FEWEST_BLOCKS)))
    free_a_large_array()
    for window in dealt_windows(starts, case_count, window_cases, batch_size, rng):
        with closing(in_order(solve, window, threads, ahead=1)) as pieces:
            yield from shuffled_batches(pieces, sum(map(len, window)), batch_size, rng)


def _batches(job: Job, batch_size: int, threads: int) -> Iterator[Arrays]:
    def solve(task: _Task) -> _Task:
        out = {name: array[task.rows] for name, array in task.arrays.items()}
        results = solve_block(job.plan, job.contents, task.block, out)
        conditions = out["condition_index"].astype(np.intp) - task.block.conditions.start
        for name in job.contents.along("condition"):
            # Every index is in range; "clip" only spares the copy that checking them would make.
            np.take(results[name], conditions, axis=0, out=out[name], mode="clip")
        return task

    free_a_large_array()
    with closing(in_order(solve, _tasks(job, batch_size), threads, ahead=1)) as solved:
        for task in solved:
            if task.completes:
                for start in range(0, task.rows.stop, batch_size):
                    yield {name: array[start : start + batch_size] for name, array in task.arrays.items()}


def _tasks(job: Job, batch_size: int) -> Iterator[_Task]:
    """Small batches share a block, so that they share its load flows; a large batch is cut into even blocks."""
    block_cases, case_count = job.block_cases[0], job.plan.case_count
    together = batch_size * max(1, block_cases // batch_size)
    for first in range(0, case_count, together):
        count = min(together, case_count - first)
        arrays = empty_arrays(job.contents, count, job.contents.results)
        step = math.ceil(count / max(1, round(count / block_cases)))
        for start in range(0, count, step):
            stop = min(start + step, count)
            yield _Task(job.plan.block(first + start, first + stop), arrays, slice(start, stop), stop == count)
