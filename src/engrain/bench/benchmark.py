"""`benchmark`: every attempt that a folder still lacks, made side by side and recorded."""

import os
import re
from collections.abc import Sequence
from contextlib import ExitStack
from functools import partial
from itertools import product
from pathlib import Path

from engrain.bench import reference
from engrain.bench.attempts import Solver, Worker
from engrain.bench.datasets import Dataset, parse_slice
from engrain.bench.folder import Conditions, Listing, Place, Plan, opened
from engrain.bench.llm_proxy import brokered
from engrain.bench.preflight import Choice, survey
from engrain.bench.report.html import write_report
from engrain.bench.report.summary import Summary
from engrain.bench.runner import Campaign
from engrain.flow import STRATEGIES
from engrain.judge import language_named
from engrain.llm import LLM, Budget, connect
from engrain.sandbox import Sandbox
from engrain.support.cluster import kept_here
from engrain.support.errors import UserError, suggest
from engrain.support.output.progress import aside
from engrain.support.parallel import parallel_map

MAX_ATTEMPTS = 1000
MAX_WORKERS = 1024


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
    solutions: os.PathLike[str] | str | None = None,
    model: LLM | str | None = None,
    base_url: str | None = None,
    language: str = "python",
    max_calls: int | None = Budget.calls,
    max_tokens: int | None = None,
    max_seconds: float | None = None,
    workers: int = 4,
    calls_per_minute: float | None = None,
    retries: int = 2,
    ray: str | None = None,
    unconfined: bool = False,
    quiet: bool = False,
) -> Summary:
    """Make `k` attempts (1 by default) at each problem with each strategy (`auto` by default).

    `dataset` is a file, a folder or a name on the Hugging Face hub. What `out` already holds is
    not done again. The budgets are those of one attempt. With `solutions`, a results file of
    AlphaCodium is judged, and no LLM is called.
    """
    strategies = _listed(strategies) or ([] if solutions else ["auto"])
    _check_options(strategies, solutions is not None, k, workers, retries)
    Budget(max_calls, max_tokens, max_seconds)  # A bad one is refused here, not in every attempt.
    written_in = language_named(language)
    choice = Choice(parse_slice(slice), _listed(names), valid_only)
    source = Dataset(os.fspath(dataset), split)
    words_in_name = re.split(r"[\W_]", Path(source.name).name)
    if split and not (source.split or solutions or split in words_in_name):
        raise UserError(f"{source.name} has no splits: leave out --split.")

    with ExitStack() as stack:
        folder = stack.enter_context(opened(Path(out).expanduser()))
        folder.adopt_language(written_in.name)
        sandbox = stack.enter_context(Sandbox(confined=not unconfined))
        listings = survey(source, choice, folder, sandbox, written_in)

        if solutions is not None:
            broker = solver = None
            plans, wanted = reference.plan(Path(solutions), source.split or split, listings, k)
        else:
            if isinstance(model, str | None):
                model = stack.enter_context(connect(model, base_url))
            conditions = Conditions(
                model=model.name,
                max_calls=max_calls,
                max_tokens=max_tokens,
                max_seconds=max_seconds,
            )
            folder.adopt(conditions)
            real_time = max_seconds is not None
            broker = stack.enter_context(brokered(model, folder, calls_per_minute, real_time))
            reachable = stack.enter_context(kept_here(broker, ray))
            solver = Solver(reachable, conditions, written_in.name)
            plans, wanted = _plan(strategies, listings, k or 1)
        folder.begin(source.name, source.split, listings, plans)

        worker = Worker(solver, written_in.name)
        if ray:
            work = partial(worker.elsewhere, confined=not unconfined)
        else:
            work = partial(worker.here, folder=folder, sandbox=sandbox)
        spread = partial(parallel_map, work, workers=workers, threads=True, ray=ray, ordered=False)
        campaign = Campaign(source, folder, {each.index: each for each in listings}, spread, quiet)
        try:
            campaign.run(wanted, retries)
        except KeyboardInterrupt:
            write_report(folder, plans, broker.paid_calls if broker else 0)
            aside(f"Stopped. The same command carries on from what {folder.path} holds.")
            raise
        return write_report(folder, plans, broker.paid_calls if broker else 0)


def _plan(
    strategies: Sequence[str], listings: Sequence[Listing], k: int
) -> tuple[dict[str, Plan], dict[Place, str]]:
    plan = Plan(problems=[listing.index for listing in listings], attempts=k)
    possible = [listing.index for listing in listings if not listing.refusal]
    places = product(possible, range(1, k + 1), strategies)
    return dict.fromkeys(strategies, plan), {Place(s, index, n): "" for index, n, s in places}


def _check_options(
    strategies: Sequence[str], judges_a_file: bool, k: int | None, workers: int, retries: int
) -> None:
    if strategies and judges_a_file:
        raise UserError("A results file is only judged: run --strategy in a command of its own.")
    for strategy in strategies:
        if strategy not in STRATEGIES:
            raise UserError(f"There is no strategy {strategy!r}: {suggest(strategy, STRATEGIES)}")
    if k is not None and not 1 <= k <= MAX_ATTEMPTS:
        raise UserError(f"k is {k}: choose from 1 to {MAX_ATTEMPTS} attempts.")
    if not 1 <= workers <= MAX_WORKERS:
        raise UserError(f"There would be {workers} workers: choose from 1 to {MAX_WORKERS}.")
    if retries < 0:
        raise UserError(f"There would be {retries} retries: choose 0 or more.")


def _listed(names: Sequence[str] | str) -> list[str]:
    return [names] if isinstance(names, str) else list(dict.fromkeys(names))
