"""A run: many games of one player, on every core, and their figures."""

import math
import statistics
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Event
from urllib.parse import urlsplit

import numpy as np

from engrain import decision
from engrain.jevman.arena.realtime import HttpEndpoint, play_in_real_time, warm_up
from engrain.jevman.arena.standard import Played, Responder, compile_arena, play_game
from engrain.jevman.players.registry import KIND_OF_PLAYER, Player, as_endpoint, is_url, load_player
from engrain.jevman.protocol.encode import Json
from engrain.support.errors import UserError
from engrain.support.parallel import parallel_map, usable_cores

PUBLISHED_SCORES = {
    "Jeffy, as its author reports": 8035,
    "The best model in upstream's runs": 3597,
}
_PATIENCE_SECONDS = 120  # The clock stands still for an endpoint in a standard game.


@dataclass(frozen=True)
class ScoreSummary:
    """A run's figures. All but `scores` and the times are means over its games."""

    games: int
    mean_score: float
    standard_error: float | None
    """None for a single game."""
    survived_seconds: float
    level: float
    ghosts_eaten: float
    fallback_share: float
    """Of decisions, those that the benchmark's greedy rule made in the player's place."""
    failed_answers: int
    """Fallbacks that were the player's fault, in the whole run: errors, delays, invalid answers."""
    median_ms: float | None
    p99_ms: float | None
    """The time to answer a request. None if none was answered."""
    scores: list[int]


def play(
    player: str | decision.Policy = "text",
    games: int = 100,
    seed: int = 0,
    *,
    models: Path | None = None,
    token: str | None = None,
    workers: int | None = None,
    ray: str | None = None,
    name: str | None = None,
) -> Iterator[Played]:
    """Play the standard games with seeds from `seed` up, and yield them in order.

    `player` is a name, a URL or a policy. A policy plays in this process unless `workers` says
    otherwise, in which case it must pickle. With `ray`, the games go to the Ray cluster at that
    address. The recordings call the player `name`.
    """
    name = name or (public_name(player) if isinstance(player, str) else type(player).__name__)
    if not isinstance(player, str):
        workers = workers or (None if ray else 1)
    elif is_url(player):
        warm_up(player, token)
    else:
        loaded = load_player(player, models)  # Compiles once for all the workers, or refuses.
        if ray and player not in KIND_OF_PLAYER:  # The cluster may not have this disk.
            player = loaded
    if not ray:
        compile_arena()
        workers = min(workers or usable_cores(), games)
    one_game = partial(_play_one, player, name, models, token)
    yield from parallel_map(one_game, range(seed, seed + games), workers, ray=ray)


def _play_one(
    player: str | decision.Policy, name: str, models: Path | None, token: str | None, seed: int
) -> Played:
    endpoint: Responder
    if not isinstance(player, str):
        endpoint = as_endpoint(player, may_refuse=not isinstance(player, Player))
    elif is_url(player):
        endpoint = HttpEndpoint(player, token, _PATIENCE_SECONDS, retries=2)
    else:
        endpoint = as_endpoint(load_player(player, models, seed))
    return play_game(endpoint, seed, name)


def play_real_time(
    url: str, games: int, *, at_once: int = 4, name: str | None = None, token: str | None = None
) -> Iterator[Played]:
    """Play on the wall clock against an endpoint, and yield the games in order."""
    warm_up(url, token)
    compile_arena()
    one_game, stop = partial(play_in_real_time, url, token, name or public_name(url)), Event()
    try:
        yield from parallel_map(one_game, [stop] * games, at_once, threads=True)
    finally:
        stop.set()


def public_name(player: str) -> str:
    """A name for recordings, which get published: no URL's secrets, and no path."""
    if not is_url(player):
        return Path(player).name
    try:
        return urlsplit(player).hostname or "endpoint"
    except ValueError:
        raise UserError(f"{player!r} is not a URL such as http://127.0.0.1:8400.") from None


def summarise(games: Iterable[Played]) -> ScoreSummary:
    results, times, failed = [], [], 0
    for game in games:
        results.append(game.result)
        times += game.answer_ms
        failed += sum(_is_failure(event) for _, event in game.recording["events"])
    scores = [result.score for result in results]
    median_ms, p99_ms = np.percentile(times, [50, 99]).tolist() if times else (None, None)
    decisions = sum(result.decisions for result in results)
    return ScoreSummary(
        games=len(scores),
        mean_score=statistics.fmean(scores),
        standard_error=statistics.stdev(scores) / math.sqrt(len(scores)) if scores[1:] else None,
        survived_seconds=statistics.fmean(result.survived_seconds for result in results),
        level=statistics.fmean(result.level for result in results),
        ghosts_eaten=statistics.fmean(result.ghosts_eaten for result in results),
        fallback_share=sum(result.fallbacks for result in results) / max(decisions, 1),
        failed_answers=failed,
        median_ms=median_ms,
        p99_ms=p99_ms,
        scores=scores,
    )


def _is_failure(event: Json) -> bool:
    reason = event["decision"].get("reason") if event["type"] == "decision" else None
    return reason not in (None, "fruit changed")
