"""Training the planner's value network by temporal differences, TD(lambda), on its own play."""

import numpy as np

from engrain.jevman.game.jit import Array, compiled, inner, records, vectorised
from engrain.jevman.game.maze import NEIGHBOUR, WALL
from engrain.jevman.game.rules import LEVEL_CLEAR, GameState, start_game, turn
from engrain.jevman.players.value_network import (
    HIDDEN,
    MOST_FEATURES,
    OUTPUT,
    POINTS_A_LIFE,
    UNIT,
    list_features,
    network_output,
    play_corridor,
    resume,
    value,
)

MOVES_A_BATCH = 8192  # Moves played, then learned from in shuffled order.
_LONGEST_LEVEL = 400  # Moves. An untrained network would never finish.
_LAMBDA = 0.7
_FIRST_RATE, _LAST_RATE = 1e-3, 5e-5
_EXPLORATION = 0.02
_JITTER_TILES = 0.25  # The planner does not know the ghosts' progress, so it must not rely on it.


def initial_weights(shape: tuple[int, int], seed: int) -> Array:
    weights = np.random.default_rng(seed).normal(0, 0.02, shape)
    weights[OUTPUT] = np.resize([1.65, -1.65], shape[1]) / shape[1] ** 0.5
    return weights.astype(np.float32)


class TDTrainer:
    def __init__(self, seed: int) -> None:
        self.weights = initial_weights((OUTPUT + 1, HIDDEN), seed)
        self._rng, self._games = np.random.default_rng(seed), records(GameState, 2)
        self._features = np.zeros((MOVES_A_BATCH + _LONGEST_LEVEL, MOST_FEATURES), np.int32)
        self._targets = np.zeros(len(self._features))

    def improve(self, left: float) -> float:
        """Play a batch and learn from it, the more gently the less of the training is `left`.

        Returns what a level won on average, less its charges.
        """
        features, targets, rng = self._features, self._targets, self._rng
        count, reward = _play_batch(self.weights, self._games, features, targets, rng)
        rate = _LAST_RATE * (_FIRST_RATE / _LAST_RATE) ** left
        fit_values(self.weights, features, targets, rng.permutation(count), rate)
        return reward


@compiled
def _play_batch(
    weights: Array,
    games: list[GameState],
    features: Array,
    targets: Array,
    rng: np.random.Generator,
) -> tuple[int, float]:
    """Play whole levels, and list each position with the value that it turned out to have."""
    game, hidden = games[0], np.zeros(HIDDEN, np.float32)
    rewards, values = np.zeros(len(features)), np.zeros(len(features) + 1)
    count = levels = 0
    while count < MOVES_A_BATCH:
        start_game(game, 1 + int(rng.random() * 6))
        resume(game)
        play_corridor(game, POINTS_A_LIFE)
        first, levels = count, levels + 1
        while game.status != LEVEL_CLEAR and count - first < _LONGEST_LEVEL - 1:
            direction = _best_turn(games, weights, features[count], hidden, rng)
            list_features(game, game.pacman.tile, features[count])
            values[count] = network_output(weights, features[count], hidden) * UNIT
            _jitter(game, (rng.random() * 2 - 1) * _JITTER_TILES)
            turn(game, direction)
            rewards[count] = play_corridor(game, POINTS_A_LIFE)
            count += 1
        values[count] = target = value(game, weights, features[count], hidden)
        for move in range(count - 1, first - 1, -1):  # The lambda-return.
            target = rewards[move] + _LAMBDA * target + (1 - _LAMBDA) * values[move + 1]
            targets[move] = target / UNIT
    return count, rewards.sum() / levels


@inner
def _best_turn(
    games: list[GameState], weights: Array, features: Array, hidden: Array, rng: np.random.Generator
) -> int:
    """The exit that looks best one corridor on. Now and then chance decides a close call."""
    noise = 600.0 if rng.random() < _EXPLORATION else 0.0
    choice, best = 0, -np.inf
    for direction in range(4):
        if NEIGHBOUR[games[0].pacman.tile, direction] != WALL:
            games[1] = games[0]
            turn(games[1], direction)
            worth = play_corridor(games[1], POINTS_A_LIFE) + noise * rng.random()
            worth += value(games[1], weights, features, hidden)
            if worth > best:
                choice, best = direction, worth
    return choice


@inner
def _jitter(game: GameState, tiles: float) -> None:
    for index in range(4):
        ghost = game.ghosts[index]
        if ghost.progress > 0:
            ghost.progress = min(max(ghost.progress + tiles, 0.01), 0.99)


@compiled
def fit_values(weights: Array, features: Array, targets: Array, order: Array, rate: float) -> None:
    """Stochastic gradient descent on the Huber loss. A step touches only the active rows."""
    hidden = np.zeros(weights.shape[1], np.float32)
    for move in order:
        error = targets[move] - network_output(weights, features[move], hidden)
        _descend(weights, features[move], hidden, np.float32(rate * min(max(error, -4), 4)))


@vectorised
def _descend(weights: Array, features: Array, hidden: Array, step: np.float32) -> None:
    for unit in range(len(hidden)):
        active = hidden[unit] > 0
        change = step * weights[OUTPUT, unit] if active else np.float32(0)
        weights[OUTPUT, unit] += step * hidden[unit] * np.float32(0.05) if active else np.float32(0)
        hidden[unit] = change
    for place in range(1, features[0] + 1):
        row = features[place]
        for unit in range(len(hidden)):
            weights[row, unit] += hidden[unit]
