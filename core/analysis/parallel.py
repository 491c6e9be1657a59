"""The one parallel map."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from joblib import Parallel, delayed
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

ALL_CORES = -1


def parallel_map(
    function: Callable[[Item], Result], items: Iterable[Item], jobs: int = ALL_CORES
) -> Iterator[Result]:
    """Results in order, as they come, from `jobs` threads in all: BLAS gets none of its own."""
    # Once glibc has freed a block so large, it keeps smaller ones for reuse. Faulting in each
    # image's arrays anew would take a fifth of a network's time.
    bytes(32_000_000)
    with threadpool_limits(1):
        parallel = Parallel(jobs, prefer="threads", return_as="generator", batch_size=1)
        yield from parallel(delayed(function)(item) for item in items)
