"""A recording as one self-contained page that plays it back."""

from collections import defaultdict
from itertools import accumulate
from typing import Any

import numpy as np

from engrain.jevman.arena.referee import game_result
from engrain.jevman.arena.replay import Replay
from engrain.jevman.game import scheduler
from engrain.jevman.game.jit import snapshot
from engrain.jevman.game.maze import FRUIT_TILE, LAYOUT, PELLETS, PLACES
from engrain.jevman.game.questions import CLOSED, ESCAPE, MazeQuestion, key_text
from engrain.jevman.game.rules import FRUITS, GHOST_STATES, STATUSES, GameState, fruit_of, position
from engrain.jevman.game.scheduler import Match
from engrain.jevman.protocol.encode import Json, write_closing, write_question
from engrain.jevman.protocol.recording import Recording
from engrain.support.output.page import render_page

_FRAMES_A_SAMPLE = 3  # The page draws what lies between.


def render_replay(recording: Recording) -> str:
    """The page's HTML. The text of each question is written afresh from the game as it stood."""
    replay, clock = Replay(recording), [0.0, *accumulate(recording.frames)]
    samples, meals, questions = [], [], _Questions(recording)
    pellets = PELLETS
    for frame in replay.run(stops=range(0, len(clock), _FRAMES_A_SAMPLE)):
        game = snapshot(GameState, replay.match.game)
        samples.append(_sample(clock[frame], game))
        for tile in np.flatnonzero(pellets > game.pellets):
            meals.append([game.level, *PLACES[tile], samples[-1][0]])
        pellets = np.array(game.pellets)
        questions.update(replay.match, game, frame)
    samples.append(_sample(clock[-1], snapshot(GameState, replay.match.game)))
    data = {
        "maze": LAYOUT,
        "fruitPlace": PLACES[FRUIT_TILE],
        "fruits": FRUITS,
        "statuses": STATUSES,
        "ghostStates": GHOST_STATES,
        "samples": samples,
        "meals": meals,
        "questions": questions.answered(clock),
    }
    result = game_result(replay.match, recording.events)
    player = str(recording.model or "A player")[:80]
    return render_page("engrain.jevman", "replay.html", player=player, result=result, data=data)


def _sample(seconds: float, game: GameState) -> list[Any]:
    """In the order in which replay.js unpacks it."""
    actors = [
        [*(round(float(axis), 2) for axis in position(actor)), actor.direction, actor.state]
        for actor in (game.pacman, *game.ghosts)
    ]
    fruit = fruit_of(game.level) if game.fruit_left else -1
    figures = [game.status, game.score, game.level, game.lives, round(game.fright_left, 1), fruit]
    return [round(seconds, 3), *figures, actors]


class _Questions:
    """Every question that opened, matched with the decisions in the recording's events."""

    def __init__(self, recording: Recording) -> None:
        self._asked: list[Json] = []
        self._open: dict[int, Json] = {}
        self._last_frame = len(recording.frames)
        self._decisions: dict[str, list[tuple[int, Json]]] = defaultdict(list)
        for frame, event in recording.events:
            if event["type"] == "decision" and isinstance(decision := event.get("decision"), dict):
                self._decisions[str(decision.get("key"))].append((frame, decision))
        for frame, key, direction in recording.decisions:  # Events are optional; moves are not.
            self._decisions[key].append((frame, {"taken": direction}))

    def update(self, match: Match, game: GameState, frame: int) -> None:
        *keys, has_fruit = scheduler.open_keys(match)
        for kind, key in enumerate(keys):
            if asked := self._open.get(kind):
                if (asked["key"], asked["fruit"]) == (key_text(key), has_fruit):
                    continue
                self._open.pop(kind)["until"] = frame
            if key != CLOSED:
                scheduler.pose_afresh(match, kind)
                question = snapshot(MazeQuestion, match.slots[kind].fresh)
                span = {"from": frame, "until": self._last_frame}
                self._open[kind] = _shown(game, question) | span
                self._asked.append(self._open[kind])

    def answered(self, clock: list[float]) -> list[Json]:
        for asked in self._asked:
            for frame, decision in self._decisions[asked["key"]]:
                is_move = "taken" in decision
                if asked["from"] < frame <= asked["until"] - is_move:
                    _note_decision(asked, decision)
            asked |= {end: round(clock[asked[end]], 3) for end in ("from", "until")}
        return self._asked


def _shown(game: GameState, question: MazeQuestion) -> Json:
    return {
        "key": key_text(question.key),
        "fruit": question.has_fruit,
        "escape": question.kind == ESCAPE,
        "place": PLACES[question.tile],
        "text": write_closing(question.kind, question.tile, question.heading, question.threats),
        "options": list(write_question(game, question, question.fruit_route)["criteria"].items()),
        "odds": {},
        "choice": None,
        "fallback": None,
    }


def _note_decision(asked: Json, decision: Json) -> None:
    if "taken" in decision:
        asked["choice"] = asked["choice"] or decision["taken"]
        return
    asked["choice"] = str(decision.get("choice"))
    if decision.get("source") == "fallback":
        asked["fallback"] = str(decision.get("reason"))
    if isinstance(given := decision.get("probabilities"), dict):
        usable = {way: p for way, p in given.items() if type(p) in (int, float) and 0 <= p <= 1}
        asked["odds"] |= {way: round(p, 3) for way, p in usable.items()}
