"""A real Dask cluster of two worker processes gives what one machine gives."""

import os
import shutil
import signal
import sys
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import psutil
import pytest

import core
from benchmarks import hardships
from benchmarks.browser import Server, upload
from benchmarks.local_cluster import local_cluster
from core.analysis import cluster, folder
from core.analysis.order import Order, carry_out
from core.analysis.sharing import shared_map
from core.lab.results import batch_results
from core.report.downloads import OBJECTS, SAMPLES
from tests.helpers import analysed_batch, run, write_files


@pytest.fixture(scope="module")
def started(tmp_path_factory):
    with local_cluster(tmp_path_factory.mktemp("cluster")) as client:
        yield client


@pytest.fixture
def client(started):
    started.wait_for_workers(2, 120)
    return started


@pytest.fixture
def order(tmp_path, sperm_fields, client):
    files = sperm_fields | {"A/cut.png": sperm_fields["A/0.png"][:9000]}
    return Order("sperm", write_files(tmp_path / "in", files), scheduler=client.scheduler.address)


def tables(results):
    return SAMPLES.make(results), OBJECTS.make(results), results.refusals


def only_on_the_cluster(order, monkeypatch, **options):
    with monkeypatch.context() as patch:
        patch.delattr(folder, "analyse_image")
        return carry_out(order, **options)


def here(order):
    return carry_out(replace(order, scheduler=None))


def forbid_reading(place):
    def check(event, arguments):
        if event == "open" and str(arguments[0]).startswith(place):
            raise PermissionError(place)

    sys.addaudithook(check)


def test_workers_that_cannot_read_the_folder_give_the_same(order, client, tmp_path, monkeypatch):
    folder.save_masks(here(order), tmp_path / "masks")
    (tmp_path / "masks/B/1.png.tif").unlink()
    client.run(forbid_reading, str(tmp_path))
    for one, refused in ((order, 1), (replace(order, masks=tmp_path / "masks"), 2)):
        expected = tables(here(one))
        assert len(expected[2]) == refused
        assert tables(only_on_the_cluster(one, monkeypatch)) == expected


def test_every_format_travels(data, client, tmp_path, monkeypatch):
    clutter = shutil.ignore_patterns("*.csv", "*.md", "*.txt")
    files = shutil.copytree(data / "formats", tmp_path / "in", ignore=clutter)
    order = Order("general", files, scheduler=client.scheduler.address)
    assert tables(only_on_the_cluster(order, monkeypatch)) == tables(here(order))


def test_a_worker_killed_midway_changes_nothing(order, client, monkeypatch):
    victims = list(client.run(os.getpid).values())[:1]

    def kill(done, step):
        while victims:
            os.kill(victims.pop(), signal.SIGKILL)

    assert tables(only_on_the_cluster(order, monkeypatch, progress=kill)) == tables(here(order))
    assert not victims


def test_another_version_is_not_used(order, monkeypatch, caplog):
    expected = tables(here(order))
    monkeypatch.setattr(core, "__version__", "0.0.0")
    assert tables(carry_out(order)) == expected
    assert "not 0.0.0" in caplog.text


def test_the_app_uses_it(client, tmp_path, store, sperm_fields):
    def tasks_done():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    before, server = tasks_done(), Server(tmp_path / "served")
    server.command += ["--scheduler", client.scheduler.address]
    with server:
        found = hardships.tables(server, upload(server, "sperm", sperm_fields))
    assert tasks_done() > before
    assert found == tables(batch_results(store, analysed_batch(store, sperm_fields)).results)[:2]


@dataclass(frozen=True, eq=False)
class Probe:
    """A task that tells where it ran. It may kill a process: 0 stands for its own."""

    file: Path
    kills: int | None = None
    large = False

    @property
    def files(self):
        return [self.file]

    def run(self):
        if self.kills is not None and isinstance(self.file, bytes):
            os.kill(self.kills or os.getpid(), signal.SIGKILL)
        return os.getpid()


def outcomes(client, probes):
    with closing(cluster.Cluster(client.scheduler.address)) as used:
        found = dict(shared_map(Probe.run, probes, cluster=used))
    return [found[probe] for probe in probes]


def test_a_file_too_large_to_send_stays_here(order, client, monkeypatch):
    small, large = sorted(order.folder.glob("B/*"), key=lambda file: file.stat().st_size)[:2]
    monkeypatch.setattr(cluster, "PARCEL_BYTES", small.stat().st_size)
    places = outcomes(client, [Probe(small), Probe(large)])
    assert [place == os.getpid() for place in places] == [False, True]


def test_only_the_image_that_kills_workers_is_refused(order, client):
    file = order.folder / "A/0.png"
    found = outcomes(client, [Probe(file, 0), *(Probe(file) for _ in range(9))])
    assert found[0] == cluster.KILLED
    assert all(isinstance(one, int) and one != os.getpid() for one in found[1:])


def test_when_the_scheduler_dies_this_machine_takes_over(order, client, monkeypatch):
    """The last of the tests that need it."""
    monkeypatch.setattr(cluster, "CONNECT_SECONDS", 1)
    scheduler, file = psutil.Process(client.run_on_scheduler(os.getpid)), order.folder / "A/0.png"
    assert outcomes(client, [Probe(file, scheduler.pid)]) == [os.getpid()]

    failed = run("analyse", "sperm", order.folder, "--out", "x", "--scheduler", order.scheduler)
    assert (failed.exit_code, "No Dask scheduler" in failed.stderr) == (2, True)
