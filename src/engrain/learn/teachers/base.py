"""What a teacher is: a policy that can also answer many cases at once, and say what that cost."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from engrain.decision import Content, Policy, Question, Unanswerable, probabilities
from engrain.learn.cases import Case, Odds


@dataclass(frozen=True)
class Answer:
    odds: Odds
    """Empty if the teacher gave no usable answer."""
    refusal: str = ""
    """In that case, why not."""
    seconds: float = 0.0
    tokens: float = 0.0
    """Like the time, this case's share of its call's."""


class Teacher(ABC):
    """Threads may share one."""

    cases_a_call = 1
    takes_turns = False
    """Whether calls made at once would only wait for each other."""

    def __init__(self, name: str, identity: object) -> None:
        self.name = name
        self.identity = identity
        """Any JSON that changes whenever its answers might. None if they are free, and not kept."""
        self.calls = 0
        self.tokens = 0
        self._counting = threading.Lock()

    @abstractmethod
    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        """An answer or a refusal for each of up to `cases_a_call` cases. An outage is raised."""

    def decide(self, state: Content, question: Question, question_id: str) -> Odds:
        (answer,) = self.answer([Case(state, question)], question_id)
        if not answer.odds:
            raise Unanswerable(f"{self.name} gave no answer: {answer.refusal}")
        return probabilities(question, answer.odds)

    def count_call(self, tokens: int = 0) -> None:
        with self._counting:
            self.calls += 1
            self.tokens += tokens


class PolicyTeacher(Teacher):
    """Any policy, asked a case at a time."""

    def __init__(self, policy: Policy, name: str) -> None:
        super().__init__(name, ["policy", name])
        self._policy = policy

    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        (case,), started = cases, time.perf_counter()
        try:
            weights = self._policy.decide(case.state, case.question, question_id)
            odds, refusal = probabilities(case.question, weights), ""
        except Unanswerable as error:
            odds, refusal = {}, str(error)
        self.count_call()
        return [Answer(odds, refusal, time.perf_counter() - started)]
