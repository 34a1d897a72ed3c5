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
from engrain.jevman.players.registry import KIND_OF_PLAYER, LLM_PLAYER, WEIGHTS_SUFFIX
from engrain.jevman.training import dagger as cloning
from engrain.jevman.training.simulator import Maze, options_of
from engrain.llm import LLM
from engrain.support.errors import UserError

TEACHER = Path(__file__).parents[1] / "players" / "heuristic.py"

_CLONING_SEEDS = 500_000  # Past those that a run's tuning can reach.


@dataclass(frozen=True)
class Learned:
    player: str
    improvement: learn.Improvement
    clone: learn.Standing
    """On the same fresh seeds as the programs."""
    agreement: float
    cloning_seconds: float

    @property
    def program(self) -> Path:
        return self.improvement.run_folder / "solution.py"

    def to_json(self) -> dict[str, Any]:
        improvement = self.improvement
        stages = {**improvement.stages, "clone": self.clone}
        return {
            "player": self.player,
            "program": str(self.program),
            "code": improvement.code,
            "mean_score": self.clone.mean_score,
            "standard_error": self.clone.standard_error,
            "games": len(improvement.fresh_seeds),
            "first_seed": improvement.fresh_seeds.start,
            "stages": {name: each and asdict(each) for name, each in stages.items()},
            "agreement": self.agreement,
            "calls": improvement.calls,
            "tokens": improvement.tokens,
            "program_seconds": improvement.seconds,
            "cloning_seconds": self.cloning_seconds,
        }


def folder_for(task: str, models: Path) -> Path:
    """Where a player will be saved. Whatever would stop that is refused before the work."""
    if task in (*KIND_OF_PLAYER, LLM_PLAYER) or task.endswith(WEIGHTS_SUFFIX):
        raise UserError(f"`--player {task}` would not play it: choose another --task.")
    folder = classifier.task_folder(task, models)
    classifier.check_writable(folder)
    models.mkdir(parents=True, exist_ok=True)
    return folder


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
    with threadpool_limits(1):  # On matrices this small, threads mostly wait for each other.
        improvement = learn.improve(
            Maze(),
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
        clone = _clone(improvement, max(round(cloning.STEPS * effort), 1), unconfined)
    clone.model.save(folder)
    seconds = round(time.monotonic() - started, 3)
    standing = learn.Standing.of(clone.scores)
    return Learned(folder.name, improvement, standing, clone.agreement, seconds)


def _clone(improvement: learn.Improvement, steps: int, unconfined: bool) -> cloning.Clone:
    seed = improvement.fixed_seeds.start + _CLONING_SEEDS
    scorers = learn.Scorers(confined=not unconfined)
    with closing(scorers), scorers.open(improvement.code) as scorer:

        def program(turns: Any) -> Array:
            options = options_of(turns)
            return options.best(scorer(options))

        try:
            notes = {"program": improvement.code}
            return cloning.clone_program(program, steps, seed, improvement.fresh_seeds, notes)
        except learn.ProgramError as error:
            raise learn.NothingLearnedError(
                f"The program failed in a game of the clone's, as {error}: mend "
                f"{improvement.run_folder / 'solution.py'}, and pass it as --start."
            ) from None
