"""Typed values in and out of routes. A request that does not fit its type is refused."""

from typing import Any, TypeVar

import msgspec
from starlette.requests import Request
from starlette.responses import Response

from core.errors import MicrotallyError

MAX_JSON_BYTES = 5_000_000
Value = TypeVar("Value")


async def read_json(request: Request, kind: type[Value]) -> Value:
    body = bytearray()
    async for piece in request.stream():
        body += piece
        if len(body) > MAX_JSON_BYTES:
            raise MicrotallyError(f"A request may hold {MAX_JSON_BYTES // 10**6} MB at most.")
    return msgspec.json.decode(body, type=kind)


def read_query(request: Request, kind: type[Value]) -> Value:
    return msgspec.convert(dict(request.query_params), kind, strict=False)


def json_response(value: Any = None) -> Response:
    headers = {"Cache-Control": "no-store"}
    return Response(msgspec.json.encode(value), headers=headers, media_type="application/json")
