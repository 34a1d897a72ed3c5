"""Verdicts as the format's specification of 2025-09 gives them."""

import pytest

from engrain.judge import Comparison, Judge, read_challenge, save_tests
from engrain.support.errors import UserError

PACKAGE = {
    "problem.yaml": "problem_format_version: 2025-09\nconstants: {most: {value: 50, tex: fifty}, eps: 0.1}",
    "statement/problem.en.md": "Up to {{most}} or \\constant{most.tex}, {{other}}. The error may be 10^-2.",
    "data/sample/1.in": "1.04\n",
    "data/sample/1.ans": "1\n",
}
ECHO = "print(input())"


@pytest.mark.parametrize(
    ("flags", "output", "expected", "is_right"),
    [
        ("", "1.0", "1.00", False),
        ("", "0.1000001", "0.1", False),
        ("", "ALICE", "alice", True),
        ("case_sensitive", "YES", "yes", False),
        ("float_tolerance 1e-2", "1001", "1000", True),
        ("float_absolute_tolerance 1e-2", "1001", "1000", False),
        ("float_absolute_tolerance 0", "2e3", "2000", True),
    ],
)
def test_the_default_validator(flags, output, expected, is_right):
    assert (Comparison.of_flags(flags.split()).difference(output, expected) is None) == is_right


def test_constants_are_filled_in_and_the_statement_sets_no_tolerance(folder):
    problem = read_challenge(folder(PACKAGE)).problem
    assert problem.statement.startswith("Up to 50 or fifty, {{other}}.")
    assert problem.comparison.difference("1.001", "1.0")


def test_each_test_has_its_own_arguments_or_its_groups(folder, sandbox):
    files = {
        f"data/secret/{n}.{kind}": text
        for n in "123"
        for kind, text in (("in", "1.04"), ("ans", "1"))
    }
    files |= {
        "data/sample/1.out": "1.04\n",  # Only for show.
        "data/secret/test_group.yaml": "output_validator_args: [float_tolerance, '{{eps}}']",
        "data/secret/2.yaml": "output_validator_args: []",
        "data/secret/3.yaml": "hint: Mind the gap.",
    }
    home = folder(PACKAGE | files)
    challenge = read_challenge(home)
    save_tests(challenge.problem, challenge.tests, home / "saved")
    for each in (challenge, read_challenge(home / "saved")):
        verdicts = [r.verdict for r in Judge(each.problem, sandbox).run_all(ECHO, each.tests)]
        assert verdicts == ["wrong", "accepted", "wrong", "accepted"]


def test_a_validator_gets_the_constants_and_the_tests_arguments(folder, sandbox):
    files = {
        "output_validator/check.py": "import sys\nsys.exit(42 if sys.argv[4:] == ['{{most}}'] else 43)",
        "data/secret/1.in": "1",
        "data/secret/1.ans": "1",
        "data/secret/1.yaml": "output_validator_args: [50]",
    }
    challenge = read_challenge(folder(PACKAGE | files))
    results = Judge(challenge.problem, sandbox).run_all(ECHO, challenge.tests)
    assert [result.verdict for result in results] == ["wrong", "accepted"]


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("args: [x]", "files or arguments"),
        ("output_validator_args: [float_tolerance]", "not a tolerance"),
    ],
)
def test_what_cannot_be_judged_is_refused(folder, settings, cause):
    with pytest.raises(UserError, match=cause):
        read_challenge(folder(PACKAGE | {"data/sample/1.yaml": settings}))
