"""A lab's protocols: versions that never change, each with its models and its classes' roles."""

import io
import zipfile
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import msgspec
from msgspec.structs import replace
from sqlalchemy import Row, insert, select, update

from core.analysis.examples import with_expected
from core.analysis.model_file import MAX_MODEL_BYTES
from core.analysis.pipeline import check_pixel_size
from core.analysis.protocol import Protocol, dump_protocol, read_protocol
from core.assays import ASSAY_NAMES
from core.errors import MicrotallyError
from core.lab.audit import record
from core.lab.batches import Batch, Settings, create_batch, get_batch, reanalyse
from core.lab.classes import list_classes
from core.lab.models import (
    default_classifier,
    export_classifier,
    get_model,
    import_classifier,
    load_classifier,
    named_classifier,
)
from core.lab.segmenters import import_segmenter
from core.store import schema
from core.store.database import Store

PROTOCOL_FILE, CLASSIFIER_FILE, SEGMENTER_FILE = (
    "protocol.toml",
    "classifier.model",
    "segmenter.model",
)
#: What a protocol and a batch both have, under the same names.
IMAGING = ("um_per_px", "channel", "class_channel", "colours")


@dataclass(frozen=True)
class StoredProtocol:
    id: int
    created_at: datetime
    protocol: Protocol
    classifier_id: int | None
    segmenter_id: int | None
    roles: dict[str, str]  #: by class id

    @property
    def settings(self) -> dict[str, Any]:
        """What it sets of a batch, but for its samples and roles."""
        models = {"classifier_id": self.classifier_id, "segmenter_id": self.segmenter_id}
        return {name: getattr(self.protocol, name) for name in IMAGING} | models

    def departures(self, batch: Batch) -> list[str]:
        """The settings in which a batch differs."""
        changed = (name for name, value in self.settings.items() if getattr(batch, name) != value)
        return [name.removesuffix("_id") for name in changed]


def list_protocols(store: Store, assay: str | None = None) -> list[StoredProtocol]:
    """The latest version of each that is not retired, newest first."""
    query = select(schema.protocols).filter_by(retired=False).order_by(schema.protocols.c.id.desc())
    with store.reading() as db:
        return [_record(row) for row in db.execute(query) if assay in (None, row.assay)]


def get_protocol(store: Store, protocol_id: int) -> StoredProtocol:
    with store.reading() as db:
        row = db.execute(select(schema.protocols).filter_by(id=protocol_id)).first()
    if row is None:
        raise MicrotallyError(f"There is no protocol {protocol_id}.")
    return _record(row)


def save_protocol(store: Store, batch_id: int, name: str, rules: dict[str, Any]) -> int:
    """Keep a batch's settings and models, with `rules` such as limits, and judge it by them."""
    batch = get_batch(store, batch_id)
    settings = {name: getattr(batch, name) for name in ("assay", "sample_rule", *IMAGING)}
    values = {**settings, "name": name.strip(), "crops": batch.content != "fields", **rules}
    try:
        protocol = msgspec.convert(values, Protocol)
    except msgspec.ValidationError as error:
        raise MicrotallyError(f"The protocol was not saved: {error}.") from error
    roles = {
        str(kind.id): kind.role for kind in list_classes(store, batch.assay, batch_id).values()
    }
    protocol_id = _add(store, protocol, batch.classifier_id, batch.segmenter_id, roles)
    apply_protocol(store, batch_id, protocol_id)
    return protocol_id


def apply_protocol(store: Store, batch_id: int, protocol_id: int | None) -> None:
    """Judge a batch by a protocol, analysing it again if its settings differ; or by none."""
    batch, changes = get_batch(store, batch_id), dict[str, Any](protocol_id=protocol_id)
    if stored := get_protocol(store, protocol_id) if protocol_id else None:
        if stored.protocol.assay != batch.assay or stored.protocol.crops != (
            batch.content != "fields"
        ):
            raise MicrotallyError("That protocol is for another assay, or another kind of image.")
        changes |= {"sample_rule": stored.protocol.sample_rule, "roles": batch.roles | stored.roles}
        if stored.departures(batch):
            reanalyse(store, batch_id, **stored.settings, **changes)
    with store.writing() as db:
        db.execute(update(schema.batches).filter_by(id=batch_id).values(changes))
        record(db, store, "set the protocol", batch_id, stored.protocol.name if stored else "none")


def create_batch_by(store: Store, name: str, protocol_id: int) -> int:
    stored = get_protocol(store, protocol_id)
    protocol = stored.protocol
    settings = Settings(name, protocol.assay, "crops" if protocol.crops else "fields")
    rules = {"sample_rule": protocol.sample_rule, "roles": stored.roles, "protocol_id": protocol_id}
    return create_batch(store, settings, **stored.settings, **rules)


def retire_protocol(store: Store, protocol_id: int) -> None:
    """Offer it no more. Batches that follow it keep it."""
    with store.writing() as db:
        db.execute(update(schema.protocols).filter_by(id=protocol_id).values(retired=True))
        record(
            db, store, "retired a protocol", None, get_protocol(store, protocol_id).protocol.name
        )


def export_protocol(store: Store, stored: StoredProtocol) -> bytes:
    """A ZIP of the protocol's file, for `--protocol`, and of its models."""
    files, protocol = {}, stored.protocol
    if stored.classifier_id:
        files[CLASSIFIER_FILE] = export_classifier(
            store, get_model(store, stored.classifier_id), stored.roles
        )
        protocol = replace(protocol, classifier=CLASSIFIER_FILE)
    if stored.segmenter_id:
        files[SEGMENTER_FILE] = get_model(store, stored.segmenter_id).path.read_bytes()
        protocol = replace(protocol, segmenter=SEGMENTER_FILE)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as bundle:
        for name, content in {PROTOCOL_FILE: dump_protocol(protocol), **files}.items():
            bundle.writestr(name, content)
    return archive.getvalue()


def import_protocol(store: Store, name: str, content: bytes) -> int:
    """From a protocol's file or, if it names models, from a ZIP as `export_protocol` makes it."""

    def member(path: str) -> bytes:
        try:
            with zipfile.ZipFile(io.BytesIO(content)) as bundle, bundle.open(path) as file:
                return file.read(MAX_MODEL_BYTES + 1)
        except (KeyError, zipfile.BadZipFile) as error:
            raise MicrotallyError(f"{name} must be a ZIP file that holds {path}.") from error

    protocol = read_protocol(
        member(PROTOCOL_FILE) if name.lower().endswith(".zip") else content, name
    )
    if (assay := protocol.assay) not in ASSAY_NAMES:
        raise MicrotallyError(f"{name} is for the assay “{assay}”, which this version lacks.")
    classifier_id, segmenter_id, roles = default_classifier(store, assay), None, {}
    if path := protocol.classifier:
        classifier_id = import_classifier(store, assay, path, member(path))
    if path := protocol.segmenter:
        segmenter_id = import_segmenter(store, assay, path, member(path))
    if classifier_id:
        model = get_model(store, classifier_id)
        classes = (
            load_classifier(model.path, assay)
            if protocol.classifier
            else named_classifier(store, model)
        ).card.classes
        classes = with_expected(classes, protocol.normal) if protocol.normal else classes
        roles = {str(i): kind.role for i, kind in zip(model.class_ids, classes, strict=True)}
    plain = replace(protocol, classifier=None, segmenter=None, normal=())
    return _add(store, plain, classifier_id, segmenter_id, roles)


def _add(
    store: Store,
    protocol: Protocol,
    classifier_id: int | None,
    segmenter_id: int | None,
    roles: dict[str, Any],
) -> int:
    if not protocol.name:
        raise MicrotallyError("A protocol needs a name.")
    check_pixel_size(protocol.um_per_px)
    table, same = schema.protocols, {"assay": protocol.assay, "name": protocol.name}
    row = {"content": msgspec.to_builtins(protocol), "roles": roles, **same}
    added = insert(table).values(classifier_id=classifier_id, segmenter_id=segmenter_id, **row)
    with store.writing() as db:
        db.execute(update(table).filter_by(**same).values(retired=True))
        record(db, store, "saved a protocol", None, protocol.name)
        return db.scalars(added.returning(table.c.id)).one()


def _record(row: Row[Any]) -> StoredProtocol:
    protocol = msgspec.convert(row.content, Protocol)
    return StoredProtocol(
        row.id, row.created_at, protocol, row.classifier_id, row.segmenter_id, row.roles
    )
