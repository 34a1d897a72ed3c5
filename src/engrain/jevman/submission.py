"""Keeping a run's games in a folder, which with a manifest is a submission."""

import gzip
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic_core import to_json

from engrain.jevman.arena.standard import Played
from engrain.jevman.players.registry import KIND_OF_PLAYER, WEIGHTS_SUFFIX, is_url
from engrain.jevman.protocol.recording import (
    GAME_FILES,
    MANIFEST,
    Entrant,
    Refused,
    SubmissionManifest,
    check_folder_name,
    now_text,
    parse_or_refuse,
)
from engrain.support.errors import UserError, option
from engrain.support.files import write_atomically


def enter(
    folder: Path,
    player: str,
    name: str | None = None,
    by: str | None = None,
    kind: str | None = None,
    url: str | None = None,
) -> Entrant:
    """Check a submission's details before half an hour is spent on its games."""
    is_weights = player.endswith(WEIGHTS_SUFFIX) and not is_url(player)
    true_kind = KIND_OF_PLAYER.get("planner" if is_weights else player)
    if true_kind and kind not in (None, true_kind):
        raise UserError(f"The {player} player must be submitted as {option('kind')} {true_kind}.")
    details = {"name": name, "by": by, "kind": kind or true_kind}
    if missing := [option(keyword) for keyword, value in details.items() if value is None]:
        raise UserError(f"A submission needs {' and '.join(missing)}.")
    try:
        check_folder_name(folder)
        return parse_or_refuse(Entrant, to_json(details | {"url": url}))
    except Refused as refusal:
        raise UserError(f"Upstream would refuse this submission: {refusal}.") from None


def keep_games(
    games: Iterable[Played], folder: Path, entrant: Entrant | None = None
) -> Iterator[Played]:
    """Pass the games on, writing each as it ends. A run that is cut short leaves a sound folder."""
    if (folder / MANIFEST).exists() or any(folder.glob(GAME_FILES)):
        raise UserError(f"{folder} holds games already: choose a new folder.")
    folder.mkdir(parents=True, exist_ok=True)
    for count, game in enumerate(games, 1):
        zipped = gzip.compress(to_json(game.recording), compresslevel=6)
        write_atomically(folder / f"game-{count:02}.json.gz", zipped)
        if entrant:
            manifest = SubmissionManifest(
                **entrant.model_dump(), benchVersion=1, recordedAt=now_text(), games=count
            )
            text = manifest.model_dump_json(indent=2, exclude_none=True)
            write_atomically(folder / MANIFEST, text + "\n")
        yield game
