"""Streaming a call, and trying again until the model itself has answered."""

import json
import math
import socket
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.request import getproxies, proxy_bypass

import httpx2
import tenacity

from engrain.llm.prices import ListPrice
from engrain.llm.providers import Endpoint
from engrain.llm.remote import ollama
from engrain.llm.remote.failures import FailedTry
from engrain.llm.remote.requests import Dialect
from engrain.llm.remote.responses import Transcript
from engrain.llm.types import OutageError, Reply, Request, TooLongError, Usage
from engrain.support.errors import option
from engrain.support.output.notices import notice
from engrain.support.output.progress import aside

_RETRIES = 5
_MOST_SILENCES = 2  # The provider may finish, and bill, each call that we give up on.
_LONGEST_PAUSE_SECONDS = 120
_CONNECT_SECONDS = 10
_LARGEST_EVENT_BYTES = 32 << 20
_LONGEST_REPLY_TOKENS = (
    4_000_000  # By the estimate, which errs high. No model writes a tenth of it.
)
_BACKOFF = tenacity.wait_exponential(0.5, max=8) + tenacity.wait_random(0, 0.25)
# Routers drop a connection that is quiet for some minutes, as it is while a model thinks.
_KEEP_ALIVE = [
    (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1),
    *(
        (socket.IPPROTO_TCP, getattr(socket, name), 30)
        for name in ("TCP_KEEPIDLE", "TCP_KEEPALIVE", "TCP_KEEPINTVL")
        if hasattr(socket, name)
    ),
]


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

    def room(self) -> float:
        """How long each reply of another try may be, within the allowance."""
        request = self.request
        if request.allowance is None or not self.wasted.tokens:
            return math.inf
        return (request.allowance - self.wasted.tokens - request.prompt_tokens()) // request.samples


class RemoteLLM:
    """A model at `endpoint`. A call may take any time, so long as the server is not silent."""

    def __init__(
        self,
        endpoint: Endpoint,
        key: str | None,
        *,
        name: str,
        silence_seconds: float | None,
        retries: int = _RETRIES,
    ) -> None:
        self.name, self.pricing = name, ListPrice(endpoint.model, endpoint.base_url)
        self._endpoint, self._key, self._dialect = endpoint, key, Dialect(endpoint)
        self._silence_seconds, self._retries = silence_seconds or math.inf, retries
        self._closed, self._told_of_effort = threading.Event(), False
        base = httpx2.URL(endpoint.base_url)
        self._base = base.copy_with(path=base.path.rstrip("/") + "/")
        transport = httpx2.HTTPTransport(
            proxy=_proxy_for(base),
            socket_options=_KEEP_ALIVE,
            limits=httpx2.Limits(max_connections=None),
        )
        self._http = httpx2.Client(
            headers=(headers := endpoint.headers(key)),
            follow_redirects="api-key" not in headers,  # Only a bearer is kept from another host.
            transport=transport,
            timeout=httpx2.Timeout(silence_seconds, connect=_CONNECT_SECONDS),
        )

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
            return self._http.post(url, json=body).raise_for_status().json()
        except (httpx2.HTTPError, ValueError) as error:
            raise OutageError(self._describe(FailedTry.of("did not answer", error))) from None

    def close(self) -> None:
        self._closed.set()
        self._http.close()

    def _try_until_understood(self, call: _Call) -> Reply:
        """Only its refusals say which fields a model takes. Later calls spare it those."""
        request, dialect = call.request, self._dialect
        if (room := call.room()) < (request.max_tokens or math.inf):
            request = replace(request, max_tokens=int(room))
        while True:
            try:
                reply = self._try(call, request, dialect)
                break
            except FailedTry as failure:
                is_complaint = failure.status in (400, 404, 422) and failure.diagnosis.error in (
                    OutageError,
                    TooLongError,
                )
                if not (is_complaint and (mended := dialect.after(request, failure.detail))):
                    raise
                dialect, request = mended
        self._dialect = replace(dialect, refused=dialect.refused | self._dialect.refused)
        if dialect.effort(request) == "low" != request.reasoning and not self._told_of_effort:
            self._told_of_effort = True
            notice(f"{self.name} cannot do without reasoning, so it is asked for little.")
        return reply

    def _try(self, call: _Call, request: Request, dialect: Dialect) -> Reply:
        transcript = Transcript(request.prompt_tokens())
        try:
            call.tell(transcript.usage)
            reply = self._receive(call, dialect.path, dialect.body(request), transcript)
        except FailedTry as failure:
            call.silences += (was_silent := isinstance(failure.__cause__, httpx2.ReadTimeout))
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
        url, headers = self._base.copy_with(path=self._base.path + path), httpx2.Headers()
        patience = min(self._silence_seconds, call.deadline - time.monotonic())
        timeout = httpx2.Timeout(
            max(patience, 0.001) if patience < 1e9 else None, connect=_CONNECT_SECONDS
        )
        sent = {
            "content-type": "application/json"
        }  # Escaped, since half a surrogate pair has no UTF-8.
        try:
            if self._closed.is_set():
                raise _stopped("the run is over")
            with self._http.stream(
                "POST", url, content=json.dumps(body), headers=sent, timeout=timeout
            ) as response:
                headers = response.headers
                for data in _events(response):
                    transcript.take(data)
                    call.tell(transcript.usage)
                    if time.monotonic() > call.deadline or self._closed.is_set():
                        raise _stopped("nobody is waiting for it")  # Hanging up ends the bill.
                    if transcript.output_tokens > _LONGEST_REPLY_TOKENS:
                        raise _stopped("its reply has no end")
            is_ollama = transcript.is_from_ollama or self._endpoint.provider.cuts_prompts
            reply = transcript.reply(may_be_empty=is_ollama or self._endpoint.provider.may_be_empty)
        except FailedTry as failure:
            failure.headers = headers
            raise
        except httpx2.ReadTimeout as error:
            meaning = f"was silent for {patience:,.3g} s, so raise {option('max_silence')} if it thinks that long"
            raise FailedTry.of(meaning, error) from error
        except httpx2.HTTPError as error:
            meaning = f"at {url.host} did not answer, so check that it is up"
            raise FailedTry.of("broke off its reply" if headers else meaning, error) from error
        root, model = self._base.join(".."), self._endpoint.model
        if is_ollama and ollama.lost_context(
            self._http, root, model, call.request, transcript.usage
        ):
            raise FailedTry.of(
                ollama.ADVICE, f"it read {transcript.usage.input_tokens:,} tokens", heals=False
            )
        return reply

    def _gives_up(self, call: _Call, state: tenacity.RetryCallState) -> bool:
        too_late = time.monotonic() + state.upcoming_sleep > call.deadline
        too_often = state.attempt_number > self._retries or call.silences >= _MOST_SILENCES
        too_long = state.upcoming_sleep > _LONGEST_PAUSE_SECONDS
        return too_late or too_often or too_long or call.room() < 1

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


def _events(response: httpx2.Response) -> Iterator[str]:
    """Some gateways ignore the wish for a stream, and their whole body is one event."""
    if response.is_success and "event-stream" in response.headers.get("content-type", ""):
        yield from filter(
            None, (e.data for e in httpx2.EventSource(response, _LARGEST_EVENT_BYTES))
        )
        return
    response.read()
    if not response.is_success:
        raise FailedTry.said(response.status_code, response.text)
    yield from (response.text, "[DONE]")


def _stopped(why: str) -> FailedTry:
    return FailedTry.of("was stopped", why, heals=False)


def _failure(state: tenacity.RetryCallState) -> FailedTry:
    failure = state.outcome and state.outcome.exception()
    assert isinstance(failure, FailedTry)
    return failure


def _pause(state: tenacity.RetryCallState) -> float:
    asked = _failure(state).pause_seconds
    return _BACKOFF(state) if asked is None else asked


def _proxy_for(url: httpx2.URL) -> str | None:
    """A transport of our own turns off the client's reading of `HTTPS_PROXY` and its like."""
    if url.host in ("127.0.0.1", "localhost", "::1") or proxy_bypass(url.host):
        return None
    proxies = getproxies()
    proxy = proxies.get(url.scheme) or proxies.get("all")
    return proxy and (proxy if "://" in proxy else f"http://{proxy}")
