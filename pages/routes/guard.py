"""What every request passes first: pages, pictures, uploads and the websocket alike."""

from urllib.parse import urlencode, urlsplit

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from core.lab.opening import TECHNICIAN, Actor
from core.lab.serving import is_loopback
from pages.routes.login import OPEN_PATHS
from pages.session import COOKIE, REQUEST_ACTOR, identify

PROXY_HEADERS = ("forwarded", "via", "x-real-ip")
SAFETY_HEADERS = {
    # The browser itself then refuses to ask any other host for anything.
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}
NO_ACCOUNTS = (
    "Microtally has no accounts yet, so it answers only on its own machine. Open the link that "
    "it printed at its start to make the first admin."
)


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan":
            request = HTTPConnection(scope)
            actor = await run_in_threadpool(identify, request.cookies.get(COOKIE))
            if refusal := _refusal(request, actor):
                app = refusal if scope["type"] == "http" else WebSocketClose(1008)
            elif actor:
                REQUEST_ACTOR.set(actor)
        await app(scope, receive, send_safely)


def _refusal(request: HTTPConnection, actor: Actor | None) -> Response | None:
    headers, path = request.headers, request.scope["path"]
    reading = request.scope.get("method", "GET") in ("GET", "HEAD")
    visiting = reading and headers.get("sec-fetch-dest", "document") == "document"
    foreign = "origin" in headers and urlsplit(headers["origin"]).netloc != headers.get("host")
    if foreign or (headers.get("sec-fetch-site") in ("cross-site", "same-site") and not visiting):
        return PlainTextResponse("Other sites may not use Microtally.", 403)
    if path in OPEN_PATHS and request.scope["type"] == "http":
        return None
    if actor is None:
        if visiting and "text/html" in headers.get("accept", ""):
            onwards = path + f"?{request.url.query}" * bool(request.url.query)
            return RedirectResponse(f"/login?{urlencode({'next': onwards})}", 303)
        return PlainTextResponse("Your login has ended. Reload the page to log in again.", 401)
    if actor.local and not _is_local(request):
        return PlainTextResponse(NO_ACCOUNTS, 403)
    if not (reading or actor.may(TECHNICIAN)):
        return PlainTextResponse("A viewer can change nothing.", 403)
    return None


def _is_local(request: HTTPConnection) -> bool:
    # A foreign name in Host is how a web page reaches a server on its visitor's own machine.
    name = urlsplit(f"//{request.headers.get('host', '')}").hostname
    ends = request.scope.get("client"), request.scope.get("server")
    addresses = (name, st.get_option("server.address"), *(end and end[0] for end in ends))
    proxied = any(key in PROXY_HEADERS or key.startswith("x-forwarded-") for key in request.headers)
    return all(address and is_loopback(address) for address in addresses) and not proxied
