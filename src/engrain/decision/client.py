"""Any System One endpoint as a policy."""

from collections.abc import Mapping
from typing import Any, Self
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import urllib3
from pydantic_core import from_json, to_json
from urllib3.exceptions import HTTPError, NewConnectionError
from urllib3.exceptions import TimeoutError as HTTPTimeoutError

from engrain.decision.questions import Choice, Content, Noul, Question, normalise
from engrain.support.errors import UserError

_ROUTE = "/v1/systemone"
_PASSING_STATUSES = (408, 429, *range(500, 600))  # Those that the official SDK retries.
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class EndpointError(UserError):
    """An endpoint could not be reached, refused, or gave something other than an answer."""

    def __init__(self, message: str, status: int | None = None, timed_out: bool = False) -> None:
        super().__init__(message)
        self.status = status
        self.timed_out = timed_out


class Client:
    """Asks an endpoint over kept-alive connections. Threads may share one client.

    `url` is the base URL, unless `exact_url` says to post to it as it is.
    """

    def __init__(
        self,
        url: str,
        token: str | None = None,
        *,
        model: str = "jev-latest",
        timeout_seconds: float = 30,
        retries: int = 2,
        exact_url: bool = False,
    ) -> None:
        try:
            parts = urllib3.util.parse_url(url)
        except HTTPError:
            parts = urllib3.util.Url()
        if parts.scheme not in ("http", "https") or not parts.host:
            raise UserError(f"{url!r} is not a URL such as http://127.0.0.1:8400.")
        if not exact_url:
            base = (parts.path or "").rstrip("/").removesuffix(_ROUTE).removesuffix("/v1")
            parts = parts._replace(path=base + _ROUTE)
        self.url = parts.url
        self.model = model
        self._shown_url = parts._replace(auth=None, query=None).url  # Either may hold a secret.
        self._headers = {"content-type": "application/json"}
        if token := (token or "").strip():
            if not (token.isascii() and token.isprintable()):
                raise UserError("The endpoint's token must be printable ASCII on one line.")
            self._headers["authorization"] = f"Bearer {token}"
        retry = urllib3.Retry(
            total=retries,
            allowed_methods=None,  # Asking again changes nothing, though it is a POST.
            status_forcelist=_PASSING_STATUSES,
            backoff_factor=0.5,
            raise_on_status=False,
        )
        self._pool = _pool_for(self.url, timeout=timeout_seconds, retries=retry, maxsize=32)

    def decide(self, state: Content, question: Question, question_id: str) -> dict[str, float]:
        return self.ask(state, {question_id: question})[question_id]

    def ask(self, state: Content, questions: Mapping[str, Question]) -> dict[str, dict[str, float]]:
        """Each question's probabilities, from one request."""
        request = {"model": self.model, "state": state, "questions": dict(questions)}
        reply = self.post(to_json(request))
        answers = {}
        for name, question in questions.items():
            try:
                answers[name] = normalise(question, _weights(question, reply["answers"][name]))
            except (LookupError, TypeError, ValueError, AttributeError, UserError):
                message = f"{self._shown_url} gave no valid {question.type} answer to {name!r}."
                raise EndpointError(message) from None
        return answers

    def post(self, body: bytes) -> dict[str, Any]:
        """Send one ready-made request, and parse the reply."""
        try:
            response = self._pool.urlopen(
                "POST", self.url, body=body, headers=self._headers, redirect=False
            )
        except HTTPError as error:
            cause = getattr(error, "reason", None) or error
            # urllib3 files a refused connection under its timeouts.
            if isinstance(cause, HTTPTimeoutError) and not isinstance(cause, NewConnectionError):
                message = f"{self._shown_url} did not answer in time."
                raise EndpointError(message, timed_out=True) from None
            raise EndpointError(
                f"Could not reach {self._shown_url}: {cause.__cause__ or cause}"
            ) from None
        if not 200 <= response.status < 300:
            detail = response.data[:500].decode(errors="replace")
            message = f"{self._shown_url} answered {response.status}: {detail}"
            raise EndpointError(message, response.status)
        try:
            reply = from_json(response.data)
        except ValueError:
            reply = None
        if not isinstance(reply, dict):
            message = f"{self._shown_url} did not answer with a JSON object."
            raise EndpointError(message, response.status)
        return reply

    def close(self) -> None:
        self._pool.clear()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _pool_for(url: str, **options: Any) -> urllib3.PoolManager:
    """Connections to `url`, through the system's proxy unless it is on this machine."""
    parts = urlsplit(url)
    proxy = getproxies().get(parts.scheme)
    if not proxy or parts.hostname in _LOOPBACK or proxy_bypass(parts.netloc):
        return urllib3.PoolManager(**options)
    login = urllib3.util.parse_url(proxy).auth
    headers = urllib3.make_headers(proxy_basic_auth=login)
    return urllib3.ProxyManager(proxy, proxy_headers=headers, **options)


def _weights(question: Question, answer: Mapping[str, Any]) -> Mapping[str, float]:
    """The probabilities in an answer. A bare choice, which the Jevman benchmark allows, is a certain one."""
    if answer["type"] != question.type:
        raise ValueError("another kind of answer")
    if isinstance(question, Noul):
        return {"true": answer["noul"], "false": 1 - answer["noul"]}
    if not isinstance(question, Choice):
        return dict(answer["probabilities"])
    if answer["choice"] not in question.criteria:
        raise ValueError("not an option")
    return answer.get("probabilities") or {answer["choice"]: 1.0}
