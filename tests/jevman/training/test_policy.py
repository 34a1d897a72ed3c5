from types import SimpleNamespace

import numpy as np

from engrain.jevman.training.policy import PolicyNetwork, masked_softmax


def test_the_policy_learns_to_pick_among_the_options_offered():
    random = np.random.default_rng(0)
    offered = np.arange(4) < random.integers(2, 5, (200, 1))
    table = random.normal(size=(200, 4, 3)).astype(np.float32)
    labels = np.where(offered, abs(table[..., 0]), -1).argmax(axis=1)
    policy = PolicyNetwork(SimpleNamespace(model=SimpleNamespace(feature_names="abc")), (16,), 0)
    for _ in range(200):
        logits, activations = policy.logits(table[offered], offered)
        gradient = np.eye(4, dtype=np.float32)[labels] - masked_softmax(logits)
        policy.ascend(activations, gradient, offered, 0.02)
    assert np.mean(logits.argmax(axis=1) == labels) > 0.9
    assert not masked_softmax(logits)[~offered].any()
