"""A lab's classes for each assay: add, rename, give a role, remove."""

from dataclasses import dataclass

from sqlalchemy import Connection, insert, select, update

from core.analysis.results import UNCLASSIFIED
from core.assays.colours import next_colour
from core.errors import MicrotallyError
from core.records import ROLES, ObjectClass, Role
from core.store import schema
from core.store.database import Store

LONGEST_NAME = 60


@dataclass(frozen=True)
class LabClass:
    """A removed class takes no new labels and trains nothing; its old labels are kept."""

    id: int
    name: str
    role: Role
    colour: str
    removed: bool

    @property
    def plain(self) -> ObjectClass:
        return ObjectClass(self.name, self.role)


def list_classes(store: Store, assay: str, batch_id: int | None = None) -> dict[int, LabClass]:
    """By id, oldest first; with the roles that they have in a batch, if one is named."""
    table = schema.classes
    with store.reading() as db:
        roles = db.scalar(select(schema.batches.c.roles).filter_by(id=batch_id)) or {}
        rows = db.execute(select(table).filter_by(assay=assay).order_by(table.c.id))
        return {
            row.id: LabClass(
                row.id, row.name, roles.get(str(row.id), row.role), row.colour, row.removed
            )
            for row in rows
        }


def present_classes(store: Store, assay: str, batch_id: int | None = None) -> list[LabClass]:
    """Those that take labels."""
    return [kind for kind in list_classes(store, assay, batch_id).values() if not kind.removed]


def ensure_roles(db: Connection, batch_id: int) -> None:
    """Give the batch's assay a plain class for each role that none of its classes has there."""
    table = schema.classes
    batch = db.execute(select(schema.batches).filter_by(id=batch_id)).one()
    rows = db.execute(select(table).filter_by(assay=batch.assay)).all()
    have = {batch.roles.get(str(row.id), row.role) for row in rows if not row.removed}
    # Where every class is normal, as bead colours are at first, nothing is abnormal by design.
    wanted = ROLES if "normal" not in have else ("ignore",)
    for name, role in zip(("normal", "abnormal", "debris"), ROLES, strict=True):
        if role in wanted and role not in have:
            find_or_add_class(db, batch.assay, ObjectClass(name, role), [row.id for row in rows])


def find_or_add_class(db: Connection, assay: str, kind: ObjectClass, taken: list[int]) -> int:
    """The id of the class, not in `taken`, that has or first had this name; else of a new one."""
    table = schema.classes
    rows = db.execute(select(table).filter_by(assay=assay)).all()
    for column in ("name", "first_name"):
        for row in rows:
            if getattr(row, column).casefold() == kind.name.casefold() and row.id not in taken:
                return row.id
    colour = next_colour(kind, [row.colour for row in rows])
    name = kind.name
    while any(row.name.casefold() == name.casefold() for row in rows):
        name += "′"
    values = {"name": name, "first_name": kind.name, "role": kind.role, "colour": colour}
    return db.scalars(insert(table).values(assay=assay, **values).returning(table.c.id)).one()


def add_class(store: Store, assay: str, name: str, role: Role) -> int:
    """Add a class, or bring back a removed one of that name with its labels."""
    table = schema.classes
    name = _checked(name)
    with store.writing() as db:
        rows = db.execute(select(table).filter_by(assay=assay)).all()
        others = [row.id for row in rows if row.name.casefold() != name.casefold()]
        if any(row.id not in others and not row.removed for row in rows):
            raise MicrotallyError(f"There is already a class “{name}”.")
        class_id = find_or_add_class(db, assay, ObjectClass(name, role), taken=others)
        db.execute(update(table).filter_by(id=class_id).values(removed=False, role=role))
        return class_id


def rename_class(store: Store, class_id: int, name: str) -> None:
    table = schema.classes
    name = _checked(name)
    with store.writing() as db:
        assay = db.scalar(select(table.c.assay).filter_by(id=class_id))
        others = db.scalars(
            select(table.c.name).filter_by(assay=assay).where(table.c.id != class_id)
        )
        if name.casefold() in {other.casefold() for other in others}:
            raise MicrotallyError(f"There is already a class “{name}”.")
        db.execute(update(table).filter_by(id=class_id).values(name=name))


def set_role(store: Store, class_id: int, role: Role, batch_id: int) -> None:
    """Give a class its role in a batch and in new batches. Earlier batches keep their results."""
    with store.writing() as db:
        batch = db.execute(select(schema.batches).filter_by(id=batch_id)).one()
        if batch.truth is None:
            before = db.execute(select(schema.classes).filter_by(id=class_id)).one()
            for other in db.execute(select(schema.batches).filter_by(assay=before.assay)).all():
                kept = {str(class_id): before.role} | other.roles
                db.execute(update(schema.batches).filter_by(id=other.id).values(roles=kept))
            db.execute(update(schema.classes).filter_by(id=class_id).values(role=role))
        roles = batch.roles | {str(class_id): role}
        db.execute(update(schema.batches).filter_by(id=batch_id).values(roles=roles))


def remove_class(store: Store, class_id: int) -> None:
    with store.writing() as db:
        db.execute(update(schema.classes).filter_by(id=class_id).values(removed=True))


def _checked(name: str) -> str:
    name = " ".join(name.split())
    if not 0 < len(name) <= LONGEST_NAME or name.casefold() == UNCLASSIFIED:
        raise MicrotallyError(
            f"A class needs a name of 1 to {LONGEST_NAME} characters, other than “{UNCLASSIFIED}”."
        )
    return name
