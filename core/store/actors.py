"""Who is using the store. Their right to write is checked inside each transaction."""

from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import Connection, select

from core.errors import NotAllowed
from core.store import schema

#: Each role may do all that the one before it may.
ACCOUNT_ROLES = VIEWER, TECHNICIAN, ADMIN = ("viewer", "technician", "admin")


@dataclass(frozen=True)
class Actor:
    """By default, a program with the data folder in its hands: the worker, or a command."""

    name: str = ""
    role: str = ADMIN
    session: str | None = None  #: the hash of a logged-in person's token
    local: bool = False  #: someone at this machine, let in because there are no accounts

    def may(self, role: str) -> bool:
        return ACCOUNT_ROLES.index(self.role) >= ACCOUNT_ROLES.index(role)


def session_actor(db: Connection, session: str) -> Actor | None:
    sessions, accounts = schema.sessions.c, schema.accounts.c
    query = select(*accounts["name", "role"]).join(schema.sessions).where(sessions.token == session)
    row = db.execute(
        query.where(sessions.expires_at > datetime.now(UTC), ~accounts.revoked)
    ).first()
    return Actor(row.name, row.role, session) if row else None


def check_role(db: Connection, actor: Actor, role: str) -> None:
    """Raise unless the actor has `role` now: an open tab outlives its login."""
    present = session_actor(db, actor.session) if actor.session else actor
    if present is None or (actor.local and db.scalar(select(schema.accounts.c.id).limit(1))):
        raise NotAllowed("Your login has ended. Log in again; nothing was changed.")
    if not present.may(role):
        raise NotAllowed(
            f"Only {'an admin' if role == ADMIN else 'a technician or an admin'} may do that."
        )
