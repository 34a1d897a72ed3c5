"""The answer key: what the right output is on each input, who says so, and who says otherwise.

An input is *settled* if the LLM worked it out by hand, or the brute forces agree and a sample bears
them out, or all programs agree. A program that fails a settled input is refuted, and has no say in
the others. Any other disagreement stays *open*: no number of samples outvotes a brute force.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from engrain.flow.checks import Draft
from engrain.flow.solution import Source
from engrain.flow.stress.outputs import OutputMatrix, Outputs
from engrain.flow.stress.tools.inputs import SHORT, Inputs
from engrain.support.parallel import parallel_map


@dataclass(frozen=True)
class Entry:
    state: Literal["settled", "outvoted", "open", "unknown"]
    """`outvoted`: no brute force answers, and the samples differ by more than two to one.
    `unknown`: nobody differs, but nobody bears the answer out either."""
    expected: str | None = None
    source: Source = "other programs"
    answers: tuple[str, ...] = ()
    """The different ones that were given."""


class AnswerKey:
    def __init__(
        self,
        matrix: OutputMatrix,
        inputs: Inputs,
        brute_forces: Counter[Draft],
        samples: Sequence[Draft],
        worked_out: Mapping[str, str],
        contested: Collection[str] = (),
    ) -> None:
        """On the `contested` inputs, working by hand went against the vote and settled nothing."""
        self._matrix, self.inputs = matrix, inputs
        self.brute_forces, self.samples = Counter(brute_forces), list(samples)
        """Those that are not refuted."""
        self.entries = {
            g: Entry("settled", answer, "worked out") for g, answer in worked_out.items()
        }
        self.small = list(dict.fromkeys([*worked_out, *contested, *inputs.small]))
        self._drop_the_refuted(list(worked_out), fully=False)
        self._fill(self.small, fully=False)
        self._fill(inputs.extreme, fully=True)
        self._fill(self.small, fully=False)  # Some who differed there may have been refuted since.
        for given in set(contested) & set(self.disputed("outvoted")):
            self.entries[given] = replace(self.entries[given], state="open")

    def expected(self, inputs: Sequence[str]) -> dict[str, str]:
        entries = ((given, self.entries[given]) for given in inputs)
        return {given: entry.expected for given, entry in entries if entry.expected is not None}

    def disputed(self, *states: str) -> list[str]:
        """The inputs that are in one of these states, shortest first."""
        return sorted((g for g, entry in self.entries.items() if entry.state in states), key=len)

    def entry(self, given: str) -> Entry:
        """For any small input."""
        return self.entries.get(given) or self._entries([given], fully=False)[0]

    def _fill(self, inputs: Sequence[str], fully: bool) -> None:
        while True:
            for given, entry in zip(inputs, self._entries(inputs, fully), strict=True):
                if given not in self.entries or self.entries[given].state != "settled":
                    self.entries[given] = entry
            if not self._drop_the_refuted(inputs, fully):
                return

    def _entries(self, inputs: Sequence[str], fully: bool) -> list[Entry]:
        short = [given for given in inputs if len(given) <= SHORT or not fully]
        by_force = [
            dict(zip(short, row, strict=True))
            for row in self._rows(list(self.brute_forces), short, False)
        ]
        rows = self._rows(self.samples, inputs, fully)
        shows_nothing = rows and self._matrix.shows_nothing([each for row in rows for each in row])
        if shows_nothing or not (fully or self.inputs.convicts):
            return [Entry("unknown")] * len(inputs)
        return [
            self._weigh(given, [each.get(given) for each in by_force], [row[place] for row in rows])
            for place, given in enumerate(inputs)
        ]

    def _weigh(self, given: str, forced: Outputs, sampled: Outputs) -> Entry:
        spelt = self._matrix.unified(given, [*forced, *sampled])
        oracle = Counter[str]()
        for answer, copies in zip(spelt, self.brute_forces.values(), strict=False):
            oracle.update([answer] * copies if answer is not None else [])
        votes = Counter(answer for answer in spelt[len(forced) :] if answer is not None)
        answers = tuple({**oracle, **votes})
        if len(oracle) > 1 or not answers:
            return Entry("open" if answers else "unknown", answers=answers)
        ((answer, copies),) = oracle.most_common(1) or [(votes.most_common(1)[0][0], 0)]
        agreeing, dissenting = votes[answer], votes.total() - votes[answer]
        if oracle:
            is_borne_out = agreeing and (copies > 1 or agreeing >= dissenting)
            state: Literal["settled", "open", "unknown"] = (
                "settled" if is_borne_out else "open" if dissenting else "unknown"
            )
            return Entry(state, answer, "brute force", answers)
        if agreeing <= max(dissenting, 1):
            return Entry("open" if dissenting else "unknown", answers=answers)
        if not dissenting:
            return Entry("settled", answer, answers=answers)
        return Entry("outvoted" if agreeing > 2 * dissenting else "open", answer, answers=answers)

    def _drop_the_refuted(self, inputs: Sequence[str], fully: bool) -> bool:
        def stands(draft: Draft, may_crash: bool) -> bool:
            for given, result in zip(
                inputs, self._matrix.results(draft.code, inputs, fully), strict=True
            ):
                entry = self.entries[given]
                if entry.state != "settled" or not result or result.verdict == "timeout":
                    continue
                if result.verdict != "accepted" and may_crash:
                    continue
                if result.verdict != "accepted" or not self._matrix.accepts(
                    given, entry.expected, result.output
                ):
                    return False
            return True

        before = len(self.brute_forces) + len(self.samples)
        self.samples = [draft for draft in self.samples if stands(draft, may_crash=False)]
        for draft in [] if fully else list(self.brute_forces):
            if not stands(draft, may_crash=True):
                del self.brute_forces[draft]
        return len(self.brute_forces) + len(self.samples) < before

    def _rows(self, drafts: Sequence[Draft], inputs: Sequence[str], fully: bool) -> list[Outputs]:
        return list(
            parallel_map(
                lambda d: self._matrix.answers(d.code, inputs, fully), drafts, threads=True
            )
        )
