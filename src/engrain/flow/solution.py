"""What a run gives back: a program, and how well it is borne out."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal, Self

from engrain.judge import Judge, StreamTest, Test
from engrain.llm import Usage
from engrain.support.output.terminal import excerpts

Status = Literal["solved", "unchecked", "doubtful", "unsolved", "outage"]
Stop = Literal["finished", "budget", "interrupted", "outage"]

_HEADLINES = {
    "solved": "Solved",
    "unchecked": "Unchecked: the problem has no examples, so nothing you gave tested this program",
    "doubtful": "Doubtful",
    "unsolved": "Not solved",
    "outage": "Stopped by an outage",
}


Level = Literal["none", "examples", "agreement", "brute force"]
Source = Literal[
    "example", "worked out", "brute force", "other programs", "largest input", "reference"
]

SOURCES = {
    "example": "an example",
    "worked out": "a test that the LLM worked out by hand",
    "brute force": "a test whose answer comes from a brute force",
    "other programs": "a test on which other programs agree",
    "largest input": "on an input of the largest size or values",
    "reference": "against the reference",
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
    """Why it cannot be called solved, in a sentence."""
    input: str = ""
    """The input that the doubt is about."""
    validated: bool = False
    """Whether a validator accepted the inputs."""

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
        return "\n".join([" ".join(filter(None, parts)), excerpts({"Input": self.input})]).strip()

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
class Tally:
    passed: int
    total: int


@dataclass(frozen=True)
class Solution:
    """A program, the evidence for it, why the flow stopped, and what it cost."""

    status: Status
    """`solved` only if the problem has public tests and the program passes them all."""
    code: str
    """Empty if no program was written."""
    language: str
    public: Tally
    generated: Tally
    """The LLM's own tests, which may be wrong."""
    evidence: Evidence
    counter_example: CounterExample | None
    """To the program that the run started from."""
    stopped: Stop
    reason: str
    """The budget that ran out or the outage, in a sentence."""
    skipped: dict[str, str]
    """Each stage that was left out, with why."""
    caveats: tuple[str, ...]
    calls: int
    tokens: int
    usage: Usage
    seconds: float
    run_folder: Path
    notices: tuple[str, ...] = ()

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"run_folder": str(self.run_folder)}

    def summary(self) -> str:
        """Everything but the code, in a few lines."""
        tallies = {"public": self.public, "generated": self.generated}
        passed = [f"{t.passed} of {t.total} {kind}" for kind, t in tallies.items() if t.total]
        tests = f"It passes {' and '.join(passed)} tests." if passed else ""
        lines = [
            str(self.counter_example or ""),
            f"{_HEADLINES[self.status]}. {tests if self.code else 'No program was written.'}",
            str(self.evidence),
            self.reason,
            f"Skipped stages: {', '.join(self.skipped)}." if self.skipped else "",
            *self.caveats,
            f"Calls: {self.calls}. Tokens: {self.usage}. Time: {self.seconds:.1f} s.",
            f"Record: {self.run_folder / 'story.html'}",
        ]
        return "\n".join(line.strip() for line in lines if line)

    def __str__(self) -> str:
        return f"{self.code}\n{self.summary()}".lstrip("\n")

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """How a notebook shows it."""
        printer.text(str(self))


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"
