"""LeetCode's pages as people paste them: text, Markdown or HTML, with or without starter code."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

from engrain.judge.compare import Comparison
from engrain.judge.definitions import functions_of
from engrain.judge.formats.examples import find_examples
from engrain.judge.leetcode import DESIGN_FUNCTION, LeetCodeClass
from engrain.judge.problem import ONLY_THE_GIVEN_ANSWER, Problem
from engrain.support.errors import UserError
from engrain.support.python import parse_python

Example = tuple[dict[str, object], object]
"""The arguments by name, and the answer."""

_TOLERANCE = 1e-5
_HTML = re.compile(r"</(?:p|pre|div|strong|li)>", re.IGNORECASE)
_TEXT_OR_MARKUP = re.compile(r'("[^"\n]*")|' r"```\w*|\*\*|`|\\(?=[\[\]_*])|^ *> ?", re.MULTILINE)
_INPUT = re.compile(r"^[ \t*-]*+Input\b:?\s*+", re.MULTILINE)
_OUTPUT = re.compile(r"[\s*.-]*+Output\b:?\s*+")
_NAME = re.compile(r"[\s,]*+([A-Za-z_]\w*+) *+=\s*+")
_PREFIX = re.compile(r", *+\w++ = \[([^\]]*?),?[_,]*\]")
_STARTER = re.compile(r"^([ \t]*)class \w+(?:\(object\))?:[ \t]*\n(?:\1[ \t].*\n?|[ \t]*\n)+", re.M)
_HEADER = re.compile(r"^( +)def \w+\([^#]*?\) *(?:->[^:\n]+)?:", re.MULTILINE)
_ANY_ORDER = (
    r"\b(?:return(?:ed)?|answer|output)\b[^.]{0,100}any (?:arbitrary )?order"
    r"|\border of\b[^.]{0,100}(?:does not matter|may be changed)"
)
_ONLY_WITHIN = r"in the lists may be returned in any order"
_CONTEST = re.compile(r"standard (?:in|out)put|^\W*(?:sample input|input format)", re.I | re.M)
_OF_SETS = r"\b(?:group the|subsets|combinations|triplets|quadruplets)\b"
_SEVERAL = (
    r"\breturn any\b|\bany (?:of them|valid)\b|one possible answer|\brandom(?:ly)?\b"
    r"|\bis also (?:an? )?(?:valid|accepted|correct)"
)
_UNNAMED = "The page has no starter code, so the method may need renaming before you submit it."
_UNREAD = "Some of the examples could not be read, and are not tests."
_DESIGN_CALLS = ("names", "arguments")


def as_markdown(text: str) -> str:
    """`text`, converted if it is HTML."""
    if not text.lstrip().startswith("<") or not _HTML.search(text):
        return text
    from markdownify import markdownify  # Slow to import.

    text = re.sub(r"(?is)<(script|style)\b.*?</\1>", "", re.sub(r"(?i)<sup>", "^", text))
    html, starter = re.split(r"(?ms)(?=^class \w+[^<]*\Z)|\Z", text, maxsplit=1)
    converted = markdownify(html, escape_asterisks=False, escape_underscores=False)
    return f"{converted.strip()}\n\n{starter}".strip()


def page_problem(name: str, page: str, starter: str = "") -> Problem | None:
    """The problem on `page`, if that is laid out as LeetCode's are."""
    page = page.replace("\xa0", " ")
    text, shown = _TEXT_OR_MARKUP.sub(r"\1", page), starter
    pasted = [m[0] for m in _STARTER.finditer(page)] or re.findall(
        r"(?m)^def \w+\(.*:[ \t]*$", page
    )
    examples, starter = list(_examples(text)), _runnable(starter or "".join(pasted[-1:]))
    is_solution = re.search(r"(?m)^class Solution\b", starter)
    is_page = (examples and not _CONTEST.search(text)) or (is_solution and not find_examples(page))
    if not (shown or is_page or (examples and is_solution)):
        return None
    interface = _interface(starter, text, examples)
    if not _fits(interface, examples):
        raise UserError(
            f"LeetCode builds the input of {name} in a way of its own: "
            "write it as a Python stub with asserts."
        )
    tests = tuple(interface.test(list(given.values()), answer) for given, answer in examples)
    several = bool(re.search(_SEVERAL, text, re.IGNORECASE))
    statement = _with_exponents(page) + (f"\n\n```python\n{shown.rstrip()}\n```" if shown else "")
    caveats = {
        ONLY_THE_GIVEN_ANSWER: several,
        _UNNAMED: not starter and interface.name != DESIGN_FUNCTION,
        _UNREAD: not shown and len(re.findall(r"(?m)^\W*Example \d", text)) > len(examples),
    }
    problem = Problem(name, statement, interface, tests, several_answers=several)
    problem = replace(problem, caveats=tuple(each for each, holds in caveats.items() if holds))
    return with_tolerance(problem, [answer for _, answer in examples])


def with_tolerance(problem: Problem, answers: Sequence[object]) -> Problem:
    """Only real numbers may be a little off."""
    assert isinstance(problem.interface, LeetCodeClass)
    are_real = "float" in problem.interface.annotations[1] or any(map(_has_float, answers))
    return replace(problem, comparison=Comparison(_TOLERANCE * are_real, _TOLERANCE * are_real))


def _has_float(value: object) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return isinstance(value, float) or any(map(_has_float, items))


def _named_values(text: str, at: int = 0) -> tuple[dict[str, object], int]:
    """The values of `a = [1,2], b = "x"`, and where they end."""
    values: dict[str, object] = {}
    while name := _NAME.match(text, at):
        values[name[1]], at = _value(text, name.end())
    return values, at


def _value(text: str, at: int) -> tuple[object, int]:
    """JSON, though some pages put a character in single quotes."""
    try:
        return json.JSONDecoder().raw_decode(text, at)
    except ValueError:
        return json.JSONDecoder().raw_decode(text.replace("'", '"'), at)


def _examples(text: str) -> Iterator[Example]:
    for heading in _INPUT.finditer(text):
        with suppress(ValueError, RecursionError):
            given, at = _named_values(text, heading.end())
            if not given:
                given, at = _design_calls(text, at)
            if output := _OUTPUT.match(text, at):
                answer, at = _value(text, output.end())
                prefix = _PREFIX.match(text, at)
                yield given, json.loads(f"[{prefix[1]}]") if prefix else answer


def _design_calls(text: str, at: int) -> tuple[dict[str, object], int]:
    names, at = _value(text, at)
    arguments, at = _value(text, len(text) - len(text[at:].lstrip(" ,\n")))
    match names, arguments:
        case [str(name), *_], [list(), *_] if name.isidentifier():
            return dict(zip(_DESIGN_CALLS, (names, arguments), strict=True)), at
    raise ValueError("these are not the calls of a design problem")


def _runnable(starter: str) -> str:
    """Starter code, whose methods have no bodies, as Python."""
    starter = textwrap.dedent(starter.expandtabs(4))
    if parse_python(starter):
        return starter
    headers = [f"{found[0]} ..." for found in _HEADER.finditer(starter)]
    owner = re.findall(r"(?m)^class \w+", starter)[-1:]
    code = "\n".join([*(f"{each}:" for each in owner), *headers, ""])
    if not owner:
        code = f"{starter.rstrip()}\n    ...\n"
    return code if parse_python(code) else ""


def _interface(starter: str, text: str, examples: list[Example]) -> LeetCodeClass:
    given, answer = examples[0] if examples else ({}, [])
    defined = [name for name in functions_of(starter) if not re.match(r"(List|Tree)Node\.", name)]
    owner, _, method = next(iter(defined), "Solution.solve").rpartition(".")
    match given:
        case {"names": [str(designed), *_], "arguments": _}:
            owner, method = designed, DESIGN_FUNCTION
    node = "ListNode" if re.search(r"ListNode|linked.list", starter + text) else ""
    node = "TreeNode" if re.search(r"TreeNode|binary (?:search )?tree", starter + text) else node
    interface = LeetCodeClass(method, starter, class_name=owner, parameters=tuple(given), node=node)
    task, returns = _INPUT.split(text, maxsplit=1)[0], interface.annotations[1]
    if re.search(_ANY_ORDER, task, re.I) and not re.match(r"(Optional\[)?'?\w+Node", returns):
        interface = replace(
            interface, order="any, within too" if re.search(_OF_SETS, task, re.I) else "any"
        )
    if re.search(_ONLY_WITHIN, task):
        interface = replace(interface, order="only within")
    if re.search(rf"Output:?\s*\d+{_PREFIX.pattern}", text):
        return replace(interface, shown_as="length and prefix")
    if "TreeNode" in returns and isinstance(answer, int):
        return replace(interface, shown_as="node's value")
    return interface


def _fits(interface: LeetCodeClass, examples: list[Example]) -> bool:
    """Whether the examples give just what the method takes, and in types that we can build."""
    if interface.name == DESIGN_FUNCTION:
        return not re.search(r"\b(Node|NestedInteger|Iterator)\b", interface.stub)
    if not interface.stub:
        return not (interface.node and "pos" in interface.parameters)
    types, _ = interface.annotations
    return (
        interface.class_name in ("", "Solution")
        and not re.search(r"\b(?!List|TreeNode)(?![\w]+\[)(?!None|Any)[A-Z]\w+", " ".join(types))
        and all(len(given) == len(types) for given, _ in examples)
    )


def _with_exponents(page: str) -> str:
    """Pasting turns 10⁵ into 105. It is put back in the constraints, and in the usual modulus."""
    if "^" in page or "⁵" in page:
        return page
    before, heading, after = re.sub(r"\b109 \+ 7\b", "10^9 + 7", page).partition("Constraints:")
    return before + heading + re.sub(r"\b(10(?=[3-9]\b|1[0-8]\b)|2(?=3[01]\b))", r"\1^", after)
