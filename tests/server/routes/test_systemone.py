import asyncio
import json
import shutil

import pytest
import typesafe_sdk as sdk

from engrain.classifier import load, train
from engrain.decision import Choice, ClassifierPolicy, Client, Unanswerable
from engrain.server import ServedPolicy

PARCEL = "where is my parcel"
QUESTIONS = {
    "overdue": sdk.Noul(instructions="Is a delivery overdue?"),
    "team": sdk.Choice(
        instructions="Who takes this?", criteria={"shipping": "Parcels", "billing": None}
    ),
    "anger": sdk.Score(instructions="How upset?", criteria=["fine", "cross", "livid"]),
}


def choice(*options, **fields):
    return {"type": "choice", "criteria": dict.fromkeys(options), **fields}


def check(reply):
    assert reply.request_id
    assert reply.model == "late+queue+anger"
    assert reply.answers["overdue"].noul > 0.8
    assert reply.answers["team"].choice == "shipping"
    assert sum(reply.answers["team"].probabilities.values()) == pytest.approx(1)
    assert reply.answers["anger"].score > 1.5


def test_the_official_client_needs_only_the_base_url(api):
    with sdk.TypeSafeClient(api_key="anything", base_url=api.url) as client:
        check(client.system_one(state=PARCEL, questions=QUESTIONS))
        assert {"jev-latest", "queue"} <= {model.name for model in client.models.list().models}
        with pytest.raises(sdk.TypeSafeUnprocessableEntityError, match="queue"):
            client.system_one(state=PARCEL, questions={"q": sdk.Choice(criteria={"teal": None})})


def test_so_does_its_async_twin(api):
    async def ask():
        async with sdk.AsyncTypeSafeClient(api_key="anything", base_url=api.url) as client:
            return await client.system_one(state={"body": PARCEL}, questions=QUESTIONS)

    check(asyncio.run(ask()))


def test_the_official_client_may_compress(api):
    with sdk.TypeSafeClient(api_key="anything", base_url=api.url) as client:
        reply = client.system_one(state=f"{PARCEL} " * 200, questions=QUESTIONS)
    assert reply.raw_http_response.request.headers["content-encoding"] == "zstd"
    check(reply)


def test_the_official_client_sends_the_token(start):
    url = start(token="s3cret").url
    with sdk.TypeSafeClient(api_key="s3cret", base_url=url) as client:
        check(client.system_one(state=PARCEL, questions=QUESTIONS))
    with (
        sdk.TypeSafeClient(api_key="other", base_url=url) as client,
        pytest.raises(sdk.TypeSafeAuthenticationError),
    ):
        client.models.list()


def test_model_beats_id_and_ties_are_refused(models, start):
    shutil.copytree(models / "queue", models / "twin")
    api, question = start(), choice("billing", "account")
    assert api.ask(PARCEL, {"queue": question}, model="twin")["model"] == "twin"
    assert api.ask(PARCEL, {"twin": question})["model"] == "twin"
    assert "queue, twin" in api.ask(PARCEL, {"q": question}, 422)["detail"]


@pytest.mark.slow
def test_the_question_trained_for_beats_labels(models, start, tickets):
    question = choice("billing", "account", instructions="Who takes this?")
    texts, labels = tickets["billing"] + tickets["account"], ["billing"] * 24 + ["account"] * 24
    train(texts, labels, encoder="none", question=question).save(models / "asked")
    api = start()
    assert (
        api.ask(PARCEL, {"q": {**question, "instructions": "who  takes this?"}})["model"] == "asked"
    )
    api.ask(PARCEL, {"q": {**question, "instructions": "Who ignores this?"}}, 422)


@pytest.mark.slow
def test_the_users_task_beats_a_shipped_one(models, start, tickets):
    train(
        tickets["billing"] + tickets["account"], ["ham"] * 24 + ["spam"] * 24, encoder="none"
    ).save(models / "mine")
    api = start()
    assert "sms_spam" in [model["name"] for model in api.get("/v1/models")["models"]]
    assert api.ask(PARCEL, {"q": choice("ham", "spam")})["model"] == "mine"


def test_shipped_tasks_are_served_beside_the_users(api):
    question = choice("alarm_set", "play_music")
    assert "massive_en, massive_ko" in api.ask("깨워 줘", {"q": question}, 422)["detail"]
    answers = api.ask("여섯 시에 깨워 줘", {"massive_ko": question})["answers"]
    assert answers["massive_ko"]["choice"] == "alarm_set"


def test_a_misspelt_model_is_not_routed_elsewhere(api):
    assert "'queue'" in api.ask(PARCEL, {"q": choice("billing")}, 404, model="queu")["detail"]
    assert api.ask(PARCEL, {"q": choice("billing")}, model="jev-1.14.0")["model"] == "queue"


def test_the_answer_is_always_an_option_offered(api):
    given = api.ask(PARCEL, {"q": choice("billing", "account")})["answers"]["q"]
    assert given["choice"] in given["probabilities"].keys() == {"billing", "account"}
    assert "'teal'" in api.ask(PARCEL, {"queue": choice("billing", "teal")}, 422)["detail"]


def test_a_yes_no_question_is_never_guessed_at(api):
    unrelated = {"type": "noul", "instructions": "Is it raining?"}
    api.ask(PARCEL, {"q": unrelated}, 422)
    api.ask(PARCEL, {"yes": unrelated}, 422)
    assert "means yes" in api.ask([3, 0], {"side": unrelated}, 422)["detail"]
    assert (
        api.ask([3, 0], {"side": {"type": "noul", "criteria": {"true": "west"}}})["answers"][
            "side"
        ]["noul"]
        < 0.1
    )


def test_flags_answer_yes_no_questions(api):
    answers = api.ask(PARCEL, {"money": {"type": "noul"}, "goods": {"type": "noul"}})["answers"]
    assert answers["money"]["noul"] < 0.5 < answers["goods"]["noul"]
    api.ask(PARCEL, {"topics": choice("money", "goods")}, 422)


@pytest.mark.parametrize(
    "labels",
    [("yes", "no"), ("Yes", "No", "cancel"), ("low", "very_high"), ("1", "2", "3"), ("A", "B")],
)
def test_options_that_fit_any_subject_choose_no_task(start, tmp_path, labels):
    places = range(len(labels))
    train([[10.0 * n] for n in places] * 8, [*labels] * 8).save(tmp_path / "models" / "mine")
    api = start(models=tmp_path / "models")
    for question in (choice(*labels), {"type": "score", "criteria": labels}):
        assert "No task fits" in api.ask([0], {"q": question}, 422)["detail"]
    assert api.ask([0], {"mine": choice(*labels)})["answers"]["mine"]["choice"] == labels[0]


def test_levels_go_by_name_before_position(api):
    backwards = {"type": "score", "criteria": ["furious", "annoyed", "calm"]}
    assert api.ask(PARCEL, {"q": backwards})["answers"]["q"]["score"] < 0.5
    too_few = {"type": "score", "criteria": ["low", "high"]}
    assert "3 levels" in api.ask(PARCEL, {"anger": too_few}, 422)["detail"]
    api.ask(PARCEL, {"queue": {"type": "score", "criteria": ["a", "b", "c"]}}, 422)


@pytest.mark.parametrize(
    ("state", "options", "expected"),
    [
        ([2, 0], ("east", "west"), "east"),
        ({"y": 0, "x": -2}, ("east", "west"), "west"),
        ({"age": 6, "city": "Oslo"}, ("child", "full"), "child"),
    ],
)
def test_a_state_may_be_numbers_or_a_record(api, state, options, expected):
    assert api.ask(state, {"q": choice(*options)})["answers"]["q"]["choice"] == expected


def test_jeffys_capability_and_label_map(api):
    fields = {
        "capability": "queue",
        "label_map": {"pay": "billing", "log": "account", "true": "shipping"},
    }
    answers = api.ask(PARCEL, {"a": choice("pay", "log"), "b": {"type": "noul"}}, **fields)[
        "answers"
    ]
    assert answers["a"]["choice"] in ("pay", "log")
    assert answers["a"]["capability"]["task_id"] == "queue"
    assert answers["b"]["noul"] > 0.5
    api.ask(PARCEL, {"a": choice("pay")}, 404, capability="absent")


def test_a_label_map_for_one_question_leaves_anothers_levels_in_order(api):
    questions = {"queue": choice("pay"), "anger": {"type": "score", "criteria": ["a", "b", "c"]}}
    answers = api.ask(PARCEL, questions, label_map={"pay": "billing"})["answers"]
    assert answers["anger"]["score"] > 1.5


def test_a_classifier_decides_alike_in_process_and_through_the_client(api, trained):
    question = Choice(criteria={"left": "ghost 3 steps away", "right": "ghost 25 steps away"})
    local = ClassifierPolicy(load("flee", trained)).decide("", question, "q")
    assert local["right"] > 0.9
    with Client(api.url, model="flee") as client:
        assert client.decide("", question, "q") == pytest.approx(local)


def test_images_are_refused(api):
    assert "box" in api.ask(PARCEL, {"q": {"type": "box"}}, 422)["detail"][0]["msg"]
    assert (
        "images"
        in api.ask(PARCEL, {"q": choice("billing")}, 422, assets={"a": "AA=="})["detail"][0]["msg"]
    )
    api.post("/v1/systemone", b"--x--", 415, content_type="multipart/form-data; boundary=x")


def test_schema_faults_are_listed_as_the_protocol_does(api):
    (fault,) = api.ask(PARCEL, {"anger": {"type": "score"}}, 422)["detail"]
    assert (fault["loc"], fault["type"]) == (
        ["body", "questions", "anger", "score", "criteria"],
        "missing",
    )


class FromState:
    def decide(self, state, question, question_id):
        if question_id not in state:
            raise Unanswerable("The state does not say.")
        return {state[question_id]: 1.0}


@pytest.mark.parametrize("threaded", [False, True])
def test_a_policy_sees_the_state_and_the_id_at_both_urls(start, threaded):
    api = start(models=None, policies=[ServedPolicy("reader", FromState(), threaded=threaded)])
    body = {
        "state": {"a": "up", "b": "down"},
        "questions": dict.fromkeys("ba", choice("up", "down")),
    }
    for path in ("/", "/v1/systemone"):
        answers = api.post(path, body)["answers"]
        assert [(name, given["choice"]) for name, given in answers.items()] == [
            ("b", "down"),
            ("a", "up"),
        ]
    assert "does not say" in api.post("/", {**body, "state": {}}, 422)["detail"]


def test_a_bug_is_logged_without_the_request(start, caplog):
    class Broken:
        def decide(self, state, question, question_id):
            raise KeyError(state)

    api = start(models=None, policies=[ServedPolicy("broken", Broken())])
    reply = api.ask(PARCEL, {"q": choice("a")}, 500)
    assert "KeyError" in caplog.text
    assert PARCEL not in caplog.text + json.dumps(reply)
