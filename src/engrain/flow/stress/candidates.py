"""The programs of one run, the checks gathered to hold them to, and which of them is best."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from engrain.flow.best import Best
from engrain.flow.checks import Check, Draft, PassesTest
from engrain.flow.context import RunContext
from engrain.flow.solution import Evidence
from engrain.flow.stress.checks import Stress, Timing
from engrain.flow.stress.evidence import (
    StressTests,
    find_counter_example,
    gather_evidence,
    gather_tests,
)
from engrain.flow.stress.generator import Generator
from engrain.flow.stress.outputs import OutputMatrix, Votes
from engrain.flow.stress.validate import sound_brute_forces, sound_generator
from engrain.support.parallel import parallel_map

_MOST_TIMED = 4


class Candidates:
    """Runs programs, and asks nothing of the LLM. Only the `add` methods change it."""

    def __init__(self, run: RunContext) -> None:
        self.run, self.matrix = run, OutputMatrix(run)
        self._copies: Counter[Draft] = Counter()
        self._tests = StressTests(self.matrix)

    def add(self, drafts: Iterable[Draft]) -> None:
        self._copies.update(drafts)

    def add_fix(self, fixed: Draft, original: Draft) -> None:
        self._copies[fixed] = max(self._copies[fixed], 1)

    def add_guessed_tests(self, tests: Sequence[PassesTest]) -> None:
        self.matrix.guessed = tests

    def add_tools(self, generators: Sequence[str], brute_forces: Sequence[Draft]) -> None:
        """Take up those of the LLM's tools that prove sound."""
        brute_forces = sound_brute_forces(self.run, list(dict.fromkeys(brute_forces)))
        self.add(brute_forces)
        self._tests = replace(self._tests, brute_forces=brute_forces)
        readers, generator = [*brute_forces, *self.survivors], None
        if generators and (
            generator := sound_generator(self.run, generators[0], readers, self.matrix)
        ):
            self.matrix.generated = generator.small
            if generator.largest:
                timing = Timing(generator.largest, self.run.judge, self._witnesses())
                self._tests = replace(self._tests, timing=timing)
        if references := self._references(generator):
            stress = Stress(references, generator, self.matrix, self.run.judge)
            self._tests = replace(self._tests, stress=stress if stress.expected else None)

    @property
    def survivors(self) -> Counter[Draft]:
        """Those that pass the examples, with how many samples each stands for."""
        public, drafts = self.run.public_checks, list(self._copies)
        failures = parallel_map(lambda draft: draft.failing(public), drafts, threads=True)
        return Counter({d: self._copies[d] for d, f in zip(drafts, failures, strict=True) if not f})

    def best(self) -> Best:
        if not (leader := self._leader()):
            return Best(None, self.run, self.matrix.guessed)
        evidence, survivors = Evidence(), self.survivors
        if survivors.pop(leader, None):
            evidence = gather_evidence(leader, list(survivors), self._tests)
        tests = gather_tests(self.run, leader, evidence, self._tests)
        return Best(leader, self.run, self.matrix.guessed, evidence, tests)

    def settled(self) -> bool:
        """Whether more samples are unlikely to change the lead."""
        votes = self._votes_for_best()
        return votes is not None and (votes.agreeing > votes.dissenting or not self.matrix.inputs)

    def split(self) -> bool:
        """Whether there is no oracle, and most of the other survivors differ from the best."""
        votes = self._votes_for_best()
        return not self._tests.stress and votes is not None and votes.dissenting > votes.agreeing

    def faultless(self) -> bool:
        leader = self._leader()
        return leader is not None and leader in self.survivors and not leader.failing(self._checks)

    def closest_first(self, drafts: Iterable[Draft]) -> list[Draft]:
        public = self.run.public_checks
        return sorted(dict.fromkeys(drafts), key=lambda draft: draft.merit(public), reverse=True)

    def to_mend(self) -> Draft | None:
        """The best sample, unless a timed winner makes that moot."""
        if self._tests.timing and self.faultless():
            return None
        return next((draft for draft in self._ranked() if not self._last_resort(draft)), None)

    def checks_for(self, draft: Draft) -> list[Check]:
        """What a repair must meet. With no oracle, a slow program's own answers are the anchors."""
        timing = self._tests.timing
        if not self._tests.stress and timing and not draft.outcome(timing).passed:
            return [*self._checks, Stress([draft], None, self.matrix, self.run.judge)]
        return self._checks

    @property
    def _checks(self) -> list[Check]:
        return [*self.run.public_checks, *filter(None, [self._tests.stress, self._tests.timing])]

    def _leader(self) -> Draft | None:
        """The best survivor or, if that is too slow, one as good that is not."""
        ranked, timing = self._ranked(), self._tests.timing
        if not ranked:
            return next(iter(self.closest_first(self._copies)), None)
        best = ranked[0]
        if self._tests.stress:
            as_good = (draft for draft in ranked if self._refuted(draft) == self._refuted(best))
        else:
            as_good = (draft for draft in ranked if draft is best or self.matrix.agree(best, draft))
        in_time = (d for d in islice(as_good, _MOST_TIMED) if timing and d.outcome(timing).passed)
        return next(in_time, best)

    def _ranked(self) -> list[Draft]:
        """The survivors, best first."""
        backing = self.matrix.backing(self.survivors)
        return sorted(backing, key=lambda d: (self._refuted(d), self._handicap(d), -backing[d]))

    def _handicap(self, draft: Draft) -> int:
        """What counts against a program before its votes do."""
        return self._tests.stress is not None and self._last_resort(draft)

    def _references(self, generator: Generator | None) -> Sequence[Draft]:
        """Without a generator the inputs may be invalid, and convict nobody."""
        return self._oracle() if generator else ()

    def _oracle(self) -> Sequence[Draft]:
        """Two brute forces are an oracle, and so is one that the samples do not outvote."""
        oracle = self._tests.brute_forces
        if len(oracle) == 1 and (best := self._votes_for_best()):
            own = self.matrix.votes(oracle[0], self.survivors | Counter(oracle))
            return oracle if own.agreeing >= best.agreeing else ()
        return oracle

    def _witnesses(self) -> Sequence[Draft]:
        return ()

    def _votes_for_best(self) -> Votes | None:
        return self.matrix.votes(ranked[0], self.survivors) if (ranked := self._ranked()) else None

    def _last_resort(self, draft: Draft) -> bool:
        return self._copies[draft] == 1 and draft in self._tests.brute_forces

    def _refuted(self, draft: Draft) -> bool:
        return self._tests.stress is not None and not draft.outcome(self._tests.stress).passed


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
        return replace(best, counter_example=find_counter_example(self.run, self._own, self._tests))

    def to_mend(self) -> Draft:
        return self._favourite

    def _handicap(self, draft: Draft) -> int:
        return super()._handicap(draft) + 2 * (draft is not self._favourite)

    def _references(self, generator: Generator | None) -> Sequence[Draft]:
        return self._oracle() or (rivals if len(rivals := self._witnesses()) > 1 else ())

    def _witnesses(self) -> Sequence[Draft]:
        return [draft for draft in self._ranked() if draft is not self._own][:2]
