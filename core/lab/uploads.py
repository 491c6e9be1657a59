"""Put files into a batch. Each image's analysis is queued as it arrives."""

import tempfile
import unicodedata
from itertools import count
from pathlib import Path, PurePosixPath

from sqlalchemy import Connection, insert, select, update

from core.analysis.examples import with_roles
from core.analysis.groups import GROUPS_FILE
from core.analysis.naming import Naming
from core.analysis.shipped import example_path, write_example
from core.analysis.sources import Source, images_in, is_companion, list_files
from core.assays import get_assay
from core.errors import ImageError, MicrotallyError, StoreError
from core.imaging.parts import group_parts, set_name
from core.lab.archives import unpacked
from core.lab.audit import record_more
from core.lab.batches import Batch, Settings, analyse_anew, create_batch, get_batch
from core.lab.classes import find_or_add_class
from core.lab.labels import CROP_OBJECT, NewLabel, put_label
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
    """Keep a received file, or those in a ZIP, under `name`, which is text and never a disk path.

    Sending the same file again changes nothing; another file of the same name is kept beside it.
    """
    store.check_role()
    if not name.lower().endswith(".zip") or is_companion(name):
        _add_one(store, batch, name, incoming)
        return
    damaged = []
    for inner, content in unpacked(incoming.written(), name, store.files):
        if isinstance(content, str):
            damaged.append(f"{inner} ({content})")
        else:
            _add_one(store, batch, inner, content)
    if damaged:
        raise MicrotallyError(f"The other files were stored, but not: {'; '.join(damaged[:9])}.")


def _add_one(store: Store, batch: Batch, name: str, incoming: Incoming) -> None:
    parts = unicodedata.normalize("NFC", name.replace("\0", "")).split("/")
    name = "/".join(part for part in parts if part not in ("", ".", ".."))
    if not 0 < len(name) <= LONGEST_NAME:
        raise MicrotallyError(f"A file needs a name of 1 to {LONGEST_NAME} characters.")
    if batch.content == "sorted crops" and parts[-1].casefold() == GROUPS_FILE:
        file = incoming.keep()
        with store.writing() as db:
            db.execute(update(schema.batches).filter_by(id=batch.id).values(groups_file=file))
    if is_companion(name):
        return
    path = store.files.path(file := incoming.keep())
    try:
        sources = images_in(path, "", Naming(""))
    except ImageError:  # The worker will meet the same error, and record it.
        sources = [Source("", "", path)]
    with store.writing() as db:
        if db.scalar(select(schema.batches.c.deleted_at).filter_by(id=batch.id)):
            raise MicrotallyError("This batch has been deleted.")
        if not path.exists():
            raise StoreError("An earlier copy of the file was erased just now. Send it again.")
        added = [_add_image(db, store, batch, name, source) for source in sources]
        record_more(db, store, "uploaded", batch.id, any(added))


def load_example(store: Store, assay_name: str) -> int:
    """A new batch of generated slides, with their own classifier and known truth."""
    store.check_role()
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


def _add_image(db: Connection, store: Store, batch: Batch, name: str, source: Source) -> bool:
    """False if the batch has this very image. `source.name` is what follows its file's name."""
    images, file, path = schema.images, source.file.name, PurePosixPath(name)
    for copy in count(2):
        shared = set_name(name + source.name) if batch.content == "fields" else None
        same = images.c.set_name == shared if shared else images.c.name == name + source.name
        row = db.execute(select(images).filter_by(batch_id=batch.id).where(same)).first()
        if row is None:
            break
        parts = row.parts or {row.name.removesuffix(source.name): row.file}
        if parts.get(name) == file:
            return False
        if name not in parts and len(sets := group_parts([*parts, name])) == 1:
            _join(
                db, row.id, {part: parts.get(part, file) for part in sets.popitem()[1]}, source.name
            )
            return True
        name = str(path.with_stem(f"{path.stem} ({copy})"))
    facts = {"file_index": source.index, "time_point": source.time_point, "slide": source.slide}
    added = insert(images).values(
        batch_id=batch.id, name=name + source.name, file=file, set_name=shared, **facts
    )
    image_id = db.scalars(added.returning(images.c.id)).one()
    db.execute(insert(schema.jobs).values(kind="analyse", image_id=image_id))
    # The path of a sorted crop is: the folder dropped, its class, and then anything.
    folders = name.split("/")[:-1][:2]
    if batch.content == "sorted crops" and folders:
        class_id = find_or_add_class(db, batch.assay, with_roles(folders[-1:])[0], taken=[])
        put_label(db, NewLabel(image_id, 0, 0, class_id), CROP_OBJECT, store.actor.name)
    return True


def _join(db: Connection, image_id: int, parts: dict[str, str], suffix: str) -> None:
    """Make an image of more files than before. It is named after the first."""
    first = next(iter(parts))
    changes = {"name": first + suffix, "file": parts[first], "parts": parts}
    db.execute(update(schema.images).filter_by(id=image_id).values(changes))
    analyse_anew(db, image_id)
