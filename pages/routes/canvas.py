"""The Segment screen's pictures and facts out, and its marks in."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.errors import MicrotallyError
from core.imaging.display import Box, jpeg, render, within
from core.lab import brush, canvas
from core.lab.batches import reanalyse
from core.lab.marking import add_mark, undo_marks
from core.lab.marks import StoredMark
from core.lab.viewing import Field, open_field
from pages.routes.exchange import json_response, read_json, read_query
from pages.routes.pictures import Pixel, Place
from pages.session import current_store

FRESH = {"Cache-Control": "no-store"}
ScreenPixels = Annotated[int, Meta(ge=1, le=4096)]


@dataclass(frozen=True)
class View:
    """A part of an image, and the size at which it is shown."""

    top: Pixel
    left: Pixel
    bottom: Pixel
    right: Pixel
    height: ScreenPixels
    width: ScreenPixels


def _field(request: Request) -> Field:
    return open_field(current_store(), request.path_params["image"])


def _view(request: Request) -> tuple[Field, Box, tuple[int, int]]:
    view, field = read_query(request, View), _field(request)
    box = within((view.top, view.left, view.bottom, view.right), field.image.shape)
    if box[0] >= box[2] or box[1] >= box[3]:
        raise MicrotallyError("That part lies outside the image.")
    return field, box, (view.height, view.width)


def get_images(request: Request) -> Response:
    return json_response(canvas.list_images(current_store(), request.path_params["batch"]))


def get_state(request: Request) -> Response:
    return json_response(canvas.field_state(current_store(), _field(request)))


def get_pixels(request: Request) -> Response:
    field, box, size = _view(request)
    image, levels = field.decoded
    return Response(jpeg(render(image, box, size, levels)), 200, FRESH, "image/jpeg")


def get_outlines(request: Request) -> Response:
    picture = canvas.outlines_png(current_store(), *_view(request))
    return Response(picture, 200 if picture else 204, FRESH, "image/png")


def get_preview(request: Request) -> Response:
    picture, objects, window = canvas.preview_png(current_store(), *_view(request))
    facts = {"X-Objects": str(objects), "X-Window": ",".join(map(str, window))}
    return Response(picture, 200, FRESH | facts, "image/png")


def get_object(request: Request) -> Response:
    place = read_query(request, Place)
    return json_response(canvas.object_at(current_store(), _field(request), place.x, place.y))


async def post_mark(request: Request) -> Response:
    mark = await read_json(request, StoredMark)
    await run_in_threadpool(add_mark, current_store(), request.path_params["image"], mark)
    return json_response()


async def post_undo(request: Request) -> Response:
    tokens = await read_json(request, list[str])
    await run_in_threadpool(undo_marks, current_store(), request.path_params["image"], tokens)
    return json_response()


def apply_instant(request: Request) -> Response:
    store, batch_id = current_store(), request.path_params["batch"]
    model_id = brush.save_instant(store, batch_id)
    reanalyse(store, batch_id, segmenter_id=model_id)
    return json_response(model_id)


def start_careful(request: Request) -> Response:
    return json_response(brush.start_careful(current_store(), request.path_params["batch"]))


ROUTES = [
    Route("/api/batches/{batch:int}/images", get_images),
    Route("/api/batches/{batch:int}/instant", apply_instant, methods=["POST"]),
    Route("/api/batches/{batch:int}/careful", start_careful, methods=["POST"]),
    Route("/api/images/{image:int}/state", get_state),
    Route("/api/images/{image:int}/pixels", get_pixels),
    Route("/api/images/{image:int}/outlines", get_outlines),
    Route("/api/images/{image:int}/preview", get_preview),
    Route("/api/images/{image:int}/object", get_object),
    Route("/api/images/{image:int}/marks", post_mark, methods=["POST"]),
    Route("/api/images/{image:int}/undo", post_undo, methods=["POST"]),
]
