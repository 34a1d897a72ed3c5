"""Finding tasks by name: the user's own, then those that ship with Engrain."""

import os
import re
from pathlib import Path

from engrain.classifier.persistence.manifest import stamp
from engrain.support.errors import UserError, suggest
from engrain.support.files import write_atomically

SHIPPED = Path(__file__).parents[1] / "shipped"

_TASK_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")


def task_folder(task: str, models: str | Path | None = None) -> Path:
    """Where the user's model of `task` belongs. The name cannot lead out of `models`."""
    if not _TASK_NAME.fullmatch(task):
        raise UserError(f"{task[:80]!r} cannot name a task; use 1 to 64 letters, digits, _ or -.")
    return _models_folder(models) / task


def rows_folder(task: str, models: str | Path | None = None) -> Path:
    """Where a task's rows are kept, apart from its model so that this can be shared.

    It is made if need be, for the user's eyes only.
    """
    root = _models_folder(models) / ".rows"
    folder = root / task_folder(task, models).name
    if not folder.is_dir():
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        write_atomically(root / ".gitignore", "*\n")
        folder.mkdir(exist_ok=True)
    return folder


def find_tasks(models: str | Path | None = None) -> dict[str, Path]:
    """The folder of each task. The user's come first, and hide shipped ones of the same name."""
    tasks: dict[str, Path] = {}
    for parent in (_models_folder(models), SHIPPED):
        for folder in sorted(parent.iterdir()) if parent.is_dir() else ():
            if _TASK_NAME.fullmatch(folder.name) and stamp(folder):
                tasks.setdefault(folder.name, folder)
    return tasks


def find_task(task: str, models: str | Path | None = None) -> Path:
    for folder in (task_folder(task, models), SHIPPED / task):
        if stamp(folder):
            return folder
    raise UserError(
        f"There is no task {task!r} in {_models_folder(models)} or among the shipped ones; "
        + suggest(task, find_tasks(models))
    )


def is_shipped(folder: Path) -> bool:
    return folder.parent == SHIPPED


def _models_folder(models: str | Path | None) -> Path:
    return Path(models or os.environ.get("ENGRAIN_MODELS") or "models")
