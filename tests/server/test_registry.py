import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from engrain.classifier import Classifier, load, train
from tests.classifier.conftest import make_messages, tiny_encoder  # noqa: F401

pytestmark = pytest.mark.slow

ROW = {"task": "topic", "text": "the postman is late"}


@pytest.fixture
def encoder(tiny_encoder, models, tmp_path):  # noqa: F811
    """Adds the task `topic`, and gives the folder of its encoder."""
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    train(*make_messages(90), encoder=str(folder), head="kernel").save(models / "topic")
    return folder


def test_an_encoder_loads_on_first_use_unless_preloaded(encoder, start):
    api = start()
    assert api.get("/health")["encoder"] == ""
    assert api.post("/v1/predict", ROW)["embedding_ms"] > 0
    assert api.get("/health")["encoder"] == str(encoder)
    assert start(preload=True).get("/health")["encoder"] == str(encoder)


def test_a_missing_encoder_fails_its_own_task_until_it_is_back(encoder, launch):
    away = encoder.rename(encoder.with_name("away"))
    api = launch()
    assert "encoder" in api.post("/v1/predict", ROW, 503)["detail"]
    api.post("/v1/predict", {"task": "side", "features": [1, 2]})
    away.rename(encoder)
    api.post("/v1/predict", ROW)


def test_a_batch_in_parts_answers_as_single_texts_do(encoder, start, models):
    texts, _ = make_messages(70, seed=1)
    reply = start().post("/v1/predict/batch", {"task": "topic", "texts": texts})
    expected = map(load("topic", models).predict, texts)
    for given, alone in zip(reply["predictions"], expected, strict=True):
        assert given["probabilities"] == pytest.approx(alone.probabilities, abs=1e-3)


def test_numbers_are_answered_while_a_text_is_in_the_encoder(encoder, start, monkeypatch):
    entered, released, predict = threading.Event(), threading.Event(), Classifier.predict

    def held_up(classifier, row):
        if isinstance(row, str):
            entered.set()
            assert released.wait(60)
        return predict(classifier, row)

    monkeypatch.setattr(Classifier, "predict", held_up)
    api = start()
    with ThreadPoolExecutor(1) as pool:
        text = pool.submit(api.post, "/v1/predict", ROW)
        entered.wait()
        api.post("/v1/predict", {"task": "side", "features": [1, 2]})
        released.set()
        text.result()
