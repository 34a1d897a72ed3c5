"""What a route is: its address, its handler, and who may use it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel

from engrain.server.http.messages import HttpRequest
from engrain.server.service import Service


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    handler: Callable[[Service, HttpRequest], Awaitable[object]]
    """Gives an `HttpResponse`, or a value to send as JSON.

    Its name, docstring and return type describe the route in the OpenAPI document.
    """
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    access: Literal["public", "read", "write"] = "read"
