"""`improve`: an LLM writes and rewrites a program, and a numeric search tunes its constants."""

import math
import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from dataclasses import asdict, dataclass, replace
from itertools import count, islice
from pathlib import Path

import numpy as np

from engrain.flow import Prompts, RunFolder
from engrain.learn.cases import NothingLearnedError
from engrain.learn.programs.synthesis import Brief, write_program
from engrain.learn.simulator.games import Simulator
from engrain.learn.simulator.scoring import ProgramError, Scorers
from engrain.learn.simulator.shape import grammar_for
from engrain.learn.simulator.trials import Trials
from engrain.learn.simulator.tuning import Array, Constants, Generation, cma_search
from engrain.llm import LLM, Meter, OutageError, ReplyCache, TooLongError, Usage, stack
from engrain.support.errors import UserError
from engrain.support.output.notices import collecting, notice
from engrain.support.output.progress import arriving_tokens, aside, progress

GENERATIONS = 30
SEEDS_A_RUN = 1_000_000
FIXED_GAMES, FRESH_GAMES = 100, 300

_GAMES_A_VARIANT = 6
_GENERATIONS_A_CHECK = 3
_FIRST_DRAFTS = 2


@dataclass(frozen=True)
class MeanScore:
    """How a program did on the fresh seeds."""

    mean_score: float
    standard_error: float

    @classmethod
    def of(cls, scores: Array) -> "MeanScore":
        return cls(float(scores.mean()), float(scores.std(ddof=1) / math.sqrt(len(scores))))

    def __str__(self) -> str:
        digits = 0 if self.standard_error >= 10 else 2
        return f"{self.mean_score:,.{digits}f} ± {self.standard_error:,.{digits}f}"


@dataclass(frozen=True)
class Improvement:
    code: str
    """The best program on the fixed seeds."""
    stages: dict[str, MeanScore | None]
    """Of `start`, `written` and `tuned`, those that took place. None if that program failed."""
    fixed_seeds: range
    fresh_seeds: range
    """Games that played no part in any choice."""
    games: int
    calls: int
    tokens: int
    """Like the calls, with those whose replies an earlier run had paid for."""
    usage: Usage
    seconds: float
    run_folder: Path
    notices: tuple[str, ...]

    @property
    def standing(self) -> MeanScore | None:
        """That of `code`."""
        return list(self.stages.values())[-1]


def improve(
    simulator: Simulator,
    start: str | None = None,
    llm: LLM | None = None,
    *,
    rounds: int = 6,
    generations: int = GENERATIONS,
    seed: int = 0,
    name: str = "simulator",
    runs: os.PathLike[str] | str = "runs",
    unconfined: bool = False,
) -> Improvement:
    """Find a program, defining `score(option)`, that does well in `simulator`.

    `llm` writes one unless there is a `start`, and has `rounds` tries at improving it. Then its
    constants are tuned for some `generations`. The best so far is always in a folder under `runs`,
    and the same call again pays for no reply twice.
    """
    if start is None and llm is None:
        raise UserError("Give a program to start from, or an LLM to write one.")
    if min(rounds, generations, seed) < 0:
        raise UserError("The rounds, the generations and the seed should each be from 0 up.")
    started, first = time.monotonic(), (seed + 1) * SEEDS_A_RUN
    fixed = range(first, first + FIXED_GAMES)
    fresh = range(fixed.stop, fixed.stop + FRESH_GAMES)
    with collecting() as notices, ExitStack() as opened:
        scorers = opened.enter_context(closing(Scorers(confined=not unconfined)))
        trials = Trials(simulator, scorers, fixed)
        if llm:
            scorers.sandbox()  # Refuse now, before anyone has paid for a program.
        elif start is not None and (failure := trials.failure(start)):
            raise UserError(f"Mend the program, or let an LLM do so, since {failure}")
        settings = {"model": llm and llm.name, "rounds": rounds, "generations": generations}
        log, advance = (
            RunFolder(Path(runs), name, settings),
            opened.enter_context(arriving_tokens(not llm)),
        )
        run = opened.enter_context(_Run(trials, log, start, advance))
        if llm:
            run.write(llm, ReplyCache(Path(runs) / "replies", seed), simulator, rounds)
        else:
            run.keep(start or "")
        if generations:
            run.tune(generations, fresh.stop)
        stages = {stage: _mean_score(trials, code, fresh) for stage, code in run.stages.items()}
    usage = run.meter.usage
    seconds, spent = (
        round(time.monotonic() - started, 3),
        (trials.games, run.meter.calls, usage.tokens, usage),
    )
    result = Improvement(
        run.best, stages, fixed, fresh, *spent, seconds, run.log.path, tuple(notices)
    )
    figures = {key: asdict(result)[key] for key in ("stages", "games", "calls", "tokens", "usage")}
    run.log.conclude({"status": "finished", "seconds": seconds, **figures})
    return result


class _Run:
    """The stages, and the best program after each."""

    def __init__(
        self, trials: Trials, log: RunFolder, start: str | None, advance: Callable[[int], object]
    ) -> None:
        self._trials, self.log = trials, log
        self.best, self.meter = start or "", Meter(advance=advance)
        self.stages = {} if start is None else {"start": start}

    def write(self, llm: LLM, cache: ReplyCache, simulator: Simulator, rounds: int) -> None:
        shape = Prompts("engrain.learn").render("simulator_shape")
        grammar = grammar_for(simulator.features)
        logged = stack(llm, meter=self.meter, log=self.log, cache=cache)
        drafts = write_program(
            replace(logged, send=lambda r: logged.complete(replace(r, grammar=grammar))),
            self.log,
            Brief(simulator.question, simulator.features, examples=shape),
            self._trials.checks,
            start=self.stages.get("start"),
            drafts=_FIRST_DRAFTS,
            fixes=rounds,
        )
        aside(f"Asking the LLM. Its programs go in {self.log.path}.")
        try:
            for draft in drafts:
                self.best = draft.code
                news = draft.outcome(self._trials.checks[-1]).feedback.partition("\n")[0]
                aside(
                    f"{self.meter.seconds:4.0f} s  Program {draft.number} is the best so far. {news}"
                )
        except TooLongError:
            if not self.best:
                raise
            notice("The program and its games are too long for this LLM, so it has no more tries.")
        if failure := self._trials.failure(self.best) if self.best else "no reply held one":
            raise NothingLearnedError(
                f"The LLM wrote no program that can play ({failure}): try more rounds, a stronger "
                "LLM, or a program to start from."
            )
        self.stages["written"] = self.best

    def tune(self, generations: int, first_seed: int) -> None:
        constants = Constants.of(self.best)
        if not constants.values:
            notice("The program has no numbers to tune.")
            return
        best_score = self._trials.fixed_scores(self.best).mean()
        steps = islice(self._search(constants, first_seed), generations)
        with progress("Tuning", generations, "generation") as advance:
            while recent := list(islice(steps, _GENERATIONS_A_CHECK)):
                entrants = [recent[-1].centre, *(each.champion for each in recent)]
                variants = [constants.variant(values) for values in entrants]
                scores = self._trials.means(constants.template, variants, self._trials.fixed)
                if (scores > best_score).any():
                    best_score = np.nanmax(scores)
                    self.keep(constants.fill(entrants[np.nanargmax(scores)]))
                advance(len(recent))
        self.stages["tuned"] = self.best

    def keep(self, code: str) -> None:
        """Make a program that no LLM wrote the best so far."""
        self.best = code
        self.log.best(self.log.draft(code))

    def _search(self, constants: Constants, first_seed: int) -> Iterator[Generation]:
        """Each generation plays new seeds, so that the search cannot fit itself to a few."""
        batches = count(first_seed, _GAMES_A_VARIANT)

        def measure(generation: list[list[float]]) -> Array:
            variants = [constants.variant(values) for values in generation]
            seeds = range(first := next(batches), first + _GAMES_A_VARIANT)
            return self._trials.means(constants.template, variants, seeds)

        start: Sequence[float] = constants.values
        if self._trials.is_arithmetic(self.best):  # Elsewhere a whole number may be an index.
            start = [float(value) for value in start]
        else:
            notice(
                "The program is more than arithmetic, so it plays in the sandbox, which is slower."
            )
        return cma_search(start, measure, first_seed)

    def __enter__(self) -> "_Run":
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return
        if (kept := self.log.path / "solution.py").exists():
            aside(f"The best program so far is {kept}.")
        if not isinstance(error, OSError):  # On a full disk this would only fail again.
            reasons = {KeyboardInterrupt: "interrupted", OutageError: "outage"}
            self.log.conclude({"status": reasons.get(type(error), "failed")})


def _mean_score(trials: Trials, code: str, seeds: range) -> MeanScore | None:
    try:
        return MeanScore.of(trials.scores(code, seeds))
    except ProgramError as error:
        notice(f"A program failed in a fresh game, as {error}.")
        return None
