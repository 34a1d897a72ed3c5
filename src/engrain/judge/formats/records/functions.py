"""The function tasks of HumanEval and MBPP."""

import ast
import builtins
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import accumulate

from engrain.judge.formats.statements import checked_statement
from engrain.judge.interfaces import Function
from engrain.judge.problem import Challenge, CodeTest, Problem
from engrain.support.errors import UserError
from engrain.support.python import NOT_A_LITERAL, parse_literal, parse_python

_ARROW = r"\s*#?\s*(?:=+>|->|➞|==?|(?:should )?returns?|\n)\s*"
_LONGEST_EXAMPLE = 1000


def humaneval_challenge(name: str, prompt: str, entry_point: str, test: str) -> Challenge:
    """The docstring's examples are public. Some are wrong, so only the official test judges."""
    statement = f"```python\n{checked_statement(name, prompt)}\n```"
    examples = tuple(dict.fromkeys(_informal_examples(prompt, entry_point)))
    problem = Problem(name, statement, Function(entry_point, prompt), examples)
    return Challenge(problem, (CodeTest(f"{test}\ncheck({entry_point})"),))


def mbpp_challenge(name: str, text: str, asserts: list[str], setup: list[str]) -> Challenge:
    """The first assert is public, and gives the function its name."""
    nodes = ast.walk(parse_python(asserts[0]) or ast.Pass())
    called = [n.func.id for n in nodes if isinstance(n, ast.Call) and isinstance(n.func, ast.Name)]
    if not called:
        raise UserError(f"The first test of {name} calls no function: correct it.")
    function = next((each for each in called if not hasattr(builtins, each)), called[-1])
    tests = tuple(CodeTest(line, setup=tuple(setup)) for line in asserts)
    problem = Problem(name, checked_statement(name, text), Function(function), tests[:1])
    return Challenge(problem, tests)


def _informal_examples(prompt: str, name: str) -> Iterator[CodeTest]:
    """Calls on literals with a literal result: `f(2) ==> 4`, `f(2) returns 4`, or a doctest."""
    for found in re.finditer(rf"(?<!def )\b{re.escape(name)}\(", prompt):
        rest = prompt[found.start() :][:_LONGEST_EXAMPLE]
        ends = (i + 1 for i, character in enumerate(rest) if character == ")")
        call = next((rest[:end] for end in ends if parse_python(rest[:end])), None)
        if call and _has_literal_arguments(call) and (arrow := re.match(_ARROW, rest[len(call) :])):
            result = _leading_literal(rest[len(call) + arrow.end() :])
            if result is not None:
                yield CodeTest(f"assert {' '.join(map(str.strip, call.splitlines()))} == {result}")


def _has_literal_arguments(call: str) -> bool:
    nodes = ast.walk(parse_python(call) or ast.Pass())
    return sum(isinstance(node, ast.Name) for node in nodes) == 1


def _leading_literal(text: str) -> str | None:
    for lines in accumulate(text.splitlines(keepends=True)[:8]):
        source = re.sub(r"^(true|false)\b", lambda word: word[0].title(), lines.strip())
        if (value := parse_literal(source.rstrip(".,"))) is not NOT_A_LITERAL:
            with suppress(ValueError):  # A number too long to write out.
                return repr(value)
    return None
