"""A Dask scheduler and workers on this machine, started as the manual says."""

import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import psutil
from distributed import Client

from benchmarks.harness import ROOT


@contextmanager
def local_cluster(home, workers=2):
    """Yields a client. The processes run in the folder `home`, and listen on loopback."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    address, quiet = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    quiet += ["--dashboard-address", "127.0.0.1:0"]
    commands = (
        ["scheduler", "--port", port],
        ["worker", address, "--nworkers", str(workers), "--nthreads", "1"],
    )
    with ExitStack() as stack, (home / "cluster.log").open("w") as log:
        for command in commands:
            process = psutil.Popen(
                [sys.executable, "-m", "dask", *command, *quiet],
                cwd=home,
                env=os.environ | {"PYTHONPATH": str(ROOT)},
                stdout=log,
                stderr=subprocess.STDOUT,
            )
            stack.callback(_end, process)
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(workers, 120)
        yield client


def _end(process):
    family = [process, *process.children(recursive=True)] if process.poll() is None else []
    for member in family:
        member.kill()
    process.wait()
