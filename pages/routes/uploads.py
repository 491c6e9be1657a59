"""New batches, and files streamed into them: the server holds one piece at a time."""

from dataclasses import dataclass, fields

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from core.lab.batches import Settings, create_batch, get_batch
from core.lab.protocols import create_batch_by
from core.lab.uploads import Incoming, add_file, check_file_size
from pages.routes.exchange import json_response, read_json, read_query
from pages.session import current_store


@dataclass(frozen=True)
class Named:
    name: str


@dataclass(frozen=True)
class NewBatch(Settings):
    protocol: int | None = None  #: in place of the settings


async def new_batch(request: Request) -> Response:
    store, wish = current_store(), await read_json(request, NewBatch)
    if wish.protocol:
        return json_response(
            await run_in_threadpool(create_batch_by, store, wish.name, wish.protocol)
        )
    settings = Settings(**{field.name: getattr(wish, field.name) for field in fields(Settings)})
    return json_response(await run_in_threadpool(create_batch, store, settings))


async def put_file(request: Request) -> Response:
    """Answers once the file is safely on disk."""
    store, name = current_store(), read_query(request, Named).name
    batch = await run_in_threadpool(get_batch, store, request.path_params["batch"])
    check_file_size(int(request.headers.get("content-length", 0)))
    with Incoming(store.files) as incoming:
        async for piece in request.stream():
            incoming.write(piece)
            check_file_size(incoming.size)
        await run_in_threadpool(add_file, store, batch, name, incoming)
    return json_response()


ROUTES = [
    Route("/api/batches", new_batch, methods=["POST"]),
    Route("/api/batches/{batch:int}/files", put_file, methods=["PUT"]),
]
