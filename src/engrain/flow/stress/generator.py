"""Inputs from the generator that the LLM wrote: many small ones, the largest, and smaller still."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

from engrain.judge import Function, Problem
from engrain.sandbox import Job, Limits, Run, Sandbox, script

_SIZES = (1, 2, 2, 3, 3, 4, 4, 5, 6, 7, 8, 10)
_INPUTS_A_SIZE = 12
_MOST_SHRINKING_RUNS = 200
_MOST_NEIGHBOURS = 600
_LIMITS = Limits(seconds=5)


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

    @cached_property
    def largest(self) -> str | None:
        """An input of the largest size, unless the small ones show that it is not."""
        run = self._run("largest")
        made = not run.failed and self.small
        return run.output if made and len(run.output) >= len(self.small[-1]) else None

    def shrink(self, given: str, fails: Callable[[str], bool]) -> str:
        """The smallest input near `given` that still `fails`."""
        tried = {given}
        while given in self._seeds:
            nearby = self._make(list(islice(_neighbours(self._seeds[given]), _MOST_NEIGHBOURS)))
            for smaller in (text for text in nearby if _bulk(text) < _bulk(given)):
                if smaller not in tried and len(tried) < _MOST_SHRINKING_RUNS:
                    tried.add(smaller)
                    if fails(smaller):
                        given = smaller
                        break
            else:
                break
        return given

    def _make(self, seeds: Sequence[_Seed]) -> list[str]:
        run = self._run("small", [(seed.size, seed.draws) for seed in seeds])
        if run.failed:
            last_words = run.stderr.strip().rpartition("\n")[2]
            self.fault = f"it went past the limit on {run.exceeded}" if run.exceeded else last_words
            return []
        try:
            made = {text: _Seed(size, draws) for text, size, draws in json.loads(run.output)}
        except (ValueError, TypeError):
            self.fault = "it ended early, or wrote to standard output"
            return []
        self._seeds = made | self._seeds
        return sorted(made, key=_bulk)

    def _run(self, job: str, *arguments: object) -> Run:
        call = f"{job}{(self._code, self._function, *arguments)!r}"
        return self._sandbox.run(Job(script("engrain.flow.stress.harness"), call, _LIMITS))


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
