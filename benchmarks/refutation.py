"""Of recorded programs that pass the examples, which do `auto`'s stress tests refute, and pick?

    python benchmarks/refutation.py PROBLEMS_FOLDER [--half chosen|held-out] [--cache FOLDER]

Each problem's recorded candidates stand in for the samples, and nothing is fixed. The tools, their
repairs and the answers worked out by hand are replayed from `model_written_tools.jsonl`: a model
wrote them from Engrain's prompts alone, and ran no code. Hidden tests give a program its label and
nothing else. The recorded labels come from comparing outputs, so where the LLM finds that several
answers are valid they are also taken again with its checker. The flow was developed on the first,
third, fifth... problem of each set.

A request that has no recorded reply is left in the cache as NAME.prompt.md. Put a model's reply
beside it as NAME.reply.md, and the next run records it. A rerun carries on from the cache.
"""

import argparse
import json
import re
from collections import Counter
from hashlib import sha256
from pathlib import Path
from random import Random
from zlib import crc32

from recorded_pools import PROGRAM_SETS, read

from engrain.flow.context import RunContext, Waiting
from engrain.flow.log.folder import RunFolder
from engrain.flow.strategies import stress, take_checker
from engrain.flow.stress.candidates import Candidates
from engrain.judge import PYTHON, read_challenges
from engrain.llm import Budget, Meter, OutageError, Reply
from engrain.sandbox import Run, Sandbox
from engrain.support.files import write_atomically
from engrain.support.jsonl import JsonLog
from engrain.support.output.terminal import table

REPLIES = Path(__file__).with_name("model_written_tools.jsonl")
HALVES = {"chosen": slice(0, None, 2), "held-out": slice(1, None, 2), "both": slice(None)}


class Recorded:
    """The replies to one problem's requests."""

    name = "recorded"

    def __init__(self, problem, folder):
        self._problem, self._folder, self._log = problem, folder, JsonLog(REPLIES)
        lines = map(json.loads, REPLIES.read_text().splitlines() if REPLIES.exists() else ())
        self._replies = {e["request"]: e["reply"] for e in lines if e["problem"] == problem}

    def complete(self, request):
        prompt = request.messages[-1].content
        name = slug(f"{request.title} {request.sample}")
        if request.stage == "work_out" or request.title.startswith("Fixing"):
            name += f"-{crc32(re.findall('(?s)```.*?```', prompt)[-1].encode()):08x}"
        if name not in self._replies:
            if not (file := self._folder / f"{name}.reply.md").exists():
                write_atomically(self._folder / f"{name}.prompt.md", prompt)
                raise OutageError(f"No reply is recorded for {name}.")
            self._replies[name] = reply = file.read_text()
            self._log.append({"problem": self._problem, "request": name, "reply": reply})
        return Reply(self._replies[name])


class RememberingSandbox(Sandbox):
    """Waiting for slow programs is most of the work, so a rerun does not do that again."""

    def __init__(self, folder):
        super().__init__()
        self._slow = folder

    def run(self, job):
        if (mark := self._slow / sha256(repr(job).encode()).hexdigest()).exists():
            return Run(b"", "", -9, job.limits.seconds, "time")
        if (ran := super().run(job)).exceeded == "time":
            write_atomically(mark, "")
        return ran


def slug(text):
    return re.sub(r"\W+", "-", text).strip("-").lower()


def examine(challenge, record, sandbox, folder):
    """For each survivor: its labels, what refutes it, and whether it is the one picked."""
    recorded = [each for each in record["candidates"] if each["public"] == "ok"]
    Random(0).shuffle(recorded)  # A tie goes to the first, and the file is sorted by model.
    if not recorded:
        return []
    llm, log = Recorded(record["name"], folder), RunFolder(folder, "run", {})
    meter = Meter(Budget(None, None, None))
    candidates = Candidates(RunContext.of(challenge.problem, PYTHON, llm, meter, sandbox, log))
    candidates.add(drafts := [log.draft(each["code"]) for each in recorded])
    with Waiting() as waiting:
        take_checker(candidates, waiting)
    for _ in stress(candidates) if candidates.can_compare else ():
        pass
    picked = next((draft for draft in candidates.ranked() if draft in drafts), None)

    def describe(draft, label):
        failed = (check for check in candidates.checks if not draft.outcome(check).passed)
        passes = label == "ok"
        if label == "wrong" and candidates.run.wrote_checker:
            verdicts = (candidates.run.judge.run(draft.code, test) for test in challenge.tests)
            passes = all(each.verdict == "accepted" for each in verdicts)
        return {
            "program": draft.number,
            "recorded": label == "ok",
            "with checkers": passes,
            "refuted": next((draft.outcome(check).verdict for check in failed), None),
            "picked": draft is picked,
        }

    labelled = zip(drafts, (each["hidden"] for each in recorded), strict=True)
    return [describe(draft, label) for draft, label in labelled if label != "unfinished"]


def results(options, file, sandbox):
    path = options.problems / file
    for challenge, record in list(zip(read_challenges(path), read(path), strict=True))[
        HALVES[options.half]
    ]:
        folder = options.cache / slug(record["name"])
        if not (result := folder / "result.json").exists():
            try:
                found = examine(challenge, record, sandbox, folder)
            except OutageError as outage:
                print(f"{record['name']} is left out. {outage}")
                continue
            write_atomically(result, json.dumps(found))
        yield json.loads(result.read_text())


def row(name, pools, labels):
    def share(part, whole):
        return f"{part} of {whole} ({part / max(whole, 1):.1%})"

    failing = [each["refuted"] for pool in pools for each in pool if not each[labels]]
    passing = [each["refuted"] for pool in pools for each in pool if each[labels]]
    picked = sum(any(each[labels] and each["picked"] for each in pool) for pool in pools)
    return [
        name,
        labels,
        share(sum(map(bool, failing)), len(failing)),
        share(sum(map(bool, passing)), len(passing)),
        ", ".join(f"{n} {by}" for by, n in Counter(filter(None, passing)).most_common()),
        share(picked, len(pools)),
        sum(any(each[labels] for each in pool) for pool in pools),
    ]


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("problems", type=Path)
    parser.add_argument("--half", choices=HALVES, default="both")
    parser.add_argument("--cache", type=Path, default=Path("runs/refutation"))
    options = parser.parse_args()
    with RememberingSandbox(options.cache / "slow") as sandbox:
        sets = {name: list(results(options, file, sandbox)) for name, file in PROGRAM_SETS.items()}
    sets["all"] = [each for found in sets.values() for each in found]
    headers = ["set", "labels", "failing, refuted", "passing, refuted", "by", "picked", "ceiling"]
    rows = (row(*each, labels) for labels in ("recorded", "with checkers") for each in sets.items())
    print(table(headers, rows))


if __name__ == "__main__":
    main()
