"""The two questions that Pac-Man is asked, the facts about each option, and the greedy rule."""

import math
from dataclasses import dataclass
from functools import cache
from typing import Annotated

from engrain.jevman.game.jit import inner
from engrain.jevman.game.maze import (
    CORRIDOR_END,
    CORRIDOR_LENGTH,
    DIRECTIONS,
    DISTANCE,
    EMPTY,
    END_HEADING,
    FAR,
    FRUIT_TILE,
    IN_CORRIDOR,
    NEIGHBOUR,
    OPPOSITE,
    PLACES,
    POWER_TILES,
    STEPS,
    THREATENS,
    TILES,
    WALL,
)
from engrain.jevman.game.rules import FRIGHTENED, GHOSTS, NORMAL, PLAYING, GameState, occupied

NAMES = ("pacman_escape", "pacman")
ESCAPE, JUNCTION = range(2)  # The order in which they are opened.
CLOSED = 0  # The key of a question that is not open.
NONE = -1
NEARBY_STEPS = 8


@dataclass(slots=True)
class Option:
    """The facts about one direction. Distances are in steps, and FAR where undefined."""

    direction: int
    pellet: int
    corridor_pellets: int
    power: int
    ghost: int
    """The distance to the nearest dangerous ghost."""
    approaching: bool
    nearby: int
    blockers: int
    """A bit for each dangerous ghost in the corridor."""
    my_steps: int
    """Pac-Man's distance to the junction at the corridor's end."""
    rival: int
    """The dangerous ghost that is nearest to that junction."""
    rival_steps: int
    prey: int
    """The distance to the nearest frightened ghost."""
    each_prey: Annotated[list[int], 4]
    fruit: int


@dataclass(slots=True)
class MazeQuestion:
    key: int
    kind: int
    tile: int
    heading: int
    lead: int
    """Pac-Man's distance to `tile`."""
    threats: int
    """A bit for each ghost that prompted an escape question."""
    has_fruit: bool
    fruit_route: int
    """The direction that is best for the fruit, or NONE."""
    count: int
    options: Annotated[list[Option], 4]


@inner
def open_key(game: GameState, kind: int) -> int:
    """The number that identifies the open question of this kind, or CLOSED."""
    pacman = game.pacman
    if kind == JUNCTION:
        tile, detail, _ = _next_junction(game)
    else:
        tile, detail = CORRIDOR_END[pacman.tile, pacman.direction], _threats(game)
        if not detail:
            return CLOSED
    return (((pacman.epoch * TILES + tile) * 16 + detail) * 2 + (game.fright_left > 0)) * 2 + kind


@cache
def key_text(key: int) -> str:
    """A key as recordings spell it."""
    key, kind = divmod(key, 2)
    key, hunting = divmod(key, 2)
    key, detail = divmod(key, 16)
    epoch, tile = divmod(key, TILES)
    (x, y), mood = PLACES[tile], "hunt" if hunting else "eat"
    if kind == JUNCTION:
        return f"pacman@{x},{y}>{DIRECTIONS[detail]}#{epoch}:{mood}"
    return f"pacman~{x},{y}#{epoch}:{mood}:{'+'.join(ghosts_in(detail))}"


def ghosts_in(bits: int) -> list[str]:
    return [name for index, name in enumerate(GHOSTS) if bits >> index & 1]


@inner
def _next_junction(game: GameState) -> tuple[int, int, int]:
    """Its tile, Pac-Man's heading when he gets there, and his distance from it."""
    tile, direction = game.pacman.tile, game.pacman.direction
    if game.waiting:
        return tile, direction, 0
    move = tile, direction
    return CORRIDOR_END[move], END_HEADING[move], CORRIDOR_LENGTH[move]


@inner
def _threats(game: GameState) -> int:
    pacman = game.pacman
    can_turn = pacman.progress > 0 or NEIGHBOUR[pacman.tile, OPPOSITE[pacman.direction]] != WALL
    if game.status != PLAYING or game.waiting or not can_turn:
        return 0
    threats = 0
    for index in range(4):
        ghost = game.ghosts[index]
        if THREATENS[pacman.tile, pacman.direction, occupied(ghost)] and ghost.state == NORMAL:
            threats |= 1 << index
    return threats


@inner
def pose(game: GameState, kind: int, question: MazeQuestion) -> None:
    """Fill in `question` as it stands now."""
    pacman = game.pacman
    question.key, question.kind, question.count = open_key(game, kind), kind, 0
    if kind == JUNCTION:
        question.tile, question.heading, question.lead = _next_junction(game)
        question.threats = 0
    else:
        question.tile, question.heading, question.lead = pacman.tile, pacman.direction, 0
        question.threats = _threats(game)
    for place in range(4 if kind == JUNCTION else 2):
        origin, direction = question.tile, place
        if kind == ESCAPE:
            direction = OPPOSITE[question.heading] if place else question.heading
            if place and pacman.progress > 0:  # The way back starts on the tile he is leaving.
                origin = NEIGHBOUR[origin, question.heading]
        if NEIGHBOUR[origin, direction] != WALL:
            option = question.options[question.count]
            option.direction = direction
            option.my_steps = question.lead + CORRIDOR_LENGTH[origin, direction]
            _survey_food(game, origin, option)
            _survey_ghosts(game, origin, option)
            question.count += 1
    question.has_fruit = game.fruit_left > 0
    question.fruit_route = fruit_route(game, question)


@inner
def _survey_food(game: GameState, origin: int, option: Option) -> None:
    steps, corridor = STEPS[origin, option.direction], IN_CORRIDOR[origin, option.direction]
    nearest, count = FAR, 0
    for tile in range(TILES):
        full = game.pellets[tile] != EMPTY
        nearest = min(nearest, steps[tile] | FAR * (not full))  # No branch, so it vectorises.
        count += full & corridor[tile]
    option.pellet, option.corridor_pellets, option.power = nearest, count, FAR
    for power in POWER_TILES:
        if game.pellets[power] != EMPTY:
            option.power = min(option.power, steps[power])
    option.fruit = steps[FRUIT_TILE] if game.fruit_left > 0 else FAR


@inner
def _survey_ghosts(game: GameState, origin: int, option: Option) -> None:
    move = origin, option.direction
    option.ghost = option.rival_steps = option.prey = FAR
    option.nearby = option.blockers = option.rival = 0
    option.approaching = False
    for index in range(4):
        ghost = game.ghosts[index]
        tile = occupied(ghost)
        steps = STEPS[origin, option.direction, tile]
        option.each_prey[index] = steps if ghost.state == FRIGHTENED else FAR
        option.prey = min(option.prey, option.each_prey[index])
        if ghost.state != NORMAL:
            continue
        if steps < option.ghost:
            ahead = NEIGHBOUR[ghost.tile, ghost.direction]
            option.ghost = steps
            option.approaching = DISTANCE[ahead, origin] < DISTANCE[ghost.tile, origin]
        option.nearby += steps <= NEARBY_STEPS
        option.blockers |= IN_CORRIDOR[origin, option.direction, tile] << index
        if DISTANCE[tile, CORRIDOR_END[move]] < option.rival_steps:
            option.rival, option.rival_steps = index, DISTANCE[tile, CORRIDOR_END[move]]


@inner
def is_trap(option: Option) -> bool:
    return option.rival_steps <= option.my_steps


@inner
def _is_safe(option: Option) -> bool:
    return option.blockers == 0 and not is_trap(option) and option.ghost > 2


@inner
def _hunt_reach(game: GameState, question: MazeQuestion) -> int:
    return math.floor(game.fright_left * 7) - question.lead


@inner
def fruit_route(game: GameState, question: MazeQuestion) -> int:
    """The safe direction that reaches the fruit soonest and in time, or NONE."""
    reach = _hunt_reach(game, question)
    route, least = NONE, math.floor(game.fruit_left * 7) - question.lead + 1
    for index in range(question.count):
        option = question.options[index]
        usable = game.fruit_left > 0 and option.fruit < least and _is_safe(option)
        for ghost in range(4):  # A ghost on the way may have recovered by then.
            usable = usable and not reach < option.each_prey[ghost] <= option.fruit
        if usable:
            route, least = option.direction, option.fruit
    return route


@inner
def greedy_choice(game: GameState, question: MazeQuestion) -> int:
    """The benchmark's own fallback: prey in reach, else the fruit, else the nearest pellet."""
    any_safe = False
    for index in range(question.count):
        any_safe |= _is_safe(question.options[index])
    hunt, nearest_prey = NONE, _hunt_reach(game, question) + 1
    graze, nearest_pellet = NONE, FAR + 1
    for index in range(question.count):
        option = question.options[index]
        if any_safe and not _is_safe(option):
            continue
        if option.prey < nearest_prey:
            hunt, nearest_prey = option.direction, option.prey
        if option.pellet < nearest_pellet:
            graze, nearest_pellet = option.direction, option.pellet
    if hunt != NONE:
        return hunt
    route = fruit_route(game, question)
    return route if route != NONE else graze
