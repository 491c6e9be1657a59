"""The files in an uploaded ZIP. Its limits are checked before anything is unpacked."""

import io
import shutil
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from core.analysis.groups import GROUPS_FILE
from core.analysis.naming import shared_root
from core.analysis.sources import is_companion
from core.errors import MicrotallyError
from core.store.files import Files, Incoming

MAX_FILES = 50_000
MAX_UNPACKED_BYTES = 200 * 10**9
#: Blank images pack a thousandfold, but not gigabytes of them.
MAX_RATIO, RATIO_FROM_BYTES = 200, 10**9
#: Room for the list of `MAX_FILES` long names, which is read in one piece.
MAX_LIST_BYTES = 12_000_000
#: Each file or folder in that list starts with this.
ENTRY_MARK = b"PK\x01\x02"
PIECE_BYTES = 1 << 20


class _Bounded(io.FileIO):
    def read(self, size: int | None = -1) -> bytes:
        """Refuse too long a list before `zipfile` spends seconds on parsing it."""
        if (size or 0) <= MAX_LIST_BYTES:
            content = super().read(size)
            if content.count(ENTRY_MARK) <= MAX_FILES:
                return content
        raise MicrotallyError(f"The ZIP file holds over the limit of {MAX_FILES:,} files.")


def unpacked(path: Path, name: str, files: Files) -> Iterator[tuple[str, Incoming | str]]:
    """Each file's path, as if the ZIP were a folder, with its content or why it has none."""
    try:
        with (
            _Bounded(path) as stream,
            zipfile.ZipFile(stream, metadata_encoding="utf-8") as archive,
        ):
            entries = {
                entry.filename.replace("\\", "/"): entry
                for entry in archive.infolist()
                if not entry.is_dir()
            }
            _check_limits(list(entries.values()), path)
            wanted = [
                inner for inner in entries if not is_companion(inner.removesuffix(GROUPS_FILE))
            ]
            # Most ZIP files hold the folder that they were made from.
            folder = (
                PurePosixPath(name).parent
                if shared_root(wanted)
                else PurePosixPath(name).with_suffix("")
            )
            for inner in wanted:
                with Incoming(files) as incoming:
                    yield f"{folder}/{inner}", _copy(archive, entries[inner], incoming) or incoming
    except UnicodeDecodeError as error:
        raise MicrotallyError(
            "The ZIP file's names are in a local code page, not UTF-8. Drop the folder itself."
        ) from error
    except zipfile.BadZipFile as error:
        raise MicrotallyError(f"The ZIP file is damaged or cut short ({error}).") from error


def _check_limits(entries: list[zipfile.ZipInfo], path: Path) -> None:
    size = sum(entry.file_size for entry in entries)
    most = min(MAX_UNPACKED_BYTES, max(RATIO_FROM_BYTES, MAX_RATIO * path.stat().st_size))
    if size > most:
        raise MicrotallyError(
            f"The ZIP file unpacks to {size / 1e9:,.1f} GB, over the limit of {most / 1e9:,.1f} GB "
            "for one of its size. Drop the folder itself."
        )
    if size > shutil.disk_usage(path).free:
        raise MicrotallyError(f"The server's disk has no room for {size / 1e9:,.1f} GB.")
    if any(entry.flag_bits & 1 for entry in entries):
        raise MicrotallyError("The ZIP file has a password. Unpack it, and drop the folder.")


def _copy(archive: zipfile.ZipFile, entry: zipfile.ZipInfo, incoming: Incoming) -> str | None:
    try:
        with archive.open(entry) as stream:
            while piece := stream.read(PIECE_BYTES):
                incoming.write(piece)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError) as error:
        return str(error)
    return None
