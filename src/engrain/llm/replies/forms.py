"""Typed replies: the one routine that asks, validates and asks again."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

from engrain.llm.types import LLM, Message, Reply, Request

T = TypeVar("T")

MAX_REPLY_CHARACTERS = 200_000


class MalformedReplyError(Exception):
    """A reply is not what was asked for. The message is written for the LLM to read."""


@dataclass(frozen=True)
class Form(Generic[T]):
    """A kind of reply."""

    parse: Callable[[str, bool], T]
    """From the text, and whether it was cut off, to a value. Raises `MalformedReplyError`."""
    grammar: str
    reminder: str


class Parsed(NamedTuple, Generic[T]):
    values: list[T]
    """One for each sample that fits."""
    reply: Reply


def ask(llm: LLM, request: Request, form: Form[T], tries: int = 2) -> Parsed[T]:
    """Ask until a sample fits `form`, telling the LLM what was wrong with the last."""
    request = replace(request, grammar=form.grammar)
    opening = request.messages
    for _ in range(tries):
        reply = llm.complete(request)
        values = []
        for sample in (reply, *reply.others):
            text = without_thinking(sample.text.replace("\r\n", "\n"))
            try:
                values.append(_parse(text, sample.cut_off, form))
            except MalformedReplyError as error:
                fault = "it was cut off, so be briefer" if sample.cut_off else str(error)
        if values:
            return Parsed(values, reply)
        complaint = f"I could not use that reply: {fault}. {form.reminder}"
        shown = "(no usable reply)" if sample.cut_off or not text.strip() else text[:8000]
        messages = [*opening, Message("assistant", shown), Message("user", complaint)]
        request = replace(request, messages=messages, temperature=max(request.temperature, 0.5))
    raise MalformedReplyError(fault)


def _parse(text: str, cut_off: bool, form: Form[T]) -> T:
    if not text.strip():
        raise MalformedReplyError("it was empty")
    if len(text) > MAX_REPLY_CHARACTERS:
        raise MalformedReplyError("it was far too long")
    return form.parse(text, cut_off)


def without_thinking(text: str) -> str:
    """Drop a reasoning model's thoughts, whose drafts would pass for the answer.

    Some chat templates supply the opening tag, and a reply that is cut off lacks the closing one.
    """
    if opened := re.match(r"\s*<(think|thinking|thought|reasoning)>", text):
        return text.partition(f"</{opened[1]}>")[2]
    return re.split(r"</think>[ \t]*(?:\n|$)", text, maxsplit=1)[-1]
