"""A capable model's replies to real problems, most with a mistake planted. They test the logic.

The replies to the stages that `shared` lacks are model-written too, and stand below.
"""

import shutil
from collections import defaultdict

import pytest

import engrain
from engrain.judge import Judge, language_named, read_challenge
from engrain.judge.formats import read_challenges
from engrain.llm import Reply

pytestmark = pytest.mark.slow

CASES = """def validate(input_text):
    lines = iter(input_text.strip().split("\\n"))
    numbers = lambda: list(map(int, next(lines).split()))
    (t,), total, edges = numbers(), 0, 0
    for _ in range(t):
{}
        total += n
    return 1 <= t <= {} and total <= {} and next(lines, None) is None
"""
VALIDATORS = {
    "1579_E2": CASES.format(
        """        (n,), a = numbers(), numbers()
        if not (1 <= n == len(a) and all(-10**9 <= x <= 10**9 for x in a)): return False""",
        1000,
        200000,
    ),
    "1591_C": CASES.format(
        """        (n, k), a = numbers(), numbers()
        if not (1 <= k <= n == len(a) and all(-10**9 <= x <= 10**9 for x in a)): return False""",
        10500,
        200000,
    ),
    "1579_D": CASES.format(
        """        (n,), a = numbers(), numbers()
        edges += sum(a)
        if not (2 <= n == len(a) and min(a) >= 0 and edges <= 200000): return False""",
        1000,
        200000,
    ),
    "1579_F": CASES.format(
        """        (n, d), a = numbers(), numbers()
        if not (1 <= d <= n == len(a) and set(a) <= {0, 1}): return False""",
        1000,
        10**6,
    ),
    "1594_C": CASES.format(
        """        (n, c), s = next(lines).split(), next(lines)
        n = int(n)
        if not (3 <= n == len(s) and len(c) == 1 and (c + s).islower()): return False""",
        10**4,
        300000,
    ),
    "1594_D": CASES.format(
        """        n, m = numbers()
        edges += m
        if n < 1 or m < 0 or edges > 500000: return False
        for _ in range(m):
            i, j, c = next(lines).split()
            if i == j or not (0 < int(i) <= n and 0 < int(j) <= n): return False""",
        10**4,
        200000,
    ),
    "1586_B": CASES.format(
        """        n, m = numbers()
        if not (3 <= n and 1 <= m < n): return False
        for _ in range(m):
            if len({x for x in numbers() if 0 < x <= n}) != 3: return False""",
        10**4,
        100000,
    ),
    "839_C": """def validate(input_text):
    (n,), *roads = [list(map(int, line.split())) for line in input_text.strip().split("\\n")]
    if not (1 <= n <= 100000 and len(roads) == n - 1): return False
    parent = list(range(n + 1))
    def root(v):
        while parent[v] != v:
            parent[v] = parent[parent[v]]
            v = parent[v]
        return v
    for u, v in roads:
        if not (0 < u <= n and 0 < v <= n) or root(u) == root(v): return False
        parent[root(u)] = root(v)
    return True
""",
    "Largest": """def validate(input_text):
    n, *a = map(int, input_text.split())
    return 1 <= n <= 100000 and len(a) == n and all(-1000 <= x <= 1000 for x in a)
""",
}
TREE_CHECKER = """def check(input_text, expected, output):
    try:
        given, said = (iter(map(int, text.split())) for text in (input_text, output))
        for _ in range(next(given)):
            n, m = next(given), next(given)
            near = [[] for _ in range(n + 1)]
            for _ in range(n - 1):
                u, v = next(said), next(said)
                assert u > 0 and v > 0
                near[u].append(v)
                near[v].append(u)
            parent, depth, order = {1: 0}, {1: 0}, [1]
            for u in order:
                for v in near[u]:
                    if v not in parent:
                        parent[v], depth[v] = u, depth[u] + 1
                        order.append(v)
            assert len(order) == n
            for _ in range(m):
                a, b, c = next(given), next(given), next(given)
                while a != c:
                    a, c = (parent[a], c) if depth[a] > depth[c] else (a, parent[c])
                    assert b not in (a, c)
        return next(said, None) is None
    except Exception:
        return False
"""
FILE_OF_STAGE = {"explain_examples": "explain", "invent_tests": "invent"}


class Replay:
    """Gives a stage's files by the sample's number. It works out no input by hand."""

    name = "model-written"

    def __init__(self, folder, **more):
        self.replies = defaultdict(list, {s: [f"```python\n{c}```"] for s, c in more.items() if c})
        for file in sorted(folder.glob("*-[0-9].md")):
            self.replies[file.stem.rpartition("-")[0]].append(file.read_text())

    def complete(self, request):
        replies = self.replies[FILE_OF_STAGE.get(request.stage, request.stage)] or ["I cannot."]
        return Reply(replies[request.sample % len(replies)], 500, 300)


@pytest.fixture
def solve(shared, tmp_path, sandbox):
    """The solution, which sample its program is, and the problem with its hidden tests."""

    def run(case, name, checker=None, **options):
        folder = shared / "cases" / "replies" / case
        if name == "Largest":
            challenge = read_challenge(folder / "problem.md")
        else:
            split = "train_human_solutions" if name == "839_C" else "test"
            every = read_challenges(shared / "problems" / "codecontests" / f"{split}.jsonl.gz")
            challenge = next(each for each in every if each.problem.name.startswith(f"{name}."))
        llm = Replay(folder, validator=VALIDATORS.get(name), checker=checker)
        how = {"model": llm, "runs": tmp_path, "sandbox": sandbox, "quiet": True}
        solution = engrain.solve(challenge.problem, **how, **options)
        texts = [*llm.replies["sample"], ""]
        place = next(
            i for i, text in enumerate(texts, 1) if solution.code.strip() in text or not text
        )
        return solution, place, challenge

    return run


@pytest.mark.parametrize(
    ("case", "name", "right_samples", "most_calls"),
    [
        ("invalid-inputs", "839_C", {1, 2, 3, 4}, 9),
        ("oversized-input", "1594_D", {1, 3}, 8),
        ("deep-recursion", "1594_D", {2, 3, 4}, 8),
        ("generator-in-two-blocks", "1579_F", {1, 2, 4}, 8),
        ("sound-multi-test", "1591_C", {1, 2, 3, 4}, 9),
        ("sound-checker", "1579_D", {1, 2, 3, 4}, 9),
        ("sound-tree", "839_C", {1, 2, 3, 4}, 9),
        ("sound-wrong-greedies", "1594_C", {2}, 10),
    ],
)
def test_a_right_sample_is_timed_and_solved(solve, case, name, right_samples, most_calls):
    solution, sample, _ = solve(case, name)
    assert (solution.status, solution.evidence.level) == ("solved", "brute force"), solution
    assert solution.evidence.largest_seconds is not None
    assert sample in right_samples
    assert solution.calls <= most_calls


@pytest.mark.skipif(not shutil.which("g++"), reason="needs g++")
def test_a_program_that_overflows_is_not_returned_and_its_answer_is_not_saved(solve, sandbox):
    solution, sample, challenge = solve("overflow", "1579_E2", language="cpp")
    assert (solution.status, sample > 1) == ("solved", True)
    saved = read_challenge(solution.run_folder / "tests").tests
    assert max(int(word) for test in saved for word in test.output.split()) > 2**31
    judge = Judge(challenge.problem, sandbox, language_named("cpp"))
    assert {result.verdict for result in judge.run_all(solution.code, saved)} == {"accepted"}


def test_brute_forces_that_differ_leave_the_result_in_doubt_with_the_input(solve):
    solution, _, _ = solve("split-oracles", "1594_C")
    assert solution.status == "doubtful"
    assert 0 < len(solution.evidence.input) < 20


def test_samples_that_are_wrong_alike_do_not_outvote_the_brute_force(solve, tmp_path):
    solution, _, _ = solve("outvoted-oracle", "Largest")
    assert (solution.status, "[0]" in solution.code) == ("doubtful", False)
    (mine := tmp_path / "mine.py").write_text("input();print(max(0,*map(int,input().split())))\n")
    found = solve("outvoted-oracle", "Largest", start_from=mine)[0].counter_example
    assert (found.source, found.output, len(found.input)) == ("brute force", "0\n", 5)


def test_several_answers_are_found_by_asking(solve):
    solution, sample, _ = solve("several-answers", "1586_B", checker=TREE_CHECKER)
    assert (solution.status, sample <= 4) == ("solved", True), solution


def test_the_papers_flow_is_as_it_was(solve, sandbox):
    solution, _, challenge = solve("sound-paper", "1601_A", strategy="paper")
    results = Judge(challenge.problem, sandbox).run_all(solution.code, challenge.tests)
    assert (solution.status, {result.verdict for result in results}) == ("solved", {"accepted"})
    assert solution.calls <= 9
