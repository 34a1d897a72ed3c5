"""Programs compared by what they answer, on inputs whose right answers nobody knows."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain

from engrain.flow.checks import Check, Draft, PassesTest
from engrain.flow.context import RunContext
from engrain.flow.stress.consensus import Behaviour, support
from engrain.flow.stress.mutate import variations
from engrain.judge import Function, Judge, Problem, Result
from engrain.support.parallel import parallel_map

_VARIATIONS = 24
_SECONDS_FOR_A_SMALL_INPUT = 0.5
_MOST_TIMEOUTS = 2

Outputs = list[str | None]
"""A program's output on each input, or `None` where it gave none."""


@dataclass(frozen=True)
class Votes:
    """The other samples that answer as one program does, and those that do not."""

    agreeing: int
    dissenting: int


class OutputMatrix:
    """What each program prints on each small input. Each pair is run once."""

    def __init__(self, run: RunContext) -> None:
        self._problem = problem = run.problem
        seconds = min(problem.limits.seconds, _SECONDS_FOR_A_SMALL_INPUT)
        hasty = replace(problem, limits=replace(problem.limits, seconds=seconds))
        self._judge = Judge(hasty, run.sandbox, run.language)
        self._results: dict[tuple[str, str], Result] = {}
        self._alike: dict[tuple[str, str, str], bool] = {}

        examples = list(filter(None, map(self._judge.given, problem.public_tests)))
        self.possible = (
            not problem.interactive
            and not _asks_for_a_class(problem)
            and not (problem.several_answers and not problem.checker)
            and bool(examples or not problem.public_tests)
        )
        """Whether programs can be given new inputs, and their answers compared."""
        call, each = isinstance(problem.interface, Function), _VARIATIONS // max(len(examples), 1)
        varied = (variations(given, max(each, 1), call=call) for given in examples[:_VARIATIONS])
        self.varied = sorted(dict.fromkeys(chain(*varied)), key=len) if self.possible else []
        """Inputs made from the examples. They cost nothing, and may break the constraints."""
        self.generated: list[str] = []
        """Inputs from the LLM's generator."""
        self.guessed: Sequence[PassesTest] = ()
        """The LLM's own tests."""

    @property
    def inputs(self) -> list[str]:
        asked = filter(None, (self._judge.given(check.test) for check in self.guessed))
        return list(dict.fromkeys([*self.generated, *asked, *self.varied]))

    def answers(self, code: str, inputs: Sequence[str]) -> Outputs:
        """A program that keeps running out of time is spared the later inputs."""
        row: Outputs = [None] * len(inputs)
        timeouts = 0
        for place, given in enumerate(inputs):
            if (code, given) not in self._results:
                self._results[code, given] = self._judge.answer(code, given)
            result = self._results[code, given]
            row[place] = result.output if result.verdict == "accepted" else None
            timeouts += result.verdict == "timeout"
            if timeouts == _MOST_TIMEOUTS:
                break
        return row

    def was_slow(self, code: str, given: str) -> bool:
        """Whether it ran out of time on `given`, or was spared it."""
        return (result := self._results.get((code, given))) is None or result.verdict == "timeout"

    def alike(self, given: str, expected: str | None, output: str | None) -> bool:
        """Whether `output` is as good an answer as `expected`, by the problem's own rules."""
        if expected is None or output is None:
            return False
        if output != expected and (given, expected, output) not in self._alike:
            verdict = self._judge.check(given, expected, output).verdict
            self._alike[given, expected, output] = verdict == "accepted"
        return output == expected or self._alike[given, expected, output]

    def backing(self, copies: Counter[Draft]) -> dict[Draft, float]:
        """How well each is borne out by the others, and by the tests that the LLM guessed."""
        guessed, drafts = list[Check](self.guessed), list(copies)
        behaviours = [
            Behaviour(tuple(row), frozenset(map(guessed.index, d.passing(guessed))), copies[d])
            for d, row in zip(drafts, self._table(drafts, self.inputs), strict=True)
        ]
        return dict(zip(drafts, support(behaviours), strict=True))

    def votes(self, draft: Draft, copies: Counter[Draft]) -> Votes:
        agreeing, dissenting = -1, 0  # Its own vote does not count.
        for other, count in copies.items():
            verdict = True if other is draft else self.agree(draft, other)
            agreeing += count * (verdict is True)
            dissenting += count * (verdict is False)
        return Votes(agreeing, dissenting)

    def agree(self, one: Draft, other: Draft) -> bool | None:
        """`None` if there is no input that both answer."""
        return all(same) if (same := self.compare(one, other)) else None

    def compare(self, one: Draft, other: Draft) -> list[bool]:
        """Whether they are alike on each input that both answer, of the soundest there are."""
        rows = self._table([one, other], self.generated or self.varied)
        if isinstance(self._problem.interface, Function) and {*chain(*rows)} <= {None, "None"}:
            return []  # They work in place or by printing, and neither is seen.
        return [a == b for a, b in zip(*rows, strict=True) if None not in (a, b)]

    def _table(self, drafts: Sequence[Draft], inputs: Sequence[str]) -> list[Outputs]:
        """A row for each draft, in which answers that are alike are spelt alike."""
        rows = list(parallel_map(lambda d: self.answers(d.code, inputs), drafts, threads=True))
        for place, given in enumerate(inputs):
            kinds: dict[str | None, None] = {}
            for row in rows:
                output = row[place]
                row[place] = next((k for k in kinds if self.alike(given, k, output)), output)
                kinds[row[place]] = None
        return rows


def _asks_for_a_class(problem: Problem) -> bool:
    """One call would try its constructor, and nothing else."""
    asked = problem.interface
    return isinstance(asked, Function) and bool(
        re.search(rf"(?m)^class {asked.name}\b", asked.stub)
    )
