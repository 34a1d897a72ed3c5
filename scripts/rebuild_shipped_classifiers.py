"""Train the classifiers that ship with Engrain, with default settings.

    python scripts/rebuild_shipped_classifiers.py DATASETS [NAME ...]

DATASETS holds a folder for each task with train.csv.gz, test.csv.gz and, where the authors made
one, val.csv.gz. Each has the columns `text` and `label`. The test rows only supply the figure on
the model card. docs/classifiers.md says where the data comes from.
"""

import argparse
from pathlib import Path

from engrain.classifier import Settings, evaluate_file, fit, read_examples
from engrain.classifier.persistence.card import describe_figures
from engrain.classifier.persistence.registry import SHIPPED

MOST_BYTES = 4_000_000

_CC_BY_4 = "CC BY 4.0, https://creativecommons.org/licenses/by/4.0/"
_MASSIVE = (
    'Trained on "MASSIVE" (2022) by Jack FitzGerald and colleagues and the workers who localised '
    "and judged its utterances, built on SLURP by Emanuele Bastianelli, Andrea Vanzo, Pawel "
    "Swietojanski and Verena Rieser. Copyright Amazon.com Inc. or its affiliates."
)
TASKS = {
    "banking77": Settings(
        description="What a bank's customer wants, among 77 intents",
        license=_CC_BY_4,
        credit='Trained on the data of "Efficient Intent Detection with Dual Sentence Encoders" '
        "(2020) by Iñigo Casanueva, Tadas Temčinas, Daniela Gerz, Matthew Henderson and "
        "Ivan Vulić of PolyAI.",
    ),
    "clinc150": Settings(
        description="150 intents of an assistant, or oos for none",
        license="CC BY 3.0, https://creativecommons.org/licenses/by/3.0/",
        credit='Trained on the OOS+ data of "An Evaluation Dataset for Intent Classification and '
        'Out-of-Scope Prediction" (2019) by Stefan Larson and colleagues of Clinc and the crowd '
        "workers who wrote the queries.",
        out_of_scope="oos",
    ),
    "massive_en": Settings(
        description="60 intents of a voice assistant, in English", license=_CC_BY_4, credit=_MASSIVE
    ),
    "massive_ko": Settings(
        description="60 intents of a voice assistant, in Korean", license=_CC_BY_4, credit=_MASSIVE
    ),
    "sms_spam": Settings(
        description="Whether an English text message is spam",
        license=_CC_BY_4,
        credit="Trained on the SMS Spam Collection v.1 by Tiago Almeida and José María Gómez "
        "Hidalgo, from the UCI Machine Learning Repository.",
    ),
}


def rebuild(task: str, data: Path) -> None:
    validation = read_examples(data / "val.csv.gz") if (data / "val.csv.gz").exists() else None
    classifier = fit(read_examples(data / "train.csv.gz"), TASKS[task], validation)
    figures = evaluate_file(classifier, data / "test.csv.gz").to_json()
    kept = ("accuracy", "interval", "macro_f1", "calibration_error", "rows")
    notes = {"test": {name: figures[name] for name in kept}}
    folder = SHIPPED / task
    classifier.with_info(notes=notes).save(folder)
    (folder / ".lock").unlink(missing_ok=True)
    size = sum(path.stat().st_size for path in folder.iterdir())
    print(f"{task}: {describe_figures(figures)}, {size / 1e6:.2f} MB", flush=True)
    if size > MOST_BYTES:
        raise SystemExit(f"{task} is larger than {MOST_BYTES:,} bytes.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("names", nargs="*", default=list(TASKS))
    arguments = parser.parse_args()
    for task in arguments.names:
        rebuild(task, arguments.datasets / task)


if __name__ == "__main__":
    main()
