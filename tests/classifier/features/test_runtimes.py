import numpy as np
import pytest

from engrain.classifier.features import runtimes


@pytest.mark.slow
def test_without_onnx_runtime_an_encoder_gives_the_same_vectors(tiny_encoder, monkeypatch):
    usual = runtimes.open_model(tiny_encoder / "model.onnx")
    monkeypatch.setattr(runtimes, "find_spec", lambda _: None)
    monkeypatch.delattr(runtimes, "open_with_onnxruntime")
    other = runtimes.open_model(tiny_encoder / "model.onnx")
    for ids in ([[3]], [[1, 17, 20, 5]]):
        given = {"input_ids": np.array(ids), "attention_mask": np.ones_like(ids)}
        np.testing.assert_allclose(other(given), usual(given), atol=1e-5)
