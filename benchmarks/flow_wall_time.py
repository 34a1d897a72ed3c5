"""How long does `auto` take beside `paper`, when every call to the LLM takes the same time?

    python benchmarks/flow_wall_time.py PROBLEMS_FOLDER [--latency SECONDS] [--every N] [--seed N]

The LLM is a loopback HTTP server. Asked for code, it replays one of the problem's recorded
candidates, drawn at random and blind to its verdict. Everything else is real.

A replay cannot think: a fix or a brute force is just another draw, and notes and plans are stock
text. Its generator picks among variations of the examples, and its largest input is not large.
Its guessed tests are the recorded ones where there are any, and else repeat the examples. So
this measures how a strategy schedules its calls, and says little about how much it would solve.
"""

import argparse
import json
import re
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from random import Random

import numpy as np
import yaml
from recorded_pools import PROGRAM_SETS, guessed_pairs, read, vary

import engrain
from engrain.judge import read_challenges
from engrain.sandbox import Sandbox
from engrain.support.output.terminal import table
from engrain.support.parallel import parallel_map

STRATEGIES = ("paper", "auto")
SECONDS_A_TEST = 1  # The limit under which the candidates' verdicts were recorded.
CHECKER = "def check(given, expected, output):\n    return output.split() == expected.split()"
VALIDATOR = "def validate(input_text):\n    return bool(input_text.strip())"


class Replay:
    """The replies of one run on one problem."""

    def __init__(self, record, seed):
        self._record, self._seed = record, seed
        self._codes = [each["code"] for each in record["candidates"]]
        self._asked, self._lock = Counter(), threading.Lock()
        self.arrivals = []

    def reply(self, prompt):
        with self._lock:
            self.arrivals.append(time.monotonic())
            self._asked[prompt] += 1
            random = Random(f"{self._seed} {self._asked[prompt]} {prompt}")
        if "Reply with YAML" in prompt:
            return self._notes(random)
        if "`def check(" in prompt:
            code = CHECKER
        elif "`def validate(" in prompt:
            code = VALIDATOR
        elif "`generate(size)`" in prompt:
            code = self._generator()
        else:
            drawn = random.choice(self._codes)
            code = f"# candidate {self._codes.index(drawn)}\n{drawn}"
        return f"```python\n{code}\n```"

    def is_correct(self, code):
        number = re.search(r"# candidate (\d+)", code)
        return bool(number) and self._record["candidates"][int(number[1])]["hidden"] == "ok"

    def _notes(self, random):
        """One document with the keys of every stage, each of which reads only its own."""
        examples = self._record["public_tests"]
        tests = guessed_pairs(self._record) or zip(*examples.values(), strict=True)
        plans = [{"name": "A plan", "steps": f"Use method {random.random()}."} for _ in range(3)]
        return yaml.safe_dump(
            {key: ["As stated."] for key in ("goal", "inputs", "outputs", "explanations")}
            | {"solutions": plans, "order": [1, 2, 3]}
            | {"tests": [{"input": given, "output": wanted} for given, wanted in tests][:8]}
        )

    def _generator(self):
        examples = self._record["public_tests"]["input"]
        return (
            f"import random\nINPUTS = {examples + vary(examples, count=100)!r}\n"
            "def generate(size):\n    return random.choice(INPUTS)\n"
            "def largest():\n    return max(INPUTS, key=len)"
        )


class Server(ThreadingHTTPServer):
    """The name of the model says which replay answers."""

    request_queue_size = 256

    def __init__(self, latency):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.latency, self.replays = latency, {}


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        due = time.monotonic() + self.server.latency
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        text = self.server.replays[request["model"]].reply(request["messages"][0]["content"])
        body = json.dumps({"choices": [{"message": {"content": text}}]}).encode()
        time.sleep(max(0, due - time.monotonic()))
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@dataclass(frozen=True)
class Attempt:
    seconds: float
    rounds: float
    """The time with a call in flight, in latencies."""
    calls: int
    correct: bool


def attempt(problem, replay, strategy, server, sandbox, runs):
    model = f"replay-{id(replay)}"
    server.replays[model] = replay
    start = time.monotonic()
    solution = engrain.solve(
        replace(problem, limits=replace(problem.limits, seconds=SECONDS_A_TEST)),
        model=model,
        base_url=server.url,
        strategy=strategy,
        sandbox=sandbox,
        runs=runs,
        quiet=True,
    )
    seconds = time.monotonic() - start
    if solution.stopped == "outage":
        raise SystemExit(solution.reason)
    rounds = 1 + np.minimum(np.diff(replay.arrivals) / server.latency, 1).sum()
    return Attempt(seconds, rounds, solution.calls, replay.is_correct(solution.code))


def problems(folder, every):
    for name, file in PROGRAM_SETS.items():
        pairs = zip(read_challenges(folder / file), read(folder / file), strict=True)
        for challenge, record in list(pairs)[::every]:
            if not challenge.problem.interactive:
                yield name, challenge.problem, record


def summary(name, attempts):
    """A row of the table, from each strategy's attempts at the same problems."""

    def each(field):
        return np.array([[getattr(one, field) for one in attempts[s]] for s in STRATEGIES])

    paper, auto = each("seconds")
    resampled = np.random.default_rng(0).integers(len(auto), size=(10_000, len(auto)))
    low, high = np.percentile(auto[resampled].sum(1) / paper[resampled].sum(1), [2.5, 97.5])
    means = ("{:.1f} / {:.1f}".format(*each(f).mean(1)) for f in ("seconds", "rounds", "calls"))
    ratio = f"{auto.sum() / paper.sum():.3f} ({low:.3f} to {high:.3f})"
    return [name, len(auto), ratio, *means, "{} / {}".format(*each("correct").sum(1))]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("--latency", type=float, default=5)
    parser.add_argument("--every", type=int, default=1, help="take every Nth problem")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--gap", type=float, default=1.1, help="seconds between two runs' starts")
    parser.add_argument("--runs", type=Path, help="keep the run folders here")
    options = parser.parse_args()
    work = [(*p, s) for p in problems(options.problems, options.every) for s in STRATEGIES]
    with (
        Server(options.latency) as server,
        Sandbox() as sandbox,
        tempfile.TemporaryDirectory() as scratch,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()

        def run(place):
            _, problem, record, strategy = work[place]
            time.sleep(place * options.gap)  # Started together, they would queue for the sandbox.
            replay = Replay(record, options.seed)
            return attempt(problem, replay, strategy, server, sandbox, options.runs or scratch)

        attempts = list(parallel_map(run, range(len(work)), len(work), threads=True))
        server.shutdown()
    groups = {name: {strategy: [] for strategy in STRATEGIES} for name in [*PROGRAM_SETS, "all"]}
    for (name, *_, strategy), made in zip(work, attempts, strict=True):
        groups[name][strategy].append(made)
        groups["all"][strategy].append(made)
    print(f"paper / auto, at {options.latency:g} s a call, with a 95% bootstrap interval")
    headers = ["set", "problems", "auto's share of time", "seconds", "rounds", "calls", "correct"]
    print(table(headers, (summary(*group) for group in groups.items())))


if __name__ == "__main__":
    main()
