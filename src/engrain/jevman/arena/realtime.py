"""Games on the wall clock against an HTTP endpoint, paced as the benchmark paces them."""

import json
import math
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from threading import Event

from engrain.decision import Client, EndpointError
from engrain.jevman.arena.referee import MOST_IN_FLIGHT, TIMEOUT_MS, PendingCall, Referee
from engrain.jevman.arena.standard import Played
from engrain.jevman.protocol.encode import WARM_UP, Json
from engrain.support.errors import UserError
from engrain.support.output.progress import aside

_SLEEP_SECONDS = 0.016
_LONGEST_FRAME_SECONDS = 0.05
_WARM_SECONDS, _WARM_UP_ATTEMPT_SECONDS, _WARM_UP_SECONDS = 1.8, 30, 300
_GATEWAY_TIMEOUT = 504


class HttpEndpoint:
    """An endpoint at a URL, which is posted to exactly as given."""

    def __init__(
        self, url: str, token: str | None, timeout_seconds: float, retries: int = 0
    ) -> None:
        self._client = Client(
            url, token, timeout_seconds=timeout_seconds, retries=retries, exact_url=True
        )

    def __call__(self, request: Json) -> Json:
        body = json.dumps(request, separators=(",", ":"), ensure_ascii=False)
        return self._client.post(body.encode())


def warm_up(url: str, token: str | None) -> None:
    """Ask the benchmark's warm-up question until the endpoint answers it promptly."""
    endpoint = HttpEndpoint(url, token, _WARM_UP_ATTEMPT_SECONDS)
    deadline = time.monotonic() + _WARM_UP_SECONDS
    while (started := time.monotonic()) < deadline:
        try:
            if not isinstance(endpoint(WARM_UP).get("answers"), dict):
                raise UserError("The endpoint's reply to the warm-up has no `answers` object.")
            if time.monotonic() - started < _WARM_SECONDS:
                return
        except EndpointError as error:
            if not error.timed_out and error.status != _GATEWAY_TIMEOUT:
                raise
        aside("The endpoint is slow to answer the warm-up. Trying again.")
        time.sleep(1)
    raise UserError(f"The endpoint never answered the warm-up within {_WARM_SECONDS} s.")


def play_in_real_time(url: str, token: str | None, name: str, stop: Event) -> Played:
    """Play one game of up to 300 s. Setting `stop` abandons it."""
    endpoint, referee = HttpEndpoint(url, token, TIMEOUT_MS / 1000), Referee(name)
    arrivals: SimpleQueue[tuple[PendingCall, Json | str, float]] = SimpleQueue()
    frames, answer_ms = [], []
    with ThreadPoolExecutor(MOST_IN_FLIGHT) as callers:
        before = time.perf_counter()
        while not referee.is_over and not stop.is_set():
            time.sleep(_SLEEP_SECONDS)
            while not arrivals.empty():
                answered, outcome, latency_ms = arrivals.get()
                if isinstance(outcome, str):
                    referee.fail(answered, outcome)
                else:
                    referee.reply(answered, outcome, round(latency_ms))
                    answer_ms.append(latency_ms)
            now = time.perf_counter()
            seconds = math.floor(min(now - before, _LONGEST_FRAME_SECONDS) * 10_000 + 0.5) / 10_000
            call, before = referee.ask(now * 1000), now
            referee.advance(seconds)
            frames.append(seconds)
            if call:
                callers.submit(lambda call: arrivals.put((call, *_post(call, endpoint))), call)
    return Played(referee.result(), referee.recording(frames), answer_ms)


def _post(call: PendingCall, endpoint: HttpEndpoint) -> tuple[Json | str, float]:
    """The reply, or why there is none, and the milliseconds that it took."""
    started = time.perf_counter()
    outcome: Json | str
    try:
        outcome, timed_out = endpoint(call.request), False
    except EndpointError as error:
        # Recordings are published, so they get neither the URL nor what the endpoint said.
        refused = error.status is not None and not 200 <= error.status < 300
        outcome = f"endpoint answered {error.status}" if refused else "endpoint gave no JSON answer"
        timed_out = error.timed_out
    latency_ms = (time.perf_counter() - started) * 1000
    if timed_out or latency_ms > TIMEOUT_MS:
        outcome = "endpoint timed out"
    return outcome, latency_ms
