"""The file that makes a folder a model, ours or Jeffy's, and how damage to one is told."""

import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from engrain.support.errors import UserError

MANIFEST = "model.json"
PACK_MANIFEST = "manifest.json"


def is_pack(folder: Path) -> bool:
    return (folder / PACK_MANIFEST).is_file() and not (folder / MANIFEST).exists()


def stamp(folder: Path) -> tuple[int, int, int] | None:
    """A value that changes whenever the model in `folder` does. None if there is no model."""
    for name in (MANIFEST, PACK_MANIFEST):
        try:  # A server asks before every prediction, and pathlib would cost more than that does.
            status = os.stat(f"{folder}/{name}")
        except OSError:
            continue
        return status.st_ino, status.st_mtime_ns, status.st_size
    return None


@contextmanager
def naming_damage(folder: Path, name: str = MANIFEST) -> Iterator[None]:
    """Blame the file for content of the wrong shape."""
    try:
        yield
    except (
        AttributeError,
        EOFError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
        zipfile.BadZipFile,
    ) as problem:
        raise damaged(folder / name, f"cannot be read ({problem})") from None


def damaged(path: Path, how: str) -> UserError:
    return UserError(f"The model is damaged: {path} {how}; restore it or train it again.")
