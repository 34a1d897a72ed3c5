"""Distillation: gather the rows, have a teacher label some, evaluate a student, and refit it."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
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
from engrain.learn.active.label_store import LabelStore
from engrain.learn.active.labeller import Labeller
from engrain.learn.active.sampler import SMALLEST_BUDGET, ActiveSampler
from engrain.learn.cases import check_range, likeliest
from engrain.learn.evaluation import evaluate_student
from engrain.learn.pool import Pool, Row, gather
from engrain.learn.promotion import consequences, may_replace, readable_tasks
from engrain.learn.report import Report
from engrain.learn.student import StudentTrainer
from engrain.learn.teachers.base import Teacher
from engrain.learn.teachers.llm import ROWS_A_CALL
from engrain.learn.teachers.program import FeatureReader, ProgramTeacher
from engrain.learn.teachers.resolve import TeacherSettings, resolve_teacher
from engrain.llm import LLM, LLMOptions, LLMSettings, Price, Usage
from engrain.support.errors import UserError, suggest
from engrain.support.files import write_atomically
from engrain.support.output.notices import collecting, notice
from engrain.support.output.progress import aside

PathLike = str | os.PathLike[str]
GivenQuestion = Question | Mapping[str, Any] | PathLike

MOST_WORKERS = 64
_MOST_NAMED = 20


@dataclass(frozen=True)
class DistilSettings:
    """How much to ask, and what becomes of the student."""

    task: str
    models: str | Path | None
    budget: int | None
    workers: int
    at_random: bool
    goal: float
    overwrite: bool

    def __post_init__(self) -> None:
        check_range("budget", self.budget, SMALLEST_BUDGET)
        check_range("goal", self.goal, 0, 1)
        check_range("number of workers", self.workers, 1, MOST_WORKERS)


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
    System One URL, a program's file, or a policy with a `name`. `settings` are those of `train`,
    and the `LLMOptions`.
    A student that is not good enough leaves a better model in its place, unless `overwrite` is set.
    """
    started = time.perf_counter()
    llm_options = {
        name: settings.pop(name) for name in LLMOptions.__optional_keys__ & settings.keys()
    }
    llm = LLMSettings(model, base_url, calls_per_minute, **llm_options)
    plan = DistilSettings(task, models, budget, workers, at_random, goal, overwrite)
    source = TeacherSettings(teacher, llm, rows_a_call, timeout_seconds, tolerance, unconfined)
    check_writable(folder := task_folder(task, models))
    private = rows_folder(task, models)
    with collecting() as notices:
        asked, question_id = _as_question(question)
        reader = _reader(asked, data, label, features, settings)
        page = _writable(Path(page or private / "report.html"), inputs=[question, data, teacher])
        with _alone(private, task), remembering_vectors():
            report = _teach(reader, question_id or task, source, plan, folder, page)
            seconds = round(time.perf_counter() - started, 3)
            report = replace(report, seconds=seconds, notices=tuple(notices))
            write_atomically(page, report.html())
    return report


def _teach(
    reader: FeatureReader,
    question_id: str,
    source: TeacherSettings,
    plan: DistilSettings,
    folder: Path,
    page: Path,
) -> Report:
    pool, private, budget = reader.pool, rows_folder(plan.task, plan.models), plan.budget
    if source.kind in ("rules", "program"):  # A program's answers cost nothing.
        budget = budget or len(pool.rows)
    with resolve_teacher(source, reader, private, budget) as teacher:
        store = LabelStore.open(private, teacher, pool.question, question_id)
        labeller = Labeller(teacher, store, question_id, plan.workers)
        sampler = ActiveSampler(pool, reader.featurizer, labeller, budget)
        reused = len(sampler.asked)
        with _saying_what_is_kept(store):
            stopped = sampler.sample(plan.at_random)
    usage = _priced(teacher.meter.usage, source.llm)
    _name_the_refused(pool, sampler)
    trainer = StudentTrainer(
        pool, _student_settings(reader.featurizer, teacher), sampler.probabilities
    )
    evaluation, student = evaluate_student(trainer, sampler, _mean_price(source.llm, usage))
    report = Report(
        task=plan.task,
        question=pool.question,
        teacher_name=teacher.name,
        rows=len(pool.rows),
        own_labels=sum(bool(row.label) for row in pool.rows),
        rows_asked=len(sampler.asked),
        rows_reused=reused,
        rows_refused=sum(not store.answers[row.key].probabilities for row in sampler.asked),
        teacher_calls=teacher.meter.replies,
        teacher_tokens=usage.tokens,
        usage=usage,
        stopped=stopped,
        evaluation=evaluation,
        goal=plan.goal,
        is_untested=source.kind == "rules" and evaluation.teacher.accuracy is None,
        caveats=list(_caveats(pool, sampler)),
        folder=folder,
        page=page,
        answers=store.path,
        program=teacher.path if isinstance(teacher, ProgramTeacher) else None,
        classifier=student,
    )
    tasks = readable_tasks(plan.models)
    saved = plan.overwrite or may_replace(report, tasks.get(plan.task))
    report = replace(report, saved=saved, classifier=_credited(report, sampler.answered))
    if saved:
        trainer.save(report.classifier, sampler.answered, folder, private)
    return replace(report, caveats=[*report.caveats, *consequences(report, tasks)])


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
) -> FeatureReader:
    settings = Settings(**given)
    pool = gather(question, data, label, features, settings.seed)
    options = pool.fixed.options if isinstance(pool.fixed, Choice) else ()
    if (fallback := settings.out_of_scope) and fallback not in options:
        raise UserError(f"{fallback!r} is not an option of a choice; {suggest(fallback, options)}")
    if pool.text_column:
        settings = replace(settings, columns=[pool.text_column])
    return FeatureReader(
        pool, fit_featurizer([pool.input(row) for row in pool.rows[: pool.most_compared]], settings)
    )


def _as_question(given: GivenQuestion) -> QuestionFile:
    if isinstance(given, str | os.PathLike):
        return read_question(given)
    return QuestionFile(dict(given) if isinstance(given, Mapping) else given.model_dump(), None)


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
def _saying_what_is_kept(store: LabelStore) -> Iterator[None]:
    try:
        yield
    except (UserError, OSError, KeyboardInterrupt):
        if store.kept:
            aside(f"{len(store.kept):,} answers are kept, and the same command goes on from them.")
        raise


def _priced(usage: Usage, llm: LLMSettings) -> Usage:
    """An endpoint's tokens have no price but the one that is given."""
    return usage if llm.price is None else replace(usage, cost=Price.of(llm.price)(usage))


def _mean_price(llm: LLMSettings, usage: Usage) -> float | None:
    """That of a million tokens, mixed as in this run. With none to go by, they are mostly input."""
    if usage.tokens and usage.cost is not None:
        return usage.cost / usage.tokens * 1e6
    return None if llm.price is None else Price.of(llm.price).input


def _name_the_refused(pool: Pool, sampler: ActiveSampler) -> None:
    refused = [row for row in sampler.asked if not sampler.probabilities(row)]
    refused.sort(key=lambda row: row.place)
    for row in refused[:_MOST_NAMED]:
        reason = sampler.store.answers[row.key].refusal.rstrip(".")
        notice(f"{pool.where(row)} is left out, with no answer from the teacher: {reason}.")
    if more := refused[_MOST_NAMED:]:
        notice(f"So are {len(more):,} more, which the file of answers holds with their reasons.")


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
        held_out=report.evaluation.card_figures,
    )
    return replace(student, info=info)


def _caveats(pool: Pool, sampler: ActiveSampler) -> Iterator[str]:
    given = {likeliest(sampler.probabilities(row)) for row in sampler.answered}
    options = pool.fixed.options if pool.fixed else ()
    if unseen := [option for option in options if option not in given]:
        yield (
            f"{len(unseen):,} option(s), such as {unseen[0]!r}, were never the answer, "
            "so are not learned."
        )
