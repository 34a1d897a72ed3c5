"""The planner's value network, and the steps of a whole corridor between the positions it values.

A position's value is what is left to win in its level, less a charge for the time and lives spent.
"""

import math
import zlib
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from engrain.jevman.game import rules
from engrain.jevman.game.jit import Array, inner, vectorised
from engrain.jevman.game.maze import (
    CORRIDOR_END,
    DISTANCE,
    EMPTY,
    END_HEADING,
    FAR,
    FRUIT_TILE,
    IN_CORRIDOR,
    IS_JUNCTION,
    JUNCTIONS,
    NEIGHBOUR,
    PELLETS,
    POWER_TILES,
    STEPS,
    TILES,
    WALL,
)
from engrain.jevman.game.rules import (
    DYING,
    FRIGHTENED,
    LEVEL_CLEAR,
    LIVES,
    NORMAL,
    PACMAN_SPEED,
    PLAYING,
    READY,
    SCATTER_SPELLS,
    GameState,
)
from engrain.support.errors import UserError
from engrain.support.files import replacing

# Ticks of half a tile are four times cheaper than the game's. If each ends just before Pac-Man
# enters a tile or passes its middle, the ghosts still see him where they would.
STRIDE_SECONDS = 0.5 / PACMAN_SPEED
STRIDE_END = 0.49
WARY_SQUARED = 0.5

POINTS_A_SECOND = 170.0
POINTS_A_LIFE = 2500.0
UNIT = 1000.0  # The network counts in thousands of points.
HIDDEN = 64
_FORMAT = 1


@inner
def stride(game: GameState, seconds: float) -> None:
    rules.run_clocks(game, seconds)
    rules.move_pacman(game, seconds)


@inner
def play_corridor(game: GameState, life_points: float) -> float:
    """Finish the stride that Pac-Man has made, and play on to his next junction.

    Returns the points won, less the charges. A lost life is charged for and given back.
    """
    score, charges = game.score, 0.0
    while game.status != LEVEL_CLEAR and not game.waiting:
        rules.move_ghosts(game, STRIDE_SECONDS)
        rules.collide(game, WARY_SQUARED)
        if game.status == DYING:
            charges += life_points
            game.lives = LIVES
            resume(game)
        else:
            stride(game, STRIDE_SECONDS)
        charges += POINTS_A_SECOND * STRIDE_SECONDS
    return game.score - score - charges


@inner
def resume(game: GameState) -> None:
    """Skip the pauses before a life, and make its first stride."""
    while game.status in (DYING, READY):
        rules.end_pause(game)
    stride(game, STRIDE_END / PACMAN_SPEED)


def _corridor_bits() -> Array:
    """[tile]: one bit for each stretch of pellets between two junctions."""
    stretches = IN_CORRIDOR[JUNCTIONS].reshape(-1, TILES) & ~IS_JUNCTION & (PELLETS != EMPTY)
    stretches = np.unique(stretches[stretches.any(axis=1)], axis=0)
    bits: Array = (1 << np.arange(len(stretches))) @ stretches
    return bits


_CORRIDOR_BIT = _corridor_bits()
_CORRIDORS = int(_CORRIDOR_BIT.max()).bit_length()
_JUNCTIONS = len(JUNCTIONS)
JUNCTION_INDEX = np.cumsum(IS_JUNCTION) - 1
_SIDE = np.where(NEIGHBOUR[JUNCTIONS, :, None] == WALL, FAR, STEPS[JUNCTIONS]).argmin(axis=1)
BAND = np.searchsorted([1, 2, 3, 4, 6, 8, 11, 15, 20, 26, 33], np.arange(FAR + 1))
"""[steps]: one of BANDS classes of distance, finer when near."""
BANDS, _NEAR_BANDS = 12, 8

# The network's input is sparse: a few dozen one-hot features, each a row of the weights. A group of
# rows starts where the one before it ends.
_PLACE = 0
_STOCK = _PLACE + _JUNCTIONS * 2
_MODE = _STOCK + 7 * 5
_FRIGHT = _MODE + 2 * BANDS
_FOOD = _FRIGHT + 25 * 4
_CORRIDOR = _FOOD + 31 + BANDS * 8
_POWER = _CORRIDOR + _CORRIDORS
_FRUIT = _POWER + 4 * _JUNCTIONS
_GHOST = _FRUIT + BANDS * BANDS + 8
_GHOST_BOUND = _GHOST + 4 * 4 * 32
_GHOST_NEAR = _GHOST_BOUND + 4 * 2 * _JUNCTIONS * 4
_PREY = _GHOST_NEAR + 2 * _JUNCTIONS * 4 * _NEAR_BANDS * 2
_LURE = _PREY + 13 * BANDS * 2
OUTPUT = _LURE + 7 * 24  # The last row holds the weights from the hidden layer to the value.
MOST_FEATURES = 96


@inner
def add_feature(features: Array, row: int) -> None:
    features[0] += 1
    features[features[0]] = row


@inner
def list_features(game: GameState, here: int, features: Array) -> None:
    """List the rows that describe a game, seen from a junction. `features[0]` is their count."""
    junction = JUNCTION_INDEX[here]
    features[0] = 0
    add_feature(features, _PLACE + junction * 2 + (game.fright_left > 0))
    add_feature(features, _MODE + game.chasing * BANDS + BAND[int(_seconds_to_switch(game) * 2)])
    if game.fright_left > 0:
        add_feature(features, _FRIGHT + int(game.fright_left * 4) * 4 + min(game.chain, 3))
    if game.fruit_left > 0:
        steps, reach = DISTANCE[here, FRUIT_TILE], int(game.fruit_left * PACMAN_SPEED)
        if steps <= reach:
            add_feature(features, _FRUIT + BAND[steps] * BANDS + BAND[reach - steps])
            add_feature(features, _FRUIT + BANDS * BANDS + rules.fruit_of(game.level))
    _pellet_features(game, here, features)
    power = _power_features(game, here, features)
    for index in range(4):
        _ghost_features(game, index, here, power, features)


@inner
def _seconds_to_switch(game: GameState) -> float:
    for spell in SCATTER_SPELLS:
        for switch in spell:
            if game.mode_clock < switch:
                return switch - game.mode_clock
    return 60.0


@inner
def _pellet_features(game: GameState, here: int, features: Array) -> None:
    corridors, nearest = 0, FAR
    for tile in range(TILES):
        full = game.pellets[tile] != EMPTY
        corridors |= _CORRIDOR_BIT[tile] * full
        nearest = min(nearest, DISTANCE[here, tile] | FAR * (not full))
    count = features[0]
    for corridor in range(_CORRIDORS):  # Without a branch, which could not be predicted.
        features[count + 1] = _CORRIDOR + corridor
        count += corridors >> corridor & 1
    features[0] = count
    add_feature(features, _FOOD + game.pellets_left // 8)
    add_feature(features, _FOOD + 31 + BAND[nearest] * 8 + min(game.pellets_left // 12, 7))


@inner
def _power_features(game: GameState, here: int, features: Array) -> int:
    """Returns the nearest power pellet's tile, or WALL."""
    junction, nearest, count = JUNCTION_INDEX[here], WALL, 0
    for index in range(4):
        tile = POWER_TILES[index]
        if game.pellets[tile] != EMPTY:
            add_feature(features, _POWER + index * _JUNCTIONS + junction)
            count += 1
            if nearest == WALL or DISTANCE[here, tile] < DISTANCE[here, nearest]:
                nearest = tile
    add_feature(features, _STOCK + rules.fright_seconds(game.level) * 5 + count)
    return nearest


@inner
def _ghost_features(game: GameState, index: int, here: int, power: int, features: Array) -> None:
    ghost, junction = game.ghosts[index], JUNCTION_INDEX[here]
    move, tile = (ghost.tile, ghost.direction), rules.occupied(ghost)
    onward = STEPS[ghost.tile, ghost.direction, here]  # Its walk to Pac-Man, not turning back.
    add_feature(features, _GHOST + (index * 4 + ghost.state) * 32 + min(onward, 31))
    if ghost.state not in (NORMAL, FRIGHTENED):
        return
    frightened = int(ghost.state == FRIGHTENED)
    bound = JUNCTION_INDEX[CORRIDOR_END[move]] * 4 + END_HEADING[move]
    add_feature(features, _GHOST_BOUND + (index * 2 + frightened) * _JUNCTIONS * 4 + bound)
    band, coming = BAND[DISTANCE[here, tile]], onward == DISTANCE[ghost.tile, here]
    if band < _NEAR_BANDS:
        side = (frightened * _JUNCTIONS + junction) * 4 + _SIDE[junction, tile]
        add_feature(features, _GHOST_NEAR + (side * _NEAR_BANDS + band) * 2 + coming)
    if frightened:
        add_feature(features, _PREY + (math.ceil(game.fright_left * 2) * BANDS + band) * 2 + coming)
    elif power != WALL:
        behind = np.int64(STEPS[ghost.tile, ghost.direction, power]) - DISTANCE[here, power]
        lag = min(max(behind + 4, 0), 23)
        add_feature(features, _LURE + rules.fright_seconds(game.level) * 24 + lag)


@vectorised
def network_output(weights: Array, features: Array, hidden: Array) -> float:
    """The value in UNITs. Leaves the hidden layer's input in `hidden`."""
    for unit in range(len(hidden)):
        hidden[unit] = 0
    for place in range(1, features[0] + 1):
        row = features[place]
        for unit in range(len(hidden)):
            hidden[unit] += weights[row, unit]
    total = np.float32(0)
    for unit in range(len(hidden)):
        total += max(hidden[unit], np.float32(0)) * weights[OUTPUT, unit]
    return float(total)


@inner
def value(game: GameState, weights: Array, features: Array, hidden: Array) -> float:
    """The points that a game is still worth in this level. The last two arguments are scratch."""
    if game.status != PLAYING:
        return 0.0
    list_features(game, game.pacman.tile, features)
    return network_output(weights, features, hidden) * UNIT


def save_weights(path: Path, weights: Array) -> None:
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez_compressed(file, format=_FORMAT, weights=weights.astype(np.float16))


def load_weights(path: Path) -> Array:
    try:
        with np.load(path) as stored:
            version, weights = int(stored["format"]), stored["weights"].astype(np.float32)
    except (ValueError, KeyError, TypeError, EOFError, BadZipFile, zlib.error):
        version, weights = None, np.zeros(0)
    if version != _FORMAT or weights.shape != (OUTPUT + 1, HIDDEN):
        raise UserError(
            f"{path} holds no planner's weights: `engrain jevman train planner` makes them."
        )
    return np.asarray(weights)
