"""The `llm` teacher as a player, which shows what each decision costs without distilling."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from engrain import decision, learn
from engrain.llm import LLM, Usage


@dataclass(frozen=True)
class Cost:
    decisions: int
    """Those that the LLM was asked for."""
    calls: int
    tokens: int
    usage: Usage
    seconds_a_decision: float
    tokens_a_decision: float


class LLMPlayer:
    """Answers the first `most_decisions` questions, and leaves the rest to the greedy fallback."""

    def __init__(
        self,
        llm: LLM,
        most_decisions: int | None = None,
        advance: Callable[[int], object] = lambda _: None,
    ) -> None:
        self._teacher, self._most, self._advance = learn.LLMTeacher(llm), most_decisions, advance
        self._decisions, self._seconds = 0, 0.0

    def decide(
        self, state: decision.Content, question: decision.Question, question_id: str
    ) -> dict[str, float]:
        if self._decisions == self._most:
            raise decision.Unanswerable("The LLM has made all of its decisions.")
        started = time.perf_counter()
        try:
            return dict(self._teacher.decide(state, question, question_id))
        finally:
            self._decisions += 1
            self._seconds += time.perf_counter() - started
            self._advance(1)

    @property
    def cost(self) -> Cost | None:
        """None before the first decision."""
        if not (count := self._decisions):
            return None
        calls, usage = self._teacher.meter.replies, self._teacher.meter.usage
        return Cost(count, calls, usage.tokens, usage, self._seconds / count, usage.tokens / count)
