import json
import shutil
from dataclasses import replace

import pytest

from engrain import UserError
from engrain.judge import (
    CPP,
    Checker,
    Function,
    Judge,
    Problem,
    StreamTest,
    checking,
    read_challenge,
    with_checkers,
)
from engrain.sandbox import Limits, Sandbox

needs_gcc = pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed")

# The task: print any proper divisor.
TWELVE = StreamTest("12\n", "2\n")
DIVISOR = Problem("Divisor", "", public_tests=(TWELVE,))
FUNCTION = "def check(given, expected, output):\n    return int(given) % int(output) == 0\n"
TESTLIB = """
import sys
given, output, answer = (open(name).read().strip() for name in sys.argv[1:])
assert answer == "2"
if not output.isdigit() or int(given) % int(output):
    sys.exit(f"{output} is no divisor")
"""
KATTIS = """
import sys
given, answer, feedback, *flags = sys.argv[1:]
assert open(answer).read() == "2\\n"
output = int(input())
if int(open(given).read()) % output or str(output) in flags:
    open(feedback + "judgemessage.txt", "w").write(f"{output} is no divisor")
    sys.exit(43)
sys.exit(42)
"""
HEADER = """#include <cstdio>
int number(char *path) { int n = 5; fscanf(fopen(path, "r"), "%d", &n); return n; }
"""
TESTLIB_CPP = """#include "reading.h"
int main(int argc, char *argv[]) {
    if (number(argv[1]) % number(argv[2]) == 0) return 0;
    fprintf(stderr, "%d is no divisor", number(argv[2]));
    return 1;
}
"""


@pytest.fixture
def save(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path / ".cache"))

    def write(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        ("check.py", FUNCTION, "rejects"),
        ("check.py", TESTLIB, "5 is no divisor"),
        ("check.py", KATTIS, "5 is no divisor"),
        (
            "check.py",
            "from rule import check as holds\ndef check(*texts): return holds(*texts)",
            "rejects",
        ),
        pytest.param(
            "check.cpp", TESTLIB_CPP, "5 is no divisor", marks=[needs_gcc, pytest.mark.slow]
        ),
    ],
    ids=["function", "testlib", "kattis", "with a module", "C++"],
)
def test_a_checker_takes_any_right_answer(sandbox, save, name, code, message):
    save("reading.h", HEADER)
    save("rule.py", FUNCTION)
    judge = Judge(with_checkers(DIVISOR, save(name, code)), sandbox)
    assert judge.run("print(3)", TWELVE).verdict == "accepted"
    rejected = judge.run("print(5)", TWELVE)
    assert (rejected.verdict, rejected.output) == ("wrong", "5\n")
    assert message in rejected.detail
    assert judge.run("print(3); 1 / 0", TWELVE).verdict == "error"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("convention", "code", "reason"),
    [
        ("function", "def check(*texts): 1 / 0", "ZeroDivisionError"),
        ("function", "def check(*texts): return 'WA'", "not True or False"),
        ("function", "def check(*texts): exit()", "exited"),
        ("function", "def check(*texts):\n    while True: pass", "more than 0.2 s"),
        ("function", "def check(", "SyntaxError"),
        ("testlib", "1 / 0", "ZeroDivisionError"),
        ("testlib", "exit(3)", "status 3"),
        ("kattis", "pass", "not 42 or 43"),
    ],
)
def test_a_checker_that_fails_is_no_rejection(sandbox, monkeypatch, convention, code, reason):
    monkeypatch.setattr(checking, "CHECKER_LIMITS", Limits(0.2))
    problem = replace(DIVISOR, checker=Checker(code, convention=convention))
    result = Judge(problem, sandbox).check("12", "2", "3")
    assert result.verdict == "unjudged"
    assert reason in result.detail


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "code", "complaint"),
    [
        ("c.py", "def verify(a, b, c): return False", "is not a checker"),
        ("c.py", "import sys\nprint('WA', sys.argv)", "accepts nonsense"),
        ("c.py", "def check(", "does not compile"),
        ("C.kt", "class C { }", "no language"),
        pytest.param(
            "c.cpp", TESTLIB_CPP, "(?s)beside it.*reading.h", marks=[needs_gcc, pytest.mark.slow]
        ),
    ],
)
def test_a_file_that_cannot_check_is_refused(sandbox, save, name, code, complaint):
    with pytest.raises(UserError, match=complaint):
        Judge(with_checkers(DIVISOR, save(name, code)), sandbox)


def test_a_function_task_takes_no_checker_and_no_other_language(sandbox, save):
    problem = Problem("p", "", Function("f"))
    with pytest.raises(UserError, match="leave out `checker`"):
        with_checkers(problem, save("c.py", FUNCTION))
    with pytest.raises(UserError, match="cannot be written in C"):
        Judge(problem, sandbox, CPP)


@pytest.mark.slow
def test_a_checker_and_its_modules_are_confined(save, tmp_path):
    """Even a module named like one that a new worker imports as it starts."""
    code = f"open({str(tmp_path / 'escaped')!r}, 'w')"
    checker = Checker(code, companions=(("bisect.py", code), ("warnings.py", code)))
    with Sandbox() as sandbox:
        judge = Judge(replace(DIVISOR, checker=checker), sandbox)
        results = list(judge.run_all("print(3)", [TWELVE] * 4))
    assert all("PermissionError" in result.detail for result in results)
    assert not (tmp_path / "escaped").exists()


def package(save, settings):
    save("statement/problem.en.md", "Print a divisor.")
    save("data/sample/1.in", "12\n")
    save("data/sample/1.ans", "2\n")
    return save("problem.yaml", settings).parent


@pytest.mark.parametrize(
    "place", ["output_validator/v.py", "output_validators/v.py", "output_validators/v/main.py"]
)
def test_a_package_brings_its_validator_and_flags(sandbox, save, place):
    save(place, KATTIS)
    save("data/testdata.yaml", "output_validator_flags: '6'")
    problem = read_challenge(package(save, "validation: custom\nvalidator_flags: '4'")).problem
    verdicts = [Judge(problem, sandbox).run(f"print({n})", TWELVE).verdict for n in (3, 4, 5, 6)]
    assert (verdicts, problem.caveats) == (["accepted", "wrong", "wrong", "wrong"], ())


def test_a_validator_that_cannot_be_run_is_a_caveat(save):
    save("output_validators/V.kt", "class V { }")
    problem = read_challenge(package(save, "validation: custom")).problem
    assert problem.checker is None
    assert "no validator that Engrain can run" in problem.caveats[0]


def test_a_multi_pass_package_is_refused(save):
    with pytest.raises(UserError, match="multi-pass"):
        read_challenge(package(save, "type: [pass-fail, multi-pass]"))


GUESSING = """
import sys
secret = int(open(sys.argv[1]).read())
for _ in range(7):
    guess = int(input())
    print("=" if guess == secret else "<>"[secret > guess], flush=True)
    if guess == secret:
        sys.exit({})
print("too many guesses", file=sys.stderr)
sys.exit({})
"""
SEARCH = """
low, high = 1, 100
while True:
    print(middle := (low + high) // 2)
    if (reply := input()) == "=":
        break
    low, high = (low, middle - 1) if reply == "<" else (middle + 1, high)
"""
GUESS = Problem("Guess", "", limits=Limits(0.2), interactive=True)


@pytest.mark.slow
@pytest.mark.parametrize("statuses", [(0, 1), (42, 43)], ids=["testlib", "kattis"])
@pytest.mark.parametrize(
    ("code", "verdict", "detail"),
    [
        (SEARCH, "accepted", ""),
        ("print(37)", "accepted", ""),
        ("while True: print(1); input()", "wrong", "too many guesses"),
        ("print(1); input()", "wrong", "ended before"),
        ("print(1); input(); 1 / 0", "error", "ZeroDivisionError"),
        ("print(open('input').read())", "error", "FileNotFoundError"),
        ("while True: pass", "timeout", "0.2 s"),
        ("print('what?'); input()", "unjudged", "ValueError"),
    ],
)
def test_dialogues(sandbox, save, statuses, code, verdict, detail):
    problem = with_checkers(GUESS, interactor=save("i.py", GUESSING.format(*statuses)))
    result = Judge(problem, sandbox).run(code, StreamTest("37", ""))
    assert result.verdict == verdict
    assert detail in result.detail


@pytest.mark.slow
def test_a_program_that_does_not_flush_is_told_so(sandbox, save):
    problem = with_checkers(GUESS, interactor=save("i.py", GUESSING.format(0, 1)))
    result = Judge(problem, sandbox).run(
        "import sys; print(1); sys.stdin.readline()", StreamTest("3", "")
    )
    assert result.verdict == "timeout"
    assert "flushed" in result.detail


@pytest.mark.slow
def test_the_time_of_a_slow_interactor_is_not_the_programs(sandbox, save):
    interactor = save("i.py", "import time; time.sleep(0.3); print(1); exit(input() != '1')")
    problem = with_checkers(GUESS, interactor=interactor)
    assert (
        Judge(problem, sandbox).run("print(input())", *problem.public_tests).verdict == "accepted"
    )


def test_a_checker_judges_the_log_of_an_interactor(sandbox, save):
    interactor = save("i.py", "import sys; open(sys.argv[2], 'w').write(input())")
    judge = Judge(with_checkers(DIVISOR, save("c.py", TESTLIB), interactor), sandbox)
    assert [judge.run(f"print({n})", TWELVE).verdict for n in (3, 5)] == ["accepted", "wrong"]


@pytest.mark.slow
@needs_gcc
def test_the_command_on_an_interactive_package_in_cpp(engrain, save):
    save("output_validator/v.py", GUESSING.format(42, 43))
    save("data/secret/1.in", "99")
    folder = package(save, "type: interactive")
    search = r"""#include <cstdio>
    int main() {
        char reply = 0;
        for (int low = 1, high = 100, middle; reply != '='; (reply == '<' ? high : low) = middle + reply - 61)
            printf("%d\n", middle = (low + high) / 2), fflush(stdout), scanf(" %c", &reply);
    }"""
    done = engrain("judge", folder, save("search.cc", search), "--json")
    assert (done.returncode, json.loads(done.stdout)["passed"]) == (0, 2)
    broken = engrain("judge", folder, save("broken.cpp", "int main() { nothing; }"))
    assert broken.returncode == 1
    assert "does not compile" in broken.stdout


@pytest.mark.slow
def test_the_command_with_a_checker_on_bare_files(engrain, save):
    save("tests/1.in", "12\n")
    save("tests/1.out", "2\n")
    save("check.py", FUNCTION)
    save("three.py", "print(3)")
    save("zero.py", "print(0)")
    assert engrain("judge", "tests", "three.py").returncode == 1
    assert engrain("judge", "tests", "three.py", "--checker", "check.py").returncode == 0
    failed = engrain("judge", "tests", "zero.py", "--checker", "check.py")
    assert failed.returncode == 2
    assert "On test 1, the checker failed" in failed.stderr
