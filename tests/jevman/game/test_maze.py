from hypothesis import assume, given
from hypothesis import strategies as st

from engrain.jevman.game import maze

tiles = st.integers(0, maze.WALKABLE - 1)


def walk(start, goal, avoiding=None):
    frontier, seen, steps = {start}, {avoiding}, 0
    while frontier and goal not in frontier:
        seen |= frontier
        frontier = {int(n) for tile in frontier for n in maze.NEIGHBOUR[tile] if n >= 0} - seen
        steps += 1
    return steps if frontier else None


def test_the_maze_has_its_stated_size():
    assert (maze.WALKABLE, len(maze.JUNCTIONS), maze.PELLET_COUNT) == (300, 34, 244)


@given(tiles, st.integers(0, 3), tiles)
def test_tables_equal_a_plain_search(tile, direction, other):
    assume((start := maze.NEIGHBOUR[tile, direction]) != maze.WALL)
    assert maze.DISTANCE[tile, other] == walk(tile, other)
    steps = walk(start, other, avoiding=tile)
    assert maze.STEPS[tile, direction, other] == (maze.FAR if steps is None else steps + 1)
    from_end = walk(maze.CORRIDOR_END[tile, direction], other, avoiding=tile)
    threat = from_end is not None and from_end <= maze.CORRIDOR_LENGTH[tile, direction]
    assert maze.THREATENS[tile, direction, other] == threat
