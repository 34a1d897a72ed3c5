"""From a model's name to an LLM, with each key sent to its own provider alone."""

import os
import re
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from urllib.parse import urlsplit

from engrain.llm.embedded import DEFAULT_MODEL as DEFAULT_MODEL
from engrain.llm.embedded import open_embedded
from engrain.llm.types import LLM
from engrain.support.errors import UserError, option

_OWN_KEY_VARIABLE = "ENGRAIN_API_KEY"


@dataclass(frozen=True)
class Provider:
    base_url: str
    key_variable: str | None
    family: str | None = None
    """How the names of its own models begin, so that they need no prefix."""


PROVIDERS = {
    "openai": Provider("https://api.openai.com/v1", "OPENAI_API_KEY", r"gpt-|o\d"),
    "anthropic": Provider("https://api.anthropic.com/v1", "ANTHROPIC_API_KEY", "claude-"),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai", "GEMINI_API_KEY", "gemini-"
    ),
    "deepseek": Provider("https://api.deepseek.com/v1", "DEEPSEEK_API_KEY", "deepseek-"),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Provider("http://127.0.0.1:11434/v1", None),
}


@dataclass(frozen=True)
class Endpoint:
    """Where a model is served, under what name, and which variable holds the key."""

    model: str
    base_url: str
    key_variable: str | None


def connect(model: str | None = None, base_url: str | None = None) -> AbstractContextManager[LLM]:
    """Open `model`, else `ENGRAIN_MODEL` at `ENGRAIN_BASE_URL`, else the embedded default."""
    if not model:
        model = os.environ.get("ENGRAIN_MODEL")
        base_url = base_url or os.environ.get("ENGRAIN_BASE_URL")
    if base_url and not model:
        raise UserError(f"A base URL needs the name of a model there: add {option('model')}.")
    if model and (endpoint := find_endpoint(model, base_url)):
        from engrain.llm.remote import RemoteLLM  # The openai package takes half a second.

        return closing(RemoteLLM(endpoint.model, endpoint.base_url, _key(endpoint), name=model))
    return open_embedded(model)


def find_endpoint(model: str, base_url: str | None = None) -> Endpoint | None:
    """The server for `model`, or `None` for one that runs in Engrain itself."""
    prefix, _, rest = model.partition("/")
    if base_url:
        origin = _origin(base_url)
        owner = next((name for name, p in PROVIDERS.items() if _origin(p.base_url) == origin), None)
        # Elsewhere the name stays whole: gateways have models such as openai/gpt-oss-20b.
        name = rest if rest and prefix in (owner, "ollama") else model
        variable = PROVIDERS[owner].key_variable if owner else None
        return Endpoint(name, base_url, variable or _OWN_KEY_VARIABLE)
    if prefix in PROVIDERS and rest:
        return Endpoint(rest, PROVIDERS[prefix].base_url, PROVIDERS[prefix].key_variable)
    if rest or model == "local" or model.endswith(".gguf") or os.path.isdir(model):
        return None
    for provider in PROVIDERS.values():
        if provider.family and re.match(provider.family, model):
            return Endpoint(model, provider.base_url, provider.key_variable)
    prefixes = ", ".join(f"{name}/" for name in PROVIDERS)
    raise UserError(
        f"Who serves {model!r}? Add {option('base_url')}, or one of the prefixes {prefixes}."
    )


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or (80, 443)[parts.scheme == "https"]
    except ValueError:
        pass
    raise UserError("The base URL must look like http://localhost:8000/v1.")


def _key(endpoint: Endpoint) -> str | None:
    variable = endpoint.key_variable
    key = os.environ.get(variable, "").strip() if variable else ""
    if not key and variable not in (None, _OWN_KEY_VARIABLE):
        raise UserError(f"{endpoint.model} needs a key: set {variable}.")
    if not (key.isascii() and key.isprintable()):
        raise UserError(f"{variable} holds a character that no key has: set it again.")
    return key or None
