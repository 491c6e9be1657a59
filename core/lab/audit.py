"""The audit log: who did what, and when. An entry is written in the transaction of its action."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from sqlalchemy import Connection, insert, select, update

from core.store import schema
from core.store.database import Store

#: One person's uploads or labels in one batch within this time make one entry.
SITTING = timedelta(minutes=15)


@dataclass(frozen=True)
class Entry:
    created_at: datetime
    who: str
    action: str
    batch: str
    detail: str
    times: int


def record(
    db: Connection, store: Store, action: str, batch_id: int | None, detail: str = ""
) -> None:
    db.execute(insert(schema.audit).values(detail=detail, **_entry(db, store, action, batch_id)))


def record_more(db: Connection, store: Store, action: str, batch_id: int, times: int = 1) -> None:
    """For what comes by the hundred: add to this sitting's entry."""
    log, entry = schema.audit, _entry(db, store, action, batch_id)
    sitting = update(log).filter_by(**entry).where(log.c.created_at > datetime.now(UTC) - SITTING)
    if times and not db.execute(sitting.values(times=log.c.times + times)).rowcount:
        db.execute(insert(log).values(times=times, **entry))


def read_log(store: Store, most: int | None = None) -> list[Entry]:
    """Newest first."""
    log = schema.audit.c
    query = select(*log["created_at", "who", "action", "batch", "detail", "times"])
    with store.reading() as db:
        return [Entry(*row) for row in db.execute(query.order_by(log.id.desc()).limit(most))]


def _entry(db: Connection, store: Store, action: str, batch_id: int | None) -> dict[str, str]:
    # The batch is given in words, as the entry must outlast it.
    name = db.scalar(select(schema.batches.c.name).filter_by(id=batch_id))
    return {
        "who": store.actor.name,
        "action": action,
        "batch": f"{name} (no. {batch_id})" if name else "",
    }
