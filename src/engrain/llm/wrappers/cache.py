"""Replies kept on disk, so that a run that was cut short is replayed and not paid for again."""

import hashlib
import json
import threading
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Literal
from weakref import WeakValueDictionary

from pydantic import BaseModel

from engrain.llm.types import LLM, Reply, Request
from engrain.support.files import write_atomically

_bookkeeping = threading.Lock()
_being_answered: WeakValueDictionary[Path, threading.Lock] = WeakValueDictionary()


class _Entry(BaseModel):
    format: Literal[1] | None = None
    """Entries of 0.2.0 have none, and may hold a provider's failure as if it were a reply."""
    reply: Reply
    max_tokens: int | None
    arrived_seconds: float
    """Since the start of the run that asked."""

    @property
    def is_a_failure(self) -> bool:
        """Such a reply is empty or, if the provider broke off, ends inside a block of code."""
        text = self.reply.text
        is_broken = not text.strip() or text.count("```") % 2 == 1
        return (
            self.format is None and is_broken and not self.reply.cut_off and not self.reply.others
        )

    def serves(self, request: Request) -> bool:
        """A cap changes only the reply that it cuts off."""
        if self.is_a_failure:
            return False
        if not self.reply.cut_off or self.max_tokens is None:
            return True
        return request.max_tokens is not None and request.max_tokens <= self.max_tokens


class ReplyCache:
    """The replies of one run, kept in `folder`.

    Asking the same thing twice gives two replies, and a later run gets the same two in turn. Runs
    with different `sample` numbers share nothing. With `real_time` a stored reply comes no sooner
    than it first did, so that a budget of time runs out where it would have.
    """

    def __init__(self, folder: Path, sample: int = 0, *, real_time: bool = False) -> None:
        self.seconds_saved = 0.0
        """How much later it would be, had each stored reply taken as long as it first did."""
        self._folder, self._sample, self._real_time = folder, sample, real_time
        self._asked: Counter[str] = Counter()
        self._start = time.monotonic()

    def complete(self, llm: LLM, request: Request) -> Reply:
        key = self._key(llm, request)
        with _bookkeeping:
            self._asked[key] += 1
            file = self._folder / f"{key}-{self._asked[key]}.json"
            lock = _being_answered.setdefault(file, threading.Lock())
        with lock:  # A run that takes over from a lost one waits for the call that is under way.
            entry = _read(file)
            if entry is None or not entry.serves(request):
                return self._keep(llm.complete(request), request, file)
        if self._real_time:
            time.sleep(max(0.0, entry.arrived_seconds - self._seconds()))
        with _bookkeeping:
            self.seconds_saved += max(0.0, entry.arrived_seconds - self._seconds())
        return entry.reply

    def _keep(self, reply: Reply, request: Request, file: Path) -> Reply:
        entry = _Entry(
            format=1, reply=reply, max_tokens=request.max_tokens, arrived_seconds=self._seconds()
        )
        write_atomically(file, json.dumps(entry.model_dump()))
        return reply

    def _key(self, llm: LLM, request: Request) -> str:
        """Budgets are left out: what remains of them differs from run to run."""
        messages = [asdict(message) for message in request.messages]
        sampling = [request.temperature, request.grammar, request.sample, request.samples]
        if request.reasoning or request.fields:
            sampling += [request.reasoning, json.dumps(request.fields, sort_keys=True)]
        whole = json.dumps([llm.name, self._sample, messages, sampling])
        return hashlib.sha256(whole.encode()).hexdigest()[:32]

    def _seconds(self) -> float:
        return time.monotonic() - self._start + self.seconds_saved


def cached_failures(folder: Path) -> list[Path]:
    """The entries in `folder` that hold a provider's failure."""
    return [file for file in folder.glob("*.json") if (entry := _read(file)) and entry.is_a_failure]


def _read(file: Path) -> _Entry | None:
    with suppress(FileNotFoundError, ValueError):  # A damaged entry is asked for again.
        return _Entry.model_validate(json.loads(file.read_bytes()))
    return None
