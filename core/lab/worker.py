"""The process that does the jobs: images in one lane, training in another."""

import logging
import os
import sys
import threading
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from filelock import FileLock
from joblib import cpu_count

from core.analysis.sharing import cluster_at, isolated, shared_map
from core.errors import Cancelled, MicrotallyError, StoreError
from core.lab import jobs
from core.lab.analysing import finish_task, prepare_tasks, run_task
from core.lab.batches import batch_state
from core.lab.brush import TEACH, run_careful
from core.lab.set_up import compile_once
from core.lab.training import run_training
from core.locations import SCHEDULER_VARIABLE
from core.store.database import Store

if TYPE_CHECKING:
    from core.analysis.cluster import Cluster

IDLE_SECONDS = 0.1
PROGRESS_SECONDS = 0.3
IMAGES_PER_CORE = 16
#: The exit status when the database cannot be written, which is no job's fault.
STORE_TROUBLE = 75
#: The app, which people are waiting on, comes first.
NICENESS = 5

log = logging.getLogger(__name__)


def analyse_next(store: Store, cluster: "Cluster | None" = None) -> bool:
    """Analyse some waiting images. False if there were none."""
    cores = max(cpu_count(), cluster.threads if cluster else 0)
    if not (claimed := jobs.claim(store, "analyse", IMAGES_PER_CORE * cores)):
        return False
    tasks = prepare_tasks(store, [job.id for job in claimed])
    if claimed[0].crashes:
        for suspect in tasks:
            if (outcome := isolated(run_task, suspect)) is None:
                jobs.blame(store, suspect.job_id)
            else:
                finish_task(store, suspect, outcome)
    else:
        for task, outcome in shared_map(run_task, tasks, cluster=cluster):
            finish_task(store, task, outcome)
    return True


def train_next(store: Store) -> bool:
    """Do one waiting training job, for a classifier or a segmenter. False if there was none."""
    if not (claimed := jobs.claim(store, "train", 1) or jobs.claim(store, TEACH, 1)):
        return False
    job, told = claimed[0], 0.0

    def progress(done: float, step: str) -> None:
        nonlocal told
        if time.monotonic() > told + PROGRESS_SECONDS:
            told = time.monotonic()
            jobs.report_progress(store, job.id, done, step)

    try:
        if job.kind == TEACH:
            run_careful(store, job.id, progress=progress, **job.order)
            return True
        while any(batch_state(store, batch_id).queued for batch_id in job.order["batches"]):
            progress(0, "Waiting for the images to be analysed")
            time.sleep(IDLE_SECONDS)
        run_training(store, job.id, job.assay, progress=progress, **job.order)
    except Cancelled:
        pass
    except MicrotallyError as error:
        jobs.fail(store, job.id, str(error))
    except Exception as error:
        log.exception("Training job %s failed", job.id)
        jobs.fail(store, job.id, f"Training failed ({type(error).__name__}: {error}).")
    return True


def _lane(store: Store, step: Callable[[Store], bool]) -> None:
    """Work for ever. If that fails, the process ends and its supervisor starts another."""
    try:
        while True:
            if not step(store):
                time.sleep(IDLE_SECONDS)
    except BaseException as error:
        log.exception("The worker stopped")
        os._exit(STORE_TROUBLE if isinstance(error, StoreError) else 1)


def _work(folder: Path) -> None:
    # One worker per data folder: a second app's waits here, and takes over if the first dies.
    with FileLock(folder / "worker.lock"):
        store = Store(folder)
        jobs.release_running(store, crashed=False)
        store.files.sweep()
        threading.Thread(target=_lane, args=(store, train_next), daemon=True).start()
        threading.Thread(target=compile_once, daemon=True).start()
        address = os.environ.get(SCHEDULER_VARIABLE)
        _lane(store, partial(analyse_next, cluster=cluster_at(address) if address else None))


def _end_with_the_app() -> None:
    sys.stdin.read()  # returns when the app, which holds the other end, is gone
    os._exit(0)


if __name__ == "__main__":
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    threading.Thread(target=_end_with_the_app, daemon=True).start()
    _work(Path(sys.argv[1]))
