"""The one seam between whoever asks and whatever decides."""

from collections.abc import Mapping
from typing import Protocol

from engrain.decision.questions import Content, Question


class Policy(Protocol):
    """Anything that decides: a classifier, a planner, a teacher, a remote endpoint."""

    def decide(self, state: Content, question: Question, question_id: str) -> Mapping[str, float]:
        """A probability for each of `question.options`, or `Unanswerable`.

        Options left out count as 0, and the rest are scaled to sum to 1.
        """
        ...
