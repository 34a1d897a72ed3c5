"""The flows. Each yields its best program so far, so that it can be stopped at any moment."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial, reduce

from engrain.flow import stages
from engrain.flow.best import Best
from engrain.flow.checks import Draft
from engrain.flow.context import Calls, RunContext
from engrain.flow.repair import Fault, first_passing, repair
from engrain.flow.stages import Notes, Plan
from engrain.flow.stress.candidates import Candidates, DebugCandidates
from engrain.flow.stress.validate import with_sound_checker
from engrain.llm import samples_a_call
from engrain.support.parallel import in_background

FIXES_ON_PUBLIC_TESTS = 6
FIXES_ON_GENERATED_TESTS = 4
FIRST_SAMPLES = 4
MOST_FURTHER_WAVES = 3
TOKENS_FOR_SAMPLES = 5_000  # Past this, another guess costs more than thinking does.
PLANS_REPAIRED = 2

Steps = Iterator[Best | None]


def direct(run: RunContext) -> Steps:
    """One good prompt: the baseline."""
    for draft in stages.likeliest_program(run):
        yield Best(draft, run)


def paper(run: RunContext) -> Steps:
    """AlphaCodium (Ridnik, Kredo and Friedman, arXiv 2401.08500): think in words, then test."""
    # A stage that the LLM cannot produce gives nothing, and the later ones do without it.
    notes = Notes(stages.reflect(run))
    notes = Notes(notes.reflection, stages.explain_examples(run, notes))
    notes = Notes(stages.review_reflection(run, notes), notes.explanations)
    plans = stages.rank(run, notes, stages.propose(run, notes))
    tests = stages.review_tests(run, notes, stages.invent_tests(run, notes))
    public, generated = run.public_checks, run.generated_checks(tests)

    briefs: list[tuple[Notes, Plan | None]] = [(notes, plan) for plan in plans] or [(notes, None)]
    briefs.append((Notes(), None))  # The notes may be what misleads: try the bare statement too.
    tries = (d for i, brief in enumerate(briefs) for d in stages.write_code(run, *brief, i))
    fix, best = partial(stages.fix, run, notes), None
    for best in first_passing(tries, public):
        yield Best(best, run, generated)
    # The generated tests may be wrong, so the public ones stand behind them as anchors.
    for checks, fixes, trusted in (
        (public, FIXES_ON_PUBLIC_TESTS, None),
        (generated, FIXES_ON_GENERATED_TESTS, public),
    ):
        for fixed in repair(best, checks, fix, fixes, trusted) if best else ():
            yield Best(best := fixed, run, generated)


def auto(run: RunContext) -> Steps:
    """Spend by difficulty, and trust what programs do over what the LLM says they should."""
    candidates = yield from guess(run, Candidates)
    if hard := not candidates.survivors:
        yield from think(candidates, mend_closest=True)
    if candidates.survivors:
        yield from cross_examine(candidates)
    if not hard and (candidates.split() or not candidates.faultless()):
        yield from think(candidates)


def debug(run: RunContext, own: Draft) -> Steps:
    """Find the smallest input that the user's program fails, and the least change that mends it."""
    run = replace(run, minimal_fixes=True)
    yield DebugCandidates(run, own).best()
    candidates = yield from guess(run, partial(DebugCandidates, own=own))
    yield from cross_examine(candidates)
    if candidates.split() or not candidates.faultless():
        yield from think(candidates)


def guess(
    run: RunContext, new_candidates: Callable[[RunContext], Candidates]
) -> Generator[Best | None, None, Candidates]:
    """Samples, in growing waves, until programs agree or guessing stops being cheap."""
    samples, checker = stages.sample(run, FIRST_SAMPLES, 0), stages.write_checker(run)
    with samples as drafts, checker as codes:
        candidates = new_candidates(run := reduce(with_sound_checker, codes, run))
        candidates.add(drafts)
        yield candidates.best()
    asked = FIRST_SAMPLES
    for _ in range(MOST_FURTHER_WAVES):
        affordable = TOKENS_FOR_SAMPLES * asked // max(run.meter.tokens, 1) - asked
        wave = min(affordable, 2 * asked, max(samples_a_call(run.llm), FIRST_SAMPLES))
        if wave < FIRST_SAMPLES or candidates.settled():
            break
        with stages.sample(run, wave, asked) as drafts:
            candidates.add(drafts)
            yield candidates.best()
        asked += wave
    return candidates


def think(candidates: Candidates, mend_closest: bool = False) -> Steps:
    """Reflect, code several plans, and repair the closest, changing plan when that stalls."""
    run = candidates.run
    reflection = in_background(partial(stages.reflect, run))
    plans = in_background(partial(stages.propose, run, Notes()))
    if split := candidates.split():  # Guessed tests may be wrong, so they only vote.
        tests = stages.runnable(run, stages.invent_tests(run, Notes()))
        candidates.add_guessed_tests(run.generated_checks(tests))
    elif mend_closest and (closest := candidates.best()):  # Meanwhile: it may have only slipped.
        yield from mend(candidates, closest.draft, Notes(), patience=1)
    notes = Notes(reflection.result())
    briefs: Sequence[Plan | None] = plans.result() or [None]
    if not split and candidates.faultless():
        return
    with Calls(
        *(partial(stages.write_code, run, notes, p, i) for i, p in enumerate(briefs))
    ) as drafts:
        candidates.add(drafts)
        yield candidates.best()
    for draft in candidates.closest_first(drafts)[:PLANS_REPAIRED]:
        if not candidates.faultless():
            yield from mend(candidates, draft, notes, patience=1)


def cross_examine(candidates: Candidates) -> Steps:
    """Stress the programs against a brute force, time the winner, and mend what that shows."""
    run = candidates.run
    if candidates.matrix.possible:
        generator, brute_forces = stages.write_generator(run), stages.write_brute_forces(run)
        with generator as codes, brute_forces as drafts:
            candidates.add_tools(codes, drafts)
            yield candidates.best()
    if draft := candidates.to_mend():
        yield from mend(candidates, draft, Notes(), patience=2)


def mend(candidates: Candidates, draft: Draft, notes: Notes, patience: int) -> Steps:
    """Repair on the examples, and then on all that has been gathered."""

    def fix(fault: Fault) -> Draft | None:
        last_calls.close()  # An outage among them is raised now that the other tries are used.
        tries = last_calls.enter_context(stages.fixes(candidates.run, notes, fault))
        tries = [each for each in tries if not each.failing(fault.draft.passing(public))] or tries
        return max(tries, key=lambda each: each.merit(checks), default=None)

    public = candidates.run.public_checks
    with ExitStack() as last_calls:
        for gathered in (False, True):
            checks = candidates.checks_for(draft) if gathered else public
            for fixed in repair(draft, checks, fix, FIXES_ON_PUBLIC_TESTS, patience=patience):
                candidates.add_fix(fixed, draft)
                draft = fixed
                yield candidates.best()
            if draft.failing(checks):
                return


STRATEGIES: dict[str, Callable[[RunContext], Steps]] = {
    "auto": auto,
    "paper": paper,
    "direct": direct,
}
