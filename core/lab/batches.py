"""Batches: create them, change how they are analysed, watch and stop the analysis."""

from dataclasses import asdict, dataclass, fields, replace
from datetime import datetime
from typing import Any, Literal

import msgspec
from sqlalchemy import Connection, Row, delete, func, insert, literal, select, update

from core.analysis.naming import ALL_ONE, BY_FOLDER
from core.analysis.pipeline import Setup
from core.analysis.sample_table import SampleTable
from core.analysis.setups import model_channels
from core.assays import ASSAY_NAMES, get_assay
from core.errors import MicrotallyError
from core.lab.models import default_classifier, get_model, named_classifier
from core.lab.segmenters import default_segmenter, open_segmenter
from core.store import schema
from core.store.database import Store

#: Sorted crops lie in one folder per class, and are labelled by it.
Content = Literal["fields", "crops", "sorted crops"]


@dataclass(frozen=True)
class Settings:
    """What the user says about a new batch."""

    name: str
    assay: str
    content: Content = "fields"
    um_per_px: float | None = None
    channel: str | None = None
    class_channel: str | None = None
    colours: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Batch(Settings):
    id: int
    created_at: datetime
    sample_rule: str
    sample_table: SampleTable
    compare: tuple[str, ...]
    protocol_id: int | None
    roles: dict[str, str]  #: by class id, where they differ from the usual
    classifier_id: int | None
    segmenter_id: int | None
    truth: dict[str, float] | None
    groups_file: str | None
    revision: int


@dataclass(frozen=True)
class BatchState:
    """Numbers of images. Those neither `finished` nor `queued` were cancelled."""

    images: int = 0
    finished: int = 0
    refused: int = 0
    queued: int = 0

    @property
    def stopped(self) -> bool:
        return self.finished < self.images and not self.queued


def create_batch(store: Store, settings: Settings, **values: Any) -> int:
    """An empty batch with the assay's default models, unless `values` say otherwise."""
    if settings.assay not in ASSAY_NAMES:
        raise MicrotallyError(f"There is no assay “{settings.assay}”.")
    store.check_role()
    _check_imaging(settings)
    # A lab's segmenter knows its own microscope, not an example's generated fields.
    taught = settings.content == "fields" and "truth" not in values
    row = {
        **asdict(settings),
        "name": settings.name.strip() or "Unnamed batch",
        "sample_rule": ALL_ONE if settings.content == "sorted crops" else BY_FOLDER,
        "classifier_id": default_classifier(store, settings.assay),
        "segmenter_id": default_segmenter(store, settings.assay) if taught else None,
        "roles": {},
        **values,
    }
    row |= _model_channels(store, row)
    with store.writing() as db:
        return db.scalars(insert(schema.batches).values(row).returning(schema.batches.c.id)).one()


def list_batches(store: Store, assay: str | None = None, deleted: bool = False) -> list[Batch]:
    """Newest first: those in use, or those in the bin."""
    table = schema.batches
    query = (
        select(table).where(table.c.deleted_at.is_not(None) == deleted).order_by(table.c.id.desc())
    )
    with store.reading() as db:
        return [_record(row) for row in db.execute(query) if assay in (None, row.assay)]


def last_settings(store: Store, assay: str | None = None) -> Settings:
    """Those of the latest batch of real images, to offer for the next."""
    real = (
        b for b in list_batches(store, assay) if b.truth is None and b.content != "sorted crops"
    )
    return next(real, Settings("", assay or ASSAY_NAMES[0]))


def get_batch(store: Store, batch_id: int) -> Batch:
    with store.reading() as db:
        row = db.execute(select(schema.batches).filter_by(id=batch_id)).one_or_none()
    if row is None:
        raise MicrotallyError(f"There is no batch {batch_id}.")
    return _record(row)


def batch_setup(store: Store, batch: Batch) -> Setup:
    """How a batch's images are analysed. The classifier has the lab's class names and roles."""
    classifier, starter = None, False
    if batch.classifier_id:
        stored = get_model(store, batch.classifier_id)
        classifier = named_classifier(store, stored, batch.id)
        starter = stored.source == "starter"
    return Setup(
        get_assay(batch.assay),
        classifier,
        open_segmenter(get_model(store, batch.segmenter_id)) if batch.segmenter_id else None,
        crops=batch.content != "fields",
        um_per_px=batch.um_per_px,
        channel=batch.channel,
        class_channel=batch.class_channel,
        colours=batch.colours,
        allow_grey=starter,
    )


def batch_states(store: Store, batch_id: int | None = None) -> dict[int, BatchState]:
    """The state of every batch that has images, or of the one named, by id."""
    images, batches, jobs = schema.images, schema.batches, schema.jobs
    finished = images.c.revision == batches.c.revision
    query = (
        select(
            batches.c.id,
            func.count(),
            func.count().filter(finished),
            func.count().filter(finished, images.c.refusal.is_not(None)),
            func.count().filter(select(jobs.c.id).filter_by(image_id=images.c.id).exists()),
        )
        .join_from(images, batches)
        .group_by(batches.c.id)
    )
    with store.reading() as db:
        rows = db.execute(query.where(batches.c.id == batch_id) if batch_id else query)
        return {row[0]: BatchState(*row[1:]) for row in rows}


def batch_state(store: Store, batch_id: int) -> BatchState:
    return batch_states(store, batch_id).get(batch_id, BatchState())


def reanalyse(store: Store, batch_id: int, **changes: Any) -> None:
    """Analyse a batch again with other models, channels or another pixel size.

    Outlines are kept unless what they were found from changes; labels and marks always are.
    """
    imaging = {name: changes[name] for name in ("um_per_px", "colours") if name in changes}
    batch = get_batch(store, batch_id)
    _check_imaging(replace(batch, **imaging))
    if changes.keys() & {"classifier_id", "segmenter_id"}:
        changes |= _model_channels(store, vars(batch) | changes)
    table = schema.batches
    with store.writing() as db:
        db.execute(
            update(table).filter_by(id=batch_id).values(revision=table.c.revision + 1, **changes)
        )
        queue_outdated(db, batch_id)


def cancel_analysis(store: Store, batch_id: int) -> None:
    of_batch = select(schema.images.c.id).filter_by(batch_id=batch_id)
    with store.writing() as db:
        db.execute(delete(schema.jobs).where(schema.jobs.c.image_id.in_(of_batch)))


def resume_analysis(store: Store, batch_id: int) -> None:
    with store.writing() as db:
        queue_outdated(db, batch_id)


def analyse_anew(db: Connection, image_id: int) -> int:
    """Outdate one image's result and queue it. Returns the job's id."""
    jobs = schema.jobs
    db.execute(update(schema.images).filter_by(id=image_id).values(revision=0))
    # A job under way began too early; without its row, its result is dropped.
    db.execute(delete(jobs).filter_by(image_id=image_id))
    added = insert(jobs).values(kind="analyse", image_id=image_id)
    return db.scalars(added.returning(jobs.c.id)).one()


def queue_outdated(db: Connection, batch_id: int) -> None:
    """Give a job to each image that has neither an up-to-date result nor a job waiting."""
    images, jobs = schema.images, schema.jobs
    waiting = select(jobs.c.id).filter_by(image_id=images.c.id, state="queued").exists()
    outdated = (
        select(literal("analyse"), images.c.id)
        .join_from(images, schema.batches)
        .where(images.c.batch_id == batch_id, images.c.revision != schema.batches.c.revision)
        .where(~waiting)
    )
    db.execute(insert(jobs).from_select(["kind", "image_id"], outdated))


def _model_channels(store: Store, row: dict[str, Any]) -> dict[str, Any]:
    classifier, segmenter = row["classifier_id"], row["segmenter_id"]
    return model_channels(
        row,
        named_classifier(store, get_model(store, classifier)) if classifier else None,
        open_segmenter(get_model(store, segmenter)) if segmenter else None,
    )


def _check_imaging(settings: Settings) -> None:
    Setup(get_assay(settings.assay), um_per_px=settings.um_per_px, colours=settings.colours)


def _record(row: Row[Any]) -> Batch:
    values = {field.name: getattr(row, field.name) for field in fields(Batch)}
    values |= {name: tuple(values[name]) for name in ("colours", "compare")}
    values["sample_table"] = msgspec.convert(row.sample_table, SampleTable)
    return Batch(**values)
