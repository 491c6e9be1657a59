"""What every request passes first: pages, pictures, uploads and the websocket alike."""

from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketClose

from core.lab.serving import is_loopback

PROXY_HEADERS = ("forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip", "via")
SAFETY_HEADERS = {
    # The browser itself then refuses to ask any other host for anything.
    "Content-Security-Policy": (
        "default-src 'self' data: blob: 'unsafe-inline' 'unsafe-eval'; frame-ancestors 'self'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
}


class Guard:
    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_safely(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SAFETY_HEADERS)
            await send(message)

        app = self.app
        if scope["type"] != "lifespan" and (cause := _objection(HTTPConnection(scope))):
            app = PlainTextResponse(cause, 403) if scope["type"] == "http" else WebSocketClose(1008)
        await app(scope, receive, send_safely)


def _objection(request: HTTPConnection) -> str | None:
    headers = request.headers
    host = headers.get("host", "")
    if "origin" in headers and urlsplit(headers["origin"]).netloc != host:
        return "Other sites may not use Microtally."
    if (
        headers.get("sec-fetch-site") in ("cross-site", "same-site")
        and headers.get("sec-fetch-dest") != "document"
    ):
        return "Other sites may not use Microtally."
    # A foreign name in Host is how a web page reaches a server on its visitor's own machine.
    local = request.client and is_loopback(request.client.host)
    named = is_loopback(host.rpartition(":")[0] if host[-1:].isdigit() and ":" in host else host)
    if not (local and named) or any(name in headers for name in PROXY_HEADERS):
        return "Microtally has no accounts, so it answers only on its own machine."
    return None
