"""A problem, whatever file it came from."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from engrain.judge.compare import Comparison
from engrain.judge.interfaces import Function, Streams
from engrain.sandbox import PYTHON, Companions, Language, Limits


@dataclass(frozen=True)
class StreamTest:
    """An input, and the output that it should give."""

    input: str
    output: str
    flags: tuple[str, ...] | None = None
    """In a Kattis package, the validator's arguments, where they are not the problem's."""


@dataclass(frozen=True)
class CodeTest:
    """Python that exercises a function: asserts, or one example of a doctest."""

    code: str
    shows: str | None = None
    """For a doctest, what the interactive prompt should show."""
    setup: tuple[str, ...] = ()
    """Earlier statements that it builds on."""
    doctest_flags: int = 0
    by_value: bool = False
    """Whether `code` is one call, and `shows` its value as `Judge.answer` would give it."""


Test = StreamTest | CodeTest

ONLY_THE_GIVEN_ANSWER = "Several answers may be valid, and only the given one is accepted."

Convention = Literal["function", "testlib", "kattis"]


@dataclass(frozen=True)
class Checker:
    """A program that decides whether an answer is right. It runs in the sandbox, like any other."""

    code: str
    language: Language = PYTHON
    convention: Convention = "function"
    """How it is called. `function` is Python's `check(input_text, expected, output) -> bool`."""
    companions: Companions = ()
    flags: tuple[str, ...] = ()
    """A Kattis package's further arguments for it."""


@dataclass(frozen=True)
class Problem:
    """All that a solver may see."""

    name: str
    statement: str
    interface: Streams | Function = field(default_factory=Streams)
    public_tests: tuple[Test, ...] = ()
    limits: Limits = field(default_factory=Limits)
    comparison: Comparison = field(default_factory=Comparison)
    interactive: bool = False
    caveats: tuple[str, ...] = ()
    """Why a verdict on this problem may differ from its own judge's."""
    several_answers: bool = False
    """Whether the statement seems to allow more than one answer."""
    checker: Checker | None = None
    """Takes the place of `comparison`."""
    interactor: Checker | None = None
    """What the program of an interactive problem talks with. A test's input is for it alone."""

    def with_flags(self, flags: tuple[str, ...]) -> Self:
        """The problem as a Kattis validator judges it with these arguments."""
        if self.interactor:
            return replace(self, interactor=replace(self.interactor, flags=flags))
        if self.checker:
            return replace(self, checker=replace(self.checker, flags=flags))
        return replace(self, comparison=Comparison.of_flags(flags))


@dataclass(frozen=True)
class Challenge:
    """A problem, and every test that judges it. The flow is given only the problem."""

    problem: Problem
    tests: tuple[Test, ...]
    references: tuple[str, ...] = ()
    """Solutions in Python that the data set holds to be right."""
