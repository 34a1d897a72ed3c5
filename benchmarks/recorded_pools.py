"""Recorded candidates, and what each does on inputs that a solver could have had.

Hidden tests give a program its label and nothing else. Where a problem's programs all have the
same label, every rule scores alike, so they are not probed.
"""

import ast
import gzip
import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zlib import crc32

from engrain.flow.stress.tools.mutate import variations
from engrain.judge import Comparison, read_challenges
from engrain.sandbox import Job, Limits, Sandbox
from engrain.support.files import write_atomically
from engrain.support.python import parse_python

PROGRAM_SETS = {
    "APPS": "candidates/apps_stdin.jsonl.gz",
    "CodeContests": "codecontests/test.jsonl.gz",
}
ASSERTS_A_SAMPLE = 5  # CodeT's default.
VARIATIONS = 24
TIMEOUTS_IN_A_ROW = 3  # Then the program is taken to fail the rest of that kind of input.
END_OF_SAMPLE = re.compile(r"\n(?:class|def|#|if|print)")  # The stop sequences of Codex and CodeT.
EXPRESSIONS = Path(__file__).with_name("timed_expressions.py")


@dataclass(frozen=True)
class Program:
    copies: int
    correct: bool
    public: bool
    """Whether it passes the public tests."""
    passed: list[int] = ()
    """The guessed tests that it passes. A test that was guessed twice has two numbers."""
    on_guessed: list[str | None] = ()
    """Digests of its answers to the inputs of the guessed tests."""
    on_varied: list[str | None] = ()
    """Digests of its answers to variations of the public inputs."""


def pools(folder, name, cache):
    """A list of programs for each problem, from the cache where it has them."""
    if name == "HumanEval":
        records = read(folder / "candidates/humaneval_codegen16b.jsonl.gz")
        challenges = read_challenges(folder / "functions/HumanEval.jsonl.gz")
        public = {each.problem.name: each.problem.public_tests for each in challenges}
        work = [partial(function_pool, each, public[each["task_id"]]) for each in records]
    else:
        work = [partial(program_pool, each) for each in read(folder / PROGRAM_SETS[name])]
    cache.mkdir(parents=True, exist_ok=True)
    with Sandbox() as sandbox:
        for number, run in enumerate(work):
            path = cache / f"{name}-{number}.json"
            if not path.exists():
                write_atomically(path, json.dumps([vars(each) for each in run(sandbox)]))
            yield [Program(**each) for each in json.loads(path.read_text())]


def read(path):
    with gzip.open(path, "rt") as file:
        return [json.loads(line) for line in file]


def program_pool(record, sandbox):
    """Programs on standard input. Their verdicts were recorded."""
    kinds = Counter(
        (each["code"], each["hidden"] == "ok", each["public"] == "ok")
        for each in record["candidates"]
    )
    undecided = len({correct for _, correct, public in kinds if public}) > 1
    guessed = guessed_pairs(record)
    inputs = list(dict.fromkeys(given for given, _ in guessed))
    varied = vary(record["public_tests"]["input"])
    for (code, correct, public), copies in kinds.items():
        if not (public and undecided):
            yield Program(copies, correct, public)
            continue
        outputs = dict(zip(inputs, run_program(sandbox, code, inputs), strict=True))
        passed = [
            number
            for number, (given, wanted) in enumerate(guessed)
            if outputs[given] is not None and not Comparison().difference(outputs[given], wanted)
        ]
        answers = outputs.values(), run_program(sandbox, code, varied)
        yield Program(copies, correct, public, passed, *(list(map(digest, a)) for a in answers))


def function_pool(record, public_tests, sandbox):
    """Raw completions of a function's stub, judged by HumanEval's own `check`."""
    name = record["entry_point"]
    trees = (
        parse_python(record["prompt"] + END_OF_SAMPLE.split(sample)[0])
        for sample in record["solution_samples"]
    )
    codes = Counter(ast.unparse(tree) if tree else "raise SyntaxError" for tree in trees)
    check = {"hidden": [f"{record['test']}\ncheck({name})"]}
    correct = {code: all(run_function(sandbox, code, check, 0.3)["hidden"]) for code in codes}
    if len(set(correct.values())) == 1:
        yield from (Program(codes[code], correct[code], True) for code in codes)
        return
    guessed = guessed_asserts(record["test_samples"], name)
    examples = [test.code for test in public_tests]
    groups = {
        "public": [test.code for test in public_tests if test.shows is None],
        "guessed": list(dict.fromkeys(guessed)),
        "on_guessed": calls(guessed, name),
        "on_varied": vary(calls(examples, name), call=True),
    }
    for code, copies in codes.items():
        found = run_function(sandbox, code, groups, 0.02)
        passes = dict(zip(groups["guessed"], found["guessed"], strict=True))
        passed = [number for number, test in enumerate(guessed) if passes[test]]
        answers = found["on_guessed"], found["on_varied"]
        yield Program(copies, correct[code], all(found["public"]), passed, *answers)


def guessed_asserts(samples, name):
    """The first few whole asserts that mention `name` in each sample, as CodeT takes them."""
    found = []
    for sample in samples:
        parts = (part for part in sample.split("assert ") if name in part)
        asserts = (END_OF_SAMPLE.split(f"assert {part}")[0].strip() for part in parts)
        found += list(filter(parse_python, asserts))[:ASSERTS_A_SAMPLE]
    return found


def guessed_pairs(record):
    """The inputs and outputs of the tests that were guessed for a problem on standard input."""
    tests = guessed_asserts(record.get("ai_test_samples", []), "solution")
    return list(filter(None, map(input_and_output, tests)))


def input_and_output(test):
    match parse_python(test).body[0].test:
        case ast.Compare(
            ast.Call(args=[ast.Constant(str(given))]), [ast.Eq()], [ast.Constant(wanted)]
        ):
            return given.strip() + "\n", str(wanted)
    return None


def calls(tests, name):
    nodes = (node for tree in filter(None, map(parse_python, tests)) for node in ast.walk(tree))
    found = (n for n in nodes if isinstance(n, ast.Call) and ast.unparse(n.func) == name)
    return list(dict.fromkeys(map(ast.unparse, found)))


def vary(examples, count=VARIATIONS, call=False):
    """Variations of each example in turn."""
    ranked = [
        (rank, variation)
        for example in examples
        for rank, variation in enumerate(variations(example, count, call=call))
    ]
    ranked.sort(key=lambda pair: pair[0])
    return list(dict.fromkeys(variation for _, variation in ranked))[:count]


def digest(output):
    return output and f"{crc32(' '.join(output.split()).encode()):x}"


def run_program(sandbox, code, inputs):
    timeouts = 0
    for given in inputs:
        if timeouts == TIMEOUTS_IN_A_ROW:
            yield None
            continue
        run = sandbox.run(Job(code, given, Limits(seconds=0.3)))
        timeouts = timeouts + 1 if run.exceeded else 0
        yield None if run.exceeded or run.exit_code else run.output


def run_function(sandbox, code, groups, seconds):
    """For each piece of Python in each group: a digest of its value, or None if it failed."""
    task = {"code": code, "groups": groups, "seconds": seconds, "patience": TIMEOUTS_IN_A_ROW}
    run = sandbox.run(Job(EXPRESSIONS.read_text(), json.dumps(task), Limits(seconds=1.5)))
    found = {group: [None] * len(pieces) for group, pieces in groups.items()}
    for group, number, value in re.findall(r"^(\w+) (\d+) (\w+)$", run.output, re.MULTILINE):
        found[group][int(number)] = value
    return found
