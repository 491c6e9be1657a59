"""One app and one browser for all the tests here; each test has a tab of its own."""

import os
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import expect

from benchmarks.browser import CHROMIUM, Server, chromium

#: On a bare machine, the first analysis may wait for kernels to compile.
PATIENCE_MS = 180_000 if os.environ.get("CI") else 60_000
expect.set_options(timeout=PATIENCE_MS)


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("app") / "data") as running:
        yield running


@pytest.fixture(scope="session")
def browser():
    if not CHROMIUM:
        pytest.skip("no browser: install Chromium")
    with chromium() as running:
        yield running


@pytest.fixture
def page(browser, server, request):
    """A tab that fails its test on a script error, an app error or a request to another host.

    A picture of how it ended lies beside the app's log.
    """
    context = browser.new_context(base_url=server.url, viewport={"width": 1366, "height": 800})
    context.set_default_timeout(PATIENCE_MS)
    tab, troubles = context.new_page(), []
    tab.on("pageerror", troubles.append)
    hosts = set()
    tab.on("request", lambda request: hosts.add(urlsplit(request.url).hostname))
    logged = len(server.log.read_text())
    yield tab
    tab.screenshot(path=server.data.parent / f"{request.node.name[:60]}.png")
    context.close()
    assert not troubles
    assert hosts <= {"127.0.0.1", None}
    log = server.log.read_text()[logged:]
    # Streamlit also logs a refusal that was raised in a callback and shown to the user.
    assert log.count("Traceback") <= log.count("NotAllowed: "), log
