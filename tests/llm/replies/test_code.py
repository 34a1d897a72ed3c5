import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.judge import CPP, LANGUAGES
from engrain.llm import code_form
from engrain.llm.replies.forms import MalformedReplyError

FORM = code_form(CPP.hallmark, CPP.fence_tags)
PROGRAM = '#include <cstdio>\nint main() {\n    puts("1");\n}\n'


@pytest.mark.parametrize(
    "reply",
    [
        f"```C++\n{PROGRAM}```",
        f"```\n{PROGRAM}```\nIt prints:\n```\n1\n```",
        f"```cpp\n{PROGRAM}```\nThe heart of it:\n```cpp\nputs(one_long_name_after_another_one);\n```",
        f"```cpp\n{PROGRAM}```\n```bash\ng++ main.cpp\n```\n```python\ndef main(): print(1)\n```",
        PROGRAM,
    ],
)
def test_the_program_is_found_in_a_cpp_reply(reply):
    assert FORM.parse(reply, False) == PROGRAM


@pytest.mark.parametrize(
    ("reply", "cut_off"),
    [("```python\nprint(1)\n```", False), ("Use main().", False), (f"```cpp\n{PROGRAM}", True)],
)
def test_a_reply_with_no_whole_cpp_program_is_malformed(reply, cut_off):
    with pytest.raises(MalformedReplyError):
        FORM.parse(reply, cut_off)


def test_the_grammar_opens_the_languages_own_block():
    assert FORM.grammar.startswith(r'root ::= "```cpp\n"')


PIECES = ["```", "~~~", "cpp", "python", "\n", "\n", "  ", "int main() {}", "print(input())", "`"]


@given(
    st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join),
    st.booleans(),
    st.sampled_from(list(LANGUAGES.values())),
)
def test_any_reply_gives_its_own_lines_or_is_malformed(reply, cut_off, language):
    try:
        program = code_form(language.hallmark, language.fence_tags).parse(reply, cut_off)
    except MalformedReplyError:
        return
    assert program.strip()
    assert all(word in reply for word in program.split())
