"""A System One URL as a teacher. Its probabilities are soft labels."""

import threading
import time
from collections.abc import Sequence
from typing import Any

from urllib3.util import parse_url

from engrain.decision import Client, EndpointError
from engrain.learn.cases import Case
from engrain.learn.teachers.base import Answer, Teacher
from engrain.llm import Usage

_RETRIES = 5
_ABOUT_THE_ROW = (200, 400, 413, 422)  # Any other status would come for every row.


class _CountingClient(Client):
    """Notes, for each thread, the tokens of its last reply."""

    last = threading.local()

    def post(self, body: bytes) -> dict[str, Any]:
        self.last.usage = None
        reply = super().post(body)
        usage = reply["usage"] if isinstance(reply.get("usage"), dict) else {}
        counts = (usage.get("input_tokens"), usage.get("output_tokens"))
        read, written = (max(count, 0) if isinstance(count, int) else 0 for count in counts)
        self.last.usage = Usage(read, output_tokens=written)
        return reply


class EndpointTeacher(Teacher):
    def __init__(
        self, url: str, model: str | None, token: str | None, timeout_seconds: float
    ) -> None:
        self._client = _CountingClient(
            url,
            token,
            model=model or "jev-latest",
            timeout_seconds=timeout_seconds,
            retries=_RETRIES,
        )
        address = parse_url(self._client.url)._replace(auth=None)
        name = address._replace(query=None).url.removesuffix("/v1/systemone")
        identity = ["endpoint", address.url, self._client.model]
        super().__init__(f"{model} at {name}" if model else name, identity)

    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        (case,), started = cases, time.perf_counter()
        try:
            probabilities, refusal = self._client.decide(case.state, case.question, question_id), ""
        except EndpointError as error:
            if error.status not in _ABOUT_THE_ROW and self._client.last.usage is None:
                raise
            probabilities, refusal = {}, str(error)
        self.meter.count(usage := self._client.last.usage or Usage())
        likely = {
            option: probability for option, probability in probabilities.items() if probability
        }
        return [Answer(likely, refusal, time.perf_counter() - started, usage.tokens)]

    def close(self) -> None:
        self._client.close()
