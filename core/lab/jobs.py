"""The job queue. Jobs are rows, so they outlive any process, and each is safe to repeat."""

from typing import Any

from sqlalchemy import Connection, Row, case, delete, select, update

from core.errors import Cancelled
from core.lab.analysing import store_outcome
from core.lab.batches import get_batch
from core.store import schema
from core.store.database import Store

MOST_CRASHES = 3
CRASH_MESSAGE = (
    f"it stopped the analysis {MOST_CRASHES} times; it may be too large for this machine"
)

jobs = schema.jobs


def claim(store: Store, kind: str, most: int) -> list[Row[Any]]:
    """Mark the oldest waiting jobs as running. Suspects in a crash come last, and alone."""
    waiting = select(jobs).filter_by(kind=kind, state="queued")
    waiting = waiting.order_by(jobs.c.crashes > 0, jobs.c.id).limit(most)
    with store.reading() as db:
        if not db.execute(waiting).first():
            return []
    with store.writing() as db:
        rows = list(db.execute(waiting))
        rows = [row for row in rows if not row.crashes] or rows[:1]
        db.execute(
            update(jobs).where(jobs.c.id.in_([row.id for row in rows])).values(state="running")
        )
        return rows


def release_running(store: Store, crashed: bool) -> None:
    """Queue again what a dead worker left.

    It may have been killed from outside, so its images only become suspects; see `blame`.
    """
    again = jobs.c.image_id.is_not(None) & (jobs.c.crashes > 0)
    crashes = jobs.c.crashes + case((again, 0), else_=int(crashed))
    with store.writing() as db:
        db.execute(update(jobs).filter_by(state="running").values(state="queued", crashes=crashes))
        _give_up_hopeless(store, db)


def blame(store: Store, job_id: int) -> None:
    """Count a crash against a suspect, which had a process to itself and brought it down."""
    running = update(jobs).filter_by(id=job_id, state="running")
    with store.writing() as db:
        db.execute(running.values(state="queued", crashes=jobs.c.crashes + 1))
        _give_up_hopeless(store, db)


def _give_up_hopeless(store: Store, db: Connection) -> None:
    hopeless = (jobs.c.state == "queued") & (jobs.c.crashes >= MOST_CRASHES)
    for image in db.execute(select(schema.images).join(jobs).where(hopeless)).all():
        store_outcome(db, get_batch(store, image.batch_id), image.id, CRASH_MESSAGE)
    db.execute(delete(jobs).where(hopeless, jobs.c.image_id.is_not(None)))
    message = f"Training failed: {CRASH_MESSAGE}."
    db.execute(update(jobs).where(hopeless).values(state="failed", message=message))


def forget_crashes(store: Store) -> None:
    """For when the whole app has stopped, which suggests that no job was to blame for them."""
    with store.writing() as db:
        db.execute(update(jobs).where(jobs.c.crashes > 0).values(crashes=0))


def report_progress(store: Store, job_id: int, done: float, step: str) -> None:
    """Raises `Cancelled` once the job is no longer wanted."""
    running = update(jobs).filter_by(id=job_id, state="running")
    with store.writing() as db:
        if not db.execute(running.values(progress=done, message=step)).rowcount:
            raise Cancelled


def fail(store: Store, job_id: int, message: str) -> None:
    running = update(jobs).filter_by(id=job_id, state="running")
    with store.writing() as db:
        db.execute(running.values(state="failed", message=message))
