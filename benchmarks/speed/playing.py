"""`jevman play` and `jevman learn`."""

import sys
from functools import partial
from pathlib import Path

from benchmarks.serving.harness import launched
from benchmarks.speed.cases import Case, command
from engrain import jevman
from engrain.jevman.training.learn import TEACHER, learn_player
from engrain.jevman.training.train import train_player


def play(size, work, stack):
    """The baseline replays the same games from their recordings: the rules, with no player."""
    command("jevman", "play", "--games", size, "--out", work)()
    recordings = sorted(work.rglob("game-*"))
    serve = [sys.executable, "-m", "engrain", "jevman", "serve", "--port"]
    url = f"http://127.0.0.1:{stack.enter_context(launched(serve)).port}/v1/systemone"
    return {
        "Python": lambda: list(jevman.play("text", size)),
        "Command": command("jevman", "play", "--games", size),
        "HTTP": lambda: list(jevman.play(url, size)),
        "baseline": lambda: [jevman.verify(each) for each in recordings],
    }


def learn(size, work, stack):
    """The baseline is the published recipe at the same effort, which tunes nothing."""
    effort, teacher = size / 100, TEACHER.read_text()
    return {
        "Python": partial(learn_player, Path("t"), teacher, None, effort=effort),
        "Command": command("jevman", "learn", "--no-llm", "--effort", effort),
        "baseline": partial(train_player, "cloned", "t", Path(), effort=effort),
        "baseline command": command("jevman", "train", "--effort", effort),
    }


CASES = [Case("jevman-play", 1, "game(s)", play), Case("jevman-learn", 1, "% effort", learn)]
