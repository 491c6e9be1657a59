"""Files named by the SHA-256 of their content. A file is there whole or not at all."""

import hashlib
import os
import tempfile
import time
from pathlib import Path
from types import TracebackType
from typing import Self

from filelock import FileLock

#: An incoming file that nobody has written to for this long belongs to a dead process.
ABANDONED_SECONDS = 3600


class Files:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.incoming = folder / "incoming"
        self.incoming.mkdir(parents=True, exist_ok=True)

    @property
    def removal_lock(self) -> FileLock:
        """Held by whoever removes files, or needs all of them to stay."""
        return FileLock(self.folder / "removal.lock")

    def path(self, digest: str) -> Path:
        return self.folder / digest[:2] / digest

    def add(self, content: bytes) -> str:
        with Incoming(self) as file:
            file.write(content)
            return file.keep()

    def sweep(self) -> None:
        """Delete what interrupted uploads left behind."""
        for path in self.incoming.iterdir():
            if path.stat().st_mtime < time.time() - ABANDONED_SECONDS:
                path.unlink(missing_ok=True)


class Incoming:
    """A file that arrives in pieces. Unless it is kept, it leaves no trace."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self.size = 0
        self._hash = hashlib.sha256()
        descriptor, name = tempfile.mkstemp(dir=files.incoming)
        self._stream, self._path = os.fdopen(descriptor, "wb"), Path(name)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        try:
            self._stream.close()
        finally:
            self._path.unlink(missing_ok=True)

    def write(self, piece: bytes) -> None:
        self.size += len(piece)
        self._hash.update(piece)
        self._stream.write(piece)

    def written(self) -> Path:
        """Where the file can be read before, or without, being kept."""
        self._stream.flush()
        return self._path

    def keep(self) -> str:
        """Put the file safely on disk, and return its digest."""
        self._stream.flush()
        os.fsync(self._stream.fileno())
        self._stream.close()
        digest = self._hash.hexdigest()
        final = self._files.path(digest)
        final.parent.mkdir(exist_ok=True)
        if not final.exists():
            self._path.replace(final)
            _sync_folder(final.parent)
        return digest


def _sync_folder(folder: Path) -> None:
    """A new name outlasts a power cut only once its folder is on disk. Windows sees to that."""
    if os.name != "nt":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
