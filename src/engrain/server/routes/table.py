"""Every route, who may use it, and the shapes that pass through it."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel

from engrain.server.http.messages import Refusal, Request, Response
from engrain.server.routes import capabilities, playground, systemone
from engrain.server.routes import predict as predicting
from engrain.server.routes import train as teaching
from engrain.server.routes.openapi import describe
from engrain.server.schemas import requests as shapes
from engrain.server.schemas import responses as replies
from engrain.server.service import Service


@dataclass(frozen=True)
class Route:
    method: Literal["GET", "POST"]
    path: str
    handler: Callable[[Service, Request], Awaitable[object]]
    """Gives a `Response`, or a value to send as JSON. Its docstring is the route's summary."""
    reply: Any = None
    """The type of the JSON reply. Routes without one are left out of the OpenAPI document."""
    body: type[BaseModel] | None = None
    query: type[BaseModel] | None = None
    access: Literal["public", "read", "write"] = "read"


async def metrics(service: Service, request: Request) -> Response:
    return service.metrics.report()


async def openapi(service: Service, request: Request) -> object:
    return describe(ROUTES, needs_token=bool(service.settings.token))


ROUTES = (
    Route("POST", "/v1/systemone", systemone.system_one, replies.Answers, shapes.SystemOneRequest),
    Route("POST", "/", systemone.system_one),
    Route("GET", "/v1/models", systemone.list_models, replies.Models),
    Route("POST", "/v1/predict", predicting.predict, replies.Predicted, shapes.PredictRequest),
    Route(
        "POST",
        "/v1/predict/batch",
        predicting.predict_batch,
        replies.PredictedBatch,
        shapes.BatchRequest,
    ),
    Route("GET", "/v1/capabilities", capabilities.list_capabilities, replies.Capabilities),
    Route("GET", "/v1/capabilities/{task_id}", capabilities.show_capability, replies.Capability),
    Route(
        "POST",
        "/v1/train",
        teaching.train,
        replies.Trained | replies.TrainedFlags,
        shapes.TrainRequest,
        access="write",
    ),
    Route(
        "POST",
        "/v1/train/file",
        teaching.train_file,
        replies.Trained,
        query=shapes.UploadQuery,
        access="write",
    ),
    Route(
        "POST",
        "/v1/feedback",
        teaching.feedback,
        replies.Stored,
        shapes.FeedbackRequest,
        access="write",
    ),
    Route(
        "POST",
        "/v1/retrain",
        teaching.retrain,
        replies.Retraining,
        shapes.RetrainRequest,
        access="write",
    ),
    Route("GET", "/health", capabilities.health, replies.Health, access="public"),
    Route("GET", "/metrics", metrics),
    Route("GET", "/openapi.json", openapi, access="public"),
    Route("GET", "/", playground.page, access="public"),
    Route("GET", "/scripts/{name}", playground.script, access="public"),
)

# A path that ends in a name is filed under the part before it, with its slash.
_BY_PATH: dict[str, dict[str, Route]] = {}
for _route in ROUTES:
    _BY_PATH.setdefault(_route.path.partition("{")[0], {})[_route.method] = _route


def find_route(method: str, path: str) -> tuple[Route, str]:
    """The route for a request, and the name at the end of its path if it takes one."""
    name = ""
    methods = _BY_PATH.get(path.rstrip("/") or "/")
    if methods is None:
        parent, _, name = path.rpartition("/")
        methods = _BY_PATH.get(parent + "/") if parent else None
    if methods is None:
        raise Refusal(404, "There is no such route: /openapi.json lists them.")
    route = methods.get("GET" if method == "HEAD" else method)
    if route is None:
        allowed = ", ".join(methods)
        raise Refusal(405, f"This route takes {allowed}.", [(b"allow", allowed.encode())])
    return route, name
