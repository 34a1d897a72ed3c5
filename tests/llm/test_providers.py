import pytest

from engrain import UserError
from engrain.llm import (
    Budget,
    Message,
    Meter,
    OutageError,
    OutOfBudgetError,
    Request,
    TooLongError,
    connect,
    stack,
)
from engrain.llm.providers import PROVIDERS, Endpoint, find_endpoint
from engrain.llm.remote import RemoteLLM
from tests.chat_server import HANG_UP, STALL, Raw, completion

HELLO = Request([Message("user", "Hello")])


def error(status, message):
    return Raw(status, {"error": {"message": message}})


@pytest.fixture
def llm(chat_server):
    with connect("some-model", chat_server.url) as opened:
        yield opened


@pytest.mark.parametrize(
    ("model", "provider", "name"),
    [
        ("openai/gpt-4o", "openai", "gpt-4o"),
        ("o3", "openai", "o3"),
        ("claude-x", "anthropic", "claude-x"),
        ("gemini/gemini-x", "gemini", "gemini-x"),
        ("deepseek/deepseek-chat", "deepseek", "deepseek-chat"),
        ("openrouter/openai/gpt-4o", "openrouter", "openai/gpt-4o"),
        ("ollama/qwen:7b", "ollama", "qwen:7b"),
    ],
)
def test_names_know_their_provider(model, provider, name):
    known = PROVIDERS[provider]
    assert find_endpoint(model) == Endpoint(name, known.base_url, known.key_variable)


@pytest.mark.parametrize(
    ("base_url", "variable"),
    [
        ("https://API.openai.com:443/v1/", "OPENAI_API_KEY"),
        ("https://api.deepseek.com", "DEEPSEEK_API_KEY"),
        ("http://api.openai.com/v1", "ENGRAIN_API_KEY"),
        ("https://api.openai.com.example/v1", "ENGRAIN_API_KEY"),
        ("https://api.openai.com@other.example/v1", "ENGRAIN_API_KEY"),
    ],
)
def test_the_key_follows_the_host_and_not_the_name(base_url, variable):
    assert find_endpoint("openai/gpt-4o", base_url).key_variable == variable


def test_another_server_gets_nothing_of_a_providers_account(chat_server, monkeypatch):
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID", "ADMIN_KEY"):
        monkeypatch.setenv(f"OPENAI_{name}", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Key: secret\nauthorization: secret")
    chat_server.script = ["Hi"]
    with connect("openai/gpt-4o", chat_server.url) as llm:
        llm.complete(HELLO)
    assert "secret" not in str(chat_server.headers)
    assert "x-stainless-os" not in chat_server.headers[0]


@pytest.mark.parametrize(
    ("model", "base_url", "complaint"),
    [
        ("anthropic/claude-x", None, "set ANTHROPIC_API_KEY"),
        ("mystery", None, "Add `base_url`"),
        (None, "http://127.0.0.1:1/v1", "add `model`"),
        ("m", "localhost:8000", "must look like"),
    ],
)
def test_mistakes_in_naming(monkeypatch, model, base_url, complaint):
    monkeypatch.delenv("ANTHROPIC_API_KEY", raising=False)
    with pytest.raises(UserError, match=complaint):
        connect(model, base_url)


def test_the_environment_supplies_the_model_and_a_key_that_is_never_shown(chat_server, monkeypatch):
    monkeypatch.setenv("ENGRAIN_MODEL", "mine")
    monkeypatch.setenv("ENGRAIN_API_KEY", "sk-123456789\n")
    chat_server.script = [error(401, "sk-123456789 is wrong")]
    with connect(None, chat_server.url) as llm, pytest.raises(OutageError) as outage:
        llm.complete(HELLO)
    assert [body["model"] for body in chat_server.bodies] == ["mine"]
    assert chat_server.headers[0]["authorization"] == "Bearer sk-123456789"
    assert "refused the key" in str(outage.value)
    assert "sk-1" not in str(outage.value)


@pytest.mark.slow
def test_what_can_heal_is_retried(chat_server, llm):
    chat_server.script = [error(429, ""), error(503, ""), HANG_UP, Raw(200, '{"choi'), "Hi"]
    reply = llm.complete(HELLO)
    assert (reply.text, reply.prompt_tokens, reply.reply_tokens) == ("Hi", 100, 20)


@pytest.mark.parametrize(
    ("step", "kind", "complaint"),
    [
        (error(500, "on fire"), OutageError, "on fire"),
        (error(404, ""), OutageError, "check its name"),
        (Raw(200, "<html>"), OutageError, "no chat completion"),
        (error(200, "upstream failed"), OutageError, "upstream failed"),
        (error(400, "maximum context length is 8"), TooLongError, "so long a prompt"),
    ],
)
def test_outages(chat_server, llm, step, kind, complaint):
    chat_server.script = [step]
    with pytest.raises(kind, match=complaint):
        llm.complete(HELLO)


def test_a_stalled_server_times_out(chat_server):
    chat_server.script = [STALL]
    llm = RemoteLLM("m", chat_server.url, None, name="m", timeout_seconds=0.05, retries=0)
    with pytest.raises(OutageError, match="did not answer"):
        llm.complete(HELLO)


def test_empty_cut_off_and_unmetered_replies(chat_server, llm):
    parts = [{"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "x" * 30}]
    chat_server.script = [completion(None, "length"), completion(parts, usage=None)]
    first, second = llm.complete(HELLO), llm.complete(HELLO)
    assert (first.text, first.cut_off) == ("", True)
    assert (second.text, second.reply_tokens) == ("x" * 30, 10)


def test_options_that_a_reasoning_model_refuses_are_not_sent_again(chat_server, llm):
    refusals = ["Unsupported value: 'temperature'", "Use 'max_completion_tokens' instead"]
    chat_server.script = [*(error(400, text) for text in refusals), "Hi"]
    for _ in range(2):
        llm.complete(Request(HELLO.messages, max_tokens=99))
    assert len(chat_server.bodies) == 4
    assert chat_server.bodies[-1].keys() == {"model", "messages", "max_completion_tokens"}


def test_known_reasoning_models_get_no_temperature(chat_server):
    chat_server.script = ["Hi"]
    with connect("o3-mini", chat_server.url) as llm:
        llm.complete(HELLO)
    assert "temperature" not in chat_server.bodies[0]


@pytest.mark.parametrize(
    ("budget", "calls", "name"), [(Budget(calls=3), 3, "calls"), (Budget(tokens=300), 2, "tokens")]
)
def test_a_budget_is_checked_before_the_call(chat_server, llm, budget, calls, name):
    chat_server.script = ["Hi"]
    metered = stack(llm, meter=(meter := Meter(budget)))
    for _ in range(calls):
        metered.complete(HELLO)
    with pytest.raises(OutOfBudgetError, match=name):
        metered.complete(HELLO)
    assert (len(chat_server.bodies), meter.calls, meter.tokens) == (calls, calls, 120 * calls)
    assert chat_server.bodies[-1].get("max_tokens") == (179 if budget.tokens else None)


def test_the_time_budget_ends_a_stalled_call(chat_server, llm):
    chat_server.script = [STALL]
    with pytest.raises(OutOfBudgetError, match="time"):
        Meter(Budget(seconds=0.2)).complete(llm, HELLO)
