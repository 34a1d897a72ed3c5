"""`benchmark`: every attempt that a folder still lacks, made side by side and recorded."""

import json
import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from datetime import date
from functools import partial
from itertools import product
from pathlib import Path
from typing import Unpack

from engrain.bench import reference
from engrain.bench.attempts import AttemptWorker, FlowSolver
from engrain.bench.datasets import ProblemSet, parse_slice
from engrain.bench.folder import Conditions, Listing, Place, StrategyPlan, opened
from engrain.bench.llm_proxy import LLMProxy
from engrain.bench.preflight import Selection, preflight
from engrain.bench.report.html import write_report
from engrain.bench.report.summary import Summary
from engrain.bench.runner import Runner
from engrain.flow import STRATEGIES
from engrain.judge import language_named
from engrain.llm import DEFAULT_MAX_CALLS, LLM, Budget, LLMOptions, LLMSettings, Meter, Relay
from engrain.sandbox import Sandbox
from engrain.support.cluster import kept_here
from engrain.support.errors import UserError, option, suggest
from engrain.support.output.notices import collecting
from engrain.support.output.progress import arriving_tokens, aside
from engrain.support.parallel import parallel_map

MAX_ATTEMPTS = 1000
MAX_WORKERS = 1024


@dataclass(frozen=True)
class BenchSettings:
    """Which attempts to make, and how many at a time."""

    strategies: Sequence[str]
    k: int | None
    workers: int
    retries: int

    def __post_init__(self) -> None:
        for strategy in self.strategies:
            if strategy not in STRATEGIES:
                raise UserError(
                    f"There is no strategy {strategy!r}: {suggest(strategy, STRATEGIES)}"
                )
        if self.k is not None and not 1 <= self.k <= MAX_ATTEMPTS:
            raise UserError(f"k is {self.k}: choose from 1 to {MAX_ATTEMPTS} attempts.")
        if not 1 <= self.workers <= MAX_WORKERS:
            raise UserError(
                f"There would be {self.workers} workers: choose from 1 to {MAX_WORKERS}."
            )
        if self.retries < 0:
            raise UserError(f"There would be {self.retries} retries: choose 0 or more.")

    def plan(self, listings: Sequence[Listing]) -> tuple[dict[str, StrategyPlan], dict[Place, str]]:
        plan = StrategyPlan(problems=[listing.index for listing in listings], attempts=self.k or 1)
        possible = [listing.index for listing in listings if not listing.refusal]
        places = product(possible, range(1, plan.attempts + 1), self.strategies)
        return dict.fromkeys(self.strategies, plan), {Place(s, i, n): "" for i, n, s in places}


def benchmark(
    dataset: os.PathLike[str] | str,
    out: os.PathLike[str] | str,
    *,
    strategies: Sequence[str] | str = (),
    k: int | None = None,
    split: str | None = None,
    slice: str = ":",
    names: Sequence[str] | str = (),
    valid_only: bool = False,
    since: date | str | None = None,
    until: date | str | None = None,
    solutions: os.PathLike[str] | str | None = None,
    model: LLM | str | None = None,
    base_url: str | None = None,
    language: str = "python",
    max_calls: int | None = DEFAULT_MAX_CALLS,
    max_tokens: int | None = None,
    max_seconds: float | None = None,
    workers: int = 4,
    calls_per_minute: float | None = None,
    retries: int = 2,
    ray: str | None = None,
    unconfined: bool = False,
    quiet: bool = False,
    **llm_options: Unpack[LLMOptions],
) -> Summary:
    """Make `k` attempts (1 by default) at each problem with each strategy (`auto` by default).

    `dataset` is a file, a folder or a name on the Hugging Face hub. What `out` already holds is
    not done again. The budgets are those of one attempt. With `solutions`, a results file of
    AlphaCodium is judged, and no LLM is called.
    """
    if strategies and solutions is not None:
        raise UserError(f"A results file is only judged: leave out {option('strategies')}.")
    settings = BenchSettings(_listed(strategies) or ["auto"], k, workers, retries)
    Budget(max_calls, max_tokens, max_seconds)  # A bad one is refused here, not in every attempt.
    selection = Selection(parse_slice(slice), _listed(names), valid_only, _day(since), _day(until))
    llm_settings = LLMSettings(model, base_url, calls_per_minute, **llm_options)
    written_in, proxy, solver = language_named(language), None, None

    with collecting() as notices, ExitStack() as stack:
        source = ProblemSet(os.fspath(dataset), split)
        words_in_name = re.split(r"[\W_]", Path(source.name).name)
        if split and not (source.split or solutions or split in words_in_name):
            raise UserError(f"{source.name} has no splits: leave out {option('split')}.")
        folder = stack.enter_context(opened(Path(out).expanduser()))
        folder.adopt_language(written_in.name)
        sandbox = stack.enter_context(Sandbox(confined=not unconfined))
        listings = preflight(source, selection, folder, sandbox, written_in)
        paid = Meter(advance=stack.enter_context(arriving_tokens(quiet)))
        if solutions is not None:
            plans, wanted = reference.plan(Path(solutions), source.split or split, listings, k)
        else:
            llm = stack.enter_context(llm_settings.open(paid))
            limits = {"max_calls": max_calls, "max_tokens": max_tokens, "max_seconds": max_seconds}
            options = json.loads(json.dumps(Relay.of(llm).options.to_json()))
            conditions = Conditions.model_validate({"model": llm.name, **limits, **options})
            folder.adopt(conditions)
            proxy = LLMProxy(llm, paid, folder, real_time=max_seconds is not None)
            stack.callback(proxy.stop)
            solver = FlowSolver(
                stack.enter_context(kept_here(proxy, ray)), conditions, written_in.name
            )
            plans, wanted = settings.plan(listings)
        folder.begin(source.name, source.split, listings, plans)

        worker = AttemptWorker(solver, written_in.name)
        if ray:
            work = partial(worker.elsewhere, confined=not unconfined)
        else:
            work = partial(worker.here, folder=folder, sandbox=sandbox)
        spread = partial(parallel_map, work, workers=workers, threads=True, ray=ray, ordered=False)
        by_index = {each.index: each for each in listings}
        runner = Runner(
            source, folder, by_index, spread, lambda: bool(proxy and proxy.out_of_credit), quiet
        )
        try:
            runner.run(wanted, retries)
        except KeyboardInterrupt:
            aside(f"Stopped. Tokens paid for: {paid.usage}.")
            aside(f"The same command carries on from what {folder.path} holds.")
            write_report(folder, plans, paid, notices)
            raise
        return write_report(folder, plans, paid, notices)


def _listed(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))


def _day(given: date | str | None) -> date | None:
    try:
        return date.fromisoformat(str(given)[:10]) if given else None
    except ValueError:
        raise UserError(f"{given!r} is not a date: write it as 2025-01-31.") from None
