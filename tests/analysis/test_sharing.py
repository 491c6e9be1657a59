"""A long batch is shared with a second process, which changes no result."""

import os
import signal
from dataclasses import dataclass

import pytest

from core.analysis import sharing
from core.analysis.order import Order, carry_out
from core.lab.results import batch_results
from core.report.downloads import OBJECTS
from tests.helpers import analysed_batch, write_files


@dataclass(frozen=True, eq=False)
class Probe:
    """A task that tells where it ran. If it is `deadly`, it kills any process but its maker."""

    maker: int
    large: bool = False
    deadly: bool = False
    files = ()

    def run(self):
        if self.deadly and os.getpid() != self.maker:
            os.kill(os.getpid(), signal.SIGKILL)
        return os.getpid()


@pytest.mark.parametrize(
    ("count", "jobs", "kind", "processes"),
    [
        (200, 2, {}, 2),
        (199, 2, {}, 1),
        (200, 1, {}, 1),
        (200, 2, {"large": True}, 1),
        (200, 2, {"deadly": True}, 1),
    ],
)
def test_where_tasks_run(count, jobs, kind, processes):
    probes = [Probe(os.getpid(), **kind) for _ in range(count)]
    places = dict(sharing.shared_map(Probe.run, probes, jobs))
    assert list(places) == probes
    assert len({os.getpid(), *places.values()}) == processes


def test_a_folder_and_a_stored_batch_give_the_same(
    tmp_path, store, sperm_fields, monkeypatch, caplog
):
    order = Order("sperm", write_files(tmp_path / "in", sperm_fields))
    expected = OBJECTS.make(carry_out(order, 1))
    monkeypatch.setattr(sharing, "MANY_TASKS", 1)
    assert OBJECTS.make(carry_out(order, 2)) == expected
    stored = batch_results(store, analysed_batch(store, sperm_fields))
    assert OBJECTS.make(stored.results) == expected
    assert "takes over" not in caplog.text
