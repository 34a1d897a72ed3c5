"""The published recipe, behaviour cloning: a logistic regression fitted to a teacher's choices."""

import json
import random
import shlex
import time
from collections.abc import Iterable
from pathlib import Path

from engrain import classifier
from engrain.jevman.arena.standard import compile_arena, play_game, with_progress
from engrain.jevman.players.registry import as_endpoint, load_player
from engrain.jevman.protocol.encode import Json
from engrain.support.files import write_atomically
from engrain.support.parallel import parallel_map

# The teacher's clamps and products, over the features that the learned parser names.
_FEAR = "max(0, 20 - `nearest_dangerous_ghost_steps_away.steps`)"
TERMS = {
    "fear": _FEAR,
    "fear_of_approach": f"{_FEAR} * coming_toward_you",
    "hunger": "max(0, 12 - `nearest_pellet_steps_away.steps`)",
    "hunt": "max(0, 15 - `frightened_ghost_steps_away.steps`)",
}
_GAMES, _HELD_OUT_GAMES = 200, 40
_ROWS_A_GAME = 20  # A game's decisions are much alike, so many games and few of each teach most.


def clone_teacher(folder: Path, effort: float, first_seed: int) -> tuple[dict[str, float], str]:
    """Save a clone in `folder`, and its rows beside it. Returns its figures and an account."""
    games = max(round(_GAMES * effort), 5)
    rows, held_out = (folder.with_name(f"{folder.name}.{part}.jsonl") for part in ("train", "test"))
    seeds = range(first_seed, first_seed + games + max(games * _HELD_OUT_GAMES // _GAMES, 1))
    compile_arena()
    playing = parallel_map(_teacher_game, seeds)
    played = list(with_progress("Playing the teacher", playing, len(seeds)))
    _write_rows(rows, (game[:_ROWS_A_GAME] for game in played[:games]))
    _write_rows(held_out, played[games:])

    description = "Plays Jevman as the published heuristic does."
    settings = classifier.Settings(head="linear", words=False, terms=TERMS, description=description)
    started = time.perf_counter()
    model = classifier.train_file(rows, folder, settings=settings)
    seconds = time.perf_counter() - started
    evaluation = classifier.evaluate(model, classifier.read_examples(held_out))

    task = ["--task", folder.name, "--models", str(folder.parent), "--data"]
    terms = [part for name, term in TERMS.items() for part in ("--term", f"{name}={term}")]
    how = ["--head", "linear", "--no-words", *terms]
    agreement, decisions = evaluation.accuracy, evaluation.rows
    account = (
        f"Wrote down the teacher's choices in {games} games, then did the same as:\n"
        f"  {shlex.join(['engrain', 'train', *task, str(rows), *how])}\n"
        f"  {shlex.join(['engrain', 'eval', *task, str(held_out)])}\n"
        f"The fit took {seconds:.2f} s. It agrees with the teacher on {agreement:.1%} of "
        f"{decisions:,} decisions from other games."
    )
    return {"agreement": agreement, "decisions": decisions, "fit_seconds": seconds}, account


def _teacher_game(seed: int) -> list[Json]:
    """Every decision of one game, shuffled."""
    teacher, rows = as_endpoint(load_player("heuristic")), []

    def record(request: Json) -> Json:
        reply = teacher(request)
        for name, question in request["questions"].items():
            label = reply["answers"][name]["choice"]
            rows.append({"criteria": question["criteria"], "label": label})
        return reply

    play_game(record, seed)
    random.Random(seed).shuffle(rows)
    return rows


def _write_rows(path: Path, games: Iterable[list[Json]]) -> None:
    lines = (json.dumps(row, ensure_ascii=False) + "\n" for game in games for row in game)
    write_atomically(path, "".join(lines))
