"""A data folder as one ZIP file, taken while the app runs; and back again."""

import hashlib
import re
import shutil
import sqlite3
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import URL, create_engine, delete

from core.errors import MicrotallyError
from core.records import Progress, no_progress
from core.store import schema
from core.store.database import DATABASE_FILE, Store
from core.store.references import referenced_files

STORED_FILE = re.compile(r"files/([0-9a-f]{2})/(\1[0-9a-f]{62})")


def back_up(store: Store, target: Path, progress: Progress = no_progress) -> None:
    """The database as of one moment, and every file that it names. Logins are left out."""
    if target.exists():
        raise MicrotallyError(f"{target} exists already; a backup never replaces a file.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with store.files.removal_lock, tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        snapshot, draft = Path(scratch, DATABASE_FILE), Path(scratch, "backup.zip")
        with closing(sqlite3.connect(store.folder / DATABASE_FILE)) as source:
            source.execute("VACUUM INTO ?", [str(snapshot)])
        engine = create_engine(URL.create("sqlite", database=str(snapshot)))
        with engine.begin() as db:
            db.execute(delete(schema.sessions))
            db.execute(delete(schema.setup_links))
            digests = sorted(referenced_files(db))
        engine.dispose()
        draft.touch(mode=0o600)
        with zipfile.ZipFile(draft, "w") as archive:
            archive.write(snapshot, DATABASE_FILE)
            for done, path in enumerate(map(store.files.path, digests)):
                progress(done / len(digests), "Copying the files")
                archive.write(path, path.relative_to(store.folder).as_posix())
        draft.replace(target)


def restore(backup: Path, folder: Path, progress: Progress = no_progress) -> None:
    """Unpack into a folder that is new or empty, checking every file against its hash."""
    if folder.exists() and any(folder.iterdir()):
        raise MicrotallyError(
            f"{folder} is not empty; restoring never replaces data. Name a new folder."
        )
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        try:
            _unpack(backup, Path(scratch), progress)
        except (zipfile.BadZipFile, KeyError, EOFError) as error:
            raise MicrotallyError(
                f"{backup.name} is damaged, or is no Microtally backup ({error})."
            ) from error
        # The database comes last: until it is there, this is no data folder.
        for name in ("files", DATABASE_FILE):
            shutil.move(Path(scratch, name), folder / name)
    Store(folder)


def _unpack(backup: Path, folder: Path, progress: Progress) -> None:
    (folder / "files").mkdir()
    with zipfile.ZipFile(backup) as archive:
        archive.extract(DATABASE_FILE, folder)
        names = list(filter(STORED_FILE.fullmatch, archive.namelist()))
        for done, name in enumerate(names):
            progress(done / len(names), "Copying the files")
            with Path(archive.extract(name, folder)).open("rb") as file:
                if not name.endswith(hashlib.file_digest(file, "sha256").hexdigest()):
                    raise zipfile.BadZipFile(f"{name} does not match its hash")
