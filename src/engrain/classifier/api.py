"""What callers use: a `Classifier`, and the ways to get one. The trainer loads only to train."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from engrain.classifier.data.examples import Examples, examples_of, read_examples
from engrain.classifier.evaluation.metrics import Evaluation, evaluate
from engrain.classifier.model import Predictor
from engrain.classifier.persistence.card import write_card
from engrain.classifier.persistence.folder import check_writable, load_model, read_info, save_model
from engrain.classifier.persistence.registry import find_task
from engrain.classifier.settings import Settings
from engrain.classifier.types import Driver, Input
from engrain.support.errors import UserError
from engrain.support.files import sha256_of
from engrain.support.output.notices import collecting
from engrain.support.rows import read_table, split_sheet


@dataclass(frozen=True, repr=False, eq=False)
class Classifier(Predictor):
    """A predictor that can also be saved, loaded and explained."""

    notices: tuple[str, ...] = ()
    """What its training had to point out. They are not saved."""

    @classmethod
    def of(cls, predictor: Predictor, notices: Sequence[str] = ()) -> Self:
        parts = {each.name: getattr(predictor, each.name) for each in fields(Predictor)}
        return cls(**parts, notices=tuple(notices))

    @classmethod
    def load(cls, folder: str | Path) -> Self:
        """Open a model folder, or a task of a Jeffy pack."""
        return cls.of(load_model(Path(folder)))

    def save(self, folder: str | Path, replaces: str | None = None) -> None:
        """Write the model to `folder`. Readers meanwhile get the old model or the new one.

        With `replaces`, refuse unless the model there still has that `info.revision`.
        """
        save_model(self, Path(folder), replaces)

    def card(self) -> str:
        """The model card, in Markdown."""
        return write_card(self.info, self.parsers)

    def explain(self, row: Input, top: int = 8) -> list[Driver]:
        """The words and values that moved the answer most, for it or against it."""
        from engrain.classifier.explain import explain

        return explain(self, row)[:top]


def load(task: str, models: str | Path | None = None) -> Classifier:
    """The classifier of `task`, from `models` (default: `ENGRAIN_MODELS` or `./models`)."""
    return Classifier.load(find_task(task, models))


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
    from engrain.classifier.training.pipeline import fit_predictor

    with collecting() as notices:
        predictor = fit_predictor(examples, settings or Settings(), validation)
    return Classifier.of(predictor, notices)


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
    with collecting() as notices:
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
    info = replace(classifier.info, source=source)
    classifier = replace(classifier, info=info, notices=tuple(notices))
    classifier.save(folder)
    return classifier


def evaluate_file(classifier: Classifier, path: str | Path, label: str | None = None) -> Evaluation:
    """Evaluate on a file, whose answers are by default in the columns that training's were."""
    info = classifier.info
    trained_on = (info.source or {}).get("label", "label")
    flags = () if info.answers.is_exclusive else info.labels
    with collecting() as notices:
        table = read_table(Path(path))
        label = label or (trained_on if trained_on in table or "label" not in table else "label")
        answers = {table.find(name) for name in flags or [label]}
        features = [name for name in table.names if name not in answers]
        evaluation = evaluate(classifier, examples_of(table, label, features, flags))
    return replace(evaluation, notices=tuple(notices))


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
    if info.answers.is_fixed:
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
