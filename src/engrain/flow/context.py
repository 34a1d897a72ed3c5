"""What the stages work with: the problem, the LLM under its budget, the judge and the log."""

from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future
from dataclasses import asdict, dataclass, replace
from typing import Generic, Self, TypeVar

from pydantic import BaseModel

from engrain.flow.checks import Builds, Check, Draft, PassesTest
from engrain.flow.log.folder import RunFolder
from engrain.flow.prompting import render
from engrain.judge import (
    Checker,
    Function,
    Judge,
    Language,
    LeetCodeClass,
    Problem,
    StreamTest,
    Test,
    find_examples,
)
from engrain.llm import (
    LLM,
    Form,
    MalformedReplyError,
    Message,
    Meter,
    OutageError,
    OutOfBudgetError,
    Parsed,
    RefusedError,
    Request,
    TooLongError,
    ask,
    code_form,
    stack,
    yaml_form,
)
from engrain.sandbox import Sandbox
from engrain.support.parallel import in_background

T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

HALTS = (OutOfBudgetError, OutageError)
"""What ends a run early, with the best program so far."""

_REASONING_SHARE = 0.5  # The rest of each budget is kept for code.
_MOST_EXAMPLES_SHOWN = 5


@dataclass(frozen=True)
class RunContext:
    """One run's tools, for use from any thread. It decides nothing: the strategy does."""

    problem: Problem
    language: Language
    llm: LLM
    meter: Meter
    sandbox: Sandbox
    log: RunFolder
    judge: Judge
    statement: str
    """The problem as the LLM is shown it."""
    public_checks: Sequence[Check] = ()
    asked_for_checker: bool = False
    wrote_checker: bool = False
    minimal_fixes: bool = False
    """Whether a person will read each fix, as a change to their own program."""

    @classmethod
    def of(
        cls,
        problem: Problem,
        language: Language,
        llm: LLM,
        meter: Meter,
        sandbox: Sandbox,
        log: RunFolder,
    ) -> Self:
        llm, judge = stack(llm, meter=meter, log=log), Judge(problem, sandbox, language)
        statement = render("problem", problem=problem, examples=_unstated_examples(problem))
        log.note("problem.md", statement + "\n")
        run = cls(problem, language, llm, meter, sandbox, log, judge, statement)
        return run._with_public_checks()

    def with_checker(self, checker: Checker) -> Self:
        """The same run, in which the LLM's `checker` says which answers are right."""
        problem = replace(self.problem, checker=checker)
        judge = Judge(problem, self.sandbox, self.language)
        return replace(self, problem=problem, judge=judge, wrote_checker=True)._with_public_checks()

    def log_generated_tests(self, tests: Sequence[Test]) -> list[PassesTest]:
        """Record the LLM's tests, less any whose input has an answer, and give their checks."""
        answered = {_question(test) for test in self.problem.public_tests}
        new = {_question(test): test for test in tests if _question(test) not in answered}
        return self._checks("generated", new.values())

    def reason(self, request: Request, model: type[Model], **values: object) -> Model | None:
        """Ask for a stage that the flow can do without."""
        request = replace(request, budget_share=_REASONING_SHARE)
        try:
            return self._ask(request, yaml_form(model), values).values[0]
        except MalformedReplyError as error:
            self.log.skip(request.stage, f"the reply was unusable: {error}")
        except OutOfBudgetError as error:
            self.log.skip(request.stage, f"the remaining {error} went to code")
        except TooLongError:
            self.log.skip(request.stage, "the prompt is too long for this LLM")
        except RefusedError as error:
            self.log.skip(request.stage, str(error))
        return None

    def code(
        self, request: Request, parent: Draft | None = None, prose_lines: int = 0, **values: object
    ) -> list[Draft]:
        """Ask for programs that solve the problem, after so many lines of thought."""
        interface, tags = self.problem.interface, self.language.fence_tags
        form = code_form(interface.hallmark(self.language), tags, prose_lines=prose_lines)
        try:
            programs, reply = self._ask(request, form, values)
        except (MalformedReplyError, RefusedError) as error:
            if isinstance(error, RefusedError) and not self.log.drafts:
                raise  # It may be the statement itself that is refused.
            self.log.report(f"  no program: {error}")
            return []
        whole = interface.complete if self.minimal_fixes else interface.from_reply
        return [self.log.draft(whole(code), reply.call, parent) for code in programs]

    def tool(self, request: Request, form: Form[T], tries: int = 2, **values: object) -> list[T]:
        """Ask for something that helps to test the solutions."""
        try:
            return self._ask(request, form, values, tries).values
        except (MalformedReplyError, RefusedError) as error:
            self.log.skip(request.stage, f"the reply was unusable: {error}")
            return []

    def _ask(
        self, request: Request, form: Form[T], values: dict[str, object], tries: int = 2
    ) -> Parsed[T]:
        """Every prompt opens with the same statement, so that prefix caches hit."""
        task = render(request.stage, problem=self.problem, language=self.language, **values)
        messages = [Message("user", f"{self.statement}\n\n{task}")]
        return ask(self.llm, replace(request, messages=messages), form, tries)

    def _with_public_checks(self) -> Self:
        checks = self._checks("public", self.problem.public_tests)
        return replace(self, public_checks=checks or [Builds(self.judge)])

    def _checks(self, kind: str, tests: Iterable[Test]) -> list[PassesTest]:
        checks = [PassesTest(f"{kind} {i}", self.judge, test) for i, test in enumerate(tests, 1)]
        for check in checks:
            self.log.event("test", name=check.name, **asdict(check.test))
        return checks


class Calls(Generic[T]):
    """Calls that run side by side, from the moment that this is made."""

    def __init__(self, *calls: Callable[[], Sequence[T]]) -> None:
        self.futures: list[Future[Sequence[T]]] = list(map(in_background, calls))

    def __add__(self, other: "Calls[T]") -> "Calls[T]":
        both = Calls[T]()
        both.futures = self.futures + other.futures
        return both


class Waiting:
    """Waits for calls, and gives what they brought.

    If an outage or the budget stopped one, that is raised at the end of the `with` block, so that
    the work of the others is still used.
    """

    def __init__(self) -> None:
        self.halted: BaseException | None = None

    def on(self, calls: Calls[T]) -> list[T]:
        values: list[T] = []
        failures = []
        for future in calls.futures:
            try:
                values += future.result()
            except HALTS as failure:
                failures.append(failure)
        if len(failures) < len(calls.futures):  # What refused one sample need not refuse others.
            failures = [each for each in failures if not isinstance(each, RefusedError)]
        self.halted = self.halted or next(iter(failures), None)
        return values

    def __enter__(self) -> Self:
        return self

    def __exit__(self, raised: object, *_: object) -> None:
        if self.halted and not raised:
            raise self.halted


def _question(test: Test) -> str:
    return " ".join((test.input if isinstance(test, StreamTest) else test.code).split())


def _unstated_examples(problem: Problem) -> Sequence[Test]:
    interface = problem.interface
    if isinstance(interface, LeetCodeClass):
        return () if "Output" in problem.statement else problem.public_tests[:_MOST_EXAMPLES_SHOWN]
    stated = interface.stub if isinstance(interface, Function) else find_examples(problem.statement)
    return () if stated else problem.public_tests[:_MOST_EXAMPLES_SHOWN]
