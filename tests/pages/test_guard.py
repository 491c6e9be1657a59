"""With no accounts, login is skipped only on loopback, however the app was started."""

import pytest
import streamlit as st
from starlette.responses import PlainTextResponse
from starlette.testclient import TestClient

from core.locations import DATA_VARIABLE
from pages.routes.guard import Guard


@pytest.mark.parametrize(
    ("configured", "socket", "client", "status"),
    [
        ("127.0.0.1", "127.0.0.1", "127.0.0.1", 200),
        ("0.0.0.0", "127.0.0.1", "127.0.0.1", 403),
        (None, "127.0.0.1", "127.0.0.1", 403),
        ("127.0.0.1", "192.0.2.1", "127.0.0.1", 403),
        ("127.0.0.1", "127.0.0.1", "192.0.2.2", 403),
    ],
)
def test_every_address_must_be_loopback(configured, socket, client, status, monkeypatch, tmp_path):
    monkeypatch.setenv(DATA_VARIABLE, str(tmp_path))
    monkeypatch.setattr(st, "get_option", {"server.address": configured}.get)
    in_process = TestClient(Guard(PlainTextResponse("in")), f"http://{socket}", client=(client, 1))
    assert in_process.get("/", headers={"Host": "localhost:8501"}).status_code == status
