"""Who gets in. These tests have an app of their own, and follow it from no accounts to three."""

import re

import pytest
from playwright.sync_api import expect
from starlette.routing import Route
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from benchmarks.browser import Server, upload
from core.lab import accounts
from core.lab.labels import count_labels
from core.lab.serving import welcome
from core.store.database import Store
from pages.routes import ROUTES
from pages.routes.login import OPEN_PATHS
from tests.helpers import settle

PASSWORD = "long enough password"
#: What Streamlit serves itself, and links straight into screens.
OTHER_PATHS = (
    *("/", "/report?batch=1", "/admin", "/index.html", "/favicon.png", "/static/js/x.js"),
    *("/media/x.pdf", "/_stcore/health", "/_stcore/host-config", "/_stcore/metrics"),
    *("/_stcore/upload_file/a/b", "/component/x", "/app/static/x", "/login/../api/labels"),
)


def guarded_routes():
    assert all(isinstance(route, Route) for route in ROUTES)
    own = [
        (m, re.sub("{.*?}", "1", r.path))
        for r in ROUTES
        if r.path not in OPEN_PATHS
        for m in r.methods
    ]
    return own + [(method, path) for path in OTHER_PATHS for method in ("GET", "PUT")]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("guarded") / "data") as running:
        yield running


@pytest.fixture(scope="module")
def before_accounts(server, sperm_fields):
    """What requests of several kinds were answered while there were no accounts."""
    upload(server, "sperm", dict(list(sperm_fields.items())[:1]))
    kinds = {
        "plain": {},
        "another host": {"Host": "lab.example"},
        "through a proxy": {"X-Forwarded-For": "127.0.0.1"},
        "from another site": {"Origin": "http://lab.example"},
    }
    with server.client() as client:
        return {
            kind: client.get("/", headers=headers).status_code for kind, headers in kinds.items()
        }


@pytest.fixture(scope="module")
def staff(server, before_accounts):
    """The data folder, with its first admin made by the printed link, and two more accounts."""
    (link,) = re.findall(r"http\S+/setup\?token=\S+", server.log.read_text())
    form = {"name": "admin", "password": PASSWORD, "again": PASSWORD}
    with server.client() as client:
        assert client.post("/setup?token=guess", data=form).status_code == 403
        assert "httponly" in client.post(link, data=form).headers["set-cookie"].lower()
        assert client.post(link, data=form | {"name": "second"}).status_code == 403
    store = Store(server.data)
    for role in ("viewer", "technician"):
        accounts.add_account(store, role, role, PASSWORD)
    return store


def log_in(page, name, address):
    page.goto(address)
    page.get_by_label("Name").fill(name)
    page.get_by_label("Password").fill(PASSWORD)
    page.get_by_role("button", name="Log in").click()


def test_without_accounts_only_this_machine_gets_in(before_accounts):
    assert before_accounts == {
        "plain": 200,
        "another host": 403,
        "through a proxy": 403,
        "from another site": 403,
    }


def test_with_accounts_no_link_is_printed(staff):
    assert "token" not in welcome(staff, "127.0.0.1", 8501, tls=False)


def test_without_a_login_every_route_refuses(server, staff):
    with server.client() as client:
        client.cookies.set("microtally_session", "made up")
        answers = {route: client.request(*route).status_code for route in guarded_routes()}
        assert set(answers.values()) == {401}, answers
        assert (
            client.get("/report", headers={"Accept": "text/html"})
            .headers["location"]
            .startswith("/login")
        )
    with pytest.raises(InvalidStatus, match="403"):
        connect(f"ws://127.0.0.1:{server.port}/_stcore/stream", proxy=None)


def test_a_viewer_reads_but_no_route_takes_their_changes(server, staff):
    with server.client() as client:
        entered = client.post(
            "/login?next=//lab.example", data={"name": "viewer", "password": PASSWORD}
        )
        assert entered.headers["location"] == "/"
        assert client.get("/api/batches/1/images").status_code == 200
        changes = [route for route in guarded_routes() if route[0] not in ("GET", "HEAD")]
        assert {client.request(*route).status_code for route in changes} == {403}
        token = client.cookies["microtally_session"]
        client.post("/logout")
        client.cookies.set("microtally_session", token)
        assert client.get("/api/batches/1/images").status_code == 401


def test_a_viewers_buttons_change_nothing(page, staff):
    log_in(page, "viewer", "/sperm?tab=spot-check")
    page.get_by_role("button", name="Start the spot check").click()
    expect(page.get_by_text("Only a technician or an admin may do that")).to_be_visible()
    page.goto("/admin")
    expect(page.get_by_role("heading", name="Microtally")).to_be_visible()
    expect(page.get_by_text("Audit log")).to_have_count(0)


def test_a_revoked_accounts_open_tab_writes_nothing(page, staff):
    log_in(page, "technician", "/sperm?tab=gallery")
    page.locator(".tile").first.wait_for()
    page.keyboard.press("1")
    expect(page.get_by_text("1 of")).to_contain_text("All saved")
    accounts.change_account(staff, "technician", revoked=True)
    page.keyboard.press("1")
    expect(page.get_by_text("Your login has ended")).to_be_visible()
    page.get_by_role("tab", name="Classes").click()
    expect(page.get_by_role("alert")).to_contain_text("Your login has ended")
    assert count_labels(staff)[1].total() == 1


def test_an_admin_adds_an_account_and_reads_the_log(page, staff):
    log_in(page, "admin", "/admin")
    page.get_by_label("Name of a new account").fill("<b>new")
    page.get_by_label("Its password", exact=True).fill(PASSWORD)
    page.get_by_role("button", name="Add the account").click()
    expect(page.get_by_role("table", name="Accounts")).to_contain_text("<b>new")
    for tab, words in (
        ("Protocols", "as on reports"),
        ("Disk and bin", "bin is empty"),
        ("Audit log", "uploaded"),
    ):
        page.get_by_role("tab", name=tab).click()
        expect(page.get_by_text(words).first).to_be_visible()
    settle(page)
    page.get_by_role("button", name="Log out", exact=True).click()
    expect(page.get_by_role("button", name="Log in")).to_be_visible()
