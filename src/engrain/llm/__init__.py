"""Talking to language models: one protocol, its providers, typed replies and budgets."""

from engrain.llm.prices import Price
from engrain.llm.replies.code import code_form
from engrain.llm.replies.forms import Form, MalformedReplyError, Parsed, ask
from engrain.llm.replies.grammar import prose
from engrain.llm.replies.yaml import Text, yaml_form
from engrain.llm.settings import LLMOptions, LLMSettings, connect
from engrain.llm.types import (
    LLM,
    Message,
    OutageError,
    QuotaError,
    RefusedError,
    Reply,
    Request,
    TooLongError,
    Usage,
    samples_a_call,
    takes_turns,
)
from engrain.llm.wrappers.cache import ReplyCache, cached_failures
from engrain.llm.wrappers.meter import DEFAULT_MAX_CALLS, Budget, Meter, OutOfBudgetError
from engrain.llm.wrappers.stack import Relay, stack

__all__ = [
    "DEFAULT_MAX_CALLS",
    "LLM",
    "Budget",
    "Form",
    "LLMOptions",
    "LLMSettings",
    "MalformedReplyError",
    "Message",
    "Meter",
    "OutOfBudgetError",
    "OutageError",
    "Parsed",
    "Price",
    "QuotaError",
    "RefusedError",
    "Relay",
    "Reply",
    "ReplyCache",
    "Request",
    "Text",
    "TooLongError",
    "Usage",
    "ask",
    "cached_failures",
    "code_form",
    "connect",
    "prose",
    "samples_a_call",
    "stack",
    "takes_turns",
    "yaml_form",
]
