"""Playing a recording again from its frames and Pac-Man's moves, under the verifier's rules."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from engrain.jevman.arena.referee import decision_of, final_of, new_match, take_notes
from engrain.jevman.game import scheduler
from engrain.jevman.game.maze import DIRECTIONS
from engrain.jevman.game.questions import CLOSED, ESCAPE, JUNCTION, key_text
from engrain.jevman.game.scheduler import PACMAN_MOVED, REPLAYED, Note
from engrain.jevman.protocol.recording import Recording, Refused

_LONGEST_WAIT_SECONDS = 4.5


class Replay:
    """A recording's game. It raises Refused at the first thing that could not have happened."""

    def __init__(self, recording: Recording) -> None:
        self.match = new_match()
        self.decisions: list[list[Any]] = []
        """Every turn so far, the ghosts' too, as a recording lists them."""
        self.moves: list[Note] = []
        """Pac-Man's turns so far."""
        self._recording, self._frames = recording, np.array(recording.frames, float)
        self._clock = [0.0, *accumulate(recording.frames)]
        self._due: dict[int, list[tuple[str, str]]] = defaultdict(list)
        for frame, key, direction in recording.decisions:
            if key.startswith("pacman"):
                self._due[frame].append((key, direction))
        self._open = [CLOSED, CLOSED]
        self._opened_in = [0, 0]
        self._escape_answered = False

    def run(self, stops: Iterable[int] = ()) -> Iterator[int]:
        """Play to the end, pausing before each frame in `stops` and whenever the questions change."""
        count, frame = len(self._frames), 0
        for stop in sorted({min(stop, count) for stop in (*stops, *self._due, count)}):
            while frame < stop:
                if scheduler.is_over(self.match):
                    raise Refused(f"frame {frame} comes after the game is over")
                self._watch_questions(frame)
                yield frame
                self._play(frame, stop)
                frame = int(self.match.frame)
        if not scheduler.is_over(self.match):
            raise Refused("the recording ends before the game does")
        if self._due:
            raise Refused(f"the move in frame {min(self._due)} is outside the game")
        final = final_of(self.match)
        if any(self._recording.final.get(name) != value for name, value in final.items()):
            raise Refused(f"`final` differs from the replay, which gives {final}")

    def _watch_questions(self, frame: int) -> None:
        for kind, key in enumerate(scheduler.open_keys(self.match)[:2]):
            if key != self._open[kind]:
                self._open[kind], self._opened_in[kind] = key, frame
                self._escape_answered &= kind != ESCAPE

    def _play(self, frame: int, stop: int) -> None:
        due = self._due.pop(frame, [])
        for key, direction in due:
            self._hold(frame, key, direction)
        scheduler.play_until_changed(self.match, self._frames, frame + 1 if due else stop)
        notes = take_notes(self.match)
        self.decisions += map(decision_of, notes)
        moves = [note for note in notes if note.what == PACMAN_MOVED]
        self.moves += moves
        if len(moves) < len(due):
            keys = " or ".join(key for key, _ in due)
            raise Refused(f"frame {frame}: the move for {keys} is not an option, or is never used")

    def _hold(self, frame: int, key: str, direction: str) -> None:
        kind = ESCAPE if key.startswith("pacman~") else JUNCTION
        move, opened_in = f"frame {frame}: the move for {key[:80]}", self._opened_in[kind]
        if self._open[kind] == CLOSED or key != key_text(self._open[kind]) or opened_in == frame:
            raise Refused(f"{move} answers a question that was not open in an earlier frame")
        if self._clock[frame] - self._clock[opened_in] > _LONGEST_WAIT_SECONDS:
            raise Refused(f"{move} comes over {_LONGEST_WAIT_SECONDS} s after its question")
        if kind == ESCAPE and self._escape_answered:
            raise Refused(f"{move} is a second answer to one escape question")
        self._escape_answered |= kind == ESCAPE
        slot = self.match.slots[kind]
        slot.stage, slot.choice = REPLAYED, DIRECTIONS.index(direction)
        slot.question.key = self._open[kind]
