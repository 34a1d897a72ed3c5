"""Accuracy and calibration with default settings, on the test splits of public data sets.

    python benchmarks/classifier_accuracy.py DATASETS [NAME ...] [--encoder none] [--shipped]

DATASETS holds a folder for each set, with train.csv.gz, test.csv.gz and perhaps val.csv.gz.
Each result is printed as soon as it is known, so name the remaining sets to resume.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np

from engrain.classifier import Classifier, Examples, Settings, evaluate, read_examples, train_file
from engrain.classifier.persistence.registry import SHIPPED

NAMES = ["banking77", "clinc150", "massive_en", "massive_ko", "sms_spam", "letter", "adult"]


def jeffys_sample(test: Examples) -> Examples:
    """The at most 2,000 test rows that Jeffy's published figures are for."""
    if len(test) <= 2000:
        return test
    rows = np.random.RandomState(42).choice(len(test), 2000, replace=False)
    return Examples([test.inputs[row] for row in rows], [test.labels[row] for row in rows])


def trained(data: Path, encoder: str) -> Classifier:
    settings = Settings(encoder=encoder, out_of_scope="oos" if data.name == "clinc150" else None)
    validation = next(data.glob("val.csv.gz"), None)
    started, started_cpu = time.perf_counter(), time.process_time()
    with tempfile.TemporaryDirectory() as folder:
        classifier = train_file(data / "train.csv.gz", folder, "label", None, settings, validation)
    seconds, cpu_seconds = time.perf_counter() - started, time.process_time() - started_cpu
    print(f"{data.name}: trained in {seconds:.0f} s ({cpu_seconds:.0f} s of CPU)")
    return classifier


def measure(classifier: Classifier, data: Path) -> str:
    test = read_examples(data / "test.csv.gz")
    whole, sample = evaluate(classifier, test), evaluate(classifier, jeffys_sample(test))
    low, high = whole.interval
    refused = "".join(f", oos recall {c.recall:.1%}" for c in whole.classes if c.label == "oos")
    return (
        f"{data.name}: {whole.accuracy:.2%} ({low:.1%} to {high:.1%}), "
        f"Jeffy's sample {sample.accuracy:.2%}, macro F1 {whole.macro_f1:.3f}, "
        f"calibration error {whole.calibration_error:.3f}{refused}, "
        f"{classifier.info.head} head"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("names", nargs="*", default=NAMES)
    parser.add_argument("--encoder", default="auto")
    parser.add_argument("--shipped", action="store_true", help="measure, but do not train")
    arguments = parser.parse_args()
    for name in arguments.names:
        data = arguments.datasets / name
        is_ready = arguments.shipped and (SHIPPED / name).is_dir()
        classifier = (
            Classifier.load(SHIPPED / name) if is_ready else trained(data, arguments.encoder)
        )
        print(measure(classifier, data), flush=True)


if __name__ == "__main__":
    main()
