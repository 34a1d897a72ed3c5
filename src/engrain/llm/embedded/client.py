"""The embedded model as an `LLM`: each request is fitted to the context, and they take turns."""

import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from engrain.llm.embedded.process import ServerProcess, find_program, thread_count
from engrain.llm.embedded.server import CONTEXT_TOKENS, SLOTS
from engrain.llm.embedded.thinking import THOUGHT_TOKENS, Thinking
from engrain.llm.embedded.weights import gguf_file
from engrain.llm.providers import Endpoint, Provider
from engrain.llm.remote import RemoteLLM
from engrain.llm.types import OutageError, Reply, Request, TooLongError
from engrain.support.output.progress import aside

_LONGEST_ANSWER = 1024  # Small models can repeat themselves until the context is full.
_ROOM_AN_ANSWER = 400


class EmbeddedLLM:
    """`name` is a GGUF file or a SmolLM model in safetensors, on disk or on the hub."""

    samples_a_call = SLOTS
    takes_turns = True

    def __init__(self, name: str) -> None:
        self.name, self._turn = name, threading.Lock()
        program, threads = find_program(), thread_count()  # A mistake costs no download.
        weights = gguf_file(name)
        if program:
            aside(f"Running {name} in {program}.")
        self._server = ServerProcess(weights, program, threads)
        endpoint = Endpoint(name, f"{self._server.address}/v1", Provider(may_be_empty=True))
        self._remote = RemoteLLM(endpoint, self._server.key, name=name, retries=0)

    def complete(self, request: Request) -> Reply:
        """Calls take turns, so that each finds the start of the last one's prompt worked out."""
        asked = time.monotonic()
        with self._turn:
            if request.patience_seconds:  # Hanging up frees the server for the next call.
                left = request.patience_seconds - (time.monotonic() - asked)
                request = replace(request, patience_seconds=max(left, 1e-3))
                if left < -1:  # By now the caller has stopped waiting.
                    raise OutageError(f"The LLM {self.name} was busy until the time ran out.")
            try:
                return self._complete(request)
            except OutageError as outage:
                if isinstance(outage, TooLongError) or not (reason := self._server.failure(0.2)):
                    raise
                raise OutageError(
                    f"The LLM {self.name} stopped, so run again ({reason})."
                ) from None

    def close(self) -> None:
        self._remote.close()
        self._server.close()

    def _complete(self, request: Request) -> Reply:
        request, thinking = self._fit(request)
        reply = self._remote.complete(request)
        samples, tokens = (reply, *reply.others), reply.reply_tokens
        if reply.others:  # Most releases count one sample alone. Each has a token that ends it.
            tokens = max(tokens, sum(self._count_tokens(s.text) + (not s.cut_off) for s in samples))
        first, *others = (replace(each, text=thinking.answer(each.text)) for each in samples)
        return replace(first, reply_tokens=tokens, others=tuple(others))

    def _fit(self, request: Request) -> tuple[Request, Thinking]:
        """`request` in llama.cpp's terms, for as many samples as have room in the context."""
        thoughts = THOUGHT_TOKENS.get(request.reasoning or "none", 0)
        switches = _template_switches(request, thinks=thoughts > 0)
        messages = [vars(message) for message in request.messages]
        prompt = self._post("apply-template", {"messages": messages, **switches})["prompt"]
        if (room := CONTEXT_TOKENS - self._count_tokens(prompt)) < 1:
            raise TooLongError(
                f"The LLM {self.name} cannot take so long a prompt, so shorten it or choose another "
                f"({CONTEXT_TOKENS - room:,} tokens, in a context of {CONTEXT_TOKENS:,})."
            )

        longest = min(request.max_tokens or CONTEXT_TOKENS, thoughts + _LONGEST_ANSWER)
        samples = max(1, min(request.samples, room // min(longest, thoughts + _ROOM_AN_ANSWER)))
        longest = min(longest, room // samples)
        thoughts = min(thoughts, max(longest - _ROOM_AN_ANSWER, longest // 2))

        grammar = request.fields.get("grammar", request.grammar)
        thinking = Thinking(thoughts, prompt, str(grammar) if grammar else None)
        own = {name: value for name, value in request.fields.items() if name != "grammar"}
        fields = {**thinking.fields(), **own, **switches}
        fitted = replace(
            request, samples=samples, max_tokens=longest, reasoning=None, fields=fields
        )
        return fitted, thinking

    def _count_tokens(self, text: str) -> int:
        return len(self._post("tokenize", {"content": text})["tokens"])

    def _post(self, route: str, body: object) -> Any:
        """After a stream the server drops the connection unannounced, maybe just as it is reused."""
        url = f"{self._server.address}/{route}"
        with suppress(OutageError):
            return self._remote.post(url, body)
        return self._remote.post(url, body)


def _template_switches(request: Request, thinks: bool) -> dict[str, object]:
    """The chat template's variables: whether to think, and any that the user sets."""
    own = request.fields.get("chat_template_kwargs", {})
    merged = {"enable_thinking": thinks, **own} if isinstance(own, Mapping) else own
    return {"chat_template_kwargs": merged}
