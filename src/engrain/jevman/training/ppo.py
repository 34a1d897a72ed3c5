"""Tuning an option scorer on game score, by proximal policy optimisation."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from engrain.jevman.game.jit import Array
from engrain.jevman.players.value_network import MOST_FACTS, UNIT
from engrain.jevman.training.critic import appraise
from engrain.jevman.training.td import fit_values
from engrain.jevman.training.vector_env import Practice, offered_in

Layers = list[tuple[Array, Array]]
Featurise = Callable[[Any], Array]
"""A record array of `Turn` in; a row of features for each option offered out."""


@dataclass(frozen=True)
class Coaching:
    games: int = 512
    turns: int = 32
    """Questions answered in each game between updates."""
    rate: float = 2e-3
    critic_rate: float = 5e-4
    entropy: float = 0.04
    """The reward for keeping options open, against advantages of unit spread."""
    horizon_seconds: float = 30.0
    """Points this far ahead count for 1/e."""
    trace: float = 0.94
    """How far to trust what followed over the critic. Scores halve at 0.6."""
    life_points: float = 3000.0
    clip: float = 0.2
    """How far one batch may move the odds of a choice, as a share of them."""
    delays: tuple[int, ...] = (1,)
    """The frames that answers take to arrive. The games take these in turn."""


@dataclass(frozen=True)
class _Step:
    """One question from each game, and what was done about it."""

    features: Array
    offered: Array
    chosen: Array
    odds: Array


def fresh_layers(widths: list[int], seed: int) -> Layers:
    """A network that starts out with almost no preference."""
    random, layers = np.random.default_rng(seed), []
    for inputs, outputs in pairwise(widths):
        weight = random.normal(0, (2 / inputs) ** 0.5, (inputs, outputs)).astype(np.float32)
        layers.append((weight * (0.01 if outputs == 1 else 1), np.zeros(outputs, np.float32)))
    return layers


def score_options(layers: Layers, features: Array, offered: Array) -> tuple[Array, list[Array]]:
    """[question, place]: each option's score, or minus infinity. Also each layer's input."""
    inputs = [features]
    for weight, bias in layers[:-1]:
        hidden = inputs[-1] @ weight
        hidden += bias
        inputs.append(np.maximum(hidden, 0, out=hidden))
    scores = np.full(offered.shape, -np.inf, np.float32)
    scores[offered] = inputs[-1] @ layers[-1][0][:, 0]
    return scores, inputs


def player_of(layers: Layers, featurise: Featurise) -> Callable[[Any], Array]:
    """The network as a player of practice games."""

    def choose(turns: Any) -> Array:
        best: Array = score_options(layers, featurise(turns), offered_in(turns))[0].argmax(axis=1)
        return best

    return choose


def backpropagate(layers: Layers, inputs: list[Array], slope: Array, offered: Array) -> list[Array]:
    """The mean gradient of each weight and bias, given that of each option's score."""
    signal, gradients = slope[offered][:, None] / len(slope), []
    for depth in reversed(range(len(inputs))):
        gradients += [signal.sum(axis=0), inputs[depth].T @ signal]
        if depth:
            signal = np.dot(signal, layers[depth][0].T)
            signal *= inputs[depth] > 0
    return gradients[::-1]


def softmax(scores: Array) -> Array:
    weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30)) * (
        scores > -np.inf
    )
    odds: Array = weights / weights.sum(axis=1, keepdims=True)
    return odds


class Coach:
    """Plays practice games and improves `layers` and `critic` in place."""

    def __init__(
        self, layers: Layers, critic: Array, featurise: Featurise, coaching: Coaching, seed: int
    ) -> None:
        self.layers, self.critic, self.featurise, self.coaching = (
            layers,
            critic,
            featurise,
            coaching,
        )
        self._random = np.random.default_rng(seed)
        delays = np.resize(coaching.delays, coaching.games)
        self._practice = Practice(range(seed, seed + coaching.games), delays)
        self._adam = Adam([array for layer in layers for array in layer])
        self._facts = np.zeros((coaching.turns + 1, coaching.games, MOST_FACTS), np.int32)
        self.arrays = [critic, *self._adam.arrays]
        """All that has been learned."""

    def improve(self, pace: float) -> None:
        """Play a batch and learn from it. `pace` scales the learning rates and the exploration.

        At a `pace` of 0 the critic alone learns.
        """
        coaching = self.coaching
        steps, advantages, targets = self._play()
        facts, order = self._facts.reshape(-1, MOST_FACTS), self._random.permutation(targets.size)
        critic_rate = coaching.critic_rate * (max(pace, 0.2) if pace else 1)
        fit_values(self.critic, facts, targets.ravel(), order, critic_rate)
        if not pace:
            return
        advantages = (advantages - advantages.mean()) / advantages.std()
        for index in self._random.permutation(len(steps)):
            gradients = self._gradients(steps[index], advantages[index], coaching.entropy * pace)
            self._adam.ascend(gradients, coaching.rate * pace)

    def _play(self) -> tuple[list[_Step], Array, Array]:
        """The steps, their advantages (by generalised advantage estimation) and their values."""
        coaching, practice, turns = self.coaching, self._practice, self._practice.turns
        steps: list[_Step] = []
        values, rewards, discounts = [], [], []
        for facts in self._facts:
            values.append(appraise(practice.matches, np.asarray(turns), self.critic, facts))  # type: ignore[arg-type]
            if len(steps) == coaching.turns:
                break
            features, offered = self.featurise(turns), offered_in(turns)
            scores, _ = score_options(self.layers, features, offered)
            chosen = (scores + self._random.gumbel(size=scores.shape)).argmax(axis=1)
            odds = softmax(scores)[np.arange(len(chosen)), chosen]
            steps.append(_Step(features, offered, chosen, odds))
            practice.answer(chosen)
            rewards.append((turns.points - coaching.life_points * turns.lives_lost) / UNIT)
            discounts.append(np.exp(-turns.seconds / coaching.horizon_seconds))
        advantages = np.zeros((coaching.turns + 1, coaching.games))
        for now in reversed(range(coaching.turns)):
            later = values[now + 1] + coaching.trace * advantages[now + 1]
            advantages[now] = rewards[now] + discounts[now] * later - values[now]
        return steps, advantages[:-1].astype(np.float32), (advantages + values)[:-1]

    def _gradients(self, step: _Step, advantages: Array, entropy: float) -> list[Array]:
        scores, inputs = score_options(self.layers, step.features, step.offered)
        odds, taken = softmax(scores), np.eye(4, dtype=np.float32)[step.chosen]
        ratio = (odds * taken).sum(axis=1) / step.odds
        within_clip = np.sign(advantages) * (ratio - 1) < self.coaching.clip
        slope = (np.minimum(ratio, 4) * advantages * within_clip)[:, None] * (taken - odds)
        surprise = -np.log(odds + 1e-12)
        slope += entropy * odds * (surprise - (odds * surprise).sum(axis=1, keepdims=True))
        return backpropagate(self.layers, inputs, slope, step.offered)


class Adam:
    def __init__(self, arrays: list[Array]) -> None:
        self.arrays, self._steps = arrays, 0
        self._means = [np.zeros_like(array) for array in arrays]
        self._squares = [np.zeros_like(array) for array in arrays]

    def ascend(self, gradients: list[Array], rate: float) -> None:
        self._steps += 1
        rate *= (1 - 0.999**self._steps) ** 0.5 / (1 - 0.9**self._steps)
        for array, gradient, mean, square in zip(
            self.arrays, gradients, self._means, self._squares, strict=True
        ):
            gradient += 1e-12  # Keeps an idle weight's averages from the slow, subnormal floats.
            mean += 0.1 * (gradient - mean)
            square += 0.001 * (gradient * gradient - square)
            array += rate * mean / (np.sqrt(square) + 1e-7)
