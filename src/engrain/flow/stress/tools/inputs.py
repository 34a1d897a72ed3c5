"""The inputs that programs are tried on: generated, varied from the examples, and at the bounds."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from engrain.flow.stress.tools.generator import Generator
from engrain.flow.stress.tools.mutate import at_bounds, enlarged, first_case, variations
from engrain.flow.stress.tools.validator import Validator
from engrain.judge import Function, Judge, Problem

SHORT = 400
"""Characters. Such an input can be shown whole, and worked out by hand."""

_VARIATIONS = 24
_SEEDS_OF_EDGES = 4
_MOST_EDGES = 16
_MOST_ENLARGED, _ENLARGED_SIZES = 4, range(10, 10**6 + 1)
_SMALL_NUMBER = 100
_LARGEST_SIZE = 10**7  # A larger bound is on a value, since no input is that long.
_LARGE_CONSTRAINT = re.compile(
    r"(?:[<≤≦⩽]|\\leq?|at most|exceed|up to)[^\n<≤]{0,20}?"
    r"(?:10\s*(?:\^|\*\*)\W{0,2}(?:[4-9]|\d\d)|10[⁴-⁹¹]|\d{2}[, ]?\d{3}|\de[4-9])"
)


@dataclass(frozen=True)
class Inputs:
    small: Sequence[str] = ()
    """For a brute force to answer."""
    extreme: Sequence[str] = ()
    """The largest shapes, and short inputs with huge values."""
    validated: bool = False
    varied: bool = False
    """Whether the small ones are only variations of the examples, which nothing has validated."""
    untimed: str = ""
    """Why no input shows that a program is quick enough, where the constraints call for that."""
    has_limits: bool = True
    """False for a function whose statement sets no large size, so that none is owed."""
    generator: Generator | None = None
    validator: Validator | None = None
    convicts: bool = True
    """Whether a program is held to the answers that others give to the small ones."""

    def valid(self, inputs: Sequence[str]) -> list[str]:
        return self.validator.valid(inputs) if self.validator else list(inputs)


def example_inputs(problem: Problem, judge: Judge) -> list[str]:
    return list(filter(None, map(judge.given, problem.public_tests)))


def can_compare(problem: Problem, judge: Judge) -> bool:
    """Whether programs can be given new inputs, and their answers compared."""
    asked = problem.interface
    # One call of a class would try its constructor, and nothing else.
    is_class = isinstance(asked, Function) and re.search(rf"(?m)^class {asked.name}\b", asked.stub)
    return not (
        problem.interactive
        or is_class
        or (problem.several_answers and not problem.checker)
        or (problem.public_tests and not example_inputs(problem, judge))
    )


def gather_inputs(
    problem: Problem,
    judge: Judge,
    generator: Generator | None,
    validator: Validator | None,
    enlarge: bool = False,
) -> Inputs:
    """With `enlarge`, the examples are made long in place of the generator's largest inputs."""
    examples, call = example_inputs(problem, judge), isinstance(problem.interface, Function)
    each = max(_VARIATIONS // max(len(examples), 1), 1)
    varied = chain(*(variations(given, each, call=call) for given in examples[:_VARIATIONS]))
    small, largest = (generator.small, generator.largest) if generator else ([], [])
    has_limits = not call or bool(_LARGE_CONSTRAINT.search(problem.statement))
    if not validator:
        untimed = _untimed(problem, {}, largest)
        return Inputs(
            _by_size(small or varied), largest, False, not small, untimed, has_limits, generator
        )

    small = validator.valid(_by_size([*small, *varied]))
    # Where the cases add up to more than is allowed, the first alone will do.
    largest = [
        g
        for given in largest
        for g in validator.valid([given]) or validator.valid(first_case(given))
    ]
    bounds = sorted({int(bound) for bound in chain(*validator.bounds.values())})
    sizes = [size for size in bounds if size in _ENLARGED_SIZES and enlarge and not call]
    grown = (each for n in sizes for given in examples[:2] for each in enlarged(given, n))
    largest += (longer := [given for given in grown if validator.valid([given])][-_MOST_ENLARGED:])
    seeds = [g for g in (*longer[-1:], *examples, *small[len(small) // 2 :]) if len(g) <= SHORT]
    edges = validator.valid(at_bounds(seeds[:_SEEDS_OF_EDGES], bounds))
    huge = [given for given in edges if not _is_small(given)]
    chosen = huge[:: len(huge) // _MOST_EDGES + 1]
    for given in huge:
        if validator.missed_bounds([*chosen, given]) != validator.missed_bounds(chosen):
            chosen.append(given)
    small = _by_size([*small, *filter(_is_small, [*edges[: 4 * _MOST_EDGES], *largest])])
    extreme = _by_size(given for given in (*chosen, *largest) if given not in small)
    missed = validator.missed_bounds(extreme)
    untimed = _untimed(problem, missed, extreme) if missed or not validator.large_bounds else ""
    has_limits = has_limits or bool(validator.large_bounds)
    if generator and generator.largest and not largest and has_limits:
        untimed = untimed or "none of the largest inputs is valid"
    return Inputs(small, extreme, True, False, untimed, has_limits, generator, validator)


def _untimed(problem: Problem, missed: dict[str, float], extreme: Sequence[str]) -> str:
    if sizes := [name for name, bound in missed.items() if bound <= _LARGEST_SIZE or not extreme]:
        return f"no valid input came near `{sizes[0]}` = {missed[sizes[0]]:,.0f}"
    if not extreme and _LARGE_CONSTRAINT.search(problem.statement):
        return "no large input could be made"
    return ""


def _is_small(given: str) -> bool:
    numbers = re.findall(r"\d+", given[:SHORT])
    return len(given) <= SHORT and all(int(number) <= _SMALL_NUMBER for number in numbers)


def _by_size(inputs: Iterable[str]) -> list[str]:
    return sorted(dict.fromkeys(inputs), key=len)
