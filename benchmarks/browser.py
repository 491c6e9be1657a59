"""The real app in a real browser, for benchmarks and tests alike."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import httpx
from playwright.sync_api import sync_playwright

from benchmarks.harness import ROOT

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
START_SECONDS = 120


class Server:
    """`microtally serve` on a data folder. It keeps its address when it is started again."""

    def __init__(self, data, command=(sys.executable, "-m", "core.cli"), cwd=ROOT):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url, self.data, self.cwd = f"http://127.0.0.1:{self.port}", data, cwd
        self.command = [*command, "serve", "--port", str(self.port), "--data", data]
        self.log = data.with_name(f"{data.name}.log")

    def __enter__(self):
        with self.log.open("a") as log:
            plain = os.environ | {"STREAMLIT_LOGGER_ENABLE_RICH": "false"}
            self.process = subprocess.Popen(
                self.command, cwd=self.cwd, env=plain, stdout=log, stderr=log
            )
        deadline = time.monotonic() + START_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            with suppress(httpx.TransportError):
                httpx.get(self.url, trust_env=False)
                return self
            time.sleep(0.1)
        self.kill()
        raise RuntimeError(f"The app did not start:\n{self.log.read_text()}")

    def __exit__(self, *error):
        self.kill()

    def kill(self):
        with suppress(ProcessLookupError):
            os.kill(self.process.pid, signal.SIGKILL)
        self.process.wait()

    def client(self):
        return httpx.Client(base_url=self.url, trust_env=False, timeout=START_SECONDS)


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET)


def upload(server, assay, files, name="", **settings):
    """A new batch of `files`, contents by path, sent as the Upload screen sends them."""
    with server.client() as client:
        created = client.post("/api/batches", json={"name": name, "assay": assay, **settings})
        batch = created.raise_for_status().json()
        for path, content in files.items():
            address = f"/api/batches/{batch}/files"
            client.put(address, params={"name": path}, content=content).raise_for_status()
    return batch
