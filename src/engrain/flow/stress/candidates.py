"""The programs of one run, the checks gathered to hold them to, and which of them is best."""

import ast
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from engrain.flow.best import Best
from engrain.flow.checks import Check, Draft, PassesTest
from engrain.flow.context import RunContext
from engrain.flow.stress.checks import Extremes, Stress
from engrain.flow.stress.consensus import Behaviour, support
from engrain.flow.stress.evidence import (
    StressTests,
    agreement,
    doubting_dissent,
    find_counter_example,
    gather_evidence,
    gather_tests,
    what_is_lacking,
)
from engrain.flow.stress.key import AnswerKey
from engrain.flow.stress.outputs import OutputMatrix
from engrain.flow.stress.tools.inputs import SHORT, Inputs, can_compare, gather_inputs
from engrain.support.parallel import parallel_map
from engrain.support.python import parse_python

_MOST_WORKED_OUT = 3


class Candidates:
    """Runs programs, and asks nothing of the LLM. Its queries change nothing but its caches."""

    def __init__(self, run: RunContext) -> None:
        self._samples: Counter[Draft] = Counter()
        self._brute_forces: Counter[Draft] = Counter()
        self._guessed: Sequence[PassesTest] = ()
        self._worked_out: dict[str, str] = {}
        self._contested: list[str] = []
        self._invalid: set[str] = set()
        self._tries_left = _MOST_WORKED_OUT
        self._has_tools = self._is_complete = False
        self._known_tests: tuple[object, StressTests] | None = None
        self.judge_by(run)

    def judge_by(self, run: RunContext) -> None:
        """Start afresh with the same programs, in a context that has a checker."""
        self.run, self._matrix = run, OutputMatrix(run)
        self.can_compare = can_compare(run.problem, run.judge)
        self._inputs = (
            gather_inputs(run.problem, run.judge, None, None) if self.can_compare else Inputs()
        )

    def add(self, drafts: Iterable[Draft]) -> None:
        self._samples.update(drafts)

    def add_fix(self, fixed: Draft, original: Draft) -> None:
        self._samples[fixed] = max(self._samples[fixed], 1)

    def add_guessed_tests(self, tests: Sequence[PassesTest]) -> None:
        self._guessed = tests

    def add_tools(self, inputs: Inputs, brute_forces: Iterable[Draft], complete: bool) -> None:
        """`complete` says that no halt cut their making short, so what is lacking is a doubt."""
        self._inputs, self._brute_forces, self._has_tools = inputs, Counter(brute_forces), True
        self._is_complete = complete

    def add_answer(self, given: str, answers: Sequence[str], said: Sequence[str | None]) -> None:
        """What the LLM `said` of a disputed input: an answer, or `None` for an invalid one.

        It counts only if it said the same twice, and an answer only if a program gave it too.
        """
        self._tries_left -= 1
        if list(said) == [None, None]:
            kept = (
                [g for g in each if g != given]
                for each in (self._inputs.small, self._inputs.extreme)
            )
            self._inputs = replace(self._inputs, small=next(kept), extreme=next(kept))
            self._invalid.add(given)
            return
        for answer in answers if len(said) > 1 else ():
            if all(self._matrix.accepts(given, each, answer) for each in said):
                self._worked_out[given] = answer
                return
        self._tries_left = 0
        voted = tests.key.entry(given).expected if (tests := self._tests()) else None
        if any(each and not self._matrix.accepts(given, each, voted) for each in said):
            self._contested.append(given)

    @property
    def survivors(self) -> Counter[Draft]:
        """Those that pass the examples, with how many samples each stands for."""
        public, copies = self.run.public_checks, self._samples + self._brute_forces
        failures = parallel_map(lambda draft: draft.failing(public), list(copies), threads=True)
        return Counter(
            {d: copies[d] for d, failed in zip(copies, failures, strict=True) if not failed}
        )

    def best(self) -> Best:
        if not (ranked := self.ranked()):
            closest = next(iter(self.closest_first(self._samples)), None)
            return Best(closest, self.run, self._guessed)
        leader, *others = ranked
        if not (tests := self._tests()):
            evidence = agreement(leader, others, self._matrix, self._inputs.small)
            return Best(leader, self.run, self._guessed, doubting_dissent(evidence))
        evidence = gather_evidence(self.run, leader, tests)
        if self._is_complete and not evidence.doubt:
            evidence = replace(evidence, doubt=what_is_lacking(self.run, leader, evidence, tests))
        return Best(leader, self.run, self._guessed, evidence, gather_tests(self.run, tests))

    def misses_cleanly(self) -> bool:
        """Whether some program runs well on every example, and only prints something else."""
        verdicts = (
            {each.verdict for each in d.outcomes(self.run.public_checks)} for d in self._samples
        )
        return any(each - {"accepted"} == {"wrong"} for each in verdicts)

    def settled(self) -> bool:
        """Whether more samples are unlikely to change the lead."""
        return bool(self.survivors) and (self._majority() > 0 or not self._inputs.small)

    def split(self) -> bool:
        """Whether no brute force stands, and most of the other survivors differ from the best."""
        tests = self._tests()
        return (
            not (tests and tests.key.brute_forces and not self._inputs.varied)
            and self._majority() < 0
        )

    def faultless(self) -> bool:
        return any(not leader.failing(self.checks) for leader in self.ranked()[:1])

    def smallest_dispute(self) -> tuple[str, Sequence[str]] | None:
        """An input that programs differ on and is short enough to work out, with their answers."""
        if not (tests := self._tests()) or self._inputs.varied or not self._tries_left:
            return None
        key, generator = tests.key, self._inputs.generator
        if not (disputed := key.disputed("open") or key.disputed("outvoted")):
            return None
        given, state = disputed[0], key.entries[disputed[0]].state
        if generator:
            given = generator.shrink(
                given,
                lambda g: g not in self._invalid and key.entry(g).state == state,
                self._inputs.valid,
            )
        return (given, key.entry(given).answers) if len(given) <= SHORT else None

    def closest_first(self, drafts: Iterable[Draft]) -> list[Draft]:
        public = self.run.public_checks
        return sorted(dict.fromkeys(drafts), key=lambda draft: draft.merit(public), reverse=True)

    def to_mend(self) -> Draft | None:
        """The best sample, unless a timed winner that nothing disputes makes that moot."""
        tests = self._tests()
        if tests and self._inputs.extreme and self.faultless() and not tests.key.disputed("open"):
            return None
        return next((draft for draft in self.ranked() if draft in self._samples), None)

    def checks_for(self, draft: Draft) -> list[Check]:
        """What a repair must meet. With no key, a slow program's own answers are the anchors."""
        tests = self._tests()
        if tests and not tests.stress.expected and draft.failing(tests.checks):
            own = AnswerKey(
                self._matrix, replace(self._inputs, extreme=()), Counter([draft]), [], {}
            )
            return [*self.checks, Stress(own, self._matrix, self.run.judge)]
        return self.checks

    @property
    def checks(self) -> list[Check]:
        """The examples, and all that has been gathered since."""
        tests = self._tests()
        return [*self.run.public_checks, *(tests.checks if tests else ())]

    def _tests(self) -> StressTests | None:
        """Made again when a program or an answer has come."""
        if not self._has_tools:
            return None
        samples = [
            d for d in self._by_backing() if d in self._samples and [d] != list(self._brute_forces)
        ]
        state = samples, self._inputs, dict(self._worked_out), list(self._contested)
        if self._known_tests and self._known_tests[0] == state:
            return self._known_tests[1]
        matrix, judge = self._matrix, self.run.judge
        key = AnswerKey(
            matrix,
            self._convicting(),
            self._brute_forces,
            samples,
            self._worked_out,
            self._contested,
        )
        tests = StressTests(matrix, key, Stress(key, matrix, judge), Extremes(key, matrix, judge))
        self._known_tests = state, tests
        return tests

    def _convicting(self) -> Inputs:
        """Variations that nothing has validated may break the constraints, and convict nobody."""
        return replace(self._inputs, convicts=not self._inputs.varied)

    def _by_backing(self) -> dict[Draft, float]:
        """The survivors, by how well the others and the tests that the LLM guessed bear them out."""
        copies, guessed = self.survivors, list[Check](self._guessed)
        asked = filter(None, (self.run.judge.given(check.test) for check in self._guessed))
        rows = self._matrix.table(list(copies), list(dict.fromkeys([*self._inputs.small, *asked])))
        behaviours = [
            Behaviour(
                tuple(row), frozenset(map(guessed.index, draft.passing(guessed))), copies[draft]
            )
            for draft, row in zip(copies, rows, strict=True)
        ]
        pairs = zip(copies, support(behaviours), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    def ranked(self) -> list[Draft]:
        """The survivors, best first. A brute force is among them only if it fails nothing."""
        backing, tests = self._by_backing(), self._tests()
        if not tests:
            return sorted(backing, key=self._handicap)
        samples = [draft for draft in backing if draft in self._samples]
        outweigh = tests.key.brute_forces.total() > len(tests.key.samples)
        if outweigh and all(map(tests.checks_left, samples)):
            rest = (draft for draft in backing if draft not in self._samples)
            samples += [draft for draft in rest if not tests.checks_left(draft)]

        def demerit(draft: Draft) -> tuple[object, ...]:
            failures = tests.checks_left(draft)
            is_tight = (
                tests.extremes.seconds.get(draft.code, 0) > self.run.problem.limits.seconds / 2
            )
            return failures, self._handicap(draft), -backing[draft], _recurses(draft.code), is_tight

        return sorted(samples, key=demerit)

    def _handicap(self, draft: Draft) -> bool:
        """Whether it gives way to an equal, before their votes are counted."""
        return False

    def _majority(self) -> int:
        """How many more of the other samples agree with the best than differ from it."""
        survivors = self.survivors
        if not (ranked := self.ranked()):
            return 0
        survivors[ranked[0]] -= 1
        compared = {d: self._matrix.compare(ranked[0], d, self._inputs.small) for d in survivors}
        return sum(
            n * (1 if all(compared[d]) else -1)
            for d, n in survivors.items()
            if compared[d] or d is ranked[0]
        )


class DebugCandidates(Candidates):
    """Among them is a program that its author suspects, so weaker evidence is used against it."""

    def __init__(self, run: RunContext, own: Draft) -> None:
        super().__init__(run)
        self.add([own])
        self._own = self._favourite = own
        """The favourite, which is that program or its latest fix, wins a tie."""

    def add_fix(self, fixed: Draft, original: Draft) -> None:
        super().add_fix(fixed, original)
        if original is self._favourite:
            self._favourite = fixed

    def best(self) -> Best:
        best = super().best()
        return replace(
            best, counter_example=find_counter_example(self.run, self._own, self._tests())
        )

    def to_mend(self) -> Draft:
        return self._favourite

    def _handicap(self, draft: Draft) -> bool:
        return draft is not self._favourite

    def _convicting(self) -> Inputs:
        return self._inputs


def _recurses(code: str) -> bool:
    """Python's stack is shallow, and the input that overflows it may be one that was not tried."""
    functions = (
        n for n in ast.walk(parse_python(code) or ast.Pass()) if isinstance(n, ast.FunctionDef)
    )
    return any(
        isinstance(node, ast.Name) and node.id == function.name and isinstance(node.ctx, ast.Load)
        for function in functions
        for node in ast.walk(function)
    )
