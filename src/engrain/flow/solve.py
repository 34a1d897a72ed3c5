"""`solve`: wires a problem, an LLM and a sandbox to a strategy, and keeps the best program."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Unpack

from engrain.flow.best import Best
from engrain.flow.checks import Check, Draft
from engrain.flow.context import RunContext
from engrain.flow.log.folder import RunFolder
from engrain.flow.log.html import write_story
from engrain.flow.solution import Solution, Status, Stop, Tally
from engrain.flow.strategies import STRATEGIES, debug, unless_passing
from engrain.judge import (
    PYTHON,
    Judge,
    Language,
    Problem,
    ProjectFunction,
    language_named,
    project_problem,
    project_target,
    read_challenge,
    read_program,
    save_tests,
    statement_challenge,
    with_checkers,
)
from engrain.llm import (
    DEFAULT_MAX_CALLS,
    LLM,
    Budget,
    LLMOptions,
    LLMSettings,
    Meter,
    OutageError,
    OutOfBudgetError,
    Relay,
)
from engrain.sandbox import Sandbox
from engrain.support.errors import UserError, option, suggest
from engrain.support.files import optional_path
from engrain.support.output.notices import collecting
from engrain.support.output.progress import arriving_tokens, aside

File = os.PathLike[str] | str

_LONGEST_SHOWN = 10_000
_OWN_CHECKER = "Answers were judged by a checker that the LLM wrote, which may be wrong."


@dataclass(frozen=True)
class SolveSettings:
    strategy: str
    language: Language
    budget: Budget
    runs: Path
    quiet: bool

    def __post_init__(self) -> None:
        if self.strategy not in STRATEGIES:
            hint = suggest(self.strategy, STRATEGIES)
            raise UserError(f"There is no strategy {self.strategy!r}: {hint}")


def solve(
    problem: Problem | File,
    *,
    name: str | None = None,
    tests: File | None = None,
    model: LLM | str | None = None,
    base_url: str | None = None,
    strategy: str = "auto",
    language: str | None = None,
    start_from: File | None = None,
    checker: File | None = None,
    interactor: File | None = None,
    max_calls: int | None = DEFAULT_MAX_CALLS,
    max_tokens: int | None = None,
    max_seconds: float | None = None,
    runs: File = "runs",
    sandbox: Sandbox | None = None,
    unconfined: bool = False,
    quiet: bool = False,
    **llm_options: Unpack[LLMOptions],
) -> Solution:
    """Have an LLM write a program for `problem`, and test it in the sandbox.

    `problem` is a file, a folder or the statement itself; `name` picks one from a file of many.
    `pkg/module.py::function` is a function inside a project, which the pytest `tests` judge.
    `start_from` is a program of the user's own, to find a counter-example to and fix.
    When a budget runs out, the LLM is down or the user interrupts, the result holds the best
    program so far. A mistake in the input or the set-up raises `UserError`.
    """
    with collecting() as notices, ExitStack() as opened:
        sandbox = sandbox or opened.enter_context(Sandbox(confined=not unconfined))
        if target := project_target(problem):
            if start_from:
                raise UserError(f"It starts from the module: leave out {option('start_from')}.")
            problem = project_problem(*target, optional_path(tests), sandbox)
        elif tests:
            raise UserError(f"{option('tests')} is for a problem such as pkg/module.py::function.")
        problem = with_checkers(
            _as_problem(problem, name), optional_path(checker), optional_path(interactor)
        )
        own, written_in = None, language_named(language) if language else None
        if start := optional_path(start_from):
            own, written_in = read_program(start, written_in)
        budget = Budget(max_calls, max_tokens, max_seconds)
        settings = SolveSettings(strategy, written_in or PYTHON, budget, Path(runs), quiet)
        if start and strategy != "auto":
            raise UserError(f"{strategy} cannot start from your program: use the strategy auto.")
        Judge(problem, sandbox, settings.language)  # What cannot be judged is refused unpaid.
        llm = opened.enter_context(LLMSettings(model, base_url, **llm_options).open())
        meter = Meter(budget, opened.enter_context(arriving_tokens(quiet)))
        run = _start(problem, llm, meter, sandbox, settings)
        with closing(run.meter):
            solution = _run(run, strategy, own)
    solution = replace(solution, notices=tuple(notices))
    run.log.conclude(solution.to_json())
    write_story(run.log.path)
    return solution


def _as_problem(given: Problem | File, name: str | None) -> Problem:
    if isinstance(given, Problem):
        problem = given
    elif isinstance(given, str) and _is_statement(given):
        problem = statement_challenge(given, name or "problem").problem
    else:
        problem = read_challenge(Path(given).expanduser(), name).problem
    if not problem.statement:
        raise UserError(f"{given} has tests but no statement: save one beside it as statement.md.")
    return problem


def _is_statement(text: str) -> bool:
    """A mistyped path must be an error, not a problem that someone pays to have solved."""
    like_a_path = re.fullmatch(r"\S*|[^\n]*\.[a-zA-Z]{2,8}|[~./][^\n]*", text)
    return not like_a_path and not os.path.exists(text)


def _start(
    problem: Problem, llm: LLM, meter: Meter, sandbox: Sandbox, settings: SolveSettings
) -> RunContext:
    def report(line: str) -> None:
        if not settings.quiet:
            aside(f"{meter.seconds:4.0f} s  {line}")

    language, options = settings.language, Relay.of(llm).options.to_json()
    header = {"model": llm.name, "strategy": settings.strategy, "budget": asdict(settings.budget)}
    log = RunFolder(settings.runs, problem.name, header | options, language.suffix, report)
    return RunContext.of(problem, language, llm, meter, sandbox, log)


def _run(run: RunContext, strategy: str, own_code: str | None) -> Solution:
    own = None if own_code is None else run.log.draft(run.problem.interface.complete(own_code))
    steps = debug(run, own) if own else STRATEGIES[strategy](run)
    if in_project := isinstance(function := run.problem.interface, ProjectFunction):
        steps = unless_passing(run, run.log.draft(function.stub), steps)
    best, stopped, reason = _follow(steps, run)
    run, draft, evidence, generated = best.run, best.draft, best.evidence, best.generated
    examples = run.problem.public_tests
    status: Status = "outage" if stopped == "outage" else "unsolved"
    if draft and not draft.failing(run.public_checks):
        evidence = replace(evidence, input=evidence.input[:_LONGEST_SHOWN])
        if examples and evidence.level == "none":
            evidence = replace(evidence, level="examples")
        if stopped != "outage" or not (evidence.doubt or draft is own):
            status = "doubtful" if evidence.doubt else "solved" if examples else "unchecked"
    # Of the LLM's guessed tests, only those that the program bears out are saved.
    borne_out = [check.test for check in generated if draft and draft.outcome(check).passed]
    if not in_project and (tests := [*examples, *best.tests, *borne_out]):
        save_tests(run.problem, tests, run.log.path / "tests")
    return Solution(
        status=status,
        code=draft.code if draft else "",
        language=run.language.name,
        public=_tally(draft, run.public_checks if examples else ()),
        generated=_tally(draft, generated),
        evidence=evidence,
        counter_example=best.counter_example,
        stopped=stopped,
        reason=reason,
        skipped=dict(run.log.skipped),
        caveats=(_OWN_CHECKER,) if run.wrote_checker else run.problem.caveats,
        calls=run.meter.calls,
        tokens=(usage := run.meter.usage).tokens,
        usage=usage,
        seconds=round(run.meter.seconds, 3),
        run_folder=run.log.path,
    )


def _follow(steps: Iterator[Best], run: RunContext) -> tuple[Best, Stop, str]:
    """Run a strategy to its end, or as far as it gets."""
    best = Best(None, run)
    try:
        for better in steps:
            if better.draft and better.draft is not best.draft:
                run.log.best(better.draft)
            best = better
            if run.meter.out_of_time:
                raise OutOfBudgetError("time")
    except OutOfBudgetError as budget:
        return _salvage(best), "budget", f"The budget of {budget} ran out."
    except OutageError as outage:
        return _salvage(best), "outage", str(outage)
    except KeyboardInterrupt:
        return _salvage(best), "interrupted", "You interrupted the run."
    return best, "finished", ""


def _salvage(best: Best) -> Best:
    """A run that is cut short may hold programs that are paid for, and not yet weighed."""
    log, public = best.run.log, best.run.public_checks
    if not log.drafts or (best.draft and not best.draft.failing(public)):
        return best
    written = filter(None, [best.draft, *log.drafts.values()])
    log.best(closest := max(written, key=lambda draft: draft.merit(public)))
    return replace(best, draft=closest)


def _tally(draft: Draft | None, checks: Sequence[Check]) -> Tally:
    return Tally(len(draft.passing(checks)) if draft else 0, len(checks))
