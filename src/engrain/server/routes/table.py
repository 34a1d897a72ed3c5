"""Every route, and finding the one for a request."""

from engrain.server.http.messages import HttpRequest, HttpResponse, Refusal
from engrain.server.routes import capabilities, playground, predict, systemone, train
from engrain.server.routes.openapi import openapi_document
from engrain.server.routes.route import Route
from engrain.server.schemas import requests
from engrain.server.service import Service


async def handle_metrics(service: Service, request: HttpRequest) -> HttpResponse:
    return service.metrics.report()


async def handle_openapi(service: Service, request: HttpRequest) -> object:
    return openapi_document(_API, needs_token=bool(service.settings.token))


_API = (
    Route("POST", "/v1/systemone", systemone.handle_system_one, requests.SystemOneRequest),
    Route("GET", "/v1/models", systemone.handle_list_models),
    Route("POST", "/v1/predict", predict.handle_predict, requests.PredictRequest),
    Route("POST", "/v1/predict/batch", predict.handle_predict_batch, requests.BatchRequest),
    Route("GET", "/v1/capabilities", capabilities.handle_list_capabilities),
    Route("GET", "/v1/capabilities/{task_id}", capabilities.handle_show_capability),
    Route("POST", "/v1/train", train.handle_train, requests.TrainRequest, access="write"),
    Route(
        "POST",
        "/v1/train/file",
        train.handle_train_file,
        query=requests.UploadQuery,
        access="write",
    ),
    Route("POST", "/v1/feedback", train.handle_feedback, requests.FeedbackRequest, access="write"),
    Route("POST", "/v1/retrain", train.handle_retrain, requests.RetrainRequest, access="write"),
    Route("GET", "/health", capabilities.handle_health, access="public"),
)
_UNDOCUMENTED = (
    Route("POST", "/", systemone.handle_system_one),
    Route("GET", "/metrics", handle_metrics),
    Route("GET", "/openapi.json", handle_openapi, access="public"),
    Route("GET", "/", playground.handle_page, access="public"),
    Route("GET", "/scripts/{name}", playground.handle_script, access="public"),
)

# A path that ends in a name is filed under the part before it, with its slash.
_BY_PATH: dict[str, dict[str, Route]] = {}
for _route in (*_API, *_UNDOCUMENTED):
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
