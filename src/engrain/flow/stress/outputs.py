"""What each program answers to each input, and which answers are alike."""

from collections.abc import Sequence
from dataclasses import replace

from engrain.flow.checks import Draft
from engrain.flow.context import RunContext
from engrain.judge import Function, Judge, Result
from engrain.support.parallel import parallel_map

_SECONDS_FOR_A_SMALL_INPUT = 0.5

Outputs = list[str | None]
"""A program's output on each input, or `None` where it gave none."""


class OutputMatrix:
    """Runs each program on each input once: in haste, or `fully`, with the problem's own time."""

    def __init__(self, run: RunContext) -> None:
        self._run, problem = run, run.problem
        seconds = min(problem.limits.seconds, _SECONDS_FOR_A_SMALL_INPUT)
        hasty = replace(problem, limits=replace(problem.limits, seconds=seconds))
        self._hasty = Judge(hasty, run.sandbox, run.language)
        self._results: dict[tuple[str, str, bool], Result] = {}
        self._accepted: dict[tuple[str, str, str], bool] = {}

    def results(self, code: str, inputs: Sequence[str], fully: bool = False) -> list[Result | None]:
        """A program that keeps running out of time is spared the later inputs."""
        judge, timeouts_left = (self._run.judge, 1) if fully else (self._hasty, 2)
        row: list[Result | None] = []
        for given in inputs:
            if timeouts_left and (code, given, fully) not in self._results:
                self._results[code, given, fully] = self._vetted(
                    judge.answer(code, given), code, given, fully
                )
            row.append(result := self._results[code, given, fully] if timeouts_left else None)
            timeouts_left -= result is not None and result.verdict == "timeout"
        return row

    def answers(self, code: str, inputs: Sequence[str], fully: bool = False) -> Outputs:
        results = self.results(code, inputs, fully)
        return [each.output if each and each.verdict == "accepted" else None for each in results]

    def _vetted(self, ran: Result, code: str, given: str, fully: bool) -> Result:
        """Some answers are wrong whatever others say, though all programs may give them alike."""
        judge, guard = self._run.judge, self._run.language.overflow_guard
        if ran.verdict != "accepted":
            return ran
        if fully and guard and "by a signal" in judge.answer(f"{guard}\n{code}", given).detail:
            return Result("wrong", "a signed integer overflows", ran.output)
        if self._run.problem.checker:
            checked = judge.check(given, ran.output, ran.output)
            return replace(checked, output=ran.output) if checked.verdict == "wrong" else ran
        return ran

    def accepts(self, given: str, expected: str | None, output: str | None) -> bool:
        """Whether `output` is as good an answer as `expected`, by the problem's own rules."""
        if expected is None or output is None:
            return False
        if output != expected and (given, expected, output) not in self._accepted:
            verdict = self._run.judge.check(given, expected, output).verdict
            self._accepted[given, expected, output] = verdict == "accepted"
        return output == expected or self._accepted[given, expected, output]

    def alike(self, given: str, one: str | None, other: str | None) -> bool:
        """A checker trusts the answer that it is told to expect, so each is held to the other."""
        both_ways = self._run.problem.checker is not None
        return self.accepts(given, one, other) and (
            not both_ways or self.accepts(given, other, one)
        )

    def table(self, drafts: Sequence[Draft], inputs: Sequence[str]) -> list[Outputs]:
        """A row for each draft, in which answers that are alike are spelt alike."""
        rows = list(parallel_map(lambda d: self.answers(d.code, inputs), drafts, threads=True))
        for place, given in enumerate(inputs):
            for row, output in zip(
                rows, self.unified(given, [r[place] for r in rows]), strict=True
            ):
                row[place] = output
        return rows

    def unified(self, given: str, outputs: Outputs) -> Outputs:
        """`outputs`, with each spelt as the first that it is alike with."""
        spelt: Outputs = []
        for output in outputs:
            spelt.append(
                next((k for k in dict.fromkeys(spelt) if self.alike(given, k, output)), output)
            )
        return spelt

    def compare(self, one: Draft, other: Draft, inputs: Sequence[str]) -> list[bool]:
        """Whether they are alike on each input that both answer."""
        rows = self.table([one, other], inputs)
        if self.shows_nothing([*rows[0], *rows[1]]):
            return []
        return [a == b for a, b in zip(*rows, strict=True) if None not in (a, b)]

    def shows_nothing(self, outputs: Outputs) -> bool:
        """Functions that work in place or by printing agree on `None`, which says nothing."""
        return isinstance(self._run.problem.interface, Function) and {*outputs} <= {None, "None"}
