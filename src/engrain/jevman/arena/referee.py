"""One game as the benchmark runs it: requests out, replies in, and a recording of it all."""

import math
from dataclasses import dataclass
from typing import Any

from engrain.jevman.game import scheduler
from engrain.jevman.game.jit import Array, record, snapshot
from engrain.jevman.game.maze import DIRECTIONS, PELLET_COUNT, PLACES
from engrain.jevman.game.questions import ESCAPE, NAMES, NONE, Question, key_text
from engrain.jevman.game.rules import GHOST_STATES, GHOSTS, LIVES, Game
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


@dataclass(frozen=True)
class Asked:
    """A question in a call. `serial` tells it from a later one with the same key."""

    serial: int
    question: Question


@dataclass(frozen=True, eq=False)
class Call:
    request: Json
    asked: list[Asked]
    sent_ms: float


@dataclass(frozen=True)
class Result:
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
        self._in_flight: list[Call] = []
        self._held: dict[int, Json] = {}

    @property
    def is_over(self) -> bool:
        return scheduler.is_over(self.match)

    def ask(self, now_ms: float) -> Call | None:
        """Update the scheduler for this frame. Returns the call to make, if there is one."""
        any_unsent = scheduler.refresh(self.match)
        self._read_notes()
        for call in self._in_flight:
            if now_ms - call.sent_ms > TIMEOUT_MS:
                self._fall_back(call, "timeout")
        may_send = any_unsent and len(self._in_flight) < MOST_IN_FLIGHT
        return self._send(now_ms) if may_send else None

    def skip_to_call(self, frames: Array) -> Call | None:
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

    def reply(self, call: Call, body: Json, latency_ms: int) -> None:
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
        for asked in call.asked:
            question = asked.question
            if self._is_pending(asked):
                self._take(question, answers.get(NAMES[question.kind]), latency_ms)
            else:
                self._event(type="stale", actor="pacman", key=key_text(question.key))

    def fail(self, call: Call, message: str) -> None:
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

    def result(self) -> Result:
        return result_of(self.match, self.events)

    def _send(self, now_ms: float) -> Call:
        game, slots = snapshot(Game, self.match.game), self.match.slots
        asked, questions = [], {}
        for slot in sorted(slots, key=lambda slot: slot.serial):
            if slot.stage == UNSENT:
                slot.stage = SENT
                question = snapshot(Question, slot.question)
                route = NONE
                if question.has_fruit:
                    route = scheduler.current_fruit_route(self.match, question.kind)
                asked.append(Asked(slot.serial, question))
                questions[NAMES[question.kind]] = write_question(game, question, route)
        call = Call({"state": write_state(game), "questions": questions}, asked, now_ms)
        self._in_flight.append(call)
        return call

    def _is_pending(self, asked: Asked) -> bool:
        slot = self.match.slots[asked.question.kind]
        return slot.serial == asked.serial and slot.stage == SENT

    def _take(self, question: Question, answer: Any, latency_ms: int) -> None:
        options = _options(question)
        is_choice = isinstance(answer, dict) and answer.get("type") == "choice"
        if not is_choice or answer.get("choice") not in options:
            self._hold_greedy(question, "invalid answer", latency_ms)
            return
        choice = scheduler.deliver(self.match, question.kind, DIRECTIONS.index(answer["choice"]))
        odds = answer.get("probabilities")
        odds = odds if isinstance(odds, dict) else {}
        self._hold(
            question,
            choice,
            latency_ms,
            probabilities={name: odds[name] for name in options if _is_number(odds.get(name))},
            confidence=answer["confidence"] if _is_number(answer.get("confidence")) else None,
            source="jev",
            model=self.player,
        )

    def _fall_back(self, call: Call, reason: str) -> None:
        for asked in filter(self._is_pending, call.asked):
            self._hold_greedy(asked.question, reason, None)

    def _hold_greedy(self, question: Question, reason: str, latency_ms: int | None) -> None:
        choice = scheduler.deliver(self.match, question.kind, NONE)
        self._hold(question, choice, latency_ms, source="fallback", reason=reason)

    def _hold(self, question: Question, choice: int, latency_ms: int | None, **how: Any) -> None:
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
                fresh = snapshot(Question, self.match.slots[note.subject].fresh)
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
    game = snapshot(Game, match.game)
    frames = int(match.frame)
    return {"score": game.score, "lives": game.lives, "level": game.level, "frames": frames}


def result_of(match: Match, events: list[Any]) -> Result:
    game = snapshot(Game, match.game)
    latencies = [event["latencyMs"] for _, event in events if event["type"] == "call"]
    decisions = fallbacks = 0
    for _, event in events:
        sign = {"decision": 1, "superseded": -1}.get(event["type"], 0)
        decision = event.get("decision")
        decisions += sign
        fallbacks += sign * (isinstance(decision, dict) and decision.get("source") == "fallback")
    return Result(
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


def _options(question: Question) -> list[str]:
    return [DIRECTIONS[option.direction] for option in question.options[: question.count]]


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _usage(given: object) -> Json:
    counts = given if isinstance(given, dict) else {}
    names = ("input_tokens", "output_tokens")
    return {name: counts[name] if _is_number(counts.get(name)) else 0 for name in names}
