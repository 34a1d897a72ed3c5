"""The model folder, format 1: `model.json`, the arrays that it names, and a model card.

Arrays are written first, under a name made from their hash, and replacing `model.json` is the one
step that changes the model. So a crash leaves the old model, and no reader can mix two.
"""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from engrain.classifier.types import Array, Info
from engrain.support.errors import UserError
from engrain.support.files import replacing

FORMAT = 1
MANIFEST = "model.json"
PACK_MANIFEST = "manifest.json"
CARD = "README.md"

_CHECKED = ("format", "info", "model", "arrays")  # Not `parsers`, which are the user's to edit.


class Stored(NamedTuple):
    info: Info
    model: dict[str, Any]
    """JSON values and arrays, nested."""
    parsers: dict[str, Any]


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


def write(folder: Path, stored: Stored, card: str, replaces: str | None = None) -> None:
    from filelock import FileLock

    arrays: dict[str, Array] = {}
    model = _take_arrays(stored.model, "model", arrays)
    archive = _zipped(arrays)
    digest = hashlib.sha256(archive).hexdigest()
    info = _with_source(stored.info, lambda path: _relative(path, folder)).to_json()
    del info["revision"]
    manifest = {"format": FORMAT, "info": info, "model": model, "arrays": digest}
    try:
        manifest = json.loads(json.dumps(manifest, allow_nan=False))
    except (TypeError, ValueError) as problem:
        raise UserError(f"The model's notes and question must be plain JSON: {problem}.") from None
    manifest |= {"sha256": _checksum(manifest), "parsers": stored.parsers}
    texts = {CARD: card, MANIFEST: json.dumps(manifest, indent=1, ensure_ascii=False)}
    files = {name: text.encode(errors="backslashreplace") for name, text in texts.items()}
    files[_archive_name(digest)] = archive
    check_writable(folder)
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / ".lock"):
        if replaces is not None and _revision(folder) != replaces:
            raise UserError(f"The model in {folder} was replaced meanwhile, and is left as it is.")
        for draft in folder.glob(".*.????????.tmp"):  # What a killed writer left.
            draft.unlink()
        # All are written before any is moved, last first, so that a full disk changes nothing.
        with ExitStack() as drafts:
            for name, content in files.items():
                drafts.enter_context(replacing(folder / name)).write_bytes(content)
        for old in folder.glob(_archive_name("?" * 16)):
            if old.name not in files:
                with suppress(OSError):  # Windows keeps a file that is being read.
                    old.unlink()


def check_writable(folder: Path) -> None:
    """Refuse a folder in which saving would overwrite something that is not ours."""
    is_ours = any(folder.glob("arrays-*.npz")) or (folder / ".lock").exists()
    for name in (MANIFEST, CARD):
        if not is_ours and (folder / name).exists():
            raise UserError(f"{folder} has a {name} that is not a model's; save somewhere else.")


def read(folder: Path) -> Stored:
    while True:
        before = stamp(folder)
        manifest = _read_manifest(folder)
        path = folder / _archive_name(manifest["arrays"])
        try:
            archive = path.read_bytes()
            break
        except FileNotFoundError:
            if stamp(folder) == before:  # Otherwise a writer has just replaced the model.
                raise _damaged(path, "is missing") from None
    if hashlib.sha256(archive).hexdigest() != manifest["arrays"]:
        raise _damaged(path, "does not match its hash")
    with reading(folder), np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
        model = _put_arrays(manifest["model"], arrays)
        return Stored(_info(folder, manifest), model, manifest["parsers"])


def read_info(folder: str | Path) -> Info:
    """What the model in `folder` says about itself, without reading its weights."""
    folder = Path(folder)
    if is_pack(folder):
        from engrain.classifier.persistence.jeffy import pack_info

        return pack_info(folder)
    manifest = _read_manifest(folder)
    with reading(folder):
        return _info(folder, manifest)


@contextmanager
def reading(folder: Path, name: str = MANIFEST) -> Iterator[None]:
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
        raise _damaged(folder / name, f"cannot be read ({problem})") from None


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"There is no model in {folder}; make one with `engrain train`.") from None
    with reading(folder):
        manifest: dict[str, Any] = json.loads(content)
        if manifest["format"] > FORMAT:
            raise UserError(f"{path} has format {manifest['format']}; upgrade Engrain to open it.")
        if manifest["sha256"] != _checksum(manifest):
            raise _damaged(path, "does not match its hash")
        manifest["arrays"] = bytes.fromhex(manifest["arrays"]).hex()  # It goes into a file name.
    return manifest


def _revision(folder: Path) -> str | None:
    return read_info(folder).revision if stamp(folder) else None


def _info(folder: Path, manifest: dict[str, Any]) -> Info:
    info = Info.from_json(manifest["info"] | {"revision": manifest["sha256"][:16]})
    return _with_source(info, lambda path: os.path.normpath(folder.resolve() / path))


def _with_source(info: Info, change: Any) -> Info:
    """The rows' paths are absolute in memory and relative on disk, where others may see them."""
    if not info.source:
        return info
    files = [file | {"path": change(file["path"])} for file in info.source["files"]]
    return replace(info, source=info.source | {"files": files})


def _relative(path: str, folder: Path) -> str:
    try:
        return Path(os.path.relpath(path, folder.resolve())).as_posix()
    except ValueError:  # On another Windows drive.
        return path


def _checksum(manifest: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps([manifest[key] for key in _CHECKED]).encode()).hexdigest()


def _archive_name(digest: str) -> str:
    return f"arrays-{digest[:16]}.npz"


def _zipped(arrays: dict[str, Array]) -> bytes:
    content = io.BytesIO()
    np.savez_compressed(content, allow_pickle=False, **arrays)
    return content.getvalue()


def _take_arrays(value: Any, name: str, arrays: dict[str, Array]) -> Any:
    if isinstance(value, np.ndarray):
        arrays[name] = value
        return {"$array": name}
    if isinstance(value, dict):
        return {key: _take_arrays(item, f"{name}.{key}", arrays) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_take_arrays(item, f"{name}.{at}", arrays) for at, item in enumerate(value)]
    return value


def _put_arrays(value: Any, arrays: Any) -> Any:
    if isinstance(value, dict):
        if "$array" in value:
            return arrays[value["$array"]]
        return {key: _put_arrays(item, arrays) for key, item in value.items()}
    return [_put_arrays(item, arrays) for item in value] if isinstance(value, list) else value


def _damaged(path: Path, how: str) -> UserError:
    return UserError(f"The model is damaged: {path} {how}; restore it or train it again.")
