"""The frame loop: when a question is asked, how long its answer is held, and when it is used.

A question is asked a whole corridor before its junction, and an answer counts from the next frame
at the earliest. Only one question of each kind is open at a time, so each kind has one `AnswerSlot`.
"""

from dataclasses import dataclass
from typing import Annotated

from engrain.jevman.game import rules
from engrain.jevman.game.jit import Array, compiled, inner
from engrain.jevman.game.maze import NEIGHBOUR, OPPOSITE, WALL
from engrain.jevman.game.questions import (
    CLOSED,
    ESCAPE,
    JUNCTION,
    NONE,
    MazeQuestion,
    fruit_route,
    greedy_choice,
    open_key,
    pose,
)
from engrain.jevman.game.rules import (
    GAME_OVER,
    PLAYING,
    TOUCH_SQUARED,
    GameState,
)

GAME_SECONDS = 300.0
TICK_SECONDS = 1 / 60
_EPSILON = 1e-9

# The stages of a slot. A REPLAYED answer comes from a recording, and is past the fruit check.
VACANT, UNSENT, SENT, ANSWERED, REPLAYED, SPENT = range(6)
# What a note tells.
PACMAN_MOVED, GHOST_TURNED, SUPERSEDED, FRUIT_CHANGED = range(4)
_NOTES = 64  # Over twice what one frame can add.


@dataclass(slots=True)
class AnswerSlot:
    stage: int
    serial: int
    """Rises when a slot is filled or answered. It orders them, and exposes stale replies."""
    choice: int
    question: MazeQuestion
    """As it was when it opened."""
    fresh: MazeQuestion
    """As it was when its answer was taken, if a fruit called for a check."""


@dataclass(slots=True)
class Note:
    """Something for the recording, with the game at that instant."""

    what: int
    frame: int
    subject: int
    """The ghost, or the kind of question."""
    key: int
    direction: int
    game: GameState


@dataclass(slots=True)
class Match:
    game: GameState
    frame: int
    played: float
    serial: int
    slots: Annotated[list[AnswerSlot], 2]
    keeps_notes: bool
    noted: int
    notes: Annotated[list[Note], _NOTES]


@compiled
def start(match: Match, level: int) -> None:
    rules.start_game(match.game, level)
    match.frame, match.played = 0, 0.0
    match.slots[ESCAPE].stage = match.slots[JUNCTION].stage = VACANT


@inner
def is_over(match: Match) -> bool:
    return match.game.status == GAME_OVER or match.played >= GAME_SECONDS


@inner
def _note(match: Match, what: int, subject: int, key: int, direction: int) -> None:
    if match.keeps_notes:
        note = match.notes[match.noted]
        note.what, note.frame, note.subject = what, match.frame, subject
        note.key, note.direction = key, direction
        note.game = match.game
        match.noted += 1


@inner
def _vacate(match: Match, kind: int) -> None:
    slot = match.slots[kind]
    if slot.stage == ANSWERED:
        _note(match, SUPERSEDED, kind, slot.question.key, slot.choice)
    slot.stage = VACANT


@compiled
def refresh(match: Match) -> bool:
    """Drop what no longer fits the game and queue what has opened. Says if any is unsent."""
    game, slots = match.game, match.slots
    keys = open_key(game, ESCAPE), open_key(game, JUNCTION)
    for kind in range(2):
        question = slots[kind].question
        fruit_changed = question.has_fruit != (game.fruit_left > 0)
        if fruit_changed and question.key == keys[kind] and slots[kind].stage != SPENT:
            _vacate(match, kind)
    older = first_slot(match)
    for kind in (older, 1 - older):
        slot = slots[kind]
        if slot.question.key != keys[kind]:
            _vacate(match, kind)
    for kind in range(2):
        slot = slots[kind]
        if slot.stage == VACANT and keys[kind] != CLOSED:
            pose(game, kind, slot.question)
            match.serial += 1
            slot.stage, slot.serial = UNSENT, match.serial
    return slots[ESCAPE].stage == UNSENT or slots[JUNCTION].stage == UNSENT


@inner
def first_slot(match: Match) -> int:
    return JUNCTION if match.slots[JUNCTION].serial < match.slots[ESCAPE].serial else ESCAPE


@compiled
def deliver(match: Match, kind: int, choice: int) -> int:
    """Hold `choice` as the answer in a slot; with NONE, the greedy rule's. Returns what is held."""
    slot = match.slots[kind]
    match.serial += 1
    slot.stage, slot.serial = ANSWERED, match.serial
    slot.choice = greedy_choice(match.game, slot.question) if choice == NONE else choice
    return slot.choice


@compiled
def _take_answer(match: Match, kind: int) -> None:
    """Steer by the answer held in a slot, or by the greedy rule if the fruit has changed things."""
    game, slot = match.game, match.slots[kind]
    asked, fresh, choice, heading = slot.question, slot.fresh, slot.choice, game.pacman.direction
    if slot.stage == REPLAYED:
        is_exit = NEIGHBOUR[game.pacman.tile, choice] != WALL
        if not (is_exit if kind == JUNCTION else choice in (heading, OPPOSITE[heading])):
            return
    else:
        if kind == ESCAPE:  # "Keep going" and "turn back" outlast a bend.
            choice = heading if choice == asked.heading else OPPOSITE[heading]
        if asked.has_fruit or game.fruit_left > 0:
            pose(game, kind, fresh)
            if fresh.has_fruit != asked.has_fruit or fresh.fruit_route != asked.fruit_route:
                choice = greedy_choice(game, fresh)
                _vacate(match, kind)
                _note(match, FRUIT_CHANGED, kind, asked.key, choice)
    _note(match, PACMAN_MOVED, kind, asked.key, choice)
    slot.stage = SPENT if kind == ESCAPE else VACANT
    if kind == JUNCTION:
        rules.turn(game, choice)
    elif choice != heading:
        rules.turn_back(game)


@inner
def _steer(match: Match, kind: int) -> None:
    slot = match.slots[kind]
    held = slot.stage == ANSWERED or slot.stage == REPLAYED
    if held and slot.question.key == open_key(match.game, kind):
        _take_answer(match, kind)


@inner
def _tick(match: Match, seconds: float) -> None:
    game = match.game
    rules.run_clocks(game, seconds)
    if game.waiting:
        _steer(match, JUNCTION)
    if not game.waiting:
        _steer(match, ESCAPE)
        rules.move_pacman(game, seconds)
        if game.waiting:
            _steer(match, JUNCTION)
        if game.waiting:
            game.pacman.progress = 0.0
    if game.status == PLAYING:
        choosers = rules.move_ghosts(game, seconds)
        for index in range(4 if choosers else 0):
            if choosers >> index & 1:
                _note(match, GHOST_TURNED, index, CLOSED, game.ghosts[index].direction)
        rules.collide(game, TOUCH_SQUARED)


@compiled
def advance(match: Match, seconds: float) -> None:
    """Play one frame."""
    game = match.game
    if game.status == PLAYING:
        left = seconds
        while left > _EPSILON and game.status == PLAYING:
            _tick(match, min(left, TICK_SECONDS))
            left -= TICK_SECONDS
    else:
        game.pause_left -= seconds
        if game.pause_left <= _EPSILON:
            rules.end_pause(game)
    if game.status == PLAYING:
        match.played += seconds
    match.frame += 1


@compiled
def play_until_asked(match: Match, frames: Array) -> bool:
    """Play on until a question is unsent (True), or the game is over or the notes need reading."""
    while not is_over(match) and match.noted < _NOTES // 2:
        if refresh(match):
            return True
        advance(match, frames[match.frame % len(frames)])
    return False


@compiled
def play_until_changed(match: Match, frames: Array, stop: int) -> None:
    """Play unasked up to frame `stop`, or until the open questions change or there are notes."""
    before = open_keys(match)
    while match.frame < stop and not is_over(match):
        advance(match, frames[match.frame])
        if match.noted or open_keys(match) != before:
            return


@compiled
def open_keys(match: Match) -> tuple[int, int, bool]:
    """The key of each kind of question, and whether there is a fruit."""
    game = match.game
    return open_key(game, ESCAPE), open_key(game, JUNCTION), game.fruit_left > 0


@compiled
def current_fruit_route(match: Match, kind: int) -> int:
    return fruit_route(match.game, match.slots[kind].question)


@compiled
def pose_afresh(match: Match, kind: int) -> None:
    pose(match.game, kind, match.slots[kind].fresh)
