"""Standard games: simulated frame lengths, and every answer usable in the next frame."""

import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from engrain.jevman.arena.referee import GameResult, Referee
from engrain.jevman.game.jit import Array
from engrain.jevman.protocol.encode import Json
from engrain.jevman.protocol.recording import MOST_LATENCY_MS
from engrain.support.output.progress import progress

T = TypeVar("T")
Responder = Callable[[Json], Json]
"""A request's body in, the reply's body out."""

FRAME_RANGES_MS = ((16.0, 17.0), (16.0, 18.0), (16.5, 18.0))
_FRAMES = 24_000  # More than 300 s and all its pauses can take.


@dataclass(frozen=True)
class Played:
    result: GameResult
    recording: Json
    answer_ms: list[float]
    """How long each request took to answer."""


def frame_lengths(seed: int) -> Array:
    """The seconds that each frame of a game lasts. Seeds take the three ranges in turn."""
    low, high = FRAME_RANGES_MS[seed % len(FRAME_RANGES_MS)]
    lengths: Array = np.floor(np.random.default_rng(seed).uniform(low, high, _FRAMES) * 10 + 0.5)
    return lengths / 10_000


def play_game(endpoint: Responder, seed: int, name: str = "player") -> Played:
    frames, referee, answer_ms = frame_lengths(seed), Referee(name), []
    while call := referee.skip_to_call(frames):
        started = time.perf_counter()
        reply = endpoint(call.request)
        answer_ms.append((time.perf_counter() - started) * 1000)
        referee.advance(frames[referee.match.frame % _FRAMES])
        if not referee.is_over:
            referee.reply(call, reply, min(round(answer_ms[-1]), MOST_LATENCY_MS))
    recording = referee.recording(np.resize(frames, referee.match.frame).tolist())
    return Played(referee.result(), recording, answer_ms)


def compile_arena() -> None:
    """Have all of the arena compiled or loaded, by playing a game in which no answer is valid."""
    play_game(lambda request: {"answers": {}}, seed=0)


def with_progress(description: str, games: Iterable[T], count: int) -> Iterator[T]:
    with progress(description, count, "game") as advance:
        for game in games:
            yield game
            advance(1)
