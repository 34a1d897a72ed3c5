"""Problems, the files they come in, and verdicts on programs."""

from engrain.judge.compare import Comparison
from engrain.judge.formats import read_challenge, read_challenges, statement_challenge
from engrain.judge.formats.checkers import with_checkers
from engrain.judge.formats.examples import find_examples
from engrain.judge.formats.files import read_program, read_text
from engrain.judge.formats.projects.problems import project_problem, project_target
from engrain.judge.formats.records.files import Record, holds_records, scan_records
from engrain.judge.formats.records.layouts import record_challenge, record_name
from engrain.judge.formats.saved import save_tests
from engrain.judge.interfaces import Function, Streams, literal_call
from engrain.judge.judging import Judge
from engrain.judge.leetcode import LeetCodeClass
from engrain.judge.problem import Challenge, Checker, CodeTest, Problem, StreamTest, Test
from engrain.judge.project import ProjectFunction
from engrain.judge.verdicts import Result, Verdict, overall
from engrain.sandbox import CPP, LANGUAGES, PYTHON, Language, language_named, language_of

__all__ = [
    "CPP",
    "LANGUAGES",
    "PYTHON",
    "Challenge",
    "Checker",
    "CodeTest",
    "Comparison",
    "Function",
    "Judge",
    "Language",
    "LeetCodeClass",
    "Problem",
    "ProjectFunction",
    "Record",
    "Result",
    "StreamTest",
    "Streams",
    "Test",
    "Verdict",
    "find_examples",
    "holds_records",
    "language_named",
    "language_of",
    "literal_call",
    "overall",
    "project_problem",
    "project_target",
    "read_challenge",
    "read_challenges",
    "read_program",
    "read_text",
    "record_challenge",
    "record_name",
    "save_tests",
    "scan_records",
    "statement_challenge",
    "with_checkers",
]
