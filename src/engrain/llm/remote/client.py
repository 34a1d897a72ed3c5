"""Trying a call until the model itself has answered, and counting what every try uses."""

import math
import threading
import time
from dataclasses import dataclass, field, replace
from typing import Any

import httpx2
import tenacity

from engrain.llm.prices import ListPrice
from engrain.llm.providers import PROVIDERS, Endpoint
from engrain.llm.remote import ollama
from engrain.llm.remote.connection import Connection, SilenceError
from engrain.llm.remote.failures import FailedTry
from engrain.llm.remote.requests import Dialect
from engrain.llm.remote.responses import Transcript
from engrain.llm.types import OutageError, Reply, Request, Usage
from engrain.support.output.notices import notice
from engrain.support.output.progress import aside

_RETRIES = 5
_MOST_SILENCES = 2  # The provider may finish, and bill, each call that we give up on.
_LONGEST_PAUSE_SECONDS = 120
_LONGEST_REPLY_TOKENS = (
    4_000_000  # By the estimate, which errs high. No model writes a tenth of it.
)
_BACKOFF = tenacity.wait_exponential(0.5, max=8) + tenacity.wait_random(0, 0.25)


@dataclass
class _Call:
    """The tries at one request."""

    request: Request
    deadline: float
    wasted: Usage = field(default_factory=Usage)
    silences: int = 0

    def tell(self, present: Usage) -> None:
        if self.request.on_usage:
            self.request.on_usage(self.wasted + present)

    def next_try(self) -> Request | None:
        """The request, with a cap that leaves room for what was wasted. None if there is no room."""
        request, wasted = self.request, self.wasted.tokens
        if not (request.reserve and wasted):
            return request
        allowed = request.reserve(wasted + request.most_tokens()) - wasted
        cap = (allowed - request.prompt_tokens()) // request.samples
        return replace(request, max_tokens=cap) if cap > 0 else None


class RemoteLLM:
    """A model at `endpoint`. A call may take any time, so long as the server is not silent."""

    def __init__(
        self,
        endpoint: Endpoint,
        key: str | None,
        *,
        name: str,
        silence_seconds: float = math.inf,
        retries: int = _RETRIES,
    ) -> None:
        self.name, self.pricing = name, ListPrice(endpoint.model, endpoint.base_url)
        self._endpoint, self._key, self._dialect = endpoint, key, Dialect(endpoint)
        self._connection = Connection(endpoint.base_url, endpoint.headers(key), silence_seconds)
        self._retries, self._closed, self._adopting = retries, threading.Event(), threading.Lock()

    def complete(self, request: Request) -> Reply:
        call = _Call(request, time.monotonic() + (request.patience_seconds or math.inf) + 1)
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(
                lambda e: isinstance(e, FailedTry) and e.diagnosis.heals
            ),
            wait=_pause,
            stop=lambda state: self._gives_up(call, state),
            before_sleep=self._announce_pause,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._try_until_understood, call)
        except FailedTry as failure:
            raise failure.diagnosis.error(self._describe(failure)) from None

    def post(self, url: str, body: object) -> Any:
        """Call one of the server's other routes."""
        try:
            return self._connection.http.post(url, json=body).raise_for_status().json()
        except (httpx2.HTTPError, ValueError) as error:
            raise OutageError(self._describe(FailedTry.of("did not answer", error))) from None

    def close(self) -> None:
        self._closed.set()
        self._connection.http.close()

    def _try_until_understood(self, call: _Call) -> Reply:
        """Only its refusals say which fields a model takes. Later calls spare it those."""
        request, dialect = call.next_try() or call.request, self._dialect
        while True:
            try:
                reply = self._try(call, request, dialect)
            except FailedTry as failure:
                if not failure.is_about_the_request:
                    self._adopt(dialect, request)
                    raise
                if not (mended := dialect.after(request, failure.detail)):
                    raise
                dialect, request = mended
            else:
                self._adopt(dialect, request)
                return reply

    def _adopt(self, dialect: Dialect, request: Request) -> None:
        with self._adopting:
            known = self._dialect
            self._dialect = replace(known, refused=known.refused | dialect.refused)
        if known.effort(request) == "none" and dialect.effort(request) == "low":
            notice(f"{self.name} cannot do without reasoning, so it is asked for little.")

    def _try(self, call: _Call, request: Request, dialect: Dialect) -> Reply:
        transcript = Transcript(request.prompt_tokens())
        try:
            call.tell(transcript.usage)
            reply = self._receive(call, dialect.path, dialect.body(request), transcript)
            if reply.cut_off and request.max_tokens not in (None, call.request.max_tokens):
                raise FailedTry.of("failed", "too few tokens were left to try again", heals=False)
        except FailedTry as failure:
            call.silences += (was_silent := isinstance(failure, SilenceError))
            if transcript.has_begun or was_silent:
                call.wasted += transcript.usage
            call.tell(Usage())
            raise
        usage = call.wasted + transcript.usage
        first, *others = (
            replace(s, text=self._without_key(s.text)) for s in (reply, *reply.others)
        )
        return replace(
            first,
            others=tuple(others),
            prompt_tokens=usage.input_tokens,
            cached_tokens=usage.cached_tokens,
            reply_tokens=usage.output_tokens,
            cost=usage.cost,
        )

    def _receive(self, call: _Call, path: str, body: object, transcript: Transcript) -> Reply:
        self._check_wanted(call, transcript)
        with self._connection.stream(path, body, call.deadline) as events:
            for data in events:
                transcript.take(data)
                call.tell(transcript.usage)
                self._check_wanted(call, transcript)
            provider = PROVIDERS["ollama"] if transcript.is_from_ollama else self._endpoint.provider
            reply = transcript.reply(provider.may_be_empty)
        if provider.cuts_prompts:
            ollama.check_context(
                self._connection, self._endpoint.model, call.request, transcript.usage
            )
        return reply

    def _check_wanted(self, call: _Call, transcript: Transcript) -> None:
        if time.monotonic() > call.deadline or self._closed.is_set():
            raise FailedTry.of("was stopped", "nobody is waiting for it", heals=False)
        if transcript.output_tokens > _LONGEST_REPLY_TOKENS:
            raise FailedTry.of("was stopped", "its reply has no end", heals=False)

    def _gives_up(self, call: _Call, state: tenacity.RetryCallState) -> bool:
        too_late = time.monotonic() + state.upcoming_sleep > call.deadline
        too_often = state.attempt_number > self._retries or call.silences >= _MOST_SILENCES
        too_long = state.upcoming_sleep > _LONGEST_PAUSE_SECONDS
        return too_late or too_often or too_long or not call.next_try()

    def _sleep(self, seconds: float) -> None:
        self._closed.wait(seconds)

    def _announce_pause(self, state: tenacity.RetryCallState) -> None:
        if state.upcoming_sleep >= 5:
            aside(
                f"{self._describe(_failure(state))} Trying again in {state.upcoming_sleep:.0f} s."
            )

    def _describe(self, failure: FailedTry) -> str:
        status = f"{failure.status} " if failure.status > 200 else ""
        detail = " ".join(self._without_key(failure.detail).split())[:300]
        return f"The LLM {self.name} {failure.diagnosis.meaning} ({status}{detail})."

    def _without_key(self, text: str) -> str:
        """Servers quote keys back. A short one is a placeholder, and may be a word in code."""
        return text.replace(self._key, "[key]") if self._key and len(self._key) >= 8 else text


def _failure(state: tenacity.RetryCallState) -> FailedTry:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, FailedTry)
    return failure


def _pause(state: tenacity.RetryCallState) -> float:
    asked = _failure(state).pause_seconds
    return asked or _BACKOFF(state)
