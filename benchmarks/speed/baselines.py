"""What one would write without Engrain: the usual libraries, with no sandbox and no records.

Each function takes strings and imports what it needs, so that it also runs as a script.
"""

import csv
import json
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path


def _passes(code, given, expected):
    ran = subprocess.run([sys.executable, "-c", code], input=given, capture_output=True, text=True)
    assert ran.stdout.split() == expected.split()


def _run_tests(code, *groups):
    pairs = [pair for tests in groups for pair in zip(tests["input"], tests["output"], strict=True)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda pair: _passes(code, *pair), pairs))


def judge(problems, program):
    problem = json.loads(Path(problems).read_text())
    _run_tests(Path(program).read_text(), problem["public_tests"], problem["private_tests"])


def ask_and_test(problems, url):
    import openai

    client = openai.OpenAI(base_url=url, api_key="unused")

    def attempt(line):
        problem = json.loads(line)
        messages = [{"role": "user", "content": problem["description"]}]
        reply = client.chat.completions.create(model="instant", messages=messages)
        code = reply.choices[0].message.content.strip("`").removeprefix("python")
        _run_tests(code, problem["public_tests"], problem["private_tests"])

    with client, ThreadPoolExecutor(4) as pool:
        list(pool.map(attempt, Path(problems).read_text().splitlines()))


def _read(path, kind):
    import numpy as np

    if kind != "text":
        table = np.loadtxt(path, delimiter=",", skiprows=1)
        return table[:, :-1], table[:, -1].astype(int)
    with open(path, newline="") as file:
        return tuple(zip(*list(csv.reader(file))[1:], strict=True))


def train(path, kind, saved="model.pickle"):
    """One fit with the library's defaults: nothing is chosen, held out or calibrated."""
    from sklearn.linear_model import LogisticRegression
    from sklearn.pipeline import make_pipeline, make_union

    if kind == "text":
        from sklearn.feature_extraction.text import TfidfVectorizer

        words = TfidfVectorizer(ngram_range=(1, 2))
        runs = TfidfVectorizer(analyzer="char", ngram_range=(1, 5))
        model = make_pipeline(make_union(words, runs), LogisticRegression())
    elif kind == "linear":
        from sklearn.preprocessing import StandardScaler

        model = make_pipeline(StandardScaler(), LogisticRegression())
    else:
        from sklearn.ensemble import HistGradientBoostingClassifier

        model = HistGradientBoostingClassifier()
    Path(saved).write_bytes(pickle.dumps(model.fit(*_read(path, kind))))


def evaluate(path, kind, saved):
    from sklearn.metrics import classification_report

    inputs, labels = _read(path, kind)
    classification_report(labels, pickle.loads(Path(saved).read_bytes()).predict(inputs))


def predict(path, kind, saved):
    model = pickle.loads(Path(saved).read_bytes())
    shares = model.predict_proba(_read(path, kind)[0])
    answers = zip(model.classes_[shares.argmax(1)].tolist(), shares.max(1).tolist(), strict=True)
    Path("answers.txt").write_text("".join(f"{label}\t{share:.3f}\n" for label, share in answers))


def encode(path):
    """The floor for a task with an encoder: Engrain's own, and nothing after it."""
    from engrain.classifier.features.encoder import DEFAULT_ENCODER, Encoder

    Encoder.find(DEFAULT_ENCODER).embed(_read(path, "text")[0])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
