"""Ollama drops what does not fit its context, and its reply does not say so."""

import re
from contextlib import suppress

import httpx2

from engrain.llm.remote.failures import TOO_LONG
from engrain.llm.types import Request, Usage

ADVICE = (
    "dropped part of a prompt that does not fit its context, so start Ollama with a larger one, "
    "as in OLLAMA_CONTEXT_LENGTH=32768 ollama serve"
)
_DEFAULT_CONTEXT = 4096
_SURELY_FITS = 1024


def lost_context(
    http: httpx2.Client, root: httpx2.URL, model: str, request: Request, usage: Usage
) -> bool:
    """Whether the model wrote any of its reply without seeing the whole prompt.

    Ollama drops early messages, then the start of the text, and more of that as the reply grows.
    """
    text = " ".join(message.content for message in request.messages)
    most = len(text.encode(errors="replace"))  # No token is less than a byte.
    if most + usage.output_tokens < _SURELY_FITS:
        return False
    context = _context_length(http, root, model)
    if usage.input_tokens <= context <= usage.tokens + 1:
        return True
    if most < context:
        return False
    # Its own API can be told not to cut, since 0.12.6. For earlier ones: no token spans two words.
    probe = {"model": model, "messages": [vars(each) for each in request.messages], "stream": False}
    probe |= {"truncate": False, "options": {"num_predict": 1}}
    with suppress(httpx2.HTTPError):
        answer = http.post(root.join("api/chat"), json=probe)
        if answer.is_error and re.search(TOO_LONG, answer.text):
            return True
    return usage.input_tokens < len(re.findall(r"[^\W\d_]{1,16}|\d{1,3}", text))


def _context_length(http: httpx2.Client, root: httpx2.URL, model: str) -> int:
    with suppress(httpx2.HTTPError, ValueError, LookupError, TypeError):
        for loaded in http.get(root.join("api/ps")).json()["models"]:
            if loaded["name"].lower() in (model.lower(), f"{model.lower()}:latest"):
                return int(loaded["context_length"])
    return _DEFAULT_CONTEXT
