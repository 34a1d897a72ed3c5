"""`auto` claims no more than it has seen, and finds what it should in the user's program."""

import shutil
import threading
from dataclasses import replace

import pytest

import engrain
from engrain.flow.stress.tools.generator import Generator
from engrain.judge import Function, Problem
from engrain.llm import OutageError
from engrain.sandbox import Limits
from tests.flow.test_auto import (
    ALLOWS_EMPTY,
    BRUTE,
    BRUTES,
    CHECKER,
    PROBLEM,
    READ,
    RIGHT,
    SPLIT,
    WRONG,
    ByStage,
)

FEW = """
def generate(size):
    return f"1\\n{[5, 70, -900][size % 3]}"
def largest():
    return "2000\\n" + "1 " * 2000
"""
ROOMY = replace(PROBLEM, limits=Limits(seconds=4))


@pytest.fixture
def solve(tmp_path, sandbox):
    def run(llm, problem=PROBLEM, mine=None, **options):
        if mine:
            options["start_from"] = tmp_path / "mine.py"
            options["start_from"].write_text(f"# mine\n{mine}")
        options |= {"model": llm, "runs": tmp_path, "sandbox": sandbox, "quiet": True}
        return engrain.solve(problem, **options)

    return run


@pytest.mark.slow
def test_a_program_that_is_slow_to_start_is_still_stressed(solve, monkeypatch):
    monkeypatch.setattr("engrain.flow.stress.outputs._SECONDS_FOR_A_SMALL_INPUT", 0.1)
    table = "import time\ntime.sleep(0.15)\n"
    tools = {"brute_force": BRUTES, "generator": FEW.partition("def largest")[0]}
    solution = solve(ByStage(sample=table + ALLOWS_EMPTY, fix=table + RIGHT, **tools), ROOMY)
    assert solution.code == table + RIGHT
    assert (solution.evidence.level, solution.evidence.inputs) == ("brute force", 3)
    assert "not timed" in solution.summary()


def test_a_doubt_that_the_oracle_leaves_open_is_told(solve):
    split = [BRUTE, f"{READ}print(max(sum(a[i:j]) for j in range(n + 1) for i in range(j + 1)))\n"]
    solution = solve(ByStage(sample=RIGHT, brute_force=split, generator=FEW))
    assert (solution.evidence.level, solution.evidence.inputs) == ("brute force", 2)
    assert "differs somewhere from 1 other program" in solution.summary()


@pytest.mark.parametrize(
    ("stub", "samples"),
    [
        ("def f(a): ...", ["def f(a): a.sort()\n", "def f(a): a.reverse()\n"]),
        ("class f: ...", [f"class f(list):\n    def top(a): return a[{i}]\n" for i in (0, -1)]),
    ],
)
def test_programs_whose_work_is_not_seen_do_not_agree(solve, stub, samples):
    llm = ByStage(sample=samples, generator="def generate(size): return ([size % 2, 5],)\n")
    assert solve(llm, Problem("F", "F.", Function("f", stub))).evidence.level == "none"


def test_one_program_written_twice_is_not_two_witnesses(solve):
    solution = solve(ByStage(sample=ALLOWS_EMPTY, generator=FEW, fix=ALLOWS_EMPTY), mine=RIGHT)
    assert (solution.code, solution.counter_example) == (f"# mine\n{RIGHT}", None)


def test_a_counter_example_that_may_break_the_constraints_says_so(solve):
    llm = ByStage(sample=RIGHT, brute_force=BRUTES, fix=RIGHT)
    solution = solve(llm, mine=f"{READ}print(4 if n == 3 else 11)\n")
    assert solution.counter_example.varied
    assert "check it against the constraints" in solution.summary()
    assert "check it against" in (solution.run_folder / "story.html").read_text()


def test_the_users_crash_on_the_largest_input_counts_if_another_program_gets_through(solve):
    llm = ByStage(sample=RIGHT, brute_force=BRUTES, generator=FEW, fix=RIGHT)
    solution = solve(llm, mine=f"{RIGHT}[0 for _ in range(1000)][n]\n")
    assert (solution.code, solution.counter_example.source) == (RIGHT, "largest input")
    assert "largest: error" in (solution.run_folder / "story.html").read_text()


def test_an_outage_does_not_clear_the_users_program(solve):
    assert solve(ByStage(sample=OutageError("Down.")), mine=ALLOWS_EMPTY).status == "outage"


@pytest.mark.slow
def test_an_outage_before_a_known_fault_is_mended_is_an_outage(solve):
    llm = ByStage(sample=f"{RIGHT}while n > 99: pass\n", generator=FEW, fix=OutageError("Down."))
    solution = solve(llm)
    assert (solution.status, bool(solution.evidence.doubt)) == ("outage", True)


def test_an_early_interrupt_still_shows_the_example_that_the_users_program_fails(solve):
    solution = solve(ByStage(sample=KeyboardInterrupt()), mine=WRONG)
    assert (solution.stopped, solution.counter_example.input) == ("interrupted", "2\n5 6\n")


def test_no_call_is_made_after_the_run(solve):
    all_four, over, stages = threading.Barrier(4, timeout=30), threading.Event(), set()

    class Late(ByStage):
        def complete(self, request):
            if not over.is_set():
                stages.add(threading.current_thread())
                all_four.wait()
                if request.sample == 0:
                    raise KeyboardInterrupt
                over.wait(30)
            return super().complete(request)

    solve(llm := Late(sample="Nothing usable, which calls for another try."))
    over.set()
    for stage in stages:
        stage.join(30)
    assert len(llm.asked) == 3


@pytest.mark.slow
@pytest.mark.parametrize(
    "draw",
    [
        "random.Random().randint(1, 999)",
        "random.Random(42).randint(1, 999)",
        "random.SystemRandom().randint(1, 999)",
        "random.seed() or random.randint(1, 999)",
        "__import__('numpy').random.default_rng().integers(1, 999)",
        "__import__('numpy').random.randint(1, 999)",
    ],
)
def test_any_source_of_chance_gives_varied_inputs_and_the_same_in_each_run(sandbox, draw):
    code = f"def generate(size): return str({draw})\ndef largest(): return generate(1) * 9\n"
    one, other = Generator(code, PROBLEM, sandbox), Generator(code, PROBLEM, sandbox)
    assert len(one.small) > 100
    assert one.largest
    assert (one.small, one.largest) == (other.small, other.largest)


@pytest.mark.slow
def test_a_generator_that_draws_until_values_differ_can_be_shrunk(sandbox):
    code = """def generate(size):
    edges = set()
    while len(edges) < 8 * size:
        a, b = random.randint(1, 30), random.randint(1, 30)
        if a != b:
            edges.add((a, b))
    return "\\n".join(f"{a} {b}" for a, b in sorted(edges))
"""
    generator = Generator(code, PROBLEM, sandbox)
    assert generator.shrink(generator.small[-1], lambda _: True).count("\n") == 8


@pytest.mark.parametrize("halt", [{"max_calls": 3}, {}])
def test_the_samples_that_came_before_a_halt_are_held_against_the_users_program(solve, halt):
    samples = [RIGHT, BRUTE, f"{RIGHT}# again\n", OutageError("Down.") if not halt else BRUTES[1]]
    solution = solve(ByStage(sample=samples), mine=f"{READ}print(4 if n == 3 else 11)\n", **halt)
    assert (solution.status, solution.counter_example.source) == ("solved", "other programs")
    assert "mine" not in solution.code


def test_an_interrupt_keeps_the_checker_that_has_come(solve):
    checker = CHECKER.format("sum(map(int, parts)) == int(input_text)")
    llm = ByStage(sample=KeyboardInterrupt(), checker=checker)
    solution = solve(llm, SPLIT, mine="print(1, int(input()) - 1)\n")
    assert (solution.status, solution.counter_example) == ("solved", None)


@pytest.mark.slow
def test_a_reply_that_comes_after_the_run_leaves_no_trace(solve):
    over, threads = threading.Event(), []

    def late(_):
        threads.append(threading.current_thread())
        over.wait(30)
        return RIGHT

    solution = solve(ByStage(sample=late), strategy="direct", max_seconds=0.5)
    shutil.rmtree(solution.run_folder)
    over.set()
    threads[0].join(30)
    assert not solution.run_folder.exists()
