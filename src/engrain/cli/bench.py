"""`engrain bench`."""

import sys
from pathlib import Path
from typing import Any

import click

from engrain.cli.common import (
    budget_options,
    json_option,
    llm_options,
    print_json,
    quiet_option,
    unconfined_option,
)
from engrain.support.output.terminal import printable

ray_option = click.option(
    "--ray",
    metavar="ADDRESS",
    help="Spread the work over a Ray cluster: auto, HOST:PORT or ray://HOST:PORT.",
)


@click.command("bench")
@click.argument("dataset")
@click.option(
    "--out",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for results, replies and the report. What it holds is not done again.",
)
@click.option(
    "--strategy",
    "strategies",
    multiple=True,
    metavar="NAME",
    help="auto, paper or direct. Repeat it to compare several.  [default: auto]",
)
@click.option("-k", type=int, help="Attempts at each problem, for pass@1 to pass@K.  [default: 1]")
@click.option("--split", help="Which split, where the data set has several.")
@click.option("--slice", default=":", metavar="START:STOP", help="Problems by place, as in Python.")
@click.option(
    "--name", "names", multiple=True, help="Problems by name, or a pattern like '1575_*'."
)
@click.option("--valid-only", is_flag=True, help="Leave out problems marked as invalid.")
@click.option("--since", metavar="DATE", help="Only problems published on this day or later.")
@click.option("--until", metavar="DATE", help="Only those published on this day or earlier.")
@click.option(
    "--solutions",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Judge a results file of AlphaCodium, and call no LLM.",
)
@click.option(
    "--language", default="python", show_default=True, help="Or cpp, cpp17, java and so on."
)
@llm_options
@budget_options
@click.option("--workers", type=int, default=4, show_default=True, help="Attempts at a time.")
@click.option("--calls-per-minute", type=float, help="A rate limit for all attempts together.")
@click.option(
    "--retries",
    type=int,
    default=2,
    show_default=True,
    help="Further rounds for attempts that meet an outage.",
)
@ray_option
@unconfined_option
@quiet_option
@json_option
def bench_command(as_json: bool, **options: Any) -> None:
    """Measure strategies on a data set's hidden tests.

    DATASET is CodeContests, LiveCodeBench, APPS, LeetCodeDataset, HumanEval, MBPP or EvalPlus, as
    JSON Lines, Parquet, a saved Hugging Face data set or a name on the hub; or a folder of
    problems. Run the same command to carry on after a stop.

    \b
        engrain bench examples/contest.jsonl --out results --strategy auto --strategy direct
    """
    from engrain.bench import benchmark

    summary = benchmark(**options)
    if as_json:
        print_json(summary.to_json())
    if not as_json or not summary.finished:
        click.echo(printable(str(summary)), err=as_json)
    sys.exit(0 if summary.finished else 2)
