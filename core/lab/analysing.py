"""An image's job: a pure function of its file, its marks and its setup; and storing the result."""

import io
import json
import threading
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from sqlalchemy import Connection, Row, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from core.analysis.corrections import corrected
from core.analysis.drawn_regions import with_left_out
from core.analysis.folder import MOST_THREADS
from core.analysis.marks import Mark
from core.analysis.pipeline import ImageResult, Setup, analyse_image, find_outlines, result_or_cause
from core.errors import ImageError
from core.imaging.files import open_scenes
from core.lab.batches import Batch, batch_setup, get_batch
from core.lab.image_files import ImageFile
from core.lab.labels import follow_objects
from core.lab.marks import image_marks
from core.measure.runs import Runs
from core.store import schema
from core.store.database import Store
from core.store.packing import pack_result, unpack_result

# Each large image takes a gigabyte or so, so only one is worked on at a time.
_large_image = threading.Lock()


@dataclass(frozen=True, eq=False)
class Task:
    job_id: int
    image_id: int
    batch: Batch
    setup: Setup
    file: ImageFile
    outlines: Runs | None  #: the segmenter's, if they are still up to date
    outlined_from: str  #: all that the segmenter's outlines depend on
    marks: Sequence[Mark]

    @property
    def files(self) -> list[Path]:
        return [self.file.path, *dict(self.file.parts).values()]

    @property
    def large(self) -> bool:
        with suppress(ImageError), open_scenes(self.file.path) as scenes:
            return any(scene.large for scene in scenes)
        return False


@dataclass(frozen=True, eq=False)
class Analysed:
    result: ImageResult
    outlined_from: str
    uncorrected: Runs | None  #: the segmenter's outlines, if the result has others


def prepare_tasks(store: Store, job_ids: list[int]) -> list[Task]:
    jobs, images, results = schema.jobs, schema.images, schema.results
    query = select(jobs.c.id.label("job_id"), images, results)
    query = query.select_from(jobs.join(images).outerjoin(results)).where(jobs.c.id.in_(job_ids))
    with store.reading() as db:
        rows = db.execute(query).all()
        marks = {row.id: image_marks(db, row.id) for row in rows}
    batches = {batch_id: get_batch(store, batch_id) for batch_id in {row.batch_id for row in rows}}
    setups = {batch.id: batch_setup(store, batch) for batch in batches.values()}
    tasks = []
    for row in rows:
        batch, setup = batches[row.batch_id], setups[row.batch_id]
        file = ImageFile.of(store, row)
        source = _outlined_from(batch, file)
        outlines = _uncorrected(row) if row.outlined_from == source and not setup.crops else None
        tasks.append(Task(row.job_id, row.id, batch, setup, file, outlines, source, marks[row.id]))
    return tasks


def _outlined_from(batch: Batch, file: ImageFile) -> str:
    # A taught segmenter allows for the pixel size.
    taught = batch.segmenter_id and (batch.segmenter_id, batch.um_per_px)
    return json.dumps([file.content, batch.channel, batch.colours, taught])


def _uncorrected(row: Row[Any]) -> Runs:
    mask = unpack_result(row.content).mask
    return Runs(mask.shape, np.load(io.BytesIO(row.uncorrected))) if row.uncorrected else mask


def run_task(task: Task) -> Analysed | str:
    """The image's result, or the cause of its refusal."""
    found = outlines = None

    def work() -> ImageResult:
        nonlocal found, outlines
        image = task.file.read(task.setup)
        threads = MOST_THREADS if image.large else 1
        with _large_image if image.large else nullcontext():
            if not task.setup.crops:
                found = task.outlines or find_outlines(image, task.setup, threads=threads)
                outlines = corrected(found, task.marks)
            return with_left_out(analyse_image(image, task.setup, outlines, threads), task.marks)

    result = result_or_cause(work)
    if isinstance(result, str):
        return result
    return Analysed(result, task.outlined_from, None if outlines is found else found)


def finish_task(store: Store, task: Task, outcome: Analysed | str) -> None:
    """Store an outcome, unless its job was cancelled or its batch has changed meanwhile."""
    with store.writing() as db:
        wanted = db.execute(delete(schema.jobs).filter_by(id=task.job_id)).rowcount
        revision = db.scalar(select(schema.batches.c.revision).filter_by(id=task.batch.id))
        if wanted and revision == task.batch.revision:
            store_outcome(db, task.batch, task.image_id, outcome)


def store_outcome(db: Connection, batch: Batch, image_id: int, outcome: Analysed | str) -> None:
    images = schema.images
    refusal = outcome if isinstance(outcome, str) else None
    changes = {"revision": batch.revision, "refusal": refusal, "version": images.c.version + 1}
    db.execute(update(images).filter_by(id=image_id).values(changes))
    if isinstance(outcome, Analysed):
        uncorrected = io.BytesIO()
        if outcome.uncorrected:
            np.save(uncorrected, outcome.uncorrected.table)
        row = {
            "image_id": image_id,
            "outlined_from": outcome.outlined_from,
            "uncorrected": uncorrected.getvalue() or None,
            "content": pack_result(outcome.result),
        }
        db.execute(insert(schema.results).values(row).on_conflict_do_update(["image_id"], set_=row))
        if batch.content == "fields":
            follow_objects(db, image_id, outcome.result.mask)
