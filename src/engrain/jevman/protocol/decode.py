"""Reading a request back, for the players that have no learned parser."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from engrain import decision
from engrain.jevman.game.jit import live
from engrain.jevman.game.maze import (
    CORRIDOR_LENGTH,
    DIRECTIONS,
    EMPTY,
    FAR,
    NEIGHBOUR,
    ONWARD,
    OPPOSITE,
    PELLET,
    PELLETS,
    POWER_PELLET,
    TILE_AT,
    WALL,
)
from engrain.jevman.game.questions import ESCAPE, JUNCTION, NONE, MazeQuestion, Option
from engrain.jevman.game.rules import (
    EATEN,
    FRIGHTENED,
    FRUIT_SECONDS,
    GHOST_STATES,
    GHOSTS,
    HOUSE,
    LIVES,
    NORMAL,
    PLAYING,
    Actor,
    GameState,
    fright_seconds,
)
from engrain.jevman.protocol.encode import CELL

_JUNCTION = re.compile(r"You are approaching junction \((\d\d?),(\d\d?)\) heading (\w+)\.")
_FACTS = re.compile(
    r"way to the \w+ \((?P<fruit>\d{1,3}) step"
    r"|nearest pellet (?P<pellet>\d{1,3})"
    r"|(?P<corridor_pellets>\d{1,3}) pellets? in"
    r"|dangerous ghost (?P<ghost>\d{1,3})"
    r"|(?P<nearby>\d) dangerous ghosts"
    r"|can reach the next junction in (?P<rival_steps>\d{1,3})"
    r"|(?:you need|you reach the next junction in) (?P<my_steps>\d{1,3})"
    r"|(?P<margin>\d{1,3}) steps? before"
    r"|power pellet (?P<power>\d{1,3})"
    r"|frightened ghost (?P<prey>\d{1,3})"
)
_PELLET_OF_MARK = np.zeros(256, np.uint8)
_PELLET_OF_MARK[[ord("."), ord("o")]] = PELLET, POWER_PELLET


@dataclass(slots=True)
class Observation:
    """All that a request shows. Actors stand on their nearest tiles, and unseen clocks are 0."""

    game: GameState
    question: MazeQuestion


def is_about_the_maze(question: decision.Question) -> bool:
    """False for the benchmark's warm-up."""
    return all(option in DIRECTIONS for option in question.options)


def read_options(question: decision.Question) -> list[Option]:
    """The facts in each description. `my_steps` is 0 where it is not told; ghosts go unnamed."""
    assert isinstance(question, decision.Choice)
    return [
        _read_option(name, decision.content_text(text)) for name, text in question.criteria.items()
    ]


def _read_option(name: str, text: str) -> Option:
    told = {match.lastgroup: int(match[match.lastindex or 0]) for match in _FACTS.finditer(text)}
    my_steps = told.get("my_steps", 0)
    return Option(
        direction=DIRECTIONS.index(name),
        pellet=told.get("pellet", FAR),
        corridor_pellets=told.get("corridor_pellets", 0),
        power=told.get("power", FAR),
        ghost=told.get("ghost", FAR),
        approaching="coming toward you" in text,
        nearby=told.get("nearby", 0),
        blockers=int("DANGER" in text),
        my_steps=my_steps,
        rival=0,
        rival_steps=my_steps + told["margin"] if "margin" in told else told.get("rival_steps", FAR),
        prey=told.get("prey", FAR),
        each_prey=[FAR] * 4,
        fruit=told.get("fruit", FAR),
    )


def read_request(state: Any, question: decision.Question) -> Observation:
    """A request as a record for compiled code, which checks no index: so all is checked here."""
    try:
        game = _read_game(state)
        return live(Observation, Observation(game, _read_question(game, question)))
    except (LookupError, TypeError, ValueError, OverflowError) as error:
        problem = f"{error} is missing or unknown" if isinstance(error, KeyError) else str(error)
        raise decision.Unanswerable(f"This is not a Jevman request: {problem}.") from None


def _read_game(state: Any) -> GameState:
    level = int(_within(state, "level", 1, 1000))
    pacman = _read_actor(state["pacman"], NORMAL)
    ghosts = [
        _read_actor(ghost, GHOST_STATES.index(ghost["state"]))
        for ghost in (state["ghosts"][name] for name in GHOSTS)
    ]
    fright_left = _within(state, "frightened_seconds_left", 0, fright_seconds(level))
    states = [ghost.state for ghost in ghosts]
    if FRIGHTENED in states:  # The last instants of a fright are rounded to 0.
        fright_left = max(fright_left, 0.03)
    fruit = state["fruit"]
    fruit_left = max(_within(fruit, "seconds_left", 0, FRUIT_SECONDS), 0.03) if fruit else 0.0
    pellets = _read_pellets(state, ghosts, pacman)
    return GameState(
        pacman=pacman,
        ghosts=ghosts,
        chasing=state["mode"] == "chase",
        status=PLAYING,
        fright_left=fright_left,
        fruit_left=fruit_left,
        chain=states.count(EATEN) + states.count(NORMAL) if FRIGHTENED in states else 0,
        lives=int(_within(state, "lives", 0, LIVES)),
        level=level,
        pellets_left=int(np.count_nonzero(pellets)),
        pellets=pellets,
    )


def _within(source: Any, key: str, low: float, high: float) -> float:
    if not low <= source[key] <= high:
        raise ValueError(f"`{key}` is not from {low} to {high}")
    return float(source[key])


def _read_actor(source: Any, state: int) -> Actor:
    tile, direction = TILE_AT[source["x"], source["y"]], DIRECTIONS.index(source["dir"])
    on_a_track = NEIGHBOUR[tile, direction] != WALL or NEIGHBOUR[tile, OPPOSITE[direction]] != WALL
    if state != HOUSE and not on_a_track:
        raise ValueError(f"nobody can go {source['dir']} at ({source['x']},{source['y']})")
    return Actor(tile, direction, progress=0, heading=direction, epoch=0, state=state)


def _read_pellets(state: Any, ghosts: list[Actor], pacman: Actor) -> Any:
    """Letters hide pellets. The count says how many, and they are likeliest beside others."""
    cells = np.frombuffer("".join(state["maze"]).encode(), np.uint8)
    pellets = _PELLET_OF_MARK[cells[CELL]]
    hidden = int(state["pellets_left"]) - int(np.count_nonzero(pellets))
    covered = {actor.tile for actor in (*ghosts, pacman) if PELLETS[actor.tile] != EMPTY}

    def likelihood(tile: int) -> tuple[int, int]:
        beside = sum(pellets[other] != EMPTY for other in NEIGHBOUR[tile] if other != WALL)
        return (0 if tile == pacman.tile else beside + 1), tile

    for tile in sorted(covered, key=likelihood, reverse=True)[: max(hidden, 0)]:
        pellets[tile] = PELLETS[tile]
    return pellets


def _read_question(game: GameState, question: decision.Question) -> MazeQuestion:
    options = read_options(question)
    kind, tile, heading = ESCAPE, game.pacman.tile, game.pacman.direction
    if closing := _JUNCTION.search(decision.content_text(question.instructions)):
        kind, tile = JUNCTION, TILE_AT[int(closing[1]), int(closing[2])]
        heading = DIRECTIONS.index(closing[3])
    exits = np.flatnonzero(NEIGHBOUR[tile] != WALL) if closing else [heading, OPPOSITE[heading]]
    if [option.direction for option in options] != list(exits):
        raise ValueError("the options are not the exits of the place that it asks about")
    return MazeQuestion(
        key=0,
        kind=kind,
        tile=tile,
        heading=heading,
        lead=_lead(game.pacman, tile) if kind == JUNCTION else 0,
        threats=0,
        has_fruit=game.fruit_left > 0,
        fruit_route=NONE,
        count=len(options),
        options=(options * 4)[:4],
    )


def _lead(pacman: Actor, junction: int) -> int:
    """His steps to the junction, give or take the half tile that the request rounds away."""
    tile, direction = pacman.tile, pacman.direction
    if tile != junction and NEIGHBOUR[tile, direction] == WALL:  # He is about to round a bend.
        return 1 + int(CORRIDOR_LENGTH[tile, ONWARD[tile, direction]])
    return 1 if tile == junction else int(CORRIDOR_LENGTH[tile, direction])
