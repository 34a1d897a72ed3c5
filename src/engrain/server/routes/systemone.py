"""The System One routes."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from datetime import date
from functools import partial
from typing import Any

from engrain.classifier import Classifier
from engrain.decision import ClassifierPolicy, Question, answer
from engrain.server.http.messages import HttpRequest, Refusal
from engrain.server.routes.capabilities import summary_of
from engrain.server.routes.dispatch import ALIAS, check_not_misspelt, task_for
from engrain.server.schemas.limits import ROOMY_BYTES, check_widths
from engrain.server.schemas.requests import SystemOneRequest
from engrain.server.schemas.responses import ModelEntry, ModelsReply, SystemOneReply
from engrain.server.service import Service
from engrain.server.settings import ServedPolicy
from engrain.support.errors import UserError

_NO_TOKENS = {"input_tokens": 0, "output_tokens": 0}


async def handle_system_one(service: Service, request: HttpRequest) -> SystemOneReply:
    """Answer typed questions about one state."""
    asked = await request.parse(SystemOneRequest)
    if asked.capability or _is_known(service, asked.model):
        shares = {asked.capability or asked.model: asked.questions}
    else:
        shares = await _share_out(service, asked)
    answers: dict[str, Any] = dict.fromkeys(asked.questions)
    for name, questions in shares.items():
        extras: dict[str, Any] = {"model": name}
        try:
            if name in service.policies:
                weights = await _ask_policy(service.policies[name], asked, questions)
            else:
                task = await service.registry.find(name)
                if len(request.body) > ROOMY_BYTES:
                    await asyncio.to_thread(
                        check_widths, task.info, [asked.state], questions.values()
                    )
                work = partial(_ask_task, asked, questions)
                weights = await service.registry.run(task, work, len(request.body))
                if asked.capability:
                    extras["capability"] = summary_of(task)
        except UserError as error:
            raise Refusal(422, f"{name!r} cannot answer: {error}") from None
        for question_id, question in questions.items():
            answers[question_id] = answer(question, weights[question_id]) | extras
        service.metrics.decisions(name).inc(len(questions))
    return {"model": "+".join(shares), "answers": answers, "usage": _NO_TOKENS}


async def _share_out(service: Service, asked: SystemOneRequest) -> dict[str, dict[str, Question]]:
    """The questions that each task or policy is to answer, when the request names none."""
    if any(map(service.registry.has_arrived, (asked.model, *asked.questions))):
        await service.registry.refresh()
    try:
        return _route_each(service, asked)
    except Refusal:
        await service.registry.refresh()  # The task that fits may be a moment old.
        return _route_each(service, asked)


def _route_each(service: Service, asked: SystemOneRequest) -> dict[str, dict[str, Question]]:
    tasks, model = service.registry.tasks, asked.model
    if _is_known(service, model):
        return {model: asked.questions}
    if model and not model.startswith("jev-"):
        check_not_misspelt(model, [*tasks, *service.policies])
    default, label_map = next(iter(service.policies), None), asked.label_map or {}
    shares: dict[str, dict[str, Question]] = defaultdict(dict)
    for question_id, question in asked.questions.items():
        if _is_known(service, question_id):
            name = question_id
        else:
            name = default or task_for(tasks, asked.state, question, question_id, label_map)
        shares[name][question_id] = question
    return shares


def _is_known(service: Service, name: str) -> bool:
    registry = service.registry
    return name in registry.tasks or name in service.policies or name in registry.damaged


def _ask_task(
    asked: SystemOneRequest, questions: Mapping[str, Question], classifier: Classifier
) -> Mapping[str, Mapping[str, float]]:
    return ClassifierPolicy(classifier, asked.label_map or {}).ask(asked.state, questions)


async def _ask_policy(
    served: ServedPolicy, asked: SystemOneRequest, questions: Mapping[str, Question]
) -> Mapping[str, Mapping[str, float]]:
    def decide() -> dict[str, Mapping[str, float]]:
        return {
            question_id: served.policy.decide(asked.state, question, question_id)
            for question_id, question in questions.items()
        }

    return await asyncio.to_thread(decide) if served.threaded else decide()


async def handle_list_models(service: Service, request: HttpRequest) -> ModelsReply:
    """List the names that `model` accepts."""
    await service.registry.refresh()
    today = date.today().isoformat()
    alias = "Sends each question to the one task that fits it."
    models = [ModelEntry(name=ALIAS, description=alias, release_date=today)]
    for served in service.policies.values():
        models.append(
            ModelEntry(name=served.name, description=served.description, release_date=today)
        )
    for name, task in service.registry.tasks.items():
        created = task.info.created[:10] or today
        models.append(
            ModelEntry(name=name, description=task.info.description, release_date=created)
        )
    return {"models": models}
