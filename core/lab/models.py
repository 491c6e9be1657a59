"""A lab's classifiers: versions that never change, one of them the default."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from sqlalchemy import Connection, Row, func, insert, select, update

from core.analysis.model import Model, read_model
from core.analysis.shipped import starter_path
from core.analysis.warm_up import try_model
from core.assays import get_assay
from core.errors import ModelError
from core.lab.audit import record
from core.lab.classes import find_or_add_class, list_classes
from core.records import ROLES, ObjectClass
from core.store import schema
from core.store.actors import Actor
from core.store.database import Store

Source = Literal["starter", "example", "trained", "imported"]
CLASSIFIER = "classifier"


@dataclass(frozen=True)
class StoredModel:
    id: int
    assay: str
    source: Source
    version: int | None
    created_at: datetime
    path: Path
    class_ids: tuple[int, ...]
    is_default: bool

    @property
    def name(self) -> str:
        if self.version is None:
            return self.source.capitalize()
        return f"Version {self.version}" + (" (imported)" if self.source == "imported" else "")


def list_models(store: Store, assay: str, kind: str = CLASSIFIER) -> list[StoredModel]:
    """Newest first."""
    query = select(schema.models).filter_by(assay=assay, kind=kind)
    with store.reading() as db:
        return [
            _record(store, row) for row in db.execute(query.order_by(schema.models.c.id.desc()))
        ]


def get_model(store: Store, model_id: int) -> StoredModel:
    with store.reading() as db:
        return _record(store, db.execute(select(schema.models).filter_by(id=model_id)).one())


@lru_cache(maxsize=32)
def load_classifier(path: Path, assay: str) -> Model:
    return read_model(path.read_bytes(), get_assay(assay))


def named_classifier(store: Store, stored: StoredModel, batch_id: int | None = None) -> Model:
    """A classifier under the lab's present class names, with the roles of a batch or the usual."""
    classes = list_classes(store, stored.assay, batch_id)
    named = [classes[class_id].plain for class_id in stored.class_ids]
    return load_classifier(stored.path, stored.assay).with_classes(named)


def export_classifier(
    store: Store, stored: StoredModel, roles: Mapping[str, Any] | None = None
) -> bytes:
    """The model's file, under its classes' present names and roles, or `roles` by class id."""
    original = load_classifier(stored.path, stored.assay)
    named = original if stored.source == "example" else named_classifier(store, stored)
    classes = tuple(
        replace(kind, role=(roles or {}).get(str(class_id), kind.role))
        for class_id, kind in zip(stored.class_ids, named.card.classes, strict=True)
    )
    unchanged = classes == original.card.classes
    return stored.path.read_bytes() if unchanged else original.with_classes(classes).to_bytes()


def default_classifier(store: Store, assay: str) -> int | None:
    """The classifier that new batches get: the lab's choice, or else the starter, if any."""
    for model in list_models(store, assay):
        if model.is_default:
            return model.id
    if not (starter := starter_path(get_assay(assay))).exists():
        return None
    # The starter comes with the program, so it is stored whoever first looks at it.
    return add_classifier(store.used_by(Actor()), assay, starter.read_bytes(), "starter")


def make_default(store: Store, model_id: int) -> None:
    table = schema.models
    with store.writing() as db:
        model = db.execute(select(table).filter_by(id=model_id)).one()
        peers = update(table).filter_by(assay=model.assay, kind=model.kind)
        db.execute(peers.values(is_default=table.c.id == model_id))
        record(db, store, "chose the default", None, f"{model.assay}: {_record(store, model).name}")


def import_classifier(store: Store, assay: str, name: str, content: bytes) -> int:
    """Add a model file that someone made elsewhere, once it has been seen to work."""
    try:
        try_model(get_assay(assay), read_model(content, get_assay(assay)))
    except ModelError as error:
        raise ModelError(f"{name} cannot be used: {error}.") from error
    return add_classifier(store, assay, content, "imported")


def add_classifier(store: Store, assay: str, content: bytes, source: Source) -> int:
    """Store a model file, unless the lab has it already, matching its classes by name."""
    known = select(schema.models.c.id).filter_by(file=hashlib.sha256(content).hexdigest())
    with store.reading() as db:
        if model_id := db.scalar(known):
            return model_id
    store.check_role()
    file = store.files.add(content)
    card = load_classifier(store.files.path(file), assay).card
    with store.writing() as db:
        if model_id := db.scalar(known):
            return model_id
        if source == "imported":
            record(db, store, "imported a classifier", None, assay)
        found: dict[ObjectClass, int] = {}
        # New classes get their keys in the gallery in this order.
        for kind in sorted(card.classes, key=lambda kind: ROLES.index(kind.role)):
            found[kind] = find_or_add_class(db, assay, kind, taken=list(found.values()))
        class_ids = [found[kind] for kind in card.classes]
        return insert_model(db, assay, CLASSIFIER, source, file=file, class_ids=class_ids)


def insert_model(db: Connection, assay: str, kind: str, source: Source, **values: Any) -> int:
    """Add a row for a stored model file; a lab's own gets the next version number."""
    table = schema.models
    if source in ("trained", "imported"):
        latest = db.scalar(select(func.max(table.c.version)).filter_by(assay=assay, kind=kind))
        values["version"] = (latest or 0) + 1
    added = insert(table).values(assay=assay, kind=kind, source=source, **values)
    return db.scalars(added.returning(table.c.id)).one()


def _record(store: Store, row: Row[Any]) -> StoredModel:
    return StoredModel(
        *(row.id, row.assay, row.source, row.version, row.created_at),
        path=store.files.path(row.file),
        class_ids=tuple(row.class_ids),
        is_default=row.is_default,
    )
