"""A scoring program as a teacher: it reads named features, and labels any number of rows."""

import json
import math
import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from engrain.classifier import Featurizer, Template
from engrain.learn.cases import Case
from engrain.learn.pool import Pool, Row
from engrain.learn.programs.run import DECISIONS_A_RUN, ProgramFailure, ProgramInput, run_program
from engrain.learn.teachers.base import Answer, Teacher
from engrain.llm import Meter
from engrain.sandbox import Sandbox
from engrain.support.errors import UserError

_ROWS_DESCRIBED = 2000
_VALUES_LISTED = 12
_UNITS = {"duration": "seconds", "size": "bytes"}


@dataclass(frozen=True)
class FeatureReader:
    """Gives a program its features: each column, and what the learned parser finds in the texts."""

    pool: Pool
    featurizer: Featurizer

    def read(self, case: Case) -> ProgramInput:
        return ProgramInput(case.question, self.featurizer.named(self.pool.input(case)))

    @cached_property
    def meanings(self) -> dict[str, str]:
        """What each feature holds, in words. One that never changes would only mislead."""
        seen: defaultdict[str, list[Any]] = defaultdict(list)
        for row in self.pool.rows[:_ROWS_DESCRIBED]:
            named = self.featurizer.named(self.pool.input(row))
            for features in named if isinstance(named, list) else [named]:
                for name, value in features.items():
                    seen[name].append(value)
        varying = {n: values for n, values in seen.items() if len(set(map(str, values))) > 1}
        return {name: self._meaning(name, values) for name, values in varying.items()}

    def _meaning(self, name: str, values: list[Any]) -> str:
        if isinstance(values[0], str):
            common = [
                json.dumps(v[:80], ensure_ascii=False) for v, _ in Counter(values).most_common()
            ]
            if len(common) <= _VALUES_LISTED:
                return f"one of {', '.join(common)}"
            return f"a string, such as {common[0]} or {common[1]}"
        if template := self._templates.get(name):
            return f"{'1 if' if max(values) <= 1 else 'how often'} the text says `{template.pattern}`, else 0"
        known = [value for value in values if not math.isnan(value)] or [math.nan]
        absent = ", or NaN" if len(known) < len(values) else ""
        unit = f" (in {unit})" if (unit := self._units.get(name.partition("#")[0])) else ""
        return f"a number from {min(known):.10g} to {max(known):.10g}{unit}{absent}"

    @cached_property
    def _templates(self) -> dict[str, Template]:
        """By the name of the flag that each raises."""
        return {
            prefix + template.name: template
            for column, parser in self.featurizer.parsers.items()
            for prefix in ("", f"{column}: ")
            for template in parser.templates
        }

    @cached_property
    def _units(self) -> dict[str, str | None]:
        """A question may say 200 ms where the parser gives 0.2."""
        table = self.pool.table
        return {name: table.column(name).unit for name in self.pool.columns} | {
            f"{flag}.{field.name}": _UNITS.get(getattr(field, "kind", ""))
            for flag, template in self._templates.items()
            for field in template.fields
        }


class ProgramTeacher(Teacher):
    cases_a_call = DECISIONS_A_RUN

    def __init__(
        self,
        name: str,
        path: Path,
        code: str,
        reader: FeatureReader,
        sandbox: Sandbox,
        meter: Meter | None = None,
    ) -> None:
        super().__init__(name, None, meter)
        self.path, self.code = path, code
        self._reader, self._sandbox = reader, sandbox

    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        """A program fails on whole kinds of row, so going on without them would mislead."""
        started = time.perf_counter()
        results = run_program(self._sandbox, self.code, list(map(self._reader.read, cases)))
        seconds = (time.perf_counter() - started) / len(cases)
        answers = []
        for case, result in zip(cases, results, strict=True):
            if isinstance(result, ProgramFailure):
                place = f" on {self._reader.pool.where(case)}" if isinstance(case, Row) else ""
                raise UserError(f"The program {self.path} failed{place}: {result.reason}")
            answers.append(Answer(result, seconds=seconds))
        return answers
