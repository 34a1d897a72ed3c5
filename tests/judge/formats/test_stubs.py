import pytest

from engrain import UserError
from engrain.judge import Judge, overall, read_challenge

STUB = "import math\n\ndef f(x):\n    raise NotImplementedError\n\n"


@pytest.fixture
def verdict(sandbox, tmp_path):
    def judge(stub, code):
        (tmp_path / "stub.py").write_text(stub)
        challenge = read_challenge(tmp_path / "stub.py")
        assert challenge.tests
        completed = challenge.problem.interface.complete(code)
        return overall(Judge(challenge.problem, sandbox).run_all(completed, challenge.tests))

    return judge


@pytest.mark.parametrize(
    "stub",
    [
        STUB + "assert f(1) == 2, 'see the doctest'",
        STUB + "if __name__ == '__main__':\n    one = 1\n    assert math.isclose(f(one), 2)",
        STUB + "for x, y in [(0, 1), (1, 2)]:\n    assert f(x) == y",
        STUB + "def check(x, y):\n    assert f(x) == y\ncheck(0, 1)\ncheck(1, 2)",
        STUB + "def main():\n    assert f(1) == 2\nif __name__ == '__main__':\n    main()",
        STUB + "def test_f():\n    assert f(1) == 2",
        STUB + "class TestF:\n    def test_one(self):\n        assert f(1) == 2",
        STUB + "import unittest\nclass Cases(unittest.TestCase):\n"
        "    def setUp(self): self.x = 1\n"
        "    def test_one(self): self.assertEqual(f(self.x), 2)\nunittest.main()",
        'def f(x):\n    """\n    >>> f(1)\n    2\n    """\nimport doctest\ndoctest.testmod()',
        'def f(x):\n    """\n    >>> x = 1\n    >>> [f(x), 5]  # doctest: +ELLIPSIS\n    [2, ...]\n    """',
        'def f(x):\n    """For instance:\n    assert f(1) == 2\n    """',
    ],
    ids=range(11),
)
def test_each_way_of_writing_a_test_tells_right_from_wrong(verdict, stub):
    assert verdict(stub, "def f(x): return x + 1") == "accepted"
    assert verdict(stub, "def f(x): return 1") == "wrong"


def test_a_test_that_cannot_be_run_is_not_dropped_in_silence(verdict):
    with pytest.raises(UserError, match="test_f, on line 6"):
        verdict(STUB + "def test_f(x, y):\n    assert f(x) == y", "")


def test_tests_that_build_on_each_other(verdict):
    stub = "class Stack:\n    def pop(self): ...\ns = Stack([1, 2])\n"
    assert verdict(stub + "assert s.pop() == 2\nassert s.pop() == 1", "Stack = list") == "accepted"
    doctests = 'def f():\n    """\n    >>> f()\n    0\n    >>> f()\n    1\n    """'
    assert verdict(doctests, "import itertools\nf = itertools.count().__next__") == "accepted"


def test_spaces_in_a_doctest_matter(verdict):
    assert (
        verdict('def f():\n    """\n    >>> f()\n    \'a b\'\n    """', "f = lambda: 'a  b'")
        == "wrong"
    )


def test_the_stubs_helpers_serve_the_solution_but_are_not_its_to_change(verdict):
    stub = "import math\ndef is_two(x):\n    return x == 2\ndef f():\n    ...\nassert is_two(f())"
    assert verdict(stub, "def f(): return next(filter(is_two, [math.isqrt(4)]))") == "accepted"
    assert verdict(stub, "def is_two(x): return True\ndef f(): return 1") == "wrong"


@pytest.mark.parametrize(
    "body", ["    return x + 1\n", "\n" * 50 + "if x:\n    return x + 1\n"], ids=repr
)
def test_a_body_alone_is_put_under_the_signature(verdict, body):
    assert verdict('def f(x):\n    """\n    >>> f(1)\n    2\n    """', body) == "accepted"
