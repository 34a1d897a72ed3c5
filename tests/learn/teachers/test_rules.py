"""The `rules` teacher, with a scripted LLM."""

import random

import pytest

from engrain.learn import NothingLearnedError
from engrain.learn.active.sampler import to_hold_out
from engrain.learn.pool import gather
from engrain.llm import Reply


class Scripted:
    """Writes a program with each of `bodies` in turn, and then repeats the last."""

    name = "scripted"

    def __init__(self, *bodies, signature="decide(row)"):
        self.bodies, self.signature, self.prompts = list(bodies), signature, []

    def complete(self, request):
        self.prompts.append(request.messages[0].content)
        body = self.bodies.pop(0) if self.bodies[1:] else self.bodies[0]
        return Reply(f"```python\ndef {self.signature}:\n    return {body}\n```", 100, 20)


RIGHT = "row['load'] > 70"


@pytest.fixture
def labelled(rows):
    return [row | {"label": row["load"] > 70} for row in rows[:90]] + rows[90:]


def test_a_program_is_mended_saved_and_not_paid_for_again(learn, question, labelled):
    llm = Scripted(*["row['lod'] > 70"] * 3, "row['load'] > 95", "row['load'] < 70", RIGHT)
    report = learn(question, labelled, teacher="rules", model=llm)
    assert "did you mean 'load'" in llm.prompts[3]
    assert "the answer is True, but it gave False" in llm.prompts[4]
    assert "> 95" in llm.prompts[5], "the fix that broke an anchor is dropped"
    assert RIGHT in report.program.read_text()
    assert "row[&#39;load&#39;] &gt; 70" in report.page.read_text(encoding="utf-8")
    assert (report.teacher_calls, report.classifier.info.rows, report.good_enough) == (6, 400, True)
    assert learn(question, labelled, teacher="rules", model=llm).teacher_calls == 0
    assert (
        learn(question, labelled, teacher=report.program).evaluation.agreement
        == report.evaluation.agreement
    )


def test_a_few_wrong_labels_do_not_spoil_a_right_program(learn, question, labelled):
    for row in labelled[:5]:
        row["label"] = not row["label"]
    llm = Scripted(RIGHT, "row['load'] > 20")
    report = learn(question, labelled, teacher="rules", model=llm)
    assert "may itself be a mistake" in llm.prompts[1]
    assert RIGHT in report.program.read_text()


def test_a_program_that_learns_its_tests_by_heart_is_found_out(learn, question, labelled):
    pool = gather(question, labelled, None, (), seed=0)
    held = {row.state["load"] for rows in to_hold_out(pool, 400) for row in rows}
    tested = [row["load"] for row in labelled[:90] if row["load"] not in held]
    llm = Scripted(f"row['load'] in {tested} and {RIGHT}")
    report = learn(question, labelled, teacher="rules", model=llm)
    assert len(llm.prompts) == 1
    assert not any(f'"load": {load},' in llm.prompts[0] for load in held)
    assert report.evaluation.teacher.accuracy.value < 0.9
    assert not report.good_enough


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        ("False", "same answer for every row"),
        ("row['load'] < 70", "right on only 0"),
        ("1 / 0", "Zero"),
    ],
)
def test_no_task_comes_of_a_program_that_does_not_work(
    learn, question, labelled, tmp_path, body, fault
):
    with pytest.raises(NothingLearnedError, match=fault):
        learn(question, labelled, teacher="rules", model=Scripted(body))
    assert not (tmp_path / "models" / "t").exists()


def test_the_llm_gets_parsed_features_and_an_untested_program_is_called_so(learn, question):
    lines = [f"load at {n % 100}%; {n % 7} users online" for n in range(400)]
    llm = Scripted("row['load_at.load'] > 70")
    report = learn(question, lines, teacher="rules", model=llm)
    assert '"load_at.load": a number from 0 to 99' in llm.prompts[0]
    assert "users online" not in llm.prompts[0]
    assert report.classifier.predict("load at 88.5%; 2 users online").label == "true"
    assert "nothing has tested the program" in report.verdict
    assert not report.good_enough


def test_options_that_vary_are_scored(learn):
    rng = random.Random(0)
    prices = [rng.sample(range(99), 3) for _ in range(80)]
    rows = [
        {"criteria": {f"s{p}": {"price": p} for p in each}, "label": f"s{min(each)}"}
        for each in prices
    ]
    llm = Scripted("option['price']", "-option['price']", signature="score(option)")
    report = learn(
        {"type": "choice", "instructions": "Cheapest?"}, rows, teacher="rules", model=llm
    )
    assert report.evaluation.teacher.accuracy.value == 1
    assert report.evaluation.agreement.value > 0.9


def test_labels_that_are_all_tests_do_not_vouch_for_the_program(learn, question, rows):
    taught = [row.state for row in gather(question, rows, None, (), seed=0).rows[-2:]]
    few = [row | {"label": row["load"] > 70} if row in taught else row for row in rows]
    report = learn(question, few, teacher="rules", model=Scripted(RIGHT))
    assert (report.own_labels, report.good_enough) == (2, False)
    assert "nothing has tested the program" in report.verdict
