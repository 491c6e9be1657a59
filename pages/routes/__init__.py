"""HTTP routes, for what is too large or too quick to go through Streamlit's own channel."""

from functools import partial

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from core.errors import MicrotallyError, NotAllowed, StoreError
from pages.routes import canvas, gallery, login, pictures, uploads

ROUTES = [*login.ROUTES, *uploads.ROUTES, *gallery.ROUTES, *pictures.ROUTES, *canvas.ROUTES]


def _answer(status: int, request: Request, error: Exception) -> Response:
    full = "The server could not store this; its disk may be full. " * isinstance(error, OSError)
    return PlainTextResponse(f"{full}{error}", status)


#: The browser keeps what it sent, and tries again, after any answer but 400 or 403.
STATUSES = {
    **dict.fromkeys((MicrotallyError, msgspec.DecodeError, ClientDisconnect), 400),
    NotAllowed: 401,
    **dict.fromkeys((StoreError, OSError), 507),
}
ERROR_HANDLERS = {error: partial(_answer, status) for error, status in STATUSES.items()}
