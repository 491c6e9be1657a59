"""Open a data folder, bringing its database up to date."""

import copy
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from sqlite3 import Connection as SQLiteConnection

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, Connection, create_engine, event
from sqlalchemy.exc import OperationalError

from core.errors import MicrotallyError, StoreError
from core.store.actors import TECHNICIAN, Actor, check_role
from core.store.files import Files

DATABASE_FILE = "microtally.sqlite"
#: How long a writer waits for another.
BUSY_SECONDS = 60


class Store:
    """A data folder. It may be moved, and opened by several threads and processes at once."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.folder = folder
        self.actor = Actor()
        self.files = Files(folder / "files")
        self._engine = create_engine(
            URL.create("sqlite", database=str(folder / DATABASE_FILE)),
            # Transactions are begun by `reading` and `writing`, not by the driver.
            connect_args={"timeout": BUSY_SECONDS, "isolation_level": None},
            max_overflow=-1,
        )
        event.listen(self._engine, "connect", _configure)
        self._migrate()
        self._watcher, self._watching = self._engine.connect(), threading.Lock()

    def __eq__(self, other: object) -> bool:
        """One folder has one content, whoever reads it."""
        return isinstance(other, Store) and other.folder == self.folder

    def __hash__(self) -> int:
        return hash(self.folder)

    def used_by(self, actor: Actor) -> "Store":
        store = copy.copy(self)
        store.actor = actor
        return store

    def check_role(self, role: str = TECHNICIAN) -> None:
        """Refuse before long work what `writing` would refuse after it."""
        with self.reading() as connection:
            check_role(connection, self.actor, role)

    @property
    def state(self) -> tuple[Connection, int]:
        """Equal at two times only if no process has changed the database between them."""
        # SQLite counts, for each connection, the commits of all the others.
        with self._watching:
            return self._watcher, self._watcher.exec_driver_sql("PRAGMA data_version").scalar_one()

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One consistent view of the database. It holds up no writer."""
        with self._engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def writing(self, role: str = TECHNICIAN) -> Iterator[Connection]:
        """A transaction, for an actor with `role`: on disk when the block ends, or else undone."""
        try:
            with self._engine.begin() as connection:
                # Taking the lock first lets writers queue; taking it midway would fail at once.
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                check_role(connection, self.actor, role)
                yield connection
        except OperationalError as error:
            raise StoreError(f"The server could not store this: {error.orig}.") from error

    def _migrate(self) -> None:
        config = Config()
        config.set_main_option("script_location", "core.store:migrations")
        with self.writing() as connection:
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise MicrotallyError(
                    f"{self.folder} was written by a newer Microtally; upgrade to open it."
                ) from error


def _configure(connection: SQLiteConnection, record: object) -> None:
    for pragma in ("journal_mode = WAL", "synchronous = FULL", "foreign_keys = ON"):
        connection.execute(f"PRAGMA {pragma}")
