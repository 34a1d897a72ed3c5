"""From a model's name to its GGUF file: found, fetched or converted, and then kept."""

import hashlib
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from filelock import FileLock

from engrain.support import hub
from engrain.support.errors import UserError, require_extra
from engrain.support.files import cache_folder, replacing
from engrain.support.output.progress import aside

READY_MADE = {"HuggingFaceTB/SmolLM3-3B": ("ggml-org/SmolLM3-3B-GGUF", "SmolLM3-Q4_K_M.gguf")}
"""GGUF files from llama.cpp's own publisher, a third of the size of the safetensors."""

_SHARD = re.compile(r"(.+)-\d{5}-of-(?!00000)(\d{5})\.gguf")


def gguf_file(name: str) -> Path:
    """The GGUF file for a path or hub name. Of a split one, the first shard, beside the rest."""
    path = Path(name).expanduser()
    if path.is_file():
        return _all_shards(str(path), lambda shard: _existing(Path(shard)))
    if name.endswith(".gguf"):
        if name.count("/") < 2 or name.startswith(("/", ".", "~")) or path.parent.is_dir():
            raise UserError(f"There is no file {name}: give a path, or OWNER/MODEL/FILE.gguf.")
        owner, model, file = name.split("/", 2)
        return _all_shards(file, partial(hub.fetch, f"{owner}/{model}"))
    return _from_folder(path.resolve()) if path.is_dir() else _from_hub(name)


def _all_shards(name: str, get: Callable[[str], Path]) -> Path:
    if not (split := _SHARD.fullmatch(name)):
        return get(name)
    stem, count = split.groups()
    shards = [get(f"{stem}-{i:05}-of-{count}.gguf") for i in range(1, int(count) + 1)]
    return shards[0]


def _existing(part: Path) -> Path:
    if not part.is_file():
        raise UserError(f"The model lacks {part.name}: put that file in {part.parent}.")
    return part


def _from_folder(folder: Path) -> Path:
    stamps = [(file, file.stat().st_mtime_ns) for file in sorted(folder.iterdir()) if file.exists()]
    stem = _stem(folder.name, repr(stamps))
    return _kept(stem) or _convert(
        folder.name, stem, lambda file: (folder / file).is_file(), lambda f: _existing(folder / f)
    )


def _from_hub(name: str) -> Path:
    stem = _stem(name, name)
    if kept := _kept(stem):
        return kept
    # Only a hub that lacks the file leads to converting. A download that breaks is to be resumed.
    if (ready := READY_MADE.get(name)) and hub.has(*ready):
        return hub.fetch(*ready)
    return _convert(name, stem, partial(hub.has, name), partial(hub.fetch, name))


def _stem(name: str, identity: str) -> str:
    return f"{Path(name).name}-{hashlib.sha256(identity.encode()).hexdigest()[:12]}"


def _converted_path(stem: str, quantization: str) -> Path:
    return cache_folder() / "llm" / f"{stem}-{quantization.lower()}.gguf"


def _kept(stem: str) -> Path | None:
    return next(filter(Path.exists, (_converted_path(stem, q) for q in ("Q4_0", "Q8_0"))), None)


def _convert(name: str, stem: str, has: Callable[[str], bool], get: Callable[[str], Path]) -> Path:
    require_extra("local", "gguf", "safetensors", "ml_dtypes")
    from engrain.llm.embedded.convert import read_checkpoint, write_gguf

    aside(f"Fetching and preparing {name}. This happens once.")
    checkpoint = read_checkpoint(name, has, get)
    target = _converted_path(stem, checkpoint.family.quantization.name)
    target.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(target.with_suffix(".lock")):
        for leftover in target.parent.glob(f".{target.name}.*"):  # From a run that was killed.
            leftover.unlink()
        if not target.exists():
            with replacing(target) as draft:
                write_gguf(checkpoint, draft)
    return target
