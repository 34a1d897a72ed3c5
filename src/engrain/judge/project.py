"""A function inside a project, which the project's own tests judge."""

import json
import threading
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Literal

from pydantic import BaseModel, ValidationError

from engrain.judge.definitions import first_line, functions_of
from engrain.judge.interfaces import Function
from engrain.judge.problem import CodeTest
from engrain.judge.splice import splice
from engrain.judge.verdicts import Result, Verdict, result_of
from engrain.sandbox import Environment, Job, Language, Limits, Sandbox, script
from engrain.support.python import parse_python

Aim = Literal["verdicts", "survey", "bytecode"]

_TOLD = ("name", "line", "root", "file", "module", "docstring", "import_path", "bytecode")


@dataclass(frozen=True)
class ProjectTest(CodeTest):
    """`code` is only shown."""

    node: str = ""
    """As pytest names it, with its parameters by number, since their text may change."""


@dataclass(frozen=True, kw_only=True)
class ProjectFunction(Function):
    """`stub` is the whole module, and `name` may be a method's, such as `Cart.total`."""

    root: str
    file: str
    line: int
    module: str
    docstring: str
    import_path: str
    """The folder from which `module` is imported."""
    pytest_arguments: tuple[str, ...]
    environment: Environment
    seconds_in_all: float = 0.0
    """A bound on a round of tests, from the time that they took at first."""
    bytecode: str = field(default="{}", repr=False)
    """What Python and pytest would have cached of the project, had they been let write to it."""

    @property
    def goal(self) -> str:
        return f"`{self.name}` alone, with any helpers nested inside it,"

    def hallmark(self, language: Language) -> str:
        return Function(self.name.rpartition(".")[2]).hallmark(language)

    def excerpt(self, code: str) -> str:
        """The function, and whatever else is new. The statement has the rest."""
        function, lines = functions_of(code).get(self.name), code.split("\n")
        own = range(first_line(function) - 1, function.end_lineno or 0) if function else ()
        changes = SequenceMatcher(None, self.stub.split("\n"), lines).get_opcodes()
        new = {
            at for tag, _, _, start, end in changes if tag != "equal" for at in range(start, end)
        }
        return "\n".join(lines[at] for at in sorted(new.union(own)))

    def from_reply(self, code: str) -> str:
        """A reply without the function changes nothing. One that is not Python shows its error."""
        spliced = splice(self.stub, [self.name], code)
        return spliced or (self.stub if parse_python(code) else f"{self.stub}\n{code}")


class TestReport(BaseModel):
    node: str
    """Empty where the tests could not be collected."""
    verdict: Verdict | None
    """None for a test that was skipped."""
    detail: str = ""
    seconds: float = 0.0
    called: bool = False
    """Whether it ran the function."""
    source: str = ""
    libraries: list[str] = []
    bytecode: str = "{}"


def run_round(
    sandbox: Sandbox, function: ProjectFunction, code: str, seconds: float, aim: Aim = "verdicts"
) -> list[TestReport]:
    """Run every test once, each within `seconds`, with `code` in place of the module.

    A `survey` also finds which tests call the function. It ends with a report of that name, which
    has the libraries that they import. A round for `bytecode` ends likewise.
    """
    told = {key: getattr(function, key) for key in _TOLD}
    told |= {"arguments": function.pytest_arguments, "code": code, "seconds": seconds}
    limits = Limits(
        3600 if aim == "survey" else 4 * seconds + 60 + function.seconds_in_all, 8192, 1024
    )
    program = script("engrain.judge.inside.pytest_runner")
    job = Job(program, json.dumps(told | {"aim": aim}), limits, environment=function.environment)
    run, reports = sandbox.run(job), []
    for line in run.output.splitlines():
        try:
            reports.append(TestReport.model_validate_json(line))
        except ValidationError:
            continue
    if run.failed:
        ending = result_of(run, limits)
        reports.append(TestReport(node="", verdict=ending.verdict, detail=ending.detail))
    return reports


class Rounds:
    """Gives each test's result from one round of all of them, which threads share."""

    def __init__(self, sandbox: Sandbox, function: ProjectFunction, seconds: float) -> None:
        self._lock, self._lock_for = threading.Lock(), lru_cache(64)(lambda _: threading.Lock())
        self._reports = lru_cache(64)(
            lambda code: {each.node: each for each in run_round(sandbox, function, code, seconds)}
        )

    def result(self, code: str, test: ProjectTest) -> Result:
        with self._lock:
            lock = self._lock_for(code)
        with lock:
            reports = self._reports(code)
        if not (report := reports.get(test.node) or reports.get("")):
            return Result("error", "The tests ended before this one was run.")
        if not report.verdict:
            return Result("wrong", "It made the test skip.")
        return Result(report.verdict, report.detail, "", report.seconds)
