"""Checks that come from running programs, where the examples come from the statement."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from math import ceil

from engrain.flow.checks import Draft, Outcome, PassesTest
from engrain.flow.prompting import render
from engrain.flow.stress.generator import Generator
from engrain.flow.stress.outputs import OutputMatrix
from engrain.judge import Judge, Result, Test

_MOST_RETRIES = 8


class Stress:
    """A program must match the `references` on every input where they are of one mind."""

    name = "stress"

    def __init__(
        self,
        references: Sequence[Draft],
        generator: Generator | None,
        matrix: OutputMatrix,
        judge: Judge,
    ) -> None:
        self.references, self._generator = references, generator
        self._matrix, self._judge = matrix, judge
        self.expected = self._expect(matrix.generated or matrix.varied)
        self.counter_examples: dict[str, Test] = {}
        """The smallest test that each failing program was seen to fail."""
        self.matched: dict[str, int] = {}
        """On how many inputs each passing program was seen to match."""

    def __call__(self, code: str) -> Outcome:
        failed = self._failed(code, self.expected)
        # One that was only slow, as when it fills a table first, gets its whole time on a few.
        retried = failed[:: ceil(len(failed) / _MOST_RETRIES) or 1]
        for suspect in retried:
            given = self._shrink(code, suspect)
            test = self._judge.test_from(given, (self.expected | self._expect([given]))[given])
            outcome = PassesTest(self.name, self._judge, test)(code)
            if not outcome.passed:
                self.counter_examples[code] = test
                return replace(outcome, score=1 - len(failed) / len(self.expected))
        self.matched[code] = len(self.expected) - len(failed) + len(retried)
        return Outcome(True, 1.0, verdict="accepted")

    def _failed(self, code: str, expected: dict[str, str]) -> list[str]:
        """The inputs on which `code` is wrong or crashes, and then those on which it is slow."""
        outputs = dict(zip(expected, self._matrix.answers(code, list(expected)), strict=True))
        failed = (g for g in expected if not self._matrix.alike(g, expected[g], outputs[g]))
        return sorted(failed, key=lambda given: self._matrix.was_slow(code, given))

    def _expect(self, inputs: Sequence[str]) -> dict[str, str]:
        rows = [self._matrix.answers(draft.code, inputs) for draft in self.references]
        return {
            given: first
            for given, first, *others in zip(inputs, *rows, strict=True)
            if first and all(self._matrix.alike(given, first, other) for other in others)
        }

    def _shrink(self, code: str, given: str) -> str:
        def fails(smaller: str) -> bool:
            return bool(self._failed(code, self._expect([smaller])))

        slow = self._matrix.was_slow(code, given)  # Each try would cost the whole time limit.
        return self._generator.shrink(given, fails) if self._generator and not slow else given


class Timing:
    """A program must get through an input of the largest size.

    A crash may be the input's fault. It counts if one of the `witnesses` gets through.
    """

    name = "largest"

    def __init__(self, given: str, judge: Judge, witnesses: Sequence[Draft] = ()) -> None:
        self.given, self._judge, self._witnesses = given, judge, witnesses
        self.results: dict[str, Result] = {}

    def __call__(self, code: str) -> Outcome:
        result = self.results[code] = self._judge.answer(code, self.given)
        too_deep = "RecursionError" in result.detail or "ended by a signal" in result.detail
        crashed = result.verdict == "error" and (too_deep or self._is_readable)
        if crashed or result.verdict in ("timeout", "memory"):
            feedback = render("too_large", given=self.given, result=result)
            return Outcome(False, feedback=feedback, verdict=result.verdict)
        return Outcome(True, verdict=result.verdict)

    @cached_property
    def _is_readable(self) -> bool:
        results = (self._judge.answer(draft.code, self.given) for draft in self._witnesses)
        return any(result.verdict == "accepted" for result in results)
