"""Reading problems from the files that people have."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from engrain.judge.formats.folders import folder_challenge
from engrain.judge.formats.records.files import holds_records, read_records
from engrain.judge.formats.records.layouts import record_challenge, record_name
from engrain.judge.formats.statements import read_statement, statement_challenge
from engrain.judge.formats.stubs import stub_challenge
from engrain.judge.problem import Challenge
from engrain.support.errors import UserError, option, suggest

__all__ = ["read_challenge", "read_challenges", "statement_challenge"]


def read_challenges(path: Path) -> Iterator[Challenge]:
    """Every problem in a file or folder."""
    if holds_records(path):
        return (record_challenge(record, path) for record in read_records(path))
    if path.is_dir():
        return iter([folder_challenge(path)])
    reader = stub_challenge if path.suffix.lower() in (".py", ".pyi") else statement_challenge
    return iter([reader(read_statement(path), path.stem.strip("-") or "problem")])


def read_challenge(path: Path, name: str | None = None) -> Challenge:
    """The one problem at `path`, or the one called `name` among many."""
    if not holds_records(path):
        return next(read_challenges(path))
    records = read_records(path)
    if name is None:
        first, *more = islice(records, 2)
        if more:
            example = f"{option('name')} {record_name(first, path)!r}"
            raise UserError(f"{path} holds many problems: pick one, as in {example}.")
        return record_challenge(first, path)
    names = []
    for record in records:
        names.append(record_name(record, path))
        # 1575_A stands for "1575_A. Another Sorting Problem", and 7 for HumanEval/7.
        if name in (names[-1], names[-1].partition(". ")[0], names[-1].rpartition("/")[2]):
            return record_challenge(record, path)
    raise UserError(f"{path} has no problem {name!r}: {suggest(name, names)}")
