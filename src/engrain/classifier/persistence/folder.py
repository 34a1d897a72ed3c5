"""The model folder, format 1: `model.json`, the arrays that it names, and a model card.

Arrays are written first, under a name made from their hash, and replacing `model.json` is the one
step that changes the model. So a crash leaves the old model, and no reader can mix two.
"""

import hashlib
import io
import json
import os
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from engrain.classifier.info import Info
from engrain.classifier.model import Predictor
from engrain.classifier.persistence.card import write_card
from engrain.classifier.persistence.manifest import MANIFEST, damaged, is_pack, naming_damage, stamp
from engrain.classifier.persistence.serialize import from_stored, to_stored
from engrain.classifier.templates import TemplateParser
from engrain.classifier.types import Array
from engrain.support.errors import UserError
from engrain.support.files import replacing

FORMAT = 1
CARD = "README.md"

_CHECKED = ("format", "info", "model", "arrays")  # Not `parsers`, which are the user's to edit.


def save_model(predictor: Predictor, folder: Path, replaces: str | None = None) -> None:
    from filelock import FileLock

    arrays: dict[str, Array] = {}
    model = _take_arrays(to_stored(predictor), "model", arrays)
    archive = _zipped(arrays)
    digest = hashlib.sha256(archive).hexdigest()
    info = _with_source(predictor.info, lambda path: _relative(path, folder)).to_json()
    del info["revision"]
    manifest = {"format": FORMAT, "info": info, "model": model, "arrays": digest}
    try:
        manifest = json.loads(json.dumps(manifest, allow_nan=False))
    except (TypeError, ValueError) as problem:
        raise UserError(f"The model's notes and question must be plain JSON: {problem}.") from None
    parsers = {column: parser.to_json() for column, parser in predictor.parsers.items()}
    manifest |= {"sha256": _checksum(manifest), "parsers": parsers}
    card = write_card(predictor.info, predictor.parsers)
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


def load_model(folder: Path) -> Predictor:
    if is_pack(folder):
        from engrain.classifier.persistence.jeffy import load_pack

        return load_pack(folder)
    while True:
        before = stamp(folder)
        manifest = _read_manifest(folder)
        path = folder / _archive_name(manifest["arrays"])
        try:
            archive = path.read_bytes()
            break
        except FileNotFoundError:
            if stamp(folder) == before:  # Otherwise a writer has just replaced the model.
                raise damaged(path, "is missing") from None
    if hashlib.sha256(archive).hexdigest() != manifest["arrays"]:
        raise damaged(path, "does not match its hash")
    with naming_damage(folder), np.load(io.BytesIO(archive), allow_pickle=False) as arrays:
        model = _put_arrays(manifest["model"], arrays)
        parsers = {name: TemplateParser.from_json(p) for name, p in manifest["parsers"].items()}
        return from_stored(_info(folder, manifest), model, parsers)


def read_info(folder: str | Path) -> Info:
    """What the model in `folder` says about itself, without reading its weights."""
    folder = Path(folder)
    if is_pack(folder):
        from engrain.classifier.persistence.jeffy import pack_info

        return pack_info(folder)
    manifest = _read_manifest(folder)
    with naming_damage(folder):
        return _info(folder, manifest)


def _read_manifest(folder: Path) -> dict[str, Any]:
    path = folder / MANIFEST
    try:
        content = path.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        raise UserError(f"There is no model in {folder}; make one with `engrain train`.") from None
    with naming_damage(folder):
        manifest: dict[str, Any] = json.loads(content)
        if manifest["format"] > FORMAT:
            raise UserError(f"{path} has format {manifest['format']}; upgrade Engrain to open it.")
        if manifest["sha256"] != _checksum(manifest):
            raise damaged(path, "does not match its hash")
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
