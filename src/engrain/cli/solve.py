"""`engrain solve`."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engrain.cli.common import (
    budget_options,
    json_option,
    llm_options,
    print_json,
    quiet_option,
    runs_option,
    unconfined_option,
)
from engrain.cli.judge import checker_options
from engrain.support.errors import UserError
from engrain.support.output.terminal import printable

if TYPE_CHECKING:
    from engrain.flow import Solution

_EXIT_STATUS = {"solved": 0, "unchecked": 0, "doubtful": 1, "unsolved": 1, "outage": 2}


@click.command("solve")
@click.argument("problem", type=click.Path(path_type=Path, allow_dash=True))
@click.option("--name", help="Which problem, in a file that holds many.")
@click.option("--tests", metavar="PATH", help="For FILE.py::FUNCTION, its tests.  [default: all]")
@click.option(
    "-o",
    "--output",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Save the program here. One that fails, or was never run, replaces no file.",
)
@click.option(
    "--strategy",
    type=click.Choice(["auto", "paper", "direct"]),
    default="auto",
    show_default=True,
    help="Spend by difficulty, follow the AlphaCodium paper, or ask once.",
)
@click.option(
    "--language",
    metavar="NAME",
    help="Such as python, cpp, cpp17 or java.  [default: by the suffix of --from or -o, else python]",
)
@click.option(
    "--from",
    "start_from",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Your own program: find the smallest input that it fails, and fix it.",
)
@checker_options
@llm_options
@budget_options
@runs_option
@unconfined_option
@quiet_option
@json_option
def solve_command(problem: Path, output: Path | None, as_json: bool, **options: Any) -> None:
    """Have an LLM write and test a program.

    PROBLEM is a statement with examples, a JSON problem, a folder, a Python stub, a LeetCode page,
    FILE.py::FUNCTION inside a project, or - for a statement on standard input.

    \b
        engrain solve examples/problems/lanterns.md -o lanterns.py
        engrain solve problem.md --from my_attempt.cpp
        engrain solve shop/pricing.py::total --tests tests
    """
    from engrain.flow import solve
    from engrain.judge import project_target
    from engrain.sandbox import known_suffixes, language_of
    from engrain.support.files import write_atomically

    start = options["start_from"]
    for given in filter(None, [problem, start, options["checker"], options["interactor"]]):
        if output and output.resolve() == given.resolve():
            raise UserError(f"The program would overwrite {given}: choose another -o.")
    if output and output.suffix and not options["language"]:
        if not (implied := language_of(output)):
            raise UserError(
                f"{output} is named for no language that Engrain writes: use {known_suffixes()}, "
                "or give --language."
            )
        if start and language_of(start) not in (None, implied):
            raise UserError(f"A fix of {start} is not {implied.title}: choose another -o.")
        options["language"] = implied.name
    solution = solve(problem, **options)
    result, shown = solution.code.encode(errors="replace"), solution.code
    if (target := project_target(problem)) and solution.code:
        result, shown = _as_saved(solution.code, target[0])
    if as_json:
        print_json(solution.to_json())
    else:
        click.echo(printable(shown) if sys.stdout.isatty() else shown, nl=False)
    fault, fix = str(solution.counter_example or ""), start and _difference(start, solution)
    for part in filter(None, [fault, fix, replace(solution, counter_example=None).summary()]):
        click.echo(printable(part), err=True)
    status = _EXIT_STATUS[solution.status]
    reason = "the problem is not solved" if status else "the program was never run"
    is_proven = not status and solution.evidence.level != "none"
    if output and not is_proven and output.is_file() and output.stat().st_size:
        click.echo(f"{output} is left as it was, since {reason}.", err=True)
    elif output and solution.code:
        write_atomically(output, result)
    sys.exit(status)


def _as_saved(code: str, module: Path) -> tuple[bytes, str]:
    """`code` in the encoding and line ends of `module`, and as a patch of it."""
    import difflib
    import tokenize

    with tokenize.open(module) as file:
        before, ending = file.read(), "\r\n" if file.newlines == "\r\n" else "\n"
    old, new = (re.findall(r".*\n|.+", text.replace("\n", ending)) for text in (before, code))
    lines = difflib.unified_diff(old, new, str(module), str(module))
    patch = "".join(s if s[-1] == "\n" else f"{s}\n\\ No newline at end of file\n" for s in lines)
    return code.replace("\n", ending).encode(file.encoding, "backslashreplace"), patch


def _difference(start: Path, solution: "Solution") -> str:
    from engrain.flow import changes
    from engrain.judge import read_text

    lines = changes(read_text(start), solution.code)
    if lines is None:
        return f"This is a new program, not a mended {start}."
    if not lines:
        found = (
            "No fix" if solution.counter_example or solution.status == "unsolved" else "No fault"
        )
        when = "" if solution.stopped == "finished" else " before the run stopped"
        return f"{found} was found{when}, so this is {start} as it was."
    return "\n".join([f"Changes to {start}:", *lines])
