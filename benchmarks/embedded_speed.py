"""How much faster is a llama-server than the wheel, on a whole solve and on fixed work?

    python benchmarks/embedded_speed.py "$(scripts/build_llama_server)" --out speed.json

The two take turns, and both solves of a round have the same seed. Other kernels may still sample
other tokens, so the tokens are shown. What `--out` holds is not measured again.
"""

import argparse
import json
import os
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from tabulate import tabulate

import engrain
from engrain.llm import Message, Relay, Request, connect
from engrain.support.files import write_atomically

PROBLEM = Path(__file__).parents[1] / "examples" / "problems" / "stamps.md"
WORDS_READ = 400
TOKENS_WRITTEN = {1: 48, 4: 32, 16: 16}  # By each of so many samples.


def whole_solve(model, problem, seed):
    """From starting the server to the tested program."""

    def seeded(request):
        return llm.complete(replace(request, fields={"seed": 1000 * seed + request.sample}))

    start = time.perf_counter()
    with connect(model) as llm, tempfile.TemporaryDirectory() as runs:
        relay = replace(Relay.of(llm), send=seeded)
        solution = engrain.solve(problem, model=relay, runs=runs, quiet=True)
    seconds = time.perf_counter() - start
    return {"seconds": seconds, "tokens": solution.tokens, "status": solution.status}


def rates(model):
    """Tokens a second. The samples find their prompt already read."""
    prompt = [Message("user", "Continue:" + " one two three four" * (WORDS_READ // 4))]

    def timed(samples, tokens):
        start = time.perf_counter()
        request = Request(prompt, 0.6, tokens, samples=samples, fields={"ignore_eos": True})
        return llm.complete(request), time.perf_counter() - start

    with connect(model) as llm:
        reply, seconds = timed(1, 1)
        measured = {"reading a prompt": reply.prompt_tokens / seconds}
        for samples, tokens in TOKENS_WRITTEN.items():
            measured[f"writing {samples} at once"] = samples * tokens / timed(samples, tokens)[1]
    return measured


def report(wheel, other):
    """Each side maps `rates` and the rounds' names to what was measured."""
    rows = [
        (f"{work}, tokens a second", rate, other["rates"][work], other["rates"][work] / rate)
        for work, rate in wheel["rates"].items()
    ]
    rounds = [name for name in wheel if name != "rates" and name in other]
    for name in rounds:
        ours, theirs = wheel[name], other[name]
        print(f"{name}:", *(f"{s['status']} in {s['tokens']:,} tokens;" for s in (ours, theirs)))
    if rounds:
        slow, fast = (sum(side[name]["seconds"] for name in rounds) for side in (wheel, other))
        rows.append(("a whole solve, seconds", slow / len(rounds), fast / len(rounds), slow / fast))
    print(
        tabulate(rows, ["", "wheel", "llama-server", "ratio"], floatfmt=("", ".1f", ".1f", ".2f"))
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("llama_server")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--model", default="local")
    parser.add_argument("--problem", type=Path, default=PROBLEM)
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()

    results = json.loads(given.out.read_text()) if given.out.exists() else {}
    servers = ["wheel", given.llama_server]
    sides = {name: results.setdefault(given.model, {}).setdefault(name, {}) for name in servers}
    for seed in range(given.rounds + 1):
        name = f"{given.problem.name}, seed {seed}" if seed else "rates"
        for server in servers[:: (-1) ** seed]:
            if name not in sides[server]:
                os.environ["ENGRAIN_LLAMA_SERVER"] = server
                sides[server][name] = (
                    whole_solve(given.model, given.problem, seed) if seed else rates(given.model)
                )
                write_atomically(given.out, json.dumps(results, indent=1))
    report(*sides.values())


if __name__ == "__main__":
    main()
