"""What the `jevman` commands share."""

from pathlib import Path

import click

from engrain.support.errors import require_extra

FOLDER = click.Path(file_okay=False, path_type=Path)

player_option = click.option(
    "--player",
    default="text",
    show_default=True,
    help="text, steady, planner, cloned, heuristic, greedy, random, llm, one of your tasks, a "
    "planner's .npz file, or a URL.",
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(min=0),
    default=0,
    show_default=True,
    help="The seed of the first game's frame lengths. Later games count up from it.",
)
endpoint_token_option = click.option(
    "--token",
    envvar="BENCH_ENDPOINT_TOKEN",
    show_envvar=True,
    help="The bearer token for a player that is a URL.",
)


def prepare() -> None:
    require_extra("jevman", "numba", "threadpoolctl")
    from engrain.jevman.game.jit import explaining_waits, prune_compiled_code

    prune_compiled_code()
    click.get_current_context().with_resource(explaining_waits())
