"""Handing training to a child process, so that serving stays small and quick."""

import asyncio
import json
import logging
import sys
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from subprocess import DEVNULL, PIPE, Popen
from typing import Any

from engrain.server.http.messages import Refusal
from engrain.server.schemas.responses import Retraining
from engrain.support.errors import UserError

# -P keeps files in the working folder from standing in for modules.
_COMMAND = (sys.executable, "-P", "-m", "engrain.server.training.trainer")

_log = logging.getLogger("engrain.server")


class Jobs:
    """Runs `engrain.server.training.trainer`, once at a time."""

    def __init__(self, models: Path) -> None:
        self._models = models
        self._turn = asyncio.Lock()

    async def train(self, task: str, content: bytes, **upload: object) -> None:
        await self._run(task, upload, content)

    async def retrain(self, task: str) -> Retraining:
        outcome: Retraining = await self._run(task, None, b"")
        return outcome

    async def _run(self, task: str, upload: Mapping[str, object] | None, content: bytes) -> Any:
        order = {"models": str(self._models), "task": task, "upload": upload, "bytes": len(content)}
        async with self._turn:
            # The trainer's asides may quote rows, so they stay out of the log.
            with Popen(_COMMAND, bufsize=0, stdin=PIPE, stdout=PIPE, stderr=DEVNULL) as child:
                try:
                    sent = json.dumps(order).encode() + b"\n" + content
                    output = await asyncio.to_thread(_exchange, child, sent)
                finally:
                    child.kill()  # At shutdown. A model is saved whole or not at all.
        if child.returncode != 0:
            raise Refusal(503, f"Training was cut short (exit status {child.returncode}).")
        outcome = json.loads(output)
        if "mistake" in outcome:
            raise UserError(outcome["mistake"])
        if "outage" in outcome:
            raise Refusal(503, f"The server's system refused: {outcome['outage']}.")
        if "fault" in outcome:
            _log.error("%s", outcome["fault"])
            raise Refusal(500, "The trainer has a bug: the server's log says where.")
        return outcome["result"]


def _exchange(child: Popen[bytes], sent: bytes) -> bytes:
    """Unlike `communicate`, leave its input open: the trainer stops when that closes."""
    assert child.stdin
    assert child.stdout
    with suppress(OSError):  # It has died, and its exit status will say so.
        unsent = memoryview(sent)
        while unsent:
            unsent = unsent[child.stdin.write(unsent) :]
    output = child.stdout.read()
    child.wait()
    return output
