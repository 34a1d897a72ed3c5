"""Problems as JSON: which layout a record has, and those of contests and plain functions."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import compress, repeat
from pathlib import Path
from typing import Any, Protocol

from pydantic import AliasChoices, BaseModel, Field, ValidationError, model_validator

from engrain.judge.definitions import functions_of, is_empty
from engrain.judge.formats.files import read_text, unix_lines
from engrain.judge.formats.records.benchmarks import AppsRecord, LeetCodeRecord, LiveCodeBenchRecord
from engrain.judge.formats.records.evalplus import plus_tests
from engrain.judge.formats.records.files import Record
from engrain.judge.formats.records.functions import humaneval_challenge, mbpp_challenge
from engrain.judge.formats.statements import limits_or_defaults, read_statement, stream_problem
from engrain.judge.interfaces import Streams
from engrain.judge.problem import Challenge, CodeTest, StreamTest
from engrain.sandbox import Limits
from engrain.support.errors import UserError, first_fault

STATEMENT_SUFFIXES = (".md", ".markdown", ".txt", ".tex", ".rst", ".html")
_SECONDS_FOR_PLUS_TESTS = 20


class _Tests(BaseModel):
    input: list[str] = []
    output: list[str] = []
    is_valid_test: list[bool] | None = None
    """AlphaCodium's copy of CodeContests marks tests that break their problem's own rules."""

    @model_validator(mode="before")
    @classmethod
    def _from_pairs(cls, value: Any) -> Any:
        """People also write a list of input and output pairs."""
        if isinstance(value, list) and all(isinstance(pair, dict) for pair in value):
            return {side: [pair.get(side) for pair in value] for side in ("input", "output")}
        return {} if value is None else value

    @model_validator(mode="after")
    def _paired(self) -> "_Tests":
        if len(self.input) != len(self.output):
            raise ValueError(f"{len(self.input)} inputs have {len(self.output)} outputs")
        if self.is_valid_test and len(self.is_valid_test) != len(self.input):
            raise ValueError(f"{len(self.input)} inputs have {len(self.is_valid_test)} marks")
        return self

    def tests(self) -> tuple[StreamTest, ...]:
        tests = map(StreamTest, map(unix_lines, self.input), map(unix_lines, self.output))
        return tuple(compress(tests, self.is_valid_test or repeat(True)))


class _Duration(BaseModel):
    seconds: float = 0
    nanos: float = 0

    @model_validator(mode="before")
    @classmethod
    def _from_seconds(cls, value: Any) -> Any:
        return value if isinstance(value, dict) else {"seconds": value or 0}


class _CodeContests(BaseModel):
    description: str
    public_tests: _Tests = _Tests()
    private_tests: _Tests = _Tests()
    generated_tests: _Tests = _Tests()
    time_limit: _Duration = _Duration()
    memory_limit_bytes: float | None = None
    input_file: str | None = None
    output_file: str | None = None

    def challenge(self, name: str, path: Path) -> Challenge:
        problem = stream_problem(name, self.description, self.public_tests.tests())
        seconds = self.time_limit.seconds + self.time_limit.nanos / 1e9
        limits = limits_or_defaults(
            seconds or problem.limits.seconds,
            (self.memory_limit_bytes or 0) / 2**20 or problem.limits.memory_mib,
        )
        problem = replace(problem, limits=limits)
        if self.input_file or self.output_file:
            problem = replace(problem, interface=Streams(self.input_file, self.output_file))
        hidden = self.private_tests.tests() + self.generated_tests.tests()
        return Challenge(problem, problem.public_tests + hidden)


class _Stream(BaseModel):
    file_name: str | None = Field(None, alias="fileName")


class _Companion(BaseModel):
    tests: _Tests
    interactive: bool = False
    milliseconds: float | None = Field(None, alias="timeLimit")
    megabytes: float | None = Field(None, alias="memoryLimit")
    input: _Stream = _Stream(fileName=None)
    output: _Stream = _Stream(fileName=None)

    def challenge(self, name: str, path: Path) -> Challenge:
        """With no statement beside it, a program can still be judged."""
        source = statement_beside(path)
        tests = () if self.interactive else self.tests.tests()  # Those would be dialogues.
        problem = stream_problem(name, read_statement(source) if source else name, tests)
        problem = replace(
            problem,
            statement=problem.statement if source else "",
            interface=Streams(self.input.file_name, self.output.file_name),
            limits=limits_or_defaults((self.milliseconds or 0) / 1000, self.megabytes),
            interactive=self.interactive,
            public_tests=() if self.interactive else problem.public_tests,
        )
        return Challenge(problem, problem.public_tests)


class _HumanEval(BaseModel):
    prompt: str
    entry_point: str
    test: str
    canonical_solution: str = ""

    def challenge(self, name: str, path: Path) -> Challenge:
        challenge = humaneval_challenge(name, self.prompt, self.entry_point, self.test)
        if "def assertion(" in self.test:  # HumanEval+, as it is on the hub.
            challenge = _with_plus_tests(challenge, ())
        return _with_reference(challenge, self.prompt + self.canonical_solution)


class _MBPP(BaseModel):
    text: str = Field(validation_alias=AliasChoices("text", "prompt"))
    test_list: list[str] = Field(min_length=1)
    test_imports: list[str] = []
    test_setup_code: str = ""
    code: str = ""
    test: str = ""
    """MBPP+ on the hub has all its tests here."""

    def challenge(self, name: str, path: Path) -> Challenge:
        setup = [code for code in (*self.test_imports, self.test_setup_code) if code]
        challenge = mbpp_challenge(name, self.text, self.test_list, setup)
        if self.test:
            challenge = _with_plus_tests(challenge, [CodeTest(self.test, setup=tuple(setup))])
        return _with_reference(challenge, self.code)


class _EvalPlus(BaseModel):
    prompt: str
    entry_point: str
    canonical_solution: str
    base_input: list[list[Any]]
    plus_input: list[list[Any]] | dict[str, Any]
    """An empty one may be written as an object."""
    atol: float = 0
    assertion: str = ""
    """MBPP's asserts."""

    def challenge(self, name: str, path: Path) -> Challenge:
        asserts = re.findall(r"(?m)^assert .*", self.assertion)
        if asserts:
            challenge = mbpp_challenge(
                name, self.prompt.strip('" \n'), asserts[:1], ["import math"]
            )
        else:
            challenge = humaneval_challenge(name, self.prompt, self.entry_point, "")
        reference = self.prompt + self.canonical_solution
        inputs = [*self.base_input, *(self.plus_input if isinstance(self.plus_input, list) else ())]
        tests = plus_tests(self.entry_point, reference, inputs, self.atol, asserts)
        return _with_reference(_with_plus_tests(replace(challenge, tests=()), tests), reference)


class _Layout(Protocol):
    def challenge(self, name: str, path: Path) -> Challenge: ...


_LAYOUT_BY_KEY: dict[str, Callable[[Record], _Layout]] = {
    "question_content": LiveCodeBenchRecord.model_validate,
    "plus_input": _EvalPlus.model_validate,
    "problem_description": LeetCodeRecord.model_validate,
    "query": LeetCodeRecord.model_validate,
    "entry_point": _HumanEval.model_validate,
    "test_list": _MBPP.model_validate,
    "description": _CodeContests.model_validate,
    "question": AppsRecord.model_validate,
    "tests": _Companion.model_validate,
}
_NAME_KEYS = ("name", "task_id", "question_id", "problem_id")


def _with_reference(challenge: Challenge, code: str) -> Challenge:
    """Some copies of a data set have a placeholder there."""
    function = functions_of(code).get(getattr(challenge.problem.interface, "name", ""))
    return replace(challenge, references=(code,) if function and not is_empty(function) else ())


def _with_plus_tests(challenge: Challenge, tests: Sequence[CodeTest]) -> Challenge:
    """Each of these makes many calls, some of them on large inputs."""
    problem = replace(challenge.problem, limits=Limits(_SECONDS_FOR_PLUS_TESTS, 4096))
    return Challenge(problem, (*challenge.tests, *tests))


def holds_a_problem(path: Path) -> bool:
    """A folder may keep other JSON beside its problem."""
    return bool(re.search(r'"(public_tests|test_list|entry_point|tests)"\s*:', read_text(path)))


def record_name(record: Record, path: Path) -> str:
    return next(
        (str(record[key]) for key in _NAME_KEYS if record.get(key) not in (None, "")), path.stem
    )


def record_challenge(record: Record, path: Path) -> Challenge:
    name = record_name(record, path)
    key = next((key for key in _LAYOUT_BY_KEY if key in record), None)
    if key is None:
        raise UserError(f'{path} is in no known format: give {name} a "description".')
    if key == "description" and "tests" in record:
        record = {"public_tests": record["tests"]} | record
    if key == "entry_point" and not str(record[key]).isidentifier():
        raise UserError(
            f'{name} in {path} has tests and no problem: give it a "problem_description".'
        )
    try:
        return _LAYOUT_BY_KEY[key](record).challenge(name, path)
    except ValidationError as error:
        raise UserError(f"Correct {name} in {path}: {first_fault(error)}.") from None
    except (TypeError, ValueError) as error:
        raise UserError(f"Correct the tests of {name} in {path}: {error}.") from None


def statement_beside(path: Path) -> Path | None:
    """The statement that goes with the file at `path`: its namesake, or the folder's own."""
    texts = sorted(f for f in path.parent.iterdir() if f.suffix.lower() in STATEMENT_SUFFIXES)
    for stem in (path.stem.lower(), "statement", "problem", "problem.en", "description", "task"):
        if named := [file for file in texts if file.stem.lower() == stem]:
            return named[0]
    # In a folder that holds this problem alone, the statement may have any name.
    alone = sum(file.suffix.lower() == ".json" for file in path.parent.iterdir()) <= 1
    return texts[0] if alone and len(texts) == 1 else None
