import gzip
import json

import pytest

from engrain import UserError
from engrain.judge import (
    CodeTest,
    Function,
    Streams,
    StreamTest,
    find_examples,
    read_challenge,
    read_challenges,
)

ONE, TWO = StreamTest("1\n", "2\n"), StreamTest("2\n", "4\n")
RECORD = {
    "name": "7_A. Double",
    "description": "Double it.",
    "public_tests": {"input": ["1\n"], "output": ["2\n"]},
    "private_tests": {"input": ["2\r\n"], "output": ["4\r\n"]},
    "time_limit": {"seconds": 1, "nanos": 500_000_000},
    "memory_limit_bytes": 256 << 20,
}


def test_codecontests_keeps_hidden_tests_out_of_the_problem(folder):
    challenge = read_challenge(folder({"p.json": RECORD}) / "p.json")
    assert (challenge.problem.public_tests, challenge.tests) == ((ONE,), (ONE, TWO))
    assert (challenge.problem.limits.seconds, challenge.problem.limits.memory_mib) == (1.5, 256)


def test_one_of_many_is_picked_by_name(tmp_path):
    path = tmp_path / "set.JSONL.gz"
    lines = [json.dumps(RECORD | {"name": name}) for name in ("6_A. Half", "7_A. Double")]
    path.write_bytes(gzip.compress("\r\n\r\n".join(lines).encode("utf-8-sig")))
    assert read_challenge(path, "7_A").problem.name == "7_A. Double"
    with pytest.raises(UserError, match="holds many problems"):
        read_challenge(path)
    with pytest.raises(UserError, match=r"did you mean '7_A\. Double'"):
        read_challenge(path, "7_A. Duble")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp949"])
def test_a_statement_in_any_encoding(tmp_path, encoding):
    text = "정수를 하나 입력받아 그 두 배를 출력하는 프로그램을 작성하시오.\n예제 입력 1\n1\n예제 출력 1\n2"
    (tmp_path / "p.txt").write_text(text, encoding=encoding, newline="\r\n")
    problem = read_challenge(tmp_path / "p.txt").problem
    assert (problem.statement, problem.public_tests) == (text, (ONE,))


def test_a_folder_of_tests(folder):
    files = {
        "Statement.MD": "Double it.",
        "notes.txt": "",
        "meta.json": {"by": "me"},
        "secret/1.in": "5",
        "secret/1.out": "10",
    }
    files |= {
        "test/s-10.in": "2\n",
        "test/s-10.ans": "4\n",
        "test/s-9.IN": "1\n",
        "test/s-9.OUT": "2\n",
    }
    challenge = read_challenge(folder(files))
    assert challenge.problem.public_tests == (ONE, TWO)
    assert challenge.tests == (ONE, TWO, StreamTest("5", "10"))


def test_a_kattis_package(folder):
    settings = (
        "limits: {time_limit: 3, memory: 512}\nvalidator_flags: float_absolute_tolerance 1e-2"
    )
    files = {"problem.yaml": settings, "statement/problem.en.tex": "Double it."}
    files |= {"statement/problem.de.md": "Verdopple.", "data/sample/1.in": "1\n"}
    files |= {"data/sample/1.ans": "2\n", "data/secret/g/1.in": "2\n", "data/secret/g/1.ans": "4\n"}
    challenge = read_challenge(folder(files))
    problem = challenge.problem
    assert (problem.statement, problem.public_tests) == ("Double it.", (ONE,))
    assert challenge.tests == (ONE, TWO)
    assert (problem.limits.seconds, problem.limits.memory_mib) == (3, 512)
    assert problem.comparison.difference("alice 1.005", "Alice 1.0") is None
    assert problem.comparison.difference("1000.5", "1000.0")


def test_competitive_companion_beside_a_statement(folder):
    payload = {"name": "Double", "timeLimit": 2000, "memoryLimit": 64}
    payload |= {"tests": [{"input": "1\n", "output": "2\n"}], "input": {"fileName": "in.txt"}}
    home = folder({"a.json": payload, "a.md": "Double it.", "b.md": "Another."})
    for path in (home, home / "a.json"):
        problem = read_challenge(path).problem
        assert (problem.statement, problem.public_tests) == ("Double it.", (ONE,))
        assert (problem.interface, problem.limits.seconds) == (Streams("in.txt"), 2)


def test_humaneval_shows_the_docstring_and_hides_the_check(folder):
    prompt = 'def f(x):\n    """f(1) ==> [2]\n    >>> f("a)")\n    true\n    f(x) = 3\n    """\n'
    record = {"task_id": "H/0", "prompt": prompt, "entry_point": "f", "test": "def check(c): 99"}
    challenge = read_challenge(folder({"h.jsonl": record}) / "h.jsonl")
    assert [test.code for test in challenge.problem.public_tests] == [
        "assert f(1) == [2]",
        'assert f("a)") == True',
    ]
    assert "99" not in repr(challenge.problem)
    assert challenge.tests == (CodeTest("def check(c): 99\ncheck(f)"),)


def test_mbpp_shows_only_its_first_assert(folder):
    asserts = ["assert set(twice([1])) == {2}", "assert twice([44]) == [88]"]
    record = {"task_id": 3, "prompt": "Double each.", "test_list": asserts, "code": "SECRET"}
    challenge = read_challenge(folder({"m.json": [record]}) / "m.json", "3")
    assert challenge.problem.interface == Function("twice")
    assert [test.code for test in challenge.tests] == asserts
    assert "44" not in repr(challenge.problem)
    assert "SECRET" not in repr(challenge)


@pytest.mark.parametrize(
    ("files", "path", "complaint"),
    [
        ({}, "missing.md", "no file or folder"),
        ({"p.md": " \n"}, "p.md", "is empty"),
        ({"p.md": "x" * 300_000}, "p.md", "over 200,000 characters"),
        ({"p.pdf": "%PDF-1.7"}, "p.pdf", "PDF"),
        ({"p.json": "{\n,"}, "p.json", "line 2"),
        ({"p.json": "[" * 100_000}, "p.json", "not valid JSON"),
        ({"p.json": ""}, "p.json", "is empty"),
        ({"p.json": [1]}, "p.json", "JSON object"),
        ({"p.json": {"title": "x"}}, "p.json", "no known format"),
        ({"p.json.gz": "plain"}, "p.json.gz", "damaged"),
        ({"p.json": RECORD | {"public_tests": {"input": ["1"]}}}, "p.json", "1 inputs have 0"),
        ({"p.py": "\n# Stub\ndef f(:"}, "p.py", "not a stub, since line"),
        ({"p.py": f"def f(): ...\nassert f() == {'1 + ' * 900}1"}, "p.py", "too long"),
        ({"statement.md": "x", "1.in": "1"}, ".", "add 1.out"),
        ({"notes.doc": "x"}, ".", "no statement"),
        ({"problem.yaml": "- a", "statement/problem.md": "x"}, ".", "problem.yaml"),
    ],
)
def test_bad_files_are_named(folder, files, path, complaint):
    with pytest.raises(UserError, match=complaint):
        read_challenge(folder(files) / path)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name",
    [
        "easy/atcoder",
        "easy/atcoder_samples_only",
        "easy/apps_introductory",
        "candidates/apps_stdin",
        "codecontests/train_human_solutions",
    ],
)
def test_real_statements_give_their_recorded_examples(shared, name):
    def tokens(tests):
        return [(test.input.split(), test.output.split()) for test in tests]

    for challenge in read_challenges(shared / "problems" / f"{name}.jsonl.gz"):
        problem = challenge.problem
        assert tokens(find_examples(problem.statement)) == tokens(problem.public_tests)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("path", "public", "total"),
    [
        ("kattis/different", 1, 3),
        ("kattis/oddecho", 2, 18),
        ("online-judge-tools/abc108_b", 3, 3),
        ("competitive-companion/kattis-lines-ending-with-spaces.json", 3, 3),
    ],
)
def test_real_packages(shared, path, public, total):
    challenge = read_challenge(shared / "problems/formats" / path)
    assert (len(challenge.problem.public_tests), len(challenge.tests)) == (public, total)
