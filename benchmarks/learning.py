"""What a budget buys: accuracy on a test split, with rows chosen by Engrain and at random.

    python -m benchmarks.learning DATASETS banking77 --budgets 1500 --seeds 3

DATASETS has a folder for each set, with `train.csv.gz` and `test.csv.gz`. The training rows go in
without their labels, and a teacher on loopback answers with the true one. Budget 0 means none.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import engrain
from engrain.classifier import evaluate, read_examples, remembering_vectors
from engrain.decision import content_text
from engrain.learn.pool import gather
from tests.learn.loopback import LoopbackTeacher


def measure(
    folder: Path, budgets: list[int], seeds: int, ways: list[str], out_of_scope: str | None
) -> None:
    train, test = (read_examples(folder / f"{split}.csv.gz") for split in ("train", "test"))
    question = {"type": "choice", "criteria": dict.fromkeys(sorted(set(train.labels)))}
    labelled = gather(question, folder / "train.csv.gz", "label", (), seed=0).rows
    truth = {content_text(row.state): row.label for row in labelled}
    with LoopbackTeacher(lambda state, _: truth[content_text(state)]) as teacher:
        for budget, way, seed in ((b, w, s) for b in budgets for w in ways for s in range(seeds)):
            started = time.process_time()
            with tempfile.TemporaryDirectory() as models:
                report = engrain.distil(
                    question,
                    [row.state for row in labelled],
                    teacher=teacher.url,
                    task=folder.name,
                    budget=budget or None,
                    models=models,
                    at_random=way == "random",
                    seed=seed,
                    out_of_scope=out_of_scope,
                )
            seconds = time.process_time() - started
            result = evaluate(report.classifier, test)
            figures = {
                "set": folder.name,
                "way": way,
                "seed": seed,
                "calls": report.teacher_calls,
                "test_accuracy": round(result.accuracy, 4),
                "calibration_error": round(result.calibration_error, 3),
                "held_out_agreement": round(report.evaluation.agreement.value, 3),
                "cpu_seconds": round(seconds, 1),
            }
            if outside := next((each for each in result.classes if each.label == "oos"), None):
                right = result.accuracy * result.rows - (outside.recall or 0) * outside.rows
                figures["in_scope_accuracy"] = round(right / (result.rows - outside.rows), 4)
            print(json.dumps(figures), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("datasets", type=Path)
    parser.add_argument("sets", nargs="+")
    parser.add_argument("--budgets", nargs="+", type=int, default=[1500])
    parser.add_argument(
        "--ways", nargs="+", choices=["chosen", "random"], default=["chosen", "random"]
    )
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--out-of-scope")
    given = parser.parse_args()
    with remembering_vectors():  # Only the first run on a set pays for embedding it.
        for name in given.sets:
            measure(
                given.datasets / name, given.budgets, given.seeds, given.ways, given.out_of_scope
            )


if __name__ == "__main__":
    main()
