import json
from contextlib import suppress

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from engrain import UserError
from engrain.decision import read_question

CHOICE = {"type": "choice", "instructions": "Café?", "criteria": {"no": None, "007": "1.50"}}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    file = tmp_path_factory.mktemp("questions") / "question"

    def run(text, encoding="utf-8"):
        file.write_bytes(text.encode(encoding))
        return read_question(file)

    return run


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        json.dumps(CHOICE, indent="\t"),
        json.dumps(CHOICE).replace("}}", ",},}"),
        "type: choice\r\ninstructions: Café?\r\ncriteria:\r\n  no:\r\n  007: 1.50\r\n",
        "# Ours\nType:\xa0Choice\nInstructions: Cafe\u0301?\nCriteria:\n- no\n- 007: 1.50\n",
    ],
)
def test_a_question_as_people_write_it(read, text, encoding):
    assert read(text, encoding) == (CHOICE, None)


def test_a_question_may_stand_under_its_id_or_in_a_request(read):
    assert read(json.dumps({"queue": CHOICE})) == (CHOICE, "queue")
    assert read(json.dumps({"state": "hi", "questions": {"queue": CHOICE}})) == (CHOICE, "queue")


@pytest.mark.parametrize(
    ("text", "criteria"),
    [
        ("type: noul\ncriteria: {Yes: spam, no: ham}", {"true": "spam", "false": "ham"}),
        ("type: score\ncriteria: [1, 2, off]", ["1", "2", "off"]),
        ("type: choice\ncriteria: {a: {price: 2, name: '2'}}", {"a": {"price": 2, "name": "2"}}),
    ],
)
def test_bare_words_mean_what_they_seem_to(read, text, criteria):
    assert read(text).question["criteria"] == criteria


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "a question has a `type`"),
        ('{\n// Ours\n"type": "noul": 1}', "not valid JSON .*line 2"),
        ("type: yesno", "choice, noul"),
        ("type: noul\ninstruction: Spam?", "did you mean 'instructions'"),
        ("type: noul\ninstructions: Say: spam?", "in line 2 .* in quotes"),
        ("type: noul\ninstructions: Is it ticket #1?", "line 2.* in quotes"),
        ("type: choice\ncriteria: {a: x, a: y}", "'a' comes twice"),
        ("type: score\ncriteria: [&a x, *a]", "in full"),
        (json.dumps({"a": CHOICE, "b": CHOICE}), "2 questions"),
        ("[" * 100_000, "nested more than 64"),
        (" " * 2**20 + "{}", "larger than 1 MiB"),
    ],
    ids=lambda value: value[:30],
)
def test_a_mistake_is_named(read, text, message):
    with pytest.raises(UserError, match=message):
        read(text)


NAMES = st.text("abNOy01 :#-'\"é한", min_size=1).map(str.strip).filter(bool)


@pytest.mark.slow
@given(st.dictionaries(NAMES, st.none() | NAMES, min_size=1), NAMES)
def test_json_and_yaml_give_the_same_question(read, criteria, instructions):
    question = {"type": "choice", "instructions": instructions, "criteria": criteria}
    assert read(json.dumps(question)).question == question
    assert read(yaml.safe_dump(question, sort_keys=False)).question == question


@given(st.lists(st.sampled_from([*"{}[]:,-?!&*|>'\"\n 1\0", "type: choice\n", "criteria: ", "  "])))
def test_no_text_gives_a_traceback(read, pieces):
    with suppress(UserError):
        assert read("".join(pieces)).question["type"] == "choice"
