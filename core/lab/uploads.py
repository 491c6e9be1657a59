"""Put files into a batch. Each image's analysis is queued as it arrives."""

import tempfile
import unicodedata
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection, insert, select, update

from core.analysis.examples import with_roles
from core.analysis.groups import GROUPS_FILE
from core.analysis.naming import Naming
from core.analysis.shipped import example_path, write_example
from core.analysis.sources import Source, images_in, is_companion, list_files
from core.assays import get_assay
from core.errors import ImageError, MicrotallyError
from core.lab.batches import Batch, Settings, create_batch, get_batch
from core.lab.classes import find_or_add_class
from core.lab.labels import CROP_OBJECT, put_label
from core.lab.models import add_classifier, get_model, load_classifier
from core.store import schema
from core.store.database import Store
from core.store.files import Incoming

__all__ = ["Incoming", "add_file", "check_file_size", "load_example"]

MAX_FILE_BYTES = 20 * 10**9
LONGEST_NAME = 1000


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise MicrotallyError(f"The file is over the limit of {MAX_FILE_BYTES // 10**9} GB.")


def add_file(store: Store, batch: Batch, name: str, incoming: Incoming) -> None:
    """Keep a received file under its path `name`, which is only ever text, never a disk path.

    Sending the same file again changes nothing; another file of the same name is kept beside it.
    """
    parts = unicodedata.normalize("NFC", name).split("/")
    name = "/".join(part for part in parts if part not in ("", ".", ".."))
    if not 0 < len(name) <= LONGEST_NAME:
        raise MicrotallyError(f"A file needs a name of 1 to {LONGEST_NAME} characters.")
    if batch.content == "sorted crops" and parts[-1] == GROUPS_FILE:
        file = incoming.keep()
        with store.writing() as db:
            db.execute(update(schema.batches).filter_by(id=batch.id).values(groups_file=file))
    if is_companion(name):
        return
    file = incoming.keep()
    try:
        sources = images_in(store.files.path(file), "", Naming(""))
    except ImageError:  # The worker will meet the same error, and record it.
        sources = [Source("", "", store.files.path(file))]
    with store.writing() as db:
        for source in sources:
            if free_name := _free_name(db, batch.id, name, source.name, file):
                _add_image(db, batch, free_name, file, source)


def load_example(store: Store, assay_name: str) -> int:
    """A new batch of generated slides, with their own classifier and known truth."""
    assay = get_assay(assay_name)
    model_id, roles = None, {}
    if example_path(assay).exists():
        model_id = add_classifier(store, assay_name, example_path(assay).read_bytes(), "example")
        stored = get_model(store, model_id)
        classes = load_classifier(stored.path, assay_name).card.classes
        roles = {str(i): kind.role for i, kind in zip(stored.class_ids, classes, strict=True)}
    with tempfile.TemporaryDirectory() as folder:
        truth = write_example(assay, Path(folder))
        settings = Settings(f"Example: {assay.title.lower()} (generated)", assay_name)
        batch_id = create_batch(store, settings, classifier_id=model_id, roles=roles, truth=truth)
        batch = get_batch(store, batch_id)
        for name, path in list_files(Path(folder)).items():
            with Incoming(store.files) as incoming:
                incoming.write(path.read_bytes())
                add_file(store, batch, name, incoming)
    return batch_id


def _free_name(db: Connection, batch_id: int, name: str, suffix: str, file: str) -> str | None:
    """A name that the batch does not use yet, or None if it has this very image."""
    path, copy = PurePosixPath(name), 1
    in_batch = select(schema.images.c.file).filter_by(batch_id=batch_id)
    while taken := db.scalar(in_batch.filter_by(name=name + suffix)):
        if taken == file:
            return None
        copy += 1
        name = str(path.with_stem(f"{path.stem} ({copy})"))
    return name + suffix


def _add_image(db: Connection, batch: Batch, name: str, file: str, source: Source) -> None:
    row = {"name": name, "file": file, "file_index": source.index, "time_point": source.time_point}
    added = insert(schema.images).values(batch_id=batch.id, **row)
    image_id = db.scalars(added.returning(schema.images.c.id)).one()
    db.execute(insert(schema.jobs).values(kind="analyse", image_id=image_id))
    # The path of a sorted crop is: the folder dropped, its class, and then anything.
    folders = name.split("/")[:-1][:2]
    if batch.content == "sorted crops" and folders:
        class_id = find_or_add_class(db, batch.assay, with_roles(folders[-1:])[0], taken=[])
        put_label(db, image_id, (0, 0), CROP_OBJECT, class_id)
