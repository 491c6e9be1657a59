"""The marks that are in force on stored images."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, select

from core.analysis.marks import Mark
from core.store import schema
from core.store.database import Store


@dataclass(frozen=True, kw_only=True)
class StoredMark(Mark):
    token: str  #: chosen by the sender; the same token is never stored twice


def read_marks(db: Connection, *conditions: ColumnElement[bool]) -> dict[int, list[StoredMark]]:
    """By image id, oldest first. The conditions may name columns of the images too."""
    query = select(schema.marks).join(schema.images).where(*conditions).order_by(schema.marks.c.id)
    found: dict[int, list[StoredMark]] = defaultdict(list)
    for row in db.execute(query):
        points, anchors = (tuple(map(tuple, pairs)) for pairs in (row.points, row.anchors))
        mark = StoredMark(row.kind, points, row.radius_px, row.text, anchors, token=row.token)
        found[row.image_id].append(mark)
    return found


def image_marks(db: Connection, image_id: int) -> list[StoredMark]:
    marks = schema.marks.c
    return read_marks(db, marks.image_id == image_id, marks.undone_at.is_(None))[image_id]


def batch_marks(store: Store, batch_id: int, kinds: Sequence[str]) -> dict[int, list[StoredMark]]:
    """A batch's marks of some kinds, by image id; an image with none gives an empty list."""
    marks = schema.marks.c
    chosen = schema.images.c.batch_id == batch_id, marks.kind.in_(kinds)
    with store.reading() as db:
        return read_marks(db, *chosen, marks.undone_at.is_(None))
