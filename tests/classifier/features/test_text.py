import random
import shutil
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.classifier import Classifier, Examples, evaluate, train
from engrain.classifier.features.encoder import Encoder, _sessions
from engrain.classifier.training.encoders import is_english
from engrain.support.errors import UserError


@pytest.fixture(scope="module")
def lexical(make):
    return train(*make.messages(30), encoder="none")


@pytest.fixture(scope="module")
def encoded(make, tiny_encoder):
    return train(*make.messages(90), encoder=str(tiny_encoder))


def test_thirty_texts_are_enough(lexical, make):
    assert (lexical.info.head, lexical.info.encoder, lexical.parsers) == ("kernel", None, {})
    assert evaluate(lexical, Examples(*make.messages(90, seed=1))).accuracy > 0.95
    assert lexical.predict("My PARCELS are lost").label == "shipping"
    assert lexical.predict("zzz").confidence < 0.6


def test_an_encoder_carries_over_to_unseen_words(encoded):
    answers = encoded.predict_batch(["bill", "postman", "passcode"])
    assert [answer.label for answer in answers] == ["billing", "shipping", "login"]


def test_a_prediction_does_not_depend_on_its_batch(encoded, make):
    texts, _ = make.messages(60, seed=2)
    texts += ["hello", "refund " * 500, ""]
    alone = [list(encoded.predict(text).probabilities.values()) for text in texts]
    assert encoded.predict_proba(texts) == pytest.approx(np.array(alone), abs=1e-5)


@given(st.text(st.characters()))
def test_any_text_gets_probabilities(encoded, text):
    assert sum(encoded.predict(text).probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("rain", "music", "asked"),
    [
        (
            ["明天会下雨吗", "今天下雨了", "外面在下雨吗"],
            ["播放音乐", "我想听音乐", "来点音乐吧"],
            "后天下雨",
        ),
        (
            ["내일 비 와요", "비가 오나요", "날씨 어때"],
            ["음악 틀어", "노래 들려줘", "음악 꺼"],
            "날씨는",
        ),
        (["будет дождь", "идёт дождь", "прогноз"], ["включи музыку", "музыка", "песня"], "ДОЖДИ"),
    ],
)
def test_other_scripts_work_by_default_with_no_download(rain, music, asked):
    classifier = train(rain + music, ["rain"] * 3 + ["music"] * 3)
    assert classifier.info.encoder is None
    assert classifier.predict(asked).label == "rain"


def test_english_is_told_from_its_neighbours():
    assert is_english(["Where is my card?", "I would like to close the account"])
    assert not is_english(["Wo ist meine Karte?", "Was ist in der Post?"])
    assert not is_english(["No me llega la tarjeta a casa", "Is het pakket al in de winkel?"])


def test_an_explanation_names_the_telling_word(lexical):
    assert lexical.explain("hello where is the parcel today")[0].feature == '"parcel"'


def test_a_saved_model_holds_no_text_and_no_text_vector(encoded, make, tiny_encoder, tmp_path):
    encoded.save(tmp_path)
    stored = (tmp_path / "model.json").read_bytes() + (tmp_path / "README.md").read_bytes()
    with np.load(next(tmp_path.glob("*.npz"))) as arrays:
        stored += b"".join(array.tobytes() for array in arrays.values())
    assert not any(word in stored for word in (b"courier", b"password", b"invoice"))
    vectors = Encoder.find(str(tiny_encoder)).embed(make.messages(90)[0])
    nearest = (encoded.features.scorer.kernel.directions @ vectors.T).max(axis=1)
    assert np.median(nearest) < 0.999


@pytest.mark.parametrize(
    ("settings", "first_token"),
    [
        ({"pooling_mode": "cls"}, True),
        ({"pooling_mode": ["mean"]}, False),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, True),
        ({"pooling_mode": "lasttoken"}, None),
        ({"pooling_mode_max_tokens": True}, None),
    ],
)
def test_an_encoders_pooling_is_followed_or_refused(tiny_encoder, folder, settings, first_token):
    home = folder({"encoder/1_Pooling/config.json": settings}) / "encoder"
    shutil.copytree(tiny_encoder, home, dirs_exist_ok=True)
    if first_token is None:
        with pytest.raises(UserError, match="pools by"):
            Encoder.find(str(home))
    else:
        assert Encoder.find(str(home)).first_token == first_token


def test_a_changed_encoder_is_refused(make, tiny_encoder, tmp_path):
    shutil.copytree(tiny_encoder, tmp_path / "encoder")
    train(*make.messages(12), encoder=str(tmp_path / "encoder")).save(tmp_path / "task")
    with (tmp_path / "encoder" / "model.onnx").open("ab") as file:
        file.write(b"\0")
    _sessions.clear()
    with pytest.raises(UserError, match=r"model\.onnx has changed"):
        Classifier.load(tmp_path / "task").predict("bill")


@pytest.mark.slow
def test_telemetry_is_off_before_onnxruntime_loads(tiny_encoder):
    script = f"""
import os, sys
os.environ.pop("ORT_DISABLE_TELEMETRY", None)
def watch(event, arguments):
    if event == "import" and arguments[0] == "onnxruntime":
        print(os.environ.get("ORT_DISABLE_TELEMETRY"))
sys.addaudithook(watch)
from engrain.classifier.features.encoder import Encoder
Encoder.find({str(tiny_encoder)!r}).load()
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["1"]


@pytest.mark.parametrize("examples", [0, 12])
def test_what_fits_no_label_is_out_of_scope(make, examples):
    texts, labels = make.messages(150)
    rng = random.Random(0)
    strays = ["please help " + "".join(rng.choices("qxzjvw ", k=14)) for _ in range(examples)]
    classifier = train(
        texts + strays, labels + ["other"] * examples, out_of_scope="other", encoder="none"
    )
    stray, known = classifier.predict_batch(["why is the sky blue", "refund my invoice please"])
    assert (stray.label, stray.out_of_scope) == ("other", True)
    assert stray.confidence == max(stray.probabilities.values())
    assert (known.label, known.out_of_scope) == ("billing", False)


def test_flags_stand_alone():
    rng = random.Random(0)
    answers = [
        {"angry": rng.random() < 0.4, "money": rng.choice(["Yes", "no"])} for _ in range(120)
    ]
    texts = [
        f"{rng.choice(['hi', 'hello'])} {'furious ' * a['angry']}{'refund' * (a['money'] == 'Yes')}"
        for a in answers
    ]
    classifier = train(texts, answers, flags=["angry", "money"], encoder="none")
    both, neither = classifier.predict_batch(["furious about my refund", "hello"])
    assert (both.flags, both.label) == (("angry", "money"), "angry,money")
    assert (neither.flags, neither.label) == ((), "none")
    evaluation = evaluate(classifier, Examples(texts, answers))
    assert (evaluation.accuracy, [c.label for c in evaluation.classes]) == (1, ["angry", "money"])
