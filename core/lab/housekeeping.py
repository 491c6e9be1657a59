"""The bin, and the disk."""

import shutil
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import delete, select, update

from core.lab.audit import record
from core.lab.batches import queue_outdated
from core.store import schema
from core.store.actors import ADMIN
from core.store.database import DATABASE_FILE, Store
from core.store.references import referenced_files


@dataclass(frozen=True)
class DiskUse:
    """In bytes."""

    files: int
    database: int
    bin: int  #: the files that emptying the bin would free
    free: int


def delete_batch(store: Store, batch_id: int) -> None:
    """Put a batch in the bin, from which it can be brought back."""
    of_batch = select(schema.images.c.id).filter_by(batch_id=batch_id)
    with store.writing() as db:
        db.execute(
            update(schema.batches).filter_by(id=batch_id).values(deleted_at=datetime.now(UTC))
        )
        db.execute(delete(schema.jobs).where(schema.jobs.c.image_id.in_(of_batch)))
        record(db, store, "deleted", batch_id)


def restore_batch(store: Store, batch_id: int) -> None:
    with store.writing() as db:
        db.execute(update(schema.batches).filter_by(id=batch_id).values(deleted_at=None))
        queue_outdated(db, batch_id)
        record(db, store, "brought back", batch_id)


def empty_bin(store: Store, batch_ids: list[int]) -> None:
    """Erase those of these batches that are in the bin, their releases, and their own files."""
    batches, images = schema.batches, schema.images
    # A backup holds this lock too, so no file that it needs vanishes under it.
    with store.files.removal_lock:
        with store.writing(ADMIN) as db:
            binned = select(batches.c.id).where(
                batches.c.id.in_(batch_ids), batches.c.deleted_at.is_not(None)
            )
            before = referenced_files(db)
            for batch_id in db.scalars(binned).all():
                record(db, store, "erased", batch_id)
                of_batch = select(images.c.id).filter_by(batch_id=batch_id)
                for table in reversed(schema.metadata.sorted_tables):
                    if "image_id" in table.c:
                        db.execute(delete(table).where(table.c.image_id.in_(of_batch)))
                    elif "batch_id" in table.c:
                        db.execute(delete(table).filter_by(batch_id=batch_id))
                db.execute(delete(batches).filter_by(id=batch_id))
        # Within a transaction, so that no upload of the same file is recorded meanwhile.
        with store.writing(ADMIN) as db:
            for digest in before - referenced_files(db):
                store.files.path(digest).unlink(missing_ok=True)


def disk_use(store: Store) -> DiskUse:
    with store.reading() as db:
        kept, every = referenced_files(db, with_bin=False), referenced_files(db)
    sizes = {path.name: path.stat().st_size for path in store.files.folder.glob("??/*")}
    return DiskUse(
        files=sum(sizes.values()),
        database=sum(path.stat().st_size for path in store.folder.glob(f"{DATABASE_FILE}*")),
        bin=sum(sizes.get(digest, 0) for digest in every - kept),
        free=shutil.disk_usage(store.folder).free,
    )
