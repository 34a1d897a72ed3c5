"""A small data set, programs for it, and an LLM that writes them."""

import json
import threading

from engrain.llm import Reply
from tests.paths import ROOT

CONTEST = ROOT / "examples/contest.jsonl"

SUM = "print(sum(map(int, input().split())))\n"
CEILING = "n, k = map(int, input().split())\nprint(-(-n // k))\n"
FLOOR = "n, k = map(int, input().split())\nprint(n // k)\n"  # It passes the shown test only.
STREAK = "print(max(map(len, input().split('L'))))\n"


def records():
    return [json.loads(line) for line in CONTEST.read_text().splitlines()]


def write_lines(path, lines):
    path.write_text("".join(f"{x if isinstance(x, str) else json.dumps(x)}\n" for x in lines))
    return path


class Scripted:
    """Replies by a word in the prompt. A list is given in turn, and an exception is raised."""

    name = "scripted"

    def __init__(self, **replies):
        self.replies = {"apples": SUM, "boats": FLOOR, "wins": STREAK} | replies
        self.prompts, self._lock = [], threading.Lock()

    def complete(self, request):
        prompt = "\n".join(message.content for message in request.messages)
        with self._lock:
            self.prompts.append(prompt)
            reply = next(reply for word, reply in self.replies.items() if word in prompt)
            if isinstance(reply, list):
                reply = reply.pop(0) if len(reply) > 1 else reply[0]
        if isinstance(reply, Exception):
            raise reply
        return Reply(f"```python\n{reply}```", 100, 20)
