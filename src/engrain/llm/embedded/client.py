"""A model that runs on this machine, in llama.cpp's server.

The server is a child process, so its logs, signal handlers and crashes stay out of the user's
program, and it is spoken to like any other. It listens on loopback behind a one-time key.
"""

import os
import secrets
import subprocess
import sys
import tempfile
import threading
import time
from dataclasses import replace
from pathlib import Path

from engrain.llm.embedded.server import CONTEXT_TOKENS, SLOTS
from engrain.llm.embedded.weights import gguf_file
from engrain.llm.remote import RemoteLLM
from engrain.llm.types import OutageError, Reply, Request
from engrain.support.errors import UserError

_LONGEST_REPLY = 1024  # Small models can repeat themselves until the context is full.
_ROOM_A_SAMPLE = 400
_CHAT_TEMPLATE_TOKENS = 128


class EmbeddedLLM:
    """`name` is a GGUF file or a Llama model in safetensors, on disk or on the hub."""

    samples_a_call = SLOTS
    takes_turns = True

    def __init__(self, name: str) -> None:
        self.name = name
        weights, key = gguf_file(name), secrets.token_urlsafe()
        with tempfile.TemporaryFile() as log:
            self._server = subprocess.Popen(
                [sys.executable, "-P", Path(__file__).with_name("server.py"), weights],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                text=True,
                env=os.environ | {"ENGRAIN_SERVER_KEY": key},
                process_group=0,  # Ctrl-C is for Engrain to handle.
            )
            assert self._server.stdout
            address = self._server.stdout.readline().strip()
            if not address:
                self._server.communicate()
                log.seek(0)
                lines = log.read().decode(errors="replace").splitlines()
                reason = lines[0] if lines else f"exit status {self._server.returncode}"
                raise UserError(f"llama.cpp cannot run {weights}, so choose another ({reason}).")
        self._address, self._turn = address, threading.Lock()
        self._remote = RemoteLLM(
            name, f"{address}/v1", key, name=name, timeout_seconds=None, retries=0
        )

    def complete(self, request: Request) -> Reply:
        """Calls take turns, so that each finds the start of the last one's prompt worked out."""
        asked = time.monotonic()
        with self._turn:
            timeout = None
            if request.patience_seconds:  # Hanging up frees the server for the next call.
                timeout = min(request.patience_seconds + 1 - (time.monotonic() - asked), 86_400)
                if timeout <= 0:
                    raise OutageError(f"The LLM {self.name} was busy until the time ran out.")
            grammar = {"grammar": request.grammar or ""}
            reply = self._remote.complete(
                self._fit(replace(request, fields=grammar)), timeout=timeout
            )
            # The server counts the first sample alone. Each of the others has a token that ends it.
            uncounted = sum(self._count_tokens(other.text) + 1 for other in reply.others)
        return replace(reply, reply_tokens=reply.reply_tokens + uncounted)

    def _fit(self, request: Request) -> Request:
        """As many of the samples as have room in the context that they share."""
        longest = min(request.max_tokens or _LONGEST_REPLY, _LONGEST_REPLY)
        if request.samples == 1:
            return replace(request, max_tokens=longest)
        prompt = "".join(message.content for message in request.messages)
        room = CONTEXT_TOKENS - _CHAT_TEMPLATE_TOKENS - self._count_tokens(prompt)
        samples = max(1, min(request.samples, room // _ROOM_A_SAMPLE))
        return replace(request, samples=samples, max_tokens=min(longest, max(room // samples, 1)))

    def _count_tokens(self, text: str) -> int:
        return len(self._remote.post(f"{self._address}/tokenize", {"content": text})["tokens"])

    def close(self) -> None:
        self._remote.close()
        self._server.kill()
        self._server.communicate()
