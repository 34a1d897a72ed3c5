"""`engrain jevman train` and `learn`."""

from __future__ import annotations

import math
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engrain.cli.common import (
    Command,
    json_option,
    llm_options,
    models_option,
    print_json,
    runs_option,
    take_llm_options,
    unconfined_option,
)
from engrain.cli.jevman.common import prepare
from engrain.support.errors import UserError
from engrain.support.output.terminal import printable, table

if TYPE_CHECKING:
    from engrain.jevman.training.learn import Learned

_MOST_PROGRAM_BYTES = 100_000
_SEED = click.IntRange(0, 10**6)
_STAGES = {
    "start": "The program at the start",
    "written": "The LLM's best program",
    "tuned": "With its constants tuned",
    "clone": "The classifier cloned from that",
}


def _effort_option(meaning: str) -> Callable[[Command], Command]:
    def refuse_nan(context: object, option: object, effort: float) -> float:
        if math.isnan(effort):  # It passes any range.
            raise UserError("Give --effort a number above 0.")
        return effort

    kind = click.FloatRange(0, 100, min_open=True)
    return click.option(
        "--effort", type=kind, default=1.0, show_default=True, callback=refuse_nan, help=meaning
    )


@click.command("train")
@click.argument(
    "player", type=click.Choice(["cloned", "text", "steady", "planner"]), default="cloned"
)
@click.option("--task", help="The name to save it under.  [default: my_PLAYER]")
@_effort_option("The amount of play, as a multiple of what the shipped player had.")
@click.option("--seed", type=_SEED, default=0, show_default=True)
@models_option
@json_option
def train_command(
    player: str, task: str | None, effort: float, seed: int, models: Path, as_json: bool
) -> None:
    """Train a player as the shipped one was trained.

    `cloned` is the published recipe, and takes seconds. The others are trained on game score, take
    minutes, and carry on from where they were if stopped.

    \b
      engrain jevman train
      engrain jevman play --player my_cloned
    """
    prepare()
    from engrain.jevman.training.train import train_player

    trained = train_player(player, task or f"my_{player}", models, effort=effort, seed=seed)
    if as_json:
        print_json({"player": trained.player} | trained.figures | {"notices": trained.notices})
    else:
        click.echo(printable(trained.account))
        click.echo(printable(f"Try it: engrain jevman play --player {trained.player}"))


@click.command("learn")
@click.option("--task", default="learned", show_default=True, help="The name to save it under.")
@click.option(
    "--start",
    metavar="PROGRAM",
    help="Start from a Python file that defines score(option), or from `heuristic`, the published "
    "teacher.  [default: what the LLM writes, or heuristic with --no-llm]",
)
@click.option("--no-llm", is_flag=True, help="Only tune the program's constants, and clone it.")
@llm_options
@click.option(
    "--rounds",
    type=click.IntRange(0, 1000),
    default=6,
    show_default=True,
    help="The LLM's tries at a better program.",
)
@_effort_option("The amount of tuning and cloning, as a multiple of the usual.")
@click.option("--seed", type=_SEED, default=0, show_default=True, help="Another gives another run.")
@runs_option
@unconfined_option
@models_option
@json_option
def learn_command(
    task: str,
    start: str | None,
    no_llm: bool,
    models: Path,
    as_json: bool,
    **settings: Any,
) -> None:
    """Improve a scoring program by playing it, and clone it into a classifier.

    An LLM writes the program, and rewrites it from its scores and its last decisions before each
    death. Then its constants are tuned. A rerun pays for no reply twice.

    \b
      engrain jevman learn --no-llm
      engrain jevman learn --model MODEL --start heuristic
      engrain jevman play --player learned
    """
    prepare()
    from engrain import learn, llm
    from engrain.jevman.training.learn import TEACHER, learn_player

    if (options := take_llm_options(settings)) and no_llm:
        raise UserError(
            "--no-llm has no use for --model or its options: leave out one or the other."
        )
    if start == "heuristic" or (no_llm and start is None):
        start = str(TEACHER)
    code = None if start is None else _read_program(Path(start))
    folder = _folder_for(task, models)
    try:
        with nullcontext() if no_llm else llm.connect(**options) as writer:
            learned = learn_player(folder, code, writer, **settings)
    except learn.NothingLearnedError as failure:
        raise click.ClickException(printable(str(failure))) from None
    if as_json:
        print_json(learned.to_json())
    else:
        click.echo(_report(learned, models))


def _folder_for(task: str, models: Path) -> Path:
    """Where a player will be saved. Whatever would stop that is refused before the work."""
    from engrain import classifier
    from engrain.jevman.players.registry import KIND_OF_PLAYER, LLM_PLAYER, WEIGHTS_SUFFIX

    if task in (*KIND_OF_PLAYER, LLM_PLAYER) or task.endswith(WEIGHTS_SUFFIX):
        raise UserError(f"`--player {task}` would not play it: choose another --task.")
    folder = classifier.task_folder(task, models)
    classifier.check_writable(folder)
    models.mkdir(parents=True, exist_ok=True)
    return folder


def _read_program(path: Path) -> str:
    from engrain.support.text import decode

    if not path.is_file():
        raise UserError(f"There is no file {path}: give --start a Python file, or `heuristic`.")
    if path.stat().st_size > _MOST_PROGRAM_BYTES:
        raise UserError(f"{path} is over {_MOST_PROGRAM_BYTES:,} bytes: give a shorter program.")
    return decode(path.read_bytes(), str(path))


def _report(learned: Learned, models: Path) -> str:
    import shlex

    run = learned.improvement
    rows = [(_STAGES[name], str(score or "failed")) for name, score in learned.stages.items()]
    cost = f", {run.calls} LLM calls and {run.tokens:,} tokens" if run.calls else ""
    where = [] if models == Path("models") else ["--models", str(models)]
    lines = [
        f"The program is {learned.program}. It took {run.seconds:.0f} s, {run.games:,} games{cost}.",
        f"The clone took {learned.cloning_seconds:.0f} s, and makes the same choice in "
        f"{learned.agreement:.2%} of its decisions.",
        f"Try it: {shlex.join(['engrain', 'jevman', 'play', '--player', learned.player, *where])}",
    ]
    scores = table([f"In {len(run.fresh_seeds)} fresh games", "Mean score"], rows)
    return "\n".join([scores, "", *map(printable, lines)])
