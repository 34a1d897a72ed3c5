"""Testing a function, whose process must never hold the value that is expected of it."""

import ast
import builtins
import re
from dataclasses import replace
from functools import lru_cache

from engrain.judge.inside import caller, harness, leetcode
from engrain.judge.interfaces import Function, literal_call
from engrain.judge.leetcode import LeetCodeClass
from engrain.judge.problem import CodeTest
from engrain.judge.verdicts import KEPT_CHARACTERS, Result, result_of
from engrain.sandbox import Companions, Job, Limits, Run, Sandbox, script
from engrain.support.python import NOT_A_LITERAL, parse_literal, parse_python

_LONGEST_LITERAL = 100_000  # Parsing one takes hundreds of times its size, outside the sandbox.


def call_function(
    sandbox: Sandbox,
    code: str,
    expression: str,
    limits: Limits,
    *,
    exact: bool = False,
    companions: Companions = (),
) -> Result:
    """The value of `expression` in the module `code`, as the text that `inside.caller` gives."""
    request = "\0".join(["exact" if exact else "canonical", expression.strip(), code])
    return _called(sandbox, Job(script(caller.__name__), request, limits, companions=companions))


def call_class(
    sandbox: Sandbox, code: str, interface: LeetCodeClass, call: str, limits: Limits
) -> Result:
    """Likewise for a LeetCode class, as if it were the function that `call` names."""
    request = "\0".join([interface.instructions(code), "canonical", call.strip(), code])
    return _called(sandbox, Job(script(leetcode.__name__), request, limits))


def _called(sandbox: Sandbox, job: Job) -> Result:
    run, limits = sandbox.run(job), job.limits
    if not run.failed and not run.output:
        return Result("error", "The solution exited during the test.", "", run.seconds)
    return result_of(run, limits)


def run_function_test(
    sandbox: Sandbox, code: str, function: Function, test: CodeTest, limits: Limits
) -> Result:
    """Most tests compare one call with a literal. That needs no process for the test itself."""
    if comparison := _plain_comparison(test, function.name):
        expression, expected = comparison
        called = call_function(sandbox, code, expression, limits, exact=True)
        if called.verdict != "accepted":
            return called
        is_short = len(called.output) < _LONGEST_LITERAL
        value = parse_literal(called.output) if is_short else NOT_A_LITERAL
        if value == expected:
            return Result("accepted", "", "", called.seconds)
        if value is not NOT_A_LITERAL:
            return Result(
                "wrong", f"The last call returned {called.output:.500}.", "", called.seconds
            )
    return _run_apart(sandbox, code, function, test, limits)


@lru_cache(maxsize=1024)
def _plain_comparison(test: CodeTest, name: str) -> tuple[str, object] | None:
    """The two sides of `assert f(literals) == literal`, where nothing else bears on the test."""
    setup, tree = parse_python("\n".join(test.setup)), parse_python(test.code)
    if not setup or not all(isinstance(node, ast.Import) for node in setup.body):
        return None
    if not tree or test.shows is not None or hasattr(builtins, name):
        return None
    match tree.body:
        case [
            ast.Assert(ast.Compare(ast.Call(ast.Name(called)) as left, [ast.Eq()], [right]), None)
        ]:
            operands = [right, *left.args, *(keyword.value for keyword in left.keywords)]
            values = [parse_literal(operand) for operand in operands]
            expression = called == name and literal_call(test.code, name)
            if expression and NOT_A_LITERAL not in values:
                return expression, values[0]
    return None


def _run_apart(
    sandbox: Sandbox, code: str, function: Function, test: CodeTest, limits: Limits
) -> Result:
    given = function.given()
    if function.has_own_classes:  # From a distance, each step along a linked list is a message.
        helpers = [each for each in given if not each.startswith(("import ", "from "))]
        code, given = "\n".join([code, *helpers]), tuple(g for g in given if g not in helpers)
    arguments = function.name, given + test.setup, test.code, test.shows is not None
    program = script(harness.__name__)
    # The test sleeps while the solution works, and must outlast it.
    longer = replace(limits, seconds=limits.seconds * 20)
    solution, tester = sandbox.converse(
        Job(program, f"serve_solution({code!r})", limits),
        Job(program, f"run_test{arguments!r}", longer),
    )
    tester = replace(tester, seconds=solution.seconds)
    if test.shows is not None and not tester.exceeded and _shows(tester, test):
        return Result("accepted", "", tester.output[:KEPT_CHARACTERS], tester.seconds)
    if solution.exceeded or (solution.exit_code and tester.exit_code == 1):
        return result_of(solution, limits)
    if tester.exceeded or tester.exit_code not in (0, harness.WRONG):
        return result_of(tester, limits)
    if tester.exit_code or test.shows is not None:
        detail = tester.stderr.strip() or f"It showed {tester.output.strip()[:500] or 'None'}."
        return Result("wrong", detail, "", tester.seconds)
    return Result("accepted", "", "", tester.seconds)


def _shows(tester: Run, test: CodeTest) -> bool:
    """Whether a doctest's example passed, by doctest's own rules."""
    import doctest  # Slow to import, and few problems need it.

    shown, expected = tester.output, test.shows or ""
    if expected.startswith("Traceback ("):
        if tester.exit_code not in (harness.WRONG, harness.RAISED):
            return False
        shown, expected = (text.strip().rpartition("\n")[2] for text in (shown, expected))
        expected = re.sub(r"^(\w+\.)+(?=\w+(:|$))", "", expected)  # The class's module.
    elif tester.exit_code:
        return False
    return doctest.OutputChecker().check_output(expected, shown, test.doctest_flags)
