"""The one parallel map: on this machine's threads, and with a cluster's help."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

from core.errors import ClusterError

if TYPE_CHECKING:
    from core.analysis.cluster import Cluster

ALL_CORES = -1


class FileTask(Protocol):
    @property
    def files(self) -> Sequence[Path]:
        """All that the task reads, the image first."""


Item = TypeVar("Item")
Task = TypeVar("Task", bound=FileTask)
Result = TypeVar("Result")


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int = ALL_CORES
) -> Iterator[Result]:
    """Results in order, as they come, from `jobs` threads in all: BLAS gets none of its own."""
    with threadpool_limits(1):
        parallel = Parallel(jobs, prefer="threads", return_as="generator", batch_size=1)
        yield from parallel(delayed(function)(item) for item in items)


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
    yield from zip(left, parallel_map(function, left, jobs), strict=True)


def cluster_at(address: str) -> "Cluster":
    """Not yet connected. Dask is imported only now, as it is optional and slow to load."""
    if not find_spec("distributed"):
        raise ClusterError("A scheduler needs Dask. Install Microtally with its extra, [cluster].")
    from core.analysis.cluster import Cluster

    return Cluster(address)
