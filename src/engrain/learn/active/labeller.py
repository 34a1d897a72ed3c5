"""Putting rows to a teacher: several calls at once, each answer filed as it comes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import takewhile

from engrain.learn.active.label_store import LabelStore
from engrain.learn.pool import Row
from engrain.learn.teachers.base import Answer, Teacher
from engrain.support.errors import UserError
from engrain.support.output.progress import progress
from engrain.support.parallel import parallel_map

MOST_REFUSALS_IN_A_ROW = 20


class Labeller:
    def __init__(self, teacher: Teacher, store: LabelStore, question_id: str, workers: int) -> None:
        self.teacher, self.store = teacher, store
        self._question_id, self._workers = question_id, 1 if teacher.takes_turns else workers
        self._filing = threading.Lock()
        self._refused: list[Row] = []
        """Since the last answer. If none follows the teacher is at fault, so these are not kept."""
        self._failure: Exception | None = None
        self._advance: Callable[[int], object] = lambda rows: None

    @contextmanager
    def asking(self, most_rows: int | None) -> Iterator[None]:
        """Show one bar for all rounds, and keep the last refusals unless there was nothing else."""
        with progress("Asking the teacher", most_rows, "row") as self._advance:
            yield
        if self._refused and not any(each.probabilities for each in self.store.answers.values()):
            raise self._refuses_all()
        self.store.keep(self._refused)

    def ask(self, rows: Sequence[Row], at_random: bool = False) -> None:
        """Get an answer or a refusal for those of `rows` that have neither."""
        rows = [row for row in rows if row.key not in self.store.answers]
        size = self.teacher.cases_a_call
        calls = (rows[start : start + size] for start in range(0, len(rows), size))

        def call(some: list[Row]) -> int:
            try:
                self._call(some, at_random)
            except (UserError, OSError) as error:  # The other calls are paid for, so they finish.
                self._failure = self._failure or error
            return len(some)

        waiting = takewhile(lambda _: self._failure is None, calls)
        for done in parallel_map(call, waiting, self._workers, threads=True, ordered=False):
            self._advance(done)
        if self._failure:
            raise self._failure

    def _call(self, rows: list[Row], at_random: bool, wasted: Answer | None = None) -> None:
        answers = self.teacher.answer(rows, self._question_id)
        if wasted:
            seconds, tokens = answers[0].seconds + wasted.seconds, answers[0].tokens + wasted.tokens
            answers = [replace(answers[0], seconds=seconds, tokens=tokens)]
        pairs = list(zip(rows, answers, strict=True))
        if len(rows) == 1:
            self._file(pairs, at_random)
            return
        self._file([(row, answer) for row, answer in pairs if answer.probabilities], at_random)
        for row, answer in pairs:  # One row may have spoiled the whole reply.
            if not answer.probabilities and not self._failure:
                self._call([row], at_random, wasted=answer)

    def _file(self, answers: list[tuple[Row, Answer]], at_random: bool) -> None:
        with self._filing:
            for row, answer in answers:
                self.store.note(row.key, answer, at_random)
            rows = self._refused + [row for row, _ in answers]
            if any(answer.probabilities for _, answer in answers):
                self.store.keep(rows)
                self._refused = []
            else:
                self._refused = rows
            if len(self._refused) >= MOST_REFUSALS_IN_A_ROW:
                raise self._refuses_all()

    def _refuses_all(self) -> UserError:
        reason = self.store.answers[self._refused[-1].key].refusal.rstrip(".")
        return UserError(
            f"The teacher gave no answer for {len(self._refused)} rows running ({reason}); "
            "check the question and the teacher."
        )
