"""Hard times for a real app, for its benchmark and its tests alike: kills, and a full disk."""

import random
import resource
import time
from contextlib import suppress

import httpx
import psutil

from core.lab.batches import batch_state
from core.lab.classes import list_classes
from core.lab.results import batch_results
from core.report.downloads import OBJECTS, SAMPLES
from core.store.database import Store

PATIENCE_SECONDS = 600


def wait_until_analysed(server, batch):
    store, deadline = Store(server.data), time.monotonic() + PATIENCE_SECONDS
    while batch_state(store, batch).queued:
        assert time.monotonic() < deadline, server.log.read_text()
        time.sleep(0.1)


def tables(server, batch):
    wait_until_analysed(server, batch)
    results = batch_results(Store(server.data), batch).results
    return SAMPLES.make(results), OBJECTS.make(results)


def work_to_do(server, labelled, batch, files):
    """Requests that upload `files` to `batch` and, between them, label objects of `labelled`."""
    wait_until_analysed(server, labelled)
    classes = list(list_classes(Store(server.data), "sperm"))
    with server.client() as client:
        page = client.get(f"/api/batches/{labelled}/gallery?view=queue&count={len(files)}").json()
    requests = []
    for number, ((name, content), item) in enumerate(
        zip(files.items(), page["items"], strict=True)
    ):
        label = {key: item[key] for key in ("image", "x", "y")}
        label |= {"class_id": classes[number % len(classes)], "token": f"{labelled} {number}"}
        requests += [
            ("PUT", f"/api/batches/{batch}/files", {"params": {"name": name}, "content": content}),
            ("POST", "/api/labels", {"json": [label]}),
        ]
    return requests


def send(server, requests, pause=0.0):
    """As the browser does: each again until it is acknowledged, and then never again."""
    deadline = time.monotonic() + PATIENCE_SECONDS * (1 + pause * len(requests))
    for method, path, content in requests:
        while time.monotonic() < deadline:
            with suppress(httpx.TransportError), server.client() as client:
                if client.request(method, path, **content).is_success:
                    break
            time.sleep(0.1)
        time.sleep(pause)


def kill_at_random(server, times, longest_wait, seed=0):
    """Kill the server, the worker or both, with no warning, and start the server again."""
    rng = random.Random(seed)
    for _ in range(times):
        time.sleep(rng.uniform(0, longest_wait))
        victims = rng.choice([("server",), ("worker",), ("server", "worker")])
        for worker in psutil.Process(server.process.pid).children() * ("worker" in victims):
            with suppress(psutil.NoSuchProcess):
                worker.kill()
        if "server" in victims:
            server.kill()
            server.__enter__()


def limit_writing(server, size):
    """Let no file of the app grow past `size` bytes, which fails writes as a full disk does."""
    app = psutil.Process(server.process.pid)
    for process in (app, *app.children()):
        with suppress(psutil.NoSuchProcess):
            process.rlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))
