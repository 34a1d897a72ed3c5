"""A text classifier's features, straight from a training game and without the text.

Writing a question and parsing it again takes a hundred times longer than playing up to it. So each
feature of the learned parser is matched, once, with the fact that always equals it.
"""

from typing import Any

import numpy as np

from engrain import classifier
from engrain.jevman.game.jit import Array, snapshot
from engrain.jevman.game.maze import DIRECTIONS, FAR, X, Y
from engrain.jevman.game.questions import ESCAPE, NEARBY_STEPS
from engrain.jevman.game.rules import FRUIT_POINTS, FRUITS, GHOSTS, GameState
from engrain.jevman.players.baselines import teacher_score
from engrain.jevman.protocol.encode import write_closing, write_question
from engrain.jevman.training.vector_env import Turn, VectorEnv, offered_in

_TURNS_A_GAME, _KEEP_EVERY = 200, 5


class QuestionSample:
    """Questions from the teacher's games on many levels, both as numbers and as text.

    The text has no advice in its instructions, so a parser learned from it depends on none.
    """

    def __init__(self, first_seed: int, games: int = 160) -> None:
        env, kept = VectorEnv(range(first_seed, first_seed + games)), []
        self.choices: list[classifier.Choice] = []
        self.labels: list[str] = []
        for index, match in enumerate(env.matches):
            match.game.level = 1 + index % 8
        for count in range(1, _TURNS_A_GAME + 1):
            actions = teacher_actions(env.turns)
            if count % _KEEP_EVERY == 0:
                kept.append(env.turns.copy())
                for match, live, action in zip(env.matches, kept[-1], actions, strict=True):
                    turn = snapshot(Turn, live)
                    self.choices.append(_as_text(snapshot(GameState, match.game), turn))
                    self.labels.append(DIRECTIONS[turn.question.options[action].direction])
            env.step(actions)
        self.turns = np.rec.array(np.concatenate(kept))


def teacher_actions(turns: Any) -> Array:
    """The published teacher as a `BatchPolicy`."""
    scores = teacher_score(turns.question.options)
    actions: Array = np.where(offered_in(turns), scores, -np.inf).argmax(axis=1)
    return actions


def _as_text(game: GameState, turn: Turn) -> classifier.Choice:
    asked = turn.question
    closing = write_closing(asked.kind, asked.tile, asked.heading, asked.threats)
    return classifier.Choice(write_question(game, asked, asked.fruit_route)["criteria"], closing)


class DirectFeaturiser:
    """Gives `model` the very features that it would read in the text of each turn."""

    def __init__(self, model: classifier.Classifier, sample: QuestionSample) -> None:
        self.model = model
        self._codes = np.array([model.categories["option"].index(way) for way in DIRECTIONS])
        facts = self._facts(sample.turns)
        self._sources = []
        for name, read in zip(model.raw_names, model.raw(sample.choices).T, strict=True):
            equal = (np.array_equal(fact, read, equal_nan=True) for fact in facts)
            if (source := next((at for at, same in enumerate(equal) if same), None)) is None:
                raise LookupError(f"No fact of the game equals the parser's feature {name!r}.")
            self._sources.append(source)

    def __call__(self, turns: Any) -> Array:
        facts = self._facts(turns)
        raw = np.array([facts[source] for source in self._sources], float).T
        return self.model.expand(np.ascontiguousarray(raw), turns.question["count"])

    def _facts(self, turns: Any) -> list[Array]:
        """All that the text tells, as columns with a row for each option offered."""
        options, about, turn = columns_of(turns)
        return [
            self._codes[options.direction],
            *_about_food(options, about, turn),
            *_about_ghosts(options),
            *_about_place(about),
        ]


def fit_featuriser(seed: int) -> DirectFeaturiser:
    """Learn a parser and features from some text. The model's weights are of no worth."""
    sample = QuestionSample(seed)
    model = classifier.train(
        sample.choices, sample.labels, head="network", hidden=(8,), words=False, encoder="none"
    )
    return DirectFeaturiser(model, sample)


class Columns:
    """Some rows of a record array, a field at a time."""

    def __init__(self, records: Array, rows: Any) -> None:
        self._records, self._rows = records, rows

    def __getattr__(self, field: str) -> Array:
        column: Array = self._records[field][self._rows]
        setattr(self, field, column)
        return column


def columns_of(turns: Any) -> tuple[Columns, Columns, Columns]:
    """The fields of the options, questions and turns, each with a row for each option offered."""
    turns = np.asarray(turns)
    game, place = np.nonzero(offered_in(turns))
    question = turns["question"]
    return (
        Columns(question["options"], (game, place)),
        Columns(question, game),
        Columns(turns, game),
    )


def _phrase(is_there: Array, *numbers: Array | int) -> list[Array]:
    """A phrase's flag, and its numbers where it is there."""
    return [is_there, *(np.where(is_there, number, np.nan) for number in numbers)]


def _about_food(option: Columns, question: Columns, turn: Columns) -> list[Array]:
    to_fruit = option.direction == question.fruit_route
    return [
        *(option.direction == direction for direction in range(4)),
        *_phrase(option.pellet != FAR, option.pellet),
        option.pellet == FAR,
        *_phrase(option.corridor_pellets >= 0, option.corridor_pellets),
        *_phrase((option.power != FAR) & ~turn.hunting, option.power),
        *_phrase((option.prey != FAR) & turn.hunting, option.prey),
        *_phrase(to_fruit, option.fruit, FRUIT_POINTS[turn.fruit]),
        *(to_fruit & (turn.fruit == fruit) for fruit in range(len(FRUITS))),
    ]


def _about_ghosts(option: Columns) -> list[Array]:
    any_ghost, trap = option.ghost != FAR, option.rival_steps <= option.my_steps
    ahead = (option.rival_steps != FAR) & ~trap
    return [
        *_phrase(any_ghost, option.ghost),
        ~any_ghost,
        option.approaching,
        any_ghost & ~option.approaching,
        *_phrase(option.nearby >= 2, option.nearby, NEARBY_STEPS),
        option.blockers != 0,
        *(option.blockers >> ghost & 1 for ghost in range(len(GHOSTS))),
        *_phrase(trap, option.rival_steps, option.my_steps),
        *(trap & (option.rival == ghost) for ghost in range(len(GHOSTS))),
        *_phrase(ahead, option.my_steps, option.rival_steps - option.my_steps),
    ]


def _about_place(question: Columns) -> list[Array]:
    escape = question.kind == ESCAPE
    return [
        *_phrase(~escape, X[question.tile], Y[question.tile]),
        *(~escape & (question.heading == direction) for direction in range(4)),
        escape,
        *(escape & (question.heading == direction) for direction in range(4)),
        *(question.threats >> ghost & 1 for ghost in range(len(GHOSTS))),
    ]
