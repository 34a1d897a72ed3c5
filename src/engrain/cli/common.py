"""Options and output that several commands share."""

import json
from collections.abc import Callable
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON only.")

models_option = click.option(
    "--models",
    type=click.Path(file_okay=False, path_type=Path),
    envvar="ENGRAIN_MODELS",
    default="models",
    show_default=True,
    show_envvar=True,
    help="The folder of classifiers, with a subfolder for each task.",
)

runs_option = click.option(
    "--runs",
    type=click.Path(file_okay=False, path_type=Path),
    default="runs",
    envvar="ENGRAIN_RUNS",
    show_default=True,
    show_envvar=True,
    help="Where to leave the run's folder.",
)

unconfined_option = click.option(
    "--unconfined",
    is_flag=True,
    help="Run programs with all your rights, where the kernel cannot confine them.",
)


quiet_option = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")


def together(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    """Several options as one decorator."""
    return lambda command: reduce(lambda inner, option: option(inner), reversed(options), command)


llm_options = together(
    click.option("--model", help="The LLM.  [default: ENGRAIN_MODEL, else the embedded one]"),
    click.option("--base-url", help="An OpenAI-compatible server. Its key is ENGRAIN_API_KEY."),
)

budget_options = together(
    click.option(
        "--max-calls",
        type=int,
        default=40,
        show_default=True,
        help="LLM calls to solve a problem in.",
    ),
    click.option("--max-tokens", type=int, help="Tokens likewise, prompts included."),
    click.option("--max-seconds", type=float, help="Time likewise."),
)


def print_json(value: object) -> None:
    """Print `value` as one line of JSON."""
    click.echo(json.dumps(value, allow_nan=False))
