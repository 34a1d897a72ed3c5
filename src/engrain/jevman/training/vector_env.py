"""A vector environment: many standard games at once, with their questions as numbers and no text."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Annotated, Any

import numpy as np

from engrain.jevman.arena.standard import frame_lengths
from engrain.jevman.game import scheduler
from engrain.jevman.game.jit import Array, compiled, inner, records
from engrain.jevman.game.questions import MazeQuestion
from engrain.jevman.game.rules import fruit_of
from engrain.jevman.game.scheduler import (
    SENT,
    UNSENT,
    Match,
)

BatchPolicy = Callable[[Any], Array]
"""A record array of `Turn` in; the index of an option for each out."""


@dataclass(slots=True)
class Turn:
    """A game's next question, and what has happened since its last."""

    game: int
    """The game's place among the seeds."""
    question: MazeQuestion
    hunting: bool
    fruit: int
    """The index of the level's fruit."""
    points: int
    seconds: float
    lives_lost: int
    final_score: int
    """The score of a game that has just ended and begun anew, else -1."""
    delay: int
    """The frames that an answer takes to arrive: 1 in a standard game."""
    choices: Annotated[list[int], 2]
    """Answers on their way, by kind of question."""
    due: Annotated[list[int], 2]
    """The frame in which each arrives."""


class VectorEnv:
    """Games that each wait on one question. `turns` is a record array of `Turn`."""

    def __init__(self, seeds: Sequence[int], delays: Array | int = 1) -> None:
        self.matches = records(Match, len(seeds))
        self.turns: Any = np.rec.array(records(Turn, len(seeds)))
        self.turns["game"], self.turns["delay"] = np.arange(len(seeds)), delays
        distinct, self._rows = np.unique(seeds, return_inverse=True)
        self._frames = np.stack([frame_lengths(seed) for seed in distinct.tolist()])
        self._rounds = np.zeros(len(seeds), np.int64)
        self._advance(np.zeros(len(seeds), np.int64))

    def step(self, options: Array) -> None:
        """Answer each game's question with the index of an option, and play on to its next."""
        counts = self.turns["question"]["count"]
        fits = options.shape == counts.shape and options.dtype.kind in "iu"
        if not fits or ((options < 0) | (options >= counts)).any():  # Compiled code would not ask.
            raise ValueError("Give each game the index of an option that it was offered.")
        self._advance(options.astype(np.int64))

    def retire(self) -> Array:
        """Take the games that have just ended out of `turns`, and return their last turns."""
        turns = np.asarray(self.turns)
        ended = turns["final_score"] >= 0
        if ended.any():
            self.turns = turns[~ended].view(np.recarray)
        last: Array = turns[ended]
        return last

    def _advance(self, options: Array) -> None:
        turns = np.asarray(self.turns)
        _step_games(self.matches, turns, self._frames, self._rows, self._rounds, options)


def offered_in(turns: Any) -> Array:
    """[game, place]: whether the question has an option in that place."""
    mask: Array = np.arange(4) < turns["question"]["count"][:, None]
    return mask


def practice_scores(
    choose: BatchPolicy,
    seeds: Sequence[int],
    delay_frames: int = 1,
    on_death: Callable[[int], None] = lambda game: None,
) -> Array:
    """The score of each seed's game, where `choose` picks an option for each `Turn`.

    It is shown only the games that are still going.
    """
    env, scores = VectorEnv(seeds, delay_frames), np.zeros(len(seeds), np.int64)
    while len(env.turns):
        env.step(choose(env.turns))
        turns = np.asarray(env.turns)
        for game in turns["game"][turns["lives_lost"] > 0].tolist():
            on_death(game)
        ended = env.retire()
        scores[ended["game"]] = ended["final_score"]
    return scores


@compiled
def _step_games(
    matches: list[Match], turns: Array, frames: Array, rows: Array, rounds: Array, options: Array
) -> None:
    for index, turn in enumerate(turns):
        match = matches[turn.game]
        game = match.game
        score, played, lives = game.score, match.played, game.lives
        # A game that begins anew skips into its frames, so as not to repeat itself.
        lengths = frames[rows[turn.game], rounds[turn.game] * 7 % (frames.shape[1] // 2) :]
        goes_on = lives > 0 and _play_on(match, turn, options[index], lengths)
        turn.points, turn.seconds = game.score - score, match.played - played
        turn.lives_lost, turn.final_score = lives - game.lives, -1 if goes_on else game.score
        if not goes_on:
            rounds[turn.game] += match.frame > 0
            scheduler.start(match, 1)
            scheduler.play_until_asked(match, lengths)
        kind = scheduler.first_slot(match)
        kind = kind if match.slots[kind].stage == UNSENT else 1 - kind
        turn.question = match.slots[kind].question
        turn.hunting, turn.fruit = game.fright_left > 0, fruit_of(game.level)


@inner
def _play_on(match: Match, turn: Turn, option: int, frames: Array) -> bool:
    """Says whether there is another question."""
    kind = turn.question.kind
    turn.choices[kind] = turn.question.options[option].direction
    match.slots[kind].stage, turn.due[kind] = SENT, match.frame + turn.delay
    if match.slots[1 - kind].stage == UNSENT:  # The same request has a second question.
        return True
    while True:
        scheduler.advance(match, frames[match.frame % len(frames)])
        for kind in range(2):
            if match.slots[kind].stage == SENT and turn.due[kind] <= match.frame:
                scheduler.deliver(match, kind, turn.choices[kind])
        in_flight = match.slots[0].stage == SENT or match.slots[1].stage == SENT
        if scheduler.is_over(match) or not in_flight:
            return scheduler.play_until_asked(match, frames)
        if scheduler.refresh(match):
            return True
