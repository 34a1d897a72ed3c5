"""From a data set's path or name on the Hugging Face hub to the files of one split."""

import json
import os
import re
import tempfile
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from engrain.judge import holds_records, read_text
from engrain.support.errors import UserError, option, suggest
from engrain.support.files import cache_folder, sha256_of
from engrain.support.hub import dataset_files, fetch

MAX_UNPACKED_BYTES = 64 << 30

_SHARD = re.compile(r"(?P<split>.+?)-\d{5}-of-(?P<shards>\d{5})")
_DATA_FILE = re.compile(r"\.(parquet|arrow|jsonl|ndjson)(\.gz)?$", re.IGNORECASE)
_PROBLEM_SUFFIXES = (".json", ".md", ".py")


def locate(dataset: str, split: str | None) -> tuple[list[Path], str | None]:
    """The files or folders that hold the problems, in order, and their split if there are splits."""
    path = Path(dataset).expanduser()
    if path.exists():
        return _on_disk(path, split)
    is_a_name = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", dataset) and not path.parent.is_dir()
    if not is_a_name or holds_records(path) or path.suffix == ".zip":
        raise UserError(f"There is no file or folder {dataset}: check the path.")
    return _on_hub(dataset, split)


def _on_hub(name: str, split: str | None) -> tuple[list[Path], str | None]:
    """Only the split that is asked for is fetched."""
    listed = dataset_files(name)
    if splits := _splits(listed):
        chosen = _choose(splits, split, name)
        return [fetch(name, file, kind="dataset") for file in splits[chosen]], chosen
    archives = [file for file in listed if file.endswith(".zip")]
    if len(archives) != 1:
        raise UserError(f"{name} has no Parquet, Arrow or JSON Lines files: choose another.")
    return _on_disk(_unpacked(fetch(name, archives[0], kind="dataset")), split, name)


def _on_disk(path: Path, split: str | None, name: str = "") -> tuple[list[Path], str | None]:
    name = name or str(path)
    if not path.is_dir():
        is_archive = path.suffix.lower() == ".zip"
        return _on_disk(_unpacked(path), split, name) if is_archive else ([path], None)
    splits = _splits(file.relative_to(path).as_posix() for file in _data_files(path))
    if not splits:
        return sorted(filter(_may_be_a_problem, path.iterdir())), None
    if list(splits) == [""]:
        return [path / file for file in splits[""]], None
    chosen = _choose(splits, split, name)
    return [path / file for file in splits[chosen]], chosen


def _data_files(root: Path) -> Iterable[Path]:
    for folder, subfolders, files in os.walk(root):
        if "bench.json" in files:  # Our own output, with its logs.
            subfolders.clear()
            continue
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "__"))]
        listed = _saved_shards(Path(folder, "state.json")) if "state.json" in files else None
        yield from (Path(folder, name) for name in listed or files)


def _saved_shards(state: Path) -> list[str] | None:
    """`save_to_disk` lists its shards, and leaves older ones and caches beside them."""
    try:
        return [shard["filename"] for shard in json.loads(read_text(state))["_data_files"]]
    except (ValueError, LookupError, TypeError):
        return None


def _may_be_a_problem(path: Path) -> bool:
    if path.name.lower().startswith((".", "_", "readme")) or (path / "bench.json").exists():
        return False
    return path.is_dir() or path.suffix.lower() in _PROBLEM_SUFFIXES


def _splits(files: Iterable[str]) -> dict[str, list[str]]:
    """`data/valid-00000-of-00001.parquet`, `valid/0.parquet` and `valid.jsonl` are `valid`."""
    splits = defaultdict(list)
    for file in sorted(files):
        path = PurePosixPath(file)
        if _DATA_FILE.search(path.name) and not path.name.startswith("."):
            shard = _SHARD.match(path.name)
            stem = shard["split"] if shard else _DATA_FILE.sub("", path.name)
            parts = [*path.parent.parts, *([] if stem.isdigit() else [stem])]
            splits["/".join(part for part in parts if part != "data")].append(file)
    return splits


def _choose(splits: dict[str, list[str]], wanted: str | None, dataset: str) -> str:
    """With several there is no default, since the wrong one may cost a great deal."""
    fitting = [name for name in splits if not wanted or f"/{name}".endswith(f"/{wanted}")]
    if wanted in splits:
        fitting = [wanted]
    if not fitting:
        raise UserError(f"{dataset} has no split {wanted!r}: {suggest(wanted or '', splits)}")
    if len(fitting) > 1:
        raise UserError(
            f"{dataset} has several splits: add {option('split')}, and {suggest('', fitting)}"
        )
    files = splits[fitting[0]]
    shard = _SHARD.match(PurePosixPath(files[0]).name)
    if shard and len(files) != int(shard["shards"]):
        raise UserError(
            f"{dataset} has {len(files)} files of the {int(shard['shards'])} "
            f"that make its split {fitting[0]}: fetch it again."
        )
    return fitting[0]


def _unpacked(archive: Path) -> Path:
    """AlphaCodium publishes its copy of CodeContests as a zip archive."""
    folder = cache_folder() / "datasets" / sha256_of(archive)[:16]
    if folder.is_dir():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    try:
        with (
            zipfile.ZipFile(archive) as packed,
            tempfile.TemporaryDirectory(dir=folder.parent) as tmp,
        ):
            if sum(member.file_size for member in packed.infolist()) > MAX_UNPACKED_BYTES:
                raise UserError(
                    f"{archive} holds more than {MAX_UNPACKED_BYTES >> 30} GiB: split it."
                )
            packed.extractall(draft := Path(tmp, "all"))
            draft.mkdir(exist_ok=True)
            tops = [top for top in draft.iterdir() if top.name != "__MACOSX"]
            (tops[0] if len(tops) == 1 and tops[0].is_dir() else draft).rename(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise UserError(f"{archive} cannot be unpacked ({error}): fetch it again.") from None
    return folder
