"""Engrain's server beside Jeffy's and a bare JSON echo, in one run.

    python benchmarks/serving/compare.py JEFFY_VENV BANKING77_FOLDER

Both serve Jeffy's own `poker_decision` pack for numbers, and banking77 on all-MiniLM-L6-v2 for
text. Jeffy is pointed at that encoder in place of its two larger ones, which favours it.
"""

import asyncio
import itertools
import random
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import click
import numpy as np
from harness import ECHO, Connection, Server, engrain_command, launched, post, timings

from engrain.classifier import train
from engrain.support.output.terminal import table
from engrain.support.rows import read_table

JEFFY = """
import sys, uvicorn
import jeffy.catalog, jeffy.engine, jeffy.server

encoder = "sentence-transformers/all-MiniLM-L6-v2"
jeffy.catalog.KNOWN_ENCODERS[encoder] = 384
jeffy.engine.ENCODER = jeffy.server.MULTILINGUAL_ENCODER = encoder
uvicorn.run(jeffy.server.app, host="127.0.0.1", port=int(sys.argv[1]), log_level="warning")
"""
ROUNDS = 7
CLIENTS = 32
LOAD_SECONDS = 8


def start_all(stack: ExitStack, jeffy_venv: Path) -> dict[str, Server]:
    work = Path(stack.enter_context(tempfile.TemporaryDirectory()))
    pack = next(jeffy_venv.rglob("jeffy/pack/poker_decision"))
    shutil.copytree(pack, work / "models" / pack.name)
    points = np.random.default_rng(0).random((2600, 18))
    train(points, (points[:, 0] * 26).astype(int), head="network").save(work / "models" / "network")
    jeffy_settings = {
        "JEFFY_NO_UPDATE_CHECK": "1",
        "HF_HUB_DISABLE_TELEMETRY": "1",
        "JEFFY_ENABLE_TRAINING": "1",
        "JEFFY_PACK_DIR": str(work / "models"),
        "JEFFY_TRAINED_DIR": str(work / "trained"),
        "JEFFY_FEEDBACK_DIR": str(work / "feedback"),
        "JEFFY_ANALYTICS_FILE": str(work / "analytics.jsonl"),
    }
    jeffy = [str(jeffy_venv / "bin" / "python"), "-c", JEFFY]
    return {
        "echo": stack.enter_context(launched([sys.executable, "-c", ECHO])),
        "Engrain": stack.enter_context(launched(engrain_command(work / "models"))),
        "Jeffy": stack.enter_context(launched(jeffy, jeffy_settings)),
    }


def one_by_one(servers: dict[str, Server], requests: list[bytes]) -> dict[str, list[float]]:
    """The servers take turns, so that a change in the machine's load falls on all of them."""
    seconds: dict[str, list[float]] = {name: [] for name in servers}
    for _, (name, server) in itertools.product(range(ROUNDS), servers.items()):
        seconds[name] += timings(server, requests)[len(requests) // 10 :]
    return seconds


async def under_load(
    server: Server, texts: list[bytes], numeric: bytes
) -> tuple[float, list[float]]:
    """Texts a second from many clients, and the times of numeric requests sent meanwhile."""
    started = time.perf_counter()
    waiting = itertools.cycle(texts)

    async def client(is_numeric: bool) -> list[float]:
        connection, seconds = await Connection().open(server), []
        while (sent := time.perf_counter()) < started + LOAD_SECONDS:
            status, body = await connection.exchange(numeric if is_numeric else next(waiting))
            assert status == 200, body
            seconds.append(time.perf_counter() - sent)
            if is_numeric:
                await asyncio.sleep(0.01)
        connection.close()
        return seconds

    numeric_seconds, *others = await asyncio.gather(*(client(n == 0) for n in range(CLIENTS + 1)))
    return sum(map(len, others)) / (time.perf_counter() - started), numeric_seconds


def milliseconds(seconds: list[float]) -> str:
    slow = statistics.quantiles(seconds, n=100, method="inclusive")[98]
    return f"{statistics.median(seconds) * 1000:.3f} ({slow * 1000:.2f})"


@click.command(help=__doc__)
@click.argument("jeffy_venv", type=click.Path(exists=True, path_type=Path))
@click.argument("banking77", type=click.Path(exists=True, path_type=Path))
def main(jeffy_venv: Path, banking77: Path) -> None:
    chance = random.Random(0)
    vectors = [[round(chance.random(), 4) for _ in range(18)] for _ in range(1000)]
    numeric = [post("/v1/predict", {"task": "poker_decision", "features": v}) for v in vectors]
    wide = [post("/v1/predict", {"task": "network", "features": v}) for v in vectors]
    question = {"type": "choice", "criteria": dict.fromkeys(["call", "check", "fold", "raise"])}
    common = {
        "model": "jev-latest",
        "capability": "poker_decision",
        "questions": {"move": question},
    }
    questions = [post("/v1/systemone", {"state": v, **common}) for v in vectors]
    rows = list(read_table(banking77 / "test.csv.gz").rows())
    chance.shuffle(rows)
    texts = [post("/v1/predict", {"task": "banking77", "text": row["text"]}) for row in rows]
    examples: dict[str, list[str]] = {}
    for row in rows[:800]:  # Jeffy needs a head for this encoder. Only its speed is measured.
        examples.setdefault(row["label"], []).append(row["text"])
    results: dict[str, dict[str, str]] = {}

    with ExitStack() as stack:
        servers = start_all(stack, jeffy_venv)
        peers = {name: servers[name] for name in ("Engrain", "Jeffy")}
        results["Start to ready, s"] = {n: f"{s.start_seconds:.2f}" for n, s in servers.items()}
        seconds = one_by_one(servers, numeric)
        results["Numeric, ms"] = {n: milliseconds(s) for n, s in seconds.items()}
        results["Numeric, a second"] = {n: f"{len(s) / sum(s):.0f}" for n, s in seconds.items()}
        seconds = one_by_one({name: servers[name] for name in ("echo", "Engrain")}, wide)
        results["A network of 26 labels, ms"] = {n: milliseconds(s) for n, s in seconds.items()}
        seconds = one_by_one(servers, questions[:400])
        results["System One, ms"] = {n: milliseconds(s) for n, s in seconds.items()}
        results["Memory so far, MB"] = {n: f"{s.megabytes():.0f}" for n, s in servers.items()}

        training = {"task_id": "banking77", "examples": examples, "test_size": 0}
        training["encoder"] = "sentence-transformers/all-MiniLM-L6-v2"
        timings(servers["Jeffy"], [post("/v1/train", training)])
        seconds = one_by_one(peers, texts[:60])
        results["Text, ms"] = {n: milliseconds(s) for n, s in seconds.items()}
        loads = {n: asyncio.run(under_load(s, texts, numeric[0])) for n, s in peers.items()}
        results[f"Text, {CLIENTS} clients, a second"] = {n: f"{v[0]:.0f}" for n, v in loads.items()}
        results["Numeric meanwhile, ms"] = {n: milliseconds(v[1]) for n, v in loads.items()}
        results["Memory at the end, MB"] = {n: f"{s.megabytes():.0f}" for n, s in servers.items()}

    lines = [[what, *(cells.get(name, "") for name in servers)] for what, cells in results.items()]
    click.echo(table(["median (99th percentile)", *servers], lines))


if __name__ == "__main__":
    main()
