"""What is sent to each model, and what is sent in its place after a refusal."""

from dataclasses import replace

import pytest

from engrain.llm import OutageError, RefusedError, TooLongError, Usage, connect
from engrain.llm.providers import find_endpoint
from engrain.llm.remote.requests import Dialect
from tests.chat_server import Raw, Stream
from tests.llm.remote.test_client import HELLO, error

CAPPED = replace(HELLO, max_tokens=9999)
RESPONSES_ONLY = error(
    404, "This model is only supported in v1/responses and not in v1/chat/completions."
)


def body(model, request=HELLO):
    return Dialect(find_endpoint(model)).body(request)


def response(status, **more):
    usage = {"input_tokens": 9, "input_tokens_details": {"cached_tokens": 4}, "output_tokens": 7}
    output = [{"type": "reasoning"}, {"type": "message", "content": [{"text": "Hi"}]}]
    return {"status": status, "usage": usage, "output": output, **more}


def events(status, **more):
    deltas = [("reasoning_summary_text", "Hm"), ("output_text", "H"), ("output_text", "i")]
    return Stream(
        [
            {"type": "response.created", "response": {"status": "in_progress", "error": None}},
            *({"type": f"response.{kind}.delta", "delta": text} for kind, text in deltas),
            {"type": f"response.{status}", "response": response(status, **more)},
        ]
    )


@pytest.mark.parametrize(
    ("model", "gets_one"),
    [
        ("o3-mini", False),
        ("gpt-6-luna", False),
        ("gemini-3.8-flash", False),
        ("openrouter/google/gemini-4-neon", False),
        ("gemini-2.5-flash", True),
        ("claude-sonnet-5-6", False),
        ("claude-haiku-4-5", True),
        ("ollama/gpt-oss:20b", True),
    ],
)
def test_which_models_get_a_temperature(model, gets_one):
    assert ("temperature" in body(model)) == gets_one


@pytest.mark.parametrize(
    ("model", "reasoning", "sent"),
    [
        ("gpt-x", "high", {"reasoning_effort": "high", "max_completion_tokens": 9999}),
        ("gemini-x", "none", {"reasoning_effort": "none", "max_tokens": 9999}),
        ("claude-x", "high", {"thinking": {"type": "enabled", "budget_tokens": 4999}}),
        ("deepseek-x", "none", {"thinking": {"type": "disabled"}}),
    ],
)
def test_each_provider_is_asked_to_reason_in_its_own_words(model, reasoning, sent):
    assert body(model, replace(CAPPED, reasoning=reasoning)).items() >= sent.items()
    assert not body(model).keys() & {"reasoning_effort", "thinking"}


def test_options_reach_every_request(chat_server):
    chat_server.script, fields = ["Hi"], {"top_p": 0.5, "temperature": None}
    with connect("m", chat_server.url, reasoning="low", max_reply_tokens=50, fields=fields) as llm:
        llm.complete(CAPPED)
    (sent,) = chat_server.bodies
    assert (sent["reasoning_effort"], sent["max_tokens"], sent["top_p"]) == ("low", 50, 0.5)
    assert "temperature" not in sent


def test_fields_that_a_model_refuses_are_not_sent_again(chat_server, llm):
    refusals = [
        "Unsupported value: 'temperature'",
        "Use 'max_completion_tokens' instead",
        "Your organization must be verified to stream this model.",
    ]
    chat_server.script = [*(error(400, text) for text in refusals), "Hi"]
    for _ in range(2):
        llm.complete(CAPPED)
    assert len(chat_server.bodies) == 5
    assert chat_server.bodies[-1].keys() == {"model", "messages", "max_completion_tokens"}


def test_a_model_that_must_reason_is_asked_for_little_and_the_user_is_told(
    chat_server, llm, caplog
):
    chat_server.script = [error(400, "'reasoning_effort' does not support 'none'"), "Hi"]
    llm.complete(replace(HELLO, reasoning="none"))
    assert [sent["reasoning_effort"] for sent in chat_server.bodies] == ["none", "low"]
    assert "cannot do without reasoning" in caplog.text


def test_a_model_that_cannot_reason_meets_none_and_no_other_effort(chat_server, llm, caplog):
    unknown = error(400, "Unknown parameter: 'reasoning_effort'")
    chat_server.script = [lambda sent: unknown if "reasoning_effort" in sent else "Hi"]
    assert (llm.complete(replace(HELLO, reasoning="none")).text, caplog.text) == ("Hi", "")
    with pytest.raises(OutageError, match="Unknown parameter"):
        llm.complete(replace(HELLO, reasoning="high"))


def test_the_users_own_field_is_never_dropped(chat_server, llm):
    chat_server.script = [error(400, "Unsupported value: 'temperature'")]
    with pytest.raises(OutageError, match="temperature"):
        llm.complete(replace(HELLO, fields={"temperature": 0}))


@pytest.mark.parametrize(
    "complaint",
    [
        "'max_tokens' or 'max_completion_tokens' is too large: 9999. This model's maximum context "
        "length is 8192 tokens and your request has 9 input tokens",
        "This model's maximum context length is 8192 tokens. However, you requested 10008 tokens",
        "max_tokens=9999 cannot be greater than max_model_len=8192.",
        "max_tokens is too large: 9999. This model supports at most 8192 completion tokens",
        "max_tokens: 9999 > 8192, which is the maximum allowed number of output tokens",
        "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]",
    ],
)
def test_a_cap_that_is_refused_is_no_prompt_that_is_too_long(chat_server, llm, complaint):
    chat_server.script = [error(400, complaint), "Hi"]
    assert llm.complete(CAPPED).text == "Hi"
    assert not chat_server.bodies[1].keys() & {"max_tokens", "max_completion_tokens"}


def test_a_prompt_that_is_refused_without_its_cap_too_is_too_long(chat_server, llm):
    chat_server.script = [error(400, "This model's maximum context length is 8192 tokens.")]
    with pytest.raises(TooLongError):
        llm.complete(CAPPED)


@pytest.mark.parametrize("answer", [events("completed"), Raw(200, response("completed"))])
def test_a_model_that_only_the_responses_api_serves(chat_server, llm, answer):
    chat_server.script = [RESPONSES_ONLY, answer]
    replies = [llm.complete(replace(CAPPED, reasoning="high")) for _ in range(2)]
    assert [(each.text, each.usage) for each in replies] == [("Hi", Usage(9, 4, 7))] * 2
    assert chat_server.paths == ["/v1/chat/completions", "/v1/responses", "/v1/responses"]
    assert chat_server.bodies[-1] == {
        "model": "some-model",
        "input": [{"role": "user", "content": "Hello"}],
        "max_output_tokens": 9999,
        "reasoning": {"effort": "high"},
        "temperature": 0.2,
        "stream": True,
        "store": False,
    }


def test_how_a_response_may_end(chat_server, llm):
    chat_server.script = [
        RESPONSES_ONLY,
        events("failed", error={"code": "server_error", "message": ""}),
        Stream([{"type": "error", "code": "server_error", "message": ""}]),
        events("incomplete", incomplete_details={"reason": "max_output_tokens"}),
        events("incomplete", incomplete_details={"reason": "content_filter"}),
    ]
    assert llm.complete(HELLO).cut_off
    with pytest.raises(RefusedError):
        llm.complete(HELLO)
    assert chat_server.paths.count("/v1/chat/completions") == 1
