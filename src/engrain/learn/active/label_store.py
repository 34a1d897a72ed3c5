"""Paid answers, each on disk for good before it is used.

A file holds one teacher's answers to one question, and is named after both. Its first line says
which, and each further line is an answer. A line cut short by a crash is dropped.
"""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, NonNegativeFloat

from engrain.learn.cases import digest
from engrain.learn.pool import Row
from engrain.learn.teachers.base import Answer, Teacher
from engrain.support.errors import UserError
from engrain.support.files import write_atomically
from engrain.support.jsonl import JsonLog

FORMAT = 1
_EMPTY_REPLY = (
    "as it was empty"  # 0.2.0 kept a provider's failure as this refusal. It is asked again.
)


class _Line(BaseModel):
    case: str
    odds: dict[str, NonNegativeFloat]
    refusal: str
    seconds: NonNegativeFloat
    tokens: NonNegativeFloat
    at_random: bool


class LabelStore:
    """Without a `path` it keeps nothing on disk. It is for one writer at a time."""

    def __init__(self, path: Path | None = None) -> None:
        self.path, self._log = path, path and JsonLog(path)
        self.answers: dict[str, Answer] = {}
        """By case, in the order in which they came."""
        self.at_random: set[str] = set()
        """The cases that were drawn at random, and so can judge a student."""
        self.kept: set[str] = set()

    @classmethod
    def open(cls, folder: Path, teacher: Teacher, question: Mapping[str, Any], id_: str) -> Self:
        if teacher.identity is None:
            return cls()
        store = cls(path := folder / f"answers-{digest([teacher.identity, question, id_])}.jsonl")
        if path.exists():
            store._read(path)
        else:
            about = {"format": FORMAT, "model_labelled_by": teacher.name, "question": question}
            write_atomically(path, json.dumps(about) + "\n")
        return store

    def note(self, case: str, answer: Answer, at_random: bool) -> None:
        """Remember an answer for this run alone."""
        self.answers[case] = answer
        if at_random:
            self.at_random.add(case)

    def keep(self, rows: Sequence[Row]) -> None:
        """Put the answers that were noted for `rows` on disk."""
        if self._log and rows:
            self._log.append(*map(self._line, rows), durable=True)
            self.kept.update(row.key for row in rows)

    def mark_as_random(self, rows: Sequence[Row]) -> None:
        """A random draw may come upon a row that was chosen before. Its later line holds."""
        unmarked = [row for row in rows if row.key not in self.at_random]
        self.at_random.update(row.key for row in unmarked)
        self.keep([row for row in unmarked if row.key in self.kept])

    def _line(self, row: Row) -> dict[str, Any]:
        answer = asdict(self.answers[row.key])
        line = {"case": row.key, "state": row.state, "odds": answer.pop("probabilities"), **answer}
        return line | {"at_random": row.key in self.at_random}

    def _read(self, path: Path) -> None:
        try:
            with path.open("rb") as file:
                header = json.loads(file.readline())
            if header["format"] > FORMAT:
                raise UserError(
                    f"{path} has format {header['format']}; upgrade Engrain to open it."
                )
        except (ValueError, LookupError, TypeError, RecursionError):
            raise UserError(f"The first line of {path} is damaged; restore or delete it.") from None
        (log := JsonLog(path)).append()  # Ends or drops a last line that a crash cut short.
        lines = log.read(lambda e: None if e == header else _Line.model_validate(e))
        for line in filter(None, lines):
            if line.refusal.endswith(_EMPTY_REPLY):
                continue
            answer = Answer(line.odds, line.refusal, line.seconds, line.tokens)
            self.note(line.case, answer, line.at_random)
        self.kept.update(self.answers)
