"""`engrain jevman`: the group of its commands."""

import click

from engrain.cli.jevman.playing import play_command, serve_command
from engrain.cli.jevman.recordings import verify_command, watch_command
from engrain.cli.jevman.training import learn_command, train_command

_COMMANDS = play_command, serve_command, verify_command, watch_command, train_command, learn_command


@click.group("jevman", commands=_COMMANDS)
def jevman_command() -> None:
    """Play the Jevman (Pac-Man) benchmark.

    \b
      engrain jevman play --games 10
      engrain jevman watch --player planner
    """
