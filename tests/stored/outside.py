"""Engrain from outside: its command, its server, and a teacher on loopback for them to call."""

import errno
import json
import re
import shlex
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import engrain

ENGRAIN = [sys.executable, "-m", "engrain"]
PORT = 28471
"""Fixed, because paid answers and replies are kept under the teacher's address."""
URL = f"http://127.0.0.1:{PORT}"
LLM = f"--model stand-in --base-url {URL}/v1"

_READ = "input()\na = list(map(int, input().split()))\n"
_SCAN = "for x in a:\n    run = max(run + x, x)\n    best = max(best, run)\nprint(best)\n"
RIGHT = f"{_READ}best, run = a[0], 0\n{_SCAN}"
ALLOWS_EMPTY = f"{_READ}best, run = 0, 0\n{_SCAN}"
BRUTE_FORCE = f"{_READ}print(max(sum(a[i:j]) for j in range(len(a) + 1) for i in range(j)))\n"
GENERATOR = """\
import random


def generate(size):
    return f"2\\n{random.randint(-2, 1)} {random.randint(-1, 1)}"


def largest():
    return "50\\n" + " ".join(str(random.randint(-9, 9)) for _ in range(50))
"""
DOUBLE = "def double(n):\n    return 2 * n\n"
RULE = 'def decide(row):\n    return row["kilos"] > 20\n'
PLAYER = """\
GHOST = 3.0


def score(option):
    return GHOST * min(option["ghost_steps"], 8) - option["pellet_steps"]
"""
_NOTES = "goal: [find the best run]\ninputs: [numbers]\noutputs: [a sum]"
_TESTS = 'tests:\n- {input: "2\\n-3 -1", output: "-1"}\n- {input: "1\\n7", output: "7"}'
_REPLY_BY_CUE = {
    "decide(row)": RULE,
    "score(option)": PLAYER,
    "def double": DOUBLE,
    "has failed a test": RIGHT,
    "take the less usual": f"# Every run in turn.\n{BRUTE_FORCE}",
    "I need a brute force": BRUTE_FORCE,
    "generate(size)": GENERATOR,
    "restate this problem": _NOTES,
    "write the notes afresh": _NOTES,
    "explain why its input": "explanations: [take the four, take both]",
    "different ways": "solutions:\n- {name: scan, steps: scan once}\n- {name: all, steps: try all}",
    "Rank these solutions": "order: [1, 2]",
    "new tests": _TESTS,
    "Proposed test": _TESTS,
    "": ALLOWS_EMPTY,
}


def _chat(request):
    prompt = "\n".join(message["content"] for message in request["messages"])
    if rows := re.findall(r"^Row (\d+): (.*)", prompt, re.MULTILINE):
        text = "\n".join(f'{number}: "{_carrier(json.loads(row))}"' for number, row in rows)
    else:
        text = next(reply for cue, reply in _REPLY_BY_CUE.items() if cue in prompt)
    message = {
        "role": "assistant",
        "content": f"```python\n{text}```" if text[-1] == "\n" else text,
    }
    usage = {"prompt_tokens": 900, "completion_tokens": 100}
    return {"choices": [{"message": message, "finish_reason": "stop"}], "usage": usage}


def _system_one(request):
    choice = _carrier(request["state"])
    shares = {option: 0.9 if option == choice else 0.1 for option in ("van", "bike")}
    answer = {"type": "choice", "choice": choice, "probabilities": shares, "confidence": 0.8}
    answers = dict.fromkeys(request["questions"], answer)
    return {
        "model": "stand-in",
        "answers": answers,
        "usage": {"input_tokens": 9, "output_tokens": 0},
    }


def _carrier(parcel):
    return "van" if parcel["kilos"] > 20 else "bike"


class Teacher(ThreadingHTTPServer):
    """An LLM and a System One endpoint in one. It never answers call number `stall_at`."""

    request_queue_size = 64

    def __init__(self, port=PORT):
        deadline = time.monotonic() + 150
        while True:
            try:
                super().__init__(("127.0.0.1", port), _Handler)
                break
            except OSError as error:  # Another run of these tests has the port.
                if error.errno != errno.EADDRINUSE or time.monotonic() > deadline:
                    raise
                time.sleep(0.1)
        self.requests, self.stall_at = [], None
        self.stalling, self.closing = threading.Event(), threading.Event()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        self.shutdown()
        self.server_close()

    def reply(self, request):
        return _chat(request) if "messages" in request else _system_one(request)


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.server.requests.append(request)
        if len(self.server.requests) == self.server.stall_at:
            self.server.stalling.set()
            self.server.closing.wait()
            return
        body = json.dumps(self.server.reply(request)).encode()
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.send_header("content-length", len(body))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def run(folder, command, status=0):
    """What `engrain COMMAND --json` prints in `folder`."""
    words = [*ENGRAIN, *shlex.split(command), "--json"]
    done = subprocess.run(words, cwd=folder, capture_output=True, text=True)
    if done.returncode != status:
        raise AssertionError(f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return json.loads(done.stdout)


def probabilities(folder, task, row):
    given = engrain.Choice(row["criteria"]) if isinstance(row, dict) and "criteria" in row else row
    return dict(engrain.load(task, models=folder / "models").predict(given).probabilities)


@contextmanager
def serving(folder):
    """`engrain serve` in `folder`, as a function that posts and gives the status and the reply."""
    words = [*ENGRAIN, "serve", "--port", "0", "--enable-training"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(words, cwd=folder, **pipes) as server:
        try:
            addresses = (re.search(r"127\.0\.0\.1:\d+", line) for line in server.stdout)
            address = next(filter(None, addresses))[0]

            def post(route, body):
                connection = HTTPConnection(address, timeout=120)
                connection.request("POST", route, body if type(body) is bytes else json.dumps(body))
                with connection.getresponse() as response:
                    reply = response.status, json.load(response)
                connection.close()
                return reply

            yield post
        finally:
            server.terminate()
