"""Teacher and student side by side, on rows that the student has not seen."""

import statistics
import time
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from contextvars import Context
from dataclasses import dataclass
from itertools import accumulate
from typing import Self

from engrain.classifier import Classifier, Figures, evaluate
from engrain.classifier.training.calibration import fit_sharpness
from engrain.decision import ClassifierPolicy, Content, Noul, Question, Score
from engrain.learn.active.sampler import ActiveSampler
from engrain.learn.cases import NothingLearnedError, Probabilities, agrees, likeliest, meanings
from engrain.learn.pool import Row
from engrain.learn.student import StudentTrainer
from engrain.support.errors import UserError
from engrain.support.intervals import wilson_interval

HANDOVER_AGREEMENT = 0.98
FEWEST_HANDED_OVER = 10  # The surest row or two are right by luck often enough.
_FEWEST_ON_THE_CURVE = 10
_MOST_ON_THE_CURVE = 4000  # Beyond this a point would add much to the time, and little to see.
_TIMED = 200


@dataclass(frozen=True)
class Share:
    hits: int
    rows: int
    value: float
    interval: tuple[float, float]
    """Wilson's 95% interval."""

    @classmethod
    def of(cls, outcomes: Sequence[bool]) -> Self:
        hits, rows = sum(outcomes), len(outcomes)
        return cls(hits, rows, hits / rows, wilson_interval(hits, rows))


@dataclass(frozen=True)
class HeldOutRow:
    """One held-out row."""

    row: Row
    teacher: Probabilities
    student: str
    probability: float
    """The student's, for its own answer."""

    @property
    def agrees(self) -> bool:
        return agrees(self.student, self.teacher)


@dataclass(frozen=True)
class Handover:
    """The student takes the rows on which its top probability is at least `threshold`."""

    share: float
    threshold: float
    agreement: Share


@dataclass(frozen=True)
class CurvePoint:
    answers: int
    agreement: Share


@dataclass(frozen=True)
class Disagreement:
    place: str
    state: Content
    teacher: str
    student: str
    probability: float
    label: str | None


@dataclass(frozen=True)
class Side:
    """The teacher's figures, or the student's."""

    accuracy: Share | None
    """On the held-out rows that the user has labelled."""
    seconds_a_decision: float
    tokens_a_decision: float
    cost_a_decision: float | None
    """In the currency of the price that was given. None if tokens were spent at no known price."""


@dataclass(frozen=True)
class StudentEvaluation:
    agreement: Share
    majority_agreement: float
    teacher: Side
    student: Side
    handover: Handover | None
    curve: list[CurvePoint]
    disagreements: list[Disagreement]
    card_figures: Figures
    """The agreement, in the form of a model card's held-out figures."""


def evaluate_student(
    trainer: StudentTrainer, sampler: ActiveSampler, price: float | None
) -> tuple[StudentEvaluation, Classifier]:
    """Judge a student that has not seen the held-out rows. Then refit it on every answer.

    `price` is that of a million of the teacher's tokens.
    """
    taught = [row for row in sampler.answered if row not in sampler.held]
    student = trainer.train(taught)
    answers = {row: sampler.store.answers[row.key] for row in sampler.asked}
    judges = {
        row: answers[row].probabilities for row in sampler.random if answers[row].probabilities
    }
    if not judges:
        raise NothingLearnedError("No held-out row has an answer to judge by; raise the budget.")
    # Training calibrates on rows that were chosen for being hard, which leaves it too unsure.
    examples = trainer.examples(judges, judges.values())
    sharpness = fit_sharpness(student, examples)
    student = student.scaled(sharpness)
    comparisons = _compare(trainer, student, judges)
    agreement = _agreement(comparisons)

    labelled = {
        row: answer.probabilities
        for row, answer in answers.items()
        if row in sampler.held and row.label
    }
    marked = _compare(trainer, student, labelled)
    student_marks = [each.student == each.row.label for each in marked]
    teacher_marks = [likeliest(each.teacher) == each.row.label for each in marked if each.teacher]
    tokens = statistics.fmean(answer.tokens for answer in answers.values())
    evaluation = StudentEvaluation(
        agreement=agreement,
        majority_agreement=_majority_agreement(comparisons),
        teacher=Side(
            accuracy=Share.of(teacher_marks) if teacher_marks else None,
            seconds_a_decision=statistics.median(answer.seconds for answer in answers.values()),
            tokens_a_decision=tokens,
            cost_a_decision=None if tokens and price is None else tokens * (price or 0) / 1e6,
        ),
        student=Side(
            accuracy=Share.of(student_marks) if student_marks else None,
            # A fresh context has no remembered vectors, which a new row would not have either.
            seconds_a_decision=Context().run(_seconds_a_decision, student, list(judges)),
            tokens_a_decision=0,
            cost_a_decision=0,
        ),
        handover=find_handover(comparisons),
        curve=[
            *_earlier_points(trainer.after(student), taught, judges),
            CurvePoint(len(taught), agreement),
        ],
        disagreements=_disagreements(trainer, comparisons),
        card_figures=evaluate(student, examples).figures(
            "agreement with the teacher", student.info.answers.is_fixed
        ),
    )
    return evaluation, trainer.after(student).train(sampler.answered).scaled(sharpness)


def _compare(
    trainer: StudentTrainer, student: Classifier, judges: dict[Row, Probabilities]
) -> list[HeldOutRow]:
    predictions = student.predict_batch([trainer.pool.input(row) for row in judges])
    return [
        HeldOutRow(row, probabilities, trainer.option(prediction.label), prediction.confidence)
        for (row, probabilities), prediction in zip(judges.items(), predictions, strict=True)
    ]


def _agreement(comparisons: Sequence[HeldOutRow]) -> Share:
    return Share.of([each.agrees for each in comparisons])


def _majority_agreement(comparisons: Sequence[HeldOutRow]) -> float:
    """What always giving the teacher's commonest answer would score."""
    counts = Counter(likeliest(each.teacher) for each in comparisons)
    return max(counts.values()) / len(comparisons)


def find_handover(comparisons: Sequence[HeldOutRow]) -> Handover | None:
    """The most rows that one threshold gives the student while it still agrees on 98% of them."""
    ranked = sorted(comparisons, key=lambda each: -each.probability)
    hits = list(accumulate(each.agrees for each in ranked))
    for count in range(len(ranked), FEWEST_HANDED_OVER - 1, -1):
        threshold = ranked[count - 1].probability
        splits_a_tie = count < len(ranked) and ranked[count].probability == threshold
        if not splits_a_tie and hits[count - 1] >= HANDOVER_AGREEMENT * count:
            return Handover(count / len(ranked), threshold, _agreement(ranked[:count]))
    return None


def _earlier_points(
    trainer: StudentTrainer, taught: Sequence[Row], judges: dict[Row, Probabilities]
) -> list[CurvePoint]:
    """How students of the first eighth, quarter and half of the answers do."""
    points = []
    half = min(len(taught) // 2, _MOST_ON_THE_CURVE)
    for count in (half // 4, half // 2, half):
        with suppress(UserError):  # The first few answers may all be the same.
            if count >= _FEWEST_ON_THE_CURVE:
                student = trainer.train(taught[:count])
                points.append(CurvePoint(count, _agreement(_compare(trainer, student, judges))))
    return points


def _disagreements(
    trainer: StudentTrainer, comparisons: Sequence[HeldOutRow]
) -> list[Disagreement]:
    """The student's surest first, as those are the likeliest to be the teacher's mistakes."""
    return [
        Disagreement(
            trainer.pool.where(each.row),
            each.row.state if trainer.pool.fixed else each.row.question.model_dump()["criteria"],
            _shown(each.row.question, likeliest(each.teacher)),
            _shown(each.row.question, each.student),
            each.probability,
            each.row.label and _shown(each.row.question, each.row.label),
        )
        for each in sorted(comparisons, key=lambda each: -each.probability)
        if not each.agrees
    ]


def _seconds_a_decision(student: Classifier, rows: Sequence[Row]) -> float:
    """The median, for one row at a time, by the path that the server takes."""
    policy, times = ClassifierPolicy(student), []
    for row in rows[:_TIMED]:
        started = time.perf_counter()
        policy.decide(row.state, row.question, "")
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def _shown(question: Question, option: str) -> str:
    if isinstance(question, Noul):
        return "yes" if option == "true" else "no"
    return meanings(question)[option] if isinstance(question, Score) else option
