import ast
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.judge import Function, Judge, read_challenge
from engrain.judge.splice import splice

MODULE = '''#!/usr/bin/env python
"""Circles."""

import math

TAU = 2 * math.pi  # A whole turn.


# The one to write.
def length(
    r: float,  # In metres.
) -> float:
    """Round the edge."""
    raise NotImplementedError


class Wheel:
\t@property
\tdef turn(self): ...


if __name__ == "__main__":
    print(length(1))
'''
EMPTY = "    raise NotImplementedError\n"


def test_only_the_body_changes_whatever_else_the_reply_repeats():
    reply = (
        "import math\nTAU = 6\n\ndef length(r):\n  'Mine.'\n  # Why.\n  return TAU * r\n\n"
        "assert length(0) == 0\nx = length(2)\nif __name__ == '__main__':\n  print(x)\n"
    )
    assert splice(MODULE, ["length"], reply) == MODULE.replace(
        EMPTY, "    # Why.\n    return TAU * r\n"
    )


def test_new_imports_helpers_and_decorators_come_along():
    reply = (
        "from __future__ import annotations\nimport os, math\nfrom functools import cache\n\n"
        "def _twice(x):\n    return 2 * x\n\n@cache\ndef length(r):\n    return _twice(r)\n"
    )
    expected = (
        MODULE.replace('Circles."""\n', 'Circles."""\nfrom __future__ import annotations\n')
        .replace("import math\n", "import math\nfrom functools import cache\n")
        .replace(
            "# The one to write.\n",
            "def _twice(x):\n    return 2 * x\n\n\n# The one to write.\n@cache\n",
        )
        .replace(EMPTY, "    return _twice(r)\n")
    )
    assert splice(MODULE, ["length"], reply) == expected


@pytest.mark.parametrize(
    "wrap",
    [str, lambda m: textwrap.indent(m, "  "), lambda m: f"class Wheel:\n{textwrap.indent(m, ' ')}"],
)
def test_a_method_may_come_with_or_without_its_class(wrap):
    reply = wrap("def turn(self):\n    return self._tau()\n\ndef _tau(self):\n    return TAU\n")
    exec(splice(MODULE, ["Wheel.turn"], reply), names := {"__name__": "circles"})
    assert names["Wheel"]().turn == names["TAU"]


def test_a_reply_without_the_function_is_not_spliced():
    assert splice(MODULE, ["length"], "def other(): pass") is None
    assert splice(MODULE, ["length"], "def length(:") is None


statements = st.sampled_from(
    [
        "x = 1",
        "s = '''a\n  b\nc'''",
        "if r:\n    y = f'''{r}\n z'''",
        "# note\nz = (1,\n2)",
        "é = 'é'; w = 2",
    ]
)


@given(st.lists(statements, min_size=1, max_size=4), st.sampled_from([" ", "\t", " " * 8]))
def test_the_body_means_in_the_module_what_it_meant_in_the_reply(body, indent):
    reply = "def turn(self):\n" + textwrap.indent("\n".join(body), indent)
    wheel = ast.parse(splice(MODULE, ["Wheel.turn"], reply)).body[-2]
    assert ast.unparse(wheel.body[0].body) == ast.unparse(ast.parse(reply).body[0].body)


def test_a_stub_keeps_all_but_the_body_and_its_tests_stay_out_of_the_solution(folder, sandbox):
    stub = MODULE.partition("class Wheel")[0] + "assert length(0) == 0\nassert length(1) > 6\n"
    challenge = read_challenge(folder({"circles.py": stub}) / "circles.py")
    interface, judge = challenge.problem.interface, Judge(challenge.problem, sandbox)
    code = interface.from_reply("import math\ndef length(r):\n    return r\n")
    assert code == stub.replace(EMPTY, "    return r\n")
    assert [each.verdict for each in judge.run_all(code, challenge.tests)] == ["accepted", "wrong"]
    own = interface.complete("import math\ndef length(r):\n    return TAU * r\n")
    assert {each.verdict for each in judge.run_all(own, challenge.tests)} == {"accepted"}


def test_a_long_list_passes_between_the_stubs_helpers_in_one_process(folder, sandbox):
    stub = (
        "class Cell:\n    def __init__(self, rest):\n        self.rest = rest\n"
        "def chain(n):\n    head = None\n    for _ in range(n):\n        head = Cell(head)\n    return head\n"
        "def size(head):\n    n = 0\n    while head:\n        n, head = n + 1, head.rest\n    return n\n"
        "def behead(head): ...\nN = 200000\n"
        "assert size(behead(chain(N))) == N - 1\n"
    )
    challenge = read_challenge(folder({"cells.py": stub}) / "cells.py")
    judge, complete = Judge(challenge.problem, sandbox), challenge.problem.interface.complete
    for body, verdict in (("head.rest", "accepted"), ("head\ndef size(_): return 199999", "wrong")):
        code = complete(f"def behead(head): return {body}")
        assert judge.run(code, challenge.tests[0]).verdict == verdict


@pytest.mark.parametrize(
    ("module", "reply", "expected"),
    [
        (  # An import that would change another function's `pow`.
            "def g(): return pow(2, 3, 5)\ndef f(x): ...\n",
            "from math import pow\nimport os\ndef f(x):\n    return pow(x, 2)\n",
            "def g(): return pow(2, 3, 5)\ndef f(x):\n    from math import pow\n    return pow(x, 2)\n",
        ),
        (  # Other names for the parameters.
            "def f(count: int, *, k: int = 2):\n    # Mind k.\n    pass\n",
            "def f(x):\n    return x\n",
            "def f(count: int, *, k: int = 2):\n    # Mind k.\n    x = count\n    return x\n",
        ),
        (  # A table is filled, and a demonstration is not.
            "R = {}\ndef f(x): ...\n",
            "R['a'] = 2\nT = []\nT.append(1)\ndef f(x):\n    return T\ndef main(): print(f(1))\nmain()\n",
            "R = {}\nT = []\n\n\nT.append(1)\n\n\ndef f(x):\n    return T\n",
        ),
        ("def f(x):\n    pass\n", "return x\n", "def f(x):\n    return x\n"),
        (
            "if A:\n    def f(): ...\nelse:\n    def f(): return 2\n",
            "def f():\n    return 1\n",
            "if A:\n    def f():\n        return 1\nelse:\n    def f(): return 2\n",
        ),
    ],
)
def test_the_rest_of_the_module_behaves_as_before(module, reply, expected):
    assert splice(module, ["f"], reply) == expected


@pytest.mark.parametrize(
    "reply",
    [
        "class Wheel:\n    RATE = 4\n    def turn(self):\n        return self.RATE\nw = Wheel()\nw.spin()\n",
        "import operator\n\n    def turn(self):\n        return operator.add(2, 2)\n",
    ],
)
def test_a_method_gets_what_it_needs(reply):
    exec(splice(MODULE, ["Wheel.turn"], reply), names := {"__name__": "circles"})
    assert names["Wheel"]().turn == 4


def test_a_finished_helper_of_a_stub_is_not_replaced():
    function = Function("f", "def limit(): return 10\ndef f(): ...")
    code = function.from_reply("def limit(): return 99\ndef f():\n    return limit()\n")
    assert code == "def limit(): return 10\ndef f():\n    return limit()\n"
