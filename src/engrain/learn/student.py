"""Training the student on what is known, and saving it as a task that answers the question."""

import json
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from engrain.classifier import Choice, Classifier, Examples, RowSource, Settings, fit, source_file
from engrain.decision import Score
from engrain.learn.cases import NothingLearnedError, Probabilities, digest, likeliest, meanings
from engrain.learn.pool import Pool, Row
from engrain.support.columns import as_text
from engrain.support.files import write_atomically

_FEWEST_ANSWERS = 4


@dataclass(frozen=True)
class StudentTrainer:
    pool: Pool
    settings: Settings
    probabilities: Callable[[Row], Probabilities]

    def train(self, rows: Sequence[Row]) -> Classifier:
        answers = {likeliest(self.probabilities(row)) for row in rows}
        if len(rows) < _FEWEST_ANSWERS:
            raise NothingLearnedError(f"Only {len(rows)} row(s) have an answer to learn from.")
        if self.pool.fixed and len(answers) < 2:
            raise NothingLearnedError(
                f"The answer was {answers.pop()!r} for all {len(rows):,} rows, so there is nothing "
                "to learn; check the question and the teacher, or raise the budget."
            )
        return fit(self.examples(rows, map(self.probabilities, rows)), self._settings)

    def after(self, student: Classifier) -> "StudentTrainer":
        """One whose students are built as `student` was, with no new selection among the heads."""
        words = bool(student.features.text_columns) or not student.parsers
        return replace(self, settings=replace(self._settings, head=student.info.head, words=words))

    def examples(self, rows: Iterable[Row], answers: Iterable[Probabilities]) -> Examples:
        return Examples(list(map(self.pool.input, rows)), list(map(self._target, answers)))

    def save(
        self, student: Classifier, rows: Sequence[Row], folder: Path, rows_folder: Path
    ) -> None:
        """Save `student`, and its rows too, so that the server can retrain it with corrections."""
        inputs = [self._record(row, student) for row in rows]
        features = list(dict.fromkeys(name for record in inputs for name in record))
        label, author = _unused(self.pool.label_column, features), _unused("labelled_by", features)
        lines = [
            record
            | {
                label: self._target(self.probabilities(row)),
                author: "user" if row.label else "model",
            }
            for row, record in zip(rows, inputs, strict=True)
        ]
        path = rows_folder / f"learned-{digest(lines)[:16]}.jsonl"
        write_atomically(path, "".join(json.dumps(line) + "\n" for line in lines))
        files = [source_file(path)]
        source = RowSource(files=files, label=label, features=features, flags=[], weight=None)
        student.with_info(source=source).save(folder)
        for earlier in set(rows_folder.glob("learned-*.jsonl")) - {path}:
            earlier.unlink()

    def option(self, label: str) -> str:
        """The option that a student's label stands for."""
        return next((option for option, name in self._labels.items() if name == label), label)

    def _record(self, row: Row, student: Classifier) -> dict[str, Any]:
        given = self.pool.input(row)
        if isinstance(given, Choice):
            return {
                "criteria": given.options,
                "instructions": given.instructions,
                "state": given.state,
            }
        if isinstance(given, dict):
            return given
        values = given if isinstance(given, list) else [given]
        return dict(zip(student.info.columns, values, strict=True))

    def _target(self, probabilities: Probabilities) -> Probabilities:
        return {self._labels.get(option, option): share for option, share in probabilities.items()}

    @cached_property
    def _settings(self) -> Settings:
        labels, question = list(self._labels.values()), self.pool.question
        if isinstance(self.pool.fixed, Score):
            return replace(self.settings, question=question, levels=labels)
        return replace(self.settings, question=question, known_labels=labels)

    @cached_property
    def _labels(self) -> dict[str, str]:
        """The classifier's label for each option. Levels go by their descriptions if they can."""
        question = self.pool.fixed
        if question is None:
            return {}
        if not isinstance(question, Score):
            return {option: option for option in question.options}
        described = meanings(question)
        names = set(described.values())
        if len(names) == len(described) and all(name and name == as_text(name) for name in names):
            return described
        return {option: f"level {option}" for option in question.options}


def _unused(name: str, features: Sequence[str]) -> str:
    """A state may have a key of any name, and must keep its value."""
    return _unused(f"{name}_", features) if name in features else name
