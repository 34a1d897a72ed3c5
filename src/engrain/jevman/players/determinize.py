"""Determinization: sampling a world that fits a request.

A request hides how far each actor is along its tile, and the two clocks.
"""

from dataclasses import dataclass

import numpy as np

from engrain.jevman.game.jit import compiled, inner
from engrain.jevman.game.maze import (
    EMPTY,
    GATE,
    IS_JUNCTION,
    LEFT,
    NEIGHBOUR,
    OPPOSITE,
    PELLETS,
    POWER_PELLET,
    POWER_TILES,
    STEPS,
    WALL,
)
from engrain.jevman.game.questions import MazeQuestion, pose
from engrain.jevman.game.rules import (
    GHOST_SPEED,
    HOUSE,
    LEAVES_HOUSE_AT,
    NORMAL,
    PACMAN_START,
    SCATTER_SPELLS,
    Actor,
    GameState,
)
from engrain.jevman.protocol.decode import Observation

# Multiples of these, modulo 1, spread evenly and in no step with each other.
_STRIDES = np.sqrt(np.array([2.0, 3, 5, 7, 11, 13])) % 1
_PACMAN, _CLOCK = 4, 5  # The first four are the ghosts'.
_TRIES = 8
_ONE_FRAME_ON = 0.06  # Tiles.


@dataclass(slots=True)
class Determinization:
    game: GameState
    question: MazeQuestion
    """What would have been asked, were this the true world."""
    draws: int


@compiled
def determinize(observation: Observation, world: Determinization) -> None:
    """Sample the next world: if a few tries can find it, one that asks the very same question."""
    for attempt in range(_TRIES):
        world.game = observation.game
        world.draws += 1
        fits = _place_actors(world.game, world.draws, attempt)
        pose(world.game, observation.question.kind, world.question)
        if fits and _agree(world.question, observation.question):
            return


@inner
def _draw(number: int, dimension: int) -> float:
    fraction: float = number * _STRIDES[dimension] % 1
    return fraction


@inner
def _place_actors(game: GameState, number: int, attempt: int) -> bool:
    """Says whether ghosts that must be in step could be placed so."""
    pacman, at_start = game.pacman, _is_start(game)
    offset = _draw(number, _PACMAN) - 0.5
    # Most questions open just as he leaves a junction or eats a power pellet.
    on_power = PELLETS[pacman.tile] == POWER_PELLET and game.fright_left > 0
    if (IS_JUNCTION[pacman.tile] or on_power) and attempt < _TRIES // 2:
        offset = _ONE_FRAME_ON
    _shift(pacman, 0.0 if at_start else offset)

    fits, in_step, last_out = True, _are_in_step(game), 0
    for index in range(4):
        if game.ghosts[index].state != HOUSE:
            offset = _draw(number, 0 if in_step else index) - 0.5
            fits &= _shift(game.ghosts[index], 0.0 if at_start else offset) or not in_step
            last_out = index
    _set_clocks(game, last_out, _draw(number, _CLOCK))
    return fits


@inner
def _is_start(game: GameState) -> bool:
    untouched = game.pacman.tile == PACMAN_START and game.ghosts[0].tile == GATE
    return untouched and game.ghosts[1].state == HOUSE


@inner
def _are_in_step(game: GameState) -> bool:
    """Ghosts come out on whole seconds and keep one pace, until a power pellet upsets them."""
    all_power = True
    for tile in POWER_TILES:
        all_power &= game.pellets[tile] != EMPTY
    return all_power or (game.ghosts[3].state == HOUSE and game.fright_left == 0)


@inner
def _shift(actor: Actor, offset: float) -> bool:
    """Move an actor up to half a tile on or back. If a wall forbids it, go the other way."""
    behind = NEIGHBOUR[actor.tile, OPPOSITE[actor.direction]]
    possible = (behind if offset < 0 else NEIGHBOUR[actor.tile, actor.direction]) != WALL
    if not possible:
        offset += 0.5 if offset < 0 else -0.5
    if offset < 0:
        actor.tile = behind
    actor.progress = offset % 1
    return bool(possible)


@inner
def _set_clocks(game: GameState, last_out: int, draw: float) -> None:
    if last_out < 3:  # A life has just begun, and the last ghost out shows how long ago.
        ghost = game.ghosts[last_out]
        walked = ghost.progress + (0 if ghost.tile == GATE else STEPS[GATE, LEFT, ghost.tile])
        seconds = LEAVES_HOUSE_AT[last_out] + walked / GHOST_SPEED[NORMAL]
        game.life_clock = game.mode_clock = min(seconds, LEAVES_HOUSE_AT[last_out + 1] - 0.1)
    if game.chasing or last_out == 3:
        first, second = SCATTER_SPELLS[0], SCATTER_SPELLS[1]
        start, end = (first[1], second[0]) if game.chasing else second
        game.mode_clock = start + draw * (end - start)


@inner
def _agree(posed: MazeQuestion, seen: MazeQuestion) -> bool:
    """The steps to go reveal Pac-Man's base tile, and "coming toward you" a ghost's."""
    same = posed.count == seen.count and (posed.threats > 0 or posed.tile == seen.tile)
    for index in range(posed.count):
        ours, theirs = posed.options[index], seen.options[index]
        same &= ours.approaching == theirs.approaching and ours.ghost == theirs.ghost
        same &= theirs.my_steps in (0, ours.my_steps)
    return same
