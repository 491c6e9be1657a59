"""Pictures of objects. An address holds its image's version, so browsers may keep the answer."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from msgspec import Meta
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.imaging.display import jpeg
from core.lab.viewing import crop_picture, field_picture, searched_picture, view_image
from pages.routes.exchange import read_query
from pages.session import current_store

KINDS = ("crop", "outlined", "field")
CROP_PX, FIELD_PX = 240, 720
KEEP = {"Cache-Control": "private, max-age=86400, immutable"}
Pixel = Annotated[int, Meta(ge=0, lt=2**31)]


@dataclass(frozen=True)
class Place:
    x: Pixel
    y: Pixel
    side: Annotated[int, Meta(ge=1, lt=2**20)] = 1


def get_object(kind: str, request: Request) -> Response:
    place = read_query(request, Place)
    viewed = view_image(current_store(), request.path_params["image"])
    if kind == "field":
        picture = field_picture(viewed, place.x, place.y, place.side, FIELD_PX)
    else:
        picture = crop_picture(viewed, place.x, place.y, place.side, CROP_PX, kind == "outlined")
    return Response(jpeg(picture), headers=KEEP, media_type="image/jpeg")


def get_searched(request: Request) -> Response:
    viewed = view_image(current_store(), request.path_params["image"])
    return Response(jpeg(searched_picture(viewed)), headers=KEEP, media_type="image/jpeg")


ROUTES = [
    *(Route(f"/api/images/{{image:int}}/{kind}", partial(get_object, kind)) for kind in KINDS),
    Route("/api/images/{image:int}/searched", get_searched),
]
