"""Training from Python or from a file. The trainer itself is imported only when it is called."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from engrain.classifier.data.examples import Examples, examples_of, read_examples
from engrain.classifier.evaluation.metrics import Evaluation, evaluate
from engrain.classifier.model import Classifier
from engrain.classifier.persistence.folder import check_writable, read_info
from engrain.classifier.settings import Settings
from engrain.support.errors import UserError
from engrain.support.files import sha256_of
from engrain.support.rows import read_table, split_sheet


def train(
    inputs: Any,
    labels: Any,
    weights: Any = None,
    validation: Examples | tuple[Any, Any] | None = None,
    **settings: Any,
) -> Classifier:
    """Train on texts, lists of numbers, records or choices. `settings` are those of `Settings`."""
    held_out = Examples(*validation) if isinstance(validation, tuple | list) else validation
    return fit(Examples(inputs, labels, weights), Settings(**settings), held_out)


def fit(
    examples: Examples, settings: Settings | None = None, validation: Examples | None = None
) -> Classifier:
    """Choose and calibrate a classifier on held-out rows, and train it on all of `examples`.

    The held-out rows are `validation`, which is never trained on, or else split off `examples`.
    """
    from engrain.classifier.training import fit_classifier

    return fit_classifier(examples, settings or Settings(), validation)


def train_file(
    path: str | Path,
    folder: str | Path,
    label: str = "label",
    features: Sequence[str] | None = None,
    settings: Settings | None = None,
    validation: str | Path | None = None,
    weight: str | None = None,
) -> Classifier:
    """Train on a file and save to `folder`, noting where the rows are, as `engrain train` does."""
    settings = settings or Settings()
    check_writable(Path(folder))
    how: dict[str, Any] = {"label": label, "features": features and list(features)}
    how["flags"] = list(settings.flags)
    examples = read_examples(path, **how, weight=weight)
    held_out = None if validation is None else read_examples(validation, **how)
    classifier = fit(examples, settings, held_out)
    places = [split_sheet(each) for each in (path, validation) if each is not None]
    is_on_disk = all(file.is_file() for file, _ in places)  # Pipes can be read only once.
    files = [
        {"path": str(file.resolve()), "sha256": sha256_of(file)}
        | ({"sheet": sheet} if sheet else {})
        for file, sheet in places
        if is_on_disk
    ]
    source = {"files": files, "weight": weight, **how}
    classifier = replace(classifier, info=replace(classifier.info, source=source))
    classifier.save(folder)
    return classifier


def evaluate_file(classifier: Classifier, path: str | Path, label: str | None = None) -> Evaluation:
    """Evaluate on a file, whose answers are by default in the columns that training's were."""
    info = classifier.info
    table = read_table(Path(path))
    trained_on = (info.source or {}).get("label", "label")
    label = label or (trained_on if trained_on in table or "label" not in table else "label")
    flags = info.labels if info.kind == "flags" else ()
    answers = {table.find(name) for name in flags or [label]}
    features = [name for name in table.names if name not in answers]
    return evaluate(classifier, examples_of(table, label, features, flags))


def original_examples(folder: str | Path) -> Examples:
    """The rows that the model in `folder` was trained on, if their file is still as it was."""
    source = dict(read_info(folder).source or {})
    if not (files := source.pop("files", None)):
        raise UserError(
            f"{Path(folder).name} was not trained from a file, so its rows are unknown."
        )
    return read_examples(_unchanged(files[0], Path(folder).name), **source)


def original_validation(folder: str | Path) -> Examples | None:
    """The rows of its validation file, if it had one and that is still as it was."""
    source = dict(read_info(folder).source or {})
    if len(files := source.pop("files", ())) < 2:
        return None
    source.pop("weight", None)  # Only training rows are weighted.
    return read_examples(_unchanged(files[1], Path(folder).name), **source)


def retrain(
    classifier: Classifier,
    examples: Examples,
    validation: Examples | None = None,
    notes: Mapping[str, Any] | None = None,
) -> Classifier:
    """Train as `classifier` was trained, on other rows. `notes` are added to its own."""
    info = classifier.info
    known = {each.name for each in fields(Settings)}
    stored = {name: value for name, value in info.settings.items() if name in known}
    if stored.get("parser") == "given":
        stored["parser"] = classifier.parsers
    if info.kind != "options":
        stored["columns"] = list(info.columns)
    settings = Settings(
        **stored,
        question=info.question,
        description=info.description,
        license=info.license,
        credit=info.credit,
        notes={**info.notes, **(notes or {})},
    )
    fresh = fit(examples, settings, validation)
    return replace(fresh, info=replace(fresh.info, source=info.source))


def _unchanged(file: Mapping[str, str], task: str) -> Path:
    path = Path(file["path"])
    if not path.is_file():
        raise UserError(f"The rows of {task} are no longer in {path.name}.")
    if sha256_of(path) != file["sha256"]:
        raise UserError(f"{path.name} has changed since {task} was trained on it.")
    return Path(f"{path}#{file['sheet']}") if "sheet" in file else path
