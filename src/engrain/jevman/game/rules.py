"""The rules of the game, once: the arena, the trainers and the planner all run these functions.

A tick is `run_clocks`, `move_pacman`, `move_ghosts`, `collide`. Whoever steers Pac-Man calls
`turn` and `turn_back` in between. Floats are combined in upstream's order, to match to the bit.
"""

from dataclasses import dataclass
from typing import Annotated

import numpy as np

from engrain.jevman.game.jit import inner
from engrain.jevman.game.maze import (
    DISTANCE,
    DX,
    DY,
    EMPTY,
    FRUIT_TILE,
    GATE,
    HEIGHT,
    HOMEWARD,
    IS_JUNCTION,
    LEFT,
    NEIGHBOUR,
    ONWARD,
    OPPOSITE,
    PELLET_COUNT,
    PELLETS,
    POWER_PELLET,
    SNAP,
    STEPS,
    TILE_AT,
    TILES,
    UP,
    WALL,
    WIDTH,
    X,
    Y,
)

GHOSTS = ("blinky", "pinky", "inky", "clyde")
BLINKY, PINKY, INKY, CLYDE = range(4)
GHOST_STATES = ("house", "normal", "frightened", "eaten")
HOUSE, NORMAL, FRIGHTENED, EATEN = range(4)
STATUSES = ("ready", "playing", "dying", "levelclear", "gameover")
READY, PLAYING, DYING, LEVEL_CLEAR, GAME_OVER = range(5)

PACMAN_START = TILE_AT[13, 23]
GHOST_START = np.array([GATE, TILE_AT[13, 14], TILE_AT[11, 14], TILE_AT[15, 14]])
CORNER = np.array([TILE_AT[26, 1], TILE_AT[1, 1], TILE_AT[26, 29], TILE_AT[1, 29]])
LEAVES_HOUSE_AT = np.array([0.0, 1.0, 4.0, 7.0])

PACMAN_SPEED = 7.5  # Tiles a second.
GHOST_SPEED = np.array([0.0, 7.0, 4.5, 14.0])  # By state.
TOUCH_SQUARED = 0.36
LIVES = 3
SCATTER_SPELLS = ((0.0, 7.0), (27.0, 34.0), (54.0, 59.0), (79.0, 84.0))

FRUITS = ("cherry", "strawberry", "orange", "apple", "melon", "galaxian", "bell", "key")
FRUIT_POINTS = np.array([100, 300, 500, 700, 1000, 2000, 3000, 5000])
FRUIT_AFTER_PELLETS = (70, 170)
FRUIT_SECONDS = 9.5


@dataclass(slots=True)
class Actor:
    tile: int
    """The base tile, which the actor is leaving."""
    direction: int
    progress: float
    """The fraction of the way to the next tile."""
    heading: int
    """The direction in which it arrived on `tile`."""
    epoch: int
    """How often it has been put back or revived."""
    state: int
    """A ghost's state. Pac-Man has none."""


@dataclass(slots=True)
class GameState:
    """The defaults are all zero, like a fresh record's. `start_game` sets up a game."""

    pacman: Actor
    ghosts: Annotated[list[Actor], 4]
    pellets: Annotated[list[np.uint8], TILES]
    waiting: bool = False
    """Pac-Man stands on a junction and needs a direction."""
    chasing: bool = False
    status: int = 0
    pause_left: float = 0.0
    mode_clock: float = 0.0
    life_clock: float = 0.0
    fright_left: float = 0.0
    fruit_left: float = 0.0
    """Seconds until the fruit goes; 0 if there is none."""
    chain: int = 0
    """Ghosts eaten since the last power pellet."""
    score: int = 0
    lives: int = 0
    level: int = 0
    pellets_left: int = 0
    fruits_spawned: int = 0
    ghosts_eaten: int = 0
    fruits_eaten: int = 0


@inner
def start_game(game: GameState, level: int) -> None:
    game.score = game.ghosts_eaten = game.fruits_eaten = game.fruits_spawned = 0
    game.lives = LIVES
    _start_level(game, level)


@inner
def _start_level(game: GameState, level: int) -> None:
    game.level = level
    for tile in range(TILES):
        game.pellets[tile] = PELLETS[tile]
    game.pellets_left = PELLET_COUNT
    game.fruit_left = 0.0
    _reset(game)


@inner
def _reset(game: GameState) -> None:
    _place(game.pacman, PACMAN_START, LEFT, NORMAL)
    for index in range(4):
        outside = index == BLINKY
        direction, state = (LEFT, NORMAL) if outside else (UP, HOUSE)
        _place(game.ghosts[index], GHOST_START[index], direction, state)
    game.status, game.pause_left = READY, 1.5
    game.waiting = game.chasing = False
    game.mode_clock = game.life_clock = game.fright_left = 0.0
    game.chain = 0


@inner
def _place(actor: Actor, tile: int, direction: int, state: int) -> None:
    actor.tile, actor.direction, actor.state = tile, direction, state
    actor.progress = 0.0
    actor.epoch += 1


@inner
def end_pause(game: GameState) -> None:
    if game.status == READY:
        game.status = PLAYING
    elif game.status == LEVEL_CLEAR:
        _start_level(game, game.level + 1)
    elif game.status == DYING:
        game.lives -= 1
        if game.lives == 0:
            game.status = GAME_OVER
        else:
            _reset(game)


@inner
def occupied(actor: Actor) -> int:
    """The tile that the actor is nearest to."""
    ahead: int = NEIGHBOUR[actor.tile, actor.direction]
    return ahead if actor.progress >= 0.5 else actor.tile


@inner
def fruit_of(level: int) -> int:
    return level - 1 if level <= 2 else min((level + 1) // 2, len(FRUITS) - 1)


@inner
def fright_seconds(level: int) -> int:
    return max(2, 7 - level)


@inner
def run_clocks(game: GameState, seconds: float) -> None:
    game.life_clock += seconds
    if game.fright_left > 0:
        game.fright_left = max(0.0, game.fright_left - seconds)
        if game.fright_left == 0:
            _change_ghosts(game, FRIGHTENED, NORMAL)
    else:
        game.mode_clock += seconds
        game.chasing = True
        for start, end in SCATTER_SPELLS:
            if start <= game.mode_clock < end:
                game.chasing = False
    game.fruit_left = max(0.0, game.fruit_left - seconds)
    for index in range(4):
        if game.ghosts[index].state == HOUSE and LEAVES_HOUSE_AT[index] <= game.life_clock:
            _place(game.ghosts[index], GATE, LEFT, NORMAL)


@inner
def _change_ghosts(game: GameState, old_state: int, new_state: int) -> None:
    for index in range(4):
        if game.ghosts[index].state == old_state:
            game.ghosts[index].state = new_state


@inner
def _walk(actor: Actor, tiles: float) -> bool:
    """Move on, and say whether the actor has arrived on a new tile."""
    actor.progress += tiles
    if actor.progress < 1:
        return False
    actor.tile = NEIGHBOUR[actor.tile, actor.direction]
    actor.heading = actor.direction
    actor.progress -= 1
    return True


@inner
def move_pacman(game: GameState, seconds: float) -> None:
    """Move and eat. On a junction he is left `waiting`, with the progress he has to spare."""
    pacman = game.pacman
    if _walk(pacman, PACMAN_SPEED * seconds):
        _eat(game, pacman.tile)
        if IS_JUNCTION[pacman.tile]:
            game.waiting = True
        else:
            pacman.direction = ONWARD[pacman.tile, pacman.direction]


@inner
def turn(game: GameState, direction: int) -> None:
    """Send Pac-Man on from the junction where he waits."""
    game.pacman.direction = direction
    game.waiting = False


@inner
def turn_back(game: GameState) -> None:
    """Reverse Pac-Man on the spot."""
    pacman = game.pacman
    if pacman.progress > 0:
        pacman.tile = NEIGHBOUR[pacman.tile, pacman.direction]
        pacman.progress = 1 - pacman.progress
    pacman.direction = OPPOSITE[pacman.direction]


@inner
def _eat(game: GameState, tile: int) -> None:
    pellet = game.pellets[tile]
    if pellet != EMPTY:
        game.pellets[tile] = np.uint8(EMPTY)
        game.pellets_left -= 1
        game.score += 50 if pellet == POWER_PELLET else 10
        if PELLET_COUNT - game.pellets_left in FRUIT_AFTER_PELLETS:
            game.fruit_left = FRUIT_SECONDS
            game.fruits_spawned += 1
    if pellet == POWER_PELLET:
        game.fright_left = fright_seconds(game.level)
        game.chain = 0
        _change_ghosts(game, NORMAL, FRIGHTENED)
    if tile == FRUIT_TILE and game.fruit_left > 0:
        game.score += FRUIT_POINTS[fruit_of(game.level)]
        game.fruit_left = 0.0
        game.fruits_eaten += 1
    if game.pellets_left == 0:
        game.status, game.pause_left = LEVEL_CLEAR, 2.0


@inner
def move_ghosts(game: GameState, seconds: float) -> int:
    """Move the ghosts in order. Returns a bit for each one that chose its way at a junction."""
    choosers = 0
    for index in range(4):
        ghost = game.ghosts[index]
        if not _walk(ghost, GHOST_SPEED[ghost.state] * seconds):
            continue
        if ghost.state == EATEN and ghost.tile == GATE:
            ghost.state = NORMAL
            ghost.epoch += 1
        if ghost.state == EATEN:
            ghost.direction = HOMEWARD[ghost.tile]
        elif IS_JUNCTION[ghost.tile]:
            ghost.direction = _ghost_choice(ghost, _target(game, index))
            choosers |= 1 << index
        else:
            ghost.direction = ONWARD[ghost.tile, ghost.direction]
    return choosers


@inner
def _ghost_choice(ghost: Actor, target: int) -> int:
    """The shortest way to the target, or the longest when frightened, but never the way back."""
    sign = -1 if ghost.state == FRIGHTENED else 1
    choice, least = 0, 1000
    for direction in range(4):
        allowed = NEIGHBOUR[ghost.tile, direction] != WALL and direction != OPPOSITE[ghost.heading]
        cost = sign * STEPS[ghost.tile, direction, target] if allowed else 1000
        if cost < least:
            choice, least = direction, cost
    return choice


@inner
def _target(game: GameState, index: int) -> int:
    ghost, pacman = game.ghosts[index], occupied(game.pacman)
    corner: int = CORNER[index]
    if ghost.state == FRIGHTENED:
        return pacman
    if not game.chasing:
        return corner
    x, y = X[pacman], Y[pacman]
    dx, dy = DX[game.pacman.direction], DY[game.pacman.direction]
    if index == PINKY:
        return _snap(x + 4 * dx, y + 4 * dy)
    if index == INKY:
        blinky = occupied(game.ghosts[BLINKY])
        return _snap(2 * (x + 2 * dx) - X[blinky], 2 * (y + 2 * dy) - Y[blinky])
    if index == CLYDE and DISTANCE[ghost.tile, pacman] <= 8:
        return corner
    return pacman


@inner
def _snap(x: int, y: int) -> int:
    tile: int = SNAP[min(max(x, 0), WIDTH - 1), min(max(y, 0), HEIGHT - 1)]
    return tile


@inner
def position(actor: Actor) -> tuple[float, float]:
    x = X[actor.tile] + actor.progress * DX[actor.direction]
    y = Y[actor.tile] + actor.progress * DY[actor.direction]
    return x, y


@inner
def collide(game: GameState, deadly_squared: float) -> None:
    """Settle who touches whom. The rule is TOUCH_SQUARED; a wary planner passes more."""
    x, y = position(game.pacman)
    for index in range(4):
        ghost = game.ghosts[index]
        ghost_x, ghost_y = position(ghost)
        across = abs(x - ghost_x)
        dx, dy = min(across, WIDTH - across), y - ghost_y
        gap_squared = dx * dx + dy * dy
        if gap_squared < TOUCH_SQUARED and ghost.state == FRIGHTENED:
            game.score += 200 << game.chain
            game.chain += 1
            game.ghosts_eaten += 1
            ghost.state = EATEN
        elif gap_squared < deadly_squared and ghost.state == NORMAL:
            game.status, game.pause_left = DYING, 1.5
            return
