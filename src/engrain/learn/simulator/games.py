"""What a simulator is: many games played in step, with their options as arrays."""

from collections.abc import Callable, Generator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from engrain.learn.simulator.tuning import Array
from engrain.support.errors import UserError


@dataclass(frozen=True)
class Options:
    """The next decision of each of several games, with a row for each option."""

    games: Array
    """Each game's place among the seeds."""
    counts: Array
    """How many options each game has. Their rows follow one another."""
    features: Mapping[str, Array]
    """A column of numbers, truth values or texts for each feature."""

    def best(self, scores: Array) -> Array:
        """For each game, the index of its first option with the highest of `scores`."""
        offered = np.arange(self.counts.max()) < self.counts[:, None]
        table = np.full(offered.shape, -np.inf)
        table[offered] = scores
        choices: Array = table.argmax(axis=1)
        return choices


class Agent(Protocol):
    def choose(self, options: Options) -> Array:
        """For each game, the index of one of its options."""
        ...

    def setback(self, game: int, what: str) -> None:
        """Hear what has gone wrong in a game since its last decision, such as a life lost."""
        ...


class Simulator(Protocol):
    """Games whose course depends on the seed and the choices alone."""

    @property
    def question(self) -> str:
        """The decision and its aim, in words for the LLM."""
        ...

    @property
    def features(self) -> Mapping[str, str]:
        """The meaning of each feature of an option, by name."""
        ...

    def play(self, player: Agent, seeds: Sequence[int]) -> Array:
        """The score of a game for each seed. Seeds may repeat."""
        ...


Game = Generator[Sequence[Mapping[str, Any]] | str, int, float]
"""Yields options and is sent the index of one, or yields a setback. It returns its score."""


@dataclass(frozen=True)
class Games:
    """A simulator made of a generator that plays one game from a seed."""

    game: Callable[[int], Game]
    question: str
    features: Mapping[str, str]

    def play(self, player: Agent, seeds: Sequence[int]) -> Array:
        games, scores = [self.game(seed) for seed in seeds], np.zeros(len(seeds))
        choices: dict[int, Any] = dict.fromkeys(range(len(seeds)))
        while True:
            asking = {}
            for place, choice in choices.items():
                try:
                    step = games[place].send(choice)
                    while isinstance(step, str):
                        player.setback(place, step)
                        step = next(games[place])
                    asking[place] = step
                except StopIteration as end:
                    scores[place] = _score(end.value)
            if not asking:
                return scores
            choices = dict(zip(asking, player.choose(self._options(asking)).tolist(), strict=True))

    def _options(self, asking: Mapping[int, Sequence[Mapping[str, Any]]]) -> Options:
        if not all(asking.values()):
            raise UserError("The game offered no options: yield a list of at least one.")
        rows = [option for options in asking.values() for option in options]
        try:
            columns = {name: np.array([row[name] for row in rows]) for name in self.features}
        except KeyError as missing:
            raise UserError(f"An option of the game lacks the feature {missing}.") from None
        for name, column in columns.items():
            is_numeric = column.dtype.kind in "biuf" and column.ndim == 1
            if not is_numeric and not all(isinstance(row[name], str) for row in rows):
                raise UserError(
                    f"Make {name!r} always a text or always a number, with NaN for no number."
                )
        counts = np.array([len(options) for options in asking.values()])
        return Options(np.array(list(asking)), counts, columns)


def _score(returned: Any) -> float:
    if not isinstance(returned, int | float | np.number) or not np.isfinite(returned):
        raise UserError(f"The game returned {returned!r}: make it return its score.")
    return float(returned)
