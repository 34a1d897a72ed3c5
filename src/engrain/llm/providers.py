"""All that differs by provider, and the way from a model's name to its server and its key."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from urllib.parse import urlsplit

from engrain.llm.types import Reasoning
from engrain.support.errors import UserError, option

_OWN_KEY_VARIABLE = "ENGRAIN_API_KEY"
_THINKING_TOKENS = {"low": 2048, "medium": 8192, "high": 24_576}

Fields = dict[str, object]


def _effort(reasoning: Reasoning, cap: int | None) -> Fields:
    return {"reasoning_effort": reasoning}


def _thinking_switch(reasoning: Reasoning, cap: int | None) -> Fields:
    if reasoning == "none":
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled"}, "reasoning_effort": reasoning}


def _thinking_budget(reasoning: Reasoning, cap: int | None) -> Fields:
    """The budget must be 1,024 or more, and below a cap."""
    cap = cap or _THINKING_TOKENS.get(reasoning, 0) + 16_384
    if (tokens := min(_THINKING_TOKENS.get(reasoning, 0), cap // 2)) < 1024:
        return {"thinking": {"type": "disabled"}}
    return {"thinking": {"type": "enabled", "budget_tokens": tokens}, "max_tokens": cap}


@dataclass(frozen=True)
class Provider:
    """The defaults describe any other OpenAI-compatible server."""

    base_url: str = ""
    key_variable: str | None = _OWN_KEY_VARIABLE
    family: str | None = None
    """How the names of its own models begin, so that they need no prefix."""
    fixed_temperature: str | None = None
    """Its models that refuse a low temperature or are harmed by one, wherever they are served."""
    cap_field: str = "max_tokens"
    reasoning_fields: Callable[[Reasoning, int | None], Fields] = _effort
    header_variables: Mapping[str, str] = field(default_factory=dict)
    may_be_empty: bool = False
    """Whether nothing stands between us and the model, so that an empty reply is the model's."""
    cuts_prompts: bool = False


PROVIDERS = {
    "openai": Provider(
        "https://api.openai.com/v1",
        "OPENAI_API_KEY",
        family=r"gpt-|o\d",
        fixed_temperature=r"o\d|gpt-([5-9]|\d\d)",
        cap_field="max_completion_tokens",
        header_variables={
            "OpenAI-Organization": "OPENAI_ORG_ID",
            "OpenAI-Project": "OPENAI_PROJECT_ID",
        },
    ),
    "anthropic": Provider(
        "https://api.anthropic.com/v1",
        "ANTHROPIC_API_KEY",
        family="claude-",
        fixed_temperature=r"claude-[a-z]+-(4[-.][7-9]\b|[5-9]|\d\d)",
        reasoning_fields=_thinking_budget,  # It ignores `reasoning_effort`.
    ),
    "gemini": Provider(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        family="gemini-",
        fixed_temperature=r"gemini-(?![12]\.)",  # From Gemini 3 on, below 1 it may loop.
    ),
    "deepseek": Provider(
        "https://api.deepseek.com/v1",
        "DEEPSEEK_API_KEY",
        family="deepseek-",
        reasoning_fields=_thinking_switch,
    ),
    "openrouter": Provider("https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"),
    "ollama": Provider("http://127.0.0.1:11434/v1", None, may_be_empty=True, cuts_prompts=True),
}


@dataclass(frozen=True)
class Endpoint:
    """Where a model is served, under what name, and by whom."""

    model: str
    base_url: str
    provider: Provider

    @property
    def takes_temperature(self) -> bool:
        name = self.model.rpartition("/")[2]
        fixed = filter(None, (provider.fixed_temperature for provider in PROVIDERS.values()))
        return not any(re.match(pattern, name) for pattern in fixed)

    def key(self) -> str | None:
        variable = self.provider.key_variable
        key = os.environ.get(variable, "").strip() if variable else ""
        if not key and variable not in (None, _OWN_KEY_VARIABLE):
            raise UserError(f"{self.model} needs a key: set {variable}.")
        if not (key.isascii() and key.isprintable()):
            raise UserError(f"{variable} holds a character that no key has: set it again.")
        return key or None

    def headers(self, key: str | None) -> dict[str, str]:
        named = self.provider.header_variables.items()
        headers = {header: os.environ[name] for header, name in named if os.environ.get(name)}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        if key and "/openai/deployments/" in self.base_url:  # Azure reads a bearer as a login.
            headers["api-key"] = key
        return headers


def find_endpoint(model: str, base_url: str | None = None) -> Endpoint | None:
    """The server for `model`, or `None` for one that runs in Engrain itself.

    A provider's key goes to that provider's own address alone, whatever the model is called.
    """
    prefix, _, rest = model.partition("/")
    if prefix == "ollama" and rest:
        provider = replace(PROVIDERS[prefix], key_variable=_OWN_KEY_VARIABLE if base_url else None)
        _origin(url := base_url or ollama_url(os.environ.get("OLLAMA_HOST", "")))
        return Endpoint(rest, url, provider)
    if base_url:
        origin = _origin(base_url)
        owners = (
            n for n, p in PROVIDERS.items() if p.key_variable and _origin(p.base_url) == origin
        )
        owner = next(owners, "")
        # Elsewhere the name stays whole: gateways have models such as openai/gpt-oss-20b.
        name = rest if rest and prefix == owner else model
        return Endpoint(name, base_url, PROVIDERS.get(owner, Provider()))
    if prefix in PROVIDERS and rest:
        return Endpoint(rest, PROVIDERS[prefix].base_url, PROVIDERS[prefix])
    if rest or model == "local" or model.endswith(".gguf") or os.path.isdir(model):
        return None
    for provider in PROVIDERS.values():
        if provider.family and re.match(provider.family, model):
            return Endpoint(model, provider.base_url, provider)
    prefixes = ", ".join(f"{name}/" for name in PROVIDERS)
    raise UserError(
        f"Who serves {model!r}? Add {option('base_url')}, or one of the prefixes {prefixes}."
    )


def ollama_url(host: str) -> str:
    """The base URL for a value of `OLLAMA_HOST`, read as Ollama reads it."""
    scheme, _, address = host.strip().strip("\"'").strip().rpartition("://")
    if address == "ollama.com" and not scheme:
        scheme = "https"
    address, _, path = address.partition("/")
    if address.count(":") > 1 and not address.startswith("["):
        address = f"[{address}]"
    if not (parts := re.fullmatch(r"(\[[\w:.]*\]|[\w.-]*)(?::(\d{0,5}))?", address)):
        raise UserError(f"OLLAMA_HOST is {host!r}: set it like 127.0.0.1:11434.")
    # A server that listens everywhere is reached on loopback.
    name = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(parts[1], parts[1])
    port = parts[2] or {"http": 80, "https": 443}.get(scheme, 11434)
    return "/".join(filter(None, [f"{scheme or 'http'}://{name}:{port}", path.strip("/"), "v1"]))


def _origin(url: str) -> tuple[str, str, int]:
    try:
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname:
            return parts.scheme, parts.hostname, parts.port or (80, 443)[parts.scheme == "https"]
    except ValueError:
        pass
    raise UserError("The base URL must look like http://localhost:8000/v1.")
