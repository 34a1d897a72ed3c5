"""Any OpenAI-compatible chat API. The `openai` package retries what can heal."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from engrain.llm.types import OutageError, Reply, Request, TooLongError, estimate_tokens

_RETRIES = 5
_TRIES_AT_A_BROKEN_BODY = 3
_OPENAI_REASONER = re.compile(r"(?:^|/)(?:o\d|gpt-(?:[5-9]|\d\d))")
_TOO_LONG = re.compile(r"context[ _](?:length|size|window)|too long|too many tokens", re.I)
_MEANINGS = {
    401: "refused the key",
    404: "was not found, so check its name and the base URL",
    429: "is over its rate limit or quota, so try again later",
}
# The package adds details of this machine, and OpenAI account headers from the environment.
_PLAIN_HEADERS = {
    *("accept", "accept-encoding", "authorization", "connection"),
    *("content-length", "content-type", "host", "user-agent", "x-stainless-raw-response"),
}


class _Part(BaseModel):
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None


class _Completion(BaseModel):
    """The package does not check a reply, and gateways send errors with status 200."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class RemoteLLM:
    """A model behind `base_url`."""

    def __init__(
        self,
        model: str,
        base_url: str,
        key: str | None,
        *,
        name: str,
        timeout_seconds: float | None = 600,
        retries: int = _RETRIES,
    ) -> None:
        self.name = name
        self._model, self._key = model, key
        reasons = bool(_OPENAI_REASONER.search(model))
        self._takes_temperature = not reasons
        self._cap_name = "max_completion_tokens" if reasons else "max_tokens"
        self._client = openai.OpenAI(
            base_url=base_url,
            api_key=key or "none",  # Left empty, the package would take OPENAI_API_KEY.
            default_headers={"Authorization": f"Bearer {key or 'none'}"},
            timeout=openai.Timeout(timeout_seconds, connect=10),
            max_retries=retries,
            http_client=openai.DefaultHttpxClient(
                event_hooks={"request": [_drop_needless_headers]},
                mounts={"all://127.0.0.1": None, "all://localhost": None},  # Never by a proxy.
            ),
        )

    def complete(self, request: Request, **client_options: Any) -> Reply:
        for _ in range(_TRIES_AT_A_BROKEN_BODY):
            body = self._post(request, client_options)
            with suppress(ValidationError):
                return self._reply(request, _Completion.model_validate_json(body))
        raise self._outage(OutageError, "sent no chat completion, so check the base URL", body)

    def post(self, url: str, body: object) -> Any:
        """Call one of the server's other routes."""
        try:
            return self._client.post(url, body=body, cast_to=object)
        except openai.APIError as error:
            raise self._outage(OutageError, "did not answer", error.__cause__ or error) from None

    def close(self) -> None:
        self._client.close()

    def _post(self, request: Request, client_options: dict[str, Any]) -> str:
        options: dict[str, Any] = {"messages": [vars(message) for message in request.messages]}
        if self._takes_temperature:
            options["temperature"] = request.temperature
        if request.max_tokens:
            options[self._cap_name] = request.max_tokens
        if request.samples > 1:
            options["n"] = request.samples
        try:
            return self._client.chat.completions.with_raw_response.create(
                model=self._model, extra_body=request.fields, **options, **client_options
            ).text
        except openai.APIStatusError as error:
            status, said = error.status_code, error.response.text
            if status in (400, 422) and self._adapt(options, said):
                return self._post(request, client_options)
            if status in (400, 413) and _TOO_LONG.search(said):
                raise self._outage(TooLongError, "cannot take so long a prompt", said) from None
            what = _MEANINGS.get(status, "gave an error")
            raise self._outage(OutageError, what, f"{status} {said}") from None
        except openai.APIConnectionError as error:
            what = f"at {self._client.base_url.host} did not answer, so check that it is up"
            raise self._outage(OutageError, what, error.__cause__ or error) from None

    def _adapt(self, options: dict[str, Any], complaint: str) -> bool:
        """Reasoning models refuse some options, and only their refusal says which they are."""
        if "temperature" in options and "temperature" in complaint:
            self._takes_temperature = False
        elif "max_tokens" in options and "max_completion_tokens" in complaint:
            self._cap_name = "max_completion_tokens"
        else:
            return False
        return True

    def _reply(self, request: Request, completion: _Completion) -> Reply:
        first, *others = replies = [self._sample(choice) for choice in completion.choices]
        usage = completion.usage or _Usage()
        prompt = usage.prompt_tokens or estimate_tokens(*(m.content for m in request.messages))
        # Gemini counts thinking in the total alone.
        reply = max(usage.completion_tokens or 0, (usage.total_tokens or 0) - prompt)
        reply = reply or estimate_tokens(*(each.text for each in replies))
        return replace(first, prompt_tokens=prompt, reply_tokens=reply, others=tuple(others))

    def _sample(self, choice: _Choice) -> Reply:
        content = choice.message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content)
        return Reply(self._without_key(text), cut_off=choice.finish_reason == "length")

    def _outage(self, kind: type[OutageError], what: str, detail: object) -> OutageError:
        shown = " ".join(self._without_key(str(detail)).split())[:300]
        return kind(f"The LLM {self.name} {what} ({shown}).")

    def _without_key(self, text: str) -> str:
        """Servers quote keys back. A short one is a placeholder, and may be a word in code."""
        return text.replace(self._key, "[key]") if self._key and len(self._key) >= 8 else text


def _drop_needless_headers(request: Any) -> None:
    for header in list(request.headers):
        for_openai = request.url.host == "api.openai.com" and header.startswith("openai-")
        if header not in _PLAIN_HEADERS and not for_openai:
            del request.headers[header]
