"""Fetching files from the Hugging Face hub, once and without telemetry."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Literal

from engrain.support.errors import UserError


def fetch(
    repository: str,
    filename: str,
    revision: str | None = None,
    kind: Literal["model", "dataset"] = "model",
) -> Path:
    """A file on the hub. Once it is in the cache, the network is left alone."""
    with _asking_for(f"{filename} of {repository}"):
        from huggingface_hub import errors, hf_hub_download

        download = partial(hf_hub_download, repository, filename, revision=revision, repo_type=kind)
        with suppress(errors.LocalEntryNotFoundError):
            return Path(str(download(local_files_only=True)))
        return Path(str(download()))


def has(repository: str, filename: str) -> bool:
    """Whether a model's file is in the cache or, failing that, the hub offers it now."""
    with _asking_for(f"{filename} of {repository}"):
        from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

        if isinstance(try_to_load_from_cache(repository, filename), str):
            return True
        try:
            get_hf_file_metadata(hf_hub_url(repository, filename), timeout=20)
        except Exception:  # A mirror may refuse with any status, and the hub may be out of reach.
            return False
        return True


def dataset_files(repository: str) -> list[str]:
    """The files of a data set or, where the hub is out of reach, those that are in the cache."""
    with _asking_for(f"the data set {repository}"):
        from huggingface_hub import constants, dataset_info

        try:
            return [file.rfilename for file in dataset_info(repository, timeout=20).siblings or ()]
        except Exception:
            cache = Path(constants.HF_HUB_CACHE, f"datasets--{repository.replace('/', '--')}")
            if not (cache / "refs/main").is_file():
                raise
            snapshot = cache / "snapshots" / (cache / "refs/main").read_text().strip()
            return [file.relative_to(snapshot).as_posix() for file in snapshot.rglob("*.*")]


@contextmanager
def _asking_for(what: str) -> Iterator[None]:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants

    constants.HF_HUB_DISABLE_TELEMETRY = True  # The user's program may have imported it first.
    try:
        yield
    except Exception as error:  # The client lets through those of whichever HTTP library it uses.
        reason = str(error).strip().partition("\n")[0]
        raise UserError(
            f"Could not fetch {what} from the Hugging Face hub, "
            f"so check the name and the connection ({reason})"
        ) from None
