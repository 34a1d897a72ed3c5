"""What a provider's complaint means, and whether waiting will mend it."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from engrain.llm.types import OutageError, QuotaError, RefusedError, TooLongError

TOO_LONG = (
    r"context[ _](length|size|window|limit)|(prompt|input|message|string)s? (is |are )?too long"
    r"|too many tokens|maximum number of tokens|tokens exceed"
)
# Gemini's limit for a minute says "check your plan and billing" too, so those words are no sign.
_NO_CREDIT = (
    r"insufficient_quota|credit balance|credits are depleted|spend_limit|API usage limit"
    r"|Key limit exceeded|payment_required"
)
_FILTER = r"content_filter|content_policy_violation|invalid_prompt|flagged_input|\"refusal\""
_ANY = range(1000)


@dataclass(frozen=True)
class Diagnosis:
    statuses: range | tuple[int, ...]
    pattern: str
    error: type[OutageError]
    meaning: str
    heals: bool = False


FILTERED = Diagnosis((200, 400, 403), _FILTER, RefusedError, "was stopped by its provider's filter")
_DIAGNOSES = (  # The first that fits. An error within a reply has the status 200, or names one.
    Diagnosis((402,), "in.flight", OutageError, "has too many calls under way", heals=True),
    Diagnosis((402,), "", QuotaError, "is out of credit, so check the bill"),
    Diagnosis(_ANY, _NO_CREDIT, QuotaError, "is out of credit, so check the bill"),
    Diagnosis(
        (429,), r"PerDay|limit: 0\b", QuotaError, "has no quota left today, so check the plan"
    ),
    FILTERED,
    Diagnosis((200, 400, 413, 422), TOO_LONG, TooLongError, "cannot take so long a prompt"),
    Diagnosis((401,), "", OutageError, "refused the key"),
    Diagnosis((404,), "", OutageError, "was not found, so check its name and the base URL"),
    Diagnosis((429,), "", OutageError, "is over its rate limit, so try again later", heals=True),
    Diagnosis((200, 408, 409, *range(500, 600)), "", OutageError, "failed", heals=True),
    Diagnosis(_ANY, "", OutageError, "gave an error"),
)


@dataclass(eq=False)
class FailedTry(Exception):
    """One HTTP exchange that brought no answer from the model."""

    diagnosis: Diagnosis
    detail: str
    status: int = 0
    headers: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def said(cls, status: int, complaint: str) -> "FailedTry":
        fitting = (
            d for d in _DIAGNOSES if status in d.statuses and re.search(d.pattern, complaint)
        )
        return cls(next(fitting), complaint, status)

    @classmethod
    def of(cls, meaning: str, detail: object, heals: bool = True) -> "FailedTry":
        return cls(Diagnosis((), "", OutageError, meaning, heals), str(detail))

    @property
    def pause_seconds(self) -> float | None:
        """How long the provider asks us to wait. Gemini says so in the body alone."""
        if delay := re.search(r'retryDelay\\*":\s*\\*"(\d+(?:\.\d+)?)s', self.detail):
            return float(delay[1])
        for header, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
            if re.fullmatch(r"\d+(\.\d+)?", value := self.headers.get(header, "")):
                return float(value) * unit
        with suppress(ValueError, TypeError):
            return max((parsedate_to_datetime(value) - datetime.now(UTC)).total_seconds(), 0)
        return None
