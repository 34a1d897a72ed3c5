"""From what the user names as the teacher to one that is ready to be asked."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from engrain.decision import Policy
from engrain.flow import RunFolder
from engrain.learn.active.sampler import to_hold_out
from engrain.learn.cases import check_range, digest
from engrain.learn.teachers.base import PolicyTeacher, Teacher
from engrain.learn.teachers.endpoint import EndpointTeacher
from engrain.learn.teachers.llm import LLMTeacher
from engrain.learn.teachers.program import FeatureReader, ProgramTeacher
from engrain.learn.teachers.rules import write_rules
from engrain.llm import LLMOptions, LLMSettings, Meter, ReplyCache, stack
from engrain.sandbox import Sandbox
from engrain.support.errors import UserError, option
from engrain.support.output.progress import arriving_tokens
from engrain.support.text import decode

TOKEN_VARIABLE = "ENGRAIN_TEACHER_TOKEN"
MOST_ROWS_A_CALL = 100
_FOR_AN_LLM = ("base_url", "calls_per_minute", *LLMOptions.__optional_keys__ - {"price"})
_MOST_PROGRAM_BYTES = 2**20


@dataclass(frozen=True)
class TeacherSettings:
    teacher: Policy | str | os.PathLike[str]
    llm: LLMSettings
    rows_a_call: int
    timeout_seconds: float
    tolerance: float
    unconfined: bool

    def __post_init__(self) -> None:
        check_range("number of rows a call", self.rows_a_call, 1, MOST_ROWS_A_CALL)
        check_range("timeout", self.timeout_seconds, 0.01, 86_400)
        check_range("tolerance", self.tolerance, 0, 0.5)
        for name in _FOR_AN_LLM if self.kind not in ("llm", "rules") else ():
            if getattr(self.llm, name):
                raise UserError(f"Only `llm` and `rules` take {option(name)}.")
        if self.kind in ("program", "policy") and self.llm.model:
            raise UserError(f"This teacher uses no model; leave out {option('model')}.")
        if self.kind == "policy" and not isinstance(getattr(self.teacher, "name", None), str):
            raise UserError(
                "Give the policy a `name`. Its answers are kept under that, so change the name "
                "whenever its answers would change."
            )

    @property
    def kind(self) -> Literal["policy", "llm", "rules", "url", "program"]:
        match self.teacher:
            case teacher if hasattr(teacher, "decide"):
                return "policy"
            case "llm":
                return "llm"
            case "rules":
                return "rules"
            case str(url) if "://" in url:
                return "url"
            case str() | os.PathLike() as path if Path(path).expanduser().is_file():
                return "program"
        raise UserError(
            f"There is no teacher {str(self.teacher)[:200]!r}; give `llm`, `rules`, a System One "
            "URL such as http://127.0.0.1:8400, or the file of a Python program."
        )


@contextmanager
def resolve_teacher(
    settings: TeacherSettings, reader: FeatureReader, folder: Path, budget: int | None
) -> Iterator[Teacher]:
    """`folder` is the task's own, for what writing a program leaves."""
    teacher, llm = settings.teacher, settings.llm
    if not isinstance(teacher, str | os.PathLike):
        name = teacher.name  # type: ignore[attr-defined]
        yield teacher if isinstance(teacher, Teacher) else PolicyTeacher(teacher, name)
    elif settings.kind == "url":
        model, token = llm.model if isinstance(llm.model, str) else None, os.getenv(TOKEN_VARIABLE)
        with closing(
            EndpointTeacher(str(teacher), model, token, settings.timeout_seconds)
        ) as opened:
            yield opened
    elif settings.kind == "llm":
        with llm.open() as asked:
            varying = reader.pool.fixed is None
            yield LLMTeacher(asked, settings.rows_a_call, llm.server, rows_bring_options=varying)
    else:
        with Sandbox(confined=not settings.unconfined) as sandbox:
            if settings.kind == "rules":
                yield _rules_teacher(settings, reader, sandbox, folder, budget)
            else:
                path = Path(teacher).expanduser()
                yield ProgramTeacher(path.name, path, _read_program(path), reader, sandbox)


def _rules_teacher(
    settings: TeacherSettings,
    reader: FeatureReader,
    sandbox: Sandbox,
    folder: Path,
    budget: int | None,
) -> ProgramTeacher:
    held = {row for rows in to_hold_out(reader.pool, budget) for row in rows}
    tests = [row for row in reader.pool.rows if row.label and row not in held]
    replies = folder / "replies" / digest(settings.llm.server)[:16]
    with arriving_tokens() as advance, settings.llm.open(paid := Meter(advance=advance)) as llm:
        log = RunFolder(folder / "runs", "rules", {"model": llm.name, "strategy": "rules"})
        llm = stack(llm, log=log, cache=ReplyCache(replies, reader.featurizer.settings.seed))
        code = write_rules(llm, reader, sandbox, tests, settings.tolerance, log)
    name = f"rules written by {llm.name}"
    return ProgramTeacher(name, log.path / "solution.py", code, reader, sandbox, paid)


def _read_program(path: Path) -> str:
    if path.stat().st_size > _MOST_PROGRAM_BYTES:
        raise UserError(f"{path} is larger than 1 MiB; is it the teacher's program?")
    return decode(path.read_bytes(), str(path))
