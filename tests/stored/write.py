"""Write one of everything that Engrain stores, for later releases to open and carry on from.

    python -m tests.stored.write tests/stored/VERSION

Run it with the release's own code, and never edit what it wrote. All the data is made up here.
`release.json` holds the commands that were given and the answers that came back.
"""

import csv
import json
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.stored.outside import (
    ALLOWS_EMPTY,
    ENGRAIN,
    LLM,
    URL,
    Teacher,
    probabilities,
    run,
    serving,
)

TOPICS = {
    "billing": ["invoice", "refund", "charge", "payment"],
    "shipping": ["parcel", "courier", "delivery", "package"],
    "login": ["password", "account", "username", "passcode"],
}
OPENINGS = ["help with my", "where is the", "something is wrong with this", "a question on one"]
ASIDES = ["nice weather", "who won today", "sing a song", "tell a joke", "good night", "I like tea"]
TRAININGS = {
    "linear": "orders.csv --head linear --weight weight --val orders-val.csv "
    "--features kilos,city,day,fragile --term heavy=max(0,kilos-20)",
    "network": "orders.csv --head network --features kilos,city,fragile",
    "trees": "orders.csv --head trees --features kilos,city,day,fragile",
    "levels": "orders.csv --head ordinal --features kilos,city --label size --levels S,M,L",
    "flags": "orders.csv --head linear --features kilos,city --flags fragile,abroad",
    "options": "turns.jsonl --head linear --encoder none",
    "lexical": "tickets.csv --encoder none --question topic.json",
    "encoder": "tickets.csv --head kernel",
    "scope": "chatter.csv --encoder none --out-of-scope other",
    "templates": "alerts.csv --encoder none --head linear --pattern 'took {time:duration}'",
}
ORDER = {"kilos": 19.5, "city": "Oslo", "day": "2026-03-04", "fragile": "no"}
TURN = {"left": "ghost 3 steps away", "up": "ghost 12 steps away", "down": "ghost 9 steps away"}
PROBLEM = {
    "name": "run",
    "description": "Given n and n numbers, print the largest sum of a non-empty run.",
    "public_tests": {"input": ["3\n1 -2 4\n", "2\n5 6\n"], "output": ["4\n", "11\n"]},
    "private_tests": {"input": ["2\n-5 -2\n"], "output": ["-2\n"]},
}
STUB = 'def double(n):\n    """Twice n.\n\n    >>> double(4)\n    8\n    """\n'
CHECKER = "def check(input_text, expected, output):\n    return int(output) >= int(expected)\n"


def write_data(folder):
    dice = random.Random(0)

    def table(name, rows):
        with (folder / name).open("w", newline="") as file:
            writer = csv.DictWriter(file, rows[0], lineterminator="\n")
            writer.writeheader()
            writer.writerows(rows)

    def order():
        kilos, city = dice.randint(1, 40), dice.choice(["Oslo", "Bergen", "Malmö"])
        return {
            "kilos": kilos if dice.random() > 0.05 else "",
            "city": city,
            "day": f"2026-{dice.randint(1, 12):02}-{dice.randint(1, 28):02}",
            "fragile": "yes" if kilos < 12 else "no",
            "abroad": "yes" if city == "Malmö" else "no",
            "size": "SML"[kilos // 14],
            "weight": dice.randint(1, 2),
            "label": "van" if kilos > (10 if city == "Bergen" else 20) else "bike",
        }

    def alert():
        used, tries = dice.randint(40, 99), dice.randint(1, 9)
        text = f"disk {used}% full on {dice.choice(['web', 'db'])}; took {tries * 40} ms"
        return {"text": text, "label": "page" if used + 4 * tries > 92 else "ignore"}

    def turn():
        steps = dict(zip(TURN, dice.sample(range(1, 15), 3), strict=True))
        criteria = {way: f"ghost {count} steps away" for way, count in steps.items()}
        return {"criteria": criteria, "label": max(steps, key=steps.get)}

    tickets = [
        {"text": f"{opening} {word}", "label": topic}
        for topic, words in TOPICS.items()
        for word in words
        for opening in OPENINGS
    ]
    parcels = [{"kilos": kilos / 2, "stops": dice.randint(1, 5)} for kilos in range(1, 81)]
    table("orders.csv", [order() for _ in range(90)])
    table("orders-val.csv", [order() for _ in range(30)])
    table("alerts.csv", [alert() for _ in range(60)])
    table("tickets.csv", tickets)
    table("chatter.csv", tickets + [{"text": text, "label": "other"} for text in ASIDES])
    table("parcels.csv", parcels)
    table("weighed.csv", [row | {"label": row["kilos"] > 20} for row in parcels[::2]])
    again = PROBLEM | {"name": "again", "description": f"Once more. {PROBLEM['description']}"}
    records = {
        "turns.jsonl": [turn() for _ in range(30)],
        "topic.json": [{"type": "choice", "instructions": "Which desk?", "criteria": [*TOPICS]}],
        "carrier.json": [{"type": "choice", "instructions": "How?", "criteria": ["van", "bike"]}],
        "heavy.json": [{"type": "noul", "instructions": "Is it over 20 kilos?"}],
        "run.json": [PROBLEM],
        "contest.jsonl": [PROBLEM, again],
    }
    for name, lines in records.items():
        (folder / name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    for name, code in {"mine.py": ALLOWS_EMPTY, "double.py": STUB, "checker.py": CHECKER}.items():
        (folder / name).write_text(code)


def train(folder):
    for task, options in TRAININGS.items():
        run(folder, f"train --task {task} --data {options}")


def learn(folder):
    carrier = "--question carrier.json --data parcels.csv --budget 30"
    commands = {
        "by_llm": f"{carrier} --teacher llm {LLM}",
        "by_endpoint": f"{carrier} --teacher {URL}",
        "by_rules": f"--question heavy.json --data weighed.csv --teacher rules {LLM}",
    }
    commands = {t: f"learn --task {t} {c} --head linear --overwrite" for t, c in commands.items()}
    for command in commands.values():
        run(folder, command)
    return commands


def correct(folder):
    """Leave two tasks retrained with their corrections, and some corrections waiting."""
    question = {"type": "choice", "criteria": TURN}
    steps = [
        ("/v1/train/file?task_id=uploaded&filename=t.csv&encoder=none", "tickets.csv"),
        ("/v1/feedback", {"task_id": "uploaded", "text": "lorry", "correct_label": "shipping"}),
        ("/v1/retrain", {"task_id": "uploaded"}),
        ("/v1/feedback", {"task_id": "uploaded", "text": "voucher", "correct_label": "billing"}),
        ("/v1/feedback", {"task_id": "linear", "features": ORDER, "correct_label": "bike"}),
        ("/v1/retrain", {"task_id": "linear"}),
        (
            "/v1/feedback",
            {"task_id": "flags", "features": [3, "Oslo"], "correct_label": ["fragile"]},
        ),
        ("/v1/feedback", {"task_id": "options", "question": question, "correct_label": "up"}),
        ("/v1/feedback", {"task_id": "by_llm", "features": [39, 9], "correct_label": "van"}),
    ]
    with serving(folder) as post:
        for route, body in steps:
            status, reply = post(route, (folder / body).read_bytes() if type(body) is str else body)
            if status != 200 or reply.get("status") == "kept":
                raise SystemExit(f"{route}: {reply}")


def answer(folder):
    orders = [ORDER, {"kilos": None, "city": "Turku", "day": "2027-01-01", "fragile": "yes"}]
    texts = ["my refund is late", "Lorry!", "voucher", "what a naïve song about tea"]
    parcels = [{"kilos": 19, "stops": 2}, {"kilos": 23, "stops": None}]
    rows = {
        "linear": orders,
        "trees": orders,
        "network": [{key: row[key] for key in ("kilos", "city", "fragile")} for row in orders],
        "options": [{"criteria": TURN}],
        "templates": ["disk 71% full on db; took 0.2 s", "disk 80% full on mail; hello"],
    }
    for task in ("levels", "flags"):
        rows[task] = [{key: row[key] for key in ("kilos", "city")} for row in orders]
    with (folder / "models/my_cloned.test.jsonl").open() as junctions:
        junction = {"criteria": json.loads(next(junctions))["criteria"]}
    rows |= dict.fromkeys(["learned", "my_cloned"], (junction,))
    rows |= dict.fromkeys(["lexical", "encoder", "scope", "uploaded"], texts)
    rows |= dict.fromkeys(["by_llm", "by_endpoint", "by_rules"], parcels)
    return {
        task: [{"row": row, "probabilities": probabilities(folder, task, row)} for row in asked]
        for task, asked in rows.items()
    }


def solve(folder):
    """Each run folder, by what made it."""
    commands = {
        "auto": "run.json",
        "paper": "run.json --strategy paper",
        "from": "run.json --from mine.py",
        "checker": "run.json --strategy direct --checker checker.py",
        "function": "double.py --strategy direct",
    }
    runs = {}
    for name, options in commands.items():
        command = f"solve {options} {LLM} --runs runs/{name}"
        made = Path(run(folder, command)["run_folder"])
        path = f"runs/{name}/{made.name}"
        total = run(folder, f"judge {path}/tests {path}/solution.py")["total"]
        runs[name] = {"command": command, "folder": path, "tests": total}
    return runs


def bench(folder, teacher):
    start = f"bench contest.jsonl {LLM} --workers 1"
    finished = f"{start} --slice :1 --strategy auto --strategy direct --out finished"
    stopped = f"{start} --strategy paper --out stopped"
    summary = run(folder, finished)
    teacher.requests.clear()
    whole = run(folder, f"{start} --strategy paper --out whole")
    shutil.rmtree(folder / "whole")
    calls = len(teacher.requests)
    teacher.requests.clear()
    teacher.stall_at = calls - 3
    with subprocess.Popen([*ENGRAIN, *stopped.split()], cwd=folder) as process:
        teacher.stalling.wait(120)
        process.kill()
    teacher.stall_at = None
    return {
        "finished": {"command": finished, "summary": summary, "missing_calls": 0},
        "stopped": {"command": stopped, "summary": whole, "missing_calls": 4},
    }


def jevman(folder):
    command = f"jevman learn {LLM} --rounds 1 --effort 0.01 --runs runs/jevman"
    run(folder, command)
    run(folder, "jevman train --effort 0.02")
    entry = "--submit stand-in --name Stand-in --by nobody"
    recorded = {
        "games/game-01.json.gz": "--out games",
        "stand-in": f"--real-time {entry}",
    }
    return {
        "learn": command,
        "recordings": {
            path: run(folder, f"jevman play --player random --games 1 {options}")["scores"]
            for path, options in recorded.items()
        },
    }


def write(destination):
    with tempfile.TemporaryDirectory() as scratch, Teacher() as teacher:
        folder = Path(scratch)
        write_data(folder)
        train(folder)
        release = {"learn": learn(folder)}
        correct(folder)
        release["solve"] = solve(folder)
        release["bench"] = bench(folder, teacher)
        release["jevman"] = jevman(folder)
        release["answers"] = answer(folder)
        (folder / "release.json").write_text(json.dumps(release, indent=1) + "\n")
        # Pages are never read back, the clone's rows are large, and the `.gitignore` of `.rows`
        # would keep that folder out of this repository.
        left_out = shutil.ignore_patterns("*.html", "my_cloned.*.jsonl", ".gitignore")
        shutil.copytree(folder, destination, ignore=left_out)


if __name__ == "__main__":
    write(Path(sys.argv[1]))
