"""HTTP routes, for what is too large or too quick to go through Streamlit's own channel."""

import msgspec
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response

from core.errors import MicrotallyError
from pages.routes import canvas, gallery, pictures, uploads

ROUTES = [*uploads.ROUTES, *gallery.ROUTES, *pictures.ROUTES, *canvas.ROUTES]


def _refuse(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)


def _disk_trouble(request: Request, error: Exception) -> Response:
    return PlainTextResponse(
        f"The server could not store this; its disk may be full ({error}).", 507
    )


ERROR_HANDLERS = {
    **dict.fromkeys((MicrotallyError, msgspec.DecodeError, ClientDisconnect), _refuse),
    OSError: _disk_trouble,
}
