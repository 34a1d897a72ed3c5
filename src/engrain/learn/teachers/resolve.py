"""From what the user names as the teacher to one that is ready to be asked."""

import os
from collections.abc import Iterator
from contextlib import closing, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path

from engrain.decision import Policy
from engrain.flow import RunFolder
from engrain.learn.active.sampler import to_hold_out
from engrain.learn.cases import digest
from engrain.learn.teachers.base import PolicyTeacher, Teacher
from engrain.learn.teachers.endpoint import EndpointTeacher
from engrain.learn.teachers.llm import ROWS_A_CALL, LLMTeacher
from engrain.learn.teachers.program import ProgramTeacher, Reader
from engrain.learn.teachers.rules import write_rules
from engrain.llm import LLM, CachedLLM, Reply, Request, connect, paced
from engrain.sandbox import Sandbox
from engrain.support.errors import UserError
from engrain.support.text import decode

TOKEN_VARIABLE = "ENGRAIN_TEACHER_TOKEN"
_MOST_PROGRAM_BYTES = 2**20


@dataclass(frozen=True)
class Hiring:
    teacher: Policy | str | os.PathLike[str]
    model: LLM | str | None = None
    base_url: str | None = None
    rows_a_call: int = ROWS_A_CALL
    timeout_seconds: float = 60
    tolerance: float = 0.1
    unconfined: bool = False
    calls_per_minute: float | None = None

    def __post_init__(self) -> None:
        if self.kind not in ("llm", "rules") and (self.base_url or self.calls_per_minute):
            raise UserError("Only `llm` and `rules` take --base-url or --calls-per-minute.")
        if self.kind in ("program", "policy") and self.model:
            raise UserError("This teacher uses no model; leave out --model.")
        if self.kind == "policy" and not isinstance(getattr(self.teacher, "name", None), str):
            raise UserError(
                "Give the policy a `name`. Its answers are kept under that, so change the name "
                "whenever its answers would change."
            )

    @property
    def kind(self) -> str:
        teacher = self.teacher
        if hasattr(teacher, "decide"):
            return "policy"
        if isinstance(teacher, str) and (teacher in ("llm", "rules") or "://" in teacher):
            return "url" if "://" in teacher else teacher
        if isinstance(teacher, str | os.PathLike) and Path(teacher).expanduser().is_file():
            return "program"
        raise UserError(
            f"There is no teacher {str(teacher)[:200]!r}; give `llm`, `rules`, a System One URL "
            "such as http://127.0.0.1:8400, or the file of a Python program."
        )

    @contextmanager
    def hire(self, reader: Reader, folder: Path, budget: int | None) -> Iterator[Teacher]:
        """`folder` is the task's own, for what writing a program leaves."""
        teacher = self.teacher
        if not isinstance(teacher, str | os.PathLike):
            name = teacher.name  # type: ignore[attr-defined]
            yield teacher if isinstance(teacher, Teacher) else PolicyTeacher(teacher, name)
        elif self.kind == "url":
            model = self.model if isinstance(self.model, str) else None
            token = os.environ.get(TOKEN_VARIABLE)
            with closing(
                EndpointTeacher(str(teacher), model, token, self.timeout_seconds)
            ) as hired:
                yield hired
        elif self.kind == "llm":
            with self._connect() as llm:
                varying = reader.pool.fixed is None
                yield LLMTeacher(llm, self.rows_a_call, self._server, rows_bring_options=varying)
        else:
            with Sandbox(confined=not self.unconfined) as sandbox:
                if self.kind == "rules":
                    yield self._write_rules(reader, sandbox, folder, budget)
                else:
                    path = Path(teacher).expanduser()
                    yield ProgramTeacher(path.name, path, _read_program(path), reader, sandbox)

    def _write_rules(
        self, reader: Reader, sandbox: Sandbox, folder: Path, budget: int | None
    ) -> ProgramTeacher:
        held = {row for rows in to_hold_out(reader.pool, budget) for row in rows}
        tests = [row for row in reader.pool.rows if row.label and row not in held]
        paid: list[Reply] = []
        with self._connect() as llm:
            seed = reader.featurizer.settings.seed
            cached = CachedLLM(llm, folder / "replies" / digest(self._server)[:16], sample=seed)

            def complete(request: Request) -> Reply:
                hits, reply = cached.hits, cached.complete(request)
                if cached.hits == hits:
                    paid.append(reply)
                return reply

            record = RunFolder(folder / "runs", "rules", {"model": llm.name, "strategy": "rules"})
            code = write_rules(complete, reader, sandbox, tests, self.tolerance, record)
        name = f"rules written by {llm.name}"
        teacher = ProgramTeacher(name, record.path / "solution.py", code, reader, sandbox)
        for reply in paid:
            teacher.count_call(reply.prompt_tokens + reply.reply_tokens)
        return teacher

    @contextmanager
    def _connect(self) -> Iterator[LLM]:
        model = self.model
        opened = (
            connect(model, self.base_url) if isinstance(model, str | None) else nullcontext(model)
        )
        with opened as llm, paced(llm, self.calls_per_minute) as patient:
            yield patient

    @property
    def _server(self) -> str | None:
        """The base URL in effect, as `connect` finds it."""
        url = self.base_url or (None if self.model else os.environ.get("ENGRAIN_BASE_URL"))
        return url.rstrip("/") if url else None


def _read_program(path: Path) -> str:
    if path.stat().st_size > _MOST_PROGRAM_BYTES:
        raise UserError(f"{path} is larger than 1 MiB; is it the teacher's program?")
    return decode(path.read_bytes(), str(path))
