"""The programs of one run, the checks gathered to hold them to, and which of them leads."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice

from engrain.flow.checks import Check, Draft
from engrain.flow.context import Workbench
from engrain.flow.stress.checks import Stress, Timing
from engrain.flow.stress.evidence import Testimony
from engrain.flow.stress.outputs import Ballot, Votes
from engrain.flow.stress.validate import sound_brute_forces, sound_generator
from engrain.support.parallel import parallel_map

_MOST_TIMED = 4


class Contest:
    """Runs programs, and asks nothing of the LLM."""

    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.ballot = Ballot(bench)
        self._copies = Counter([bench.start] if bench.start else [])
        self._favourite = bench.start
        """The user's program, or its latest fix. It wins a tie."""
        self._brute_forces: list[Draft] = []
        self._stress: Stress | None = None
        self._timing: Timing | None = None

    def enter(self, drafts: Iterable[Draft]) -> None:
        self._copies.update(drafts)

    def enter_fix(self, fixed: Draft, original: Draft) -> None:
        self._copies[fixed] = max(self._copies[fixed], 1)
        if original is self._favourite:
            self._favourite = fixed

    def equip(self, generator_code: str | None, brute_forces: Sequence[Draft]) -> None:
        """Take up those of the LLM's tools that prove sound."""
        bench, ballot = self._bench, self.ballot
        self._brute_forces = sound_brute_forces(bench, list(dict.fromkeys(brute_forces)))
        self.enter(self._brute_forces)
        readers = [*self._brute_forces, *self.survivors]
        if generator := sound_generator(bench, generator_code, readers, ballot):
            ballot.generated = generator.small
        # Inputs that may be invalid convict only a program that its author suspects.
        if generator and generator.largest:
            witnesses = self._rivals()[:2] if bench.start else []
            self._timing = Timing(generator.largest, bench.judge, witnesses)
        if (generator or bench.start) and (references := self._references()):
            stress = Stress(references, generator, ballot, bench.judge)
            self._stress = stress if stress.expected else None

    @property
    def survivors(self) -> Counter[Draft]:
        """Those that pass the examples, with how many samples each stands for."""
        public, drafts = self._bench.public_checks, list(self._copies)
        failures = parallel_map(lambda draft: draft.failing(public), drafts, threads=True)
        return Counter({d: self._copies[d] for d, f in zip(drafts, failures, strict=True) if not f})

    def lead(self) -> list[Draft]:
        """The leader, if there is one. The workbench is told what speaks for it."""
        if not (leader := self._leader()):
            return []
        bench = self._bench
        testimony = Testimony(bench, self.ballot, self._stress, self._timing, self._brute_forces)
        bench.findings = testimony.findings(leader, list(self.survivors))
        return [leader]

    def settled(self) -> bool:
        """Whether more samples are unlikely to change the lead."""
        votes = self._votes_for_best()
        return votes is not None and (votes.agreeing > votes.dissenting or not self.ballot.inputs)

    def split(self) -> bool:
        """Whether there is no oracle, and most of the other survivors differ from the best."""
        votes = self._votes_for_best()
        return not self._stress and votes is not None and votes.dissenting > votes.agreeing

    def faultless(self) -> bool:
        leader = self._leader()
        return leader is not None and leader in self.survivors and not leader.failing(self._checks)

    def closest_first(self, drafts: Iterable[Draft]) -> list[Draft]:
        public = self._bench.public_checks
        return sorted(dict.fromkeys(drafts), key=lambda draft: draft.merit(public), reverse=True)

    def to_mend(self) -> Draft | None:
        """The user's program or else the best sample, unless a timed winner makes that moot."""
        if self._favourite or (self._timing and self.faultless()):
            return self._favourite
        return next((draft for draft in self._ranked() if not self._last_resort(draft)), None)

    def checks_for(self, draft: Draft) -> list[Check]:
        """What a repair must meet. With no oracle, a slow program's own answers are the anchors."""
        if not self._stress and self._timing and not draft.outcome(self._timing).passed:
            return [*self._checks, Stress([draft], None, self.ballot, self._bench.judge)]
        return self._checks

    @property
    def _checks(self) -> list[Check]:
        return [*self._bench.public_checks, *filter(None, [self._stress, self._timing])]

    def _leader(self) -> Draft | None:
        """The best survivor or, if that is too slow, one as good that is not."""
        ranked, timing = self._ranked(), self._timing
        if not ranked:
            return next(iter(self.closest_first(self._copies)), None)
        best = ranked[0]
        if self._stress:
            as_good = (draft for draft in ranked if self._refuted(draft) == self._refuted(best))
        else:
            as_good = (draft for draft in ranked if draft is best or self.ballot.agree(best, draft))
        in_time = (d for d in islice(as_good, _MOST_TIMED) if timing and d.outcome(timing).passed)
        return next(in_time, best)

    def _ranked(self) -> list[Draft]:
        """The survivors, best first."""
        backing = self.ballot.backing(self.survivors)

        def demerit(draft: Draft) -> tuple[bool, bool, bool, float]:
            other = draft is not self._favourite
            slow_by_design = self._stress is not None and self._last_resort(draft)
            return self._refuted(draft), other, slow_by_design, -backing[draft]

        return sorted(backing, key=demerit)

    def _references(self) -> list[Draft]:
        """Two brute forces are an oracle, and so is one that the samples do not outvote."""
        oracle = self._brute_forces
        if len(oracle) == 1 and (best := self._votes_for_best()):
            own = self.ballot.votes(oracle[0], self.survivors | Counter(oracle))
            oracle = oracle if own.agreeing >= best.agreeing else []
        if oracle or not self._bench.start:
            return oracle
        return rivals[:2] if len(rivals := self._rivals()) > 1 else []

    def _rivals(self) -> list[Draft]:
        """The survivors that are not the user's own, best first."""
        return [draft for draft in self._ranked() if draft is not self._bench.start]

    def _votes_for_best(self) -> Votes | None:
        return self.ballot.votes(ranked[0], self.survivors) if (ranked := self._ranked()) else None

    def _last_resort(self, draft: Draft) -> bool:
        return self._copies[draft] == 1 and draft in self._brute_forces

    def _refuted(self, draft: Draft) -> bool:
        return self._stress is not None and not draft.outcome(self._stress).passed
