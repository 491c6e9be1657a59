"""Start the app."""

import os
import subprocess
import sys
from ipaddress import ip_address
from pathlib import Path

from core.errors import MicrotallyError
from core.locations import APP_FOLDER, DATA_VARIABLE, data_folder


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return False


def serve_app(host: str, port: int, data: Path | None) -> None:
    """Run the app until it is stopped."""
    if not is_loopback(host):
        raise MicrotallyError(
            f"Microtally has no accounts, so it listens only on this machine, not on {host}. "
            "Use --host 127.0.0.1."
        )
    folder = (data or data_folder()).resolve()
    os.environ[DATA_VARIABLE] = str(folder)
    address = f"[{host}]" if ":" in host else host
    print(f"Microtally: http://{address}:{port}\nData folder: {folder}", flush=True)
    options = f"--server.address={host}", f"--server.port={port}"
    command = [sys.executable, "-m", "streamlit", "run", str(APP_FOLDER / "app.py"), *options]
    if os.name == "nt":  # There, exec would return to the shell while the app runs on.
        sys.exit(subprocess.call(command))
    os.execv(sys.executable, command)
