"""`engrain jevman learn`: improve a scoring program in the arena, and clone it."""

import time
from contextlib import closing
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from engrain import classifier, learn
from engrain.jevman.arena.standard import compile_arena
from engrain.jevman.game.jit import Array
from engrain.jevman.training import dagger
from engrain.jevman.training.simulator import MazeSimulator, options_of
from engrain.llm import LLM
from engrain.support.errors import option
from engrain.support.output.notices import collecting

TEACHER = Path(__file__).parents[1] / "players" / "heuristic.py"

_CLONING_SEEDS = 500_000  # Past those that a run's tuning can reach.


@dataclass(frozen=True)
class Learned:
    player: str
    improvement: learn.Improvement
    clone: learn.MeanScore
    """On the same fresh seeds as the programs."""
    agreement: float
    cloning_seconds: float
    notices: tuple[str, ...]

    @property
    def program(self) -> Path:
        return self.improvement.run_folder / "solution.py"

    @property
    def stages(self) -> dict[str, learn.MeanScore | None]:
        return {**self.improvement.stages, "clone": self.clone}

    def to_json(self) -> dict[str, Any]:
        improvement = self.improvement
        return {
            "player": self.player,
            "program": str(self.program),
            "code": improvement.code,
            "mean_score": self.clone.mean_score,
            "standard_error": self.clone.standard_error,
            "games": len(improvement.fresh_seeds),
            "first_seed": improvement.fresh_seeds.start,
            "stages": {name: each and asdict(each) for name, each in self.stages.items()},
            "agreement": self.agreement,
            "calls": improvement.calls,
            "tokens": improvement.tokens,
            "usage": asdict(improvement.usage),
            "program_seconds": improvement.seconds,
            "cloning_seconds": self.cloning_seconds,
            "notices": self.notices,
        }


def learn_player(
    folder: Path,
    start: str | None,
    llm: LLM | None,
    *,
    rounds: int = 6,
    effort: float = 1.0,
    seed: int = 0,
    runs: Path = Path("runs"),
    unconfined: bool = False,
) -> Learned:
    """Improve the program `start`, or one that `llm` writes, and save its clone in `folder`."""
    compile_arena()
    # On matrices this small, threads mostly wait for each other.
    with collecting() as notices, threadpool_limits(1):
        improvement = learn.improve(
            MazeSimulator(),
            start,
            llm,
            rounds=rounds,
            generations=max(round(learn.GENERATIONS * effort), 1),
            seed=seed,
            name="jevman",
            runs=runs,
            unconfined=unconfined,
        )
        started = time.monotonic()
        model, scores, agreement = _clone(improvement, effort, unconfined)
        model.save(folder)
    seconds, clone = round(time.monotonic() - started, 3), learn.MeanScore.of(scores)
    return Learned(folder.name, improvement, clone, agreement, seconds, tuple(notices))


def _clone(
    improvement: learn.Improvement, effort: float, unconfined: bool
) -> tuple[classifier.Classifier, Array, float]:
    """The clone, its scores on the fresh seeds, and its agreement with the program there."""
    steps = max(round(dagger.STEPS * effort), 1)
    seed = improvement.fixed_seeds.start + _CLONING_SEEDS
    scorers = learn.Scorers(confined=not unconfined)
    with closing(scorers), scorers.open(improvement.code) as scorer:

        def expert(turns: Any) -> Array:
            options = options_of(turns)
            return options.best(scorer(options))

        try:
            policy = dagger.train_by_dagger(expert, steps, seed)
            scores, agreement = dagger.try_clone(policy.act, expert, improvement.fresh_seeds)
        except learn.ProgramError as error:
            raise learn.NothingLearnedError(
                f"The program failed in a game of the clone's, as {error}: mend "
                f"{improvement.run_folder / 'solution.py'}, and pass it as {option('start')}."
            ) from None
    description = (
        "Plays Jevman from the question alone, as a scoring program does. The program labelled "
        f"{steps * dagger.GAMES:,} decisions of the classifier's own games."
    )
    model = policy.as_classifier(description=description, notes={"program": improvement.code})
    return model, scores, agreement
