"""Typed values in and out of routes. A request that does not fit its type is refused."""

from typing import Any, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from core.errors import MicrotallyError

MAX_JSON_BYTES = 5_000_000
Value = TypeVar("Value")


async def read_body(request: Request, most_bytes: int) -> bytes:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > most_bytes:
            raise MicrotallyError(f"This request may hold {most_bytes:,} bytes at most.")
    return bytes(body)


async def read_json(request: Request, kind: type[Value]) -> Value:
    return msgspec.json.decode(await read_body(request, MAX_JSON_BYTES), type=kind)


def read_query(request: Request, kind: type[Value]) -> Value:
    return msgspec.convert(dict(request.query_params), kind, strict=False)


def json_response(value: Any = None) -> Response:
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(value), headers=headers, media_type="application/json")
