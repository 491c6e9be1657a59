"""What holds for the whole lab."""

from sqlalchemy import select
from sqlalchemy.dialects.sqlite import insert

from core.store import schema
from core.store.database import Store

LAB_NAME = "lab name"


def lab_name(store: Store) -> str:
    with store.reading() as db:
        return db.scalar(select(schema.preferences.c.value).filter_by(name=LAB_NAME)) or ""


def set_lab_name(store: Store, name: str) -> None:
    row = {"name": LAB_NAME, "value": " ".join(name.split())}
    with store.writing() as db:
        db.execute(insert(schema.preferences).values(row).on_conflict_do_update(["name"], set_=row))
