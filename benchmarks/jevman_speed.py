"""Time the Jevman arena on one core, and each player in Python and over HTTP.

python benchmarks/jevman_speed.py
"""

import json
import re
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from http.client import HTTPConnection
from typing import Any

import numpy as np

from engrain import jevman
from engrain.jevman.training.features import teacher_actions
from engrain.support.output.terminal import table

SEEDS = range(700, 703)


def text_arena_speed() -> float:
    """Game seconds a second with each request written as JSON, leaving out the player's time."""
    player, thinking = jevman.as_endpoint(jevman.load_player("heuristic")), 0.0

    def endpoint(request: dict[str, Any]) -> dict[str, Any]:
        nonlocal thinking
        json.dumps(request)
        started = time.perf_counter()
        reply = player(request)
        thinking += time.perf_counter() - started
        return reply

    jevman.play_game(player, 0)
    started = time.perf_counter()
    seconds = sum(jevman.play_game(endpoint, seed).result.survived_seconds for seed in range(30))
    return seconds / (time.perf_counter() - started - thinking)


def training_speed() -> float:
    """Game seconds a second in training games, the teacher's time included."""
    env, seconds = jevman.VectorEnv(range(512)), 0.0
    started = time.perf_counter()
    for _ in range(1000):
        env.step(teacher_actions(env.turns))
        seconds += env.turns.seconds.sum()
    return seconds / (time.perf_counter() - started)


def requests_in_games(player: str) -> list[dict[str, Any]]:
    endpoint, seen = jevman.as_endpoint(jevman.load_player(player)), []
    for seed in SEEDS:
        jevman.play_game(lambda request: seen.append(request) or endpoint(request), seed)
    return seen


@contextmanager
def serving(player: str) -> Iterator[tuple[str, int]]:
    """Run `engrain jevman serve`, and give its host and port."""
    command = [sys.executable, "-m", "engrain", "jevman", "serve", "--player", player]
    with subprocess.Popen([*command, "--port", "0"], stderr=subprocess.PIPE, text=True) as server:
        try:
            found = (re.search(r"http://(.+):(\d+)", line) for line in server.stderr or ())
            host, port = next(filter(None, found)).groups()
            yield host, int(port)
        finally:
            server.terminate()


def bare_client(address: tuple[str, int]) -> Callable[[bytes], object]:
    """One connection with next to no cost of its own, so that the time is the server's."""
    connection = socket.create_connection(address)
    replies = connection.makefile("rb")
    head = b"POST / HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n"

    def post(body: bytes) -> object:
        connection.sendall(head + b"content-length: %d\r\n\r\n" % len(body) + body)
        headers = dict(line.partition(b":")[::2] for line in iter(replies.readline, b"\r\n"))
        return json.loads(replies.read(int(headers[b"content-length"])))["answers"]

    return post


def standard_client(address: tuple[str, int]) -> Callable[[bytes], object]:
    connection = HTTPConnection(*address)

    def post(body: bytes) -> object:
        connection.request("POST", "/", body, {"content-type": "application/json"})
        return json.loads(connection.getresponse().read())["answers"]

    return post


def milliseconds(ask: Callable[[Any], object], requests: list[Any]) -> str:
    times = []
    for request in requests:
        started = time.perf_counter()
        ask(request)
        times.append((time.perf_counter() - started) * 1000)
    return ", ".join(f"{figure:.2f}" for figure in np.percentile(times, [50, 99]))


def main() -> None:
    print(f"Arena with request text: {text_arena_speed():,.0f}x real time")
    print(f"Training games: {training_speed():,.0f}x real time\n")
    rows = []
    for player in ("random", "cloned", "text", "planner"):  # `random` shows what HTTP itself costs.
        requests = requests_in_games("text" if player == "random" else player)
        in_python = milliseconds(jevman.as_endpoint(jevman.load_player(player)), requests)
        bodies, row = [json.dumps(one).encode() for one in requests], [player, in_python]
        for client in (bare_client, standard_client):
            with serving(player) as address:
                row.append(milliseconds(client(address), bodies))
        rows.append(row)
    print(table(["ms: median, 99%", "In Python", "HTTP, bare socket", "HTTP, http.client"], rows))


if __name__ == "__main__":
    main()
