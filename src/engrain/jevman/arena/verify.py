"""The benchmark's checks on a recording, a folder of them, or a submission."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

from engrain.jevman.arena.replay import Replay
from engrain.jevman.arena.standard import with_progress
from engrain.jevman.game.scheduler import Note
from engrain.jevman.protocol.recording import (
    FEWEST_GAMES,
    GAME_FILES,
    MANIFEST,
    Refused,
    SubmissionManifest,
    check_folder_name,
    parse_or_refuse,
    read_recording,
)
from engrain.support.errors import UserError


@dataclass(frozen=True)
class Verification:
    scores: list[int]
    """Those of the games that replay."""
    problems: list[str]

    @property
    def ok(self) -> bool:
        return not self.problems


def verify(path: Path | str) -> Verification:
    """Check one recording, or a submission folder with its manifest."""
    path = Path(path)
    if not path.exists():
        raise UserError(f"{path} does not exist: give a recording or a submission folder.")
    if path.name == MANIFEST:
        path = path.parent
    files = sorted(path.glob(GAME_FILES), key=_number_order) if path.is_dir() else [path]
    if not files and not (path / MANIFEST).exists():
        raise UserError(f"{path} holds no {GAME_FILES}: give a recording or a submission folder.")
    problems = _folder_problems(path, len(files)) if path.is_dir() else []
    scores: list[int] = []
    first_with: dict[bytes, Path] = {}
    for file in with_progress("Replaying", files, len(files)):
        try:
            score, digest = _replay(file)
        except Refused as refusal:
            problems.append(f"{file.name}: {refusal}")
        else:
            scores.append(score)
            if (first := first_with.setdefault(digest, file)) != file:
                problems.append(f"{file.name}: it is a twin of {first.name}")
    return Verification(scores, problems)


def _number_order(file: Path) -> tuple[int, str]:
    return len(file.name), file.name


def _folder_problems(folder: Path, games: int) -> list[str]:
    problems = []
    if games < FEWEST_GAMES:
        problems.append(f"a submission needs {FEWEST_GAMES} games, and this has {games}")
    try:
        check_folder_name(folder)
    except Refused as refusal:
        problems.append(str(refusal))
    try:
        if not (folder / MANIFEST).is_file():
            raise Refused("it is missing; `play --real-time --submit` writes one")
        stated = parse_or_refuse(SubmissionManifest, (folder / MANIFEST).read_bytes()).games
        if stated != games:
            raise Refused(f"`games` is {stated}, but there are {games} files")
    except Refused as refusal:
        problems.append(f"{MANIFEST}: {refusal}")
    return problems


def _replay(file: Path) -> tuple[int, bytes]:
    """A game's score, and a hash that only its twins share."""
    replay = Replay(read_recording(file))
    for _ in replay.run():
        pass
    moments = hashlib.sha256(repr([_moment(move) for move in replay.moves]).encode())
    return int(replay.match.game.score), moments.digest()


def _moment(move: Note) -> object:
    actors = move.game.pacman, *move.game.ghosts
    places = [(one.tile, math.floor(one.progress * 100 + 0.5), one.state) for one in actors]
    return move.key, move.direction, places
