"""`solve`, `judge` and `bench`, with an LLM on loopback that is instant and right."""

import json
import random
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import engrain
from benchmarks.speed import baselines
from benchmarks.speed.cases import Case, baseline, command
from engrain.judge import Judge, overall, read_challenge
from engrain.sandbox import Sandbox

STATEMENT = "Given n and then n integers from 0 to 100, count those that are at least 50."
PROGRAM = "input()\nprint(sum(int(word) >= 50 for word in input().split()))\n"
BRUTE_FORCE = "input()\nprint(len([n for n in map(int, input().split()) if n > 49]))\n"
GENERATOR = """import random

def generate(size):
    return f"{size}\\n" + " ".join(str(random.randint(0, 100)) for _ in range(size)) + "\\n"

def largest():
    return generate(100_000)
"""
VALIDATOR = """def validate(input_text):
    n, *numbers = map(int, input_text.split())
    return 1 <= n <= 10**5 and len(numbers) == n and all(0 <= each <= 100 for each in numbers)
"""


class InstantLLM(BaseHTTPRequestHandler):
    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        prompt = str(asked["messages"])
        cues = {"generate(size)": GENERATOR, "def validate": VALIDATOR, "brute force": BRUTE_FORCE}
        code = next((code for cue, code in cues.items() if cue in prompt), PROGRAM)
        message = {"role": "assistant", "content": f"```python\n{code}```"}
        choices = [{"message": message, "finish_reason": "stop"}] * asked.get("n", 1)
        usage = {"prompt_tokens": len(prompt) // 4, "completion_tokens": len(code) // 4}
        self.send_response(200)
        self.send_header("content-type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps({"choices": choices, "usage": usage}).encode())

    def log_message(self, *_):
        pass


def start_llm(stack):
    server = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), InstantLLM))
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    stack.callback(server.shutdown)
    return f"http://127.0.0.1:{server.server_port}/v1"


def write_problems(path, problems, public, hidden):
    chance = random.Random(0)

    def tests(count):
        lists = [
            [chance.randint(0, 100) for _ in range(chance.randint(1, 20))] for _ in range(count)
        ]
        return {
            "input": [f"{len(each)}\n{' '.join(map(str, each))}\n" for each in lists],
            "output": [f"{sum(number >= 50 for number in each)}\n" for each in lists],
        }

    with path.open("w") as file:
        for number in range(problems):
            about = {"name": f"count{number}", "description": f"Problem {number}. {STATEMENT}"}
            both = {"public_tests": tests(public), "private_tests": tests(hidden)}
            print(json.dumps(about | both), file=file)
    return path


def solve(strategy, size, work, stack):
    problem, url = write_problems(work / "problem.jsonl", 1, size, 0), start_llm(stack)

    def from_python():
        how = {"model": "instant", "base_url": url, "strategy": strategy, "quiet": True}
        assert engrain.solve(problem, **how).status == "solved"

    return {
        "Python": from_python,
        "Command": command("solve", problem, "--strategy", strategy, *llm_options(url)),
        **baseline(baselines.ask_and_test, problem, url),
    }


def judge(size, work, stack):
    problem, program = write_problems(work / "problem.jsonl", 1, 1, size - 1), work / "count.py"
    program.write_text(PROGRAM)

    def from_python():
        challenge = read_challenge(problem)
        with Sandbox() as sandbox:
            results = list(Judge(challenge.problem, sandbox).run_all(PROGRAM, challenge.tests))
        assert (len(results), overall(results)) == (size, "accepted")

    return {
        "Python": from_python,
        "Command": command("judge", problem, program),
        **baseline(baselines.judge, problem, program),
    }


def bench(size, work, stack):
    problems, url = write_problems(work / "problems.jsonl", size, 1, 9), start_llm(stack)
    how = {"strategies": "direct", "model": "instant", "base_url": url, "quiet": True}
    options = ("--out", "out", "--strategy", "direct", *llm_options(url))
    return {
        "Python": partial(engrain.benchmark, problems, "out", **how),
        "Command": command("bench", problems, *options),
        **baseline(baselines.ask_and_test, problems, url),
    }


def llm_options(url):
    return "--model", "instant", "--base-url", url


CASES = [
    Case("solve", 3, "examples", partial(solve, "auto")),
    Case("solve-direct", 3, "examples", partial(solve, "direct")),
    Case("judge", 20, "tests", judge),
    Case("bench", 4, "problems", bench),
]
