"""Which stored files the database needs."""

from sqlalchemy import Connection, select, true

from core.store import schema


def referenced_files(db: Connection, with_bin: bool = True) -> set[str]:
    """Their digests. A column that names a file must be listed here, or backups would lack it."""
    batches, images, releases = schema.batches, schema.images, schema.releases
    wanted = true() if with_bin else batches.c.deleted_at.is_(None)
    single = (
        select(images.c.file).join(batches).where(wanted),
        select(batches.c.groups_file).where(wanted),
        select(schema.models.c.file),
    )
    by_name = (
        select(column).join(batches).where(wanted) for column in (images.c.parts, releases.c.files)
    )
    digests = {digest for query in single for digest in db.scalars(query) if digest}
    return digests | {
        digest
        for query in by_name
        for files in db.scalars(query)
        if files
        for digest in files.values()
    }
