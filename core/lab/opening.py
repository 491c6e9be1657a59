"""The data folder that this process works on."""

from functools import cache
from pathlib import Path

from core.locations import data_folder
from core.store.actors import ACCOUNT_ROLES, ADMIN, TECHNICIAN, Actor
from core.store.database import Store

__all__ = ["ACCOUNT_ROLES", "ADMIN", "TECHNICIAN", "Actor", "Store", "open_store"]


def open_store() -> Store:
    """With the rights of a program. Screens and routes use it as a person: see `Store.used_by`."""
    return _open(data_folder())


@cache
def _open(folder: Path) -> Store:
    return Store(folder)
