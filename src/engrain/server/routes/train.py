"""The routes that write: training a task, correcting it, and retraining it."""

import asyncio
import json
from collections.abc import Sequence

from engrain.classifier import task_folder
from engrain.server.http.messages import HttpRequest, Refusal
from engrain.server.registry import ServedTask
from engrain.server.routes.capabilities import label_ids, summary_of
from engrain.server.routes.predict import as_input
from engrain.server.schemas.limits import check_keys
from engrain.server.schemas.requests import (
    FeedbackRequest,
    InputFields,
    RetrainRequest,
    TrainRequest,
    UploadQuery,
)
from engrain.server.schemas.responses import FeedbackReply, FlagsReply, RetrainReply, TrainReply
from engrain.server.service import Service
from engrain.server.training.jobs import Upload
from engrain.server.training.store import Correction
from engrain.support.columns import as_text, parse_bool
from engrain.support.errors import suggest

_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")


async def handle_train(service: Service, request: HttpRequest) -> TrainReply | FlagsReply:
    """Train a text task from examples, and serve it."""
    asked = await request.parse(TrainRequest)
    task_folder(asked.task_id, service.store.models)
    if asked.mode == "binary-flags":
        return await _train_flags(service, asked)
    examples = asked.examples or {}
    rows = [(text, label) for label, texts in examples.items() for text in texts]
    if len(examples) < 2 or len(rows) < 4:
        raise Refusal(400, "`examples` must map two or more labels to four or more texts in all.")
    if empty := [label for label, texts in examples.items() if not texts]:
        raise Refusal(400, f"Label {empty[0]!r} has no texts.")
    upload = _as_upload(asked.task_id, rows, asked.description or "", asked.encoder)
    return await _train(service, upload, asked.tune_C)


async def _train_flags(service: Service, asked: TrainRequest) -> FlagsReply:
    if not asked.texts or not asked.flags:
        raise Refusal(400, "`binary-flags` needs `texts` and `flags`.")
    uploads = []
    for flag, values in asked.flags.items():  # All are checked before any is trained.
        name = task_folder(f"{asked.task_id}_flag_{flag}", service.store.models).name
        if len(values) != len(asked.texts):
            raise Refusal(
                400, f"Flag {flag!r} has {len(values)} values for {len(asked.texts)} texts."
            )
        marks = [parse_bool(str(value)) for value in values]
        if set(marks) != {True, False}:
            raise Refusal(400, f"Flag {flag!r} must be yes for some texts and no for the others.")
        rows = list(zip(asked.texts, ("yes" if mark else "no" for mark in marks), strict=True))
        description = f"{asked.description or 'Flag'}: {flag}"
        uploads.append(_as_upload(name, rows, description, asked.encoder))
    trained = [await _train(service, upload) for upload in uploads]
    return {
        "status": "trained",
        "mode": "binary-flags",
        "task_id": asked.task_id,
        "n_flags": len(trained),
        "flag_task_ids": [each["task_id"] for each in trained],
        "n_examples": len(asked.texts),
        "encoder": trained[0]["encoder"],
        "class_weight": asked.class_weight,
        "tune_threshold": asked.tune_threshold,
        "notices": list(dict.fromkeys(text for each in trained for text in each["notices"])),
    }


def _as_upload(
    task: str, rows: Sequence[tuple[str, str]], description: str, encoder: str | None
) -> Upload:
    """Texts and their labels, as the file that could have been sent."""
    lines = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)
    query = UploadQuery(
        task_id=task, filename="examples.jsonl", description=description, encoder=encoder or "auto"
    )
    return Upload(query, lines.encode(), sorted({as_text(label) for _, label in rows}))


async def handle_train_file(service: Service, request: HttpRequest) -> TrainReply:
    """Train a task from a file sent as the body, as `engrain train` would."""
    upload = Upload(request.query(UploadQuery), request.body)
    task_folder(upload.query.task_id, service.store.models)
    if upload.suffix.removesuffix(".gz") not in _SUFFIXES:
        raise Refusal(400, f"`filename` must end in one of {', '.join(_SUFFIXES)}.")
    return await _train(service, upload)


async def _train(service: Service, upload: Upload, tune_c: bool = False) -> TrainReply:
    notices = await service.jobs.run(upload.query.task_id, upload)
    await service.registry.refresh()
    task = await service.registry.find(upload.query.task_id)
    facts = summary_of(task)
    return {
        "status": "trained",
        "task_id": task.name,
        "n_classes": facts["n_classes"],
        "n_examples": facts["train_examples"],
        "labels": list(task.info.labels),
        "encoder": facts["encoder"],
        "tune_C": tune_c,
        "test_accuracy": facts["test_accuracy"],
        "notices": notices,
    }


async def handle_feedback(service: Service, request: HttpRequest) -> FeedbackReply:
    """Store the right label for an input, and retrain when enough have gathered."""
    check_keys(request.body)
    asked = await request.parse(FeedbackRequest)
    task = await service.registry.find(asked.task_id)
    if sum(value is not None for value in (asked.text, asked.features, asked.question)) != 1:
        raise Refusal(400, "Send exactly one of `text`, `features` and `question`.")
    row = as_input(task, asked, len(request.body))
    label = _known_label(task, asked)
    # What the task cannot read now would spoil its retraining later.
    await service.registry.run(task, lambda classifier: classifier.predict(row), len(request.body))
    sent = asked.model_dump(include=set(InputFields.model_fields), exclude_none=True)
    count = await asyncio.to_thread(
        service.store.add_correction, task.name, Correction(sent, label)
    )
    every = service.settings.retrain_every
    reply: FeedbackReply = {
        "status": "stored",
        "task_id": task.name,
        "feedback_count": count,
        "retrain_threshold": every,
    }
    if _lacks_rows(task) or (every and count % every == 0):
        try:
            outcome = await _retrain(service, task)
        except Refusal as refusal:  # The correction is stored, so the request has not failed.
            reply["message"] = str(refusal.detail)
        else:
            reply["status"] = "retrained" if outcome["status"] == "retrained" else "stored"
            reply["message"], reply["notices"] = outcome["message"], outcome["notices"]
    return reply


def _known_label(task: ServedTask, asked: FeedbackRequest) -> str | list[str]:
    known = asked.question.options if asked.question else task.info.labels
    name_of_id = {label_id: label for label, label_id in label_ids(task.info).items()}
    sent = asked.correct_label
    labels = [
        label if label in known else name_of_id.get(label, label)
        for label in ([sent] if isinstance(sent, str) else sent)
    ]
    for label in labels:
        if label not in known:
            raise Refusal(400, f"{label!r} is not a label: {suggest(label, known)}")
    if task.info.kind == "flags":
        return labels
    if len(labels) != 1:
        raise Refusal(400, f"Task {task.name!r} takes one `correct_label`.")
    return labels[0]


async def handle_retrain(service: Service, request: HttpRequest) -> RetrainReply:
    """Retrain a task on its rows and corrections now, unless that would make it worse."""
    task = await service.registry.find((await request.parse(RetrainRequest)).task_id)
    return await _retrain(service, task)


def _lacks_rows(task: ServedTask) -> bool:
    return task.shipped or not (task.info.source or {}).get("files")


async def _retrain(service: Service, task: ServedTask) -> RetrainReply:
    cannot = f"Task {task.name!r} cannot be retrained."
    if _lacks_rows(task):
        raise Refusal(
            409,
            f"{cannot} The rows that it was trained on are not at hand. "
            "Train it from a file here, under the same name, and its corrections will be used.",
        )
    try:
        outcome: RetrainReply = await service.jobs.run(task.name)
    except Refusal as refusal:
        if refusal.status != 400:
            raise
        raise Refusal(409, f"{cannot} {refusal.detail}") from None
    await service.registry.refresh()
    return outcome
