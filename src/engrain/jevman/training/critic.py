"""PPO's critic: a value network that sees the whole game, and is not needed to play."""

import numpy as np

from engrain.jevman.game.jit import Array, compiled, inner
from engrain.jevman.game.maze import CORRIDOR_END, END_HEADING, JUNCTIONS, STEPS, TILES
from engrain.jevman.game.questions import JUNCTION
from engrain.jevman.game.rules import NORMAL, GameState, occupied
from engrain.jevman.game.scheduler import ANSWERED, Match
from engrain.jevman.players.value_network import (
    BAND,
    BANDS,
    JUNCTION_INDEX,
    OUTPUT,
    add_feature,
    list_features,
    network_output,
)

# It knows what the planner's network knows, where Pac-Man is in his corridor, how the ghosts are
# bunched, and how late the answers come.
_MOVE = OUTPUT + 1
_HELD = _MOVE + TILES * 4
_AHEAD = _HELD + len(JUNCTIONS) * 4 * 6
_PAIR = _AHEAD + 2 * 4 * 24 * 2
_DELAY = _PAIR + 4 * 4 * BANDS * 2
CRITIC_SHAPE = _DELAY + BANDS, 128


@compiled
def critic_values(matches: list[Match], turns: Array, weights: Array, features: Array) -> Array:
    """The value of each `Turn` in UNITs. Its features are left in `features`, to learn from."""
    values, hidden = np.zeros(len(matches)), np.zeros(weights.shape[1], np.float32)
    for index, match in enumerate(matches):
        game, kind, row = match.game, turns[index].question.kind, features[index]
        tile, direction = game.pacman.tile, game.pacman.direction
        junction, slot = CORRIDOR_END[tile, direction], match.slots[JUNCTION]
        list_features(game, junction, row)
        add_feature(row, _MOVE + tile * 4 + direction)
        add_feature(row, _DELAY + min(turns[index].delay, BANDS - 1))
        held = slot.choice if slot.stage == ANSWERED else 4 + kind
        arrival = JUNCTION_INDEX[junction] * 4 + END_HEADING[tile, direction]
        add_feature(row, _HELD + arrival * 6 + held)
        for ghost in game.ghosts:
            ahead = min(STEPS[tile, direction, occupied(ghost)], 23)
            coming = STEPS[ghost.tile, ghost.direction, tile] <= ahead + 1
            add_feature(row, _AHEAD + ((kind * 4 + ghost.state) * 24 + ahead) * 2 + coming)
        for later in range(4):
            for earlier in range(later):
                _pair_features(game, later, earlier, row)
        values[index] = network_output(weights, row, hidden)
    return values


@inner
def _pair_features(game: GameState, index: int, other: int, features: Array) -> None:
    """Ghosts that run together can be eaten together."""
    one, two = game.ghosts[index], game.ghosts[other]
    if one.state == two.state == NORMAL:
        gap = min(
            STEPS[one.tile, one.direction, two.tile], STEPS[two.tile, two.direction, one.tile]
        )
        band = BAND[gap] if one.tile != two.tile else 0
        bound = CORRIDOR_END[one.tile, one.direction] == CORRIDOR_END[two.tile, two.direction]
        add_feature(features, _PAIR + ((index * 4 + other) * BANDS + band) * 2 + bound)
