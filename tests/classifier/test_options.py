import random

import numpy as np
import pytest

from engrain.classifier import Choice, Classifier, Examples, evaluate, train
from engrain.support.errors import UserError


@pytest.fixture(scope="module")
def network(make):
    return train(*make.junctions(500), head="network")


@pytest.mark.slow
@pytest.mark.parametrize("head", ["network", "trees"])
def test_values_teach_which_option_is_best(make, network, head):
    classifier = network if head == "network" else train(*make.junctions(500), head=head)
    assert (classifier.info.kind, classifier.info.encoder) == ("options", None)
    assert evaluate(classifier, Examples(*make.junctions(300, seed=1))).accuracy > 0.9


def test_a_term_lets_a_linear_head_clone_a_rule(make, tmp_path):
    choices, values = make.junctions(500)
    best = [max(each, key=each.get) for each in values]
    plain = train(choices, best, head="linear")
    ghost = next(name for name in plain.raw_names if name.startswith("ghost") and "." in name)
    train(choices, best, head="linear", terms={"fear": f"max(0, 15 - `{ghost}`)"}).save(tmp_path)
    test = Examples(*make.junctions(300, seed=1))
    assert (
        evaluate(Classifier.load(tmp_path), test).accuracy > 0.96 > evaluate(plain, test).accuracy
    )


@pytest.mark.slow
def test_options_may_be_new_many_or_reordered(network, make):
    options = {f"door {n}": f"food {n} steps away; ghost 25 steps behind" for n in range(2, 20, 3)}
    forward = network.predict(Choice(options))
    backward = network.predict({"criteria": dict(reversed(options.items()))})
    assert forward.label == "door 2"
    assert forward.probabilities == pytest.approx(backward.probabilities, abs=1e-5)
    in_batch = network.predict_batch([*make.junctions(5)[0], Choice(options)])[-1]
    assert in_batch.probabilities == pytest.approx(forward.probabilities, abs=1e-5)
    assert network.predict(Choice({"only": None})).probabilities == {"only": 1}
    assert "door" in network.explain(Choice(options))[0].feature


def test_the_state_can_decide(make):
    rng = random.Random(0)
    texts, labels = make.messages(120)
    offers = [{label, *rng.sample(sorted(set(labels)), 2)} for label in labels]
    choices = [
        Choice(dict.fromkeys(sorted(o)), state=t) for o, t in zip(offers, texts, strict=True)
    ]
    classifier = train(choices, labels, encoder="none")
    options = dict.fromkeys(["billing", "shipping"])
    assert classifier.predict(Choice(options, state="the parcel and courier")).label == "shipping"
    assert classifier.predict(Choice(options, state="refund the invoice")).label == "billing"


def test_options_described_by_objects():
    rng = random.Random(0)
    offers = [{name: {"price": rng.random()} for name in "abc"} for _ in range(60)]
    cheapest = [min(offer, key=lambda name: offer[name]["price"]) for offer in offers]
    classifier = train([Choice(offer) for offer in offers], cheapest, head="linear")
    assert classifier.predict(Choice({"x": {"price": 0.8}, "y": {"price": 0.1}})).label == "y"
    with pytest.raises(UserError, match="Describe the option 'x' with an object"):
        classifier.predict(Choice({"x": "cheap", "y": "dear"}))


@pytest.mark.slow
def test_layers_can_be_replaced(network, make):
    choices, _ = make.junctions(3, seed=1)
    inputs = network.expand(network.raw(choices), np.array([len(c.options) for c in choices]))
    weights = np.random.default_rng(0).normal(size=(inputs.shape[1], 1))
    changed = network.with_layers([(weights, np.zeros(1))])
    first = (inputs @ weights)[: len(choices[0].options)]
    assert changed.predict(choices[0]).label == list(choices[0].options)[first.argmax()]
    assert changed.info.held_out == {}
    with pytest.raises(UserError, match="should have the shapes"):
        network.with_layers([(weights[1:], np.zeros(1))])


def test_an_answer_must_be_on_offer(make):
    choices, values = make.junctions(5)
    with pytest.raises(UserError, match="Row 5: 'north' is not a possible answer"):
        train(choices, [*values[:4], "north"])
