"""`solve`: wires a problem, an LLM and a sandbox to a strategy, and keeps the best program."""

import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from engrain.flow.checks import Check, Draft, PassesTest
from engrain.flow.context import Workbench
from engrain.flow.evidence import Evidence
from engrain.flow.log.folder import RunFolder
from engrain.flow.log.html import write_story
from engrain.flow.solution import Solution, Status, Stop, Tally
from engrain.flow.strategies import STRATEGIES
from engrain.flow.stress.evidence import failed_example
from engrain.judge import (
    PYTHON,
    Judge,
    Problem,
    language_named,
    read_challenge,
    read_program,
    save_tests,
    statement_challenge,
    with_checkers,
)
from engrain.llm import (
    LLM,
    Budget,
    Meter,
    OutageError,
    OutOfBudgetError,
    Relay,
    Reply,
    Request,
    connect,
    samples_a_call,
)
from engrain.sandbox import Sandbox
from engrain.support.errors import UserError, suggest
from engrain.support.output.progress import aside

File = os.PathLike[str] | str

_OWN_CHECKER = "Answers were judged by a checker that the LLM wrote, which may be wrong."


def solve(
    problem: Problem | File,
    *,
    name: str | None = None,
    model: LLM | str | None = None,
    base_url: str | None = None,
    strategy: str = "auto",
    language: str | None = None,
    start_from: File | None = None,
    checker: File | None = None,
    interactor: File | None = None,
    max_calls: int | None = Budget.calls,
    max_tokens: int | None = None,
    max_seconds: float | None = None,
    runs: File = "runs",
    sandbox: Sandbox | None = None,
    unconfined: bool = False,
    quiet: bool = False,
) -> Solution:
    """Have an LLM write a program for `problem`, and test it in the sandbox.

    `problem` is a file, a folder or the statement itself; `name` picks one from a file of many.
    `start_from` is a program of the user's own, to find a counter-example to and fix.
    When a budget runs out, the LLM is down or the user interrupts, the result holds the best
    program so far. A mistake in the input or the set-up raises `UserError`.
    """
    if strategy not in STRATEGIES:
        raise UserError(f"There is no strategy {strategy!r}: {suggest(strategy, STRATEGIES)}")
    if start_from and strategy != "auto":
        raise UserError(f"{strategy} cannot start from your program: use the strategy auto.")
    budget = Budget(max_calls, max_tokens, max_seconds)
    problem = with_checkers(_as_problem(problem, name), _path(checker), _path(interactor))
    own, written_in = None, language_named(language) if language else None
    if start := _path(start_from):
        own, written_in = read_program(start, written_in)
    written_in = written_in or PYTHON

    def report(line: str) -> None:
        if not quiet:
            aside(f"{meter.seconds:4.0f} s  {line}")

    with ExitStack() as stack:
        sandbox = sandbox or stack.enter_context(Sandbox(confined=not unconfined))
        Judge(problem, sandbox, written_in)  # What cannot be judged is refused before it costs.
        llm = (
            stack.enter_context(connect(model, base_url))
            if isinstance(model, str | None)
            else model
        )
        settings = {"model": llm.name, "strategy": strategy, "budget": asdict(budget)}
        record = RunFolder(Path(runs), problem.name, settings, written_in.suffix)
        meter = Meter(stack.enter_context(_for_one_run(llm)), budget)
        bench = Workbench(problem, written_in, meter, sandbox, record, report)
        record.note("problem.md", bench.statement + "\n")
        if own is not None:
            bench.start = bench.draft(problem.interface.complete(own))
        best, stopped, reason = _follow(STRATEGIES[strategy](bench), bench, record)
        solution = _solution(bench, best, stopped, reason, record.path)
        _save_tests(bench, best, record.path / "tests")
    record.conclude(solution.to_json())
    write_story(record.path)
    return solution


@contextmanager
def _for_one_run(llm: LLM) -> Iterator[LLM]:
    """A stage that is still on its way when the run ends must not pay for another call."""
    over = threading.Event()

    def complete(request: Request) -> Reply:
        if over.is_set():
            raise OutageError("The run is over.")
        return llm.complete(request)

    try:
        yield Relay(llm.name, samples_a_call(llm), complete)
    finally:
        over.set()


def _path(given: File | None) -> Path | None:
    return None if given is None else Path(given).expanduser()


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


def _follow(
    drafts: Iterator[Draft], bench: Workbench, record: RunFolder
) -> tuple[Draft | None, Stop, str]:
    """Run a strategy to its end, or as far as it gets."""
    best: Draft | None = None
    stop: BaseException | None = None
    try:
        for draft in drafts:
            if draft is not best:
                best = draft
                record.best(best.number, best.code)
            if bench.meter.out_of_time:
                raise OutOfBudgetError("time")
    except (OutOfBudgetError, OutageError, KeyboardInterrupt) as error:
        stop = error
    stop = stop or bench.halt
    if stop and not (best and not best.failing(bench.public_checks)):
        written = filter(None, [best, *bench.drafts.values()])  # Paid for, and not yet weighed.
        if best := max(written, key=lambda d: d.merit(bench.public_checks), default=None):
            record.best(best.number, best.code)
    match stop:
        case OutOfBudgetError():
            return best, "budget", f"The budget of {stop} ran out."
        case OutageError():
            return best, "outage", str(stop)
        case KeyboardInterrupt():
            return best, "interrupted", "You interrupted the run."
    return best, "finished", ""


def _solution(
    bench: Workbench, best: Draft | None, stopped: Stop, reason: str, folder: Path
) -> Solution:
    problem, meter, evidence = bench.problem, bench.meter, bench.findings.evidence
    status: Status = "outage" if stopped == "outage" else "unsolved"
    unfinished = stopped == "outage" and (evidence.doubt or best is bench.start)
    if best and not best.failing(bench.public_checks) and not unfinished:
        status = "doubtful" if evidence.doubt else "solved" if problem.public_tests else "unchecked"
    if status == "solved" and evidence == Evidence():
        evidence = replace(evidence, level="examples")
    return Solution(
        status=status,
        code=best.code if best else "",
        language=bench.language.name,
        public=_tally(best, bench.public_checks if problem.public_tests else ()),
        generated=_tally(best, bench.generated_checks),
        evidence=evidence,
        counter_example=bench.findings.counter_example or failed_example(bench),
        stopped=stopped,
        reason=reason,
        skipped=dict(bench.skipped),
        caveats=(_OWN_CHECKER,) if bench.wrote_checker else problem.caveats,
        calls=meter.calls,
        tokens=meter.tokens,
        seconds=round(meter.seconds, 3),
        run_folder=folder,
    )


def _save_tests(bench: Workbench, best: Draft | None, folder: Path) -> None:
    """Of the LLM's guessed tests, only those that the program bears out."""
    borne_out = best.passing(bench.generated_checks) if best else []
    guessed = [check.test for check in borne_out if isinstance(check, PassesTest)]
    if tests := [*bench.problem.public_tests, *bench.findings.tests, *guessed]:
        save_tests(bench.problem, tests, folder)


def _tally(best: Draft | None, checks: Sequence[Check]) -> Tally:
    return Tally(len(best.passing(checks)) if best else 0, len(checks))
