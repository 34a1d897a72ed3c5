"""`engrain stress`."""

import sys
from pathlib import Path
from typing import Any

import click

from engrain.cli.common import EXISTING_FILE, json_option, print_json, unconfined_option
from engrain.support.output.terminal import printable


@click.command("stress")
@click.argument("program", type=EXISTING_FILE)
@click.option(
    "--generator",
    type=EXISTING_FILE,
    help="Python with generate(size), or a program that prints an input.",
)
@click.option("--reference", type=EXISTING_FILE, help="A program that is right, however slow.")
@click.option("--validator", type=EXISTING_FILE, help="Python with validate(input_text).")
@click.option(
    "--checker", type=EXISTING_FILE, help="A program that says whether an answer is right."
)
@click.option(
    "--problem",
    type=click.Path(exists=True, path_type=Path),
    help="Take the limits from this problem. A run's folder gives its tools too.",
)
@click.option("--language", metavar="NAME", help="Such as cpp17.  [default: by each suffix]")
@click.option("--inputs", type=int, default=1000, show_default=True, help="How many to try.")
@unconfined_option
@json_option
def stress_command(program: Path, as_json: bool, **options: Any) -> None:
    """Find the smallest input that a program fails, with no LLM.

    \b
        engrain stress mine.cpp --generator gen.py --reference brute.py
        engrain stress mine.py --problem runs/20270104-153324-stamps
    """
    from engrain.flow.stress.manual import stress_test

    result = stress_test(program, **options)
    if as_json:
        print_json(result.to_json())
    else:
        click.echo(printable(str(result)))
    sys.exit(1 if result.counter_example else 0)
