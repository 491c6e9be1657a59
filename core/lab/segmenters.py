"""A lab's segmenters: versions that never change. With none chosen, the untrained one works."""

from functools import lru_cache
from pathlib import Path

from sqlalchemy import Connection, select, update

from core.analysis.segmenters import SegmenterModel
from core.analysis.setups import read_segmenter
from core.assays import get_assay
from core.errors import ModelError
from core.lab.models import Source, StoredModel, get_model, insert_model, list_models
from core.store import schema
from core.store.database import Store

SEGMENTER = "segmenter"


def list_segmenters(store: Store, assay: str) -> list[StoredModel]:
    """Newest first."""
    return list_models(store, assay, SEGMENTER)


def open_segmenter(stored: StoredModel) -> SegmenterModel:
    return _read(stored.path, stored.assay)


def segmenter_name(store: Store, model_id: int | None) -> str:
    """Empty for the untrained one."""
    return get_model(store, model_id).name if model_id else ""


def default_segmenter(store: Store, assay: str) -> int | None:
    return next((one.id for one in list_segmenters(store, assay) if one.is_default), None)


def set_default_segmenter(store: Store, assay: str, model_id: int | None) -> None:
    """Choose the segmenter of new batches; None is the untrained one."""
    peers = update(schema.models).filter_by(assay=assay, kind=SEGMENTER)
    with store.writing() as db:
        db.execute(peers.values(is_default=schema.models.c.id == (model_id or 0)))


def import_segmenter(store: Store, assay: str, name: str, content: bytes) -> int:
    try:
        read_segmenter(content, get_assay(assay))
    except ModelError as error:
        raise ModelError(f"{name} cannot be used: {error}.") from error
    file = store.files.add(content)
    with store.writing() as db:
        return add_segmenter(db, assay, file, "imported")


def add_segmenter(db: Connection, assay: str, file: str, source: Source) -> int:
    """The id of the version with this stored file, which is a new one unless the assay has it."""
    known = db.scalar(select(schema.models.c.id).filter_by(assay=assay, file=file))
    return known or insert_model(db, assay, SEGMENTER, source, file=file, class_ids=[])


@lru_cache(maxsize=32)
def _read(path: Path, assay: str) -> SegmenterModel:
    return read_segmenter(path.read_bytes(), get_assay(assay))
