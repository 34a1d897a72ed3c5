"""How often does the server's trial refuse a batch of wrong corrections, and one of right ones?

    python benchmarks/retraining.py DATASETS

Each task is 8 to 100 random rows of a public set's two commonest labels, with no sentence encoder.
A batch corrects a third as many further rows: each to its own label, or each to the other.
"""

import json
import logging
import sys
import tempfile
from collections import Counter
from itertools import product
from pathlib import Path
from random import Random

from engrain.classifier import Settings, train_file
from engrain.server.training.retrain import retrain_task
from engrain.server.training.store import Correction, Store
from engrain.support.rows import read_table

SETS = ("sms_spam", "banking77", "letter", "adult")
SIZES = (8, 20, 50, 100)
SEEDS = range(3)


def rows_by_label(file):
    table = read_table(file)
    cells = zip(*map(table.texts, table.names), strict=True)
    rows = [dict(zip(table.names, row, strict=True)) for row in cells]
    labels = Counter(row["label"] for row in rows).most_common(2)
    return {label: [row for row in rows if row["label"] == label] for label, _ in labels}


def is_refused(by_label, size, seed, wrongly):
    drawn = [Random(seed).sample(rows, size // 2 + size // 6) for rows in by_label.values()]
    other = dict(zip(by_label, reversed(by_label), strict=True))
    with tempfile.TemporaryDirectory() as folder:
        file, store = Path(folder, "rows.jsonl"), Store(Path(folder, "models"))
        file.write_text("".join(json.dumps(r) + "\n" for rows in drawn for r in rows[: size // 2]))
        info = train_file(file, store.models / "task", settings=Settings(encoder="none")).info
        for row in (row for rows in drawn for row in rows[size // 2 :]):
            features = {column: row[column] for column in info.columns}
            sent = features if info.takes == "text" else {"features": features}
            label = other[row["label"]] if wrongly else row["label"]
            store.add_correction("task", Correction(sent, label))
        return retrain_task(store, "task")["status"] == "kept"


def main():
    logging.getLogger("engrain").setLevel(logging.ERROR)
    sets = [rows_by_label(Path(sys.argv[1], name, "train.csv.gz")) for name in SETS]
    for kind, wrongly in (("wrong", True), ("right", False)):
        refused = [is_refused(*task, wrongly) for task in product(sets, SIZES, SEEDS)]
        print(f"{kind} corrections: {sum(refused)} of {len(refused)} batches refused")


if __name__ == "__main__":
    main()
