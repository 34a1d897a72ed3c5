"""`engrain jevman verify` and `watch`."""

from __future__ import annotations

from pathlib import Path

import click

from engrain.cli.common import json_option, models_option, print_json
from engrain.cli.jevman.common import endpoint_token_option, player_option, prepare, seed_option
from engrain.support.errors import UserError
from engrain.support.output.terminal import printable


@click.command("verify")
@click.argument("path", type=click.Path(path_type=Path))
@json_option
@click.pass_context
def verify_command(context: click.Context, path: Path, as_json: bool) -> None:
    """Check a recording or a submission folder by the benchmark's rules.

    \b
      engrain jevman verify submissions/mine
    """
    prepare()
    from engrain import jevman

    verdict = jevman.verify(path)
    if as_json:
        print_json({"ok": verdict.ok, "scores": verdict.scores, "problems": verdict.problems})
    else:
        for problem in verdict.problems:
            click.echo(printable(f"Refused: {problem}"))
        if count := len(verdict.scores):
            games = "1 game replays" if count == 1 else f"{count} games replay"
            verified = "Verified: " if verdict.ok else ""
            click.echo(
                f"{verified}{games}, with a mean score of {sum(verdict.scores) / count:,.0f}."
            )
    context.exit(0 if verdict.ok else 1)


@click.command("watch")
@click.argument(
    "recording", type=click.Path(exists=True, dir_okay=False, path_type=Path), required=False
)
@player_option
@seed_option
@click.option(
    "-o",
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="jevman.html",
    show_default=True,
    help="The page to write.",
)
@endpoint_token_option
@models_option
@json_option
def watch_command(
    recording: Path | None,
    player: str,
    seed: int,
    out: Path,
    token: str | None,
    models: Path,
    as_json: bool,
) -> None:
    """Write a page that replays a RECORDING, or else a new game.

    \b
      engrain jevman watch --player planner -o planner.html
      engrain jevman watch submissions/mine/game-01.json.gz
    """
    prepare()
    from engrain import jevman
    from engrain.support.files import write_atomically

    if recording and out.exists() and out.samefile(recording):
        raise UserError("The page would replace the recording: choose another --out.")
    try:
        if recording:
            game = jevman.read_recording(recording)
        else:
            [played] = jevman.play(player, 1, seed, models=models, token=token)
            game = jevman.Recording.of(played.recording)
        write_atomically(out, jevman.render_replay(game))
    except jevman.Refused as refusal:
        raise UserError(f"{recording} is not a game that can be replayed: {refusal}.") from None
    if as_json:
        print_json({"page": str(out), "score": game.final["score"]})
    else:
        click.echo(printable(f"Open {out} to watch a game of {game.final['score']:,} points."))
