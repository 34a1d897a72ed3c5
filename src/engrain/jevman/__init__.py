"""Jevman, the Pac-Man benchmark: an exact arena, players, and recordings. Needs Numba.

The trainers and `players.llm` are imported by their own names, so that a server need not load a
trainer or an LLM client.
"""

from engrain.jevman.arena.html import render_replay
from engrain.jevman.arena.referee import GameResult
from engrain.jevman.arena.standard import Played, play_game
from engrain.jevman.arena.verify import Verification, verify
from engrain.jevman.play import (
    PUBLISHED_SCORES,
    ScoreSummary,
    play,
    play_real_time,
    public_name,
    summarise,
)
from engrain.jevman.players.registry import LLM_PLAYER, Player, as_endpoint, is_url, load_player
from engrain.jevman.protocol.recording import Entrant, Recording, Refused, read_recording
from engrain.jevman.submission import enter, keep_games
from engrain.jevman.training.vector_env import Turn, VectorEnv, offered_in, practice_scores

__all__ = [
    "LLM_PLAYER",
    "PUBLISHED_SCORES",
    "Entrant",
    "GameResult",
    "Played",
    "Player",
    "Recording",
    "Refused",
    "ScoreSummary",
    "Turn",
    "VectorEnv",
    "Verification",
    "as_endpoint",
    "enter",
    "is_url",
    "keep_games",
    "load_player",
    "offered_in",
    "play",
    "play_game",
    "play_real_time",
    "practice_scores",
    "public_name",
    "read_recording",
    "render_replay",
    "summarise",
    "verify",
]
