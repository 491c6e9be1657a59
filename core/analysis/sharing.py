"""Sharing images' tasks out: to threads, to further processes, and to a cluster."""

import atexit
import gc
import logging
import os
import pickle
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING

from joblib import effective_n_jobs
from joblib.externals.loky import BrokenProcessPool, get_reusable_executor

import core
from core.analysis.parallel import ALL_CORES, Result, parallel_map
from core.analysis.parcels import Task, do_parcel, pack, parcel_size
from core.errors import ClusterError

if TYPE_CHECKING:
    from core.analysis.cluster import Cluster

#: Threads wait for each other's Python between kernels, and processes do not. From so many images
#: on, that repays the seconds which a process takes to start.
MANY_TASKS = 200
#: Each holds its own libraries, about 300 MB, and ends after so long with no work.
MOST_PROCESSES, IDLE_SECONDS = 3, 20

log = logging.getLogger(__name__)


def shared_map(
    function: Callable[[Task], Result | str],
    tasks: Sequence[Task],
    jobs: int = ALL_CORES,
    cluster: "Cluster | None" = None,
) -> Iterator[tuple[Task, Result | str]]:
    """Every task with its outcome, in any order. What a `cluster` leaves is done here."""
    left = dict.fromkeys(tasks)
    for task, outcome in cluster.map(function, tasks) if cluster else ():
        del left[task]
        yield task, outcome
    cores = effective_n_jobs(jobs)
    share = _with_processes if cores > 1 and len(left) >= MANY_TASKS else parallel_map
    yield from zip(left, share(function, list(left), cores), strict=True)


def isolated(function: Callable[[Task], Result], task: Task) -> Result | None:
    """A task's outcome from another process, or None if that process died of it."""
    with suppress(BrokenProcessPool):
        return _in_process(function, [task], 1)[0]
    return None


def cluster_at(address: str) -> "Cluster":
    """Not yet connected. Dask is imported only now, as it is optional and slow to load."""
    if not find_spec("distributed"):
        raise ClusterError("A scheduler needs Dask. Install Microtally with its extra, [cluster].")
    from core.analysis.cluster import Cluster

    return Cluster(address)


def _with_processes(
    function: Callable[[Task], Result], tasks: list[Task], cores: int
) -> Iterator[Result]:
    """As `parallel_map`, but all threads save one hand their work to a process of their own."""
    count, size = min(cores - 1, MOST_PROCESSES), parcel_size(len(tasks), cores)
    free = threading.Semaphore(count)

    def do(parcel: list[Task]) -> list[Result]:
        if not any(task.large for task in parcel) and free.acquire(blocking=False):
            try:
                results = _in_process(function, parcel, count)
            except Exception as error:  # That process's turn is not given back.
                log.warning("A thread takes over from another process: %s", error)
            else:
                free.release()
                return results
        return list(map(function, parcel))

    parcels = (tasks[start : start + size] for start in range(0, len(tasks), size))
    return chain.from_iterable(parallel_map(do, parcels, cores))


def _in_process(function: Callable[[Task], Result], parcel: list[Task], count: int) -> list[Result]:
    """Done by one of a pool of `count` processes."""
    processes = get_reusable_executor(
        count, timeout=IDLE_SECONDS, initializer=_start, initargs=(os.getpid(), gc.get_threshold())
    )
    packed = pack(function, parcel, contents=False)
    return pickle.loads(processes.submit(do_parcel, core.__version__, packed).result())


def _start(parent: int, thresholds: tuple[int, ...]) -> None:
    def end_with_parent() -> None:
        while os.getppid() == parent:
            time.sleep(1)
        os._exit(0)

    threading.Thread(target=end_with_parent, daemon=True).start()
    gc.set_threshold(*thresholds)
    atexit.register(gc.freeze)
