import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain import UserError
from engrain.judge import Streams, StreamTest, find_examples, statement_challenge

FORMAT = "Add them.\n\nInput\n\nTwo lines of numbers.\n\nOutput\n\nTheir sum.\n\n"
LAYOUTS = {
    "Codeforces": "Examples\nInput\nCopy\n{0}Output\nCopy\n{1}Input\nCopy\n{2}Output\nCopy\n{3}Note\nSo.",
    "old Codeforces": "Examples\ninputCopy\n{0}outputCopy\n{1}inputCopy\n{2}outputCopy\n{3}",
    "CodeContests": "Examples\n\nInput\n\n\n{0}\n\nOutput\n\n\n{1}\n\nInput\n\n{2}\nOutput\n\n{3}",
    "APPS": "-----Examples-----\nInput\n{0}\nOutput\n{1}\nInput\n{2}\nOutput\n{3}\n-----Note-----\nSo",
    "AtCoder": (
        "Sample Input 1\n\n{0}\nSample Output 1\n\n{1}\n1+2=3\n\n"
        "Sample Input 2\n\n{2}\nSample Output 2\n\n{3}"
    ),
    "AtCoder from a browser": (
        "Sample Input 1\nCopy\n{0}Sample Output 1\nCopy\n{1}The sum is three, as shown.\n\n"
        "Sample Input 2Copy\nCopy\n{2}Sample Output 2Copy\nCopy\n{3}"
    ),
    "Japanese": "入力例 1\n{0}出力例 1\n{1}和です。\n入力例 2\n{2}出力例 2\n{3}",
    "Korean": "예제 입력 1 복사\n{0}예제 출력 1 복사\n{1}예제 입력 2\n{2}예제 출력 2\n{3}힌트\n더하기",
    "Markdown": (
        "### Example 1\n**Input:**\n```text\n{0}```\n**Output:**\n```\n{1}```\nWhy\n"
        "### Example 2\n**Input**\n~~~\n{2}~~~\n**Expected output**\n~~~\n{3}~~~\n## Credits\nUs"
    ),
    "one block": "## Examples\n```\nInput:\n{0}Output:\n{1}```\n\n```\nInput:\n{2}\nOutput:\n{3}```",
    "no Examples heading": "Input\n{0}Output\n{1}\nInput\n{2}Output\n{3}",
    "LaTeX": (
        "\\section*{{Sample Input 1}}\n\\begin{{verbatim}}\n{0}\\end{{verbatim}}\n"
        "\\section*{{Sample Output 1}}\n\\begin{{verbatim}}\n{1}\\end{{verbatim}}\n"
        "\\section*{{Sample Input 2}}\n{2}\\section*{{Sample Output 2}}\n{3}"
    ),
}

line = st.one_of(
    st.lists(st.integers(-99, 99), min_size=1, max_size=4).map(lambda ns: " ".join(map(str, ns))),
    st.sampled_from(["#.#", "# #", "..*", "Yes", "abc def", "0.5", "-", "한글"]),
)
block = st.lists(line, min_size=1, max_size=3).map(lambda lines: "\n".join(lines) + "\n")


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
@given(blocks=st.tuples(block, block, block, block), line_end=st.sampled_from(["\n", "\r\n"]))
def test_examples_come_back_from_every_layout(layout, blocks, line_end):
    text = (FORMAT + layout.format(*blocks)).replace("\n", line_end)
    found = statement_challenge(text).problem.public_tests
    assert found == (StreamTest(*blocks[:2]), StreamTest(*blocks[2:]))


def test_examples_on_one_line_and_in_indented_blocks():
    text = "Example 1:\nInput: `1 2`\nOutput: 3\nExplanation: sum\n\nExample 2:\nInput:\n\n    4\n    5\n"
    found = find_examples(text + "\nOutput:\n\n    9\n")
    assert found == [StreamTest("1 2\n", "3\n"), StreamTest("4\n5\n", "9\n")]


@pytest.mark.parametrize(
    ("after_the_heading", "output"),
    [
        ("4\n\n6\n", "4\n\n6\n"),
        ("Case 1:\n5\n\nCase 2:\n6\n\nThe first is five.", "Case 1:\n5\n\nCase 2:\n6\n"),
        ("Yes\nS is 3.", "Yes\n"),
        ("5\nFor i=1, A_i=3.", "5\n"),
        ("5\n\n2+3=5", "5\n"),
        ("5\n알고리즘 분류\n수학", "5\n"),
        ("sample", "sample\n"),
        (
            "The sum is 3.\nThe sum is 4.\n\nBoth are sums, as asked.",
            "The sum is 3.\nThe sum is 4.\n",
        ),
    ],
)
def test_where_an_output_ends(after_the_heading, output):
    text = f"Sample Input\n1\nSample Output\n{after_the_heading}"
    assert find_examples(text) == [StreamTest("1\n", output)]


@pytest.mark.parametrize(
    "text",
    [
        "Sample Input: 1 2\nSample Output: 3",
        "Input format\nTwo numbers.\nOutput format\nTheir sum.\n\nInput\n1 2\nOutput\n3",
        "For example:\nInput: 1 2\nOutput: 3",
        "| Input | Output |\n| --- | --- |\n| `1 2` | 3 |",
        "\\exmp{1 2\n}{3\n}",
        "Input\n```\n1 2\n```\nOutput\n```\n3\n```",
        "## Examples\nInput\n1 2\nOutput\n3\n## Input\nTwo small numbers.\n## Output\nPrint their sum.",
    ],
)
def test_rarer_layouts(text):
    assert find_examples(f"Add.\n\n{text}") == [StreamTest("1 2\n", "3\n")]


@pytest.mark.parametrize(
    "text", ["Sample Input 1\tSample Output 1\n1 2\n3", "Sample 1:\nInput\nOutput\n1 2\n3"]
)
def test_examples_that_cannot_be_told_apart_are_refused(text):
    with pytest.raises(UserError, match="under a heading of its own"):
        statement_challenge(FORMAT + text)


def test_the_description_of_the_format_is_no_example():
    assert find_examples(FORMAT) == []
    assert statement_challenge("Add.\n## Input/Output\nTwo numbers in, one out.").tests == ()
    assert find_examples("## Input\n```\nN M\n```\n## Output\nPrint the sum.") == []


def test_a_fenced_output_keeps_its_blank_lines_and_sentences():
    output = "Case 1\n\nThe answer is three.\n"
    text = f"Sample Input\n```\n1\n```\nSample Output\n```\n{output}```"
    assert find_examples(text) == [StreamTest("1\n", output)]


@given(st.lists(st.sampled_from(["Input", "Output", "Examples", "```", "", " ", "Copy", "1", "#"])))
def test_any_arrangement_of_headings_is_read(lines):
    assert len(find_examples("\n".join(lines))) <= lines.count("Input")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("text", "seconds", "memory_mib"),
    [
        ("time limit per test2 seconds\nmemory limit per test256 megabytes", 2, 256),
        ("Time Limit: 2.5 sec / Memory Limit: 1024 MiB", 2.5, 1024),
        ("**Time limit:** 500 ms, **Memory limit:** 2 GB", 0.5, 2048),
        ("Time limit: 2,000 ms. Memory limit: 65,536 KB", 2, 64),
        ("Time limit: 2,5 s", 2.5, 1024),
        ("Add two numbers within the time limit.", 4, 1024),
    ],
)
def test_limits(text, seconds, memory_mib):
    limits = statement_challenge(text).problem.limits
    assert (limits.seconds, limits.memory_mib) == (seconds, memory_mib)


@pytest.mark.parametrize(
    ("text", "tolerance"),
    [
        ("The absolute or relative error must not exceed $10^{-9}$.", 1e-9),
        ("Its absolute or relative error does not exceed 10 - 4.", 1e-4),
        ("An error of 1e-3 is accepted.", 1e-3),
        ("Answers with an error below 0.01 are accepted.", 1e-2),
        ("The input is at least 10^{-3}. Print an error message otherwise.", 1e-6),
    ],
)
def test_tolerance(text, tolerance):
    assert statement_challenge(text).problem.comparison.absolute_tolerance == tolerance


def problem(text):
    return statement_challenge(text).problem


def test_other_things_that_a_statement_says():
    assert problem("You can print each letter in any case.").comparison.case == "ignored"
    assert problem("In any case, print the name.").comparison.case != "ignored"
    assert problem("This is an interactive problem.").interactive
    assert problem("If there are several answers, print any of them.").caveats
    assert problem("inputin.txt\noutputout.txt\nAdd.").interface == Streams("in.txt", "out.txt")


def test_polygon_states_limits_and_files_in_its_header():
    header = r"\begin{problem}{$x^{2}$}{sum.in}{standard output}{1.5 seconds}{64 megabytes}"
    stated = problem(header + "\nAdd.\n\\exmp{1 2\n}{3\n}%")
    assert (stated.limits.seconds, stated.limits.memory_mib) == (1.5, 64)
    assert (stated.interface.input_file, stated.interface.output_file) == ("sum.in", None)


KOREAN = "시간 제한 2 초\n답이 여러 개라면 아무거나 출력한다.\n\n예제 입력 1\n```\na b\n```\n예제 출력 1\nc\n"


@pytest.mark.parametrize(
    "text",
    [
        unicodedata.normalize("NFD", KOREAN),
        KOREAN.replace(" ", "\xa0"),
        KOREAN.replace("\n", "  \n"),
        "\ufeff" + KOREAN.replace("\n", "\r\n"),
        KOREAN.replace("```\na b\n```", "a b  "),
    ],
    ids=["decomposed", "no-break spaces", "padded", "Windows", "Markdown line break"],
)
def test_a_statement_as_people_save_it(text):
    stated = problem(text)
    assert stated.public_tests == (StreamTest("a b\n", "c\n"),)
    assert (stated.limits.seconds, stated.several_answers) == (2, True)


@pytest.mark.parametrize("sign", ["## Interaction", r"\Interaction", r"\section*{Interaction}"])
def test_a_sample_dialogue_is_no_test(sign):
    stated = problem(f"{sign}\nAsk.\nSample Input\nyes\nSample Output\n? 1\n")
    assert (stated.interactive, stated.public_tests) == (True, ())


@pytest.mark.parametrize("small", ["10⁻⁴", "10<sup>-4</sup>", "10**-4", "$10^{-4}$"])
def test_a_tolerance_is_read_however_its_exponent_is_raised(small):
    problem = statement_challenge(f"Print the area. An error of {small} is allowed.").problem
    assert problem.comparison.absolute_tolerance == 1e-4


@pytest.mark.parametrize(
    "headings", [("INPUT:", "OUTPUT:"), ("INPUT (file hay.in)", "OUTPUT (file hay.out):")]
)
def test_usaco_names_its_files_in_the_headings(headings):
    problem = statement_challenge(
        "Count the bales.\n\nINPUT FORMAT (file hay.in):\nA line.\nOUTPUT FORMAT (file hay.out):\n"
        f"The count.\nSAMPLE {headings[0]}\n2 5\nSAMPLE {headings[1]}\n7\nProblem credits: a cow\n"
    ).problem
    assert (problem.interface.input_file, problem.interface.output_file) == ("hay.in", "hay.out")
    assert problem.public_tests == (StreamTest("2 5\n", "7\n"),)


@pytest.mark.parametrize(
    ("sentence", "several"),
    [
        ("Print any integer that is neither A nor B.", True),
        ("Any valid order will be accepted.", True),
        ("Do not print any blank lines.", False),
        ("You may print any letter in either case.", False),
    ],
)
def test_several_answers_get_a_caveat(sentence, several):
    assert bool(statement_challenge(sentence).problem.caveats) == several
