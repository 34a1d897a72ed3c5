"""Talking to language models: one protocol, its providers, typed replies and budgets."""

from engrain.llm.providers import DEFAULT_MODEL, connect
from engrain.llm.replies.code import code_form
from engrain.llm.replies.forms import Form, MalformedReplyError, Parsed, ask
from engrain.llm.replies.yaml import Text, yaml_form
from engrain.llm.settings import LLMSettings
from engrain.llm.types import (
    LLM,
    Message,
    OutageError,
    Reply,
    Request,
    TooLongError,
    samples_a_call,
    takes_turns,
)
from engrain.llm.wrappers.cache import ReplyCache
from engrain.llm.wrappers.meter import DEFAULT_MAX_CALLS, Budget, Meter, OutOfBudgetError
from engrain.llm.wrappers.stack import Relay, stack

__all__ = [
    "DEFAULT_MAX_CALLS",
    "DEFAULT_MODEL",
    "LLM",
    "Budget",
    "Form",
    "LLMSettings",
    "MalformedReplyError",
    "Message",
    "Meter",
    "OutOfBudgetError",
    "OutageError",
    "Parsed",
    "Relay",
    "Reply",
    "ReplyCache",
    "Request",
    "Text",
    "TooLongError",
    "ask",
    "code_form",
    "connect",
    "samples_a_call",
    "stack",
    "takes_turns",
    "yaml_form",
]
