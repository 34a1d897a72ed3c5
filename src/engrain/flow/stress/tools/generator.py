"""Inputs from the generator that the LLM wrote: many small ones, the largest, and smaller still."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import cycle, islice

from pydantic import TypeAdapter, ValidationError

from engrain.judge import Function, Problem
from engrain.sandbox import Job, Limits, Run, Sandbox, script

_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10)
_INPUTS_A_SIZE = 12
_MOST_SHRINKING_RUNS = 200
_MOST_NEIGHBOURS = 600
_LIMITS = Limits(seconds=5)
_LIMITS_FOR_THE_LARGEST = Limits(seconds=20, memory_mib=2048, output_mib=128)
_TEXTS = TypeAdapter(list[str])


@dataclass(frozen=True)
class _Seed:
    """What the generator needs to make one input again."""

    size: int
    draws: Sequence[int] | None = None


class Generator:
    """`small` holds the inputs, smallest first. If there are none, `fault` says why."""

    def __init__(self, code: str, problem: Problem, sandbox: Sandbox) -> None:
        self._code, self._sandbox = code, sandbox
        self._function = problem.interface.name if isinstance(problem.interface, Function) else None
        self._seeds: dict[str, _Seed] = {}
        self.fault = ""
        self.small = self._make([_Seed(size) for size in _SIZES * _INPUTS_A_SIZE])

    def more(self, count: int, round_number: int) -> list[str]:
        """About so many further inputs, which differ from round to round."""
        sizes = islice(cycle(_SIZES), count)
        return self._make(list(map(_Seed, sizes)), first_seed=round_number << 20)

    @property
    def largest(self) -> list[str]:
        """Inputs of the largest size, in several shapes."""
        return self._largest[0]

    @property
    def largest_fault(self) -> str:
        return self._largest[1]

    @cached_property
    def _largest(self) -> tuple[list[str], str]:
        run = self._run("largest", limits=_LIMITS_FOR_THE_LARGEST)
        try:
            return list(dict.fromkeys(_TEXTS.validate_json(run.output))), ""
        except ValidationError:
            return [], last_words(run)

    def shrink(
        self,
        given: str,
        fails: Callable[[str], bool],
        valid: Callable[[list[str]], list[str]] = list,
    ) -> str:
        """The smallest `valid` input near `given` that still `fails`."""
        tried = {given}
        while given in self._seeds:
            nearby = self._make(list(islice(_neighbours(self._seeds[given]), _MOST_NEIGHBOURS)))
            for smaller in valid([text for text in nearby if _bulk(text) < _bulk(given)]):
                if smaller not in tried and len(tried) < _MOST_SHRINKING_RUNS:
                    tried.add(smaller)
                    if fails(smaller):
                        given = smaller
                        break
            else:
                break
        return given

    def _make(self, seeds: Sequence[_Seed], first_seed: int = 0) -> list[str]:
        run = self._run("small", [(seed.size, seed.draws) for seed in seeds], first_seed)
        try:
            made = {text: _Seed(size, draws) for text, size, draws in json.loads(run.output)}
        except (ValueError, TypeError):
            self.fault = last_words(run)
            return []
        self._seeds = made | self._seeds
        return sorted(made, key=_bulk)

    def _run(self, job: str, *arguments: object, limits: Limits = _LIMITS) -> Run:
        call = f"{job}{(self._code, self._function, *arguments)!r}"
        return self._sandbox.run(
            Job(script("engrain.flow.stress.tools.generator_harness"), call, limits)
        )


def last_words(run: Run) -> str:
    """Why a tool gave no result."""
    if run.exceeded:
        return f"it went past the limit on {run.exceeded}"
    return run.stderr.strip().rpartition("\n")[2] or "it ended early, or wrote to standard output"


def _bulk(text: str) -> tuple[int, str]:
    return len(text), text


def _neighbours(seed: _Seed) -> Iterator[_Seed]:
    """Seeds a step away: with a lesser size, an item fewer, or one draw changed."""
    size, draws = seed.size, list(seed.draws or ())
    yield from (_Seed(lesser, draws) for lesser in range(1, size))
    for place in range(len(draws)):
        before, after = draws[:place], draws[place + 1 :]
        for rest in (after, after[1:]):  # An item takes a draw or two, and something counts them.
            yield _Seed(size, before + rest)
            yield _Seed(max(size - 1, 1), before + rest)
            if before and before[0]:
                yield _Seed(size, [before[0] - 1, *before[1:], *rest])
    for place, draw in enumerate(draws):
        # Higher draws too, since the shortest numbers of -50 to 50 lie in the middle.
        for other in {0, draw // 2, max(draw - 1, 0), *(draw ^ 1 << bit for bit in range(6))}:
            yield _Seed(size, [*draws[:place], other, *draws[place + 1 :]])
