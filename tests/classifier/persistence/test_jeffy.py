import hashlib
import json
import pickle

import numpy as np
import pytest

from engrain.classifier import (
    load,
)
from engrain.support.errors import UserError


def write_pack(folder, coefficients, means, encoder="features", **manifest):
    folder.mkdir(parents=True)
    arrays = {
        "coef": np.array(coefficients, float),
        "intercept": np.full(len(coefficients), 0.5),
        "scaler_mean": np.array(means, float),
        "scaler_scale": np.full(len(means), 2.0),
    }
    np.savez(folder / "model.npz", **arrays)
    described = {
        "labels": {"0": "ham", "1": "spam"},
        "class_order": ["0", "1"],
        "encoder": encoder,
        "encoder_dim": len(means),
        "classifier_coef_hash": hashlib.sha256(arrays["coef"].tobytes()).hexdigest()[:8],
    }
    (folder / "manifest.json").write_text(json.dumps(described | manifest))
    return arrays


def test_a_jeffy_pack_answers_by_jeffys_formula(tmp_path):
    write_pack(tmp_path / "mail", [[1, -2]], [3, 4], feature_layout={"0": "links", "1": "words"})
    classifier = load("mail", tmp_path)
    log_odds = 1 * (7 - 3) / 2 - 2 * (5 - 4) / 2 + 0.5
    for row in ([7, 5], {"words": 5, "links": 7}):
        assert classifier.predict(row).probabilities["spam"] == pytest.approx(
            1 / (1 + np.exp(-log_odds))
        )
    assert classifier.info.notes["label_ids"] == {"ham": "0", "spam": "1"}


def test_a_jeffy_pack_of_text_uses_its_encoder(tiny_encoder, tmp_path):
    write_pack(tmp_path / "mail", [np.arange(16)], np.zeros(16), encoder=str(tiny_encoder))
    classifier = load("mail", tmp_path)
    assert (
        classifier.predict("bill") == classifier.predict("invoice") != classifier.predict("parcel")
    )
    assert {driver.feature for driver in classifier.explain("bill parcel")} <= {
        '"bill"',
        '"parcel"',
    }


def test_a_packs_pickle_is_never_opened(tmp_path):
    arrays = write_pack(tmp_path / "mail", [[1, -2]], [3, 4])
    (tmp_path / "mail" / "model.pkl").write_bytes(pickle.dumps(arrays))
    np.savez(tmp_path / "mail" / "model.npz", coef=arrays["coef"], intercept=arrays["intercept"])
    with pytest.raises(UserError, match="only in a pickle"):
        load("mail", tmp_path)


def test_a_packs_hash_is_enforced(tmp_path):
    write_pack(tmp_path / "mail", [[1, -2]], [3, 4], classifier_coef_hash="00000000")
    with pytest.raises(UserError, match="coef does not match"):
        load("mail", tmp_path)
