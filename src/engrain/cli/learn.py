"""`engrain learn`."""

from pathlib import Path
from typing import Any

import click

from engrain.cli.common import (
    json_option,
    llm_options,
    models_option,
    print_json,
    unconfined_option,
)
from engrain.support.output.terminal import printable, table

_FILE = click.Path(dir_okay=False, path_type=Path)


@click.command()
@click.option("--task", metavar="NAME", help="The task to make.  [required]")
@click.option("--question", required=True, type=_FILE, help="A System One question: JSON or YAML.")
@click.option(
    "--data",
    required=True,
    type=click.Path(dir_okay=False, allow_dash=True, path_type=Path),
    help="The rows, of which few or none need a label.",
)
@click.option(
    "--teacher",
    metavar="T",
    help="`llm`, `rules`, a System One base URL, or your own program's file.  [required]",
)
@click.option(
    "--budget", type=int, metavar="N", help="The most rows to ask about.  [until the curve is flat]"
)
@click.option(
    "--label", metavar="COL", help="The column of your own labels.  [label, if there is one]"
)
@click.option("--features", default="", metavar="A,B", help="The input columns.  [all others]")
@llm_options
@click.option(
    "--rows-a-call", default=10, show_default=True, metavar="N", help="Rows in one call of `llm`."
)
@click.option("--workers", default=4, show_default=True, metavar="N", help="Calls at once.")
@click.option("--calls-per-minute", type=float, metavar="N", help="A rate limit for the LLM.")
@click.option(
    "--timeout",
    "timeout_seconds",
    default=60.0,
    metavar="SECONDS",
    help="How long to wait for a URL's answer.  [60]",
)
@click.option(
    "--tolerance",
    default=0.1,
    show_default=True,
    metavar="SHARE",
    help="Your labels that `rules` may miss.",
)
@click.option("--at-random", is_flag=True, help="Spend the budget on random rows, for comparison.")
@click.option(
    "--goal",
    default=0.9,
    show_default=True,
    metavar="SHARE",
    help="The agreement that is good enough.",
)
@click.option(
    "--overwrite",
    is_flag=True,
    help="Replace the task even with a student that is not good enough.",
)
@click.option("--report", "page", type=_FILE, help="Where to write the page.  [beside the answers]")
@click.option("--show-features", is_flag=True, help="Only list what a program would be given.")
@click.option("--pattern", "patterns", multiple=True, help="A template, like 'took {ms} ms'.")
@click.option(
    "--encoder", default="auto", metavar="NAME", help="As in `train`; `none` needs no download."
)
@click.option("--out-of-scope", metavar="OPTION", help="The answer when no other is sure enough.")
@click.option("--head", default="auto", metavar="NAME", help="The student's head, as in `train`.")
@click.option("--seed", default=0, type=click.IntRange(min=0), metavar="N")
@unconfined_option
@models_option
@json_option
def learn_command(
    question: Path, data: Path, features: str, show_features: bool, as_json: bool, **options: Any
) -> None:
    """Pay a slow teacher once, then decide for free.

    The teacher answers the question for the rows that teach most, and a classifier learns from it.
    `engrain serve` then answers the same question. Every paid answer is kept, so the same command
    goes on where it stopped. With a URL, --model names the model there, and the key is
    ENGRAIN_TEACHER_TOKEN.

    \b
    Example:
      engrain learn --task alerts --question examples/alerts/question.yaml \\
        --data examples/alerts/alerts.csv --teacher examples/alerts/rules.py
    """
    from engrain.learn import NothingLearnedError, distil, program_features

    columns = [name.strip() for name in features.split(",") if name.strip()]
    if show_features:
        reading = {name: options[name] for name in ("label", "patterns", "seed")}
        meanings = program_features(question, data, features=columns, **reading)
        if as_json:
            print_json(meanings)
        else:
            click.echo(table(["feature", "value"], meanings.items()))
        return
    for name in ("task", "teacher"):
        if options[name] is None:
            raise click.UsageError(f"Missing option '--{name}'.")
    try:
        report = distil(question, data, features=columns, **options)
    except NothingLearnedError as failure:
        if as_json:
            outcome = {"saved": False, "good_enough": False, "verdict": str(failure)}
            print_json({"task": options["task"], **outcome})
        click.ClickException(printable(str(failure))).show()
        raise SystemExit(1) from None
    if as_json:
        print_json(report.to_json())
    else:
        click.echo(str(report))
    if not report.saved:
        raise SystemExit(1)
