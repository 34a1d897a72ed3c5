import json

import pytest

import engrain as library
from engrain.support.errors import UserError
from tests.flow.test_auto import (
    ALLOWS_EMPTY,
    BRUTE,
    GENERATOR,
    PROBLEM,
    RIGHT,
    TOOLS,
    VALIDATOR,
    ByStage,
)

pytestmark = pytest.mark.slow

FILES = {
    "right.py": RIGHT,
    "wrong.py": ALLOWS_EMPTY,
    "brute.py": BRUTE,
    "gen.py": GENERATOR.partition("def largest")[0],
    "valid.py": VALIDATOR,
}


@pytest.fixture
def stress(folder):
    def run(program, files=None, **options):
        home = folder(FILES | (files or {}))
        tools = {"generator": "gen.py", "reference": "brute.py"} | options
        paths = {key: home / name for key, name in tools.items()}
        return library.stress_test(home / program, inputs=150, **paths)

    return run


def test_the_command_gives_the_smallest_failing_input(engrain, folder):
    folder(FILES)
    ended = engrain(
        "stress", "wrong.py", "--generator", "gen.py", "--reference", "brute.py", "--json"
    )
    found = json.loads(ended.stdout)["counter_example"]
    assert (ended.returncode, len(found["input"]), found["output"]) == (
        1,
        len("3\n-1 -1 -1\n"),
        "0\n",
    )
    assert int(found["expected"]) < 0


def test_a_right_program_is_tried_on_as_many_inputs_as_were_asked_for(stress):
    result = stress("right.py", validator="valid.py")
    assert (result.inputs, result.counter_example) == (150, None)


def test_an_invalid_input_convicts_nobody(stress):
    files = {"valid.py": "def validate(text): return max(map(int, text.split()[1:])) >= 0"}
    result = stress("wrong.py", files, validator="valid.py")
    assert (result.counter_example, result.invalid > 0) == (None, True)


def test_a_generator_may_be_a_program_that_takes_a_seed(stress):
    files = {"gen.py": "import sys\nprint(1)\nprint(30 - int(sys.argv[1]))"}
    assert stress("wrong.py", files).counter_example.input == "1\n-1\n"


def test_a_checker_decides(stress):
    files = {"check.py": "def check(given, expected, output): return int(output) >= int(expected)"}
    assert stress("wrong.py", files, checker="check.py").counter_example is None


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"gen.py": "def generate(size): return 1 / 0"}, "gen.py: ZeroDivisionError"),
        ({"brute.py": "raise KeyError"}, "reference .* crashes"),
        ({"right.py": "def ("}, "does not compile"),
        ({"valid.py": "def validate(text): return False"}, "rejects every input"),
    ],
)
def test_a_broken_tool_is_named_and_never_taken_for_a_pass(stress, files, cause):
    with pytest.raises(UserError, match=cause):
        stress("right.py", files, validator="valid.py")


def test_a_runs_tools_are_used_as_they_now_stand(folder, sandbox):
    home, llm = folder(FILES), ByStage(sample=RIGHT, **TOOLS)
    run = library.solve(PROBLEM, model=llm, runs=home, sandbox=sandbox, quiet=True).run_folder
    assert library.stress_test(home / "wrong.py", problem=run).counter_example
    next(run.glob("tools/*generator.py")).write_text("def generate(size): return f'1\\n{size}'")
    result = library.stress_test(home / "wrong.py", problem=run)
    assert (result.inputs, result.counter_example) == (9, None)
