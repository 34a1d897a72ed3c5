"""The routes that write: training a task, correcting it, and retraining it."""

import asyncio
import json
from collections.abc import Sequence
from pathlib import PurePosixPath

from engrain.classifier import task_folder
from engrain.server.http.messages import Refusal, Request
from engrain.server.registry import Task
from engrain.server.routes.capabilities import label_ids, summary
from engrain.server.routes.predict import as_input
from engrain.server.schemas.limits import check_keys
from engrain.server.schemas.requests import (
    FeedbackRequest,
    RetrainRequest,
    Row,
    TrainRequest,
    UploadQuery,
)
from engrain.server.schemas.responses import Retraining, Stored, Trained, TrainedFlags
from engrain.server.service import Service
from engrain.server.training.store import Correction
from engrain.support.columns import as_text
from engrain.support.errors import UserError, suggest

_SUFFIXES = (".csv", ".tsv", ".txt", ".jsonl", ".ndjson", ".json", ".parquet", ".xlsx")
_YES_OR_NO = dict.fromkeys(("yes", "y", "true", "1"), "yes") | dict.fromkeys(
    ("no", "n", "false", "0"), "no"
)


async def train(service: Service, request: Request) -> Trained | TrainedFlags:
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
    trained = await _train_texts(service, asked.task_id, rows, asked.description or "", asked)
    trained["tune_C"] = asked.tune_C
    return trained


async def _train_flags(service: Service, asked: TrainRequest) -> TrainedFlags:
    if not asked.texts or not asked.flags:
        raise Refusal(400, "`binary-flags` needs `texts` and `flags`.")
    plans = {}
    for flag, values in asked.flags.items():  # All are checked before any is trained.
        name = task_folder(f"{asked.task_id}_flag_{flag}", service.store.models).name
        if len(values) != len(asked.texts):
            raise Refusal(
                400, f"Flag {flag!r} has {len(values)} values for {len(asked.texts)} texts."
            )
        labels = [_YES_OR_NO.get(str(value).strip().lower(), "") for value in values]
        if set(labels) != {"yes", "no"}:
            raise Refusal(400, f"Flag {flag!r} must be yes for some texts and no for the others.")
        description = f"{asked.description or 'Flag'}: {flag}"
        plans[name] = (list(zip(asked.texts, labels, strict=True)), description)
    trained = [await _train_texts(service, name, *plan, asked) for name, plan in plans.items()]
    return {
        "status": "trained",
        "mode": "binary-flags",
        "task_id": asked.task_id,
        "n_flags": len(plans),
        "flag_task_ids": list(plans),
        "n_examples": len(asked.texts),
        "encoder": trained[0]["encoder"],
        "class_weight": asked.class_weight,
        "tune_threshold": asked.tune_threshold,
    }


async def _train_texts(
    service: Service,
    name: str,
    rows: Sequence[tuple[str, str]],
    description: str,
    asked: TrainRequest,
) -> Trained:
    lines = "".join(json.dumps({"text": text, "label": label}) + "\n" for text, label in rows)
    upload = UploadQuery(
        task_id=name,
        filename="examples.jsonl",
        description=description,
        encoder=asked.encoder or "auto",
    )
    labels = sorted({as_text(label) for _, label in rows})
    return await _train_upload(service, upload, lines.encode(), labels)


async def train_file(service: Service, request: Request) -> Trained:
    """Train a task from a file sent as the body, as `engrain train` would."""
    return await _train_upload(service, request.query(UploadQuery), request.body)


async def _train_upload(
    service: Service, upload: UploadQuery, content: bytes, text_labels: Sequence[str] = ()
) -> Trained:
    task_folder(upload.task_id, service.store.models)
    filename = upload.filename.lower()
    suffix = PurePosixPath(filename.removesuffix(".gz")).suffix
    if suffix not in _SUFFIXES:
        raise Refusal(400, f"`filename` must end in one of {', '.join(_SUFFIXES)}.")
    await service.jobs.train(
        upload.task_id,
        content,
        suffix=suffix + (".gz" if filename.endswith(".gz") else ""),
        filename=upload.filename,
        label=upload.label,
        features=upload.features.split(",") if upload.features else None,
        description=upload.description,
        encoder=upload.encoder,
        text_labels=text_labels,
    )
    await service.catalog.refresh()
    task = await service.catalog.find(upload.task_id)
    facts = summary(task)
    return {
        "status": "trained",
        "task_id": task.name,
        "n_classes": facts["n_classes"],
        "n_examples": facts["train_examples"],
        "labels": list(task.info.labels),
        "encoder": facts["encoder"],
        "tune_C": False,
        "test_accuracy": facts["test_accuracy"],
    }


async def feedback(service: Service, request: Request) -> Stored:
    """Store the right label for an input, and retrain when enough have gathered."""
    check_keys(request.body)
    asked = await request.parse(FeedbackRequest)
    task = await service.catalog.find(asked.task_id)
    if sum(value is not None for value in (asked.text, asked.features, asked.question)) != 1:
        raise Refusal(400, "Send exactly one of `text`, `features` and `question`.")
    row = as_input(task, asked, len(request.body))
    label = _known_label(task, asked)
    # What the task cannot read now would spoil its retraining later.
    await service.catalog.run(task, lambda classifier: classifier.predict(row), len(request.body))
    sent = asked.model_dump(include=set(Row.model_fields), exclude_none=True)
    count = await asyncio.to_thread(
        service.store.add_correction, task.name, Correction(sent, label)
    )
    every = service.settings.retrain_every
    reply: Stored = {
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
            reply["message"] = outcome["message"]
    return reply


def _known_label(task: Task, asked: FeedbackRequest) -> str | list[str]:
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


async def retrain(service: Service, request: Request) -> Retraining:
    """Retrain a task on its rows and corrections now, unless that would make it worse."""
    task = await service.catalog.find((await request.parse(RetrainRequest)).task_id)
    return await _retrain(service, task)


def _lacks_rows(task: Task) -> bool:
    return task.shipped or not (task.info.source or {}).get("files")


async def _retrain(service: Service, task: Task) -> Retraining:
    try:
        if _lacks_rows(task):
            raise UserError(
                "The rows that it was trained on are not at hand. "
                "Train it from a file here, under the same name, and its corrections will be used."
            )
        outcome = await service.jobs.retrain(task.name)
    except UserError as error:
        raise Refusal(409, f"Task {task.name!r} cannot be retrained. {error}") from None
    await service.catalog.refresh()
    return outcome
