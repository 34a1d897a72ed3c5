"""The child process that trains. It reads one order on standard input and prints the outcome."""

import json
import os
import sys
import threading
from contextlib import redirect_stdout, suppress
from pathlib import Path

from filelock import FileLock

from engrain.classifier import (
    Examples,
    Settings,
    original_examples,
    read_info,
    retrain,
    task_folder,
    train_file,
)
from engrain.server.faults import describe_fault
from engrain.server.training.retrain import retrain_task
from engrain.server.training.store import Store
from engrain.support.errors import UserError


def train_upload(
    store: Store,
    task: str,
    content: bytes,
    *,
    filename: str,
    suffix: str,
    label: str,
    features: list[str] | None,
    description: str,
    encoder: str,
    text_labels: list[str],
) -> None:
    """Train on an uploaded file, which is kept for as long as the task's model came from it.

    `text_labels` says that the file holds texts under these labels, each of which may have one row.
    """
    folder = task_folder(task, store.models)
    path = store.keep_rows(task, content, suffix)
    try:
        settings = Settings(description=description, encoder=encoder, known_labels=text_labels)
        classifier = train_file(path, folder, label, features, settings)
        if text_labels and classifier.info.takes != "text":  # They all look like numbers or dates.
            rows = original_examples(folder)
            texts = [row["text"] for row in rows.inputs]
            retrain(classifier, Examples(texts, rows.labels)).save(folder)
    except UserError as error:
        message = str(error).replace(str(path), filename).replace(path.name, filename)
        raise UserError(message) from None
    finally:
        _drop_unused_rows(store, task, path)


def _drop_unused_rows(store: Store, task: str, upload: Path) -> None:
    """Only a model trained on `upload` makes the earlier ones needless."""
    behind = set()
    with suppress(UserError):
        source = read_info(task_folder(task, store.models)).source or {}
        behind = {Path(file["path"]).name for file in source.get("files", ())}
    if upload.name in behind:
        store.drop_rows(task, keeping=behind)
    else:
        upload.unlink()


def _end_with_the_server() -> None:
    """Or a killed server's trainer might later replace a model that its successor has trained."""
    lifeline = os.dup(0)
    with open(os.devnull) as nothing:  # On Windows a waiting read blocks all other uses of stdin.
        os.dup2(nothing.fileno(), 0)

    def watch() -> None:
        os.read(lifeline, 1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()


def main() -> None:
    order = json.loads(sys.stdin.buffer.readline())
    content = sys.stdin.buffer.read(order["bytes"])
    if len(content) < order["bytes"]:
        sys.exit("The server stopped before it had sent all the rows.")
    _end_with_the_server()
    store, task = Store(Path(order["models"])), order["task"]
    if hasattr(os, "nice"):
        os.nice(10)  # Answering comes first.
    outcome: dict[str, object] = {"result": None}
    try:
        with FileLock(store.folder(task) / "training.lock"), redirect_stdout(sys.stderr):
            if order["upload"] is None:
                outcome["result"] = retrain_task(store, task)
            else:
                train_upload(store, task, content, **order["upload"])
    except UserError as error:
        outcome = {"mistake": str(error)}
    except OSError as error:
        outcome = {"outage": error.strerror or type(error).__name__}
    except Exception as error:
        outcome = {"fault": describe_fault(error)}
    print(json.dumps(outcome))


if __name__ == "__main__":
    main()
