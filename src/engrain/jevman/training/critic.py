"""The critic that coaches the text player. It sees the whole game, and is not needed to play."""

import numpy as np

from engrain.jevman.game.jit import Array, compiled, inner
from engrain.jevman.game.maze import CORRIDOR_END, END_HEADING, STEPS, TILES
from engrain.jevman.game.questions import JUNCTION
from engrain.jevman.game.rules import NORMAL, Game, occupied
from engrain.jevman.game.scheduler import ANSWERED, Match
from engrain.jevman.players.value_network import (
    BAND,
    BANDS,
    JUNCTION_INDEX,
    OUTPUT,
    add_fact,
    describe,
    network_output,
)
from engrain.jevman.training.vector_env import Turn

# It knows what the planner's network knows, where Pac-Man is in his corridor, how the ghosts are
# bunched, and how late the answers come.
_JUNCTIONS = int(JUNCTION_INDEX.max()) + 1
_MOVE = OUTPUT + 1
_HELD = _MOVE + TILES * 4
_AHEAD = _HELD + _JUNCTIONS * 4 * 6
_PAIR = _AHEAD + 2 * 4 * 24 * 2
_DELAY = _PAIR + 4 * 4 * BANDS * 2
CRITIC_SHAPE = _DELAY + BANDS, 128


@compiled
def appraise(matches: list[Match], turns: list[Turn], weights: Array, facts: Array) -> Array:
    """Each game's value in UNITs. Its facts are left in `facts`, to learn from."""
    values, hidden = np.zeros(len(matches)), np.zeros(weights.shape[1], np.float32)
    for index, match in enumerate(matches):
        game, kind, row = match.game, turns[index].question.kind, facts[index]
        tile, direction = game.pacman.tile, game.pacman.direction
        junction, slot = CORRIDOR_END[tile, direction], match.slots[JUNCTION]
        describe(game, junction, row)
        add_fact(row, _MOVE + tile * 4 + direction)
        add_fact(row, _DELAY + min(turns[index].delay, BANDS - 1))
        held = slot.choice if slot.stage == ANSWERED else 4 + kind
        arrival = JUNCTION_INDEX[junction] * 4 + END_HEADING[tile, direction]
        add_fact(row, _HELD + arrival * 6 + held)
        for ghost in game.ghosts:
            ahead = min(STEPS[tile, direction, occupied(ghost)], 23)
            coming = STEPS[ghost.tile, ghost.direction, tile] <= ahead + 1
            add_fact(row, _AHEAD + ((kind * 4 + ghost.state) * 24 + ahead) * 2 + coming)
        for later in range(4):
            for earlier in range(later):
                _describe_pair(game, later, earlier, row)
        values[index] = network_output(weights, row, hidden)
    return values


@inner
def _describe_pair(game: Game, index: int, other: int, facts: Array) -> None:
    """Ghosts that run together can be eaten together."""
    one, two = game.ghosts[index], game.ghosts[other]
    if one.state == two.state == NORMAL:
        gap = min(
            STEPS[one.tile, one.direction, two.tile], STEPS[two.tile, two.direction, one.tile]
        )
        band = BAND[gap] if one.tile != two.tile else 0
        bound = CORRIDOR_END[one.tile, one.direction] == CORRIDOR_END[two.tile, two.direction]
        add_fact(facts, _PAIR + ((index * 4 + other) * BANDS + band) * 2 + bound)
