"""The maze, and every distance that the rules ask for as a table.

A tile is an index into `X` and `Y`. The walkable tiles come first, then the three seats in the
ghost house, from which no walk leads.
"""

import numpy as np

from engrain.jevman.game.jit import Array

LAYOUT = (
    "############################",
    "#............##............#",
    "#.####.#####.##.#####.####.#",
    "#o####.#####.##.#####.####o#",
    "#.####.#####.##.#####.####.#",
    "#..........................#",
    "#.####.##.########.##.####.#",
    "#.####.##.########.##.####.#",
    "#......##....##....##......#",
    "######.##### ## #####.######",
    "######.##### ## #####.######",
    "######.##          ##.######",
    "######.## ###--### ##.######",
    "######.## ######## ##.######",
    "      .   ########   .      ",
    "######.## ######## ##.######",
    "######.## ######## ##.######",
    "######.##          ##.######",
    "######.## ######## ##.######",
    "######.## ######## ##.######",
    "#............##............#",
    "#.####.#####.##.#####.####.#",
    "#.####.#####.##.#####.####.#",
    "#o..##.......  .......##..o#",
    "###.##.##.########.##.##.###",
    "###.##.##.########.##.##.###",
    "#......##....##....##......#",
    "#.##########.##.##########.#",
    "#.##########.##.##########.#",
    "#..........................#",
    "############################",
)
WIDTH, HEIGHT = len(LAYOUT[0]), len(LAYOUT)

# Every tie in the game goes to the earliest direction in this order.
DIRECTIONS = ("up", "left", "down", "right")
UP, LEFT, DOWN, RIGHT = range(4)
DX, DY = np.array([0, -1, 0, 1]), np.array([-1, 0, 1, 0])
OPPOSITE = np.array([DOWN, RIGHT, UP, LEFT])

WALL = -1
FAR = 255  # A distance that is undefined. It loses every search for the nearest.
EMPTY, PELLET, POWER_PELLET = range(3)

_FLOOR = [(x, y) for y, row in enumerate(LAYOUT) for x, mark in enumerate(row) if mark in " .o"]
PLACES = (*_FLOOR, (13, 14), (11, 14), (15, 14))
TILE_AT = {place: tile for tile, place in enumerate(PLACES)}
WALKABLE, TILES = len(_FLOOR), len(PLACES)
X, Y = np.array([x for x, _ in PLACES]), np.array([y for _, y in PLACES])

GATE, FRUIT_TILE = TILE_AT[13, 11], TILE_AT[13, 17]
PELLETS = np.array([max(EMPTY, " .o".find(LAYOUT[y][x])) for x, y in PLACES], np.uint8)
PELLET_COUNT = int(np.count_nonzero(PELLETS))
POWER_TILES = np.flatnonzero(PELLETS == POWER_PELLET)


def _neighbours() -> Array:
    table = np.full((TILES, 4), WALL)
    for tile, (x, y) in enumerate(_FLOOR):
        for direction in range(4):
            place = (x + DX[direction]) % WIDTH, y + DY[direction]
            table[tile, direction] = TILE_AT.get(place, WALL)
    return table


NEIGHBOUR = _neighbours()
"""[tile, direction]: the next tile, or WALL."""

IS_JUNCTION = (NEIGHBOUR != WALL).sum(axis=1) >= 3
JUNCTIONS = np.flatnonzero(IS_JUNCTION)

_MOVES = [(tile, direction) for tile, direction in np.argwhere(NEIGHBOUR != WALL).tolist()]


def _bends() -> Array:
    table = np.zeros((TILES, 4), np.int64)
    for tile, direction in _MOVES:
        for heading in range(4):
            if direction != OPPOSITE[heading]:
                table[tile, heading] = direction
    return table


ONWARD = _bends()
"""[tile, heading]: the exit that is not the way back, for a tile that is no junction."""


def _corridors() -> tuple[Array, Array, Array, Array]:
    tiles = np.zeros((TILES, 4, TILES), np.bool_)
    length, end, heading = np.zeros((3, TILES, 4), np.int64)
    for move in _MOVES:
        tile, direction = NEIGHBOUR[move], move[1]
        while not IS_JUNCTION[tile]:
            tiles[move][tile] = True
            direction = ONWARD[tile, direction]
            tile = NEIGHBOUR[tile, direction]
        tiles[move][tile] = True
        length[move], end[move], heading[move] = tiles[move].sum(), tile, direction
    return tiles, length, end, heading


IN_CORRIDOR, CORRIDOR_LENGTH, CORRIDOR_END, END_HEADING = _corridors()
"""[tile, direction]: the walk that starts with this step and ends on the first junction."""


def _walks(starts: Array, avoided: Array) -> Array:
    """[walk, tile]: the fewest steps from each start that never enter its avoided tile."""
    walks = np.arange(len(starts))
    steps = np.full((TILES + 1, len(starts)), FAR, np.uint8)  # The last row stands for WALL.
    frontier, unseen = np.zeros(steps.shape, np.bool_), np.ones(steps.shape, np.bool_)
    frontier[starts, walks], unseen[avoided, walks] = True, False
    for count in range(FAR):
        steps[frontier] = count
        unseen &= ~frontier
        frontier[:TILES] = frontier[NEIGHBOUR].any(axis=1) & unseen[:TILES]
        if not frontier.any():
            break
    return np.ascontiguousarray(steps[:TILES].T)


DISTANCE = _walks(np.arange(TILES), np.full(TILES, WALL))
"""[from, to]: the shortest walk."""


def _routes() -> tuple[Array, Array]:
    origins, directions = np.array(_MOVES).T
    moves = origins, directions
    steps = np.full((TILES, 4, TILES), FAR, np.uint8)
    steps[moves] = np.minimum(_walks(NEIGHBOUR[moves], origins), FAR - 1) + 1
    threatens = np.zeros((TILES, 4, TILES), np.bool_)
    threatens[moves] = _walks(CORRIDOR_END[moves], origins) <= CORRIDOR_LENGTH[moves][:, None]
    return steps, threatens


STEPS, THREATENS = _routes()
"""[tile, direction, other]: the shortest walk to `other` that starts with this step and never
returns to `tile`; and whether a ghost on `other` can reach the corridor's end in time to block it.
"""


def _snap(x: int, y: int) -> int:
    for radius in range(WIDTH):
        for dx in range(-radius, radius + 1):
            for dy in (radius - abs(dx), abs(dx) - radius):
                if TILE_AT.get((x + dx, y + dy), TILES) < WALKABLE:
                    return TILE_AT[x + dx, y + dy]
    raise AssertionError("the maze has no floor")


SNAP = np.array([[_snap(x, y) for y in range(HEIGHT)] for x in range(WIDTH)])
"""[x, y]: the walkable tile that stands in for a place inside a wall."""

HOMEWARD = np.where(NEIGHBOUR == WALL, FAR, DISTANCE[NEIGHBOUR, GATE]).argmin(axis=1)
"""[tile]: the way that an eaten ghost takes to the gate."""
