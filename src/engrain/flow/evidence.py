"""How well a program is borne out."""

from dataclasses import dataclass, field
from typing import Literal, Self

from engrain.judge import Judge, StreamTest, Test
from engrain.support.output.terminal import excerpts

Level = Literal["none", "examples", "agreement", "brute force"]
Source = Literal["example", "brute force", "other programs", "largest input"]

SOURCES = {
    "example": "an example",
    "brute force": "a test whose answer comes from a brute force",
    "other programs": "a test on which two other programs agree",
    "largest input": "on an input of the largest size",
}
_VARIED = "That input is an example with its values changed: check it against the constraints."


@dataclass(frozen=True)
class Evidence:
    """The strongest thing that speaks for a program, and whatever speaks against it."""

    level: Level = "none"
    inputs: int = 0
    """How many further inputs it was compared on."""
    agreeing: int = 0
    """Different programs that gave the same answers."""
    dissenting: int = 0
    """Programs that gave another answer, and that no test shows to be wrong."""
    largest_seconds: float | None = None
    """Its time on an input of the largest size."""
    doubt: str = ""
    """A gathered test that it fails, in a sentence."""

    def __str__(self) -> str:
        inputs = _counted(self.inputs, "more input")
        support = {
            "none": "",
            "examples": "Evidence: the examples alone.",
            "agreement": f"Evidence: it agrees with {_counted(self.agreeing, 'other program')} "
            f"on {inputs}.",
            "brute force": f"Evidence: it agrees with a brute force on {inputs}.",
        }
        rivals = _counted(self.dissenting, "other program")
        dissent = f"It differs somewhere from {rivals} that passed the examples."
        parts = [support[self.level], dissent if self.dissenting else "", self._speed(), self.doubt]
        return " ".join(filter(None, parts))

    def _speed(self) -> str:
        if (seconds := self.largest_seconds) is None:
            return "It was not timed on a large input." if self.inputs and not self.doubt else ""
        took = "under 0.01" if seconds < 0.01 else f"{seconds:.2f}"
        return f"It took {took} s on an input of the largest size."


@dataclass(frozen=True)
class CounterExample:
    """The smallest input found on which a program goes wrong."""

    input: str
    expected: str
    """Empty where the fault is one of time or memory."""
    output: str
    detail: str
    source: Source
    """Who says that it is wrong."""
    varied: bool = False
    """Whether the input was made from an example, with no regard to the constraints."""

    @classmethod
    def on(cls, test: Test, code: str, judge: Judge, source: Source) -> Self:
        """How `code` fails `test`."""
        result = judge.run(code, test)
        if isinstance(test, StreamTest):
            return cls(test.input, test.output, result.output, result.detail, source)
        return cls(test.code, test.shows or "", result.output, result.detail, source)

    def __str__(self) -> str:
        parts = {"Input": self.input, "Expected": self.expected, "Got": self.output}
        lines = [f"Your program fails {SOURCES[self.source]}: {self.detail}", excerpts(parts)]
        return "\n".join([*lines, _VARIED] if self.varied else lines)


@dataclass(frozen=True)
class Findings:
    """What a strategy has learned by running programs."""

    evidence: Evidence = field(default_factory=Evidence)
    tests: tuple[Test, ...] = ()
    """Those gathered beyond the examples."""
    counter_example: CounterExample | None = None
    """To the user's own program."""


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
