"""The output folder, which is all that a later run or a report needs."""

import json
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from engrain.llm import Usage, cached_failures
from engrain.support.errors import UserError, option
from engrain.support.files import write_atomically

FORMAT_VERSION = 1

Stored = TypeVar("Stored", bound=BaseModel)


class Place(NamedTuple):
    """Which attempt. Problems count from 0, as in slices, and attempts from 1."""

    strategy: str
    problem: int
    number: int


class Conditions(BaseModel):
    """What all attempts by an LLM in one folder have in common."""

    model: str
    max_calls: int | None
    max_tokens: int | None
    max_seconds: float | None
    reasoning: str | None = None
    max_reply_tokens: int | None = None
    fields: dict[str, Any] | None = None


class StrategyPlan(BaseModel):
    """What a strategy's latest command asked for. Its figures cover just that."""

    problems: list[int]
    attempts: int
    imported: bool = False
    """Whether the programs come from a results file, with no record of their cost."""


class Manifest(BaseModel):
    format: int = FORMAT_VERSION
    dataset: str = ""
    split: str | None = None
    language: str = ""
    conditions: Conditions | None = None
    plans: dict[str, StrategyPlan] = {}


class Listing(BaseModel):
    """A problem, as far as the report needs it."""

    index: int
    name: str
    digest: str
    refusal: str = ""
    """Why it cannot be attempted. It still counts, as unsolved."""
    statement: str = ""
    is_function: bool = False
    shown_tests: list[tuple[str, str]] = []
    hidden_tests: int = 0
    caveats: list[str] = []


class Failure(BaseModel):
    """The first test that a program failed, with its long texts cut."""

    number: int
    was_shown: bool
    input: str
    expected: str
    output: str
    detail: str


class Attempt(BaseModel):
    outcome: Literal["judged", "outage", "crash"] = "judged"
    """A later run makes an attempt again unless it was judged."""
    verdict: str = ""
    """The judge's, on all tests, or `no program`."""
    failure: Failure | None = None
    reason: str = ""
    code: str = ""
    claimed: str = ""
    """The flow's own status, which knows only the tests that were shown."""
    calls: int = 0
    tokens: int = 0
    usage: Usage | None = None
    """0.2.0 recorded the total alone."""
    seconds: float = 0.0
    run_folder: str = ""

    @property
    def solved(self) -> bool:
        return self.verdict == "accepted"


class BenchFolder:
    """Every file is written whole or not at all, so the process may be killed at any moment."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.manifest = self._read(path / "bench.json", Manifest) or Manifest()

    def adopt_language(self, language: str) -> None:
        earlier = self.manifest.language
        if earlier and earlier != language and self.attempted_problems():
            raise UserError(
                f"{self.path} has results in {earlier}, not {language}: use another {option('out')}."
            )
        self.manifest.language = language

    def adopt(self, conditions: Conditions) -> None:
        """Hold the folder to `conditions`, unless it has results that were got under others."""
        earlier = self.manifest.conditions
        if earlier and earlier != conditions and self._has_llm_results():
            changes = (
                f"{name.replace('_', '-')} {was} (not {now})"
                for (name, was), (_, now) in zip(earlier, conditions, strict=True)
                if was != now
            )
            raise UserError(
                f"{self.path} has results for {', '.join(changes)}: use another {option('out')}."
            )
        if earlier != conditions:
            self.manifest.plans = {n: p for n, p in self.manifest.plans.items() if p.imported}
        self.manifest.conditions = conditions

    def begin(
        self,
        dataset: str,
        split: str | None,
        listings: Iterable[Listing],
        plans: dict[str, StrategyPlan],
    ) -> None:
        """Record what a command is about to do. Its strategies come before the earlier ones."""
        manifest = self.manifest
        manifest.dataset, manifest.split = dataset, split
        manifest.plans = plans | {n: p for n, p in manifest.plans.items() if n not in plans}
        _write(self.path / "bench.json", manifest)
        for listing in listings:
            if listing != self.listing(listing.index):
                _write(self._listing_file(listing.index), listing)

    def listing(self, index: int) -> Listing | None:
        return self._read(self._listing_file(index), Listing)

    def attempt(self, place: Place) -> Attempt | None:
        return self._read(self.home(place) / "attempt.json", Attempt)

    def save_attempt(self, place: Place, attempt: Attempt, files: Mapping[str, bytes]) -> None:
        """`files` were written on another machine. Runs that were cut short make way."""
        home = self.home(place)
        for name, content in files.items():
            write_atomically(home / name, content)
        _write(home / "attempt.json", attempt)
        for run in home.glob("*/run.json"):
            if run.parent.name != attempt.run_folder:
                shutil.rmtree(run.parent, ignore_errors=True)

    def forget(self, place: Place) -> None:
        (self.home(place) / "attempt.json").unlink(missing_ok=True)

    def forget_failures(self, place: Place) -> bool:
        """Drop an attempt that took a provider's failure for the model's reply, and that reply."""
        if failures := cached_failures(self.home(place) / "replies"):
            self.forget(place)
        for file in failures:
            file.unlink()
        return bool(failures)

    def attempted_problems(self) -> set[int]:
        results = self.path.glob("attempts/*/[0-9]*-[0-9]*/attempt.json")
        return {int(file.parent.name.partition("-")[0]) for file in results}

    def home(self, place: Place) -> Path:
        return self.path / "attempts" / place.strategy / f"{place.problem:04}-{place.number}"

    def _listing_file(self, index: int) -> Path:
        return self.path / "problems" / f"{index:04}.json"

    def _has_llm_results(self) -> bool:
        """A first try with a mistyped model leaves only outages, and binds the folder to nothing."""
        attempts = self.path / "attempts"
        stored = (self._read(file, Attempt) for file in attempts.glob("*/*/attempt.json"))
        return any(attempts.glob("*/*/replies/*.json")) or any(
            attempt and attempt.outcome == "judged" and attempt.run_folder for attempt in stored
        )

    def _read(self, file: Path, kind: type[Stored]) -> Stored | None:
        try:
            stored = json.loads(file.read_bytes())
            if kind is Manifest and stored["format"] > FORMAT_VERSION:
                raise UserError(f"{self.path} was written by a newer Engrain: upgrade to open it.")
            return kind.model_validate(stored)
        except FileNotFoundError:
            return None
        except (ValueError, LookupError, TypeError):
            raise UserError(f"{file} is damaged: restore it, or delete it and run again.") from None


@contextmanager
def opened(path: Path) -> Iterator[BenchFolder]:
    """The folder at `path`, made if need be, with no other writer."""
    if not (path / "bench.json").exists():
        for name in ("report.html", "summary.json"):
            if (path / name).exists():
                raise UserError(f"{path / name} would be overwritten: use another {option('out')}.")
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".lock")
    try:
        lock.acquire(blocking=False)
    except Timeout:
        raise UserError(
            f"Another run is writing to {path}: wait, or use another {option('out')}."
        ) from None
    try:
        yield BenchFolder(path)
    finally:
        lock.release()


def _write(file: Path, value: BaseModel) -> None:
    write_atomically(file, json.dumps(value.model_dump(), indent=1) + "\n")
