"""Each data set's records, laid out as its own loader reads them."""

import base64
import json
import os
import pickle
import zlib
from pathlib import Path

import pytest

import engrain
from engrain.judge import Judge, record_challenge
from engrain.support.errors import UserError
from tests.flow.test_auto import ByStage


def packed(value):
    return base64.b64encode(zlib.compress(pickle.dumps(value))).decode()


def live(kind, public, private, **more):
    first, second = (
        json.dumps([{"input": given, "output": answer, "testtype": kind}])
        for given, answer in (public, private)
    )
    tests = {"public_test_cases": first, "private_test_cases": packed(second)}
    return {
        "question_content": "Double it.",
        "contest_date": "2024-08-01T00:00:00",
        **tests,
        **more,
    }


STARTER = "class Solution:\n    def twice(self, n: int) -> int:\n        "
PROGRAM, FUNCTION, METHOD = (
    "print(2 * int(input()))",
    "def twice(n): return 2 * n",
    f"{STARTER}return 2 * n",
)
STDIN = live("stdin", ("2\n", "4\n"), ("3\n", "6\n"), question_id="abc1_a")
APPS = {"problem_id": 0, "question": "Double it.\n\n-----Examples-----\nInput\n2\n\nOutput\n4\n"}
EVALPLUS = {
    "task_id": "HumanEval/0",
    "entry_point": "twice",
    "base_input": [[2]],
    "plus_input": [[3]],
    "atol": 0,
}
MBPP = {
    "task_id": 2,
    "prompt": "Double it.",
    "code": FUNCTION,
    "test_list": ["assert twice(2) == 4"],
}
RECORDS = {
    "LiveCodeBench, standard input": (STDIN, PROGRAM),
    "LiveCodeBench, functional": (
        live("functional", ("2", "4"), ("3", "6"), starter_code=STARTER),
        METHOD,
    ),
    "APPS": (
        APPS | {"input_output": json.dumps({"inputs": ["2\n", ["3"]], "outputs": ["4\n", ["6"]]})},
        PROGRAM,
    ),
    "APPS, a function": (
        APPS
        | {"starter_code": "def twice(n):\n\t", "question": "Double it."}
        | {
            "input_output": json.dumps(
                {"fn_name": "twice", "inputs": [[2], [3]], "outputs": [[4], [6]]}
            )
        },
        FUNCTION,
    ),
    "HumanEval+": (
        EVALPLUS
        | {"prompt": "def twice(n):\n", "canonical_solution": "    return 2 * n\n", "test": ""},
        FUNCTION,
    ),
    "MBPP+": (
        EVALPLUS
        | {"prompt": '"""\nDouble it.\n"""\n', "canonical_solution": FUNCTION}
        | {"assertion": "assert twice(2) == 4\n"},
        FUNCTION,
    ),
    "MBPP+ on the hub": (
        MBPP | {"test": "for n in (2, 3):\n    assert twice(n) == n + n"},
        FUNCTION,
    ),
    "LeetCodeDataset": (
        {"task_id": "twice", "prompt": "from typing import *", "query": "Double it."}
        | {"entry_point": "Solution().twice"}
        | {
            "test": "def check(candidate):\n    assert candidate(n=2) == 4\n    assert candidate(n=3) == 6"
        },
        METHOD,
    ),
}


@pytest.mark.parametrize(("record", "right"), RECORDS.values(), ids=RECORDS)
def test_a_program_that_passes_only_the_first_test_fails(sandbox, record, right):
    challenge = record_challenge(record, Path("set.jsonl"))
    judge, complete = Judge(challenge.problem, sandbox), challenge.problem.interface.complete

    def verdicts(code, tests):
        return {result.verdict for result in judge.run_all(complete(code), tests)}

    wrong = right.replace("2 *", "2 +")
    assert verdicts(right, challenge.tests) == {"accepted"}
    assert verdicts(wrong, challenge.problem.public_tests) <= {"accepted"}
    assert "wrong" in verdicts(wrong, challenge.tests)
    assert "Double it" in challenge.problem.statement or "def twice" in challenge.problem.statement


def test_mbpp_plus_gets_back_the_tuples_that_json_lost(sandbox):
    code = "def pair(t): return t + (1,)"
    record = EVALPLUS | {
        "entry_point": "pair",
        "prompt": '"""Add 1."""\n',
        "canonical_solution": code,
    }
    record |= {
        "assertion": "assert pair((0,)) == (0, 1)",
        "base_input": [[[5, 6]]],
        "plus_input": {},
    }
    challenge = record_challenge(record, Path("set.jsonl"))
    assert Judge(challenge.problem, sandbox).run(code, *challenge.tests).verdict == "accepted"


def test_packed_tests_run_no_code():
    with pytest.raises(UserError, match="names code to run"):
        record_challenge(STDIN | {"private_test_cases": packed(os.getcwd)}, Path("set.jsonl"))


@pytest.fixture
def bench(folder):
    def run(records, llm, **options):
        home = folder({"set.jsonl": "\n".join(map(json.dumps, records))})
        return engrain.benchmark(
            home / "set.jsonl", home / "out", strategies="direct", model=llm, quiet=True, **options
        )

    return run


def test_a_window_of_dates_includes_both_its_ends(bench):
    days = ["2024-07-31", "2024-08-01", "2024-08-31", "2024-09-01"]
    records = [STDIN | {"question_id": day, "contest_date": f"{day}T19:30:00"} for day in days]
    summary = bench(records, ByStage(sample=f"{PROGRAM}\n"), since=days[1], until=days[2]).to_json()
    assert (summary["problems"], summary["pass_at_k"]) == (2, {1: 1})


@pytest.mark.parametrize(
    ("record", "options", "cause"),
    [
        (MBPP | {"code": "def twice(n): return 0"}, {}, "1 of the 1 solutions"),
        (
            {"task_id": "a", "prompt": "import re", "entry_point": "Solution().f", "test": ""},
            {},
            "no problem",
        ),
        (MBPP, {"since": "2024-01-01"}, "has no date"),
    ],
)
def test_a_set_that_would_give_a_false_score_is_refused_unpaid(bench, record, options, cause):
    with pytest.raises(UserError, match=cause):
        bench([record], llm := ByStage(), **options)
    assert not llm.asked
