"""Predictions in Jeffy's shapes."""

import asyncio
import math
import time
from collections.abc import Sequence
from functools import partial
from operator import itemgetter

from engrain.classifier import Classifier, Input, Prediction
from engrain.decision import as_choice
from engrain.server.http.messages import HttpRequest, Refusal
from engrain.server.registry import ServedTask
from engrain.server.routes.capabilities import label_ids, summary_of
from engrain.server.schemas.limits import ROOMY_BYTES, check_keys, check_widths
from engrain.server.schemas.requests import BatchRequest, InputFields, PredictRequest
from engrain.server.schemas.responses import BatchReply, CapabilitySummary, PredictReply
from engrain.server.service import Service

_FIELD_FOR = {"text": "text", "numbers": "features", "record": "features", "choice": "question"}
_TEXTS_A_TURN = 32
"""A batch goes to the encoder's threads in parts, so that single requests get in between."""


async def handle_predict(service: Service, request: HttpRequest) -> PredictReply:
    """Classify one input."""
    started = time.perf_counter()
    check_keys(request.body)
    asked = await request.parse(PredictRequest)
    task = await service.registry.find(asked.task, status_if_unknown=400)
    row = as_input(task, asked, len(request.body))

    def work(classifier: Classifier) -> PredictReply:
        before = time.perf_counter()
        prediction = classifier.predict(row)
        seconds = time.perf_counter() - before
        reply = _reply(task, summary_of(task), prediction, asked.threshold, seconds)
        if asked.explain:
            drivers = classifier.explain(row)
            reply["drivers"] = [{"feature": d.feature, "effect": d.effect} for d in drivers]
        return reply

    size = math.inf if asked.explain else len(request.body)
    reply = await service.registry.run(task, work, size)
    reply["latency_ms"] = _rounded((time.perf_counter() - started) * 1000)
    service.metrics.decisions(task.name).inc()
    return reply


async def handle_predict_batch(service: Service, request: HttpRequest) -> BatchReply:
    """Classify many inputs with one task."""
    asked = await request.parse(BatchRequest)
    task = await service.registry.find(asked.task, status_if_unknown=400)
    field = "texts" if task.info.takes == "text" else "features"
    rows: Sequence[Input] | None = getattr(asked, field)
    if task.info.takes == "choice":
        raise Refusal(400, f"Task {task.name!r} scores options: send questions to /v1/systemone.")
    if rows is None:
        raise Refusal(400, f"Task {task.name!r} takes a batch as `{field}`.")
    if len(request.body) > ROOMY_BYTES:
        objects = [row for row in rows if isinstance(row, dict)]  # A list's length is checked.
        await asyncio.to_thread(check_widths, task.info, objects)
    step = _TEXTS_A_TURN if task.info.encoder else max(1, len(rows))
    predictions = []
    for start in range(0, len(rows), step):
        work = partial(_predict_rows, task, rows[start : start + step], asked.threshold)
        predictions += await service.registry.run(task, work, len(request.body) + 256 * len(rows))
    service.metrics.decisions(task.name).inc(len(rows))
    return {"predictions": predictions, "count": len(predictions)}


def as_input(task: ServedTask, row: InputFields, body_bytes: int) -> Input:
    """The field of `row` that the task takes."""
    field = _FIELD_FOR[task.info.takes]
    value = getattr(row, field)
    if value is None:
        raise Refusal(400, f"Task {task.name!r} takes its input as `{field}`.")
    if body_bytes > ROOMY_BYTES:
        check_widths(task.info, [row.features, row.state], [row.question] if row.question else [])
    return as_choice(row.state, value) if field == "question" else value


def _predict_rows(
    task: ServedTask, rows: Sequence[Input], threshold: float | None, classifier: Classifier
) -> list[PredictReply]:
    started = time.perf_counter()
    predictions = classifier.predict_each(rows)  # The model has run when this returns.
    seconds_each = (time.perf_counter() - started) / len(rows)
    facts = summary_of(task)
    return [_reply(task, facts, each, threshold, seconds_each) for each in predictions]


def _reply(
    task: ServedTask,
    capability: CapabilitySummary,
    prediction: Prediction,
    threshold: float | None,
    seconds: float,
) -> PredictReply:
    ranked = sorted(prediction.probabilities.items(), key=itemgetter(1), reverse=True)
    runner_up = ranked[1][1] if len(ranked) > 1 else 0.0
    milliseconds = _rounded(seconds * 1000)
    reply: PredictReply = {
        "label": prediction.label,
        "label_id": label_ids(task.info).get(prediction.label, prediction.label),
        "confidence": _rounded(prediction.confidence),
        "probabilities": {label: _rounded(p) for label, p in ranked},
        "margin": _rounded(ranked[0][1] - runner_up),
        "entropy": _rounded(_entropy(prediction)),
        "out_of_scope": prediction.out_of_scope,
        "latency_ms": milliseconds,
        # The two are not timed apart: where there is an encoder, it takes nearly all the time.
        "embedding_ms": milliseconds if task.info.encoder else 0.0,
        "classifier_ms": 0.0 if task.info.encoder else milliseconds,
        "capability": capability,
    }
    if prediction.level is not None:
        reply["level"] = prediction.level
    if prediction.flags is not None:
        reply["flags"] = list(prediction.flags)
    if prediction.first_unknown_phrase is not None:
        reply["first_unknown_phrase"] = prediction.first_unknown_phrase
        reply["unknown_phrases"] = prediction.unknown_phrases
    if threshold is not None:
        reply["threshold"] = threshold
        if prediction.confidence < threshold:
            reply["best_guess"] = prediction.label
            reply["label"], reply["label_id"], reply["out_of_scope"] = "out_of_scope", "", True
    return reply


def _entropy(prediction: Prediction) -> float:
    """From 0 for certainty to 1 for an even spread. Flags, which stand alone, are averaged."""
    shares = list(prediction.probabilities.values())
    most = math.log(len(shares))
    if prediction.flags is not None:
        most = len(shares) * math.log(2)
        shares += [1 - p for p in shares]
    return -sum([p * math.log(p) for p in shares if p > 0]) / most if most else 0.0


def _rounded(value: float) -> float:
    """To four decimals, in a third of the time that `round` takes."""
    return int(value * 10_000 + 0.5) / 10_000
