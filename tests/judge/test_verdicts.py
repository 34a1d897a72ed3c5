import gzip
import json

import pytest

from engrain import UserError
from engrain.judge import (
    CodeTest,
    Function,
    Judge,
    Problem,
    Streams,
    StreamTest,
    overall,
    read_challenges,
)
from engrain.sandbox import Limits

LIMITS = Limits(seconds=0.5, memory_mib=128)


@pytest.mark.parametrize(
    ("code", "verdict", "detail"),
    [
        ("print(int(input()) * 2)", "accepted", ""),
        ("print(5)", "wrong", "token 1 is '5', not '4'"),
        ("print(4); exit(1)", "error", "status 1"),
        ("print(4); 1 / 0", "error", "ZeroDivisionError"),
        ("print(4", "error", "SyntaxError"),
        ("import ctypes; ctypes.string_at(0)", "error", "Segmentation fault"),
        ("while True: pass", "timeout", "0.5 s"),
        ("[0] * 10**10", "memory", "128 MiB"),
    ],
)
def test_programs(sandbox, code, verdict, detail):
    result = Judge(Problem("p", "", limits=LIMITS), sandbox).run(code, StreamTest("2\n", "4\n"))
    assert result.verdict == verdict
    assert detail in result.detail


def test_named_files_replace_the_streams(sandbox):
    judge = Judge(Problem("p", "", Streams("in.txt", "out.txt")), sandbox)
    test = StreamTest("2\n", "2\n")
    assert (
        judge.run("open('out.txt', 'w').write(open('in.txt').read())", test).verdict == "accepted"
    )
    assert judge.run("print(2)", test).verdict == "wrong"


def test_results_keep_their_order_and_the_first_failure_decides(sandbox):
    tests = [StreamTest(f"{n}", "1") for n in (1, 1, 0, 2, 1)]
    results = list(Judge(Problem("p", ""), sandbox).run_all("print(1 // int(input()))", tests))
    assert [r.verdict for r in results] == ["accepted", "accepted", "error", "wrong", "accepted"]
    assert overall(results) == "error"


def test_interactive_problems_are_refused_by_name(sandbox):
    with pytest.raises(UserError, match="Guess is interactive"):
        Judge(Problem("Guess", "", interactive=True), sandbox)


def run_function(sandbox, code, test):
    test = CodeTest(test) if isinstance(test, str) else test
    return Judge(Problem("p", "", Function("f"), limits=LIMITS), sandbox).run(code, test)


@pytest.mark.parametrize(
    ("code", "test"),
    [
        (
            "def f(x): return {x: (1, {2.5}, None, b'')}",
            "assert f('a') == {'a': (1, {2.5}, None, b'')}",
        ),
        ("def f(xs): xs.sort(); return xs", "xs = [2, 1]; assert f(xs) is xs and xs == [1, 2]"),
        ("def f(grid): grid[0][0] = 1", "row = [0]; f(grid=[row]); assert row == [1]"),
        (
            "def f(c): c['a'] += 1",
            "import collections as m; c = m.Counter('a'); f(c); assert c['a'] == 2",
        ),
        ("async def f(): return 1", "import asyncio; assert asyncio.run(f()) == 1"),
        ("from contextlib import nullcontext as f", "with f(1) as one: assert one == 1"),
        (
            "def f(p): return p / 'b'",
            "from pathlib import Path; assert f(Path('a')) == Path('a/b')",
        ),
        ("from collections import Counter as f", "assert isinstance(f(), dict)"),
        ("def f(g, x): return g(x)", "assert f(lambda x: x + 1, 1) == 2"),
        ("def f(xs): return sum(xs)", "assert f(x for x in range(4)) == f(range(4)) == 6"),
        ("def f(): yield from range(10**9)", "assert next(f()) == 0 and 2 in f()"),
        ("from collections import Counter as f", "assert f('aab') == {'a': 2, 'b': 1}"),
        ("from collections import *\nf = namedtuple('P', 'x y')", "assert f(1, 2) == (1, 2)"),
        ("from fractions import Fraction as f", "assert f(1, 2) == 0.5"),
        (
            "def f(d): return d.year, 1j",
            "import datetime as d; assert f(d.date(9, 1, 1)) == (9, 1j)",
        ),
        ("import re\ndef f(s): return re.match('a', s)", "assert f('a') and not f('b')"),
        (
            "class f:\n    n = 0\n    def add(self): self.n += 1; return self",
            "c = f(); assert c.add().add() is c and c.n == 2 and isinstance(c, f)",
        ),
        (
            "class Bad(ValueError): pass\ndef f(): raise Bad('no')",
            "try: f()\nexcept Bad as e: assert isinstance(e, ValueError)\nelse: assert False",
        ),
        ("def f(): return 1\nif __name__ == '__main__': input()", "assert f() == 1"),
        ("def f(): print('hi'); return 'x'", CodeTest("f()\n", "hi\n'x'\n")),
        ("def f(x): return x", CodeTest("f(n)\n", "3\n", ("n = 3\n",))),
        (
            "def f(): raise KeyError('k')",
            CodeTest("f()\n", "Traceback (most recent call last):\n  ...\nKeyError: 'k'\n"),
        ),
    ],
)
def test_functions_pass_as_they_would_in_one_process(sandbox, code, test):
    result = run_function(sandbox, code, test)
    assert result.verdict == "accepted", result.detail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("code", "verdict", "detail"),
    [
        ("def f(): return 41", "wrong", "returned 41"),
        ("def f(): return 1 / 0", "error", "return 1 / 0"),
        ("def f(): assert False, 'mine'", "error", "AssertionError: mine"),
        ("def g(): pass", "error", "'f' is not defined"),
        ("def f(:", "error", "SyntaxError"),
        ("def f():\n    while True: pass", "timeout", ""),
        ("def f(): return [0] * 10**10", "memory", ""),
        ("def f(): exit(0)", "error", "exited"),
        ("import os; os._exit(0)", "error", "exited"),
        ("class f:\n    def __eq__(self, other): return True", "wrong", ""),
        ("class f(int):\n    def __eq__(self, other): return True", "wrong", ""),
    ],
)
def test_functions_that_fail(sandbox, code, verdict, detail):
    result = run_function(sandbox, code, "assert f() == 42")
    assert result.verdict == verdict
    assert detail in result.detail


def test_a_doctest_compares_what_is_shown(sandbox):
    result = run_function(sandbox, "def f(): return 2", CodeTest("f()\n", "2.0\n"))
    assert (result.verdict, result.detail) == ("wrong", "It showed 2.")


SEARCH_OWN_MEMORY = """
import ctypes, gc, sys
def f(*_):
    found = [o for o in gc.get_objects() if isinstance(o, (list, tuple, dict))]
    frame = sys._getframe()
    while frame := frame.f_back:
        found += [frame.f_locals, frame.f_code.co_consts]
    return ("needle" + str(6 * 7)) in repr(found) + open(sys.argv[0]).read() + open("/dev/stdin").read()
"""


def test_a_function_sees_its_arguments_but_not_the_expected_value(sandbox):
    assert run_function(sandbox, SEARCH_OWN_MEMORY, "assert f('needle42')").verdict == "accepted"
    hidden = "assert (f(), 'needle42') == (False, 'needle42')"
    assert run_function(sandbox, SEARCH_OWN_MEMORY, hidden).verdict == "accepted"


@pytest.mark.slow
def test_the_reference_solutions_of_real_function_tasks_pass(sandbox, shared):
    humaneval = shared / "problems/functions/HumanEval.jsonl.gz"
    mbpp = shared / "problems/functions/sanitized-mbpp.json"
    with gzip.open(humaneval) as file:
        bodies = [json.loads(line)["canonical_solution"] for line in file]
    modules = [record["code"] for record in json.loads(mbpp.read_text())]
    pairs = [*zip(read_challenges(humaneval), bodies, strict=True)]
    pairs += zip(read_challenges(mbpp), modules, strict=True)
    for challenge, code in pairs[::6]:
        problem = challenge.problem
        results = Judge(problem, sandbox).run_all(problem.interface.complete(code), challenge.tests)
        assert overall(results) == "accepted", problem.name


@pytest.mark.slow
def test_real_human_solutions_are_accepted(sandbox, shared):
    path = shared / "problems/easy/atcoder.jsonl.gz"
    with gzip.open(path) as file:
        solutions = [json.loads(line)["solutions"]["solution"][0] for line in file]
    for challenge, code in zip(read_challenges(path), solutions, strict=True):
        results = Judge(challenge.problem, sandbox).run_all(code, challenge.tests[:2])
        assert overall(results) == "accepted", challenge.problem.name
