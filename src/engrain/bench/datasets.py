"""A data set's problems, read one at a time, and the choice of some of them."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property, partial
from pathlib import Path

from engrain.bench.sources import locate
from engrain.judge import (
    Challenge,
    Record,
    StreamTest,
    holds_records,
    read_challenge,
    record_challenge,
    record_name,
    scan_records,
)
from engrain.support.errors import UserError

# A change to any of these makes it another problem. Stored digests depend on this list.
_DEFINING_KEYS = (
    *("name", "task_id", "description", "prompt", "text", "entry_point"),
    *("public_tests", "private_tests", "generated_tests", "tests", "test", "test_list"),
    *("time_limit", "memory_limit_bytes"),
)
_FURTHER_KEYS = ("question_content", "public_test_cases", "private_test_cases", "question")
_DATE_KEYS = ("contest_date", "estimated_date")


@dataclass(frozen=True)
class DatasetEntry:
    """What a data set holds at one place."""

    index: int
    name: str
    digest: str
    challenge: Challenge | None
    fault: str = ""
    """Why there is no challenge."""
    marked_invalid: bool = False
    """AlphaCodium's copy marks problems whose tests reject most accepted solutions."""
    date: str = ""
    """When it was published, as YYYY-MM-DD."""


class ProblemSet:
    """One split. Only the problem being read is held in memory."""

    def __init__(self, name: str, split: str | None = None) -> None:
        self.name = name
        self.paths, self.split = locate(name, split)

    def entries(self, wanted: Callable[[int], bool], stop: int) -> Iterator[DatasetEntry]:
        """Those at the `wanted` places, all of which lie before `stop`."""
        for index, read in enumerate(self._readers()):
            if wanted(index):
                yield read(index)
            if index + 1 >= stop:
                return

    def positions(self, part: slice) -> range:
        """The places in a slice. Only one that counts from the end needs the length."""
        if any(bound is not None and bound < 0 for bound in (part.start, part.stop)):
            return range(self.length)[part]
        return range(2**62)[part]

    @cached_property
    def length(self) -> int:
        return sum(1 for _ in self._readers())

    def _readers(self) -> Iterator[Callable[[int], DatasetEntry]]:
        for path in self.paths:
            if holds_records(path):
                yield from (partial(_record_entry, load, path) for load in scan_records(path))
            else:
                yield partial(_problem_entry, path)


def parse_slice(text: str) -> slice:
    """`10:20`, `:25`, `-5:` or `::10`, as in Python."""
    bounds = re.fullmatch(
        r"(-?\d{1,18})?:(-?\d{1,18})?(?::([1-9]\d{0,17})?)?", text.replace(" ", "")
    )
    if not bounds:
        raise UserError(f"{text!r} is not a slice: write it as START:STOP, such as :25 or 10:20.")
    return slice(*(bound and int(bound) for bound in bounds.groups()))


def matching(name: str, patterns: Sequence[str]) -> set[str]:
    """The patterns that pick `name`. 1575_A stands for "1575_A. Sorting", and 7 for HumanEval/7."""
    forms = (name, name.partition(". ")[0], name.rpartition("/")[2])
    return {p for p in patterns if p in forms or any(fnmatchcase(form, p) for form in forms)}


def _record_entry(load: Callable[[], Record], path: Path, index: int) -> DatasetEntry:
    name, digest, date = f"#{index}", "", ""
    try:
        record = load()
        name = record_name(record, path if path.suffix == ".json" else Path(name))
        defining = [record.get(key) or None for key in _DEFINING_KEYS]
        digest = _digest([*defining, *(record[key] for key in _FURTHER_KEYS if key in record)])
        date = next((str(record[key])[:10] for key in _DATE_KEYS if record.get(key)), "")
        challenge = record_challenge(record | {"name": name}, path)
    except UserError as error:
        return DatasetEntry(index, name, digest, None, str(error), date=date)
    marked_invalid = record.get("is_valid_problem") is False
    return DatasetEntry(index, name, digest, challenge, "", marked_invalid, date)


def _problem_entry(path: Path, index: int) -> DatasetEntry:
    try:
        challenge = read_challenge(path)
    except UserError as error:
        return DatasetEntry(index, path.stem, "", None, str(error))
    problem = challenge.problem
    tests = [(t.input, t.output) if isinstance(t, StreamTest) else t.code for t in challenge.tests]
    return DatasetEntry(index, problem.name, _digest([problem.statement.split(), tests]), challenge)


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:16]
