"""What can be said of a program on a test."""

import re
import signal
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from engrain.sandbox import Limits, Run

Verdict = Literal["accepted", "wrong", "error", "timeout", "memory", "unjudged"]
"""`unjudged` says that the checker or interactor failed, and nothing about the program."""

KEPT_CHARACTERS = 10_000
"""Of a test's output. Hundreds of whole outputs could fill the memory."""

_OUT_OF_MEMORY = re.compile(r"(MemoryError\b.*|std::bad_alloc)\s*\Z|\.OutOfMemoryError\b")


@dataclass(frozen=True)
class Result:
    """How a program did on one test."""

    verdict: Verdict
    detail: str = ""
    """What went wrong, for a person or an LLM to read."""
    output: str = ""
    seconds: float = 0.0


def overall(results: Iterable[Result]) -> Verdict:
    """As on a contest judge, the first failure decides."""
    return next((r.verdict for r in results if r.verdict != "accepted"), "accepted")


def result_of(run: Run, limits: Limits) -> Result:
    """A run that ended well is accepted, with all its output."""
    if not run.failed:
        return Result("accepted", "", run.output, run.seconds)
    return Result(*_failure(run, limits), run.output[:KEPT_CHARACTERS], run.seconds)


def _failure(run: Run, limits: Limits) -> tuple[Verdict, str]:
    if run.exceeded == "time":
        return "timeout", f"it took more than {limits.seconds:g} s"
    if run.exceeded == "waiting":
        return "timeout", "it waited too long for a reply: is its output flushed after each line?"
    if run.exceeded == "memory" or _OUT_OF_MEMORY.search(run.stderr[-2000:]):
        return "memory", f"it needed more than {limits.memory_mib} MiB"
    if run.exceeded:
        return "error", f"it went past the limit on {run.exceeded}"
    if run.exit_code < 0:
        ending = f"it was ended by a signal ({signal.strsignal(-run.exit_code)})"
        return "error", f"{ending}\n{run.stderr[-500:]}".strip()
    return "error", run.stderr.strip() or f"it exited with status {run.exit_code}"
