"""Keep a job worker alive for as long as the app runs."""

import os
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import core
from core.errors import StoreError
from core.lab import jobs
from core.lab.worker import STORE_TROUBLE
from core.store.database import Store

RESTART_SECONDS = 1.0
WATCH_SECONDS = 0.2


@contextmanager
def running_worker(store: Store) -> Iterator[None]:
    stop = threading.Event()
    supervisor = threading.Thread(target=_supervise, args=(store, stop), daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.set()
        supervisor.join()


def _supervise(store: Store, stop: threading.Event) -> None:
    with suppress(StoreError):
        jobs.forget_crashes(store)
    while not stop.is_set():
        with subprocess.Popen(
            [sys.executable, "-m", "core.lab.worker", store.folder.resolve()],
            stdin=subprocess.PIPE,
            cwd=Path(core.__file__).parent.parent,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            # Ctrl-C is for the app; reaching the worker too, it would count as a crash.
            start_new_session=True,
        ) as worker:
            while worker.poll() is None:
                if stop.wait(WATCH_SECONDS):
                    worker.kill()
                    return
        with suppress(StoreError):  # On a full disk, the next worker releases them.
            jobs.release_running(store, crashed=worker.returncode != STORE_TROUBLE)
        stop.wait(RESTART_SECONDS)
