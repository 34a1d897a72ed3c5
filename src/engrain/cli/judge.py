"""`engrain judge`, and the options that say how a problem is judged."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from engrain.cli.common import EXISTING_FILE, json_option, print_json, together, unconfined_option
from engrain.support.errors import UserError
from engrain.support.output.terminal import excerpts, printable

if TYPE_CHECKING:
    from engrain.judge import Result, Test


checker_options = together(
    click.option(
        "--checker", type=EXISTING_FILE, help="A program that says whether an answer is right."
    ),
    click.option(
        "--interactor",
        type=EXISTING_FILE,
        help="The program to talk with, in an interactive problem.",
    ),
)


@click.command("judge")
@click.argument("problem", type=click.Path(path_type=Path, allow_dash=True))
@click.argument("program", type=EXISTING_FILE)
@click.option("--name", help="Which problem, in a file that holds many.")
@click.option(
    "--language", metavar="NAME", help="Such as cpp17.  [default: by the program's suffix]"
)
@checker_options
@unconfined_option
@json_option
def judge_command(
    problem: Path,
    program: Path,
    name: str | None,
    language: str | None,
    checker: Path | None,
    interactor: Path | None,
    unconfined: bool,
    as_json: bool,
) -> None:
    """Run a program on all of a problem's tests.

    PROBLEM is anything that `solve` takes, or a folder of *.in and *.out files. PROGRAM is in
    Python, C++ or Java.

    \b
        engrain judge examples/problems/lanterns.md lanterns.py
    """
    from engrain.judge import Judge, language_named, read_challenge, read_program, with_checkers
    from engrain.sandbox import Sandbox
    from engrain.support.output.progress import aside, progress

    challenge = read_challenge(problem, name)
    judged = with_checkers(challenge.problem, checker, interactor)
    source, written_in = read_program(program, language_named(language) if language else None)
    code, tests = judged.interface.complete(source), challenge.tests or judged.public_tests
    results: list[Result] = []
    with Sandbox(confined=not unconfined) as sandbox:
        judge = Judge(judged, sandbox, written_in)
        if not tests:
            remedy = (
                "put *.in files in a folder with it"
                if judged.interactive
                else "add an example to it"
            )
            raise UserError(f"{problem} has no tests to judge by: {remedy}.")
        with progress("Judging", len(tests), "test") as advance:
            built = judge.builds(code)
            compiles = built.verdict == "accepted"
            for result in judge.run_all(code, tests) if compiles else [built] * len(tests):
                results.append(result)
                if result.verdict == "unjudged":
                    raise UserError(f"On test {len(results)}, {result.detail}")
                advance(1)
    failed = [i for i, result in enumerate(results) if result.verdict != "accepted"]
    _print_verdict(results, as_json)
    if failed and not as_json:
        first = failed[0]
        report = _describe_failure(first + 1, tests[first], results[first])
        click.echo(printable(report if compiles else f"\nIt does not compile:\n{built.detail}"))
    for caveat in judged.caveats if failed and results[failed[0]].verdict == "wrong" else ():
        aside(f"{caveat} To judge otherwise, give --checker FILE.")
    sys.exit(1 if failed else 0)


def _print_verdict(results: "list[Result]", as_json: bool) -> None:
    from engrain.judge import overall

    verdict, total = overall(results), len(results)
    passed = sum(result.verdict == "accepted" for result in results)
    if as_json:
        each = [{"verdict": r.verdict, "seconds": r.seconds, "detail": r.detail} for r in results]
        print_json({"verdict": verdict, "passed": passed, "total": total, "tests": each})
    else:
        slowest = max(result.seconds for result in results)
        click.echo(f"{verdict}: {passed} of {total} tests passed, slowest {slowest:.3f} s")


def _describe_failure(number: int, test: "Test", result: "Result") -> str:
    from engrain.judge import StreamTest

    if isinstance(test, StreamTest):
        parts = {"Input": test.input, "Expected": test.output, "Got": result.output}
    else:
        parts = {"Test": test.code, "Expected": test.shows or ""}
    return f"\nTest {number}: {result.detail}\n{excerpts(parts)}".rstrip("\n")
