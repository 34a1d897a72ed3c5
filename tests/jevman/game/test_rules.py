"""Rules that recorded games seldom reach."""

import numpy as np
import pytest

from engrain.jevman.game import maze, rules
from engrain.jevman.game.jit import live, record, snapshot
from engrain.jevman.game.maze import LEFT, RIGHT, TILE_AT, UP
from engrain.jevman.game.questions import (
    ESCAPE,
    JUNCTION,
    NONE,
    MazeQuestion,
    key_text,
    open_key,
    pose,
)
from engrain.jevman.game.rules import EATEN, FRIGHTENED, NORMAL, GameState
from engrain.jevman.protocol.encode import write_question, write_state


def playing(level=1):
    game = record(GameState)
    rules.start_game(game, level)
    rules.end_pause(game)
    return game


def put(actor, x, y, direction, progress=0.0, state=NORMAL):
    actor.tile, actor.direction = TILE_AT[x, y], direction
    actor.progress, actor.state = progress, state


def test_four_ghosts_in_a_row_are_worth_3000():
    game = playing()
    for ghost in game.ghosts:
        put(ghost, 13, 23, RIGHT, state=FRIGHTENED)
    rules.collide(game, rules.TOUCH_SQUARED)
    assert game.score == 3000
    assert [ghost.state for ghost in game.ghosts] == [EATEN] * 4


def test_a_ghost_catches_across_the_tunnels_seam():
    game = playing()
    put(game.pacman, 0, 14, LEFT, 0.3)
    put(game.ghosts[0], 27, 14, RIGHT, 0.2)
    rules.collide(game, rules.TOUCH_SQUARED)
    assert game.status == rules.DYING


@pytest.mark.parametrize(
    ("level", "kind", "points", "fright"),
    [
        (1, "cherry", 100, 6),
        (2, "strawberry", 300, 5),
        (4, "orange", 500, 3),
        (5, "apple", 700, 2),
        (8, "melon", 1000, 2),
        (9, "galaxian", 2000, 2),
        (12, "bell", 3000, 2),
        (13, "key", 5000, 2),
        (40, "key", 5000, 2),
    ],
)
def test_each_level_has_its_fruit_and_fright(level, kind, points, fright):
    game = playing(level)
    game.fruit_left = 6.0
    fruit = write_state(snapshot(GameState, game))["fruit"]
    assert fruit == {"kind": kind, "points": points, "x": 13, "y": 17, "seconds_left": 6}
    assert rules.fright_seconds(level) == fright


def test_a_last_pellet_on_the_junction_itself_is_not_reachable():
    game, question = playing(), record(MazeQuestion)
    put(game.pacman, 13, 23, LEFT)
    game.pellets[:] = 0
    game.pellets[TILE_AT[12, 23]] = maze.PELLET
    with np.errstate(over="raise"):
        pose(game, JUNCTION, question)
    criteria = write_question(snapshot(GameState, game), snapshot(MazeQuestion, question), NONE)[
        "criteria"
    ]
    assert list(criteria) == ["up", "left", "right"]
    assert criteria["up"].startswith("Go up: nearest pellet not reachable this way; 0 pellets in")


def test_keys_name_the_junction_and_the_threats():
    game = playing()
    put(game.pacman, 1, 4, UP, 0.5)
    put(game.ghosts[1], 3, 1, LEFT)
    put(game.ghosts[2], 7, 1, RIGHT)
    assert key_text(open_key(game, JUNCTION)) == "pacman@6,1>right#1:eat"
    assert key_text(open_key(game, ESCAPE)) == "pacman~6,1#1:eat:pinky+inky"


def test_a_record_survives_a_trip_through_python():
    game = playing(3)
    copy = live(GameState, snapshot(GameState, game))
    assert write_state(snapshot(GameState, copy)) == write_state(snapshot(GameState, game))
    assert copy.pacman == game.pacman
