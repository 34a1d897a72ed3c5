"""Describing tasks, which Jeffy's routes call capabilities."""

from typing import Any

from engrain.classifier import Info
from engrain.server.http.messages import HttpRequest
from engrain.server.registry import ServedTask
from engrain.server.schemas.responses import Capabilities, Capability, CapabilitySummary, Health
from engrain.server.service import Service

_SHIPPED_EXAMPLES = {
    "banking77": "I ordered my card two weeks ago and it still has not come",
    "clinc150": "how do you say good evening in portuguese",
    "massive_en": "wake me at half past six on friday",
    "massive_ko": "금요일 아침 여섯 시 반에 깨워 줘",
    "sms_spam": "You have WON a 500 pound voucher! Text CLAIM to 80080 now",
}
_FEWEST_TO_JUDGE = 10


async def handle_health(service: Service, request: HttpRequest) -> Health:
    """Say that the server is ready."""
    tasks = service.registry.tasks.values()
    encoder = next((task.info.encoder for task in tasks if task.ready and task.info.encoder), "")
    return {
        "status": "ready",
        "capabilities": len(tasks),
        "encoder": encoder,
        "backend": "onnx" if encoder else "numpy",
        "encoder_load_time_s": round(service.registry.encoder_load_seconds, 3),
    }


async def handle_list_capabilities(service: Service, request: HttpRequest) -> Capabilities:
    """List the tasks."""
    await service.registry.refresh()
    tasks = service.registry.tasks.values()
    return {
        "capabilities": [_describe(task) for task in tasks],
        "count": len(tasks),
        "policies": [
            {"name": served.name, "description": served.description}
            for served in service.policies.values()
        ],
        "damaged": dict(service.registry.damaged),
        "writable": service.settings.writable,
    }


async def handle_show_capability(service: Service, request: HttpRequest) -> Capability:
    """Describe one task."""
    return _describe(await service.registry.find(request.name))


def summary_of(task: ServedTask) -> CapabilitySummary:
    """The few facts that go with every prediction."""
    info = task.info
    facts: CapabilitySummary = {
        "task_id": task.name,
        "name": info.description or task.name,
        "encoder": info.encoder or ("lexical" if info.takes == "text" else "features"),
        "backend": "onnx" if info.encoder else "numpy",
        "n_classes": len(info.labels),
        "train_examples": info.rows,
        "train_accuracy": None,  # It says nothing of a model's worth, so it is not measured.
        "test_accuracy": info.held_out.get("accuracy") if info.rows >= _FEWEST_TO_JUDGE else None,
    }
    if info.takes in ("numbers", "record"):
        facts["n_features"] = len(info.columns)
    return facts


def label_ids(info: Info) -> dict[str, str]:
    """The id of each label that has one: only Jeffy's packs tell ids from names."""
    return info.notes.get("label_ids") or {}


def _describe(task: ServedTask) -> Capability:
    info, ids = task.info, label_ids(task.info)
    entry: Capability = {
        **summary_of(task),  # type: ignore[typeddict-item]  # mypy wants the optional keys too.
        "description": info.description,
        "task_type": "score" if info.ordered else "noul" if _is_yes_or_no(info) else "choice",
        "labels": {ids.get(label, label): label for label in info.labels},
        "license": info.license,
        "kind": info.kind,
        "takes": info.takes,
        "columns": dict(info.columns),
        "head": info.head,
        "held_out": dict(info.held_out),
        "question": info.question,
        "credit": info.credit,
        "created": info.created,
        "revision": info.revision,
        "shipped": task.shipped,
        "example_request": {"task": task.name, **_example(task)},
    }
    if "n_features" in entry:
        entry["feature_layout"] = list(info.columns)
    if info.takes == "record" and task.classifier:
        entry["categories"] = task.classifier.categories
    if descriptions := info.notes.get("label_descriptions"):
        entry["label_descriptions"] = descriptions
    return entry


def _is_yes_or_no(info: Info) -> bool:
    return info.kind == "flags" or len(info.labels) == 2


def _example(task: ServedTask) -> dict[str, Any]:
    info = task.info
    if info.takes == "text":
        return {"text": (task.shipped and _SHIPPED_EXAMPLES.get(task.name)) or "Your text here"}
    if info.takes == "choice":
        criteria = {"first": "Describe one option", "second": "Describe another"}
        return {"question": info.question or {"type": "choice", "criteria": criteria}}
    return {"features": info.example or [0.0] * len(info.columns)}
