"""The vector environment as a simulator for `engrain.learn`. Its features are facts of the text."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from engrain import learn
from engrain.jevman.game.jit import Array
from engrain.jevman.game.maze import DIRECTIONS, OPPOSITE
from engrain.jevman.training.features import Columns, columns_of
from engrain.jevman.training.vector_env import practice_scores

_NONE = 99  # Further than anything in the maze.
_NAMES, _OPPOSITE = np.array(DIRECTIONS), np.array(OPPOSITE)


def _steps(steps: Array, is_told: Array | bool = True) -> Array:
    return np.where(is_told, np.minimum(steps, _NONE), _NONE)


def _lead(option: Columns) -> Array:
    return np.where(option.rival_steps > _NONE, _NONE, option.rival_steps - option.my_steps)


# Each feature's meaning, and its column given those of the options, questions and turns.
_FEATURES: dict[str, tuple[str, Callable[[Columns, Columns, Columns], Array]]] = {
    "name": ('"up", "left", "down" or "right"', lambda o, q, t: _NAMES[o.direction]),
    "pellet_steps": ("steps to the nearest pellet", lambda o, q, t: _steps(o.pellet)),
    "corridor_pellets": ("pellets in the next corridor", lambda o, q, t: o.corridor_pellets),
    "ghost_steps": ("steps to the nearest dangerous ghost", lambda o, q, t: _steps(o.ghost)),
    "ghost_approaching": ("True if it is coming closer", lambda o, q, t: o.approaching),
    "ghosts_nearby": ("dangerous ghosts within 8 steps", lambda o, q, t: o.nearby),
    "danger": ("True if a dangerous ghost is in the corridor", lambda o, q, t: o.blockers != 0),
    "trap": ("True if a ghost can reach its far end first", lambda o, q, t: _lead(o) <= 0),
    "lead_steps": ("by how many steps Pac-Man gets there first", lambda o, q, t: _lead(o)),
    "power_steps": ("steps to a power pellet", lambda o, q, t: _steps(o.power, ~t.hunting)),
    "prey_steps": ("steps to a ghost that he can eat", lambda o, q, t: _steps(o.prey, t.hunting)),
    "fruit_steps": (
        "steps to the fruit, if this is the best way to it",
        lambda o, q, t: _steps(o.fruit, o.direction == q.fruit_route),
    ),
    "turns_back": (
        "True if it is the way that he came",
        lambda o, q, t: o.direction == _OPPOSITE[q.heading],
    ),
}


class _Features(Mapping[str, Array]):
    """Works out only the columns that a program reads."""

    def __init__(self, turns: Any) -> None:
        self._columns = columns_of(turns)

    def __getitem__(self, name: str) -> Array:
        return _FEATURES[name][1](*self._columns)

    def __contains__(self, name: object) -> bool:
        return name in _FEATURES

    def __iter__(self) -> Iterator[str]:
        return iter(_FEATURES)

    def __len__(self) -> int:
        return len(_FEATURES)


def options_of(turns: Any) -> learn.Options:
    turns = np.asarray(turns)
    return learn.Options(turns["game"], turns["question"]["count"], _Features(turns))


class MazeSimulator:
    """Standard games of Jevman."""

    question = (
        "Which way should Pac-Man go, for the highest score in 300 seconds? A pellet gives 10 "
        "points, and the maze refills when all are eaten. A dangerous ghost takes one of his three "
        "lives. For a few seconds after a power pellet he can eat the ghosts, for 200, 400, 800 "
        "and 1,600 points. A fruit gives 100 or more. Each option is a direction, and steps are "
        f"counted going that way. Where there is nothing to count steps to, they are {_NONE}."
    )

    @property
    def features(self) -> dict[str, str]:
        return {name: meaning for name, (meaning, _) in _FEATURES.items()}

    def play(self, player: learn.Agent, seeds: Sequence[int]) -> Array:
        return practice_scores(
            lambda turns: player.choose(options_of(turns)),
            seeds,
            on_death=lambda game: player.setback(game, "a ghost caught Pac-Man."),
        )
