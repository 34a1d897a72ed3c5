"""A reply that Ollama wrote from part of the prompt is never used."""

import pytest

from engrain.llm import Message, OutageError, Request, connect
from tests.chat_server import Raw, Stream, chunk, streamed, usage_chunk

WORDS, CHINESE = "a few words " * 2000, "很长的问题" * 1500
TOO_LONG = Raw(400, {"error": "the input length exceeds the context length"})


@pytest.fixture
def ask(chat_server, monkeypatch):
    def run(text, usage, context=None, probe=None):
        monkeypatch.setenv("OLLAMA_HOST", f"0.0.0.0:{chat_server.server_port}")
        loaded = Raw(200, {"models": [{"name": "m:latest", "context_length": context}]})
        routes = {"/api/ps": context and loaded, "/api/chat": probe}
        chat_server.routes = {path: step for path, step in routes.items() if step}
        chat_server.script = [streamed("Hi", usage)]
        with connect("ollama/m") as llm:
            return llm.complete(Request([Message("user", text)])).text

    return run


@pytest.mark.parametrize(
    "case",
    [
        (CHINESE, (2050, 5), 4096, TOO_LONG),  # Cut to half, as it does today.
        (CHINESE, (4096, 5)),  # Cut to the context, by a version that tells nothing else.
        (WORDS, (2050, 5), 4096, Raw(200, {})),  # The probe's flag is ignored.
        ("short", (3000, 6000), 8192),  # The reply pushed the prompt out.
    ],
    ids=["halved", "cut", "no probe", "shifted"],
)
def test_a_prompt_that_was_cut_is_an_outage_that_says_what_to_do(ask, chat_server, case):
    with pytest.raises(OutageError, match="OLLAMA_CONTEXT_LENGTH"):
        ask(*case)
    assert len(chat_server.bodies) == 1


@pytest.mark.parametrize(
    "case",
    [("short", (9, 5)), (WORDS, (6010, 5), 8192, Raw(200, {})), (WORDS, (6010, 5))],
    ids=["short", "raised", "raised and old"],
)
def test_a_prompt_that_fits_is_answered(ask, case):
    assert ask(*case) == "Hi"


def test_ollama_is_known_by_its_replies_at_any_base_url(chat_server, llm):
    signed = chunk("Hi", "stop") | {"system_fingerprint": "fp_ollama"}
    chat_server.script = [Stream([signed, usage_chunk(4096, 5), "[DONE]"])]
    with pytest.raises(OutageError, match="OLLAMA_CONTEXT_LENGTH"):
        llm.complete(Request([Message("user", WORDS)]))
