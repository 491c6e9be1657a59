"""What a batch's strokes teach: the instant segmenter behind the preview, and the careful one."""

import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from cachetools import LRUCache, cached
from sqlalchemy import insert, select, update

from core.analysis.marks import STROKES, Mark
from core.analysis.painting import find_within, painted_lesson, warm_up_brush
from core.analysis.segmenters import SegmenterModel, dump_segmenter, train_segmenter
from core.errors import MicrotallyError
from core.imaging.display import Box
from core.lab.audit import record
from core.lab.batches import Batch, get_batch
from core.lab.marks import batch_marks, read_marks
from core.lab.segmenters import add_segmenter
from core.lab.training import Training
from core.lab.viewing import Field, open_field
from core.measure.runs import Runs
from core.records import Progress, no_progress
from core.segment.taught import INSTANT, Lesson
from core.segment.taught.training import check_lessons
from core.store import schema
from core.store.database import Store

CAREFUL = "unet"
TEACH = "teach"


@dataclass(frozen=True)
class _Painting:
    """A batch's strokes at one moment. A token's mark never changes, so this can key a cache."""

    store: Store
    batch: Batch
    tokens: tuple[str, ...]

    @classmethod
    def of(cls, store: Store, batch: Batch) -> "_Painting":
        strokes = batch_marks(store, batch.id, STROKES).values()
        return cls(store, batch, tuple(mark.token for marks in strokes for mark in marks))

    def __hash__(self) -> int:
        return hash(self.tokens)

    def lessons(self) -> list[Lesson]:
        with self.store.reading() as db:
            strokes: Mapping[int, Sequence[Mark]] = read_marks(
                db, schema.marks.c.token.in_(self.tokens)
            )
        return [
            painted_lesson(open_field(self.store, image_id).image, marks)
            for image_id, marks in strokes.items()
            if any(mark.kind != "erase" for mark in marks)
        ]

    def teach(self, method: str, progress: Progress = no_progress) -> SegmenterModel:
        origin = f"Strokes in “{self.batch.name}”"
        model = train_segmenter(self.batch.assay, self.lessons(), origin, method, progress=progress)
        return replace(model, card=replace(model.card, channel=self.batch.channel))


def preview(store: Store, field: Field, box: Box) -> Runs:
    """What the instant segmenter finds in a box. `TrainingError` says which stroke is missing."""
    return _found(_Painting.of(store, field.batch), field.id, box)


def save_instant(store: Store, batch_id: int) -> int:
    """Keep the segmenter behind the preview as a version, and return its id."""
    batch = get_batch(store, batch_id)
    file = store.files.add(dump_segmenter(_instant(_Painting.of(store, batch))))
    with store.writing() as db:
        record(db, store, "trained", batch_id, "a segmenter")
        return add_segmenter(db, batch.assay, file, "trained")


def start_careful(store: Store, batch_id: int) -> int:
    """Queue the careful segmenter on the strokes as they are now, or say at once what they lack."""
    painting = _Painting.of(store, get_batch(store, batch_id))
    check_lessons(painting.lessons())
    if (job := latest_careful(store, batch_id)) and job.under_way:
        raise MicrotallyError("A careful segmenter is being trained already. Wait, or cancel it.")
    order = {"batch": batch_id, "tokens": painting.tokens}
    added = insert(schema.jobs).values(kind=TEACH, assay=painting.batch.assay, order=order)
    with store.writing() as db:
        record(db, store, "trained", batch_id, "a careful segmenter")
        return db.scalars(added.returning(schema.jobs.c.id)).one()


def latest_careful(store: Store, batch_id: int) -> Training | None:
    jobs = schema.jobs.c
    query = select(jobs.id, jobs.state, jobs.progress, jobs.message, jobs.model_id)
    query = query.where(jobs.kind == TEACH, jobs.order["batch"].as_integer() == batch_id)
    with store.reading() as db:
        row = db.execute(query.order_by(jobs.id.desc())).first()
    return Training(*row) if row else None


def run_careful(
    store: Store, job_id: int, batch: int, tokens: list[str], progress: Progress
) -> None:
    """Do such a job. Its version appears in the transaction that ends it, unless cancelled."""
    painting = _Painting(store, get_batch(store, batch), tuple(tokens))
    file = store.files.add(dump_segmenter(painting.teach(CAREFUL, progress)))
    job = update(schema.jobs).filter_by(id=job_id)
    done = job.filter_by(state="running").values(state="done", progress=1.0, message="")
    with store.writing() as db:
        if db.execute(done).rowcount:
            model_id = add_segmenter(db, painting.batch.assay, file, "trained")
            db.execute(job.values(model_id=model_id))


@cache
def ready_brush() -> None:
    """Load the kernels in the background, once, while the user is still looking."""
    threading.Thread(target=warm_up_brush, daemon=True).start()


@cached(LRUCache(8), condition=threading.Condition())
def _instant(painting: _Painting) -> SegmenterModel:
    return painting.teach(INSTANT)


@cached(LRUCache(16), condition=threading.Condition())
def _found(painting: _Painting, image_id: int, box: Box) -> Runs:
    image = open_field(painting.store, image_id).image
    return find_within(_instant(painting).segmenter, image, box)
