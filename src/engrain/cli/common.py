"""Options and output that several commands share."""

import json
from collections.abc import Callable, Sequence
from functools import reduce
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

EXISTING_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)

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


def _parse_fields(_context: object, _option: object, given: Sequence[str]) -> dict[str, object]:
    """A value is JSON where it reads as that, and else a text."""
    fields: dict[str, object] = {}
    for name, equals, text in (each.partition("=") for each in given):
        if not (name and equals):
            raise click.BadParameter("write it as NAME=VALUE, such as top_p=0.9.")
        try:
            fields[name] = json.loads(text)
        except ValueError:
            if text.startswith(("{", "[")):
                raise click.BadParameter(f"{text} is not valid JSON: check its quotes.") from None
            fields[name] = text
    return fields


def take_llm_options(options: dict[str, Any]) -> dict[str, Any]:
    """Remove what `llm_options` put into `options`, and give those that are set."""
    names = ("model", "base_url", "reasoning", "max_reply_tokens", "fields", "price", "max_silence")
    return {name: value for name in names if (value := options.pop(name)) not in (None, {})}


llm_options = together(
    click.option("--model", help="The LLM.  [default: ENGRAIN_MODEL, else the embedded one]"),
    click.option("--base-url", help="An OpenAI-compatible server. Its key is ENGRAIN_API_KEY."),
    click.option(
        "--reasoning",
        type=click.Choice(["none", "low", "medium", "high"]),
        help="How hard the LLM thinks first.  [default: the model's own]",
    ),
    click.option("--max-reply-tokens", type=int, help="A cap on each reply, reasoning included."),
    click.option(
        "--field",
        "fields",
        multiple=True,
        metavar="NAME=JSON",
        callback=_parse_fields,
        help="A further field of each request. Repeat it for more.",
    ),
    click.option(
        "--price",
        metavar="IN,OUT",
        help="What a million tokens cost: one number, IN,OUT or IN,OUT,CACHED.",
    ),
    click.option(
        "--max-silence",
        type=float,
        metavar="SECONDS",
        help="How long the server may send nothing.  [default: 600]",
    ),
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
