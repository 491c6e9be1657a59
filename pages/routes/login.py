"""Logging in and out, and the first admin: plain forms, which load nothing else."""

import re
from html import escape
from pathlib import Path
from string import Template
from urllib.parse import parse_qsl

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.routing import Route

from core.errors import MicrotallyError
from core.lab import accounts
from core.lab.opening import ADMIN, open_store
from pages.routes.exchange import read_body
from pages.session import COOKIE

PAGE = Template(Path(__file__).with_name("login.html").read_text("utf-8"))
MAX_FORM_BYTES = 20_000
#: Browsers read `//host` and `/\host` as another site.
OWN_ADDRESS = re.compile(r"/(?![/\\])[!-~]*")
FIRST_ADMIN = f"Make the first admin. A password needs {accounts.SHORTEST_PASSWORD} characters."
REPEAT = '<label>The password again<input name="again" type="password" required></label>'


async def log_in(request: Request) -> Response:
    if request.method != "POST":
        return _page()
    form = await _form(request)
    try:
        return await run_in_threadpool(_enter, request, form)
    except MicrotallyError as error:
        return _page(str(error), 401, form)


async def set_up(request: Request) -> Response:
    store, token = open_store(), request.query_params.get("token", "")
    if not await run_in_threadpool(accounts.is_setup_link, store, token):
        return HTMLResponse("This link has been used, or the app has printed a newer one.", 403)
    if request.method != "POST":
        return _page(first=True)
    form = await _form(request)
    name, password = form.get("name", ""), form.get("password", "")
    try:
        if password != form.get("again"):
            raise MicrotallyError("The two passwords differ.")
        await run_in_threadpool(accounts.add_account, store, name, ADMIN, password, token)
        return await run_in_threadpool(_enter, request, form)
    except MicrotallyError as error:
        return _page(str(error), 400, form, first=True)


def log_out(request: Request) -> Response:
    accounts.log_out(open_store(), request.cookies.get(COOKIE, ""))
    response = RedirectResponse("/login", 303)
    response.delete_cookie(COOKIE)
    response.headers["Clear-Site-Data"] = '"cache"'
    return response


def _enter(request: Request, form: dict[str, str]) -> Response:
    address = request.client.host if request.client else ""
    token = accounts.log_in(open_store(), form.get("name", ""), form.get("password", ""), address)
    onwards = request.query_params.get("next", "")
    response = RedirectResponse(onwards if OWN_ADDRESS.fullmatch(onwards) else "/", 303)
    life = int(accounts.SESSION_LIFE.total_seconds())
    response.set_cookie(COOKIE, token, life, httponly=True, secure=request.url.scheme == "https")
    return response


async def _form(request: Request) -> dict[str, str]:
    return dict(parse_qsl((await read_body(request, MAX_FORM_BYTES)).decode(errors="replace")))


def _page(
    trouble: str = "", status: int = 200, form: dict[str, str] | None = None, first: bool = False
) -> Response:
    html = PAGE.substitute(
        lead=FIRST_ADMIN * first,
        trouble=escape(trouble),
        name=escape((form or {}).get("name", "")),
        kind="new" if first else "current",
        repeat=REPEAT * first,
        button="Make the admin" if first else "Log in",
    )
    return HTMLResponse(html, status, {"Cache-Control": "no-store"})


ROUTES = [
    Route("/login", log_in, methods=["GET", "POST"]),
    Route("/setup", set_up, methods=["GET", "POST"]),
    Route("/logout", log_out, methods=["POST"]),
]
#: The only paths that answer without a login.
OPEN_PATHS = {route.path for route in ROUTES}
