import random

import pytest
from pydantic import BaseModel

from engrain.judge import CPP, PYTHON
from engrain.llm import Text, code_form, yaml_form

PROGRAM = code_form(PYTHON.hallmark)
GENERATOR = code_form(r"\bdef generate\b")
CPP_PROGRAM = code_form(CPP.hallmark, CPP.fence_tags)

SHORT = "print(int(input()) * 2)\n"
LONG = "n = int(input())\ntotal = 0\nfor _ in range(n):\n    total += 2\nprint(total)\n"
DOUBLE = "def double(n):\n    return n * 2\n"
TRIPLE = DOUBLE.replace("2", "3")
MAIN = "print(double(int(input())))\n"
IMPORT = "import random\n"
GENERATE = "def generate(size):\n    return str(random.randint(1, size))\n"
REVISED = GENERATE.replace("1", "0")
LARGEST = "def largest():\n    return '9'\n"
HEADERS = "#include <cstdio>\nusing namespace std;\n"
TWICE = "int twice(int n) {\n    return n * 2;\n}\n"
THRICE = TWICE.replace("2", "3")
CPP_MAIN = 'int main() {\n    printf("%d }", twice(2));\n}\n'


def read(form, *pieces):
    """Pieces that end in a newline are code, and the others prose."""
    tag = "cpp" if form is CPP_PROGRAM else "python"
    fenced = [f"```{tag}\n{piece}```" if piece.endswith("\n") else piece for piece in pieces]
    return form.parse("\n\n".join(fenced), False)


REVISIONS = [
    "",
    "The naive way is too slow, so we use a formula:",
    "Wait, that fails on 0. A brute force is safer:",
    "For reference, here is the final program:",
    "This is faster than the naive one:",
]
ASIDES = [
    "For reference, the slow version that I used to check the final one:",
    "Here is a naive version, too slow for the limits:",
    "### Brute force\n\nIt tries everything.",
    "Example usage:",
    "You can test it like this:",
]
NOISE = [
    "I will put it in a ```python block.",
    "It goes in a ```python\nblock, as you asked.",
    "Fences look like this: ```",
    "```text\n4\n```\nThat is the output.",
]


def test_the_final_program_is_found_among_drafts_asides_and_noise():
    rng = random.Random(0)
    for _ in range(150):
        *drafts, final, aside = rng.sample([SHORT, LONG, DOUBLE + MAIN, TRIPLE + MAIN], 4)
        pieces = [rng.choice(NOISE), *drafts[: rng.randrange(3)], rng.choice(REVISIONS), final]
        pieces += rng.choice([[], [rng.choice(ASIDES), aside], [rng.choice(NOISE[:2])]])
        assert read(PROGRAM, *pieces) == final, pieces


STEPS = ["a = input().split()\n", "a.sort()\n", "print(a)\n"]
SETUP = "import sys\nsys.setrecursionlimit(10**6)\n"
SHORT_MAIN = 'int main() { puts("4"); }\n'
UNCALLED = "def main():\n    print(input())\n"


@pytest.mark.parametrize(
    ("form", "pieces", "expected"),
    [
        (PROGRAM, ["A brute force:", LONG], LONG),
        (PROGRAM, [SHORT, LONG, "This is only for reference."], SHORT),
        (PROGRAM, [LONG, "First it reads:", "n = int(input())\n", "print(total)\n"], LONG),
        (PROGRAM, [DOUBLE, "print(double(4))\n", MAIN], DOUBLE + MAIN),
        (PROGRAM, [TRIPLE, DOUBLE, MAIN], DOUBLE + MAIN),
        (PROGRAM, [MAIN, "where", DOUBLE], DOUBLE + MAIN),
        (PROGRAM, [TRIPLE + MAIN, "It should be:", DOUBLE], DOUBLE + MAIN),
        (PROGRAM, [DOUBLE + MAIN, "The old function was:", TRIPLE], DOUBLE + MAIN),
        (PROGRAM, [DOUBLE + "print(double(input()))\n", MAIN], DOUBLE + MAIN),
        (PROGRAM, [TRIPLE, SHORT], SHORT),
        (PROGRAM, STEPS, "".join(STEPS)),
        (PROGRAM, [UNCALLED, "main()\n"], UNCALLED + "main()\n"),
        (PROGRAM, [UNCALLED, "Usage:", "main()\n"], UNCALLED + "main()\n"),
        (GENERATOR, [IMPORT + GENERATE, LARGEST], IMPORT + GENERATE + LARGEST),
        (GENERATOR, [IMPORT, LARGEST, GENERATE], IMPORT + LARGEST + GENERATE),
        (GENERATOR, [IMPORT + GENERATE + LARGEST, REVISED], IMPORT + LARGEST + REVISED),
        (GENERATOR, [IMPORT + GENERATE, "print(generate(3))\n"], IMPORT + GENERATE),
        (GENERATOR, [IMPORT + GENERATE, "def test_it():\n    generate(1)\n"], IMPORT + GENERATE),
        (CPP_PROGRAM, [HEADERS + TWICE, CPP_MAIN], HEADERS + TWICE + CPP_MAIN),
        (CPP_PROGRAM, [HEADERS, THRICE, TWICE, CPP_MAIN], HEADERS + TWICE + CPP_MAIN),
        (CPP_PROGRAM, [HEADERS + THRICE + CPP_MAIN, TWICE], HEADERS + TWICE + CPP_MAIN),
        (CPP_PROGRAM, [THRICE, HEADERS + TWICE + CPP_MAIN], HEADERS + TWICE + CPP_MAIN),
        (CPP_PROGRAM, [HEADERS + TWICE + CPP_MAIN, "int main() {}\n"], HEADERS + TWICE + CPP_MAIN),
        (CPP_PROGRAM, [HEADERS + TWICE + CPP_MAIN, SHORT_MAIN], HEADERS + SHORT_MAIN),
        (
            GENERATOR,
            [IMPORT + GENERATE, "To catch slow ones:", LARGEST],
            IMPORT + GENERATE + LARGEST,
        ),
        (GENERATOR, [IMPORT + GENERATE, "A naive one:", REVISED], IMPORT + GENERATE),
        (PROGRAM, [SETUP, SHORT], SETUP + SHORT),
        (PROGRAM, [SETUP + LONG, SHORT], SHORT),
    ],
    ids=lambda _: "",
)
def test_blocks_are_joined_but_never_a_draft_to_its_replacement(form, pieces, expected):
    assert read(form, *pieces).replace("\n\n", "\n") == expected


class Notes(BaseModel):
    points: list[Text]
    title: Text
    code: str


@pytest.mark.parametrize(
    "text",
    [
        "`n` is even",
        "`n`: it's the count",
        "@cache helps",
        "Note: two cases: odd and even",
        "The rule: `n` is odd",
        "**Goal**: add",
        '"YES" if it fits',
        "[1, n] is the range",
        "|a| is small",
    ],
)
def test_prose_that_looks_like_yaml_is_text(text):
    reply = f"points:\n- {text}\n- `a` goes\n  on\n- 'b: c'\ntitle: {text}\ncode: |\n  - `x`: y\n"
    notes = yaml_form(Notes).parse(reply, False)
    assert notes == Notes(points=[text, "`a` goes on", "b: c"], title=text, code="- `x`: y\n")
