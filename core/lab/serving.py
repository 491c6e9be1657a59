"""Start the app."""

import os
import socket
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path
from typing import TYPE_CHECKING

from core.locations import APP_FOLDER, DATA_VARIABLE, SCHEDULER_VARIABLE, data_folder

if TYPE_CHECKING:
    from core.store.database import Store


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def serve_app(
    host: str,
    port: int,
    data: Path | None,
    tls: tuple[Path, Path] | None = None,
    scheduler: str | None = None,
) -> None:
    """Run the app until it is stopped. `tls` is a certificate's file and its key's."""
    folder = (data or data_folder()).resolve()
    os.environ[DATA_VARIABLE] = str(folder)
    if scheduler:
        from core.analysis.sharing import cluster_at

        cluster_at(scheduler)  # This needs Dask, but no answer: the cluster may start later.
        os.environ[SCHEDULER_VARIABLE] = scheduler
    options = [f"--server.address={host}", f"--server.port={port}"]
    if tls:
        options += [
            f"--server.sslCertFile={tls[0].resolve()}",
            f"--server.sslKeyFile={tls[1].resolve()}",
        ]
    command = [sys.executable, "-m", "streamlit", "run", str(APP_FOLDER / "app.py"), *options]
    if os.name == "nt":  # There, exec would return to the shell while the app runs on.
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)


def welcome(store: "Store", host: str | None, port: int, tls: bool) -> str:
    """What the app prints at its start. With no accounts, that includes a new first-admin link."""
    from core.lab.accounts import has_accounts, new_setup_link

    name = socket.gethostname() if host in (None, "", "0.0.0.0", "::") else str(host)
    address = f"http{'s' * tls}://{f'[{name}]' if ':' in name else name}:{port}"
    lines = [f"Microtally: {address}", f"Data folder: {store.folder}"]
    if not has_accounts(store):
        lines += [
            "There are no accounts: "
            + (
                "it asks for no login, and answers only on this machine."
                if is_loopback(host or "")
                else "nobody can use it yet."
            ),
            "To make the first admin, open this link, which works once:",
            f"{address}/setup?token={new_setup_link(store)}",
        ]
    return "\n".join(lines)
