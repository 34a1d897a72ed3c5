"""Empty out functions of a project: is each judged rightly, and how quick is a round of its tests?

    python benchmarks/project_rounds.py TESTS FILE.py::FUNCTION [...]

Each function's body is removed in a copy of the working folder. The original, as a reply, must then be
spliced in and pass, and a body that returns nothing must fail. A fresh `pytest` has its caches warm.
"""

import argparse
import ast
import contextlib
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from engrain.judge import Judge, overall, project_problem, project_target
from engrain.judge.definitions import functions_of
from engrain.judge.splice import splice
from engrain.sandbox import Sandbox
from engrain.support.output.terminal import table

ROUNDS = 3


def median_seconds(work):
    def timed(number):
        start = time.perf_counter()
        work(number)
        return time.perf_counter() - start

    return statistics.median(map(timed, range(ROUNDS)))


def row(target, tests, sandbox):
    file, name = project_target(target)
    original = file.read_text()
    function = functions_of(original)[name]
    right = ast.unparse(function)
    function.body = [ast.Pass()]
    idle = ast.unparse(function)
    file.write_text(splice(original, [name], idle.replace("pass", "raise NotImplementedError")))
    problem = project_problem(file, name, Path(tests), sandbox)
    judge, interface = Judge(problem, sandbox), problem.interface

    def verdict(reply, number=0):
        code = f"{interface.from_reply(reply)}# {number}\n"  # So that no round is remembered.
        return overall([judge.run(code, test) for test in problem.public_tests])

    verdicts = verdict(right, -1), verdict(idle)
    warm = median_seconds(lambda number: verdict(right, number))
    file.write_text(original)
    command = [interface.environment.python, "-m", "pytest", "-qq", tests]
    fresh = median_seconds(lambda _: subprocess.run(command, capture_output=True))
    times = f"{warm * 1000:.0f}", f"{fresh * 1000:.0f}", f"{fresh / warm:.1f}"
    return [name, len(problem.public_tests), *verdicts, *times]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("tests")
    parser.add_argument("targets", nargs="+")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, Sandbox() as sandbox:
        copy = shutil.copytree(".", f"{scratch}/project", symlinks=True)
        with contextlib.chdir(copy):
            rows = [row(target, given.tests, sandbox) for target in given.targets]
    print(
        table(["function", "tests", "original", "empty", "round, ms", "pytest, ms", "ratio"], rows)
    )


if __name__ == "__main__":
    main()
