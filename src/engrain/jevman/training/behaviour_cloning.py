"""The published recipe: write down a teacher's choices, and fit a logistic regression to them."""

import json
import random
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from engrain import classifier
from engrain.jevman.arena.standard import compile_arena, play_game
from engrain.jevman.players.registry import as_endpoint, load_player
from engrain.jevman.protocol.encode import Json
from engrain.support.files import write_atomically
from engrain.support.output.progress import progress
from engrain.support.parallel import parallel_map

# The teacher's clamps and products, over the features that the learned parser names.
_FEAR = "max(0, 20 - `nearest_dangerous_ghost_steps_away.steps`)"
TERMS = {
    "fear": _FEAR,
    "fear_of_approach": f"{_FEAR} * coming_toward_you",
    "hunger": "max(0, 12 - `nearest_pellet_steps_away.steps`)",
    "hunt": "max(0, 15 - `frightened_ghost_steps_away.steps`)",
}
GAMES, HELD_OUT_GAMES = 200, 40
_ROWS_A_GAME = 20  # A game's decisions are much alike, so many games and few of each teach most.


@dataclass(frozen=True)
class Clone:
    rows: Path
    held_out_rows: Path
    fit_seconds: float
    evaluation: classifier.Evaluation


def clone_teacher(folder: Path, games: int, first_seed: int) -> Clone:
    """Save a clone of the teacher in `folder`, and its rows as JSON Lines beside it."""
    rows, held_out = (folder.with_name(f"{folder.name}.{part}.jsonl") for part in ("train", "test"))
    held_out_games = max(games * HELD_OUT_GAMES // GAMES, 1)
    played = list(_teacher_games(range(first_seed, first_seed + games + held_out_games)))
    _write_rows(rows, (game[:_ROWS_A_GAME] for game in played[:games]))
    _write_rows(held_out, played[games:])

    description = "Plays Jevman as the published heuristic does."
    settings = classifier.Settings(head="linear", words=False, terms=TERMS, description=description)
    started = time.perf_counter()
    model = classifier.train_file(rows, folder, settings=settings)
    seconds = time.perf_counter() - started
    evaluation = classifier.evaluate(model, classifier.read_examples(held_out))
    return Clone(rows, held_out, seconds, evaluation)


def _teacher_games(seeds: range) -> Iterator[list[Json]]:
    compile_arena()
    with progress("Playing the teacher", len(seeds), "game") as advance:
        for rows in parallel_map(_teacher_game, seeds):
            advance(1)
            yield rows


def _teacher_game(seed: int) -> list[Json]:
    """Every decision of one game, shuffled."""
    teacher, rows = as_endpoint(load_player("heuristic")), []

    def take_down(request: Json) -> Json:
        reply = teacher(request)
        for name, question in request["questions"].items():
            rows.append(
                {"criteria": question["criteria"], "label": reply["answers"][name]["choice"]}
            )
        return reply

    play_game(take_down, seed)
    random.Random(seed).shuffle(rows)
    return rows


def _write_rows(path: Path, games: Iterable[list[Json]]) -> None:
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for game in games for row in game)
    write_atomically(path, "".join(lines))
