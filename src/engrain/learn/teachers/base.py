"""What a teacher is: a policy that can also answer many cases at once, and say what that cost."""

import time
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass

from engrain.decision import Content, Policy, Question, Unanswerable, normalise
from engrain.learn.cases import Case, Probabilities
from engrain.llm import Meter


@dataclass(frozen=True)
class Answer:
    probabilities: Probabilities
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

    def __init__(self, name: str, identity: object, meter: Meter | None = None) -> None:
        self.name = name
        self.identity = identity
        """Any JSON that changes whenever its answers might. None if they are free, and not kept."""
        self.meter = meter or Meter()
        """What this run has paid it."""

    @abstractmethod
    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        """An answer or a refusal for each of up to `cases_a_call` cases. An outage is raised."""

    def decide(self, state: Content, question: Question, question_id: str) -> Probabilities:
        (answer,) = self.answer([Case(state, question)], question_id)
        if not answer.probabilities:
            raise Unanswerable(f"{self.name} gave no answer: {answer.refusal}")
        return normalise(question, answer.probabilities)


class PolicyTeacher(Teacher):
    """Any policy, asked a case at a time."""

    def __init__(self, policy: Policy, name: str) -> None:
        super().__init__(name, ["policy", name])
        self._policy = policy

    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        (case,), started = cases, time.perf_counter()
        try:
            weights = self._policy.decide(case.state, case.question, question_id)
            probabilities, refusal = normalise(case.question, weights), ""
        except Unanswerable as error:
            probabilities, refusal = {}, str(error)
        self.meter.count()
        return [Answer(probabilities, refusal, time.perf_counter() - started)]
