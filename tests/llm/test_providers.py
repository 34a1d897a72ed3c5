from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain import UserError
from engrain.llm import (
    LLMSettings,
    Message,
    OutageError,
    Request,
    connect,
)
from engrain.llm.providers import PROVIDERS, Endpoint, find_endpoint, ollama_url
from tests.chat_server import Raw

HELLO = Request([Message("user", "Hello")])


def error(status, message):
    return Raw(status, {"error": {"message": message}})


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
    assert find_endpoint(model) == Endpoint(name, known.base_url, known)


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
    assert find_endpoint("openai/gpt-4o", base_url).provider.key_variable == variable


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


def test_the_base_url_of_the_environment_holds_beside_a_model(chat_server, monkeypatch, tmp_path):
    monkeypatch.setenv("ENGRAIN_BASE_URL", chat_server.url)
    chat_server.script = ["Hi"]
    with connect("gpt-x") as llm:
        assert llm.complete(HELLO).text == "Hi"
    elsewhere = [LLMSettings("local"), LLMSettings(str(tmp_path)), LLMSettings("gpt-x", "")]
    assert [settings.server for settings in elsewhere] == [None] * 3


def test_a_base_url_keeps_its_query_and_azure_gets_its_key(chat_server, monkeypatch):
    monkeypatch.setenv("ENGRAIN_API_KEY", "secret-key")
    chat_server.script = ["Hi"]
    url = chat_server.url.replace("/v1", "/openai/deployments/d/?api-version=2026-01-01")
    with connect("d", url) as llm:
        llm.complete(HELLO)
    assert chat_server.paths == ["/openai/deployments/d/chat/completions?api-version=2026-01-01"]
    assert chat_server.headers[0]["api-key"] == "secret-key"


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("", "http://127.0.0.1:11434/v1"),
        ("0.0.0.0", "http://127.0.0.1:11434/v1"),
        (":1234", "http://127.0.0.1:1234/v1"),
        (' "box:1234" ', "http://box:1234/v1"),
        ("http://box", "http://box:80/v1"),
        ("https://box/ollama/", "https://box:443/ollama/v1"),
        ("::1", "http://[::1]:11434/v1"),
        ("[::]:9", "http://[::1]:9/v1"),
    ],
)
def test_ollama_host_is_read_as_ollama_reads_it(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert find_endpoint("ollama/m").base_url == url


@given(st.text())
def test_any_ollama_host_gives_a_url_or_a_sentence(host):
    with suppress(UserError):
        assert ollama_url(host).endswith("/v1")


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ({"reasoning": "hihg"}, "did you mean 'high'"),
        ({"max_reply_tokens": 0}, "more than zero"),
        ({"max_silence": float("nan")}, "more than zero"),
        ({"fields": {"max_tokens": 9}}, "use `max_reply_tokens`"),
        ({"fields": {"seed": object()}}, "must be JSON"),
        ({"price": "1,-2"}, "INPUT,OUTPUT"),
        ({"price": "$3"}, "INPUT,OUTPUT"),
    ],
)
def test_mistakes_in_options(options, complaint):
    with pytest.raises(UserError, match=complaint):
        connect("local", **options)
