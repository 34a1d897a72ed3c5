"""Checks that come from the answer key, where the examples come from the statement."""

import re
from dataclasses import replace
from math import ceil

from engrain.flow.checks import Outcome, PassesTest
from engrain.flow.prompting import render
from engrain.flow.solution import CounterExample
from engrain.flow.stress.key import AnswerKey
from engrain.flow.stress.outputs import OutputMatrix
from engrain.flow.stress.tools.inputs import SHORT
from engrain.judge import Judge, Result

_MOST_RETRIES = 8


class Stress:
    """A program must give the key's answer on every small input that has one."""

    name = "stress"

    def __init__(self, key: AnswerKey, matrix: OutputMatrix, judge: Judge) -> None:
        self._key, self._matrix, self._judge = key, matrix, judge
        self.expected = key.expected(key.small)
        self.counter_examples: dict[str, CounterExample] = {}
        """The smallest input that each failing program was seen to fail."""
        self.matched: dict[str, list[str]] = {}
        """The inputs on which each passing program was seen to match."""

    def __call__(self, code: str) -> Outcome:
        wrong, slow = self._failed(code, self.expected)
        # One that was only slow, as when it fills a table first, gets its whole time on a few.
        retried = slow[:: ceil(len(slow) / _MOST_RETRIES) or 1]
        for given in [*(self._shrink(code, each) for each in wrong[:1]), *retried]:
            entry, inputs = self._key.entry(given), self._key.inputs
            test = self._judge.test_from(given, entry.expected or "")
            outcome = PassesTest(self.name, self._judge, test)(code)
            if not outcome.passed:
                found = CounterExample.on(test, code, self._judge, entry.source)
                self.counter_examples[code] = replace(found, varied=inputs.varied)
                origin = render("origin", inputs=inputs, source=entry.source)
                score = 1 - (len(wrong) + len(slow)) / len(self.expected)
                return replace(outcome, score=score, feedback=f"{outcome.feedback}\n{origin}")
        self.matched[code] = [*(self.expected.keys() - {*wrong, *slow}), *retried]
        return Outcome(True, 1.0, verdict="accepted")

    def _failed(self, code: str, expected: dict[str, str]) -> tuple[list[str], list[str]]:
        """The inputs on which `code` is wrong or crashes, the surest first; and those it is slow on."""
        wrong, slow = [], []
        for given, result in zip(expected, self._matrix.results(code, list(expected)), strict=True):
            if not result or result.verdict == "timeout":
                slow.append(given)
            elif result.verdict != "accepted" or not self._matrix.accepts(
                given, expected[given], result.output
            ):
                wrong.append(given)
        return sorted(wrong, key=lambda given: self._key.entry(given).state != "settled"), slow

    def _shrink(self, code: str, given: str) -> str:
        def fails(smaller: str) -> bool:
            entry = self._key.entry(smaller)
            is_as_sure = entry.state in ("settled", first.state) and entry.source == first.source
            return (
                is_as_sure
                and entry.expected is not None
                and bool(self._failed(code, {smaller: entry.expected})[0])
            )

        first, inputs = self._key.entry(given), self._key.inputs
        return inputs.generator.shrink(given, fails, inputs.valid) if inputs.generator else given


class Extremes:
    """A program must get through the largest inputs, and answer them as the others do."""

    name = "largest"

    def __init__(self, key: AnswerKey, matrix: OutputMatrix, judge: Judge) -> None:
        self._key, self._matrix, self._judge = key, matrix, judge
        self.expected = key.expected(key.inputs.extreme)
        self.counter_examples: dict[str, CounterExample] = {}
        self.seconds: dict[str, float] = {}
        """The longest that each passing program took, if it answered them all."""

    def __call__(self, code: str) -> Outcome:
        inputs = self._key.inputs
        results = self._matrix.results(code, inputs.extreme, fully=True)
        for given, ran in zip(inputs.extreme, results, strict=True):
            if ran and (result := self._judged(given, ran)).verdict != "accepted":
                entry = self._key.entries[given]
                expected = entry.expected if result.verdict == "wrong" else None
                source = entry.source if expected else "largest input"
                found = CounterExample(given, expected or "", result.output, result.detail, source)
                self.counter_examples[code] = found
                failure = render("too_large", found=found, verdict=result.verdict, short=SHORT)
                origin = render("origin", inputs=inputs, source=source)
                return Outcome(False, feedback=f"{failure}\n{origin}", verdict=result.verdict)
        if all(result and result.verdict == "accepted" for result in results):
            self.seconds[code] = max(result.seconds for result in results if result)
        return Outcome(True, verdict="accepted")

    def _judged(self, given: str, ran: Result) -> Result:
        """A crash may be the input's fault, unless another program gets through it."""
        expected, entry = self.expected.get(given), self._key.entries[given]
        if ran.verdict == "accepted":
            is_right = expected is None or self._matrix.accepts(given, expected, ran.output)
            return (
                ran
                if is_right
                else replace(
                    self._judge.check(given, expected or "", ran.output), output=ran.output
                )
            )
        if ran.verdict == "timeout" and not (entry.answers or self._key.inputs.has_limits):
            return Result("accepted")  # That size is the generator's own idea.
        too_deep = re.search("RecursionError|StackOverflowError|ended by a signal", ran.detail)
        is_valid = entry.answers or (self._key.inputs.validated and len(given) > SHORT)
        return ran if ran.verdict != "error" or too_deep or is_valid else Result("accepted")
