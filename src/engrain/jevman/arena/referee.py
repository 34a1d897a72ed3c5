"""One game as the benchmark runs it: requests out, replies in, and a recording of it all."""

import math
from dataclasses import dataclass
from typing import Any

from engrain.jevman.game import scheduler
from engrain.jevman.game.jit import Array, record, snapshot
from engrain.jevman.game.maze import DIRECTIONS, PELLET_COUNT, PLACES
from engrain.jevman.game.questions import ESCAPE, NAMES, NONE, MazeQuestion, key_text
from engrain.jevman.game.rules import GHOST_STATES, GHOSTS, LIVES, GameState
from engrain.jevman.game.scheduler import (
    FRUIT_CHANGED,
    GHOST_TURNED,
    PACMAN_MOVED,
    SENT,
    UNSENT,
    Match,
    Note,
)
from engrain.jevman.protocol.encode import Json, write_question, write_state
from engrain.jevman.protocol.recording import now_text

TIMEOUT_MS = 2000
MOST_IN_FLIGHT = 3


@dataclass(frozen=True, eq=False)
class PendingCall:
    request: Json
    asked: dict[int, MazeQuestion]
    """By serial, which tells a question from a later one with the same key."""
    sent_ms: float


@dataclass(frozen=True)
class GameResult:
    score: int
    level: int
    survived_seconds: float
    pellets: int
    deaths: int
    ghosts_eaten: int
    fruits_spawned: int
    fruits_eaten: int
    calls: int
    latency_ms_sum: float
    decisions: int
    fallbacks: int


class Referee:
    """For each frame: hand in the replies that have come, `ask`, then `advance`."""

    def __init__(self, player: str) -> None:
        self.player = player
        self.match = new_match()
        self.decisions: list[list[Any]] = []
        self.events: list[list[Any]] = []
        self._in_flight: list[PendingCall] = []
        self._held: dict[int, Json] = {}

    @property
    def is_over(self) -> bool:
        return scheduler.is_over(self.match)

    def ask(self, now_ms: float) -> PendingCall | None:
        """Update the scheduler for this frame. Returns the call to make, if there is one."""
        any_unsent = scheduler.refresh(self.match)
        self._read_notes()
        for call in self._in_flight:
            if now_ms - call.sent_ms > TIMEOUT_MS:
                self._fall_back(call, "timeout")
        may_send = any_unsent and len(self._in_flight) < MOST_IN_FLIGHT
        return self._send(now_ms) if may_send else None

    def skip_to_call(self, frames: Array) -> PendingCall | None:
        """Play through the frames that ask nothing, and `ask` in the next. None once it is over."""
        while not self.is_over:
            asks = scheduler.play_until_asked(self.match, frames)
            self._read_notes()
            if asks:
                return self._send(0)
        return None

    def advance(self, seconds: float) -> None:
        scheduler.advance(self.match, seconds)
        self._read_notes()

    def reply(self, call: PendingCall, body: Json, latency_ms: int) -> None:
        """Hand in the body of a reply."""
        answers = body.get("answers")
        if not isinstance(answers, dict):
            self.fail(call, "endpoint answer has no answers object")
            return
        self._in_flight.remove(call)
        self._event(
            type="call",
            model=self.player,
            actors=["pacman"] * len(call.asked),
            latencyMs=latency_ms,
            usage=_usage(body.get("usage")),
            costUsd=body["costUsd"] if _is_number(body.get("costUsd")) else None,
            costEstimated=False,
        )
        for serial, question in call.asked.items():
            if self._is_pending(serial, question):
                self._take(question, answers.get(NAMES[question.kind]), latency_ms)
            else:
                self._event(type="stale", actor="pacman", key=key_text(question.key))

    def fail(self, call: PendingCall, message: str) -> None:
        self._in_flight.remove(call)
        self._event(type="error", message=message)
        self._fall_back(call, "error")

    def recording(self, frames: list[float]) -> Json:
        """The game in the benchmark's format, given the length of each frame played."""
        return {
            "version": 1,
            "recordedAt": now_text(),
            "model": self.player,
            "frames": frames,
            "decisions": self.decisions,
            "events": self.events,
            "final": final_of(self.match),
        }

    def result(self) -> GameResult:
        return game_result(self.match, self.events)

    def _send(self, now_ms: float) -> PendingCall:
        game, slots = snapshot(GameState, self.match.game), self.match.slots
        asked, questions = {}, {}
        for slot in sorted(slots, key=lambda slot: slot.serial):
            if slot.stage == UNSENT:
                slot.stage = SENT
                asked[slot.serial] = question = snapshot(MazeQuestion, slot.question)
                route = NONE
                if question.has_fruit:
                    route = scheduler.current_fruit_route(self.match, question.kind)
                questions[NAMES[question.kind]] = write_question(game, question, route)
        call = PendingCall({"state": write_state(game), "questions": questions}, asked, now_ms)
        self._in_flight.append(call)
        return call

    def _is_pending(self, serial: int, question: MazeQuestion) -> bool:
        slot = self.match.slots[question.kind]
        return slot.serial == serial and slot.stage == SENT

    def _take(self, question: MazeQuestion, answer: Any, latency_ms: int) -> None:
        options = _options(question)
        is_choice = isinstance(answer, dict) and answer.get("type") == "choice"
        if not is_choice or answer.get("choice") not in options:
            self._hold_greedy(question, "invalid answer", latency_ms)
            return
        choice = scheduler.deliver(self.match, question.kind, DIRECTIONS.index(answer["choice"]))
        given = answer["probabilities"] if isinstance(answer.get("probabilities"), dict) else {}
        self._hold(
            question,
            choice,
            latency_ms,
            probabilities={name: given[name] for name in options if _is_number(given.get(name))},
            confidence=answer["confidence"] if _is_number(answer.get("confidence")) else None,
            source="jev",
            model=self.player,
        )

    def _fall_back(self, call: PendingCall, reason: str) -> None:
        for serial, question in call.asked.items():
            if self._is_pending(serial, question):
                self._hold_greedy(question, reason, None)

    def _hold_greedy(self, question: MazeQuestion, reason: str, latency_ms: int | None) -> None:
        choice = scheduler.deliver(self.match, question.kind, NONE)
        self._hold(question, choice, latency_ms, source="fallback", reason=reason)

    def _hold(
        self, question: MazeQuestion, choice: int, latency_ms: int | None, **how: Any
    ) -> None:
        x, y = PLACES[question.tile]
        decision = {
            "actor": "pacman",
            "key": key_text(question.key),
            "tile": {"x": x, "y": y},
            "choice": DIRECTIONS[choice],
            "options": _options(question),
            "probabilities": {},
            "confidence": None,
            **how,
        }
        if question.kind == ESCAPE:
            decision["escape"] = True
        self._held[question.kind] = decision
        self._event(
            type="decision",
            decision=decision,
            latencyMs=latency_ms,
            fruitOnBoard=question.has_fruit,
        )

    def _event(self, **event: Any) -> None:
        self.events.append([int(self.match.frame), event])

    def _read_notes(self) -> None:
        for note in take_notes(self.match):
            if note.what in (PACMAN_MOVED, GHOST_TURNED):
                self.decisions.append(decision_of(note))
                continue
            if note.what == FRUIT_CHANGED:
                fresh = snapshot(MazeQuestion, self.match.slots[note.subject].fresh)
                self._hold(fresh, note.direction, None, source="fallback", reason="fruit changed")
            else:
                self._event(type="superseded", decision=self._held[note.subject])
            self.events[-1][0] = note.frame  # The match may have played on since.


def new_match() -> Match:
    match = record(Match)
    match.keeps_notes = True
    scheduler.start(match, 1)
    return match


def take_notes(match: Match) -> list[Note]:
    """The notes made since the last call."""
    if not (count := match.noted):
        return []
    match.noted = 0
    return [snapshot(Note, note) for note in match.notes[:count]]


def decision_of(note: Note) -> list[Any]:
    """A turn as an entry in a recording's `decisions`."""
    if note.what == PACMAN_MOVED:
        return [note.frame, key_text(note.key), DIRECTIONS[note.direction]]
    ghost = note.game.ghosts[note.subject]
    (x, y), mode = PLACES[ghost.tile], "chase" if note.game.chasing else "scatter"
    key = f"{GHOSTS[note.subject]}@{x},{y}>{DIRECTIONS[ghost.heading]}#{ghost.epoch}"
    return [note.frame, f"{key}:{GHOST_STATES[ghost.state]}:{mode}", DIRECTIONS[note.direction]]


def final_of(match: Match) -> dict[str, int]:
    game = snapshot(GameState, match.game)
    frames = int(match.frame)
    return {"score": game.score, "lives": game.lives, "level": game.level, "frames": frames}


def game_result(match: Match, events: list[Any]) -> GameResult:
    game = snapshot(GameState, match.game)
    latencies = [event["latencyMs"] for _, event in events if event["type"] == "call"]
    decisions = fallbacks = 0
    for _, event in events:
        sign = {"decision": 1, "superseded": -1}.get(event["type"], 0)
        decision = event.get("decision")
        decisions += sign
        fallbacks += sign * (isinstance(decision, dict) and decision.get("source") == "fallback")
    return GameResult(
        score=game.score,
        level=game.level,
        survived_seconds=float(match.played),
        pellets=game.level * PELLET_COUNT - game.pellets_left,
        deaths=LIVES - game.lives,
        ghosts_eaten=game.ghosts_eaten,
        fruits_spawned=game.fruits_spawned,
        fruits_eaten=game.fruits_eaten,
        calls=len(latencies),
        latency_ms_sum=sum(latencies),
        decisions=decisions,
        fallbacks=fallbacks,
    )


def _options(question: MazeQuestion) -> list[str]:
    return [DIRECTIONS[option.direction] for option in question.options[: question.count]]


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _usage(given: object) -> Json:
    counts = given if isinstance(given, dict) else {}
    names = ("input_tokens", "output_tokens")
    return {name: counts[name] if _is_number(counts.get(name)) else 0 for name in names}
