"""Running a program on a problem's tests."""

from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
from functools import partial

from engrain.judge.checking import run_checker, run_interactor, validate_checkers
from engrain.judge.function_tests import call_class, call_function, run_function_test
from engrain.judge.interfaces import Function, Streams, literal_call
from engrain.judge.leetcode import LeetCodeClass
from engrain.judge.problem import CodeTest, Problem, StreamTest, Test
from engrain.judge.project import ProjectFunction, ProjectTest, Rounds
from engrain.judge.verdicts import KEPT_CHARACTERS, Result, result_of
from engrain.sandbox import PYTHON, Job, Language, Sandbox
from engrain.support.errors import UserError, option
from engrain.support.parallel import parallel_map


class Judge:
    """Gives verdicts for one problem, on programs in one language."""

    def __init__(self, problem: Problem, sandbox: Sandbox, language: Language = PYTHON) -> None:
        """Whatever would keep every program from being judged is refused here."""
        if problem.interactive and not problem.interactor:
            raise UserError(
                f"{problem.name} is interactive: give its interactor's file as {option('interactor')}."
            )
        if isinstance(problem.interface, Function) and language != PYTHON:
            raise UserError(
                f"{problem.name} asks for the Python function {problem.interface.name}, "
                f"which cannot be written in {language.title}: use Python."
            )
        language.require()
        validate_checkers(sandbox, problem)
        self._problem, self._sandbox, self.language = problem, sandbox, language
        if isinstance(problem.interface, ProjectFunction):
            self._rounds = Rounds(sandbox, problem.interface, problem.limits.seconds)

    def builds(self, code: str) -> Result:
        """Whether `code` compiles, and the compiler's complaint if not."""
        failed = self._sandbox.build(self._job(code))
        return result_of(failed, self._problem.limits) if failed else Result("accepted")

    def run_all(self, code: str, tests: Sequence[Test]) -> Iterator[Result]:
        """The results in order, worked out on all cores."""
        return parallel_map(partial(self.run, code), tests, self._sandbox.cores, threads=True)

    def run(self, code: str, test: Test) -> Result:
        problem = self._problem
        if isinstance(test, StreamTest) and test.flags is not None:
            judge = copy(self)
            judge._problem = problem.with_flags(test.flags)
            return judge.run(code, replace(test, flags=None))
        match problem.interface, test:
            case Streams(), StreamTest() if problem.interactor:
                job = self._job(code)
                return run_interactor(self._sandbox, problem.interactor, problem.checker, job, test)
            case Streams(), StreamTest():
                return self._answer_and_check(code, test.input, test.output)
            case ProjectFunction(), ProjectTest():
                return self._rounds.result(code, test)
            case Function(), CodeTest(by_value=True):
                return self._answer_and_check(code, test.code, test.shows or "")
            case Function() as function, CodeTest():
                return run_function_test(
                    self._sandbox, code.removesuffix(function.tail), function, test, problem.limits
                )
        raise TypeError(f"{test!r} is not a test for {problem.interface!r}")

    def answer(self, code: str, given: str) -> Result:
        """Run `code` on an input, or on a call such as `f([1, 2])`, with no output to expect."""
        interface, limits = self._problem.interface, self._problem.limits
        if self._problem.interactive:
            raise UserError(f"{self._problem.name} is interactive, so an input has no one answer.")
        if isinstance(interface, LeetCodeClass):
            return call_class(self._sandbox, code, interface, given, limits)
        if isinstance(interface, Function):
            return call_function(self._sandbox, code.removesuffix(interface.tail), given, limits)
        files = {interface.input_file: given} if interface.input_file else {}
        stdin = "" if files else given
        job = Job(code, stdin, limits, files, interface.output_file, self.language.name)
        return result_of(self._sandbox.run(job), limits)

    def check(self, given: str, expected: str, output: str) -> Result:
        """Whether `output` is a right answer to `given`, as `expected` is."""
        comparison = self._problem.comparison
        if checker := self._problem.checker:
            return run_checker(self._sandbox, checker, StreamTest(given, expected), output)
        if isinstance(self._problem.interface, Function):
            same = comparison.same_value(output, expected)
            fault = None if same else f"It returned {output[:500]}."
        else:
            fault = comparison.difference(output, expected)
        return Result("wrong", fault) if fault else Result("accepted")

    def test_from(self, given: str, output: str) -> Test:
        """The test that expects `output`, as `answer` gave it."""
        if isinstance(self._problem.interface, Function):
            return CodeTest(given, output, by_value=True)
        return StreamTest(given, output)

    def given(self, test: Test) -> str | None:
        """What `answer` needs to repeat a test: its input, or its one call on plain arguments."""
        if isinstance(test, StreamTest):
            return test.input
        if isinstance(test, ProjectTest):
            return None
        if test.by_value:
            return test.code
        interface = self._problem.interface
        return literal_call(test.code, interface.name) if isinstance(interface, Function) else None

    def _job(self, code: str) -> Job:
        return Job(code, limits=self._problem.limits, runtime=self.language.name)

    def _answer_and_check(self, code: str, given: str, expected: str) -> Result:
        ran = self.answer(code, given)
        if ran.verdict != "accepted":
            return ran
        checked = self.check(given, expected, ran.output)
        return replace(checked, output=ran.output[:KEPT_CHARACTERS], seconds=ran.seconds)
