"""An image's job: a pure function of its file and its batch's setup, and storing the result."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, delete, select, update
from sqlalchemy.dialects.sqlite import insert

from core.analysis.pipeline import ImageResult, Setup, analyse_image, result_or_cause
from core.lab.batches import Batch, batch_setup, get_batch
from core.lab.labels import follow_objects
from core.measure.runs import Runs
from core.store import schema
from core.store.database import Store
from core.store.packing import pack_result, unpack_result


@dataclass(frozen=True, eq=False)
class Task:
    job_id: int
    image_id: int
    batch: Batch
    setup: Setup
    file: Path
    file_index: int
    outlines: Runs | None  #: those to keep, when only measures or classes are out of date


def prepare_tasks(store: Store, job_ids: list[int]) -> list[Task]:
    jobs, images, results = schema.jobs, schema.images, schema.results
    query = select(jobs.c.id.label("job_id"), images, results.c.channel, results.c.content)
    query = query.select_from(jobs.join(images).outerjoin(results)).where(jobs.c.id.in_(job_ids))
    with store.reading() as db:
        rows = db.execute(query).all()
    batches = {batch_id: get_batch(store, batch_id) for batch_id in {row.batch_id for row in rows}}
    setups = {batch.id: batch_setup(store, batch) for batch in batches.values()}
    tasks = []
    for row in rows:
        batch, setup = batches[row.batch_id], setups[row.batch_id]
        keep = row.content and row.channel == batch.channel and not setup.crops
        outlines = unpack_result(row.content).mask if keep else None
        file = store.files.path(row.file)
        tasks.append(Task(row.job_id, row.id, batch, setup, file, row.file_index, outlines))
    return tasks


def run_task(task: Task) -> ImageResult | str:
    """The image's result, or the cause of its refusal."""

    def work() -> ImageResult:
        image = task.setup.read(task.file, task.file_index)
        return analyse_image(image, task.setup, task.outlines)

    return result_or_cause(work)


def finish_task(store: Store, task: Task, outcome: ImageResult | str) -> None:
    """Store an outcome, unless its job was cancelled or its batch has changed meanwhile."""
    with store.writing() as db:
        wanted = db.execute(delete(schema.jobs).filter_by(id=task.job_id)).rowcount
        revision = db.scalar(select(schema.batches.c.revision).filter_by(id=task.batch.id))
        if wanted and revision == task.batch.revision:
            store_outcome(db, task.batch, task.image_id, outcome)


def store_outcome(db: Connection, batch: Batch, image_id: int, outcome: ImageResult | str) -> None:
    images = schema.images
    refusal = outcome if isinstance(outcome, str) else None
    changes = {"revision": batch.revision, "refusal": refusal, "version": images.c.version + 1}
    db.execute(update(images).filter_by(id=image_id).values(changes))
    if isinstance(outcome, ImageResult):
        row = {"image_id": image_id, "channel": batch.channel, "content": pack_result(outcome)}
        db.execute(insert(schema.results).values(row).on_conflict_do_update(["image_id"], set_=row))
        if batch.content == "fields":
            follow_objects(db, image_id, outcome.mask)
