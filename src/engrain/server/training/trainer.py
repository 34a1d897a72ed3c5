"""The child process that trains. It reads one pickled job, and answers with a pickle."""

import os
import pickle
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
from engrain.server.faults import as_refusal
from engrain.server.training.jobs import Upload
from engrain.server.training.retrain import retrain_task
from engrain.server.training.store import Store
from engrain.support.errors import UserError
from engrain.support.output.notices import collecting


def train_upload(store: Store, upload: Upload) -> list[str]:
    """Train on a file, which is kept while the task's model comes from it. Gives the notices."""
    query, labels = upload.query, upload.text_labels
    folder = task_folder(query.task_id, store.models)
    path = store.keep_rows(query.task_id, upload.content, upload.suffix)
    features = query.features.split(",") if query.features else None

    def as_uploaded(message: str) -> str:
        return message.replace(str(path), query.filename).replace(path.name, query.filename)

    try:
        settings = Settings(
            description=query.description, encoder=query.encoder, known_labels=list(labels)
        )
        with collecting() as notices:
            classifier = train_file(path, folder, query.label, features, settings)
        if labels and classifier.info.takes != "text":  # They all look like numbers or dates.
            rows = original_examples(folder)
            texts = [row["text"] for row in rows.inputs]
            with collecting() as notices:  # The earlier ones are of a model that is replaced.
                retrain(classifier, Examples(texts, rows.labels)).save(folder)
    except UserError as error:
        raise UserError(as_uploaded(str(error))) from None
    finally:
        _drop_unused_rows(store, query.task_id, path)
    return list(map(as_uploaded, notices))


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
    models, task, upload = pickle.load(sys.stdin.buffer)
    _end_with_the_server()
    store = Store(models)
    if hasattr(os, "nice"):
        os.nice(10)  # Answering comes first.
    outcome: object
    faults: list[str] = []
    try:
        with FileLock(store.folder(task) / "training.lock"), redirect_stdout(sys.stderr):
            outcome = train_upload(store, upload) if upload else retrain_task(store, task)
    except Exception as error:
        outcome = as_refusal(error, faults.append)
    pickle.dump((outcome, faults), sys.stdout.buffer)


if __name__ == "__main__":
    main()
