"""The gallery's objects out, and its labels in."""

from dataclasses import dataclass
from typing import Annotated

from msgspec import Meta
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.lab.gallery import gallery_page
from core.lab.labels import NewLabel, add_labels
from core.lab.results import batch_results
from pages.routes.exchange import json_response, read_json, read_query
from pages.session import current_store


@dataclass(frozen=True)
class Wanted:
    view: str
    count: Annotated[int, Meta(ge=0)]
    sample: str | None = None


def get_page(request: Request) -> Response:
    wanted = read_query(request, Wanted)
    batch = batch_results(current_store(), request.path_params["batch"])
    return json_response(gallery_page(batch, wanted.view, wanted.sample, wanted.count))


async def post_labels(request: Request) -> Response:
    await run_in_threadpool(add_labels, current_store(), await read_json(request, list[NewLabel]))
    return json_response()


ROUTES = [
    Route("/api/batches/{batch:int}/gallery", get_page),
    Route("/api/labels", post_labels, methods=["POST"]),
]
