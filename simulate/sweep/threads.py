"""Sharing blocks among this computer's cores. The kernels release Python's lock, so threads are enough."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from typing import TypeVar

from ...package.arguments import whole_number
from ...package.memory import free_a_large_array
from ..database.file.writer import Block, Writer
from .blocks import empty_arrays, solve_block
from .job import Job, Runner

Item = TypeVar("Item")
Result = TypeVar("Result")
MOST_WORKERS = 1024
QUEUED_PER_WORKER = 4  # so that one slow block leaves no thread idle
# A block of phasors is solved so quickly that its Python, which only one thread can run at a time, is a large share.
# Larger blocks would share that too, but each is a chunk of the file, which is read whole for any one case.
BLOCKS_A_TASK = 3


def thread_count(workers: int | None) -> int:
    """`workers`, checked; by default, one for each core that this process may use."""
    if workers is not None:
        return min(whole_number(workers, "workers", least=1), MOST_WORKERS)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def in_order(
    work: Callable[[Item], Result], items: Iterable[Item], workers: int, ahead: int = QUEUED_PER_WORKER
) -> Generator[Result, None, None]:
    """`map` on threads, which takes no more than `ahead` items for each worker before their results are used."""
    if workers == 1:
        yield from map(work, items)
        return
    pool, waiting = ThreadPoolExecutor(workers), deque[Future[Result]]()
    try:
        for item in items:
            waiting.append(pool.submit(work, item))
            if len(waiting) > ahead * workers:
                yield waiting.popleft().result()
        while waiting:
            yield waiting.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


def on_threads(workers: int) -> Runner:
    """Each thread solves a few adjoining blocks at once, and writes them."""

    def run(job: Job, writer: Writer, blocks: Iterable[Block]) -> Iterator[Block]:
        own = threading.local()
        most_blocks = 1 if job.plan.study.waveforms else BLOCKS_A_TASK

        def work(task: list[Block]) -> list[Block]:
            if task[0].cases.start == writer.whole.cases.start:
                writer.laid_out()
            if not hasattr(own, "arrays"):  # fresh memory costs as much as filling it
                own.arrays = empty_arrays(job.contents, most_blocks * writer.chunk_rows["case"])
            whole = job.plan.block(task[0].cases.start, task[-1].cases.stop)
            writer.write(task, solve_block(job.plan, job.contents, whole, own.arrays))
            return task

        free_a_large_array()
        with closing(in_order(work, _tasks(list(blocks), most_blocks, workers), workers)) as tasks:
            for task in tasks:
                yield from task

    return run


def _tasks(blocks: list[Block], most_blocks: int, workers: int) -> Iterator[list[Block]]:
    """Runs of adjoining blocks. The last runs are shorter, so that the threads finish together."""
    task: list[Block] = []
    for number, block in enumerate(blocks):
        task.append(block)
        later = len(blocks) - number - 1
        is_full = len(task) >= min(most_blocks, later // workers)
        if is_full or blocks[number + 1].cases.start != block.cases.stop:
            yield task
            task = []
