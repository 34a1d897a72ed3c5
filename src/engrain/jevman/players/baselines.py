"""Players with no model: chance, the benchmark's own fallback, and the published teacher."""

import random
from typing import Any

import numpy as np

from engrain import decision
from engrain.jevman.game.jit import compiled, record
from engrain.jevman.game.maze import DIRECTIONS, FAR
from engrain.jevman.game.questions import Option, greedy_choice, is_trap
from engrain.jevman.protocol.decode import Observation, read_options, read_request


class Random:
    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed)

    def decide(
        self, state: decision.Content, question: decision.Question, question_id: str
    ) -> dict[str, float]:
        return {self._random.choice(question.options): 1.0}


class Greedy:
    """The rule that the benchmark falls back on, applied to what the request says."""

    def __init__(self) -> None:
        _greedy_choice(record(Observation))  # Compiles it.

    def decide(
        self, state: decision.Content, question: decision.Question, question_id: str
    ) -> dict[str, float]:
        return {DIRECTIONS[_greedy_choice(read_request(state, question))]: 1.0}


@compiled
def _greedy_choice(observation: Observation) -> int:
    return greedy_choice(observation.game, observation.question)


class Heuristic:
    """The teacher of the published recipe."""

    def decide(
        self, state: decision.Content, question: decision.Question, question_id: str
    ) -> dict[str, float]:
        return {DIRECTIONS[max(read_options(question), key=teacher_score).direction]: 1.0}


def teacher_score(option: Option) -> Any:
    """The score of an option, or the scores of a record array of them."""
    fear = 3 * np.maximum(0, 20 - option.ghost) * (1 + 1.5 * option.approaching)
    hunger = np.maximum(0, 12 - option.pellet)
    hunt = (40 + 3 * np.maximum(0, 15 - option.prey)) * (option.prey != FAR)
    return -100 * (option.blockers != 0) - 80 * is_trap(option) - fear + hunger + hunt
