"""Each provider's ways, as its own SDK, source or documentation has them, on a loopback server."""

import json
import socket
import time
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.llm import (
    Budget,
    Message,
    Meter,
    OutageError,
    OutOfBudgetError,
    QuotaError,
    RefusedError,
    ReplyCache,
    Request,
    TooLongError,
    Usage,
    connect,
    stack,
)
from engrain.llm.remote import RemoteLLM
from engrain.llm.remote.failures import FailedTry
from engrain.llm.remote.responses import Transcript
from tests.chat_server import HANG_UP, STALL, Raw, Stream, chunk, completion, streamed, usage_chunk

HELLO = Request([Message("user", "Hello")])


def error(status, message, **more):
    return Raw(status, {"error": {"message": message, **more}})


def gemini_limit(quota, delay):
    details = [{"violations": [{"quotaId": quota}]}, {"retryDelay": delay}]
    said = "You exceeded your current quota, please check your plan and billing details."
    return Raw(429, [{"error": {"code": 429, "message": said, "details": details}}], {})


@pytest.fixture
def pauses(monkeypatch):
    monkeypatch.setattr(RemoteLLM, "_sleep", lambda _, seconds: taken.append(seconds))
    return (taken := [])


def test_a_stream_is_put_together_with_its_counts(chat_server, llm):
    first = {"choices": [], "model": "", "prompt_filter_results": []}  # Azure's.
    counts = usage_chunk(100, 20, prompt_tokens_details={"cached_tokens": 64})
    events = [chunk(reasoning_content="Hm"), chunk("Hé"), chunk("llo", "stop"), counts]
    chat_server.script = [Stream([b": keep-alive\n\n", first, *events, "[DONE]"])]
    reply = llm.complete(HELLO)
    assert (reply.text, reply.usage) == ("Héllo", Usage(100, 64, 20))
    assert chat_server.bodies[0]["stream_options"] == {"include_usage": True}
    assert "n" not in chat_server.bodies[0]


@pytest.mark.slow
def test_the_test_servers_chunks_are_those_of_openais_sdk():
    from openai.types.chat import ChatCompletionChunk

    chunks = [ChatCompletionChunk.model_validate(each) for each in streamed("Hi").events[:-1]]
    assert (chunks[0].choices[0].delta.content, chunks[-1].usage.total_tokens) == ("Hi", 120)


def test_geminis_repeated_totals_count_once_and_hold_its_thinking(chat_server, llm):
    counts = [usage_chunk(100, n, total_tokens=600 + n)["usage"] for n in (1, 2)]
    events = [chunk("a") | {"usage": counts[0]}, chunk("b", "stop") | {"usage": counts[1]}]
    chat_server.script = [Stream(events)]
    assert llm.complete(HELLO).usage == Usage(100, 0, 502)


def test_a_reply_may_outlast_the_limit_on_silence_and_is_sent_once(chat_server):
    chat_server.script = [Stream([*[chunk("a"), 0.1] * 8, chunk(None, "stop")])]
    arrived = []
    with connect("m", chat_server.url, max_silence=0.6) as llm:
        reply = stack(llm, meter=Meter(advance=arrived.append)).complete(HELLO)
    assert (reply.text, len(chat_server.bodies), arrived.count(1)) == ("a" * 8, 1, 8)


def test_a_silent_server_is_tried_twice_and_both_tries_are_metered(chat_server, pauses):
    chat_server.script, meter = [Stream([chunk("abc"), STALL])], Meter()
    with (
        connect("m", chat_server.url, max_silence=0.2) as llm,
        pytest.raises(OutageError, match=r"silent for 0\.2 s, so raise `max_silence`"),
    ):
        stack(llm, meter=meter).complete(HELLO)
    assert (len(chat_server.bodies), meter.usage) == (2, Usage(2 * HELLO.prompt_tokens(), 0, 2))


@pytest.mark.slow
def test_an_abandoned_call_is_metered_and_hung_up_on(chat_server, llm):
    chat_server.script, meter = [Stream([chunk("abc"), 0.02] * 2000)], Meter(Budget(seconds=0.5))
    with pytest.raises(OutOfBudgetError, match="time"):
        stack(llm, meter=meter).complete(HELLO)
    assert meter.usage.output_tokens > 0
    assert chat_server.hung_up.wait(20)


@pytest.mark.slow
def test_a_call_that_only_comments_keep_alive_is_hung_up_on_too(chat_server, llm):
    chat_server.script = [Stream([b": waiting\n\n", 0.02] * 2000)]
    with pytest.raises(OutageError, match="was stopped"):
        llm.complete(replace(HELLO, patience_seconds=0.01))
    assert chat_server.hung_up.wait(20)


def test_a_whole_reply_is_used_whatever_follows_or_stands_beside_it(chat_server, llm):
    beside = {"message": {"content": "Hi"}, "delta": {}, "finish_reason": "stop"}
    chat_server.script = [Stream([*streamed("Hi").events, STALL]), Raw(200, {"choices": [beside]})]
    assert [llm.complete(HELLO).text for _ in range(2)] == ["Hi", "Hi"]
    assert len(chat_server.bodies) == 2


def test_the_connection_is_kept_alive(chat_server, llm, monkeypatch):
    set_, usual = [], socket.socket.setsockopt
    monkeypatch.setattr(socket.socket, "setsockopt", lambda s, *o: set_.append(o) or usual(s, *o))
    chat_server.script = ["Hi"]
    llm.complete(HELLO)
    assert (socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1) in set_


FAILURES = {
    "rate limit": error(429, ""),
    "overload": error(529, "Overloaded"),
    "hang-up": HANG_UP,
    "half a body": Raw(200, '{"choi'),
    "error with status 200": error(200, "upstream failed", code=502),
    "calls in flight": error(402, "", metadata={"limit_source": "openrouter_in_flight_budget"}),
    "finish_reason error": completion("def f(", "error"),
    "DeepSeek out of resources": completion("", "insufficient_system_resource"),
    "null content": completion(None),
    "error in mid-stream": Stream([chunk("def"), chunk("", "error") | {"error": {"code": "x"}}]),
    "a slow upstream": Stream([{"error": {"message": "The request took too long"}}]),
    "a null message": Raw(200, {"choices": [{"message": None, "finish_reason": "stop"}]}),
    "half a program": Stream([chunk("```python\ndef"), "[DONE]"]),
    "a network error": Stream([chunk("def", "network_error"), "[DONE]"]),
    "abort": Stream([chunk("def", "abort"), "[DONE]"]),
    "a stream that ends early": Stream([chunk("def")]),
    "an empty stream": Stream([chunk("", role="assistant"), chunk(None, "stop"), "[DONE]"]),
}


@pytest.mark.parametrize("failure", FAILURES.values(), ids=FAILURES)
def test_a_providers_failure_is_retried_and_never_cached(
    chat_server, llm, tmp_path, pauses, failure
):
    cached = stack(llm, cache=ReplyCache(tmp_path))
    chat_server.script = [failure]
    with pytest.raises(OutageError) as outage:
        cached.complete(HELLO)
    assert (outage.type, len(chat_server.bodies), list(tmp_path.iterdir())) == (OutageError, 6, [])
    assert len(pauses) == 5
    chat_server.script = [failure, "Hi"]
    assert cached.complete(HELLO).text == "Hi"


def test_only_tries_that_the_model_began_are_metered(chat_server, llm):
    chat_server.script = [
        error(429, ""),
        Raw(200, '{"choi'),
        completion("x", "error", (100, 7)),
        "Hi",
    ]
    assert llm.complete(HELLO).usage == Usage(200, 0, 27)


def test_pauses_grow_unless_the_provider_names_one(chat_server, llm, pauses):
    bare = Raw(503, "", {})
    named = [gemini_limit("RequestsPerMinute", "31s"), Raw(429, "", {"retry-after": "7"})]
    chat_server.script = [bare, bare, bare, *named, "Hi"]
    llm.complete(HELLO)
    assert 0.5 <= pauses[0] < pauses[1] < pauses[2]
    assert pauses[3:] == [31, 7]


def test_a_pause_may_be_named_as_a_date():
    date = time.strftime("%a, %d %b %Y %H:%M:%S GMT", time.gmtime(time.time() + 100))
    assert 60 < replace(FailedTry.said(429, ""), headers={"retry-after": date}).pause_seconds <= 100


@pytest.mark.parametrize(
    ("step", "kind", "complaint"),
    [
        (error(429, "", code="insufficient_quota"), QuotaError, "check the bill"),
        (error(429, "", type="insufficient_quota", code="other"), QuotaError, "check the bill"),
        (error(400, "Your credit balance is too low"), QuotaError, "check the bill"),
        (error(429, "Rate limit exceeded: free-models-per-day"), QuotaError, "no quota left today"),
        (error(400, "Input is too long for requested model."), TooLongError, "so long a prompt"),
        (error(402, "Insufficient Balance"), QuotaError, "check the bill"),
        (gemini_limit("RequestsPerDayPerProject", "7s"), QuotaError, "no quota left today"),
        (Raw(429, "", {"retry-after": "3600"}), OutageError, "try again later"),
        (error(404, ""), OutageError, "check its name"),
        (error(400, "maximum context length is 8"), TooLongError, "so long a prompt"),
        (error(400, "was filtered", code="content_filter"), RefusedError, "filter"),
        (error(403, "", metadata={"flagged_input": "x"}), RefusedError, "filter"),
        (
            Raw(200, {"choices": [{"finish_reason": "content_filter: OTHER"}]}),
            RefusedError,
            "other",
        ),
        (Stream([{"choices": [{"index": 0, "finish_reason": "OTHER"}]}]), RefusedError, "filter"),
        (Stream([chunk("def"), chunk(None, "content_filter")]), RefusedError, "filter"),
        (Stream([chunk(None, "stop", refusal="I cannot")]), RefusedError, "I cannot"),
    ],
)
def test_what_cannot_heal_is_not_retried(chat_server, llm, step, kind, complaint):
    chat_server.script = [step]
    with pytest.raises(OutageError, match=complaint) as outage:
        llm.complete(HELLO)
    assert (outage.type, len(chat_server.bodies)) == (kind, 1)


@pytest.mark.parametrize(
    ("step", "complaint"),
    [
        (error(500, "on fire"), "on fire"),
        (Raw(200, "<html>"), "no chat completion"),
        (Raw(200, {"status": "ok"}), "no chat completion"),
        (error(200, "upstream failed"), "upstream failed"),
    ],
)
def test_an_outage_quotes_the_provider(chat_server, llm, step, complaint):
    chat_server.script = [step]
    with pytest.raises(OutageError, match=complaint):
        llm.complete(HELLO)


def test_empty_cut_off_and_unmetered_replies(chat_server, llm):
    parts = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "x" * 30}]
    chat_server.script = [completion(None, "length"), completion(parts, usage=None)]
    first, second = llm.complete(HELLO), llm.complete(HELLO)
    assert (first.text, first.cut_off) == ("", True)
    assert (second.text, second.reply_tokens) == ("x" * 30, 10)


KEYS = "choices delta message content finish_reason index usage total_tokens error code type"
JSON = st.recursive(
    st.none() | st.integers() | st.sampled_from(["stop", "completed", "error", "a", ""]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(st.sampled_from([*KEYS.split(), "response", "status", "output"]), inner)
    ),
    max_leaves=8,
)


@given(st.lists(JSON, max_size=3))
def test_any_events_give_a_reply_or_a_failure(events):
    transcript = Transcript(1)
    try:
        for event in events:
            transcript.take(json.dumps(event))
        reply = transcript.reply(may_be_empty=False)
    except FailedTry:
        return
    assert reply.text or reply.others
