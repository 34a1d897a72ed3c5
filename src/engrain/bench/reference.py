"""AlphaCodium's results file: `{split: {index: {iteration_N: {solution, ...}}}}`."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, TypeAdapter, ValidationError

from engrain.bench.folder import Listing, Place, StrategyPlan
from engrain.judge import read_text
from engrain.support.errors import UserError, first_fault, option, suggest

Programs = dict[int, dict[int, str]]
"""By the problem's place in its split, and then by the attempt's number."""


class _Iteration(BaseModel):
    solution: str | None = None


_IterationName = Annotated[str, Field(pattern=r"^iteration_\d{1,3}$")]
_Split = TypeAdapter(dict[Annotated[int, Field(ge=0)], dict[_IterationName, _Iteration | None]])


def plan(
    path: Path, split: str | None, listings: Sequence[Listing], k: int | None
) -> tuple[dict[str, StrategyPlan], dict[Place, str]]:
    """The file as a strategy, and its programs for the chosen problems. It may lack some."""
    programs = read_programs(path, split)
    name = "file-" + re.sub(r"[^\w-]+", "-", path.name.partition(".json")[0])[:60]
    places = {
        Place(name, listing.index, number): code
        for listing in listings
        for number, code in programs.get(listing.index, {}).items()
        if not listing.refusal and number <= (k or number)
    }
    if not places:
        raise UserError(
            f"{path} has no program for the chosen problems: check {option('split')} and {option('slice')}."
        )
    attempts = k or max(place.number for place in places)
    problems = [listing.index for listing in listings]
    return {name: StrategyPlan(problems=problems, attempts=attempts, imported=True)}, places


def read_programs(path: Path, split: str | None) -> Programs:
    """The programs for `split`. The verdicts stored beside them are not trusted."""
    splits = _read_object(path)
    name = split.rpartition("/")[2] if split else next(iter(splits))
    if not split and len(splits) > 1:
        raise UserError(
            f"{path} has several splits: add {option('split')}, and {suggest('', splits)}"
        )
    if name not in splits:
        raise UserError(f"{path} has no results for the split {name!r}: {suggest(name, splits)}")
    try:
        problems = _Split.validate_python(splits[name])
    except ValidationError as error:
        raise UserError(f"Correct {path}: {first_fault(error, name)}.") from None
    return {
        index: {
            int(key.removeprefix("iteration_")) + 1: (iteration and iteration.solution) or ""
            for key, iteration in iterations.items()
        }
        for index, iterations in problems.items()
    }


def _read_object(path: Path) -> dict[str, Any]:
    try:
        splits = json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{path} is not valid JSON, so correct it: {error}.") from None
    if not isinstance(splits, dict) or not splits:
        raise UserError(f"{path} must map a split to its results, as AlphaCodium writes them.")
    return splits
