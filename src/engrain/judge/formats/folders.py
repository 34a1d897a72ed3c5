"""Problems as folders: `*.in` and `*.out` files, with whatever says how to judge them."""

import re
from dataclasses import replace
from pathlib import Path

from engrain.judge.formats.files import read_pairs
from engrain.judge.formats.kattis import kattis_challenge
from engrain.judge.formats.records.files import read_records
from engrain.judge.formats.records.layouts import (
    holds_a_problem,
    record_challenge,
    statement_beside,
)
from engrain.judge.formats.saved import RULES_FILE, saved_challenge
from engrain.judge.formats.statements import is_interactive, read_statement, stream_problem
from engrain.judge.problem import Challenge
from engrain.support.errors import UserError

_HIDDEN = re.compile(r"secret|hidden|private", re.IGNORECASE)


def folder_challenge(folder: Path) -> Challenge:
    if (folder / "problem.yaml").is_file():
        return kattis_challenge(folder)
    if (folder / RULES_FILE).is_file():
        return saved_challenge(folder)
    source = statement_beside(folder / "readme")
    statement = read_statement(source) if source else ""
    pairs = read_pairs(folder, answers_needed=not is_interactive(statement))
    shown = tuple(test for file, test in pairs.items() if not _is_hidden(file, folder))
    hidden = tuple(test for file, test in pairs.items() if _is_hidden(file, folder))
    records = [file for file in folder.glob("*.json") if holds_a_problem(file)]
    if len(records) == 1:
        challenge = record_challenge(next(read_records(records[0])), records[0])
        public = tuple(dict.fromkeys(challenge.problem.public_tests + shown))
        problem = replace(challenge.problem, public_tests=public)
        return Challenge(problem, tuple(dict.fromkeys(challenge.tests + shown)) + hidden)
    if not source and not pairs:
        raise UserError(f"{folder} has no statement that I can tell: name it statement.md.")
    name = folder.resolve().name
    # With no statement, a program can still be judged.
    problem = stream_problem(name, statement if source else name or "tests", shown)
    problem = problem if source else replace(problem, statement="")
    return Challenge(problem, problem.public_tests + hidden)


def _is_hidden(file: Path, folder: Path) -> bool:
    return bool(_HIDDEN.search(str(file.relative_to(folder))))
