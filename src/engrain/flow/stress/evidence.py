"""What can truthfully be said of a program, from the ways in which it was tried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import dropwhile

from engrain.flow.checks import Check, Draft
from engrain.flow.context import RunContext
from engrain.flow.solution import SOURCES, CounterExample, Evidence
from engrain.flow.stress.checks import Extremes, Stress
from engrain.flow.stress.key import AnswerKey
from engrain.flow.stress.outputs import OutputMatrix
from engrain.judge import Function, Test


@dataclass(frozen=True)
class StressTests:
    """The means by which programs are tried, beyond the examples."""

    matrix: OutputMatrix
    key: AnswerKey
    stress: Stress
    extremes: Extremes

    @property
    def checks(self) -> list[Check]:
        needed = (self.stress, self.stress.expected), (self.extremes, self.key.inputs.extreme)
        return [check for check, inputs in needed if inputs]

    def checks_left(self, draft: Draft) -> int:
        """From the first that it fails, so that a wrong program is not timed as well."""
        return len(list(dropwhile(lambda check: draft.outcome(check).passed, self.checks)))

    def counter_example(self, draft: Draft) -> CounterExample | None:
        for check in (self.stress, self.extremes):
            if check in self.checks and not draft.outcome(check).passed:
                return check.counter_examples[draft.code]
        return None


def agreement(
    leader: Draft, others: Sequence[Draft], matrix: OutputMatrix, inputs: Sequence[str]
) -> Evidence:
    compared = [matrix.compare(leader, other, inputs) for other in others]
    agreements = [len(same) for same in compared if same and all(same)]
    most, dissenting = max(agreements, default=0), sum(not all(same) for same in compared)
    return Evidence("agreement" if most else "none", most, agreements.count(most), dissenting)


def gather_evidence(run: RunContext, leader: Draft, tests: StressTests) -> Evidence:
    """For a program that passes the examples, once the LLM has been asked for its tools."""
    key = tests.key
    others = [
        draft for draft in dict.fromkeys([*key.brute_forces, *key.samples]) if draft is not leader
    ]
    evidence = agreement(leader, others, tests.matrix, key.small)
    if found := tests.counter_example(leader):
        why = found.detail.rpartition("\n")[2].rstrip(".")
        doubt = f"It fails {SOURCES[found.source]}: {why}."
        return Evidence(dissenting=evidence.dissenting, doubt=doubt, input=found.input)
    matched = tests.stress.matched.get(leader.code, [])
    by_force = sum(key.entries[given].source == "brute force" for given in matched)
    if by_force and not key.inputs.varied and list(key.brute_forces) != [leader]:
        evidence = replace(evidence, level="brute force", inputs=by_force)
    seconds = tests.extremes.seconds.get(leader.code)
    evidence = replace(evidence, largest_seconds=seconds, validated=key.inputs.validated)

    if key.inputs.varied:
        return doubting_dissent(evidence)
    results = tests.matrix.results(leader.code, key.small) if key.inputs.validated else []
    for given, result in zip(key.small, results, strict=False):
        # A function may be meant to raise, where a program is never meant to crash.
        is_meant = isinstance(run.problem.interface, Function) and "raise " in leader.code
        if result and (result.verdict == "wrong" or (result.verdict == "error" and not is_meant)):
            why = result.detail.rpartition("\n")[2].rstrip(".")
            return replace(evidence, doubt=f"It fails on a valid input: {why}.", input=given)
    if disputed := key.disputed("open"):
        doubt = "Programs differ on an input, and nothing settles which is right."
        return replace(evidence, doubt=doubt, input=disputed[0])
    return evidence


def doubting_dissent(evidence: Evidence) -> Evidence:
    """On inputs that may be invalid, only a majority of more than two to one ends the doubt."""
    is_clear = evidence.agreeing + 1 > 2 * evidence.dissenting
    return evidence if is_clear else replace(evidence, doubt="Nothing settles which is right.")


def what_is_lacking(run: RunContext, leader: Draft, evidence: Evidence, tests: StressTests) -> str:
    """Why a program that has failed nothing is still not shown to be right."""
    inputs, matrix = tests.key.inputs, tests.matrix
    if inputs.untimed:
        return f"It may be too slow, as {inputs.untimed}."
    if inputs.extreme and inputs.has_limits and evidence.largest_seconds is None:
        return "It may be too slow, as no program read the largest input."
    if evidence.level != "none" or not run.problem.public_tests:
        return ""
    is_literal = tests.key.brute_forces[leader] > 1  # Asked for a brute force, the LLM wrote this.
    if is_literal or (
        inputs.small and matrix.shows_nothing(matrix.answers(leader.code, inputs.small))
    ):
        return ""
    return "No other program could be compared with it."


def gather_tests(run: RunContext, tests: StressTests) -> list[Test]:
    """The inputs whose answers are settled, so that none rests on one program or on a vote."""
    found = [each.input for each in tests.stress.counter_examples.values()]
    entries = {given: tests.key.entry(given) for given in found} | tests.key.entries
    return [
        run.judge.test_from(given, entry.expected or "")
        for given, entry in entries.items()
        if entry.state == "settled" and not tests.key.inputs.varied
    ]


def find_counter_example(
    run: RunContext, draft: Draft, tests: StressTests | None
) -> CounterExample | None:
    """The smallest test that `draft` is known to fail."""
    examples = zip(run.problem.public_tests, draft.outcomes(run.public_checks), strict=False)
    failed = (test for test, outcome in examples if not outcome.passed)
    example = min(failed, key=lambda test: len(run.judge.given(test) or ""), default=None)
    found = [CounterExample.on(example, draft.code, run.judge, "example") if example else None]
    found.append(tests.counter_example(draft) if tests else None)
    return min(filter(None, found), key=lambda each: (each.varied, len(each.input)), default=None)
