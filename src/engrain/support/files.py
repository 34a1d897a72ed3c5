"""Writing files so that a crash leaves either the old content or the new."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_folder() -> Path:
    """Where Engrain keeps what it can make again: `ENGRAIN_CACHE`, else the user's cache."""
    import platformdirs  # Predicting has no cache, and should not pay for the import.

    return Path(os.environ.get("ENGRAIN_CACHE") or platformdirs.user_cache_dir("engrain"))


def sha256_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def replacing(path: Path, durable: bool = True) -> Iterator[Path]:
    """Give a temporary path that takes the place of `path` if the block ends well.

    Unless `durable`, the milliseconds of waiting for the disk are spared. The file is then still
    safe from a crash of this process and from a full disk, but not from a power cut.
    """
    path = path.resolve()  # A link keeps pointing at the new content.
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        yield draft
        if durable:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        if path.exists():
            draft.chmod(path.stat().st_mode)
        draft.replace(path)
    except OSError as problem:
        if problem.errno and problem.filename in (None, str(draft)):  # Say which disk is full.
            problem.filename = str(path)
        raise
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: str | bytes, durable: bool = True) -> None:
    """Write `content` (text as UTF-8) to `path`, making its folder if need be."""
    data = content.encode(errors="backslashreplace") if isinstance(content, str) else content
    if path.is_char_device() or path.is_fifo():  # /dev/null and pipes are not files to replace.
        path.write_bytes(data)
        return
    with replacing(path, durable) as draft:
        draft.write_bytes(data)


def optional_path(given: os.PathLike[str] | str | None) -> Path | None:
    return None if given is None else Path(given).expanduser()
