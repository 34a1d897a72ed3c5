"""Tests saved as a folder that judges the same way: `N.in` and `N.out`, and `judge.json`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from engrain.judge.compare import Comparison
from engrain.judge.formats.files import read_pairs, read_text
from engrain.judge.formats.statements import limits_or_defaults
from engrain.judge.interfaces import Function, Streams
from engrain.judge.leetcode import LeetCodeClass
from engrain.judge.problem import (
    Challenge,
    Checker,
    CodeTest,
    Convention,
    Problem,
    StreamTest,
    Test,
)
from engrain.sandbox import Limits, language_named
from engrain.support.errors import UserError, first_fault
from engrain.support.files import write_atomically
from engrain.support.inputs.documents import json_value

RULES_FILE = "judge.json"


class _Checker(BaseModel):
    code: str
    language: str = "python"
    convention: Convention = "function"
    companions: dict[str, str] = {}
    flags: tuple[str, ...] = ()

    @classmethod
    def of(cls, checker: Checker | None) -> Self | None:
        if not checker:
            return None
        differences = {"language": checker.language.name, "companions": dict(checker.companions)}
        return cls.model_validate(vars(checker) | differences)

    def checker(self) -> Checker:
        companions = tuple(self.companions.items())
        return Checker(
            self.code, language_named(self.language), self.convention, companions, self.flags
        )


class _Rules(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[1]
    name: str = "problem"
    seconds: float = Limits.seconds
    memory_mib: int = Limits.memory_mib
    comparison: Comparison = Comparison()
    streams: Streams = Streams()
    function: Function | None = None
    leetcode: LeetCodeClass | None = None
    function_tests: tuple[CodeTest, ...] = ()
    test_flags: dict[str, tuple[str, ...]] = {}
    checker: _Checker | None = None
    interactor: _Checker | None = None
    interactive: bool = False
    several_answers: bool = False
    caveats: tuple[str, ...] = ()
    statement: str = ""


def save_tests(problem: Problem, tests: Sequence[Test], folder: Path) -> None:
    """Write `tests` and the rules of `problem` to `folder`, in place of any saved there before."""
    interface, saved_before = problem.interface, (folder / RULES_FILE).exists()
    numbered = dict(enumerate((test for test in tests if isinstance(test, StreamTest)), 1))
    rules = _Rules(
        format=1,
        name=problem.name,
        seconds=problem.limits.seconds,
        memory_mib=problem.limits.memory_mib,
        comparison=problem.comparison,
        streams=interface if isinstance(interface, Streams) else Streams(),
        function=interface if type(interface) is Function else None,
        leetcode=interface if isinstance(interface, LeetCodeClass) else None,
        function_tests=tuple(test for test in tests if isinstance(test, CodeTest)),
        test_flags={
            f"{n}.in": test.flags for n, test in numbered.items() if test.flags is not None
        },
        checker=_Checker.of(problem.checker),
        interactor=_Checker.of(problem.interactor),
        interactive=problem.interactive,
        several_answers=problem.several_answers,
        caveats=problem.caveats,
        statement=problem.statement,
    )
    # An input goes first and comes last, so a crash never leaves one beside the wrong answer.
    for suffix in ("in", "out") if saved_before else ():
        for file in folder.glob(f"*.{suffix}"):
            if file.stem.isdecimal():
                file.unlink()
    text = json.dumps(rules.model_dump(), indent=2, ensure_ascii=False)
    write_atomically(folder / RULES_FILE, text + "\n")
    for number, test in numbered.items():
        write_atomically(folder / f"{number}.out", test.output, durable=False)
        write_atomically(folder / f"{number}.in", test.input, durable=False)


def saved_challenge(folder: Path) -> Challenge:
    path = folder / RULES_FILE
    try:
        rules = _Rules.model_validate(json_value(read_text(path), str(path)))
    except ValidationError as error:
        fault = error.errors()[0]
        if fault["loc"] == ("format",) and fault["type"] != "missing":
            raise UserError(f"{path} is in a later format: update Engrain.") from None
        raise UserError(f"Correct {path}: {first_fault(error)}.") from None
    tests: tuple[Test, ...] = rules.function_tests
    if not (function := rules.leetcode or rules.function):
        pairs = read_pairs(folder, answers_needed=not rules.interactive).items()
        tests = tuple(replace(test, flags=rules.test_flags.get(file.name)) for file, test in pairs)
    problem = Problem(
        rules.name,
        rules.statement,
        function or rules.streams,
        tests,
        limits_or_defaults(rules.seconds, rules.memory_mib),
        rules.comparison,
        rules.interactive,
        rules.caveats,
        rules.several_answers,
        rules.checker.checker() if rules.checker else None,
        rules.interactor.checker() if rules.interactor else None,
    )
    return Challenge(problem, tests)
