"""The OpenAPI document, derived from the routes."""

from collections.abc import Sequence
from importlib.metadata import version
from typing import Any, get_type_hints

from pydantic import TypeAdapter

from engrain.server.routes.route import Route
from engrain.server.schemas.responses import ErrorReply

Json = dict[str, Any]


def openapi_document(routes: Sequence[Route], needs_token: bool) -> Json:
    shapes = [ErrorReply, *map(_reply, routes), *(route.body for route in routes if route.body)]
    references, definitions = TypeAdapter.json_schemas(
        [(shape, "validation", TypeAdapter(shape)) for shape in shapes],
        ref_template="#/components/schemas/{model}",
    )
    schemas = definitions["$defs"]
    for question in ("Choice", "Noul", "Score"):  # Only Python callers may leave out the type.
        schemas[question].setdefault("required", []).append("type")
    content = {
        shape: {"application/json": {"schema": reference}}
        for (shape, _), reference in references.items()
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": "Engrain", "version": version("engrain")},
        "paths": {
            route.path: {route.method.lower(): _operation(route, content, needs_token)}
            for route in routes
        },
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _reply(route: Route) -> Any:
    return get_type_hints(route.handler)["return"]


def _operation(route: Route, content: dict[Any, Json], needs_token: bool) -> Json:
    operation: Json = {
        "operationId": route.handler.__name__.removeprefix("handle_"),
        "summary": (route.handler.__doc__ or "").partition("\n")[0],
        "responses": {
            status: {"description": description, "content": content[shape]}
            for status, description, shape in (
                ("200", "Done.", _reply(route)),
                ("4XX", "Refused; asking again will not help.", ErrorReply),
                ("503", "An encoder or the disk failed.", ErrorReply),
            )
        },
    }
    if needs_token and route.access != "public":
        operation["security"] = [{"token": []}]
    if route.body:
        operation["requestBody"] = {"required": True, "content": content[route.body]}
    if route.query:
        schema = route.query.model_json_schema()
        operation["parameters"] = [
            {"name": name, "in": "query", "required": name in schema["required"], "schema": field}
            for name, field in schema["properties"].items()
        ]
        file = {"schema": {"type": "string", "format": "binary"}}
        operation["requestBody"] = {"required": True, "content": {"application/octet-stream": file}}
    if route.path.endswith("{task_id}"):
        task_id = {"name": "task_id", "in": "path", "required": True, "schema": {"type": "string"}}
        operation["parameters"] = [task_id]
    return operation
