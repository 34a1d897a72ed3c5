"""Talking to language models: one protocol, its providers, typed replies and budgets."""

from engrain.llm.providers import DEFAULT_MODEL, connect
from engrain.llm.replies.code import code_form
from engrain.llm.replies.forms import Form, MalformedReplyError, ask, ask_several
from engrain.llm.replies.yaml import Text, yaml_form
from engrain.llm.types import (
    LLM,
    Message,
    OutageError,
    Reply,
    Request,
    TooLongError,
    samples_a_call,
)
from engrain.llm.wrappers.cached import CachedLLM
from engrain.llm.wrappers.metered import Budget, Meter, OutOfBudgetError
from engrain.llm.wrappers.paced import Relay, paced

__all__ = [
    "DEFAULT_MODEL",
    "LLM",
    "Budget",
    "CachedLLM",
    "Form",
    "MalformedReplyError",
    "Message",
    "Meter",
    "OutOfBudgetError",
    "OutageError",
    "Relay",
    "Reply",
    "Request",
    "Text",
    "TooLongError",
    "ask",
    "ask_several",
    "code_form",
    "connect",
    "paced",
    "samples_a_call",
    "yaml_form",
]
