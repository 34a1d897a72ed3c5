"""`engrain jevman play` and `serve`."""

from __future__ import annotations

import math
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from engrain.cli.bench import ray_option
from engrain.cli.common import json_option, llm_options, models_option, print_json, take_llm_options
from engrain.cli.jevman.common import (
    FOLDER,
    endpoint_token_option,
    player_option,
    prepare,
    seed_option,
)
from engrain.cli.serve import address_options
from engrain.support.errors import UserError
from engrain.support.output.progress import aside, progress
from engrain.support.output.terminal import table

if TYPE_CHECKING:
    from engrain.jevman import ScoreSummary
    from engrain.jevman.players.llm import Cost, LLMPlayer
    from engrain.server import Settings

_STANDARD_GAMES, _REAL_TIME_GAMES, _REAL_TIME_AT_ONCE = 100, 24, 4


@click.command("play")
@player_option
@click.option(
    "--games", type=click.IntRange(min=1), help="[default: 100; 24 in real time; 1 for llm]"
)
@seed_option
@click.option(
    "--real-time", is_flag=True, help="Play over HTTP on the wall clock: 5 minutes a game."
)
@click.option(
    "--workers",
    type=click.IntRange(1, 256),
    help="Games at once.  [default: one a core, or 4 in real time]",
)
@click.option("--out", type=FOLDER, help="Keep the recordings in this new folder.")
@click.option("--submit", type=FOLDER, help="Write this new submission folder. Needs --real-time.")
@click.option("--name", help="The submission's name.")
@click.option("--by", help="Your GitHub handle, for the submission.")
@click.option(
    "--kind",
    type=click.Choice(["decision", "trained", "chat", "rules"]),
    help="The submission's kind. Anything trained or tuned on this game is `trained`.",
)
@click.option("--url", help="A page about the submission.")
@endpoint_token_option
@llm_options
@click.option(
    "--decisions",
    type=click.IntRange(min=1),
    help="Ask the LLM for this many, and let the greedy rule play on.  [default: all]",
)
@ray_option
@models_option
@json_option
def play_command(
    player: str,
    games: int | None,
    seed: int,
    real_time: bool,
    workers: int | None,
    out: Path | None,
    submit: Path | None,
    token: str | None,
    decisions: int | None,
    ray: str | None,
    models: Path,
    as_json: bool,
    **entry: str | None,
) -> None:
    """Play games and print the mean score.

    \b
      engrain jevman play --player planner --games 4
      engrain jevman play --player llm --decisions 10
      engrain jevman play --real-time --submit submissions/mine --name Mine --by octocat
    """
    prepare()
    from dataclasses import asdict, replace

    from engrain import jevman
    from engrain.jevman.arena.standard import with_progress

    llm = take_llm_options(entry)
    if submit and (out or not real_time):
        raise UserError("--submit needs --real-time, and takes the place of --out.")
    if not submit and any(entry.values()):
        raise UserError(
            "--name, --by, --kind and --url describe a submission: add --submit FOLDER."
        )
    if real_time and seed:
        raise UserError("--real-time takes its frame lengths from the clock: leave out --seed.")
    is_llm = player == jevman.LLM_PLAYER
    if not is_llm and (llm or decisions):
        raise UserError("--model, its options and --decisions are for the LLM: add --player llm.")
    if is_llm and (real_time or workers or ray):
        raise UserError(
            "The LLM plays standard games in turn: leave out --real-time, --workers and --ray."
        )
    if real_time and ray:
        raise UserError("--real-time plays on this machine's clock: leave out --ray.")
    games = games or (1 if is_llm else _REAL_TIME_GAMES if real_time else _STANDARD_GAMES)
    entrant = jevman.enter(submit, player, **entry) if submit else None
    if submit and games < _REAL_TIME_GAMES:
        aside(f"Upstream takes no submission of fewer than {_REAL_TIME_GAMES} games.")
    name, llm_player = jevman.public_name(player), None
    while_playing = click.get_current_context().with_resource(ExitStack())
    if is_llm:
        llm_player = _open_llm(while_playing, llm, decisions)
        played = jevman.play(llm_player, games, seed, name=name)
    elif real_time:
        url = player if jevman.is_url(player) else _serve_meanwhile(player, models)
        called, at_once = entry["name"] or name, workers or _REAL_TIME_AT_ONCE
        played = jevman.play_real_time(url, games, at_once=at_once, name=called, token=token)
        aside(f"Playing in real time: up to {math.ceil(games / at_once) * 5.5:g} minutes.")
    else:
        played = jevman.play(
            player, games, seed, models=models, token=token, workers=workers, ray=ray
        )
    if folder := submit or out:
        played = jevman.keep_games(played, folder, entrant)
    summary = jevman.summarise(with_progress("Playing", played, games))
    while_playing.close()
    cost = llm_player and llm_player.cost
    if cost and cost.decisions == decisions:
        aside(f"The benchmark's greedy rule played on after the LLM's {decisions:,} decisions.")
        name, summary = "llm and then greedy", replace(summary, median_ms=None, p99_ms=None)
    elif summary.failed_answers:
        aside(
            f"{summary.failed_answers:,} answers were late, failed or invalid, and the "
            "benchmark's greedy rule stood in for them."
        )
    if as_json:
        spent = {"llm": asdict(cost)} if cost else {}
        print_json({"player": name, "real_time": real_time} | asdict(summary) | spent)
    else:
        click.echo(_report(name, summary, jevman.PUBLISHED_SCORES))
        if cost:
            click.echo(_cost_in_words(cost))


def _open_llm(stack: ExitStack, options: dict[str, Any], decisions: int | None) -> LLMPlayer:
    from engrain.jevman.players.llm import LLMPlayer
    from engrain.llm import connect

    llm = stack.enter_context(connect(**options))
    if not decisions:
        aside("A game takes some hundreds of LLM calls. To make fewer, give --decisions N.")
    advance = stack.enter_context(progress("Asking the LLM", decisions, "decision"))
    return LLMPlayer(llm, decisions, advance)


def _cost_in_words(cost: Cost) -> str:
    return (
        f"The LLM took {cost.seconds_a_decision:,.3f} s and {cost.tokens_a_decision:,.0f} tokens a "
        f"decision. Tokens for all {cost.decisions:,}: {cost.usage}."
    )


def _server_settings(name: str, models: Path, **address: Any) -> Settings:
    from engrain import jevman
    from engrain.server import ServedPolicy, Settings

    if jevman.is_url(name):
        raise UserError("A URL is served already: give the name of a player or a task.")
    player = jevman.load_player(name, models)
    about = "Answers the Jevman benchmark."
    policy = ServedPolicy(jevman.public_name(name), player, about, player.takes_milliseconds)
    return Settings(models=None, policies=[policy], **address)


def _serve_meanwhile(player: str, models: Path) -> str:
    """Serve a player on loopback until the command ends. Returns its URL."""
    from engrain.server import running

    settings = _server_settings(player, models, port=0)
    return click.get_current_context().with_resource(running(settings))


def _report(player: str, summary: ScoreSummary, published: dict[str, int]) -> str:
    score = f"{summary.mean_score:,.0f}"
    if summary.standard_error is not None:
        score += f" ± {summary.standard_error:,.0f}"
    games = f"{summary.games} game{'s' * (summary.games != 1)}"
    scores = [
        (f"{player}, {games} here", score),
        *((who, f"{n:,}") for who, n in published.items()),
    ]
    lines = [
        table(["Player", "Mean score"], scores),
        "",
        f"A mean game lasted {summary.survived_seconds:.0f} s of 300, reached level "
        f"{summary.level:.1f} and ate {summary.ghosts_eaten:.1f} ghosts.",
        f"The greedy fallback made {summary.fallback_share:.1%} of the decisions.",
    ]
    if summary.median_ms is not None:
        lines.append(
            f"Decision time: median {summary.median_ms:.2f} ms, 99% under {summary.p99_ms:.2f} ms."
        )
    return "\n".join(lines)


@click.command("serve")
@player_option
@address_options
@models_option
def serve_command(player: str, models: Path, **address: Any) -> None:
    """Answer the benchmark over HTTP.

    \b
      engrain jevman serve --player planner --port 8400
    """
    prepare()
    from engrain.server import serve

    def announce(url: str) -> None:
        aside(f"The {player} player answers at {url}/v1/systemone (Ctrl+C stops)")

    serve(_server_settings(player, models, **address), announce)
