"""A Python module with an empty function, and doctests or asserts that say what it should do."""

import ast
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from engrain.judge.definitions import names_used
from engrain.judge.formats.pages import page_problem, with_tolerance
from engrain.judge.formats.statements import checked_statement
from engrain.judge.interfaces import Function, is_unwritten
from engrain.judge.leetcode import LeetCodeClass, with_implied_imports
from engrain.judge.problem import Challenge, CodeTest, Problem
from engrain.support.errors import UserError
from engrain.support.python import (
    NOT_A_LITERAL,
    NOT_PYTHON,
    parse_literal,
    parse_python,
    parse_quietly,
)

Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef

MAX_TESTS = 5000  # Each may have to repeat all those before it.
_TEST_RUNNERS = {"doctest", "unittest", "pytest"}


def stub_challenge(source: str, name: str) -> Challenge:
    source = checked_statement(name, source)
    if re.search(r"(?m)^class Solution\b", source):
        if problem := _leetcode_problem(name, source):
            return Challenge(problem, problem.public_tests)
        source = with_implied_imports(source)
    tree = parse_python(source) or parse_python(f"{source}\n    ...")
    definitions = [node for node in tree.body if isinstance(node, Definition)] if tree else []
    if not tree or not definitions:
        fault = "it has no function" if tree else _syntax_fault(source)
        raise UserError(f"{name}.py is not a stub, since {fault}: correct it.")
    if max(source.count(">>>"), sum(len(_unguarded(node)) for node in tree.body)) > MAX_TESTS:
        raise UserError(f"{name}.py has over {MAX_TESTS:,} statements or doctests: keep fewer.")
    written_for_use = [node for node in definitions if not _is_tester(node)] or definitions
    target = next(filter(is_unwritten, reversed(written_for_use)), written_for_use[-1])
    testers = [node for node in definitions if node is not target and _is_tester(node)]
    try:
        ast.unparse(tree)  # Its parts are written out again, here and when they are run.
    except (RecursionError, ValueError):
        raise UserError(f"{name}.py has an expression too long to read: split it up.") from None
    tests = (*_doctests(tree, name), *_assert_tests(tree, target.name, testers))
    given = "\n".join(source.split("\n")[: written_for_use[-1].end_lineno])
    interface = Function(target.name, given, source.removeprefix(given) + "\n")
    return Challenge(Problem(name, f"```python\n{source}\n```", interface, tests), tests)


def _leetcode_problem(name: str, source: str) -> Problem | None:
    """Starter code, with the page in comments, or with tests that only call it on literals."""
    tree = parse_python(source)
    tests = [*_doctests(tree, name), *_assert_tests(tree, "Solution", [])] if tree else []
    kinds = ast.Import | ast.ImportFrom | ast.Assert | ast.Expr
    if tree and sum(not isinstance(node, kinds) for node in tree.body) > 1:
        return None  # It has more than the class, which the answer may need.
    problem = page_problem(name, re.sub(r"(?m)^# ?", "", source))
    if not problem or not isinstance(interface := problem.interface, LeetCodeClass):
        return None
    calls = [_plain_call(test, interface.name) for test in tests]
    if None in calls:
        return None
    examples = (*problem.public_tests, *(interface.test(*call) for call in calls if call))
    if calls:
        problem = with_tolerance(problem, [call[1] for call in calls if call])
    return replace(problem, statement=f"```python\n{source}\n```", public_tests=examples)


def _plain_call(test: CodeTest, method: str) -> tuple[list[object], object] | None:
    """The arguments and the answer of `Solution().method(...)`, shown or asserted."""
    code = test.code if test.shows is None else f"assert {test.code.strip()} == ({test.shows})"
    match parse_python(code):
        case ast.Module(
            [ast.Assert(ast.Compare(ast.Call(called, given, []), [ast.Eq()], [answer]))]
        ):
            *values, expected = map(parse_literal, [*given, answer])
            is_plain = NOT_A_LITERAL not in [*values, expected] and not isinstance(expected, tuple)
            if is_plain and ast.unparse(called) == f"Solution().{method}":
                return values, expected
    return None


def _syntax_fault(source: str) -> str:
    try:
        parse_quietly(source)
    except SyntaxError as error:
        return f"line {error.lineno or 1} is not Python ({error.msg})"
    except NOT_PYTHON:
        pass
    return "it is not Python"


def _doctests(tree: ast.Module, name: str) -> Iterator[CodeTest]:
    import doctest  # Slow to import, and few problems need it.

    for node in ast.walk(tree):
        docstring = (isinstance(node, ast.Module | Definition) and ast.get_docstring(node)) or ""
        try:
            examples = doctest.DocTestParser().get_examples(docstring + "\n", f"{name}.py")
        except ValueError as error:
            raise UserError(f"Correct the doctest: {error}") from None
        examples = [example for example in examples if not example.options.get(doctest.SKIP)]
        sources = [example.source for example in examples]
        # Examples that only call and show are independent, and each is run alone.
        share_state = len(set(sources)) < len(sources) or not all(e.want for e in examples)
        for number, example in enumerate(examples):
            setup = tuple(sources[:number]) if share_state else ()
            flags = sum(flag for flag, on in example.options.items() if on)
            if example.want:
                yield CodeTest(example.source, example.want, setup, flags)
            elif example.source.startswith("assert"):
                yield CodeTest(example.source.strip(), setup=setup)
        for line in re.findall(r"^[ \t]*(assert\b.+)", docstring, re.MULTILINE):
            if parse_python(line):
                yield CodeTest(line)


def _assert_tests(tree: ast.Module, target: str, testers: list[Definition]) -> Iterator[CodeTest]:
    """Each statement that asserts or calls what does, then each tester that nothing calls."""
    statements = [inner for outer in tree.body for inner in _unguarded(outer)]
    tester_names = {tester.name for tester in testers}
    imports = [node for node in statements if isinstance(node, ast.Import | ast.ImportFrom)]
    setup, has_state = tuple(map(ast.unparse, [*imports, *testers])), False
    for node in statements:
        code, used = ast.unparse(node), names_used(node)
        if isinstance(node, Definition) or (not _asserts(node) and used & _TEST_RUNNERS):
            continue
        if _asserts(node) or used & tester_names:
            yield CodeTest(code, setup=setup)
            setup += (code,) if has_state else ()
        elif node not in imports and (used or not isinstance(node, ast.Expr)):
            setup, has_state = (*setup, code), True
    uses = Counter(name for node in statements for name in names_used(node))
    for tester in testers:
        called = uses[tester.name] > (tester.name in names_used(tester))
        if not called and (target in names_used(tester) or tester.name.lower().startswith("test")):
            yield from (CodeTest(call, setup=setup) for call in _calls(tester))


def _calls(tester: Definition) -> list[str]:
    """How a test runner would run `tester`."""
    if isinstance(tester, ast.ClassDef):
        methods = [
            n for n in tester.body if isinstance(n, ast.FunctionDef) and n.name[:4] == "test"
        ]
        if any("TestCase" in ast.unparse(base) for base in tester.bases):
            return [f"{tester.name}({method.name!r}).debug()" for method in methods]
        if all(len(method.args.args) == 1 for method in methods):
            return [f"{tester.name}().{method.name}()" for method in methods]
    elif isinstance(tester, ast.FunctionDef) and len(tester.args.args) == len(tester.args.defaults):
        return [f"{tester.name}()"]
    raise UserError(
        f"{tester.name}, on line {tester.lineno}, needs a test runner to supply its arguments: "
        "call it yourself at the end of the file, or write its cases as asserts."
    )


def _is_tester(node: Definition) -> bool:
    """A class or function that is still to be written may assert its own preconditions."""
    return not is_unwritten(node) and (_asserts(node) or node.name.startswith("test_"))


def _asserts(node: ast.AST) -> bool:
    return any(
        isinstance(inner, ast.Assert)
        or (isinstance(inner, ast.Attribute) and inner.attr.startswith(("assert", "raises")))
        for inner in ast.walk(node)
    )


def _unguarded(node: ast.stmt) -> list[ast.stmt]:
    return node.body if isinstance(node, ast.If) and "__name__" in names_used(node.test) else [node]
