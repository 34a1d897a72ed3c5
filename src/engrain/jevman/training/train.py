"""Training each of the trained players."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from engrain import classifier
from engrain.jevman.game.jit import Array, fingerprint
from engrain.jevman.players.registry import KIND_OF_PLAYER, SHIPPED, WEIGHTS_SUFFIX
from engrain.jevman.players.value_network import save_weights
from engrain.jevman.training.behaviour_cloning import clone_teacher
from engrain.jevman.training.critic import CRITIC_SHAPE
from engrain.jevman.training.features import DirectFeaturiser, QuestionSample, fit_featuriser
from engrain.jevman.training.policy import PolicyNetwork
from engrain.jevman.training.ppo import DECISIONS_A_BATCH, GAMES, PPO
from engrain.jevman.training.td import MOVES_A_BATCH, TDTrainer, initial_weights
from engrain.jevman.training.vector_env import practice_scores
from engrain.support.errors import UserError, option
from engrain.support.files import cache_folder, replacing
from engrain.support.output.notices import collecting, notice
from engrain.support.output.progress import progress

TEXT_BATCHES, STEADY_BATCHES, PLANNER_BATCHES = 1500, 600, 11_000
_LATE_FRAMES = (1, 1, 1, 2, 3, 4, 6, 8)
_CRITICS_HEAD_START = 0.07
_TEXT_HIDDEN = (128, 64)
_SEEDS_A_RUN = 1_000_000  # Training never plays a seed below this, so those are fair for testing.
_BATCHES_A_CHECKPOINT = 100


@dataclass(frozen=True)
class TrainedPlayer:
    player: str
    """The name to play it by."""
    figures: dict[str, float]
    account: str
    """What was done and how well it went, for people."""
    notices: tuple[str, ...] = ()


def train_player(
    player: str, task: str, models: Path, *, effort: float = 1.0, seed: int = 0
) -> TrainedPlayer:
    """Train `cloned`, `text`, `steady` or `planner`, and save it in `models` under the name `task`."""
    if player not in _TRAINERS:
        raise UserError(f"{player!r} is not trained; choose from {', '.join(_TRAINERS)}.")
    folder = classifier.task_folder(task, models)
    models.mkdir(parents=True, exist_ok=True)
    # On matrices this small, threads mostly wait for each other.
    with collecting() as notices, threadpool_limits(1):
        if task in KIND_OF_PLAYER:
            notice(
                f"{option('player')} {task} means the built-in player, so it will not play this one."
            )
        trained = _TRAINERS[player](folder, effort, (seed + 1) * _SEEDS_A_RUN)
    return replace(trained, notices=tuple(notices))


def _train_clone(folder: Path, effort: float, seed: int) -> TrainedPlayer:
    return TrainedPlayer(folder.name, *clone_teacher(folder, effort, seed))


def _train_text(folder: Path, effort: float, seed: int) -> TrainedPlayer:
    """Learn the parser and the features from a sample of text; then the weights, from play."""
    policy = PolicyNetwork(fit_featuriser(seed), _TEXT_HIDDEN, seed)
    ppo = PPO(policy, initial_weights(CRITIC_SHAPE, seed), seed)
    batches, arrays = max(round(TEXT_BATCHES * effort), 1), [ppo.critic, policy.mlp.parameters]
    _run_batches(f"text-{seed}", batches, arrays, lambda left: ppo.improve(min(1, 2 * left)))
    how = "The weights were tuned on game score, by reinforcement learning on {:,} decisions."
    return _save_and_try(policy, batches * DECISIONS_A_BATCH, how, folder, seed)


def _train_steady(folder: Path, effort: float, seed: int) -> TrainedPlayer:
    """Go on from `text` in games whose answers come late, so that it counts on no split second."""
    text = classifier.Classifier.load(SHIPPED / "text")
    hidden = [len(bias) for _, bias in text.layers[:-1]]
    policy = PolicyNetwork(DirectFeaturiser(text, QuestionSample(_SEEDS_A_RUN)), hidden, seed)
    policy.mlp.parameters[:] = np.concatenate([np.vstack(layer) for layer in text.layers], None)
    ppo = PPO(policy, initial_weights(CRITIC_SHAPE, seed), seed + GAMES, _LATE_FRAMES)

    def improve(left: float) -> None:
        ppo.improve(0 if left > 1 - _CRITICS_HEAD_START else min(0.7, 1.2 * left))

    batches = max(round(STEADY_BATCHES * effort), 1)
    _run_batches(f"steady-{seed}", batches, [ppo.critic, policy.mlp.parameters], improve)
    how = "It is the `text` player, tuned on {:,} more decisions with answers up to 8 frames late."
    return _save_and_try(policy, batches * DECISIONS_A_BATCH, how, folder, seed)


def _save_and_try(
    policy: PolicyNetwork, decisions: int, how: str, folder: Path, seed: int
) -> TrainedPlayer:
    description = f"Plays Jevman from the question alone. {how.format(decisions)}"
    policy.as_classifier(description=description, license="MIT").save(folder)
    score = float(practice_scores(policy.act, range(seed + 10_000, seed + 10_100)).mean())
    account = f"Learned from {decisions:,} decisions. It scores {score:,.0f} over 100 other games."
    return TrainedPlayer(folder.name, {"decisions": decisions, "mean_score": score}, account)


def _train_planner(folder: Path, effort: float, seed: int) -> TrainedPlayer:
    trainer, batches = TDTrainer(seed), max(round(PLANNER_BATCHES * effort), 1)
    _run_batches(f"planner-{seed}", batches, [trainer.weights], trainer.improve)
    path, moves = folder.with_suffix(WEIGHTS_SUFFIX), batches * MOVES_A_BATCH
    save_weights(path, trainer.weights)
    return TrainedPlayer(str(path), {"decisions": moves}, f"Learned from {moves:,} moves.")


def _run_batches(
    name: str, batches: int, arrays: list[Array], improve: Callable[[float], object]
) -> None:
    """Call `improve` with the share of the work still left. A rerun takes up `arrays` again."""
    checkpoint = cache_folder() / "jevman" / f"{name}-{batches}-{fingerprint()}.npz"
    done = 0
    if checkpoint.exists():
        with np.load(checkpoint) as stored:
            saved = [stored[f"arr_{at}"] for at in range(len(arrays))]
            if [array.shape for array in saved] == [array.shape for array in arrays]:
                done = int(stored["done"])
                for array, values in zip(arrays, saved, strict=True):
                    array[...] = values
                notice(f"Carrying on from batch {done:,} of {batches:,}.")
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
