"""Training each of the trained players."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from engrain import classifier
from engrain.jevman.game.jit import Array, fingerprint
from engrain.jevman.players.registry import KIND_OF_PLAYER, SHIPPED, WEIGHTS_SUFFIX
from engrain.jevman.players.value_network import save_weights
from engrain.jevman.training import behaviour_cloning as recipe
from engrain.jevman.training.critic import CRITIC_SHAPE
from engrain.jevman.training.features import SAMPLE_GAMES, Sample, Wordless, learn_to_read
from engrain.jevman.training.ppo import Coach, Coaching, fresh_layers, player_of
from engrain.jevman.training.td import ValueTrainer, fresh_weights
from engrain.jevman.training.vector_env import practice_scores
from engrain.support.errors import UserError
from engrain.support.files import cache_folder, replacing
from engrain.support.output.progress import aside, progress

TEXT_BATCHES, STEADY_BATCHES, PLANNER_BATCHES = 1500, 600, 11_000
_LATE = Coaching(delays=(1, 1, 1, 2, 3, 4, 6, 8))
_CRITICS_HEAD_START = 0.07
_TEXT_HIDDEN = (128, 64)
_SEEDS_A_RUN = 1_000_000  # Training never plays a seed below this, so those are fair for testing.
_BATCHES_A_CHECKPOINT = 100


@dataclass(frozen=True)
class Trained:
    player: str
    """The name to play it by."""
    figures: dict[str, float]
    account: str
    """What was done and how well it went, for people."""


def train(player: str, task: str, models: Path, *, effort: float = 1.0, seed: int = 0) -> Trained:
    """Train `cloned`, `text`, `steady` or `planner`, and save it in `models` under the name `task`."""
    if player not in _TRAINERS:
        raise UserError(f"{player!r} is not trained; choose from {', '.join(_TRAINERS)}.")
    folder = classifier.task_folder(task, models)
    models.mkdir(parents=True, exist_ok=True)
    if task in KIND_OF_PLAYER:
        aside(f"`--player {task}` means the built-in player, so it will not play this one.")
    with threadpool_limits(1):  # On matrices this small, threads mostly wait for each other.
        return _TRAINERS[player](folder, effort, (seed + 1) * _SEEDS_A_RUN)


def _train_clone(folder: Path, effort: float, seed: int) -> Trained:
    games = max(round(recipe.GAMES * effort), 5)
    clone = recipe.clone_teacher(folder, games, seed)
    task = ["--task", folder.name, "--models", str(folder.parent), "--data"]
    terms = [part for name, term in recipe.TERMS.items() for part in ("--term", f"{name}={term}")]
    how = ["--head", "linear", "--no-words", *terms]
    agreement, decisions = clone.evaluation.accuracy, clone.evaluation.rows
    account = (
        f"Wrote down the teacher's choices in {games} games, then did the same as:\n"
        f"  {shlex.join(['engrain', 'train', *task, str(clone.rows), *how])}\n"
        f"  {shlex.join(['engrain', 'eval', *task, str(clone.held_out_rows)])}\n"
        f"The fit took {clone.fit_seconds:.2f} s. It agrees with the teacher on {agreement:.1%} of "
        f"{decisions:,} decisions from other games."
    )
    figures = {"agreement": agreement, "decisions": decisions, "fit_seconds": clone.fit_seconds}
    return Trained(folder.name, figures, account)


def _train_text(folder: Path, effort: float, seed: int) -> Trained:
    """Learn the parser and the features from a sample of text; then the weights, from play."""
    model, featurise = learn_to_read(seed)
    layers = fresh_layers([len(model.feature_names), *_TEXT_HIDDEN, 1], seed)
    coach = Coach(layers, fresh_weights(CRITIC_SHAPE, seed), featurise, Coaching(), seed)
    batches = max(round(TEXT_BATCHES * effort), 1)
    _practise(f"text-{seed}", batches, coach.arrays, lambda left: coach.improve(min(1, 2 * left)))
    how = "The weights were tuned on game score, by reinforcement learning on {:,} decisions."
    return _keep(model, coach, batches, how, folder, seed)


def _train_steady(folder: Path, effort: float, seed: int) -> Trained:
    """Go on from `text` in games whose answers come late, so that it counts on no split second."""
    model = classifier.Classifier.load(SHIPPED / "text")
    featurise = Wordless(model, Sample(range(_SEEDS_A_RUN, _SEEDS_A_RUN + SAMPLE_GAMES)))
    layers = [(weights.copy(), bias.copy()) for weights, bias in model.layers]
    coach = Coach(layers, fresh_weights(CRITIC_SHAPE, seed), featurise, _LATE, seed + _LATE.games)

    def improve(left: float) -> None:
        coach.improve(0 if left > 1 - _CRITICS_HEAD_START else min(0.7, 1.2 * left))

    batches = max(round(STEADY_BATCHES * effort), 1)
    _practise(f"steady-{seed}", batches, coach.arrays, improve)
    how = "It is the `text` player, tuned on {:,} more decisions with answers up to 8 frames late."
    return _keep(model, coach, batches, how, folder, seed)


def _keep(
    model: classifier.Classifier, coach: Coach, batches: int, how: str, folder: Path, seed: int
) -> Trained:
    """Save `model` with the coach's weights, and try it."""
    decisions = batches * coach.coaching.games * coach.coaching.turns
    description = f"Plays Jevman from the question alone. {how.format(decisions)}"
    model.with_layers(coach.layers, description=description, license="MIT").save(folder)
    choose = player_of(coach.layers, coach.featurise)
    score = float(practice_scores(choose, range(seed + 10_000, seed + 10_100)).mean())
    account = f"Learned from {decisions:,} decisions. It scores {score:,.0f} over 100 other games."
    return Trained(folder.name, {"decisions": decisions, "mean_score": score}, account)


def _train_planner(folder: Path, effort: float, seed: int) -> Trained:
    trainer, batches = ValueTrainer(seed), max(round(PLANNER_BATCHES * effort), 1)
    _practise(f"planner-{seed}", batches, [trainer.weights], trainer.improve)
    path, moves = folder.with_suffix(WEIGHTS_SUFFIX), batches * trainer.moves_a_batch
    save_weights(path, trainer.weights)
    return Trained(str(path), {"decisions": moves}, f"Learned from {moves:,} moves.")


def _practise(
    name: str, batches: int, arrays: list[Array], improve: Callable[[float], None]
) -> None:
    """Call `improve` with the share of the work still left. A rerun takes up `arrays` again."""
    checkpoint = cache_folder() / "jevman" / f"{name}-{batches}-{fingerprint()}.npz"
    done = 0
    if checkpoint.exists():
        with np.load(checkpoint) as stored:
            if [stored[f"arr_{at}"].shape for at in range(len(arrays))] == [
                a.shape for a in arrays
            ]:
                done = int(stored["done"])
                for at, array in enumerate(arrays):
                    array[...] = stored[f"arr_{at}"]
                aside(f"Carrying on from batch {done:,} of {batches:,}.")
    with progress("Practising", batches - done, "batch") as advance:
        for batch in range(done + 1, batches + 1):
            improve(1 - (batch - 1) / batches)
            advance(1)
            if batch % _BATCHES_A_CHECKPOINT == 0:
                with replacing(checkpoint) as draft, draft.open("wb") as file:
                    np.savez(file, *arrays, done=batch)
    checkpoint.unlink(missing_ok=True)


_TRAINERS = {
    "cloned": _train_clone,
    "text": _train_text,
    "steady": _train_steady,
    "planner": _train_planner,
}
