"""The same blocks on a Dask cluster. Workers get the feeder and the study as bytes, and need none of their files."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import import_module
from itertools import islice
from pathlib import Path
from socket import gethostname
from typing import Any, TypeVar

from ...package.errors import InputError
from ..database.file.writer import Block, Writer
from . import worker
from .job import Job

try:
    from distributed import Client, KilledWorker, as_completed
except ImportError:
    raise InputError('--scheduler needs Dask. Install the cluster extra: pip install ".[cluster]"') from None

Item = TypeVar("Item")
TASKS_PER_THREAD = 2  # one running, one queued
RECOUNT_S = 2.0


@contextmanager
def connect(address: str) -> Iterator[Client]:
    try:
        client = Client(address, set_as_default=False, direct_to_workers=True)
    except (OSError, ValueError) as error:
        raise InputError(f'no Dask scheduler answers at "{address}": {error}. Expected tcp://HOST:PORT.') from None
    with client:
        yield client


def on_cluster(client: Client, job: Job, folder: Path, workers_write: bool) -> Iterator[int]:
    """Yields counts of cases as they are written: by this process, or with `workers_write` by the workers."""
    # As a task's result, and not scattered, it outlives the worker that holds it.
    recipe = client.submit(tuple, worker.recipe_of(job), pure=False)

    def run(_: Job, writer: Writer, blocks: Iterable[Block]) -> Iterator[Block]:
        for cases, results in _completed(client, worker.solve_cases, recipe, (block.cases for block in blocks)):
            block = job.plan.block(cases.start, cases.stop)
            writer.write([block], results)
            yield block

    try:
        if workers_write:
            parts = enumerate([str(folder)] * len(job.parts))
            yield from (cases for _, cases in _completed(client, worker.write_part, recipe, parts))
        else:
            yield from job.write_part(0, folder, run)
    except (KilledWorker, CancelledError) as error:
        raise ConnectionError(f"the cluster failed ({error})") from error


def _completed(
    client: Client, task: Callable[..., Any], recipe: Any, items: Iterable[Item]
) -> Iterator[tuple[Item, Any]]:
    """Results as they come. A task is sent only when a result has been used, so none pile up anywhere."""
    queue, flying, finished = iter(items), {}, as_completed(loop=client.loop)
    task, window, counted = _remote(task), 0, -math.inf
    try:
        while True:
            if time.monotonic() > counted + RECOUNT_S:  # workers come and go
                threads: Any = client.nthreads()
                window, counted = TASKS_PER_THREAD * sum(threads.values()) + 1, time.monotonic()
            for item in islice(queue, max(0, window - len(flying))):
                future = client.submit(task, recipe, item, pure=False)
                flying[future] = item
                finished.add(future)
            if not flying:
                return
            future: Any = next(finished)
            result = future.result()
            item = flying.pop(future)
            future.release()
            yield item, result
    finally:
        for future in flying:
            future.release()


def _remote(task: Callable[..., Any]) -> Callable[..., Any]:
    """A function that calls `task` on a worker, once it has found that the worker has the same code as this process.

    Dask waits for ever on a task that it cannot unpickle. A function within a function is sent whole, and not by its
    name, so this one arrives even where faultsweep is missing. It must use nothing else of ours.
    """
    module_name, task_name, code_id = task.__module__, task.__name__, worker.CODE_ID

    def faultsweep(*arguments: Any) -> Any:
        remedy = "Install the same faultsweep and h5py on every machine, and restart the workers"
        try:
            module = import_module(module_name)
        except Exception as error:
            raise ConnectionError(f"a worker on {gethostname()} cannot load faultsweep ({error}). {remedy}") from None
        if getattr(module, "CODE_ID", None) != code_id:
            raise ConnectionError(f"a worker on {gethostname()} has another version of faultsweep or of HDF5. {remedy}")
        return getattr(module, task_name)(*arguments)

    return faultsweep
