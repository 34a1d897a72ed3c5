"""What can truthfully be said of a program, from the ways in which it was tried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from engrain.flow.checks import Draft
from engrain.flow.context import RunContext
from engrain.flow.solution import SOURCES, CounterExample, Evidence, Source
from engrain.flow.stress.checks import Stress, Timing
from engrain.flow.stress.outputs import OutputMatrix
from engrain.judge import Test


@dataclass(frozen=True)
class StressTests:
    """The means by which programs are tried, beyond the examples."""

    matrix: OutputMatrix
    brute_forces: Sequence[Draft] = ()
    stress: Stress | None = None
    timing: Timing | None = None

    @property
    def source(self) -> Source:
        """Who gives the stress test its answers."""
        by_force = self.stress and self.stress.references[0] in self.brute_forces
        return "brute force" if by_force else "other programs"

    @property
    def oracle(self) -> Stress | None:
        """The stress test, if its inputs are the generator's and its answers a brute force's."""
        return self.stress if self.matrix.generated and self.source == "brute force" else None


def gather_evidence(leader: Draft, others: Sequence[Draft], tests: StressTests) -> Evidence:
    """For a program that passes the examples, as the `others` do."""
    evidence = _support(leader, others, tests)
    if timing := tests.timing:
        in_time, result = leader.outcome(timing).passed, timing.results[leader.code]
        if not in_time:
            why = result.detail.rpartition("\n")[2]
            return replace(evidence, doubt=f"It fails on an input of the largest size: {why}.")
        if result.verdict == "accepted":
            return replace(evidence, largest_seconds=result.seconds)
    alone = any(tests.matrix.agree(leader, other) is False for other in others)
    if leader in tests.brute_forces and tests.oracle and alone:
        return replace(evidence, doubt="It was written as a brute force, and may be too slow.")
    return evidence


def gather_tests(
    run: RunContext, leader: Draft, evidence: Evidence, tests: StressTests
) -> list[Test]:
    """The counter-examples, and generated inputs whose answers do not rest on one program."""
    inputs, expected = tests.matrix.generated, dict[str, str]()
    if tests.oracle:
        expected = dict(tests.oracle.expected)
    elif evidence.level == "agreement" and not evidence.dissenting:
        pairs = zip(inputs, tests.matrix.answers(leader.code, inputs), strict=True)
        expected = {given: answer for given, answer in pairs if answer is not None}
    if tests.timing and expected and evidence.largest_seconds is not None and not evidence.doubt:
        expected[tests.timing.given] = tests.timing.results[leader.code].output
    found = [*(tests.stress.counter_examples.values() if tests.stress else ())]
    found += [run.judge.test_from(given, output) for given, output in expected.items()]
    return list(dict.fromkeys(found))


def find_counter_example(
    run: RunContext, draft: Draft, tests: StressTests
) -> CounterExample | None:
    """The smallest test that `draft` is known to fail."""
    examples = zip(run.problem.public_tests, draft.outcomes(run.public_checks), strict=False)
    failed = (test for test, outcome in examples if not outcome.passed)
    example = min(failed, key=lambda test: len(run.judge.given(test) or ""), default=None)
    found = [CounterExample.on(example, draft.code, run.judge, "example")] if example else []
    if tests.stress and not draft.outcome(tests.stress).passed:
        test = tests.stress.counter_examples[draft.code]
        failure = CounterExample.on(test, draft.code, run.judge, tests.source)
        found.append(replace(failure, varied=not tests.matrix.generated))
    if not found and tests.timing and not draft.outcome(tests.timing).passed:
        detail = tests.timing.results[draft.code].detail
        found.append(CounterExample(tests.timing.given, "", "", detail, "largest input"))
    return min(found, key=lambda each: (each.varied, len(each.input)), default=None)


def _support(leader: Draft, others: Sequence[Draft], tests: StressTests) -> Evidence:
    oracle = tests.oracle
    standing = [other for other in others if not oracle or other.outcome(oracle).passed]
    compared = [tests.matrix.compare(leader, other) for other in standing]
    agreements = [len(same) for same in compared if same and all(same)]
    least = Evidence(dissenting=sum(not all(same) for same in compared))
    if tests.stress and not leader.outcome(tests.stress).passed:
        return replace(least, doubt=f"It fails {SOURCES[tests.source]}.")
    if oracle and list(oracle.references) != [leader]:
        inputs = oracle.matched[leader.code]
        return replace(least, level="brute force", inputs=inputs, agreeing=len(agreements))
    if inputs := max(agreements, default=0):
        return replace(least, level="agreement", inputs=inputs, agreeing=agreements.count(inputs))
    return least
