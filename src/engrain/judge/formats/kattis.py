"""Problem packages in the Kattis format, which the ICPC and DOMjudge use too."""

import re
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import yaml
from pydantic import BaseModel

from engrain.judge.compare import Comparison
from engrain.judge.formats.checkers import package_validator
from engrain.judge.formats.files import read_pairs, read_text
from engrain.judge.formats.statements import limits_or_defaults, read_statement, stream_problem
from engrain.judge.problem import Challenge
from engrain.support.errors import UserError

_NO_VALIDATOR = "The package has no validator in Python or C++, so outputs are compared by tokens."
_GROUP_FILES = ("testdata.yaml", "test_group.yaml")


class _Limits(BaseModel):
    time_limit: float | None = None
    memory: float | None = None


class _Settings(BaseModel):
    type: str | list[str] = ""
    validation: str = ""
    limits: _Limits | None = None
    validator_flags: str = ""
    output_validator_flags: str = ""
    output_validator_args: list[str | float] = []

    def flags(self) -> list[str]:
        words = f"{self.validator_flags} {self.output_validator_flags}".split()
        return words + [str(argument) for argument in self.output_validator_args]


def kattis_challenge(folder: Path) -> Challenge:
    settings = _settings(folder / "problem.yaml")
    sources = [
        file
        for pattern in ("problem.en.*", "problem.*")
        for file in sorted(folder.glob(f"*statement/{pattern}"))
        if file.suffix in (".md", ".tex")
    ]
    if not sources:
        raise UserError(f"{folder} has no statement in text: add statement/problem.en.md.")
    kind = f"{settings.type} {settings.validation}"
    if unsupported := re.search("multi-pass|submit-answer", kind):
        raise UserError(f"{folder} is a {unsupported[0]} problem, which Engrain does not judge.")
    interactive = "interactive" in kind
    samples, secrets = (
        read_pairs(folder / "data" / group, answers_needed=not interactive)
        for group in ("sample", "secret")
    )
    problem = stream_problem(folder.resolve().name, read_statement(sources[0]), [*samples.values()])
    groups = {test.parent for test in samples | secrets}
    flag_sets = sorted({(*settings.flags(), *_group_flags(group, folder)) for group in groups})
    flags = [flag for each in flag_sets or [tuple(settings.flags())] for flag in each]
    limits = settings.limits or _Limits()
    if (folder / ".timelimit").is_file():
        limits.time_limit = limits.time_limit or _number(read_text(folder / ".timelimit"), folder)
    problem = replace(
        problem,
        limits=limits_or_defaults(limits.time_limit, limits.memory),
        interactive=interactive,
    )
    if validator := package_validator(folder, flags):
        if len(flag_sets) > 1:
            raise UserError(
                f"The groups of {folder} give its validator different flags: give them the same."
            )
        if interactive:
            problem = replace(problem, interactor=validator, caveats=())
        else:
            problem = replace(problem, checker=validator, caveats=())
    else:
        problem = replace(problem, comparison=_comparison(problem.comparison, flags, folder))
        if "custom" in settings.validation or any(folder.glob("output_validator*")):
            problem = replace(problem, caveats=(_NO_VALIDATOR,))
    return Challenge(problem, (*problem.public_tests, *secrets.values()))


def _group_flags(group: Path, package: Path) -> list[str]:
    """A group takes its parent's flags unless it has its own."""
    while group != package:
        for file in (group / name for name in _GROUP_FILES):
            if file.is_file() and (flags := _settings(file).flags()):
                return flags
        group = group.parent
    return []


def _settings(path: Path) -> _Settings:
    try:
        stated = yaml.safe_load(read_text(path, most_mib=1)) or {}
        return _Settings.model_validate({k: v for k, v in stated.items() if v is not None})
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"Correct {path}: {' '.join(str(error).split())[:200]}") from None


def _comparison(stated: Comparison, flags: list[str], folder: Path) -> Comparison:
    """Kattis ignores letter case unless told otherwise."""
    comparison = replace(
        stated,
        case="exact" if "case_sensitive" in flags else "ignored",
        exact_spacing="space_change_sensitive" in flags,
    )
    given = {flag: _number(value, folder) for flag, value in pairwise(flags) if "tolerance" in flag}
    if not given:
        return comparison
    both = given.get("float_tolerance", 0.0)
    return replace(
        comparison,
        absolute_tolerance=given.get("float_absolute_tolerance", both),
        relative_tolerance=given.get("float_relative_tolerance", both),
        real_answers=True,
    )


def _number(text: str, folder: Path) -> float:
    if not re.fullmatch(r"\s*\d*\.?\d+([eE]-?\d\d?)?\s*", text):
        raise UserError(f"The package {folder} has {text.strip()!r} for a number: correct it.")
    return float(text)
