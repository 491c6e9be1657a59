"""Make and undo marks. Each is on disk when the call returns, and safe to send twice."""

import math
from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime

from sqlalchemy import Connection, select, update
from sqlalchemy.dialects.sqlite import insert

from core.analysis.corrections import anchored
from core.analysis.marks import CORRECTIONS, LEAVING, STROKES, Mark
from core.analysis.painting import is_large
from core.errors import MicrotallyError
from core.lab.analysing import finish_task, prepare_tasks, run_task
from core.lab.audit import record_more
from core.lab.batches import analyse_anew
from core.lab.marks import StoredMark
from core.lab.viewing import Field, open_field
from core.store import schema
from core.store.database import Store

MOST_POINTS, FARTHEST_PX, LONGEST_TEXT = 5_000, 2**21, 200


def add_mark(store: Store, image_id: int, mark: StoredMark) -> None:
    """Store a mark, and bring the image's result into line with it."""
    with store.reading() as db:
        if db.scalar(select(schema.marks.c.id).filter_by(token=mark.token)):
            return
    field = open_field(store, image_id)
    row = {"image_id": image_id, "author": store.actor.name, **vars(_checked(mark, field))}
    with store.writing() as db:
        added = db.execute(insert(schema.marks).values(row).on_conflict_do_nothing()).rowcount
        job_id = _outdate(db, image_id, [mark.kind] * added)
        record_more(db, store, "drew on images", field.batch.id, added)
    _analyse_now(store, field, job_id)


def undo_marks(store: Store, image_id: int, tokens: Sequence[str]) -> None:
    """Take marks back. Their rows stay, so one that is sent again stays undone."""
    marks, field = schema.marks, open_field(store, image_id)
    chosen = update(marks).filter_by(image_id=image_id, undone_at=None)
    undone = chosen.where(marks.c.token.in_(tokens)).values(undone_at=datetime.now(UTC))
    with store.writing() as db:
        job_id = _outdate(db, image_id, db.scalars(undone.returning(marks.c.kind)).all())
    _analyse_now(store, field, job_id)


def _checked(mark: StoredMark, field: Field) -> Mark:
    mark = replace(mark, text=" ".join(mark.text.split()), anchors=())
    if field.batch.content != "fields" and mark.kind != "leave field":
        raise MicrotallyError("A file that shows one object can only be left out as a whole.")
    numbers = [mark.radius_px, *(value for point in mark.points for value in point)]
    if not (
        (mark.kind != "leave field") <= len(mark.points) <= MOST_POINTS
        and all(math.isfinite(value) and abs(value) < FARTHEST_PX for value in numbers)
    ):
        raise MicrotallyError(f"A mark needs 1 to {MOST_POINTS:,} points on or near its image.")
    if len(mark.text) > LONGEST_TEXT or (mark.kind in (*LEAVING, "sample") and not mark.text):
        wanted = "A sample needs a name" if mark.kind == "sample" else "Give a reason"
        raise MicrotallyError(f"{wanted} of 1 to {LONGEST_TEXT} characters.")
    # Reading the file here keeps strokes off one that would spoil every later lesson.
    if mark.kind in STROKES and field.image:
        return mark
    if field.result is None:
        raise MicrotallyError("This image has not been analysed, so there is nothing to correct.")
    return anchored(mark, field.result.mask)


def _outdate(db: Connection, image_id: int, kinds: Sequence[str]) -> int | None:
    """Queue the image if marks of these kinds change its result. Returns the job's id."""
    return analyse_anew(db, image_id) if set(kinds) & {*CORRECTIONS, *LEAVING} else None


def _analyse_now(store: Store, field: Field, job_id: int | None) -> None:
    """Do a small image's job here, as the worker may have a thousand others before it."""
    if job_id and field.result and not is_large(field.result.mask.shape):
        for task in prepare_tasks(store, [job_id]):
            finish_task(store, task, run_task(task))
