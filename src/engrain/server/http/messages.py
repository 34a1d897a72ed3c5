"""Requests and replies as they travel: bounded bodies, compression, JSON and refusals.

The server speaks ASGI directly, since a framework's layers would cost more than a decision does.
"""

import asyncio
import gzip
import io
import sys
import zlib
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import parse_qsl

from pydantic import BaseModel, ValidationError
from pydantic_core import to_json

from engrain.server.http.parsing import LARGE_BYTES, parse_json, parse_json_apart
from engrain.server.settings import MAX_BODY_BYTES

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

Message = dict[str, Any]
Receive = Callable[[], Awaitable[Message]]
Send = Callable[[Message], Awaitable[None]]
Headers = Sequence[tuple[bytes, bytes]]
Parsed = TypeVar("Parsed", bound=BaseModel)

_FAULTS_LISTED = 1_000


@dataclass(eq=False)
class Refusal(Exception):
    """A request that will not be answered: the status, and a sentence or a list of faults."""

    status: int
    detail: object
    headers: Headers = ()


@dataclass(slots=True)
class HttpResponse:
    body: bytes
    status: int = 200
    content_type: bytes = b"application/json"
    headers: Headers = ()


def json_response(value: object, status: int = 200, headers: Headers = ()) -> HttpResponse:
    return HttpResponse(to_json(value, inf_nan_mode="null"), status, b"application/json", headers)


@dataclass(slots=True)
class HttpRequest:
    body: bytes
    query_string: bytes
    name: str
    """The last part of the path, on routes that have one."""

    async def parse(self, model: type[Parsed]) -> Parsed:
        """The body as `model`. What is not JSON gets 400, and JSON of another shape 422."""
        try:
            if len(self.body) <= LARGE_BYTES:
                value = parse_json(self.body)
            else:
                value = await asyncio.to_thread(parse_json_apart, self.body)
        except OverflowError as error:
            raise Refusal(422, f"{error}: send only what the task reads.") from None
        except ValueError as error:
            if "recursion limit" in str(error):
                raise Refusal(400, "The body is nested more than 200 levels deep.") from None
            raise Refusal(400, f"The body is not UTF-8 JSON: {error}.") from None
        return _validate(model, value, "body")

    def query(self, model: type[Parsed]) -> Parsed:
        """The query string as `model`."""
        return _validate(model, dict(parse_qsl(self.query_string.decode("latin-1"))), "query")


def _validate(model: type[Parsed], value: object, place: str) -> Parsed:
    try:
        return model.model_validate(value)
    except ValidationError as error:
        if error.error_count() > _FAULTS_LISTED:
            message = f"The {place} has {error.error_count():,} faults; see /openapi.json."
            raise Refusal(422, [{"loc": [place], "msg": message, "type": "too_many"}]) from None
        faults = error.errors(include_url=False, include_input=False, include_context=False)
        detail = [
            {"loc": [place, *fault["loc"]], "msg": fault["msg"], "type": fault["type"]}
            for fault in faults
        ]
        raise Refusal(422, detail) from None


async def read_body(receive: Receive, headers: dict[bytes, bytes]) -> bytes:
    """The whole body, decompressed. One past the limit is refused before the rest is read."""
    if headers.get(b"content-type", b"").startswith(b"multipart/"):
        raise Refusal(415, "Multipart bodies and images are not supported: send JSON.")
    size = 0
    _check_size(int(headers.get(b"content-length", 0)))
    chunks = []
    while True:
        message = await receive()
        if message["type"] == "http.disconnect":
            raise Refusal(400, "The connection closed before the body ended.")
        chunks.append(message["body"])
        size += len(message["body"])
        _check_size(size)
        if not message["more_body"]:
            break
    body = b"".join(chunks)
    encoding = headers.get(b"content-encoding")
    return _decompress(body, encoding.decode("latin-1").lower()) if encoding else body


def _decompress(body: bytes, encoding: str) -> bytes:
    if encoding == "identity":
        return body
    if encoding not in ("zstd", "gzip", "x-gzip"):
        raise Refusal(415, f"Content-Encoding {encoding!r} is not supported: use zstd or gzip.")
    opener: Callable[[io.BytesIO], io.BufferedIOBase] = (
        zstd.ZstdFile if encoding == "zstd" else gzip.open
    )
    try:
        with opener(io.BytesIO(body)) as stream:
            plain = stream.read(MAX_BODY_BYTES + 1)
    except (OSError, EOFError, zlib.error, zstd.ZstdError):
        raise Refusal(400, f"The body is not valid {encoding} data.") from None
    _check_size(len(plain))
    return plain


def _check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise Refusal(413, f"The body is larger than {MAX_BODY_BYTES // 2**20} MiB.")
