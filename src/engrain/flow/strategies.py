"""The flows. Each yields its best program so far, so that it can be stopped at any moment."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

from engrain.flow import stages
from engrain.flow.best import Best
from engrain.flow.checks import Draft
from engrain.flow.context import HALTS, Calls, RunContext, Waiting
from engrain.flow.repair import Fault, first_passing, repair
from engrain.flow.stages import Notes, Plan
from engrain.flow.stress.candidates import Candidates, DebugCandidates
from engrain.flow.stress.tools.inputs import gather_inputs
from engrain.flow.stress.tools.toolmaker import Toolmaker
from engrain.llm import samples_a_call
from engrain.support.parallel import in_background

FIXES_ON_PUBLIC_TESTS = 6
FIXES_ON_GENERATED_TESTS = 4
FIRST_SAMPLES = 4
MOST_FURTHER_WAVES = 3
TOKENS_FOR_SAMPLES = 5_000  # Past this, another guess costs more than thinking does.
BATCH_DISCOUNT = 2  # Samples that one call writes together take at most half the time.
PLANS_REPAIRED = 2


def direct(run: RunContext) -> Iterator[Best]:
    """One good prompt: the baseline."""
    for draft in stages.likeliest_program(run):
        yield Best(draft, run)


def paper(run: RunContext) -> Iterator[Best]:
    """AlphaCodium (Ridnik, Kredo and Friedman, arXiv 2401.08500): think in words, then test."""
    # A stage that the LLM cannot produce gives nothing, and the later ones do without it.
    notes = Notes(stages.reflect(run))
    notes = Notes(notes.reflection, stages.explain_examples(run, notes))
    notes = Notes(stages.review_reflection(run, notes), notes.explanations)
    plans = stages.rank(run, notes, stages.propose(run, notes))
    tests = stages.review_tests(run, notes, stages.invent_tests(run, notes))
    public, generated = run.public_checks, run.log_generated_tests(tests)

    briefs: list[tuple[Notes, Plan | None]] = [(notes, plan) for plan in plans] or [(notes, None)]
    briefs.append((Notes(), None))  # The notes may be what misleads: try the bare statement too.
    tries = (d for i, brief in enumerate(briefs) for d in stages.write_code(run, *brief, i))
    fix, best = partial(stages.fix, run, notes), None
    yield Best(None, run, generated)
    for best in first_passing(tries, public):
        yield Best(best, run, generated)
    # The generated tests may be wrong, so the public ones stand behind them as anchors.
    for checks, fixes, trusted in (
        (public, FIXES_ON_PUBLIC_TESTS, None),
        (generated, FIXES_ON_GENERATED_TESTS, public),
    ):
        for fixed in repair(best, checks, fix, fixes, trusted) if best else ():
            yield Best(best := fixed, run, generated)


def auto(run: RunContext) -> Iterator[Best]:
    """Spend by difficulty, and trust what programs do over what the LLM says they should."""
    yield from guess(candidates := Candidates(run))
    if hard := not candidates.survivors:
        yield from think(candidates, mend_closest=True)
    if candidates.survivors:
        yield from cross_examine(candidates)
    if not hard and (candidates.split() or not candidates.faultless()):
        yield from think(candidates)
    yield from settle(candidates)


def debug(run: RunContext, own: Draft) -> Iterator[Best]:
    """Find the smallest input that the user's program fails, and the least change that mends it."""
    candidates = DebugCandidates(replace(run, minimal_fixes=True), own)
    try:
        yield from guess(candidates)
    except HALTS:  # The samples that came can still be held against it.
        if candidates.can_compare:
            candidates.add_tools(
                gather_inputs(candidates.run.problem, candidates.run.judge, None, None), [], False
            )
            yield candidates.best()
        raise
    yield from cross_examine(candidates)
    if candidates.split() or not candidates.faultless():
        yield from think(candidates)
    yield from settle(candidates)


def unless_passing(run: RunContext, own: Draft, steps: Iterator[Best]) -> Iterator[Best]:
    """A function that its project's tests already pass needs no call."""
    yield from steps if own.failing(run.public_checks) else [Best(own, run)]


def guess(candidates: Candidates) -> Iterator[Best]:
    """Samples, in growing waves, until programs agree or guessing stops being cheap."""
    run, asked = candidates.run, FIRST_SAMPLES
    samples = stages.first_samples(run, asked)
    with Waiting() as waiting:
        if run.problem.several_answers:
            take_checker(candidates, waiting)
        yield candidates.best()
        candidates.add(waiting.on(samples))
        if not candidates.survivors and not waiting.halted and candidates.misses_cleanly():
            take_checker(candidates, waiting)
        yield candidates.best()
    allowance = TOKENS_FOR_SAMPLES * (BATCH_DISCOUNT if samples_a_call(run.llm) > 1 else 1)
    for number in range(MOST_FURTHER_WAVES):
        affordable = allowance * asked // max(run.meter.tokens, 1) - asked
        wave = min(affordable, 2 * asked, max(samples_a_call(run.llm), FIRST_SAMPLES))
        if wave < FIRST_SAMPLES or candidates.settled():
            return
        with Waiting() as waiting:
            candidates.add(waiting.on(stages.sample(run, wave, asked, number)))
            yield candidates.best()
        asked += wave


def take_checker(candidates: Candidates, waiting: Waiting) -> None:
    """Ask once whether several answers are valid and, if so, judge by the LLM's checker."""
    run = candidates.run
    if stages.may_have_a_checker(run) and not run.asked_for_checker:
        run = replace(run, asked_for_checker=True)
        candidates.judge_by(Toolmaker(run, waiting).with_checker(stages.ask_for_checker(run)))


def think(candidates: Candidates, mend_closest: bool = False) -> Iterator[Best]:
    """Reflect, code several plans, and repair the closest, changing plan when that stalls."""
    run = candidates.run
    reflection = in_background(partial(stages.reflect, run))
    plans = in_background(partial(stages.propose, run, Notes()))
    if split := candidates.split():  # Guessed tests may be wrong, so they only vote.
        tests = stages.runnable(run, stages.invent_tests(run, Notes()))
        candidates.add_guessed_tests(run.log_generated_tests(tests))
        yield candidates.best()
    elif mend_closest and (closest := candidates.best().draft):  # It may have only slipped.
        yield from mend(candidates, closest, Notes(), patience=1)
    notes = Notes(reflection.result())
    briefs: Sequence[Plan | None] = plans.result() or [None]
    if not split and candidates.faultless():
        return
    writing = Calls(*(partial(stages.write_code, run, notes, p, i) for i, p in enumerate(briefs)))
    with Waiting() as waiting:
        candidates.add(drafts := waiting.on(writing))
        if not candidates.survivors and not waiting.halted and candidates.misses_cleanly():
            take_checker(candidates, waiting)
        yield candidates.best()
    for draft in candidates.closest_first(drafts)[:PLANS_REPAIRED]:
        if not candidates.faultless():
            yield from mend(candidates, draft, notes, patience=1)


def cross_examine(candidates: Candidates) -> Iterator[Best]:
    """Stress the programs, and mend what that shows."""
    if candidates.can_compare:
        yield from stress(candidates)
    if draft := candidates.to_mend():
        yield from mend(candidates, draft, Notes(), patience=2)


def stress(candidates: Candidates) -> Iterator[Best]:
    """Have the tools written, and try the programs on valid inputs, small and extreme."""
    run = candidates.run
    generator, validator = stages.write_generator(run), stages.write_validator(run)
    brute_forces = stages.write_brute_forces(run)
    with Waiting() as waiting:
        if candidates.misses_cleanly():
            take_checker(candidates, waiting)
        tools = Toolmaker(candidates.run, waiting)
        oracles = tools.brute_forces(brute_forces)
        inputs = tools.inputs(generator, validator, [*oracles, *candidates.survivors])
        candidates.add_tools(inputs, oracles, complete=not waiting.halted)
        yield candidates.best()
    yield from settle(candidates)


def settle(candidates: Candidates) -> Iterator[Best]:
    """Have the LLM work out the smallest input that programs differ on, until none is left."""
    while dispute := candidates.smallest_dispute():
        given, answers = dispute
        with Waiting() as waiting:
            said = waiting.on(stages.work_out(candidates.run, given))
            candidates.add_answer(given, answers, said)
            yield candidates.best()


def mend(candidates: Candidates, draft: Draft, notes: Notes, patience: int) -> Iterator[Best]:
    """Repair on the examples, and then on all that has been gathered."""

    def fix(fault: Fault) -> Draft | None:
        tries = [] if waiting.halted else waiting.on(stages.fixes(candidates.run, notes, fault))
        tries = [each for each in tries if not each.failing(fault.draft.passing(public))] or tries
        return max(tries, key=lambda each: each.merit(checks), default=None)

    public = candidates.run.public_checks
    with Waiting() as waiting:
        for gathered in (False, True):
            checks = candidates.checks_for(draft) if gathered else public
            for fixed in repair(
                draft, checks, fix, FIXES_ON_PUBLIC_TESTS, None, patience, gathered
            ):
                candidates.add_fix(fixed, draft)
                draft = fixed
                yield candidates.best()
            if draft.failing(checks):
                return


STRATEGIES: dict[str, Callable[[RunContext], Iterator[Best]]] = {
    "auto": auto,
    "paper": paper,
    "direct": direct,
}
