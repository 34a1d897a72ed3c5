"""One attempt: the flow solves a problem, and then the judge tries it on the hidden tests."""

import tempfile
import traceback
from dataclasses import dataclass, field, replace
from pathlib import Path

from engrain.bench.folder import Attempt, BenchFolder, Conditions, Failure, Place
from engrain.bench.llm_proxy import LLMProxy
from engrain.flow import solve
from engrain.judge import Challenge, Judge, Problem, Result, StreamTest, Test, language_named
from engrain.llm import Reply, Request
from engrain.sandbox import Sandbox, SandboxError
from engrain.support.files import cache_folder

_LONGEST_TEXT = 2000


@dataclass(frozen=True)
class AttemptJob:
    place: Place
    challenge: Challenge
    code: str = ""
    """The program, where it only needs judging."""


@dataclass(frozen=True)
class FinishedAttempt:
    place: Place
    attempt: Attempt
    files: dict[str, bytes] = field(default_factory=dict)


@dataclass(frozen=True)
class FlowSolver:
    """Runs the flow. It is handed a `Problem`, which holds no hidden test."""

    proxy: LLMProxy
    conditions: Conditions
    language: str

    def __call__(self, problem: Problem, place: Place, runs: Path, sandbox: Sandbox) -> Attempt:
        session, llm = self.proxy.open(place)

        def send(request: Request) -> Reply:
            is_here = isinstance(self.proxy, LLMProxy)  # A callback cannot leave its machine.
            return self.proxy.complete(
                session, request if is_here else replace(request, on_usage=None)
            )

        try:
            solution = solve(
                problem,
                model=replace(llm, send=send),
                strategy=place.strategy,
                language=self.language,
                max_calls=self.conditions.max_calls,
                max_tokens=self.conditions.max_tokens,
                max_seconds=self.conditions.max_seconds,
                runs=runs,
                sandbox=sandbox,
                quiet=True,
            )
        finally:
            seconds_saved, outage = self.proxy.close(session)
        if solution.stopped == "interrupted":
            raise KeyboardInterrupt
        return Attempt(
            outcome="outage" if outage else "judged",
            reason=outage or solution.reason,
            code=solution.code,
            claimed=solution.status,
            calls=solution.calls,
            tokens=solution.tokens,
            usage=solution.usage,
            seconds=round(solution.seconds + seconds_saved, 3),
            run_folder=solution.run_folder.name,
        )


@dataclass(frozen=True)
class AttemptWorker:
    """Does tasks. Without a solver it only judges."""

    solver: FlowSolver | None
    language: str

    def here(self, task: AttemptJob, folder: BenchFolder, sandbox: Sandbox) -> FinishedAttempt:
        return FinishedAttempt(task.place, self._attempt(task, folder.home(task.place), sandbox))

    def elsewhere(self, task: AttemptJob, confined: bool) -> FinishedAttempt:
        """On a machine that cannot see the output folder, and so sends its files back."""
        cache_folder().mkdir(parents=True, exist_ok=True)
        with (
            Sandbox(confined=confined) as sandbox,
            tempfile.TemporaryDirectory(prefix="attempt-", dir=cache_folder()) as scratch,
        ):
            attempt = self._attempt(task, home := Path(scratch), sandbox)
            written = filter(Path.is_file, home.rglob("*"))
            files = {file.relative_to(home).as_posix(): file.read_bytes() for file in written}
        return FinishedAttempt(task.place, attempt, files)

    def _attempt(self, task: AttemptJob, home: Path, sandbox: Sandbox) -> Attempt:
        problem = task.challenge.problem
        try:
            if self.solver:
                attempt = self.solver(problem, task.place, home, sandbox)
            else:
                attempt = Attempt(code=task.code)
            if attempt.outcome == "judged":
                judge = Judge(problem, sandbox, language_named(self.language))
                attempt.verdict, attempt.failure = _verdict(judge, task.challenge, attempt.code)
            return attempt
        except (OSError, SandboxError):  # A full disk is no fault of one problem.
            raise
        except Exception:
            return Attempt(outcome="crash", reason=traceback.format_exc())


def _verdict(judge: Judge, challenge: Challenge, code: str) -> tuple[str, Failure | None]:
    """As on a contest judge, the first failure decides."""
    if not code.strip():
        return "no program", None
    results = zip(challenge.tests, judge.run_all(code, challenge.tests), strict=True)
    for number, (test, result) in enumerate(results, 1):
        if result.verdict != "accepted":
            was_shown = test in challenge.problem.public_tests
            return result.verdict, _failure(number, was_shown, test, result)
    return "accepted", None


def question_and_answer(test: Test) -> tuple[str, str]:
    """A test as a report shows it."""
    if isinstance(test, StreamTest):
        return _cut(test.input), _cut(test.output)
    return _cut(test.code), _cut(test.shows or "")


def _failure(number: int, was_shown: bool, test: Test, result: Result) -> Failure:
    given, expected = question_and_answer(test)
    return Failure(
        number=number,
        was_shown=was_shown,
        input=given,
        expected=expected,
        output=_cut(result.output),
        detail=_cut(result.detail),
    )


def _cut(text: str) -> str:
    return text if len(text) <= _LONGEST_TEXT else f"{text[:_LONGEST_TEXT]} ..."
