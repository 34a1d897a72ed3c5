import json
import math

import numpy as np
import pytest

from engrain.classifier import load


def test_a_prediction_has_jeffys_fields_and_the_classifiers_numbers(api, trained):
    reply = api.post("/v1/predict", {"task": "queue", "text": "invoice for my parcel"})
    odds = load("queue", trained).predict("invoice for my parcel").probabilities
    first, second, third = sorted(odds, key=odds.get, reverse=True)
    assert list(reply["probabilities"].items()) == [
        (n, round(odds[n], 4)) for n in (first, second, third)
    ]
    assert (reply["label"], reply["label_id"], reply["out_of_scope"]) == (first, first, False)
    assert reply["confidence"] == round(odds[first], 4)
    assert reply["margin"] == round(odds[first] - odds[second], 4)
    assert reply["entropy"] == round(-sum(p * math.log(p, 3) for p in odds.values()), 4)
    assert reply["latency_ms"] >= reply["classifier_ms"] + reply["embedding_ms"]
    assert (reply["capability"]["task_id"], reply["capability"]["n_classes"]) == ("queue", 3)
    assert not {"threshold", "best_guess"} & reply.keys()


def test_below_the_threshold_is_out_of_scope(api):
    reply = api.post("/v1/predict", {"task": "side", "features": [2, 0], "threshold": 1.1})
    fields = [
        reply[name] for name in ("label", "label_id", "out_of_scope", "best_guess", "threshold")
    ]
    assert fields == ["out_of_scope", "", True, "east", 1.1]


def test_levels_flags_and_drivers_are_added(api):
    assert api.post("/v1/predict", {"task": "anger", "text": "parcel is late"})["level"] > 1.5
    assert api.post("/v1/predict", {"task": "topics", "text": "parcel is late"})["flags"] == [
        "goods"
    ]
    reply = api.post("/v1/predict", {"task": "side", "features": [2, 0.1], "explain": True})
    assert reply["drivers"][0]["feature"].startswith("x")


@pytest.mark.parametrize(
    ("task", "field", "rows", "labels"),
    [
        ("queue", "texts", ["charged twice", "cannot log in"], ["billing", "account"]),
        ("side", "features", [[2, 0], {"x": -2, "y": 0}] * 500, ["east", "west"] * 500),
        ("queue", "texts", [], []),
    ],
    ids=["texts", "features", "empty"],
)
def test_a_batch_keeps_its_order(api, task, field, rows, labels):
    reply = api.post("/v1/predict/batch", {"task": task, field: rows})
    assert [prediction["label"] for prediction in reply["predictions"]] == labels
    assert reply["count"] == len(rows)


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ({"task": "queu", "text": "x"}, "did you mean 'queue'"),
        ({"task": "../queue", "text": "x"}, "no task"),
        ({"task": "queue"}, "`text`"),
        ({"task": "queue", "features": [1]}, "`text`"),
        ({"task": "side", "text": "x"}, "`features`"),
        ({"task": "side", "features": [1]}, "2"),
        ({"task": "side", "features": [1, "far"]}, "far"),
        ({"task": "side", "features": [1, math.nan]}, "JSON"),
    ],
)
def test_bad_input_is_a_400_that_names_the_cause(api, body, named):
    assert named in api.post("/v1/predict", body, 400)["detail"]


def test_capabilities_describe_each_task_with_an_example_that_works(api):
    listing = api.get("/v1/capabilities")
    assert listing["count"] == len(listing["capabilities"]) == api.get("/health")["capabilities"]
    own = [entry["task_id"] for entry in listing["capabilities"] if not entry["shipped"]]
    assert len(own) == 7
    for name in own:
        api.post("/v1/predict", api.get(f"/v1/capabilities/{name}")["example_request"])
    side = api.get("/v1/capabilities/side")
    assert (side["encoder"], side["n_features"], side["feature_layout"]) == (
        "features",
        2,
        ["x", "y"],
    )
    assert side["labels"] == {"east": "east", "west": "west"}
    api.get("/v1/capabilities/absent", 404)


def test_metrics_count_requests_and_hold_no_callers_words(start):
    api = start()
    api.post("/v1/predict/batch", {"task": "side", "features": [[1, 2]] * 3})
    api.post("/v1/predict", {"task": "private", "text": "private"}, 400)
    api.get("/private", 404)
    text = api.send("GET", "/metrics").data.decode()
    assert 'engrain_decisions_total{task="side"} 3.0' in text
    assert 'engrain_request_seconds_count{route="/v1/predict",status="400"} 1.0' in text
    assert "private" not in text


def test_the_openapi_document_covers_the_routes_and_their_replies(api):
    document = api.get("/openapi.json")
    assert {"/v1/systemone", "/v1/predict/batch", "/v1/feedback", "/health"} <= document[
        "paths"
    ].keys()
    replies = {
        "PredictReply": api.post(
            "/v1/predict", {"task": "side", "features": [1, 2], "explain": True}
        ),
        "Capability": api.get("/v1/capabilities/side"),
        "Health": api.get("/health"),
    }
    for name, reply in replies.items():
        schema = document["components"]["schemas"][name]
        assert set(schema["required"]) <= reply.keys() <= schema["properties"].keys()


def test_a_jeffy_pack_keeps_its_label_ids(start, models):
    (models / "pack").mkdir()
    labels = {"labels": {"0": "hold", "1": "fire"}, "class_order": ["0", "1"]}
    manifest = {"encoder": "features", "encoder_dim": 1, **labels}
    (models / "pack" / "manifest.json").write_text(json.dumps(manifest))
    np.savez(
        models / "pack" / "model.npz",
        coef=[[1.0]],
        intercept=[0.0],
        scaler_mean=[0.0],
        scaler_scale=[1.0],
    )
    api = start(writable=True)
    reply = api.post("/v1/predict", {"task": "pack", "features": [2]})
    assert (reply["label"], reply["label_id"], reply["confidence"]) == ("fire", "1", 0.8808)
    assert api.get("/v1/capabilities/pack")["labels"] == labels["labels"]
    api.post("/v1/feedback", {"task_id": "pack", "features": [2], "correct_label": "0"})
    assert '"hold"' in (models / ".rows" / "pack" / "corrections.jsonl").read_text()
