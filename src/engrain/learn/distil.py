"""The whole lesson: gather the rows, hire a teacher, spend, measure, and refit on every answer."""

import math
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from engrain.classifier import (
    Classifier,
    Featurizer,
    Settings,
    check_writable,
    fit_featurizer,
    remembering_vectors,
    rows_folder,
    task_folder,
)
from engrain.decision import Choice, Policy, Question, QuestionFile, read_question
from engrain.learn.active.label_store import Ledger
from engrain.learn.active.labeller import Asker
from engrain.learn.active.sampler import SMALLEST_BUDGET, Spender
from engrain.learn.cases import likeliest
from engrain.learn.evaluation import examine
from engrain.learn.pool import Pool, Row, gather
from engrain.learn.promotion import consequences, may_replace, readable_tasks
from engrain.learn.report import Report
from engrain.learn.student import School
from engrain.learn.teachers.base import Teacher
from engrain.learn.teachers.llm import ROWS_A_CALL
from engrain.learn.teachers.program import ProgramTeacher, Reader
from engrain.learn.teachers.resolve import Hiring
from engrain.llm import LLM
from engrain.support.errors import UserError, suggest
from engrain.support.files import write_atomically
from engrain.support.output.progress import aside

PathLike = str | os.PathLike[str]
GivenQuestion = Question | Mapping[str, Any] | PathLike

MOST_WORKERS = 64
MOST_ROWS_A_CALL = 100


def distil(
    question: GivenQuestion,
    data: Any,
    *,
    teacher: Policy | PathLike,
    task: str,
    budget: int | None = None,
    models: str | Path | None = None,
    label: str | None = None,
    features: Sequence[str] = (),
    model: LLM | str | None = None,
    base_url: str | None = None,
    goal: float = 0.9,
    price: float | None = None,
    page: PathLike | None = None,
    workers: int = 4,
    rows_a_call: int = ROWS_A_CALL,
    calls_per_minute: float | None = None,
    timeout_seconds: float = 60,
    tolerance: float = 0.1,
    at_random: bool = False,
    overwrite: bool = False,
    unconfined: bool = False,
    **settings: Any,
) -> Report:
    """Have `teacher` answer `question` for some rows of `data`, and save a task that does it alone.

    `data` is a file, a data frame, or a list of texts or records. `teacher` is `llm`, `rules`, a
    System One URL, a program's file, or a policy with a `name`. `settings` are those of `train`.
    A student that is not good enough leaves a better model in its place, unless `overwrite` is set.
    """
    started = time.perf_counter()
    _check_range("budget", budget, SMALLEST_BUDGET)
    _check_range("goal", goal, 0, 1)
    _check_range("price", price, 0, 1e9)
    _check_range("number of workers", workers, 1, MOST_WORKERS)
    _check_range("number of rows a call", rows_a_call, 1, MOST_ROWS_A_CALL)
    _check_range("timeout", timeout_seconds, 0.01, 86_400)
    _check_range("tolerance", tolerance, 0, 0.5)
    hiring = Hiring(
        teacher,
        model,
        base_url,
        rows_a_call,
        timeout_seconds,
        tolerance,
        unconfined,
        calls_per_minute,
    )
    check_writable(folder := task_folder(task, models))
    asked, question_id = _as_question(question)
    reader = _reader(asked, data, label, features, settings)
    pool, question_id = reader.pool, question_id or task
    if hiring.kind in ("rules", "program"):  # A program's answers cost nothing.
        budget = budget or len(pool.rows)

    private = rows_folder(task, models)
    page = _writable(Path(page or private / "report.html"), inputs=[question, data, teacher])
    with _alone(private, task), remembering_vectors():
        with hiring.hire(reader, private, budget) as hired:
            ledger = Ledger.open(private, hired, pool.question, question_id)
            asker = Asker(hired, ledger, question_id, workers)
            spender = Spender(pool, reader.featurizer, asker, budget)
            reused = len(spender.asked)
            with _saying_what_is_kept(ledger):
                stopped = spender.spend(at_random)

        school = School(pool, _student_settings(reader.featurizer, hired), spender.odds)
        exam, student = examine(school, spender, price)
        report = Report(
            task=task,
            question=pool.question,
            teacher_name=hired.name,
            rows=len(pool.rows),
            own_labels=sum(bool(row.label) for row in pool.rows),
            rows_asked=len(spender.asked),
            rows_reused=reused,
            rows_refused=sum(not ledger.answers[row.key].odds for row in spender.asked),
            teacher_calls=hired.calls,
            teacher_tokens=hired.tokens,
            stopped=stopped,
            exam=exam,
            goal=goal,
            is_untested=hiring.kind == "rules" and exam.teacher.accuracy is None,
            caveats=list(_caveats(pool, spender)),
            seconds=round(time.perf_counter() - started, 3),
            folder=folder,
            page=page,
            answers=ledger.path,
            program=hired.path if isinstance(hired, ProgramTeacher) else None,
            classifier=student,
        )
        tasks = readable_tasks(models)
        saved = overwrite or may_replace(report, tasks.get(task))
        report = replace(report, saved=saved, classifier=_credited(report, spender.answered))
        report = replace(report, caveats=[*report.caveats, *consequences(report, tasks)])
        if saved:
            school.save(report.classifier, spender.answered, folder, private)
        write_atomically(report.page, report.html())
    return report


def program_features(
    question: GivenQuestion,
    data: Any,
    label: str | None = None,
    features: Sequence[str] = (),
    **settings: Any,
) -> dict[str, str]:
    """The features that a program is given for these rows, each with what it holds."""
    return _reader(_as_question(question).question, data, label, features, settings).meanings


def _reader(
    question: dict[str, Any],
    data: Any,
    label: str | None,
    features: Sequence[str],
    given: dict[str, Any],
) -> Reader:
    settings = Settings(**given)
    pool = gather(question, data, label, features, settings.seed)
    options = pool.fixed.options if isinstance(pool.fixed, Choice) else ()
    if (fallback := settings.out_of_scope) and fallback not in options:
        raise UserError(f"{fallback!r} is not an option of a choice; {suggest(fallback, options)}")
    if pool.text_column:
        settings = replace(settings, columns=[pool.text_column])
    return Reader(
        pool, fit_featurizer([pool.input(row) for row in pool.rows[: pool.most_compared]], settings)
    )


def _as_question(given: GivenQuestion) -> QuestionFile:
    if isinstance(given, str | os.PathLike):
        return read_question(given)
    return QuestionFile(dict(given) if isinstance(given, Mapping) else given.model_dump(), None)


def _check_range(name: str, value: float | None, least: float, most: float = math.inf) -> None:
    if value is not None and not least <= value <= most:
        limits = f"from {least:,g} to {most:,g}" if most < math.inf else f"{least:,g} or more"
        raise UserError(f"The {name} is {value}: make it {limits}.")


def _writable(page: Path, inputs: Sequence[object]) -> Path:
    """Find out now, and not after the teacher has been paid."""
    paths = [Path(each).expanduser() for each in inputs if isinstance(each, str | os.PathLike)]
    if page.resolve() in map(Path.resolve, paths):
        raise UserError(f"The report would overwrite {page}; give it another name.")
    nearest = next(folder for folder in page.absolute().parents if folder.exists())
    if not (page.is_char_device() or (nearest.is_dir() and os.access(nearest, os.W_OK))):
        raise UserError(f"The report cannot be written to {page}; choose another place.")
    return page


@contextmanager
def _alone(folder: Path, task: str) -> Iterator[None]:
    """A second run would pay for the same rows. The system lets go of the lock if this one dies."""
    try:
        lock = FileLock(folder / "learn.lock").acquire(blocking=False)
    except Timeout:
        raise UserError(f"Another run is learning {task}; wait for it to end.") from None
    with lock:
        yield


@contextmanager
def _saying_what_is_kept(ledger: Ledger) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError, KeyboardInterrupt):
        if ledger.kept:
            aside(f"{len(ledger.kept):,} answers are kept, and the same command goes on from them.")
        raise


def _student_settings(featurizer: Featurizer, teacher: Teacher) -> Settings:
    """The student of a program reads the same features, and not the spelling of their numbers."""
    if isinstance(teacher, ProgramTeacher) and featurizer.structured:
        return replace(featurizer.settings, parser=featurizer.parsers, patterns=())
    return featurizer.settings


def _credited(report: Report, rows: Sequence[Row]) -> Classifier:
    """The student, with who labelled its `rows`, its figures on random rows, and any warning."""
    student, by_model = report.classifier, len(rows) - report.own_labels
    credit = f"{by_model:,} rows are model-labelled, by {report.teacher_name}."
    description = student.info.description
    if not report.good_enough:
        description = f"{description or report.task} ({report.grade.lower()} when it was learned)"
    info = replace(
        student.info,
        description=description,
        credit=f"{credit} {student.info.credit}".strip(),
        notes={
            **student.info.notes,
            "teacher": report.teacher_name,
            "model_labelled": by_model,
            "own_labels": report.own_labels,
            "good_enough": report.good_enough,
        },
        held_out=report.exam.card_figures,
    )
    return replace(student, info=info)


def _caveats(pool: Pool, spender: Spender) -> Iterator[str]:
    given = {likeliest(spender.odds(row)) for row in spender.answered}
    options = pool.fixed.options if pool.fixed else ()
    if unseen := [option for option in options if option not in given]:
        yield (
            f"{len(unseen):,} option(s), such as {unseen[0]!r}, were never the answer, "
            "so are not learned."
        )
