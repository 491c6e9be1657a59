"""A batch's spot check: its size is fixed before its first label."""

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, func, insert, select, update

from core.analysis.draws import SpotCheck
from core.errors import MicrotallyError
from core.estimate.intervals import Z_95
from core.lab.audit import record
from core.lab.classes import ensure_roles
from core.store import schema
from core.store.database import Store

USUAL_SIZE, LEAST_SIZE, MOST_SIZE = 40, 10, 5000
SEARCHED_FIELDS = 2


@dataclass(frozen=True)
class StoredCheck:
    plan: SpotCheck
    last_label: int  #: the id of the latest label that was there before the draw
    fields: list[int]  #: the images to search for missed objects; empty once that is done


def size_for_width(half_width: float) -> int:
    """The labels that give a Wilson interval this narrow even at 50% and with a useless model."""
    return max(LEAST_SIZE, math.ceil(Z_95**2 * (0.25 / half_width**2 - 1)))


def read_check(db: Connection, batch_id: int) -> StoredCheck | None:
    row = db.execute(select(schema.spot_checks).filter_by(batch_id=batch_id)).first()
    if row is None:
        return None
    missed = sum(map(len, (row.misses or {}).values()))
    plan = SpotCheck(row.size, row.extensions, row.outlined, missed)
    return StoredCheck(plan, row.last_label, row.fields if row.misses is None else [])


def get_check(store: Store, batch_id: int) -> StoredCheck | None:
    with store.reading() as db:
        return read_check(db, batch_id)


def start_spot_check(store: Store, batch_id: int, size: int, fields: Sequence[int]) -> None:
    """Draw `size` objects of each sample, and two of the images `fields` to search."""
    _check_size(size, LEAST_SIZE)
    with store.writing() as db:
        if read_check(db, batch_id):
            raise MicrotallyError("This batch has its spot check already.")
        # Nothing that is drawn may be skipped, so there must be a class for everything.
        ensure_roles(db, batch_id)
        row = {
            "batch_id": batch_id,
            "size": size,
            "last_label": db.scalar(select(func.max(schema.labels.c.id))) or 0,
            "fields": random.sample(fields, min(SEARCHED_FIELDS, len(fields))),
        }
        db.execute(insert(schema.spot_checks).values(row))
        record(db, store, "started a spot check", batch_id, f"{size} objects per sample")


def enlarge_spot_check(store: Store, batch_id: int, size: int) -> None:
    """Go on in the same random order. The report tells how often this was done."""
    table = schema.spot_checks
    with store.writing() as db:
        check = read_check(db, batch_id)
        _check_size(size, ((check and check.plan.size) or 0) + 1)
        changes = {"size": size, "extensions": table.c.extensions + 1}
        db.execute(update(table).filter_by(batch_id=batch_id).values(changes))
        record(db, store, "enlarged a spot check", batch_id, f"{size} objects per sample")


def record_misses(
    store: Store, batch_id: int, misses: Mapping[int, Sequence[Sequence[float]]], outlined: int
) -> None:
    """`misses` are the (x, y) of objects without an outline, by image id."""
    places = {
        str(image): [list(map(float, point)) for point in points]
        for image, points in misses.items()
    }
    with store.writing() as db:
        of_batch = update(schema.spot_checks).filter_by(batch_id=batch_id)
        db.execute(of_batch.values(misses=places, outlined=outlined))


def _check_size(size: int, least: int) -> None:
    if not least <= size <= MOST_SIZE:
        raise MicrotallyError(f"The spot check needs {least} to {MOST_SIZE:,} objects per sample.")
