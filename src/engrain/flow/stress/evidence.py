"""What a contest can truthfully say of its leader, and of the user's own program."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engrain.flow.checks import Draft
from engrain.flow.context import Workbench
from engrain.flow.evidence import SOURCES, CounterExample, Evidence, Findings, Source
from engrain.flow.stress.checks import Stress, Timing
from engrain.flow.stress.outputs import Ballot
from engrain.judge import Test


@dataclass(frozen=True)
class Testimony:
    """The means by which programs were tried."""

    bench: Workbench
    ballot: Ballot
    stress: Stress | None
    timing: Timing | None
    brute_forces: Sequence[Draft]

    def findings(self, leader: Draft, survivors: Sequence[Draft]) -> Findings:
        evidence = Evidence()
        if leader in survivors:
            others = [draft for draft in survivors if draft is not leader]
            evidence = self._timed(leader, others, self._support(leader, others))
        return Findings(evidence, self._tests(leader, evidence), self._counter_example())

    @property
    def _oracle(self) -> Stress | None:
        """The stress test, if its inputs are the generator's and its answers a brute force's."""
        sound = self.stress and self.ballot.generated and self._source == "brute force"
        return self.stress if sound else None

    @property
    def _source(self) -> Source:
        by_force = self.stress and self.stress.references[0] in self.brute_forces
        return "brute force" if by_force else "other programs"

    def _support(self, leader: Draft, others: Sequence[Draft]) -> Evidence:
        oracle = self._oracle
        standing = [other for other in others if not oracle or other.outcome(oracle).passed]
        compared = [self.ballot.compare(leader, other) for other in standing]
        agreements = [len(same) for same in compared if same and all(same)]
        least = Evidence(
            "examples" if self.bench.problem.public_tests else "none",
            dissenting=sum(not all(same) for same in compared),
        )
        if self.stress and not leader.outcome(self.stress).passed:
            return replace(least, doubt=f"It fails {SOURCES[self._source]}.")
        if oracle and list(oracle.references) != [leader]:
            inputs = oracle.matched[leader.code]
            return replace(least, level="brute force", inputs=inputs, agreeing=len(agreements))
        if agreements:
            inputs = max(agreements)
            return replace(
                least, level="agreement", inputs=inputs, agreeing=agreements.count(inputs)
            )
        return least

    def _timed(self, leader: Draft, others: Sequence[Draft], evidence: Evidence) -> Evidence:
        if timing := self.timing:
            in_time, result = leader.outcome(timing).passed, timing.results[leader.code]
            if not in_time:
                why = result.detail.rpartition("\n")[2]
                return replace(evidence, doubt=f"It fails on an input of the largest size: {why}.")
            if result.verdict == "accepted":
                return replace(evidence, largest_seconds=result.seconds)
        alone = any(self.ballot.agree(leader, other) is False for other in others)
        if leader in self.brute_forces and self._oracle and alone:
            return replace(evidence, doubt="It was written as a brute force, and may be too slow.")
        return evidence

    def _answers(self, draft: Draft) -> dict[str, str]:
        inputs = self.ballot.generated or self.ballot.varied
        pairs = zip(inputs, self.ballot.answers(draft.code, inputs), strict=True)
        return {given: answer for given, answer in pairs if answer is not None}

    def _tests(self, leader: Draft, evidence: Evidence) -> tuple[Test, ...]:
        """The counter-examples, and generated inputs whose answers do not rest on one program."""
        expected: dict[str, str] = {}
        if self._oracle:
            expected = dict(self._oracle.expected)
        elif self.ballot.generated and evidence.level == "agreement" and not evidence.dissenting:
            expected = self._answers(leader)
        if self.timing and expected and evidence.largest_seconds is not None and not evidence.doubt:
            expected[self.timing.given] = self.timing.results[leader.code].output
        tests = [*(self.stress.counter_examples.values() if self.stress else ())]
        tests += [self.bench.judge.test_from(given, output) for given, output in expected.items()]
        return tuple(dict.fromkeys(tests))

    def _counter_example(self) -> CounterExample | None:
        """The smallest test that the user's program is known to fail."""
        bench, stress, timing = self.bench, self.stress, self.timing
        if not (start := bench.start):
            return None
        found = [example] if (example := failed_example(bench)) else []
        if stress and not start.outcome(stress).passed:
            test = stress.counter_examples[start.code]
            failure = CounterExample.on(test, start.code, bench.judge, self._source)
            found.append(replace(failure, varied=not self.ballot.generated))
        if found:
            return min(found, key=lambda each: (each.varied, len(each.input)))
        if timing and not start.outcome(timing).passed:
            detail = timing.results[start.code].detail
            return CounterExample(timing.given, "", "", detail, "largest input")
        return None


def failed_example(bench: Workbench) -> CounterExample | None:
    """The shortest example that the user's program fails."""
    if not (start := bench.start):
        return None
    examples = zip(bench.problem.public_tests, start.outcomes(bench.public_checks), strict=False)
    failed = (test for test, outcome in examples if not outcome.passed)
    test = min(failed, key=lambda test: len(bench.judge.given(test) or ""), default=None)
    return CounterExample.on(test, start.code, bench.judge, "example") if test else None
