"""The flows. Each yields its best program so far, so that it can be stopped at any moment."""

from collections.abc import Callable, Generator, Iterator, Sequence
from functools import partial

from engrain.flow import stages
from engrain.flow.checks import Draft
from engrain.flow.context import Workbench
from engrain.flow.repair import Fault, repair
from engrain.flow.stages import Notes, Plan
from engrain.flow.stress.candidates import Contest
from engrain.flow.stress.validate import adopt_checker

FIXES_ON_PUBLIC_TESTS = 6
FIXES_ON_GENERATED_TESTS = 4

FIRST_SAMPLES = 4
MOST_FURTHER_WAVES = 3
TOKENS_FOR_SAMPLES = 5_000  # Past this, another guess costs more than thinking does.
PLANS_REPAIRED = 2


def direct(bench: Workbench) -> Iterator[Draft]:
    """One good prompt: the baseline."""
    yield from stages.answer(bench)


def paper(bench: Workbench) -> Iterator[Draft]:
    """AlphaCodium (Ridnik, Kredo and Friedman, arXiv 2401.08500): think in words, then test."""
    # A stage that the LLM cannot produce gives nothing, and the later ones do without it.
    notes = Notes(stages.reflect(bench))
    notes = Notes(notes.reflection, stages.explain_examples(bench, notes))
    notes = Notes(stages.review_reflection(bench, notes), notes.explanations)
    plans = stages.rank(bench, notes, stages.propose(bench, notes))
    tests = stages.review_tests(bench, notes, stages.invent_tests(bench, notes))
    public, generated = bench.public_checks, bench.adopt_generated(tests)

    draft = yield from first_draft(bench, notes, plans)
    if draft is None:
        return
    fix = partial(stages.fix, bench, notes)
    draft = yield from repair(draft, public, fix, FIXES_ON_PUBLIC_TESTS)
    # These tests may be wrong, so the public ones stand behind them as anchors.
    yield from repair(draft, generated, fix, FIXES_ON_GENERATED_TESTS, trusted=public)


def first_draft(
    bench: Workbench, notes: Notes, plans: Sequence[Plan]
) -> Generator[Draft, None, Draft | None]:
    """Code the plans in turn. Keep the first that passes the public tests, or else the closest."""
    best, public = None, bench.public_checks
    briefs: list[tuple[Notes, Plan | None]] = [(notes, plan) for plan in plans] or [(notes, None)]
    briefs.append((Notes(), None))  # The notes may be what misleads: try the bare statement too.
    for attempt, brief in enumerate(briefs):
        draft = stages.write(bench, *brief, attempt)
        if draft and (best is None or draft.merit(public) > best.merit(public)):
            best = draft
            yield best
        if best and not best.failing(public):
            break
    return best


def auto(bench: Workbench) -> Iterator[Draft]:
    """Spend by difficulty, and trust what programs do over what the LLM says they should."""
    samples = bench.begin(stages.sample, bench, FIRST_SAMPLES, 0)
    adopt_checker(bench, bench.begin(stages.write_checker, bench)())
    contest = Contest(bench)
    contest.enter(samples() or ())
    yield from contest.lead()
    yield from guess_again(bench, contest)
    hard = not contest.survivors and not bench.start
    if hard:
        yield from think(bench, contest)
    if contest.survivors or bench.start:
        yield from cross_examine(bench, contest)
    if not hard and (contest.split() or not contest.faultless()):
        yield from think(bench, contest)


def guess_again(bench: Workbench, contest: Contest) -> Iterator[Draft]:
    """More samples, in growing waves, until programs agree or guessing stops being cheap."""
    asked = FIRST_SAMPLES
    for _ in range(MOST_FURTHER_WAVES):
        affordable = TOKENS_FOR_SAMPLES * asked // max(bench.meter.tokens, 1) - asked
        wave = min(affordable, 2 * asked, max(bench.meter.samples_a_call, FIRST_SAMPLES))
        if wave < FIRST_SAMPLES or contest.settled():
            return
        contest.enter(stages.sample(bench, wave, asked))
        yield from contest.lead()
        asked += wave


def think(bench: Workbench, contest: Contest) -> Iterator[Draft]:
    """Reflect, code several plans, and repair the closest, changing plan when that stalls."""
    reflection = bench.begin(stages.reflect, bench)
    plans = bench.begin(stages.propose, bench, Notes())
    if split := contest.split():  # Guessed tests may be wrong, so they only vote.
        tests = bench.begin(stages.invent_tests, bench, Notes())()
        bench.adopt_generated(stages.runnable(bench, tests or ()))
    elif not contest.survivors and not bench.start:  # Meanwhile: a sample may have only slipped.
        for closest in contest.lead():
            yield from mend(bench, contest, closest, Notes(), patience=1)
    notes = Notes(reflection())
    briefs: Sequence[Plan | None] = plans() or [None]
    if not split and contest.faultless():
        return
    writing = [bench.begin(stages.write, bench, notes, plan, i) for i, plan in enumerate(briefs)]
    drafts = [draft for written in writing if (draft := written())]
    contest.enter(drafts)
    yield from contest.lead()
    for draft in contest.closest_first(drafts)[:PLANS_REPAIRED]:
        if not contest.faultless():
            yield from mend(bench, contest, draft, notes, patience=1)


def cross_examine(bench: Workbench, contest: Contest) -> Iterator[Draft]:
    """Stress the programs against a brute force, time the winner, and mend what that shows."""
    if contest.ballot.possible:
        generator = bench.begin(stages.write_generator, bench)
        brute_forces = bench.begin(stages.write_brute_forces, bench)
        contest.equip(generator(), brute_forces() or ())
        yield from contest.lead()
    if draft := contest.to_mend():
        yield from mend(bench, contest, draft, Notes(), patience=2)


def mend(
    bench: Workbench, contest: Contest, draft: Draft, notes: Notes, patience: int
) -> Iterator[Draft]:
    """Repair on the examples, and then on all that has been gathered."""

    def fix(fault: Fault) -> Draft | None:
        tries = stages.fixes(bench, notes, fault)
        tries = [each for each in tries if not each.failing(fault.draft.passing(public))] or tries
        return max(tries, key=lambda each: each.merit(checks), default=None)

    public = bench.public_checks
    for gathered in (False, True):
        checks = contest.checks_for(draft) if gathered else public
        for fixed in repair(draft, checks, fix, FIXES_ON_PUBLIC_TESTS, patience=patience):
            contest.enter_fix(fixed, draft)
            draft = fixed
            yield from contest.lead()
        if draft.failing(checks):
            return


STRATEGIES: dict[str, Callable[[Workbench], Iterator[Draft]]] = {
    "auto": auto,
    "paper": paper,
    "direct": direct,
}
