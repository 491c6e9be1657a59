"""Accounts and their sessions. Only hashes of passwords and tokens are stored."""

import hashlib
import secrets
import threading
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerificationError
from sqlalchemy import Connection, delete, func, insert, select, update

from core.errors import MicrotallyError, NotAllowed
from core.lab.audit import record
from core.store import schema
from core.store.actors import ACCOUNT_ROLES, ADMIN, Actor, session_actor
from core.store.database import Store

LONGEST_NAME, SHORTEST_PASSWORD, LONGEST_PASSWORD = 60, 10, 1000
SESSION_LIFE = timedelta(hours=12)
#: After this many failures within `LOCKOUT`, a name, or an address, must wait.
TRIES_PER_NAME, TRIES_PER_ADDRESS, LOCKOUT = 5, 30, timedelta(minutes=15)

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a crowd of logins must not all be checked at once.
_hashing = threading.Semaphore(2)


@dataclass(frozen=True)
class Account:
    name: str
    role: str
    revoked: bool


def has_accounts(store: Store) -> bool:
    with store.reading() as db:
        return db.scalar(select(schema.accounts.c.id).limit(1)) is not None


def list_accounts(store: Store) -> list[Account]:
    columns = schema.accounts.c
    with store.reading() as db:
        return [
            Account(*row)
            for row in db.execute(select(*columns["name", "role", "revoked"]).order_by(columns.key))
        ]


def add_account(store: Store, name: str, role: str, password: str, link: str | None = None) -> None:
    """With a `link` token this is the first admin, which works once."""
    name, hashed = " ".join(name.split()), _hashed(password)
    if not (0 < len(name) <= LONGEST_NAME and name.isprintable()):
        raise MicrotallyError(f"An account needs a name of 1 to {LONGEST_NAME} characters.")
    _check_role(role)
    with store.writing(ADMIN) as db:
        keys = db.scalars(select(schema.accounts.c.key)).all()
        if link is not None and (keys or not _valid_link(db, link)):
            raise NotAllowed("This link has been used, or the app has printed a newer one.")
        if not keys and role != ADMIN:
            raise MicrotallyError("The first account must be an admin.")
        if _key(name) in keys:
            raise MicrotallyError(f"There is already an account “{name}”.")
        db.execute(
            insert(schema.accounts).values(name=name, key=_key(name), role=role, password=hashed)
        )
        db.execute(delete(schema.setup_links))
        record(db, store, "added an account", None, f"{name}, {role}")


def change_account(
    store: Store,
    name: str,
    *,
    role: str | None = None,
    revoked: bool | None = None,
    password: str | None = None,
) -> None:
    """A new password or a revocation ends the account's sessions."""
    accounts, hashed = schema.accounts, None if password is None else _hashed(password)
    changes = {
        k: v
        for k, v in {"role": role, "revoked": revoked, "password": hashed}.items()
        if v is not None
    }
    _check_role(role or ADMIN)
    own = _key(name) == _key(store.actor.name) and set(changes) == {"password"}
    with store.writing(ACCOUNT_ROLES[0] if own else ADMIN) as db:
        changed = update(accounts).filter_by(key=_key(name)).values(changes)
        if (account_id := db.scalar(changed.returning(accounts.c.id))) is None:
            raise MicrotallyError(f"There is no account “{name}”.")
        if not db.scalar(select(accounts.c.id).filter_by(role=ADMIN, revoked=False).limit(1)):
            raise MicrotallyError("That would leave no admin. Make another account an admin first.")
        if revoked or hashed:
            db.execute(delete(schema.sessions).filter_by(account_id=account_id))
            db.execute(delete(schema.login_tries).filter_by(key=_key(name)))
        words = (
            f"{what}: {value}" if what != "password" else "new password"
            for what, value in changes.items()
        )
        record(db, store, "changed an account", None, f"{name}; {'; '.join(words)}")


def change_own_password(store: Store, present: str, password: str) -> None:
    """The present one is checked as at a login, so an open tab is not enough."""
    log_in(store.used_by(Actor()), store.actor.name, present, "")
    change_account(store, store.actor.name, password=password)


def log_in(store: Store, name: str, password: str, address: str) -> str:
    """A new session's token."""
    tries, key, now = schema.login_tries, _key(name)[: LONGEST_NAME + 1], datetime.now(UTC)
    # The try is counted before it is checked, or many at once would all get through.
    with store.writing() as db:
        db.execute(delete(tries).where(tries.c.created_at < now - LOCKOUT))
        count = select(func.count()).select_from(tries)
        if (
            db.scalars(count.filter_by(key=key)).one() >= TRIES_PER_NAME
            or db.scalars(count.filter_by(address=address)).one() >= TRIES_PER_ADDRESS
        ):
            raise NotAllowed(
                f"Too many failed tries. Wait {LOCKOUT.seconds // 60} minutes, or ask an admin "
                "for a new password."
            )
        db.execute(insert(tries).values(key=key, address=address))
        account = db.execute(select(schema.accounts).filter_by(key=key, revoked=False)).first()
    right = False
    # An unknown name takes as long as a wrong password.
    with _hashing, suppress(VerificationError):
        right = _hasher.verify(account.password if account else _nobodys_hash(), _normal(password))
    if not (right and account):
        raise NotAllowed("The name or the password is wrong.")
    token = secrets.token_urlsafe(32)
    with store.writing() as db:
        unchanged = select(schema.accounts.c.id).filter_by(
            id=account.id, password=account.password, revoked=False
        )
        if not db.scalar(unchanged):
            raise NotAllowed("The name or the password is wrong.")
        db.execute(delete(tries).filter_by(key=key))
        db.execute(delete(schema.sessions).where(schema.sessions.c.expires_at < now))
        db.execute(
            insert(schema.sessions).values(
                token=_digest(token), account_id=account.id, expires_at=now + SESSION_LIFE
            )
        )
    return token


def log_out(store: Store, token: str) -> None:
    with store.writing() as db:
        db.execute(delete(schema.sessions).filter_by(token=_digest(token)))


def find_actor(store: Store, token: str) -> Actor | None:
    """Who holds a session's token, if it is still good."""
    with store.reading() as db:
        return session_actor(db, _digest(token))


def new_setup_link(store: Store) -> str:
    """The token of the link that makes the first admin. It replaces any earlier one."""
    token = secrets.token_urlsafe(32)
    with store.writing() as db:
        db.execute(delete(schema.setup_links))
        db.execute(insert(schema.setup_links).values(token=_digest(token)))
    return token


def is_setup_link(store: Store, token: str) -> bool:
    with store.reading() as db:
        return _valid_link(db, token)


def _valid_link(db: Connection, token: str) -> bool:
    return db.scalar(select(schema.setup_links).filter_by(token=_digest(token))) is not None


def _check_role(role: str) -> None:
    if role not in ACCOUNT_ROLES:
        raise MicrotallyError(f"A role is one of {', '.join(ACCOUNT_ROLES)}; got “{role}”.")


def _hashed(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise MicrotallyError(
            f"A password needs {SHORTEST_PASSWORD} to {LONGEST_PASSWORD:,} characters."
        )
    with _hashing:
        return _hasher.hash(_normal(password))


@cache
def _nobodys_hash() -> str:
    return _hasher.hash(secrets.token_urlsafe())


def _normal(text: str) -> str:
    """Keyboards differ in how they compose an accent."""
    return unicodedata.normalize("NFKC", text)


def _key(name: str) -> str:
    return _normal(" ".join(name.split())).casefold()


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
