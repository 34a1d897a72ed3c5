"""Problem packages in the Kattis format, up to 2025-09. The ICPC and DOMjudge use it too."""

import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import yaml
from pydantic import BaseModel

from engrain.judge.compare import Comparison
from engrain.judge.formats.checkers import package_validator
from engrain.judge.formats.files import read_pairs, read_text
from engrain.judge.formats.statements import limits_or_defaults, read_statement, stream_problem
from engrain.judge.problem import Challenge, Problem
from engrain.sandbox import Limits
from engrain.support.errors import UserError

_NO_VALIDATOR = (
    "The package has no validator that Engrain can run, so outputs are compared by tokens."
)
_GROUP_FILES = ("test_group.yaml", "testdata.yaml")
_CONSTANT = re.compile(r"\{\{(\w+)(?:\.(\w+))?\}\}|\\constant\{(\w+)(?:\.(\w+))?\}")

_Scalar = int | float | str


class _Limits(BaseModel):
    time_limit: float | None = None
    memory: float | None = None


class _Settings(BaseModel):
    """Those of the package, of a group of tests, or of one test."""

    type: str | list[str] = ""
    validation: str = ""
    limits: _Limits | None = None
    constants: dict[str, _Scalar | dict[str, _Scalar]] = {}
    args: list[_Scalar] = []
    validator_flags: str | None = None
    output_validator_flags: str | None = None
    output_validator_args: list[_Scalar] | None = None

    def flags(self) -> tuple[str, ...] | None:
        if self.output_validator_args is not None:
            return tuple(map(str, self.output_validator_args))
        words = (
            self.output_validator_flags if self.validator_flags is None else self.validator_flags
        )
        return None if words is None else tuple(words.split())

    def expand(self, text: str) -> str:
        """`text` with each constant's value in place of its name. Unknown names stay."""

        def value(found: re.Match[str]) -> str:
            constant = self.constants.get(found[1] or found[3], {})
            variants = constant if isinstance(constant, dict) else {"value": constant}
            return str(variants.get(found[2] or found[4] or "value", found[0]))

        return _CONSTANT.sub(value, text)


def kattis_challenge(folder: Path) -> Challenge:
    settings = _settings(folder / "problem.yaml", _Settings())
    kind = f"{settings.type} {settings.validation}"
    if unsupported := re.search("multi-pass|submit-answer", kind):
        raise UserError(f"{folder} is a {unsupported[0]} problem, which Engrain does not judge.")
    interactive = "interactive" in kind
    samples, secrets = (
        read_pairs(folder / "data" / group, (".ans", ".out"), answers_needed=not interactive)
        for group in ("sample", "secret")
    )
    flags = {file: _flags(file, folder, settings) for file in samples | secrets}
    usual, _ = (Counter(flags.values()).most_common(1) or [(settings.flags() or (), 0)])[0]
    tests = [
        test if flags[file] == usual else replace(test, flags=flags[file])
        for file, test in (samples | secrets).items()
    ]
    statement = settings.expand(read_statement(_statement_file(folder)))
    problem = stream_problem(folder.resolve().name, statement, tests[: len(samples)])
    problem = replace(problem, limits=_limits(folder, settings), interactive=interactive)
    try:
        problem = _with_validator(problem, folder, settings, usual)
        for each in set(flags.values()):
            problem.with_flags(each)
    except ValueError as error:
        raise UserError(f"Correct the validator's arguments in {folder}: {error}.") from None
    return Challenge(problem, (*problem.public_tests, *tests[len(samples) :]))


def _statement_file(folder: Path) -> Path:
    for pattern in ("problem.en.*", "problem.*"):
        for file in sorted(folder.glob(f"*statement/{pattern}")):
            if file.suffix in (".md", ".tex"):
                return file
    raise UserError(f"{folder} has no statement in text: add statement/problem.en.md.")


def _limits(folder: Path, settings: _Settings) -> Limits:
    limits = settings.limits or _Limits()
    if not limits.time_limit and (file := folder / ".timelimit").is_file():
        if not re.fullmatch(r"\d*\.?\d+", text := read_text(file).strip()):
            raise UserError(f"{file} has {text!r} for a number: correct it.")
        limits.time_limit = float(text)
    return limits_or_defaults(limits.time_limit, limits.memory)


def _with_validator(
    problem: Problem, folder: Path, settings: _Settings, flags: tuple[str, ...]
) -> Problem:
    if validator := package_validator(folder, flags):
        companions = tuple((name, settings.expand(text)) for name, text in validator.companions)
        validator = replace(validator, code=settings.expand(validator.code), companions=companions)
        if problem.interactive:
            return replace(problem, interactor=validator, caveats=())
        return replace(problem, checker=validator, caveats=())
    if "custom" in settings.validation or any(folder.glob("output_validator*")):
        comparison = replace(problem.comparison, case="ignored")  # The statement is the best guess.
        return replace(problem, comparison=comparison, caveats=(_NO_VALIDATOR,))
    return replace(problem, comparison=Comparison.of_flags(flags))


def _flags(test: Path, folder: Path, package: _Settings) -> tuple[str, ...]:
    """The package's, and then the test's own or else those of the nearest group that has any."""
    groups = (folder / group for group in test.relative_to(folder).parents[:-1])
    files = [test.with_suffix(".yaml"), *(each / name for each in groups for name in _GROUP_FILES)]
    stated = [_settings(file, package) for file in files if file.is_file()]
    if test.with_suffix(".files").exists() or any(each.args for each in stated):
        raise UserError(f"{test} comes with files or arguments, which Engrain does not pass on.")
    nearest = next((each.flags() for each in stated if each.flags() is not None), None)
    return (*(package.flags() or ()), *(nearest or ()))


def _settings(path: Path, package: _Settings) -> _Settings:
    try:
        stated = yaml.safe_load(package.expand(read_text(path, most_mib=1))) or {}
        return _Settings.model_validate({k: v for k, v in stated.items() if v is not None})
    except (yaml.YAMLError, ValueError, AttributeError, RecursionError) as error:
        raise UserError(f"Correct {path}: {' '.join(str(error).split())[:200]}") from None
