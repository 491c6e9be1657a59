"""Images' tasks on a Dask cluster whose workers share no folder with this machine."""

import logging
import multiprocessing
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from pathlib import Path
from typing import Any

from distributed import Client, Future, KilledWorker
from joblib import Parallel, ParallelBackendBase, delayed

import core
from core.analysis.parallel import Result
from core.analysis.parcels import FileTask, Task, do_parcel, pack, parcel_size
from core.errors import ClusterError

#: A parcel holds no more of files than this, so a larger file stays here.
PARCEL_BYTES = 64_000_000
CONNECT_SECONDS = 10
#: With no result for so long, the cluster is given up; and it is tried again after so long.
STALL_SECONDS, REST_SECONDS = 300, 60
KILLED = "it kept stopping the cluster's workers; it may be too large for them"

log = logging.getLogger(__name__)


class Cluster:
    """A scheduler at an address such as `tcp://host:8786`."""

    def __init__(self, address: str) -> None:
        self.address = address
        self.threads = 0  #: of all its workers, when it was last asked
        self._client: Client | None = None
        self._rests_until = 0.0

    def connect(self) -> Client:
        """Raises `ClusterError` unless it answers and has a worker."""
        try:
            if self._client is None:
                self._client = Client(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
            self._client.wait_for_workers(1, CONNECT_SECONDS)
            self.threads = sum(self._client.nthreads().values())
        except (OSError, ValueError) as error:
            self.close()
            raise ClusterError(
                f"No Dask scheduler with a worker answers at {self.address} ({error})."
            ) from error
        return self._client

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client, self.threads = None, 0

    def map(
        self, function: Callable[[Task], Result], tasks: Sequence[Task]
    ) -> Iterator[tuple[Task, Result | str]]:
        """Each task that the cluster did, with its result or the cause of its refusal.

        It leaves out large files and, if the cluster fails, all that remain.
        """
        if time.monotonic() < self._rests_until:
            return
        try:
            client = self.connect()
            most = parcel_size(len(tasks), max(self.threads, 1))
            suspects: list[Task] = []
            for parcel, results in self._send(client, function, list(_parcels(tasks, most))):
                if results is None:
                    suspects += parcel
                else:
                    yield from zip(parcel, results, strict=True)
            # One at a time, so that no image is blamed for another's crash.
            for task in suspects:
                ((_, results),) = self._send(client, function, [[task]])
                yield task, results[0] if results else KILLED
        except (Exception, CancelledError) as error:
            cause = "no result came" if isinstance(error, multiprocessing.TimeoutError) else error
            log.warning("This machine takes over from the cluster: %s", cause)
            self.close()
            self._rests_until = time.monotonic() + REST_SECONDS

    def _send(
        self, client: Client, function: Callable[[Task], Result], parcels: list[list[Task]]
    ) -> Iterator[tuple[list[Task], list[Result] | None]]:
        # Told of one thread, joblib would do the work itself.
        parallel = Parallel(
            max(self.threads, 2),
            backend=_Backend(client),
            return_as="generator",
            batch_size=1,
            timeout=STALL_SECONDS,
        )
        # Dask would store arrays on single workers, and lose them with those. Bytes it keeps.
        packed = (pack(function, parcel, contents=True) for parcel in parcels)
        calls = (delayed(do_parcel)(core.__version__, one) for one in packed)
        for parcel, results in zip(parcels, parallel(calls), strict=True):
            yield parcel, results and pickle.loads(results)


class _Backend(ParallelBackendBase):
    """joblib's own backend for Dask waits for ever on a call that keeps killing its workers.

    Here, such a call gives None.
    """

    supports_retrieve_callback = True

    def __init__(self, client: Client) -> None:
        super().__init__(nesting_level=0)
        self.client = client

    def effective_n_jobs(self, n_jobs: int) -> int:
        return n_jobs

    def submit(self, func: Callable[[], Any], callback: Callable[[Future], None]) -> Future:
        future = self.client.submit(func, pure=False)
        future.add_done_callback(callback)
        return future

    def retrieve_result_callback(self, out: Future) -> Any:
        try:
            return out.result()
        except KilledWorker:
            return [None]


def _parcels(tasks: Sequence[Task], most: int) -> Iterator[list[Task]]:
    parcel: list[Task] = []
    files: set[Path] = set()
    for task in filter(_travels, tasks):
        if len(parcel) == most or _bytes(files.union(task.files)) > PARCEL_BYTES:
            yield parcel
            parcel, files = [], set()
        parcel.append(task)
        files.update(task.files)
    if parcel:
        yield parcel


def _travels(task: FileTask) -> bool:
    return not task.large and _bytes(set(task.files)) <= PARCEL_BYTES


def _bytes(files: set[Path]) -> int:
    return sum(file.stat().st_size for file in files)
