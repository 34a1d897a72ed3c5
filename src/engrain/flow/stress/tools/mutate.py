"""New inputs made from an example, at no cost in tokens.

They keep the example's layout but know nothing of the problem's constraints, so some are invalid.
Unless a validator accepts them, they show that candidates differ, and never that one is wrong.
"""

import ast
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, groupby, product
from operator import itemgetter
from random import Random
from typing import Any, TypeVar

from engrain.support.python import parse_python

T = TypeVar("T")

_LONGEST_EXAMPLE = 4_000  # Characters. Longer inputs are slow to run, and tell no more apart.
_LONGEST_ENLARGED = 20_000_000
_TRIES_A_VARIATION = 5
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,18}")  # Anything else, such as 0110, is a word.
_NUMBER = re.compile(r"(?<![\w.])-?[0-9]+(?![\w.])")
_MOST_NUMBERS = 100
_MOST_BOUNDS = 8
_BITS = re.compile(r"1*0+1[01]*")
_DECIMAL = re.compile(r"-?[0-9]{1,18}\.[0-9]{1,18}")


def variations(given: str, count: int, seed: int = 0, *, call: bool = False) -> list[str]:
    """Up to `count` different inputs shaped like `given`.

    `given` is standard input or, with `call`, an expression such as `f([1, 2], "a")`.
    """
    if len(given) > _LONGEST_EXAMPLE:
        return []
    vary = _call_varier(given) if call else _input_varier(given)
    random = Random(seed)
    found = dict.fromkeys([given])
    for _ in range(count * _TRIES_A_VARIATION):
        if len(found) > count:
            break
        found[vary(random)] = None
    return list(found)[1:]


def at_bounds(seeds: Sequence[str], bounds: Sequence[int]) -> list[str]:
    """`seeds` with numbers set to a bound: all from some place on, those of a line, or just one."""
    made = []
    for seed in seeds:
        spots = list(_NUMBER.finditer(seed))[:_MOST_NUMBERS]
        numbered = ((seed.count("\n", 0, spot.start()), spot) for spot in spots)
        lines = [[spot for _, spot in line] for _, line in groupby(numbered, itemgetter(0))]
        groups = [*(spots[start:] for start in range(4)), *lines, *([spot] for spot in spots[:6])]
        for group, bound in product(groups, sorted(bounds, key=abs, reverse=True)[:_MOST_BOUNDS]):
            text = seed
            for spot in reversed(group):
                text = f"{text[: spot.start()]}{bound}{text[spot.end() :]}"
            made.append(text)
    return [text for text in dict.fromkeys(made) if text not in seeds]


def enlarged(given: str, size: int) -> list[str]:
    """`given` with `size` items: of the lists, words or lines that its first line counts."""
    random = Random(0)

    def grown(row: list[str], count: int) -> str:
        if len(row) == count:
            return " ".join(random.choices(row, k=size))
        is_word = len(row) == 1 and len(row[0]) == count
        return "".join(random.choices(row[0], k=size)) if is_word else " ".join(row)

    if len(given) > _LONGEST_EXAMPLE or not given.strip():
        return []
    head, *rows = filter(None, map(str.split, given.split("\n")))
    if not rows:  # A word alone needs no count.
        return [grown(head, len(head[0])) + "\n"] if len(head) == 1 < len(head[0]) else []
    made, lines = [], list(map(" ".join, rows))
    for place, token in enumerate(head):
        count = int(token) if _INTEGER.fullmatch(token) else 0
        if len(given) * size > _LONGEST_ENLARGED * count:
            continue
        first = " ".join([*head[:place], str(size), *head[place + 1 :]])
        if (longer := [grown(row, count) for row in rows]) != lines:
            made.append([first, *longer])
        if count <= len(lines):
            made.append([first, *lines[:-count], *random.choices(lines[-count:], k=size)])
    return ["\n".join([*each, ""]) for each in made]


def first_case(given: str) -> list[str]:
    """The first case alone, if `given` is a number of cases that each have as many lines."""
    count, *lines = given.splitlines()
    if not (count.isdecimal() and 1 < int(count[:9]) <= len(lines)) or len(lines) % int(count):
        return []
    return ["\n".join(["1", *lines[: len(lines) // int(count)], ""])]


def _input_varier(given: str) -> Callable[[Random], str]:
    rows = [row for line in given.split("\n") if (row := line.split())]
    lines = [_line_varier(rows, number) for number in range(len(rows))]

    def vary(random: Random) -> str:
        rate = random.choice((0.3, 0.6, 1.0))
        varied = (
            vary_line(random) if random.random() < rate else row
            for row, vary_line in zip(rows, lines, strict=True)
        )
        tokens = chain.from_iterable(varied)
        return re.sub(r"\S+", lambda _: next(tokens), given)

    return vary


def _line_varier(rows: list[list[str]], number: int) -> Callable[[Random], list[str]]:
    """Tell a line's part from its neighbours: a word, a list, a row of a table, or parameters."""
    row, later = rows[number], rows[number + 1 :]
    if number == 0 and later and len(row) == 1 and _INTEGER.fullmatch(row[0]):
        return lambda _: row  # A size, or the number of cases.
    if number and len(row) == 1 and _is_word(row[0], rows[0] + rows[number - 1]):
        return lambda random: ["".join(_remix(row[0], random))]
    table = [other for other in rows[1:] if len(other) == len(row)] if number else []
    sizes = _sizes(row, later, lines_too=len(table) < 3)
    if not sizes and len(row) > 2 and all(map(_INTEGER.fullmatch, row)) and len(table) < 3:
        return lambda random: list(map(str, _vary_numbers(list(map(int, row)), random)))

    def vary_token(place: int, random: Random) -> str:
        if place in sizes or random.random() < 0.3:
            return row[place]
        if len(table) > 2 and len(row) > 1:  # Such as a node's number, which must exist.
            return random.choice(table)[place]
        return _vary_token(row[place], random)

    return lambda random: [vary_token(place, random) for place in range(len(row))]


def _is_word(token: str, earlier: list[str]) -> bool:
    """Digits are a word when their length was announced, or when they look like bits."""
    return len(token) > 1 and (str(len(token)) in earlier or bool(_BITS.fullmatch(token)))


def _sizes(row: list[str], later: list[list[str]], *, lines_too: bool) -> set[int]:
    """Where `row` holds a number that seems to count what follows: tokens, letters or lines."""
    counts = {len(tokens) for tokens in later[: 3 if lines_too else 1] if len(tokens) != len(row)}
    counts |= {len(tokens[0]) for tokens in later[:1] if len(tokens) == 1}
    if later and lines_too:
        counts |= {len(later), *(len(list(block)) for _, block in groupby(later, len))}
        counts |= {count + 1 for count in counts}  # A tree of n nodes has n - 1 edges.
    written = set(map(str, counts))
    return {place for place, token in enumerate(row) if token in written and len(row) <= 5}


def _vary_token(token: str, random: Random) -> str:
    if _INTEGER.fullmatch(token):
        return str(_vary_number(int(token), random))
    if _DECIMAL.fullmatch(token):
        return f"{float(token) * random.uniform(0.5, 1.5):.{len(token.partition('.')[2])}f}"
    return "".join(_remix(token, random))


def _vary_number(number: int, random: Random) -> int:
    """Smaller or near, since most constraints are upper bounds, and with the same sign."""
    size = abs(number)
    size = random.choice((size - 1, size + 1, random.randint(0, size), random.randint(0, size + 8)))
    return max(size, min(abs(number), 1)) * (-1 if number < 0 else 1)


def _vary_numbers(numbers: list[int], random: Random) -> list[int]:
    """A permutation stays one, and a sorted list stays sorted."""
    low, high = min(numbers), max(numbers)
    if low in (0, 1) and sorted(numbers) == list(range(low, low + len(numbers))):
        return random.sample(numbers, len(numbers))
    if low == high or random.random() < 0.3:
        varied = [_vary_number(number, random) for number in numbers]
    elif random.random() < 0.5:
        varied = [random.randint(low, high) for _ in numbers]
    else:
        varied = _remix(numbers, random)
    return sorted(varied) if low < high and numbers == sorted(numbers) else varied


def _remix(items: Sequence[T], random: Random) -> list[T]:
    """As many items of the same kinds: shuffled, or with some swapped for others."""
    if random.random() < 0.3:
        return random.sample(items, len(items))
    rate = random.choice((0.2, 0.5, 1.0))
    return [random.choice(items) if random.random() < rate else item for item in items]


def _call_varier(given: str) -> Callable[[Random], str]:
    match parse_python(given.strip()):
        case ast.Module([ast.Expr(ast.Call() as call)]):
            with suppress(RecursionError, ValueError):  # Too deep, or too long a number, to write.
                return partial(_vary_call, call, {ast.unparse(call): given})
    return lambda _: given


def _vary_call(call: ast.Call, spellings: dict[str, str], random: Random) -> str:
    def vary(argument: ast.expr) -> ast.expr:
        try:
            value = ast.literal_eval(argument)
        except (ValueError, TypeError):
            return argument
        if random.random() < 0.2:
            return argument
        return ast.Constant(_vary_value(value, random))

    keywords = [ast.keyword(each.arg, vary(each.value)) for each in call.keywords]
    varied = ast.unparse(ast.Call(call.func, list(map(vary, call.args)), keywords))
    return spellings.get(varied, varied)


def _vary_value(value: Any, random: Random) -> Any:
    match value:
        case bool():
            return random.random() < 0.5
        case int():
            return _vary_number(value, random)
        case float():
            return round(value * random.uniform(0.5, 1.5), 2)
        case str() if " " in value:
            return " ".join(_resize(_remix(value.split(" "), random), random))
        case str():
            return "".join(_resize(_remix(value, random), random))
        case list() if value and all(type(item) is int for item in value):
            return _resize(_vary_numbers(value, random), random)
        case list():
            return _resize(_vary_some(_remix(value, random), random), random)
        case tuple():
            return tuple(_vary_some(value, random))
        case dict():
            return dict(zip(value, _vary_some(list(value.values()), random), strict=True))
    return value


def _vary_some(items: Sequence[Any], random: Random) -> list[Any]:
    return [_vary_value(item, random) if random.random() < 0.5 else item for item in items]


def _resize(items: list[T], random: Random) -> list[T]:
    """An argument carries its own length, so it may lose or repeat an item."""
    if not items or random.random() < 0.5:
        return items
    place = random.randrange(len(items))
    return items[:place] + [items[place]] * random.choice((0, 2)) + items[place + 1 :]
