import json

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, Field

from engrain.llm import (
    MalformedReplyError,
    Message,
    Relay,
    Reply,
    Request,
    Text,
    ask,
    code_form,
    yaml_form,
)


class Case(BaseModel):
    input: str
    output: str


class Cases(BaseModel):
    tests: list[Case] = Field(min_length=1)


class Bullets(BaseModel):
    points: list[Text]


CODE = code_form(r"\binput\b")
CASES = yaml_form(Cases)
YAML = "tests:\n- input: |\n    1 2\n  output: 3\n"
PROGRAM = "n = int(input())\nprint(n * 2)\n"


def ask_with(form, *replies):
    script, requests = [Reply(r) if isinstance(r, str) else r for r in replies], []

    def complete(request):
        requests.append(request)
        return script.pop(0)

    llm = Relay("scripted", complete)
    return ask(llm, Request([Message("user", "Go.")]), form, len(replies)).values[0], requests


WRAPPINGS = [
    "{}",
    "```yaml\n{}```",
    "Here are the tests:\n\n```\n{}```\n\nNote: they cover the edges.",
    "Sure.\n{}\nI hope that helps!",
    "<think>\ntests:\n- input: a\n  output: b\n</think>\n{}",
    "A draft.\ntests:\n- input: a\n  output: b\n</think>\n{}",
    "```yaml\n{}",
]
value = st.text("01 \n:#-'\"|*&[{`noé", max_size=12)


@given(st.lists(st.tuples(value, value), min_size=1, max_size=4), st.sampled_from(WRAPPINGS))
def test_yaml_is_found_in_any_wrapping(pairs, wrapping):
    data = {"tests": [{"input": given, "output": expected} for given, expected in pairs]}
    parsed, _ = ask_with(CASES, wrapping.format(yaml.safe_dump(data)))
    assert parsed.model_dump() == data


@pytest.mark.parametrize("scalar", ["007", "no", "1:30", "1e3", "1.10", "null", "2020-01-01"])
def test_scalars_stay_as_written(scalar):
    parsed, _ = ask_with(CASES, f"tests:\n  - input: {scalar}\n    output: x")
    assert parsed.tests[0].input == scalar


def test_json_and_bullets_with_colons_are_accepted():
    assert ask_with(CASES, '```json\n{"tests": [{"input": 1, "output": 2}]}\n```')[0].tests
    assert ask_with(yaml_form(Bullets), "points:\n- Goal: add\n")[0].points == ["Goal: add"]


@given(st.integers(0, 130))
def test_a_cut_off_reply_never_gives_half_a_test(length):
    text = "tests:\n" + "".join(f"- input: {n}\n  output: {n}2345\n" for n in range(5))
    try:
        parsed = CASES.parse(text[:length], True)
    except MalformedReplyError:
        assert text[:length].count("- ") < 2
    else:
        assert all(case.output == f"{case.input}2345" for case in parsed.tests)


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        ("", "it was empty"),
        ("I cannot.", "no `tests:` key"),
        ("tests:\n- input: 1", "tests.0.output: Field required"),
        ("tests:\n- input: [1\n", "not valid YAML"),
        ("tests:\n- &a {input: 1, output: 2}\n- *a", "aliases"),
        ("tests: " + "[" * 5000, "not valid YAML"),
        (Reply("<think>Let me see", cut_off=True), "cut off"),
    ],
    ids=range(7),
)
def test_a_bad_reply_is_asked_for_again_with_the_reason(bad, complaint):
    parsed, requests = ask_with(CASES, bad, YAML)
    assert parsed.tests == [Case(input="1 2\n", output="3")]
    assert [message.role for message in requests[1].messages] == ["user", "assistant", "user"]
    assert complaint in requests[1].messages[-1].content


def test_asking_ends():
    with pytest.raises(MalformedReplyError, match="no program"):
        ask_with(CODE, "No.", "Still no.")


@pytest.mark.parametrize(
    "reply",
    [
        PROGRAM,
        f"```python\n{PROGRAM}```",
        f"```Python3\r\n{PROGRAM}```\r\n",
        f"Here it is: ```py\n{PROGRAM.strip()}```",
        f"```python\n{PROGRAM}",
        f"**Solution** ```python\n{PROGRAM}```\nDone.",
        f"```python\n{PROGRAM}```\nThe old line was:\n```python\nprint(n * 3)  # {'wrong ' * 20}\n```",
        f"{' ' * 100_000}\n```python\n{PROGRAM}```",
        f"Input:\n```\n1 2\n```\nCode:\n```\n{PROGRAM}```\nRun:\n```bash\npython a.py\n```",
        f"The bug:\n```python\nn = int(input())\nprint(n * 3)\n```\nFixed:\n```python\n{PROGRAM}```",
        f"```python\n{PROGRAM}```\nUsage:\n```python\nmain()\n```\nOutput:\n```\n4\n```",
        "1. Code:\n   ```python\n   n = int(input())\n   print(n * 2)\n   ```",
        f"<think>\n```python\n{PROGRAM * 5}```\n</think>\n```python\n{PROGRAM}```",
        Reply(f"```python\n{PROGRAM}```\nThis works bec", cut_off=True),
    ],
    ids=lambda reply: repr(reply)[:40],
)
def test_the_program_is_found(reply):
    assert ask_with(CODE, reply)[0] == PROGRAM


def test_half_a_program_is_not_one():
    with pytest.raises(MalformedReplyError, match="cut off"):
        ask_with(CODE, Reply("```python\nprint(1)\n", cut_off=True))


@given(
    st.lists(st.sampled_from(["```", "python", "\n", "tests:", "- ", " ", "{", "}", "\0", "f()"]))
)
def test_any_reply_is_parsed_or_refused(pieces):
    for form, kind in ((CODE, str), (CASES, Cases)):
        try:
            parsed, _ = ask_with(form, "".join(pieces))
        except MalformedReplyError:
            continue
        assert isinstance(parsed, kind)


def test_real_replies(shared):
    with (shared / "problems/replies/1575_A.jsonl").open() as file:
        records = [json.loads(line) for line in file]
    for record in records:
        if record["kind"] == "python":
            assert "input()" in CODE.parse(record["reply"], False)
        elif record["stage"].startswith("ai_tests"):
            assert len(CASES.parse(record["reply"], False).tests) >= 6
