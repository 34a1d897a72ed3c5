"""The records of LiveCodeBench, APPS and LeetCodeDataset."""

import ast
import base64
import io
import json
import pickle
import zlib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import AliasChoices, AliasPath, BaseModel, Field, Json, field_validator

from engrain.judge.formats.examples import find_examples
from engrain.judge.formats.files import MAX_FILE_BYTES, unix_lines
from engrain.judge.formats.pages import page_problem, with_tolerance
from engrain.judge.formats.statements import checked_statement, stream_problem
from engrain.judge.leetcode import LeetCodeClass
from engrain.judge.problem import Challenge, Problem, StreamTest, Test
from engrain.support.errors import UserError
from engrain.support.python import parse_python

_LIVECODEBENCH_SECONDS = 6
_MOST_REFERENCES = 3


class _TextOnly(pickle.Unpickler):
    """Unpickling can run code, but only by naming it."""

    def find_class(self, module: str, name: str) -> Any:
        raise pickle.UnpicklingError("it names code to run")


class _LiveTest(BaseModel):
    input: str
    output: str
    testtype: Literal["stdin", "functional"] = "stdin"


class LiveCodeBenchRecord(BaseModel):
    question_content: str
    starter_code: str = ""
    public_test_cases: list[_LiveTest]
    private_test_cases: list[_LiveTest] = []

    @field_validator("public_test_cases", "private_test_cases", mode="before")
    @classmethod
    def _unpack(cls, value: Any) -> Any:
        """JSON, or else JSON that is pickled, compressed and in Base64."""
        if not isinstance(value, str) or value.lstrip().startswith("["):
            return json.loads(value) if isinstance(value, str) else value
        try:
            packed = zlib.decompressobj().decompress(base64.b64decode(value), MAX_FILE_BYTES)
            return json.loads(_TextOnly(io.BytesIO(packed)).load())
        except (zlib.error, pickle.UnpicklingError, EOFError, TypeError) as error:
            raise ValueError(f"the tests cannot be unpacked ({error})") from None

    def challenge(self, name: str, path: Path) -> Challenge:
        cases, shown = (
            [*self.public_test_cases, *self.private_test_cases],
            len(self.public_test_cases),
        )
        if any(case.testtype == "functional" for case in cases):
            calls = [
                (list(map(json.loads, case.input.strip().split("\n"))), json.loads(case.output))
                for case in cases
            ]
            problem, tests = _class_problem(name, self.question_content, self.starter_code, calls)
        else:
            streams = [StreamTest(unix_lines(c.input), unix_lines(c.output)) for c in cases]
            problem, tests = (
                stream_problem(name, self.question_content, streams[:shown]),
                [*streams],
            )
        limits = replace(problem.limits, seconds=_LIVECODEBENCH_SECONDS)
        problem = replace(problem, public_tests=tuple(tests[:shown]), limits=limits)
        return Challenge(problem, tuple(tests))


class _AppsTests(BaseModel):
    inputs: list[Any] = []
    outputs: list[Any] = []
    fn_name: str | None = None


class AppsRecord(BaseModel):
    question: str
    input_output: Json[_AppsTests] | _AppsTests | Literal[""] = ""
    solutions: Json[list[str]] | list[str] | Literal[""] = ""
    starter_code: str = ""

    def challenge(self, name: str, path: Path) -> Challenge:
        """No test is marked as public, so those are the statement's examples, or else the first."""
        stated = self.input_output or _AppsTests()
        pairs = zip(stated.inputs, stated.outputs, strict=True)
        if stated.fn_name:
            # Answers mostly stand alone in a list, unless the starter code says that they are lists.
            depth = self.starter_code.partition("->")[2].count("List[")
            is_wrapped = all(_is_wrapped(answer, depth) for answer in stated.outputs)
            calls = [
                (list(map(_int_keys, given)), _int_keys(answer[0] if is_wrapped else answer))
                for given, answer in pairs
            ]
            problem, tests = _class_problem(name, self.question, self.starter_code, calls)
            problem = replace(problem, public_tests=problem.public_tests or tuple(tests[:1]))
        else:
            streams = [StreamTest(_text(given), _text(answer)) for given, answer in pairs]
            examples = find_examples(self.question) or streams[:1]
            problem, tests = stream_problem(name, self.question, examples), [*streams]
        return Challenge(problem, tuple(tests), tuple(self.solutions[:_MOST_REFERENCES]))


class LeetCodeRecord(BaseModel):
    text: str = Field(
        validation_alias=AliasChoices(
            "problem_description", AliasPath("meta", "question_title"), "query"
        )
    )
    starter_code: str = Field(
        "", validation_alias=AliasChoices("starter_code", AliasPath("meta", "lang_code"))
    )
    entry_point: str
    test: str
    completion: str = ""

    def challenge(self, name: str, path: Path) -> Challenge:
        cases = list(_asserted(self.test))
        starter = self.starter_code
        if not starter and "class Solution" not in self.text:
            parameters = ", ".join(["self", *(cases[0][0] if cases else ())])
            starter = f"class Solution:\n    def {self.entry_point.split('.')[-1]}({parameters}):\n"
        calls = [(list(given.values()), answer) for given, answer in cases]
        problem, tests = _class_problem(name, self.text, starter, calls)
        return Challenge(problem, tuple(tests), (self.completion,) if self.completion else ())


def _class_problem(
    name: str, text: str, starter: str, calls: list[tuple[list[object], object]]
) -> tuple[Problem, list[Test]]:
    problem = page_problem(name, checked_statement(name, text), starter)
    if not problem or not isinstance(problem.interface, LeetCodeClass):
        raise UserError(f"{name} asks for a function, and has no starter code: add that.")
    tests: list[Test] = [problem.interface.test(*call) for call in calls]
    return with_tolerance(problem, [answer for _, answer in calls]), tests


def _asserted(test: str) -> Iterator[tuple[dict[str, object], object]]:
    """The arguments and the answer of each `candidate(...) == x` or `is_same(candidate(...), x)`."""
    for node in ast.walk(parse_python(test) or ast.Pass()):
        match node:
            case ast.Assert(
                ast.Compare(ast.Call() as call, [ast.Eq()], [answer])
                | ast.Call(args=[ast.Call() as call, answer])
            ):
                given = {f"arg{n}": value for n, value in enumerate(call.args, 1)}
                given |= {str(keyword.arg): keyword.value for keyword in call.keywords}
                yield {name: _plain(value) for name, value in given.items()}, _plain(answer)
            case ast.Assert():
                raise ValueError(f"`{ast.unparse(node):.80}` compares no call with its answer")


def _plain(node: ast.expr) -> object:
    """A literal, less the calls that make linked lists and trees of it."""
    match node:
        case ast.Call(ast.Name("list_node" | "tree_node"), [values]):
            return _plain(values)
        case ast.List(items) | ast.Tuple(items):
            return list(map(_plain, items))
    with suppress(ValueError):
        return ast.literal_eval(node)
    return float(ast.unparse(node))  # `inf` and `-inf`


def _is_wrapped(answer: object, depth: int) -> bool:
    """Whether `answer` is a list of one item, which is itself nested `depth` deep."""
    if not isinstance(answer, list) or len(answer) != 1:
        return False
    return str(answer[0]).startswith("[" * depth) or answer[0] == []


def _int_keys(value: object) -> object:
    """JSON has turned a dictionary's numbers into text."""
    if isinstance(value, dict) and all(key.removeprefix("-").isdecimal() for key in value):
        return {int(key): item for key, item in value.items()}
    return value


def _text(value: object) -> str:
    """Some tests are lists of lines."""
    return unix_lines("\n".join(map(str, value)) + "\n" if isinstance(value, list) else str(value))
