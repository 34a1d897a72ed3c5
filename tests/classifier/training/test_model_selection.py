"""What training makes of copies, constant columns, ordered labels and templates."""

import itertools

import numpy as np
import pytest

from engrain.classifier import Classifier, Examples, evaluate, train
from engrain.support.errors import UserError

LEVELS = ["lowest", "low", "middle", "high", "highest"]


@pytest.mark.slow
@pytest.mark.parametrize("as_text", [False, True])
def test_copies_of_rows_do_not_make_noise_look_learnable(as_text):
    rng = np.random.default_rng(0)
    words = ["".join(rng.choice(list("abcdefgh"), 12)) for _ in range(100)]
    rows = words if as_text else rng.normal(size=(100, 6)).tolist()
    labels = rng.integers(0, 2, 100).tolist()
    settings = {"encoder": "none", "parser": "none"} if as_text else {"head": "trees"}
    assert train(rows * 3, labels * 3, **settings).info.held_out["accuracy"] < 0.65


@pytest.mark.slow
def test_inputs_that_recur_by_nature_are_learned_by_heart():
    grid = [list(bits) for bits in itertools.product([0, 1], repeat=4)] * 5
    classifier = train(grid, [sum(bits) % 2 for bits in grid], head="network")
    assert classifier.info.held_out["accuracy"] > 0.9
    names = [f"item {letter * 4}" for letter in "abcdefghijklmnopqrstuvwx"] * 8
    lookup = train(names, [ord(name[-1]) % 2 for name in names], encoder="none", parser="none")
    assert lookup.info.held_out["accuracy"] == 1


@pytest.mark.parametrize("head", ["linear", "network"])
def test_a_constant_column_keeps_its_place_and_sways_nothing(head):
    rows = [[size, 2024, "shop"] for size in range(40)]
    classifier = train(rows, ["big" if row[0] > 25 else "small" for row in rows], head=head)
    (notice,) = classifier.notices
    assert "the value of 'x1' and 1 more never changes" in notice
    usual, other = (classifier.predict(row) for row in ([24, 2024, "shop"], [24, 2030, "web"]))
    assert usual == other


def test_the_gaps_of_a_constant_column_still_count():
    rows = [{"ticked": 1 if row % 2 else None, "size": row % 5} for row in range(40)]
    classifier = train(rows, ["yes" if row["ticked"] else "no" for row in rows], head="linear")
    assert classifier.info.held_out["accuracy"] == 1


@pytest.mark.slow
def test_the_order_of_levels_is_learned_from(tmp_path):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(1060, 8))
    labels = [LEVELS[place] for place in np.searchsorted([-2.5, -0.8, 0.8, 2.5], points.sum(1))]
    train(points[:60], labels[:60], levels=LEVELS).save(tmp_path)
    ordered = Classifier.load(tmp_path)
    unordered = train(points[:60], labels[:60], head="linear")
    unseen = Examples(points[60:], labels[60:])
    assert ordered.info.head == "ordinal"
    assert evaluate(ordered, unseen).accuracy > evaluate(unordered, unseen).accuracy + 0.1
    with pytest.raises(UserError, match="needs the labels in order"):
        train(points, labels, head="ordinal")


@pytest.mark.slow
def test_the_parser_is_used_where_numbers_decide(make):
    classifier = train(*make.alerts(300))
    assert list(classifier.parsers) == ["text"]
    assert classifier.info.encoder is None
    assert evaluate(classifier, Examples(*make.alerts(300, seed=1))).accuracy > 0.95
    answer = classifier.predict("disk 99.5 percent full; 3 retries; the moon is made of cheese")
    assert (answer.label, answer.unknown_phrases) == ("page", 1)


def test_the_parser_is_left_out_where_words_decide(make):
    lines, _ = make.alerts(120)
    classifier = train(lines, [line[-1] for line in lines])
    assert classifier.parsers == {}
    assert classifier.predict("disk 50.0 percent full; 2 retries; host b").label == "b"
    assert classifier.explain("2 retries; host b")[0].feature == '"b"'


def test_numbers_that_words_could_learn_by_heart_are_read_as_numbers():
    loads = [(cpu, host) for cpu in range(70, 100, 2) for host in range(20)]
    lines = [f"cpu at {cpu}%; rack {host} reporting" for cpu, host in loads]
    classifier = train(lines, ["page" if cpu > 90 else "ignore" for cpu, _ in loads])
    assert (list(classifier.parsers), classifier.info.encoder) == (["text"], None)
    answers = classifier.predict_batch([f"cpu at {cpu}%; rack 2 reporting" for cpu in (9.6, 100)])
    assert [answer.label for answer in answers] == ["ignore", "page"]
