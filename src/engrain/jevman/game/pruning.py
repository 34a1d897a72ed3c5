"""Clearing away compiled code that no installed version uses any more."""

import os
import shutil
import time
from contextlib import suppress

from engrain.jevman.game.jit import fingerprint
from engrain.support.files import cache_folder

_UNUSED_SECONDS = 14 * 24 * 3600  # Another environment's Engrain may share the cache.


def prune_compiled_code() -> None:
    """Mark this version's folders as used, and delete those that none has marked for two weeks."""
    for folder in (cache_folder() / "numba").glob("[0-9a-f]" * 16):
        with suppress(OSError):  # The cache is read-only, or another process got there first.
            if folder.name == fingerprint():
                os.utime(folder)
            elif time.time() - folder.stat().st_mtime > _UNUSED_SECONDS:
                shutil.rmtree(folder)
