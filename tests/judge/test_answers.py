"""Running a program with no expected output, and making and saving tests from what it gives."""

import ast
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain import UserError
from engrain.judge import (
    CPP,
    PYTHON,
    Challenge,
    Checker,
    CodeTest,
    Comparison,
    Function,
    Judge,
    Problem,
    Streams,
    StreamTest,
    function_tests,
    language_named,
    language_of,
    overall,
    read_challenge,
    save_tests,
)
from engrain.judge.inside.caller import canonical
from engrain.sandbox import Limits

KEYS = st.integers() | st.text(max_size=3) | st.none()
VALUES = st.recursive(
    KEYS | st.booleans() | st.binary(max_size=3) | st.sets(KEYS, max_size=3),
    lambda inner: st.lists(inner) | st.tuples(inner) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@pytest.fixture
def judge(sandbox):
    return Judge(Problem("p", "", Function("f")), sandbox)


def test_languages_by_name_and_suffix():
    assert [language_of(name) for name in ("a.PY", "a.b.cc", "a.rs", "cpp")] == [
        PYTHON,
        CPP,
        None,
        None,
    ]
    assert language_named("C++") == language_named("cpp") == CPP
    with pytest.raises(UserError, match="java, python"):
        language_named("rust")


def test_an_answer_is_whole(sandbox):
    judge = Judge(Problem("p", ""), sandbox)
    assert judge.answer("print(input() * 99_999)", "a").output == "a" * 99_999 + "\n"
    assert judge.builds("1 / 0").verdict == "accepted"
    assert "SyntaxError" in judge.builds("1 /").detail


@pytest.mark.parametrize(
    ("value", "text"),
    [
        ("{'b': 2.0, 'a': {10, 9}}", "{'a': {9, 10}, 'b': 2}"),
        ("__import__('collections').Counter('aba')", "{'a': 2, 'b': 1}"),
        ("[0.1 + 0.2, -0.0, (True,), frozenset()]", "[0.3, 0, (True,), set()]"),
        ("(n for n in range(2))", "iter([0, 1])"),
        (
            "type('Node', (), {'__init__': lambda self: setattr(self, 'x', 1)})()",
            "Node(**{'x': 1})",
        ),
        ("print('noise')", "None"),
    ],
)
def test_equal_values_give_equal_text(judge, value, text):
    assert judge.answer(f"def f(): return {value}", "f()").output == text


@pytest.mark.slow
@given(VALUES)
def test_the_text_of_plain_data_is_its_literal(value):
    assert ast.literal_eval(canonical(value)) == value


@pytest.mark.slow
@given(VALUES, VALUES)
def test_values_are_the_same_only_if_equal(one, other):
    assert one == other or not Comparison().same_value(canonical(one), canonical(other))


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        ("[1.0000001, 'a b', 10**20]", "accepted"),
        ("[True, 'a b', 10**20]", "accepted"),
        ("[1.001, 'a b', 10**20]", "wrong"),
        ("[1, 'a  b', 10**20]", "wrong"),
        ("[1, 'a b', 10**20 + 1]", "wrong"),
        ("(1, 'a b', 10**20)", "wrong"),
        ("exit()", "error"),
    ],
)
def test_a_test_made_from_an_answer(judge, value, verdict):
    test = judge.test_from(
        "f()", judge.answer("def f(): return [1.0, 'a b', 10**20]", "f()").output
    )
    assert judge.given(test) == "f()"
    assert judge.run(f"def f(): return {value}", test).verdict == verdict


@pytest.mark.parametrize(
    ("code", "call"),
    [
        ("assert set(f([1,2], k=set())) == {1}", "f([1, 2], k=set())"),
        ("f('a')\n", "f('a')"),
        ("assert f(xs) == 1", None),
        ("assert f(f(1)) == 1", None),
        pytest.param(f"assert f({'1 + ' * 900}1)", None, id="too deep"),
    ],
)
def test_the_call_of_a_public_test(judge, code, call):
    assert judge.given(CodeTest(code)) == call


@pytest.mark.slow
@settings(max_examples=40)
@given(VALUES, st.none() | VALUES)
def test_one_process_gives_the_verdict_that_two_would(sandbox, returned, other):
    test = CodeTest(f"assert f(1) == {returned if other is None else other!r}")
    arguments = sandbox, f"def f(n): return {returned!r}", Function("f"), test, Limits()
    assert (
        function_tests.run_function_test(*arguments).verdict
        == function_tests._run_apart(*arguments).verdict
    )


def test_an_object_cannot_pass_by_how_it_prints(judge):
    code = "class One:\n    def __repr__(self): return '1'\ndef f(): return [One()]"
    assert judge.run(code, CodeTest("assert f() == [1]")).verdict == "wrong"


@pytest.mark.parametrize(
    "problem",
    [
        Problem(
            "낮",
            "Add.",
            Streams("in.txt", None),
            (StreamTest("1  2\n", "é\n"), StreamTest("", "")),
            Limits(1.5, 64),
            Comparison(0.1, 0.0, real_answers=True, case="ignored"),
            checker=Checker("int main() {}", CPP, "kattis", (("a.h", "// a"),), ("flag",)),
        ),
        Problem(
            "p", "", Streams(), (StreamTest("1\n", ""),), interactive=True, interactor=Checker("")
        ),
        Problem(
            "p",
            "",
            Function("f", "def f(): ..."),
            (CodeTest("f()", "1", by_value=True), CodeTest("f()\n", "1\n", ("import os",), 4)),
        ),
    ],
)
def test_saved_tests_read_back_the_same(tmp_path, problem):
    save_tests(Problem("earlier", ""), [StreamTest("9", "9")] * 3, tmp_path)
    save_tests(replace(problem, public_tests=()), problem.public_tests, tmp_path)
    assert read_challenge(tmp_path) == Challenge(problem, problem.public_tests)


def test_a_folder_of_format_1_opens(sandbox):
    challenge = read_challenge(Path(__file__).with_name("format_1"))
    assert challenge.problem.limits == Limits(2, 256)
    assert (
        overall(Judge(challenge.problem, sandbox).run_all("print(3)", challenge.tests))
        == "accepted"
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ('{"format": 2}', "update Engrain"),
        ('{"format": 1, "seconds": "x"}', "seconds"),
        ("{", "JSON"),
    ],
)
def test_bad_rules_are_named(tmp_path, text, complaint):
    (tmp_path / "judge.json").write_text(text)
    with pytest.raises(UserError, match=complaint):
        read_challenge(tmp_path)
