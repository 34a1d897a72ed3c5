"""The benchmark's requests, written from a game. All but the advice is protocol, to the letter."""

import math
from typing import Any

import numpy as np

from engrain.jevman.game.maze import (
    DIRECTIONS,
    FAR,
    FRUIT_TILE,
    LAYOUT,
    OPPOSITE,
    PLACES,
    WALKABLE,
    WIDTH,
    X,
    Y,
)
from engrain.jevman.game.questions import (
    ESCAPE,
    NEARBY_STEPS,
    NONE,
    MazeQuestion,
    Option,
    ghosts_in,
    is_trap,
)
from engrain.jevman.game.rules import (
    EATEN,
    FRIGHTENED,
    FRUIT_POINTS,
    FRUITS,
    GHOST_STATES,
    GHOSTS,
    HOUSE,
    Actor,
    GameState,
    fruit_of,
    occupied,
)

Json = dict[str, Any]

WARM_UP: Json = {
    "state": {"note": "warm-up"},
    "questions": {
        "warmup": {
            "type": "choice",
            "instructions": "Pick one.",
            "criteria": {"a": "Option A", "b": "Option B"},
        }
    },
}

# Upstream has advice of its own in these places. No player of ours reads either version.
_LEGEND = (
    "P is you. B, K, I and C are the ghosts Blinky, Pinky, Inky and Clyde: in small letters you "
    "can eat them, and e is one already eaten. Food is . (pellet), o (power pellet) and F (fruit). "
    "You cannot cross # or -."
)
_ADVICE_TO_EAT = (
    "Steer Pac-Man to a high score. A level ends when its pellets are gone, and a ghost that "
    "catches you takes a life, so treat DANGER and TRAP routes as a last resort. After a power "
    "pellet you can eat the ghosts for a few seconds."
)
_ADVICE_TO_HUNT = (
    "Steer Pac-Man to a high score. The frightened ghosts stay edible for {seconds} s, and each "
    "one pays double the last, from 200. The others still take a life."
)
_ADVICE_ON_FRUIT = "The route tagged FRUIT gets you {points} bonus points before they vanish."

_GHOST_LETTERS = "BKIC"
_MAZE = np.frombuffer("".join(LAYOUT).encode(), np.uint8)
_MARKS = np.frombuffer(b" .o", np.uint8)
CELL = Y * WIDTH + X
"""[tile]: its place in the maze's rows, joined."""


def write_state(game: GameState) -> Json:
    fruit = None
    if game.fruit_left > 0:
        kind, points = _fruit(game)
        x, y = PLACES[FRUIT_TILE]
        seconds = _round1(game.fruit_left)
        fruit = {"kind": kind, "points": points, "x": x, "y": y, "seconds_left": seconds}
    return {
        "maze": _draw(game),
        "legend": _LEGEND,
        "mode": "chase" if game.chasing else "scatter",
        "frightened_seconds_left": _round1(game.fright_left),
        "pacman": _whereabouts(game.pacman),
        "ghosts": {
            name: _whereabouts(ghost) | {"state": GHOST_STATES[ghost.state]}
            for name, ghost in zip(GHOSTS, game.ghosts, strict=True)
        },
        "pellets_left": game.pellets_left,
        "lives": game.lives,
        "level": game.level,
        "score": game.score,
        "fruit": fruit,
    }


def _draw(game: GameState) -> list[str]:
    cells = _MAZE.copy()
    cells[CELL[:WALKABLE]] = _MARKS[game.pellets[:WALKABLE]]
    if game.fruit_left > 0:
        cells[CELL[FRUIT_TILE]] = ord("F")
    for letter, ghost in zip(_GHOST_LETTERS, game.ghosts, strict=True):
        if ghost.state != HOUSE:
            mark = {FRIGHTENED: letter.lower(), EATEN: "e"}.get(ghost.state, letter)
            cells[CELL[occupied(ghost)]] = ord(mark)
    cells[CELL[occupied(game.pacman)]] = ord("P")
    text = cells.tobytes().decode()
    return [text[start : start + WIDTH] for start in range(0, len(text), WIDTH)]


def _whereabouts(actor: Actor) -> Json:
    x, y = PLACES[occupied(actor)]
    return {"x": x, "y": y, "dir": DIRECTIONS[actor.direction]}


def _round1(value: float) -> float:
    """To one decimal with halves going up, and whole numbers without a point, as in JavaScript."""
    tenths = math.floor(value * 10 + 0.5)
    return tenths / 10 if tenths % 10 else tenths // 10


def _fruit(game: GameState) -> tuple[str, int]:
    return FRUITS[fruit_of(game.level)], int(FRUIT_POINTS[fruit_of(game.level)])


def write_question(game: GameState, question: MazeQuestion, fruit_route: int) -> Json:
    """The question's facts are as they were when it opened; the rest is as the game is now."""
    sentences = [_ADVICE_TO_EAT]
    if game.fright_left > 0:
        sentences = [_ADVICE_TO_HUNT.format(seconds=_round1(game.fright_left))]
    if fruit_route != NONE:
        sentences.append(_ADVICE_ON_FRUIT.format(points=_fruit(game)[1]))
    closing = write_closing(question.kind, question.tile, question.heading, question.threats)
    criteria = {
        DIRECTIONS[option.direction]: _describe(game, option, option.direction == fruit_route)
        for option in question.options[: question.count]
    }
    return {"type": "choice", "instructions": " ".join([*sentences, closing]), "criteria": criteria}


def write_closing(kind: int, tile: int, heading: int, threats: int) -> str:
    way = DIRECTIONS[heading]
    if kind == ESCAPE:
        verb = "is" if threats.bit_count() == 1 else "are"
        return (
            f"You are running {way} through a corridor and {_names(threats)} {verb} in the "
            "corridor ahead or can block the junction at its end before you get there. "
            f"Keep going {way}, or turn back {DIRECTIONS[OPPOSITE[heading]]} right now?"
        )
    x, y = PLACES[tile]
    return (
        f"You are approaching junction ({x},{y}) heading {way}. Pick the direction to take there."
    )


def _describe(game: GameState, option: Option, is_fruit_route: bool) -> str:
    phrases = []
    if is_fruit_route:
        kind, points = _fruit(game)
        worth = f"{_steps(option.fruit)}, worth {points} points"
        phrases.append(f"FRUIT — fastest safe-looking way to the {kind} ({worth})")
    if option.pellet == FAR:
        phrases.append("nearest pellet not reachable this way")
    else:
        phrases.append(f"nearest pellet {_steps(option.pellet)} away")
    phrases.append(f"{_count(option.corridor_pellets, 'pellet')} in the next corridor")
    phrases += _warnings(option)
    if game.fright_left == 0 and option.power != FAR:
        phrases.append(f"power pellet {_steps(option.power)} away")
    if game.fright_left > 0 and option.prey != FAR:
        phrases.append(f"frightened ghost {_steps(option.prey)} away")
    return f"Go {DIRECTIONS[option.direction]}: {'; '.join(phrases)}"


def _warnings(option: Option) -> list[str]:
    phrases = ["no dangerous ghost reachable this way"]
    if option.ghost != FAR:
        motion = "coming toward you" if option.approaching else "moving away"
        phrases = [f"nearest dangerous ghost {_steps(option.ghost)} away, {motion}"]
    if option.nearby >= 2:
        phrases.append(f"{option.nearby} dangerous ghosts within {NEARBY_STEPS} steps")
    if option.blockers:
        phrases.append(f"DANGER: {_names(option.blockers)} in this corridor")
    if is_trap(option):
        phrases.append(
            f"TRAP: {_names(1 << option.rival)} can reach the next junction in "
            f"{_steps(option.rival_steps)}, you need {option.my_steps}"
        )
    elif option.rival_steps != FAR:
        phrases.append(
            f"you reach the next junction in {_steps(option.my_steps)}, "
            f"{_steps(option.rival_steps - option.my_steps)} before any ghost"
        )
    return phrases


def _names(ghosts: int) -> str:
    return " and ".join(name.title() for name in ghosts_in(ghosts))


def _steps(count: int) -> str:
    return _count(count, "step")


def _count(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"
