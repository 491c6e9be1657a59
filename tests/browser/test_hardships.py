"""Nothing acknowledged is lost, and results are those of an undisturbed run."""

import resource
from concurrent.futures import ThreadPoolExecutor

import pytest

from benchmarks import hardships
from benchmarks.browser import Server, upload


def prepared(server, fields):
    batches = (
        upload(server, "sperm", dict(list(fields.items())[:1]), "a"),
        upload(server, "sperm", {}, "b"),
    )
    return batches, hardships.work_to_do(server, *batches, fields)


@pytest.fixture(scope="module")
def undisturbed(server, sperm_fields):
    batches, requests = prepared(server, sperm_fields)
    hardships.send(server, requests)
    return [hardships.tables(server, batch) for batch in batches]


def test_kills_and_a_full_disk(undisturbed, sperm_fields, tmp_path):
    with Server(tmp_path / "data") as server:
        batches, requests = prepared(server, sperm_fields)
        hardships.send(server, requests[:6])
        hardships.limit_writing(server, 1000)
        with server.client() as client:
            answers = [
                client.request(method, path, **content) for method, path, content in requests[6:8]
            ]
        assert [answer.status_code for answer in answers] == [507, 507]
        assert not any((server.data / "files/incoming").iterdir())
        hardships.limit_writing(server, resource.RLIM_INFINITY)

        with ThreadPoolExecutor() as pool:
            sending = pool.submit(hardships.send, server, requests[6:], 0.2)
            hardships.kill_at_random(server, 4, longest_wait=1.5)
            sending.result()
        assert [hardships.tables(server, batch) for batch in batches] == undisturbed
