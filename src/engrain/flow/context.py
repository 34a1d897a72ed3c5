"""What the stages work with: the problem, the LLM under its budget, the judge and the record."""

import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from typing import ParamSpec, TypeVar

from pydantic import BaseModel

from engrain.flow.checks import Builds, Check, Draft, Outcome, PassesTest
from engrain.flow.evidence import Findings
from engrain.flow.log.folder import RunFolder
from engrain.flow.prompting import render
from engrain.judge import (
    PYTHON,
    Checker,
    Function,
    Judge,
    Language,
    Problem,
    StreamTest,
    Test,
    find_examples,
)
from engrain.llm import (
    Form,
    MalformedReplyError,
    Message,
    Meter,
    OutageError,
    OutOfBudgetError,
    Reply,
    Request,
    TooLongError,
    ask_several,
    code_form,
    yaml_form,
)
from engrain.sandbox import Sandbox
from engrain.support.parallel import in_background

P = ParamSpec("P")
T = TypeVar("T")
Model = TypeVar("Model", bound=BaseModel)

_REASONING_SHARE = 0.5  # The rest of each budget is kept for code.
_MOST_EXAMPLES_SHOWN = 5


@dataclass(frozen=True)
class Ask:
    """One thing to ask of the LLM."""

    stage: str
    """The name of its prompt."""
    title: str
    """What the user is told meanwhile."""
    temperature: float = 0.2
    sample: int = 0
    samples: int = 1


class Workbench:
    """One run's tools, for use from any thread. It decides nothing: the strategy does."""

    def __init__(
        self,
        problem: Problem,
        language: Language,
        meter: Meter,
        sandbox: Sandbox,
        record: RunFolder,
        report: Callable[[str], None],
    ) -> None:
        self.problem, self.language, self.meter, self.sandbox = problem, language, meter, sandbox
        self.judge = Judge(problem, sandbox, language)
        self.report, self._record = report, record
        self.statement = render("problem", problem=problem, examples=_unstated_examples(problem))
        self.drafts: dict[str, Draft] = {}
        self._last_title = ""
        self._numbering = threading.Lock()
        self.public_checks = self._checks("public", problem.public_tests) or [Builds(self.judge)]
        self.generated_checks: list[Check] = []
        self.start: Draft | None = None
        """The user's own program."""
        self.findings = Findings()
        """What is known of the best draft, beyond its checks."""
        self.wrote_checker = False
        self.skipped: dict[str, str] = {}
        self.halt: OutOfBudgetError | OutageError | None = None
        """Why no more can be asked."""

    def reason(self, ask: Ask, model: type[Model], **values: object) -> Model | None:
        """Ask for a stage that the flow can do without."""
        try:
            return self._ask(ask, yaml_form(model), _REASONING_SHARE, values)[0][0]
        except MalformedReplyError as error:
            self.skip(ask.stage, f"the reply was unusable: {error}")
        except OutOfBudgetError as error:
            self.skip(ask.stage, f"the remaining {error} went to code")
        except TooLongError:
            self.skip(ask.stage, "the prompt is too long for this LLM")
        return None

    def code(self, ask: Ask, parent: Draft | None = None, **values: object) -> list[Draft]:
        """Ask for programs that solve the problem."""
        interface = self.problem.interface
        form = code_form(self.language.hallmark(interface), self.language.fence_tags)
        try:
            programs, call = self._ask(ask, form, 1.0, values)
        except (MalformedReplyError, TooLongError) as error:
            if isinstance(error, TooLongError) and not self.drafts:
                raise  # The statement itself does not fit.
            self.report(f"  no program: {error}")
            return []
        return [self.draft(interface.complete(code), call, parent) for code in programs]

    def tool(self, ask: Ask, function: str, most_lines: int = 0, **values: object) -> str | None:
        """Ask for Python that defines `function`, and helps to test the solutions."""
        form = code_form(rf"\bdef {function}\b", PYTHON.fence_tags, most_lines)
        try:
            return self._ask(ask, form, 1.0, values)[0][0]
        except (MalformedReplyError, TooLongError) as error:
            self.skip(ask.stage, f"the reply was unusable: {error}")
            return None

    def begin(
        self, stage: Callable[P, T], *arguments: P.args, **keywords: P.kwargs
    ) -> Callable[[], T | None]:
        """Start a stage beside the others, and give a function that waits for its result.

        That is `None` if the budget or an outage stopped it, so the others' work is still used.
        """
        running = in_background(lambda: stage(*arguments, **keywords))

        def result() -> T | None:
            try:
                return running.result()
            except (OutOfBudgetError, OutageError) as error:
                self.halt = self.halt or error
                return None

        return result

    def draft(self, code: str, call: str | None = None, parent: Draft | None = None) -> Draft:
        """A program that was seen before is the same `Draft`."""
        with self._numbering:
            if code not in self.drafts:
                new = self.drafts[code] = Draft(code, len(self.drafts) + 1, self._note_outcomes)
                origin = {"call": call, "parent": parent and parent.number}
                self._record.program(new.number, code, **origin)
            return self.drafts[code]

    def adopt_generated(self, tests: Sequence[Test]) -> list[Check]:
        """Checks for the LLM's tests, less any whose input already has an answer."""
        answered = {_question(test) for test in self.problem.public_tests}
        new = {_question(test): test for test in tests if _question(test) not in answered}
        self.generated_checks = self._checks("generated", list(new.values()))
        return self.generated_checks

    def adopt_checker(self, checker: Checker) -> None:
        """From now on, `checker` says which answers are right."""
        self.problem, self.wrote_checker = replace(self.problem, checker=checker), True
        self.judge = Judge(self.problem, self.sandbox, self.language)
        self.public_checks = self._checks("public", self.problem.public_tests)

    def note_tool(self, name: str, code: str, fault: str | None, suffix: str = ".py") -> None:
        """Record a tool that the LLM wrote, and why it was dropped if it was."""
        self._record.tool(name, code, suffix, kept=fault is None, reason=fault or "")
        self.report(f"  dropped the {name}: {fault[:120]}" if fault else f"  kept the {name}")

    def skip(self, stage: str, reason: str) -> None:
        self.skipped[stage] = reason
        self._record.event("skipped", stage=stage, reason=reason)
        self.report(f"  skipped {stage}: {reason[:120]}")

    def _ask(
        self, ask: Ask, form: Form[T], share: float, values: dict[str, object]
    ) -> tuple[list[T], str]:
        """The usable samples, and the name of the call that gave them."""
        if self.halt:
            raise self.halt
        if ask.title != self._last_title:  # Samples that go out side by side share a line.
            self._last_title = ask.title
            self.report(ask.title)
        calls = []

        def complete(request: Request) -> Reply:
            self.meter.admit(request, share)
            calls.append(self._record.prompt(ask.stage, request, ask.title))
            reply = self.meter.complete(request, share)
            self._record.reply(calls[-1], reply)
            return reply

        # Every prompt opens with the same statement, so that prefix caches hit.
        given = {"problem": self.problem, "language": self.language, "start": self.start}
        task = render(ask.stage, **given, **values)
        messages = [Message("user", f"{self.statement}\n\n{task}")]
        request = Request(messages, ask.temperature, sample=ask.sample, samples=ask.samples)
        return ask_several(complete, request, form), calls[-1]

    def _checks(self, kind: str, tests: Sequence[Test]) -> list[Check]:
        checks = [PassesTest(f"{kind} {i}", self.judge, test) for i, test in enumerate(tests, 1)]
        for check in checks:
            self._record.event("test", name=check.name, **asdict(check.test))
        return list(checks)

    def _note_outcomes(self, draft: Draft, outcomes: dict[Check, Outcome]) -> None:
        for check, outcome in outcomes.items():
            self._record.event("verdict", program=draft.number, check=check.name, **asdict(outcome))
        tally = Counter((check.name.split()[0], o.verdict) for check, o in outcomes.items())
        counts = (f"{count} {kind} {verdict}" for (kind, verdict), count in tally.items())
        self.report(f"  program {draft.number}: {', '.join(counts)}")


def _question(test: Test) -> str:
    return " ".join((test.input if isinstance(test, StreamTest) else test.code).split())


def _unstated_examples(problem: Problem) -> Sequence[Test]:
    interface = problem.interface
    stated = interface.stub if isinstance(interface, Function) else find_examples(problem.statement)
    return () if stated else problem.public_tests[:_MOST_EXAMPLES_SHOWN]
