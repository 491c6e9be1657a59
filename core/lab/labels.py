"""Labels: stored as they are made, by place in the image, and never overwritten."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, delete, func, insert, select, update

from core.errors import MicrotallyError
from core.lab.audit import record_more
from core.measure.runs import Runs
from core.store import schema
from core.store.database import Store
from core.store.packing import unpack_result

#: A crop has one object, so its label holds wherever the outline lies.
CROP_OBJECT = 1


@dataclass(frozen=True)
class NewLabel:
    """A class for the object at a pixel; None takes its label back."""

    image: int
    x: int
    y: int
    class_id: int | None
    token: str | None = None  #: the same token is never stored twice


@dataclass(frozen=True)
class LostLabel:
    """A label with no object at its place any more. It returns if an object does."""

    image: str
    x: int
    y: int
    class_name: str


def add_labels(store: Store, labels: Sequence[NewLabel]) -> None:
    """Store labels, in order, all or none."""
    images = schema.images.join(schema.batches).join(schema.results)
    facts = select(
        schema.batches.c.assay,
        schema.batches.c.content,
        schema.results.c.content,
        schema.batches.c.id,
    )
    with store.writing() as db:
        assay_of = dict(db.execute(select(schema.classes.c.id, schema.classes.c.assay)).all())
        known, added = {}, Counter[int]()
        for image_id in {label.image for label in labels}:
            row = db.execute(
                facts.select_from(images).where(schema.images.c.id == image_id)
            ).first()
            if row is None:
                raise MicrotallyError(f"Image {image_id} has no objects to label.")
            known[image_id] = row[0], row[1], unpack_result(row[2]).mask, row[3]
        for label in labels:
            assay, content, mask, batch_id = known[label.image]
            if label.class_id is not None and assay_of.get(label.class_id) != assay:
                raise MicrotallyError(f"The {assay} assay has no class {label.class_id}.")
            if not (0 <= label.y < mask.shape[0] and 0 <= label.x < mask.shape[1]):
                raise MicrotallyError(f"({label.x}, {label.y}) lies outside image {label.image}.")
            if label.token and db.scalar(select(schema.labels.c.id).filter_by(token=label.token)):
                continue
            found = mask.at(label.x, label.y) if content == "fields" else CROP_OBJECT
            put_label(db, label, found or None, store.actor.name)
            added[batch_id] += 1
        for batch_id, times in added.items():
            record_more(db, store, "labelled", batch_id, times)


def put_label(db: Connection, label: NewLabel, object_id: int | None, author: str) -> None:
    """Add a label's row, and put it in force in place of the object's earlier one."""
    image_id, class_id = label.image, label.class_id
    row: dict[str, Any] = {"image_id": image_id, "x": label.x, "y": label.y, "class_id": class_id}
    row |= {"token": label.token, "author": author}
    label_id = db.scalars(insert(schema.labels).values(row).returning(schema.labels.c.id)).one()
    place = {"image_id": image_id, "object": object_id}
    if object_id:
        db.execute(delete(schema.placements).filter_by(**place))
    if class_id:
        db.execute(insert(schema.placements).values(label_id=label_id, **place))


def follow_objects(db: Connection, image_id: int, mask: Runs) -> None:
    """Move a field's labels to its new outlines. Of two labels on one object, the later holds."""
    labels, placements = schema.labels, schema.placements
    in_force = select(labels).join(placements).where(placements.c.image_id == image_id)
    rows = db.execute(in_force.order_by(labels.c.id.desc())).all()
    db.execute(update(placements).filter_by(image_id=image_id).values(object=None))
    taken = {0}
    for row in rows:
        if (found := mask.at(row.x, row.y)) not in taken:
            taken.add(found)
            db.execute(update(placements).filter_by(label_id=row.id).values(object=found))


def batch_labels(
    db: Connection, batch_id: int, up_to: int | None = None
) -> dict[int, dict[int, int]]:
    """The labels in force: class ids by image id and object id. `up_to` is a label's id."""
    placements = schema.placements
    query = _in_force(placements.c.image_id, placements.c.object, schema.labels.c.class_id)
    query = query if up_to is None else query.where(placements.c.label_id <= up_to)
    found: dict[int, dict[int, int]] = defaultdict(dict)
    for image_id, object_id, class_id in db.execute(
        query.where(schema.images.c.batch_id == batch_id, placements.c.object.is_not(None))
    ):
        found[image_id][object_id] = class_id
    return found


def count_labels(store: Store) -> dict[int, Counter[int]]:
    """How many labels are in force: by batch id, then by class id."""
    keys = schema.images.c.batch_id, schema.labels.c.class_id
    query = _in_force(*keys, func.count()).where(schema.placements.c.object.is_not(None))
    counts: dict[int, Counter[int]] = defaultdict(Counter)
    with store.reading() as db:
        for batch_id, class_id, count in db.execute(query.group_by(*keys)):
            counts[batch_id][class_id] = count
    return counts


def lost_labels(store: Store, batch_id: int) -> list[LostLabel]:
    labels, images = schema.labels, schema.images
    query = _in_force(images.c.name, labels.c.x, labels.c.y, schema.classes.c.name)
    with store.reading() as db:
        lost = query.where(images.c.batch_id == batch_id, schema.placements.c.object.is_(None))
        return [LostLabel(*row) for row in db.execute(lost)]


def _in_force(*columns: ColumnElement[Any]) -> Select[*tuple[Any, ...]]:
    """A query over the labels in force, with their images, leaving out removed classes."""
    tables = schema.placements.join(schema.labels).join(schema.classes)
    tables = tables.join(schema.images, schema.images.c.id == schema.placements.c.image_id)
    return select(*columns).select_from(tables).where(~schema.classes.c.removed)
