"""The data folder that this process works on."""

from functools import cache
from pathlib import Path

from core.locations import data_folder
from core.store.database import Store

__all__ = ["Store", "current_store"]


def current_store() -> Store:
    return _open(data_folder())


@cache
def _open(folder: Path) -> Store:
    return Store(folder)
