"""Where a stored image's pixels are."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sqlalchemy import Row

from core.analysis.pipeline import Setup
from core.records import Image
from core.store.database import Store


@dataclass(frozen=True)
class ImageFile:
    """The `index`-th image in a file; or in all of `parts`, by name, of which it is the first."""

    path: Path
    index: int
    parts: tuple[tuple[str, Path], ...]

    @classmethod
    def of(cls, store: Store, row: Row[Any]) -> "ImageFile":
        parts = tuple((name, store.files.path(file)) for name, file in (row.parts or {}).items())
        return cls(store.files.path(row.file), row.file_index, parts)

    @property
    def content(self) -> tuple[int | str, ...]:
        """Equal for two images only if their pixels are."""
        return self.index, self.path.name, *(path.name for _, path in self.parts[1:])

    def read(self, setup: Setup) -> Image:
        return setup.read(dict(self.parts) or self.path, self.index)
