"""Training the planner's value network by temporal differences, on games that it plays itself."""

import numpy as np

from engrain.jevman.game.jit import Array, compiled, inner, records, vectorised
from engrain.jevman.game.maze import NEIGHBOUR, WALL
from engrain.jevman.game.rules import LEVEL_CLEAR, Game, start_game, turn
from engrain.jevman.players.value_network import (
    HIDDEN,
    MOST_FACTS,
    OUTPUT,
    POINTS_A_LIFE,
    UNIT,
    describe,
    network_output,
    play_corridor,
    resume,
    value,
)

_BATCH = 8192  # Moves played, then learned from in shuffled order.
_LONGEST_LEVEL = 400  # Moves. An untrained network would never finish.
_TRACE = 0.7  # The lambda of TD(lambda).
_FIRST_RATE, _LAST_RATE = 1e-3, 5e-5
_EXPLORATION = 0.02
_JITTER_TILES = 0.25  # The planner does not know the ghosts' progress, so it must not rely on it.


def fresh_weights(shape: tuple[int, int], seed: int) -> Array:
    weights = np.random.default_rng(seed).normal(0, 0.02, shape)
    weights[OUTPUT] = np.resize([1.65, -1.65], shape[1]) / shape[1] ** 0.5
    return weights.astype(np.float32)


class ValueTrainer:
    moves_a_batch = _BATCH

    def __init__(self, seed: int) -> None:
        self.weights = fresh_weights((OUTPUT + 1, HIDDEN), seed)
        self.gain = 0.0
        """What a level of the last batch won on average, less its charges."""
        self._random, self._games = np.random.default_rng(seed), records(Game, 2)
        self._facts = np.zeros((_BATCH + _LONGEST_LEVEL, MOST_FACTS), np.int32)
        self._targets = np.zeros(len(self._facts))

    def improve(self, left: float) -> None:
        """Play a batch and learn from it, the more gently the less of the training is `left`."""
        facts, targets, random = self._facts, self._targets, self._random
        count, self.gain = _play_batch(self.weights, self._games, facts, targets, random)
        rate = _LAST_RATE * (_FIRST_RATE / _LAST_RATE) ** left
        fit_values(self.weights, facts, targets, random.permutation(count), rate)


@compiled
def _play_batch(
    weights: Array, games: list[Game], facts: Array, targets: Array, random: np.random.Generator
) -> tuple[int, float]:
    """Play whole levels, and list each position with the value that it turned out to have."""
    game, hidden = games[0], np.zeros(HIDDEN, np.float32)
    gains, values = np.zeros(len(facts)), np.zeros(len(facts) + 1)
    count = levels = 0
    while count < _BATCH:
        start_game(game, 1 + int(random.random() * 6))
        resume(game)
        play_corridor(game, POINTS_A_LIFE)
        first, levels = count, levels + 1
        while game.status != LEVEL_CLEAR and count - first < _LONGEST_LEVEL - 1:
            direction = _best_turn(games, weights, facts[count], hidden, random)
            describe(game, game.pacman.tile, facts[count])
            values[count] = network_output(weights, facts[count], hidden) * UNIT
            _jitter(game, (random.random() * 2 - 1) * _JITTER_TILES)
            turn(game, direction)
            gains[count] = play_corridor(game, POINTS_A_LIFE)
            count += 1
        values[count] = outcome = value(game, weights, facts[count], hidden)
        for move in range(count - 1, first - 1, -1):
            outcome = gains[move] + _TRACE * outcome + (1 - _TRACE) * values[move + 1]
            targets[move] = outcome / UNIT
    return count, gains.sum() / levels


@inner
def _best_turn(
    games: list[Game], weights: Array, facts: Array, hidden: Array, random: np.random.Generator
) -> int:
    """The exit that looks best one corridor on. Now and then chance decides a close call."""
    noise = 600.0 if random.random() < _EXPLORATION else 0.0
    choice, best = 0, -np.inf
    for direction in range(4):
        if NEIGHBOUR[games[0].pacman.tile, direction] != WALL:
            games[1] = games[0]
            turn(games[1], direction)
            worth = play_corridor(games[1], POINTS_A_LIFE) + noise * random.random()
            worth += value(games[1], weights, facts, hidden)
            if worth > best:
                choice, best = direction, worth
    return choice


@inner
def _jitter(game: Game, tiles: float) -> None:
    for index in range(4):
        ghost = game.ghosts[index]
        if ghost.progress > 0:
            ghost.progress = min(max(ghost.progress + tiles, 0.01), 0.99)


@compiled
def fit_values(weights: Array, facts: Array, targets: Array, order: Array, rate: float) -> None:
    hidden = np.zeros(weights.shape[1], np.float32)
    for move in order:
        error = targets[move] - network_output(weights, facts[move], hidden)
        _descend(weights, facts[move], hidden, np.float32(rate * min(max(error, -4), 4)))


@vectorised
def _descend(weights: Array, facts: Array, hidden: Array, step: np.float32) -> None:
    for unit in range(len(hidden)):
        active = hidden[unit] > 0
        change = step * weights[OUTPUT, unit] if active else np.float32(0)
        weights[OUTPUT, unit] += step * hidden[unit] * np.float32(0.05) if active else np.float32(0)
        hidden[unit] = change
    for place in range(1, facts[0] + 1):
        row = facts[place]
        for unit in range(len(hidden)):
            weights[row, unit] += hidden[unit]
