"""From a question and rows to a served task, for each kind of question and of input."""

import json
import random
from collections import Counter
from pathlib import Path

import pytest
import urllib3
from hypothesis import given
from hypothesis import strategies as st

from engrain import UserError, distil, load
from engrain.classifier import original_examples
from engrain.decision import Client, parse_question
from engrain.learn import NothingLearnedError
from engrain.learn.evaluation import HeldOutRow, find_handover
from engrain.learn.student import StudentTrainer
from engrain.server import Settings, running
from tests.learn.loopback import LoopbackTeacher

rng = random.Random(0)
TOPICS = {"billing": "invoice", "shipping": "parcel", "login": "password"}
FILLER = ["hello", "please", "today", "again", "sorry", "my", "the", "help", "where", "urgent"]


def message(word):
    return " ".join(rng.sample([word, *rng.sample(FILLER, 3)], 4))


def offers(*prices):
    return {f"shop {n}": f"costs {price} euros; ships in 2 days" for n, price in enumerate(prices)}


def cheapest(state, question):
    return min(question.criteria, key=lambda shop: int(question.criteria[shop].split()[1]))


LESSONS = {
    "texts": (
        {"type": "choice", "instructions": "Which queue?", "criteria": dict.fromkeys(TOPICS)},
        [message(word) for word in TOPICS.values() for _ in range(60)],
        lambda state, _: next(topic for topic, word in TOPICS.items() if word in state),
        ("where is that parcel", {}, "shipping"),
    ),
    "table": (
        {"type": "score", "instructions": "How hot?", "criteria": ["2", "1", "0"]},
        [{"degrees": n / 6, "room": rng.choice("ab")} for n in range(180)],
        lambda state, _: str(int(state["degrees"] // 10)),
        ({"degrees": 27.7, "room": "a"}, {}, "2"),
    ),
    "alerts": (
        {"type": "noul", "instructions": "Is the CPU above 80%?"},
        [f"cpu at {rng.randrange(100)}%; disk {rng.randrange(100)}% full" for _ in range(180)],
        lambda state, _: str(int(state.split()[2][:-2]) > 80).lower(),
        ("cpu at 93.5%; disk 12% full", {}, "true"),
    ),
    "options": (
        {"type": "choice", "instructions": "Which is cheapest?"},
        [{"criteria": offers(*rng.sample(range(99), rng.randint(2, 4)))} for _ in range(180)],
        cheapest,
        ("", {"criteria": offers(70, 50, 8, 90, 33)}, "shop 2"),
    ),
}


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    """The real server, on a folder in which each lesson has been learned."""
    models = tmp_path_factory.mktemp("models")
    for task, (question, rows, decide, _) in LESSONS.items():
        with LoopbackTeacher(decide) as teacher:
            how = {"budget": 90, "models": models, "encoder": "none", "head": "linear"}
            how |= {"head": "auto"} if task == "table" else {}
            report = distil(question, rows, teacher=teacher.url, task=task, **how)
        assert report.teacher_calls == len(teacher.requests) == 90
        assert report.evaluation.agreement.value > 0.85
    with running(Settings(models=models, port=0, writable=True)) as url:
        yield url, models


@pytest.mark.parametrize("task", LESSONS)
def test_the_server_answers_the_same_question_without_being_told_the_task(served, task):
    question, _, _, (state, own, expected) = LESSONS[task]
    with Client(served[0]) as client:
        probabilities = client.decide(state, parse_question(question | own), "any name")
    assert max(probabilities, key=probabilities.get) == expected


@pytest.mark.parametrize("task", LESSONS)
def test_the_learned_rows_are_there_for_retraining(served, task):
    examples, student = original_examples(served[1] / task), load(task, served[1])
    assert len(examples) == 90
    answers = [each.label for each in student.predict_batch(examples.inputs)]
    assert sum(a in label for a, label in zip(answers, examples.labels, strict=True)) > 75


def test_a_learned_task_takes_corrections(served):
    def post(route, **body):
        return urllib3.request("POST", f"{served[0]}/v1/{route}", json=body, timeout=120).json()

    post("feedback", task_id="texts", text="no courier came", correct_label="shipping")
    assert post("retrain", task_id="texts")["status"] == "retrained"
    assert "90 rows are model-labelled" in load("texts", served[1]).card()

    question, rows, decide, _ = LESSONS["texts"]
    with LoopbackTeacher(decide) as teacher:
        how = {"budget": 90, "models": served[1], "encoder": "none", "head": "linear"}
        again = distil(question, rows, teacher=teacher.url, task="texts", **how)
    assert "had learned 1 correction" in str(again)
    assert post("retrain", task_id="texts")["status"] == "retrained"


def test_chosen_rows_lie_nearer_the_boundary_than_random_ones(learn, question, rows, teacher):
    def near(**how):
        teacher.requests.clear()
        learn(question, rows, teacher=teacher.url, budget=100, **how)
        return sum(abs(request["state"]["load"] - 70) < 5 for request in teacher.requests)

    assert near(task="chosen") > 2 * near(task="random", at_random=True)


def test_nothing_is_paid_for_twice(learn, question, rows, teacher):
    first = learn(question, rows * 2, teacher=teacher.url, budget=60)
    again = learn(question, rows[::-1], teacher=teacher.url + "/v1/", budget=60)
    more = learn(question, rows, teacher=teacher.url, budget=90)
    other_seed = learn(question, rows, teacher=teacher.url, budget=90, seed=1)
    assert [each.teacher_calls for each in (first, again, more, other_seed)] == [60, 0, 30, 0]
    assert again.evaluation.agreement == first.evaluation.agreement
    assert (more.rows_asked, more.rows_reused, more.classifier.info.rows) == (90, 60, 90)
    assert other_seed.evaluation.agreement.rows >= more.evaluation.agreement.rows == 30
    assert max(Counter(teacher.answered).values()) == 1


@pytest.mark.parametrize("change", ["instructions", "criteria", "model"])
def test_another_question_or_teacher_is_asked_afresh(learn, question, rows, teacher, change):
    learn(question, rows, teacher=teacher.url, budget=30)
    changed = {"instructions": "Is it above 70?", "criteria": {"true": "busy"}}
    question |= {change: changed[change]} if change in changed else {}
    model = "jev-preview" if change == "model" else None
    assert learn(question, rows, teacher=teacher.url, budget=30, model=model).teacher_calls == 30


def test_without_a_budget_it_stops_when_the_curve_is_flat(learn, question, teacher):
    rows = [{"load": n / 20} for n in range(2000)]
    report = learn(question, rows, teacher=teacher.url)
    assert (report.stopped, report.good_enough) == ("flat", True)
    assert report.teacher_calls < 600
    assert learn(question, rows, teacher=teacher.url).teacher_calls == 0


def test_own_labels_win_and_show_up_a_wrong_teacher(learn, question, rows, teacher):
    labelled = [row | {"label": "No" if row["load"] > 70 else "YES"} for row in rows]
    report = learn(question, labelled[:300] + rows[300:], teacher=teacher.url, budget=60)
    assert report.classifier.predict({"load": 95, "users": 3}).label == "false"
    assert report.evaluation.teacher.accuracy.value == 0
    assert not report.good_enough
    assert "The teacher itself is right on only 0 of" in report.verdict
    assert not any("label" in request["state"] for request in teacher.requests)
    (saved,) = report.answers.parent.glob("learned-*")
    marks = Counter(json.loads(line)["labelled_by"] for line in saved.read_text().splitlines())
    assert marks["user"] == 300
    assert f"{marks['model']} rows are model-labelled" in report.classifier.card()


def test_probabilities_are_soft_labels(learn, question, rows, teacher):
    teacher.decide = lambda state, _: {
        "true": (p := 0.7 if state["load"] > 50 else 0.3),
        "false": 1 - p,
    }
    report = learn(question, rows, teacher=teacher.url, budget=80, price=2)
    assert 0.55 < report.classifier.predict({"load": 75, "users": 9}).probabilities["true"] < 0.8
    assert report.evaluation.teacher.cost_a_decision == pytest.approx(50 * 2 / 1e6)


def test_a_student_that_cannot_follow_is_called_not_good_enough(learn, question, teacher):
    teacher.decide = by_coin
    texts = [f"<script>alert({n})</script>\x1b[2J {message('x')}" for n in range(200)]
    report = learn(question, texts, teacher=teacher.url, budget=120, head="auto")
    assert report.verdict.startswith("Not good enough")
    assert len(report.evaluation.disagreements) == 40 - report.evaluation.agreement.hits > 5
    assert "\x1b" not in str(report)
    page = report.page.read_text(encoding="utf-8")
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert json.loads(json.dumps(report.to_json()))["good_enough"] is False


def by_coin(state, _):
    return random.Random(str(state)).choice(["true", "false"])


def test_a_poor_student_says_so_and_displaces_nothing_better(learn, question, rows, teacher):
    def lesson(model, **options):
        return learn(question, rows, teacher=teacher.url, model=model, budget=120, **options)

    def in_service():
        return load("t", good.folder.parent).info

    good = lesson("sound", goal=0.8)
    before, teacher.decide = in_service(), by_coin
    assert (good.good_enough, before.description) == (True, "")

    poor = lesson("coin")
    assert (poor.saved, in_service()) == (False, before)
    assert "`overwrite`" in str(poor)
    assert "Task:" not in str(poor)
    assert len(original_examples(good.folder)) == 120

    assert lesson("coin", overwrite=True).teacher_calls == 0
    assert in_service().description == "t (not good enough when it was learned)"
    assert lesson("coin").saved, "one poor student may follow another"
    assert lesson("sound", goal=1).saved
    assert not lesson("coin").saved, "but not one that is clearly better"
    assert "t answers this question too" in lesson("coin", task="other").caveats[0]


def test_a_poor_student_does_not_hide_a_shipped_task(learn, question, rows, teacher):
    teacher.decide = by_coin
    report = learn(question, rows, teacher=teacher.url, budget=30, task="sms_spam")
    assert (report.saved, report.folder.exists()) == (False, False)


def test_rows_chosen_earlier_are_not_taught_once_they_judge(
    learn, question, rows, teacher, monkeypatch
):
    first = learn(question, rows, teacher=teacher.url, budget=60)
    taught, train = [], StudentTrainer.train
    monkeypatch.setattr(
        StudentTrainer, "train", lambda s, some: taught.append(some) or train(s, some)
    )
    more = learn(question, rows, teacher=teacher.url, budget=300)
    lines = [json.loads(line) for line in more.answers.read_text().splitlines()[1:]]
    judges = {line["case"] for line in lines if line["at_random"]}
    assert judges & {line["case"] for line in lines[:60] if not line["at_random"]}
    assert len(judges) == more.evaluation.agreement.rows > first.evaluation.agreement.rows
    *measured, refitted = ({row.key for row in some} for some in taught)
    assert judges <= refitted - set().union(*measured)


def test_states_reach_the_teacher_and_the_saved_rows_unchanged(learn, question, rows, teacher):
    states = [row | {"account": 2**53 + 1 + 2 * (n % 3)} for n, row in enumerate(rows)]
    learn(question, states, teacher=teacher.url, budget=30)
    assert all(request["state"] in states for request in teacher.requests)

    states = [row | {"label": "red", "labelled_by": "night shift"} for row in rows]
    nested = [{"state": state} for state in states]
    report = learn(question, nested, teacher=teacher.url, budget=30, task="nested")
    assert all(dict(row) in states for row in original_examples(report.folder).inputs)


def test_the_report_never_overwrites_an_input(learn, question, rows, teacher, tmp_path):
    (file := tmp_path / "rows.json").write_text(json.dumps(rows))
    with pytest.raises(UserError, match="would overwrite"):
        learn(question, file, teacher=teacher.url, page=file)


def test_a_teacher_with_one_answer_makes_no_task(learn, question, rows, teacher, tmp_path):
    teacher.decide = lambda *_: "false"
    with pytest.raises(NothingLearnedError, match="'false' for all"):
        learn(question, rows, teacher=teacher.url, budget=30)
    assert not (tmp_path / "models" / "t").exists()


def test_any_named_policy_can_teach(learn, question, rows):
    class Threshold:
        def decide(self, state, question, question_id):
            return {str(state["load"] > 70).lower(): 1}

    with pytest.raises(UserError, match="`name`"):
        learn(question, rows, teacher=Threshold())
    Threshold.name = "threshold 70"
    calls = [learn(question, rows, teacher=Threshold(), budget=30).teacher_calls for _ in "12"]
    assert calls == [30, 0]


def test_a_files_spelling_does_not_change_what_is_asked(learn, question, rows, teacher, tmp_path):
    learn(question, rows, teacher=teacher.url, budget=30)
    lines = [f"{n};{row['users']};{row['load']};".replace(".", ",") for n, row in enumerate(rows)]
    Path(file := tmp_path / "rows.csv").write_text("\n".join(["id;users;load;Label", *lines]))
    assert learn(question, file, teacher=teacher.url, budget=30).teacher_calls == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"budget": 3}, "budget is 3: make it 10 or more"),
        ({"goal": float("nan")}, "goal is nan"),
        ({"teacher": "lmm"}, "no teacher 'lmm'"),
        ({"teacher": "ftp://127.0.0.1"}, "not a URL"),
        ({"label": "lod"}, "did you mean 'load'"),
        ({"label": "users"}, "row 1: the label '40' is not an option"),
        ({"out_of_scope": "other"}, "not an option"),
        ({"data": [{"state": json.loads("[" * 99 + "1" + "]" * 99)}]}, "nested more than 64"),
        ({"task": "../t"}, "cannot name a task"),
        ({"data": ["same"] * 50}, "1 different row"),
        ({"question": {"type": "choice"}}, "no options"),
        ({"question": {"type": "choice", "criteria": {"a": None}}}, "only one answer"),
        ({"page": "/dev/null/report.html"}, "report"),
    ],
)
def test_mistakes_are_named_before_anything_is_paid(
    learn, question, rows, teacher, change, message
):
    with pytest.raises(UserError, match=message):
        learn(**{"question": question, "data": rows, "teacher": teacher.url} | change)
    assert not teacher.requests


def test_rows_as_json_really_has_them(learn, question, teacher):
    teacher.decide = lambda state, _: str(state["cpu"]["load"] > 70).lower()
    rows = [
        {"state": {"cpu": {"load": n}, "note": "clipped \ud83d", "gap": float("nan")}}
        for n in range(100)
    ]
    report = learn(question, [*rows, {"state": None}], teacher=teacher.url, budget=40)
    assert (report.rows, teacher.requests[0]["state"]["gap"]) == (100, None)
    assert report.classifier.predict({**rows[99]["state"], "gap": None}).label == "true"


@given(
    st.lists(
        st.tuples(st.sampled_from([0.5, 0.7, 0.9, 1.0]), st.integers(0, 15).map(bool)), min_size=15
    )
)
def test_the_handover_is_the_largest_share_that_one_threshold_gives(marks):
    def taken(threshold):
        return [agrees for probability, agrees in marks if probability >= threshold]

    found = find_handover([HeldOutRow(None, {"a": 1}, "ba"[ok], p) for p, ok in marks])
    fair = [p for p, _ in marks if sum(taken(p)) >= 0.98 * len(taken(p)) and len(taken(p)) >= 10]
    expected = (min(fair), len(taken(min(fair))) / len(marks)) if fair else None
    assert (found and (found.threshold, found.share)) == expected
