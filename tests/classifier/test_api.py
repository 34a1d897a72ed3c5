import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.classifier import (
    Classifier,
    Examples,
    Settings,
    evaluate,
    evaluate_file,
    read_examples,
    retrain,
    train,
    train_file,
)
from engrain.support.errors import UserError
from engrain.support.rows import Table


def accuracy(classifier, inputs, labels):
    return evaluate(classifier, Examples(inputs, labels)).accuracy


@pytest.fixture(scope="module")
def linear(make):
    return train(*make.rings(500), head="linear")


@pytest.fixture(scope="module")
def heads(make):
    return {head: train(*make.rings(500), head=head) for head in ("linear", "network", "trees")}


@pytest.mark.slow
def test_a_curved_boundary_gets_a_curved_head(make):
    classifier = train(*make.rings(300))
    assert classifier.info.head != "linear"
    assert set(classifier.info.held_out["heads"]) == {"linear", "network", "trees"}
    assert accuracy(classifier, *make.rings(500, seed=1)) > 0.93


@pytest.mark.slow
@pytest.mark.parametrize("head", ["network", "trees"])
def test_each_curved_head_learns_a_ring(heads, make, head):
    assert accuracy(heads[head], *make.rings(500, seed=1)) > 0.93


@pytest.mark.slow
def test_the_linear_head_is_calibrated_logistic_regression():
    rng = np.random.default_rng(0)
    points = rng.normal(size=(20_000, 2)) * [1, 1000] + [0, 1e9]
    log_odds = 2 * points[:, 0] - (points[:, 1] - 1e9) / 1000
    classifier = train(points, rng.random(len(points)) < 1 / (1 + np.exp(-log_odds)), head="linear")
    assert classifier.labels == ("false", "true")
    chance = classifier.predict_features([1.0, 1e9 + 1000]).probabilities["true"]
    assert chance == pytest.approx(1 / (1 + math.exp(-1)), abs=0.03)


@pytest.mark.slow
@given(st.lists(st.floats(-1e6, 1e6) | st.integers(-5, 5), min_size=2, max_size=2))
def test_every_way_to_ask_gives_one_answer(heads, point):
    for classifier in heads.values():
        expected = pytest.approx(classifier.predict_proba(np.array([point, [0, 1]]))[0], abs=1e-3)
        answers = [
            classifier.predict_features(point),
            classifier.predict(np.array(point)),
            classifier.predict({"X0": point[0], "x1": repr(point[1]), "other": 1}),
            classifier.predict_batch([[9, 9], point])[1],
        ]
        for answer in answers:
            assert list(answer.probabilities.values()) == expected
            assert answer.confidence == max(answer.probabilities.values())


@pytest.mark.slow
@pytest.mark.filterwarnings("error")
@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=2, max_size=2))
def test_any_finite_numbers_give_probabilities(heads, point):
    for classifier in heads.values():
        assert sum(classifier.predict(point).probabilities.values()) == pytest.approx(1)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([1.0], r"takes 2 values \(x0, x1\), but got 1"),
        ([1.0, math.nan], "'x1' is nan"),
        ([math.inf, 1.0], "'x0' is inf"),
        ([1.0, "many"], "'x1'.*not a number"),
        ([1.0, 10**400], "'x1'"),
        ([[1.0], [2.0]], "'x0'"),
        ("hello", "not one text"),
        ({"x0": 1}, "no column 'x1'"),
        (None, "not a NoneType"),
    ],
)
def test_a_bad_row_is_named(linear, row, message):
    with pytest.raises(UserError, match=message):
        linear.predict(row)
    with pytest.raises(UserError, match=f"Row 2: .*{message}"):
        linear.predict_batch([[0, 0], row])


@pytest.mark.slow
def test_numbers_categories_text_and_gaps_count_together(make):
    def rows(count, seed):
        rng = random.Random(seed)
        for note, topic in zip(*make.messages(count, seed), strict=True):
            plan, age = rng.choice(["Free", "Pro"]), rng.choice([None, *range(20, 24), 70, 75])
            is_urgent = age is None or (topic == "login" and plan == "Pro")
            yield (
                {"plan": plan, "user": {"age": age}, "note": note},
                "now" if is_urgent else "later",
            )

    classifier = train(*zip(*rows(400, 0), strict=True), encoder="none")
    assert classifier.info.columns == {"plan": "category", "user.age": "number", "note": "text"}
    assert accuracy(classifier, *zip(*rows(200, 1), strict=True)) > 0.95
    row = {"plan": " PRO", "user": {"age": 21}, "note": "password locked"}
    assert classifier.predict(row).label == "now"
    assert classifier.predict(row | {"plan": "free"}).label == "later"
    assert classifier.predict(row | {"plan": "never seen"}).label in classifier.labels


def test_an_explanation_names_the_column_that_decides():
    points = np.random.default_rng(0).normal(size=(200, 3))
    classifier = train(points, points[:, 1] > 0, columns=["a", "b", "c"], head="linear")
    strongest = classifier.explain([1.0, 2.0, 1.0])[0]
    assert strongest.feature == "b = 2"
    assert strongest.effect > 3


def test_weights_and_soft_labels_move_the_odds():
    rows = [[0.0], [0.0], [1.0], [1.0]] * 100
    weighted = train(rows, ["a", "b"] * 200, weights=[3, 1, 1, 3] * 100, head="linear")
    shares = [{"a": 0.75, "b": 0.25}] * 2 + [{"a": 1, "b": 3}] * 2
    for classifier in (weighted, train(rows, shares * 100, head="linear")):
        assert classifier.predict_proba([[0], [1]])[:, 0] == pytest.approx([0.75, 0.25], abs=0.04)


def test_levels_keep_their_order():
    sizes = np.linspace(0, 3, 150, endpoint=False)
    levels = ["small", "medium", "large"]
    examples = sizes[:, None], [levels[int(size)] for size in sizes]
    classifier = train(*examples, levels=levels, head="linear")
    assert classifier.labels == tuple(levels)
    assert classifier.predict([2.0]).level == pytest.approx(1.5, abs=0.25)
    assert evaluate(classifier, Examples(*examples)).level_error < 0.1


def test_validation_rows_judge_and_never_teach():
    points = np.random.default_rng(0).normal(size=(100, 1))
    upside_down = np.tile(points, (5, 1)), np.tile(points[:, 0] < 0, 5)
    classifier = train(points, points[:, 0] > 0, validation=upside_down, head="linear")
    assert classifier.info.held_out["rows"] == 500
    assert classifier.info.held_out["accuracy"] < 0.1
    assert classifier.predict([2.0]).label == "true"


@pytest.mark.slow
def test_noise_earns_neither_accuracy_nor_confidence():
    rng = np.random.default_rng(0)
    classifier = train(rng.normal(size=(120, 20)), ["a", "b"] * 60)
    assert classifier.info.held_out["accuracy"] < 0.65
    assert classifier.predict_proba(rng.normal(size=(200, 20))).max(axis=1).mean() < 0.65


@pytest.mark.slow
@pytest.mark.parametrize("head", ["auto", "trees"])
def test_four_rows_are_enough_even_with_constant_and_empty_columns(head):
    classifier = train([[x, 5, None] for x in (0, 1, 10, 11)], list("aabb"), head=head)
    assert [p.label for p in classifier.predict_batch([[0, 5, 1], [11, 5, None]])] == ["a", "b"]


def test_retraining_keeps_the_settings_and_takes_rows_of_any_shape():
    rows = [{"width": float(x), "height": 1.0} for x in range(10)]
    first = train(rows, list("aaaaabbbbb"), head="linear", description="sizes", notes={"by": "x"})
    more = Examples([[50.0, 1.0], [51.0, 1.0]] * 3, ["c"] * 6)
    second = retrain(first, Examples(rows, list("aaaaabbbbb")) + more, notes={"round": 2})
    assert (second.info.head, second.info.description) == ("linear", "sizes")
    assert second.info.notes == {"by": "x", "round": 2}
    assert second.predict({"width": 50, "height": 1}).label == "c"


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        ("aaaaa", {}, "has the label 'a'; add rows of another"),
        ("aabbc", {}, "Row 5: the label 'c' has only this row"),
        ("aabbc", {}, "allow it with `known_labels`"),
        (["a", "a", None, "b", "b"], {}, "Row 3: the label is empty"),
        ("aabb", {}, "5 inputs but 4 labels"),
        ("aabbb", {"levels": ["a", "c"]}, "Row 3: 'b' is not a possible answer"),
        ("aabbb", {"weights": [1, 1, -1, 1, 1]}, "Row 3: a weight"),
        ("aabbb", {"head": "tree"}, "did you mean 'trees'"),
        ("aabbb", {"head": "kernel"}, "for free text"),
        ("aabbb", {"terms": {"t": "x9 * 2"}}, "unknown 'x9'"),
        ("aabbb", {"terms": {"t": "open('f')"}}, "should be at most"),
        ("aabbb", {"validation": ([[1]], ["z"])}, "'z' is not a possible answer"),
    ],
)
def test_bad_training_input_is_named(labels, settings, message):
    with pytest.raises(UserError, match=message):
        train([[x] for x in range(5)], list(labels), **settings)


def test_declared_labels_may_be_rare():
    classifier = train(
        [[x] for x in range(5)], list("aabbc"), known_labels=list("dcba"), head="linear"
    )
    assert classifier.labels == tuple("dcba")


@pytest.mark.parametrize("name", ["id", "No.", "#", "ticket_no", "Row Number"])
@pytest.mark.parametrize("gather", [list, Table.from_rows])
def test_a_row_number_in_sorted_rows_is_not_learned(name, gather):
    rows, labels = [{name: n, "size": n % 3} for n in range(20)], ["a"] * 10 + ["b"] * 10
    assert list(train(gather(rows), labels, head="linear").info.columns) == ["size"]
    assert list(train(gather(rows), labels, head="linear", columns=[name]).info.columns) == [name]


def test_arguments_of_the_wrong_kind_are_named():
    rows = [[x] for x in range(5)]
    assert train(rows, map(str.upper, "aabbb"), head="linear").labels == ("A", "B")
    for labels in ("label", None):
        with pytest.raises(UserError, match="Give the labels as a list"):
            train(rows, labels)
    with pytest.raises(UserError, match="The encoder should be"):
        train(rows, list("aabbb"), encoder=None)


@pytest.mark.parametrize("head", ["auto", "linear", "network", "trees"])
def test_two_rows_a_label_do_not_turn_the_text_around(head):
    topics = ["invoice", "refund", "parcel", "courier", "password", "locked"]
    rows = [{"note": f"{topic} help with this please", "age": 1} for topic in topics]
    labels = ["billing", "billing", "shipping", "shipping", "login", "login"]
    assert accuracy(train(rows, labels, encoder="none", head=head), rows, labels) == 1


def test_the_keys_of_a_mapping_are_never_read_as_its_values():
    rows = [[n, 40 - n] for n in range(40)]
    labels = ["low" if n < 20 else "high" for n in range(40)]
    classifier = train(rows, labels, validation=[rows[::3], labels[::3]], head="linear")
    by_name = dict(zip(classifier.info.columns, [39, 1], strict=True))
    assert classifier.predict_features(by_name).label == "high"
    with pytest.raises(UserError):
        classifier.predict_features({0: 39, 7: 1})


@pytest.mark.parametrize("by_name", [False, True])
def test_a_large_batch_is_read_and_refused_as_single_rows_are(by_name):
    levels = ["low", "middle", "high"]
    taught = [[n, n % 2] for n in range(30)]
    classifier = train(taught, [levels[n // 10] for n in range(30)], levels=levels, head="linear")

    def batch(last):
        rows = [*([n / 100, None if n % 7 else 1] for n in range(3000)), last]
        return [dict(zip(["x0", "x1"], row, strict=False)) for row in rows] if by_name else rows

    for rows in (batch([1e300, 0]), batch(["12,5", True])):
        for row, answer in list(zip(rows, classifier.predict_batch(rows), strict=True))[::100]:
            alone = classifier.predict(row)
            assert (answer.label, answer.level) == (
                alone.label,
                pytest.approx(alone.level, abs=1e-4),
            )
            assert answer.probabilities == pytest.approx(alone.probabilities, abs=1e-4)
    for wrong in ([1], [float("inf"), 0], [10**400, 0], ["many", 0]):
        with pytest.raises(UserError, match="Row 3001"):
            classifier.predict_batch(batch(wrong))


def test_notices_are_logged_and_returned_but_never_saved(tmp_path, caplog):
    rows, others, folder = tmp_path / "rows.csv", tmp_path / "others.csv", tmp_path / "task"
    rows.write_text("id,x,year,label\n1,0,7,a\n2,1,7,a\n3,10,7,b\n4,11,7,b\n")
    others.write_text("x,year,label\n0,7,a\n5,7,c\n")
    classifier = train_file(rows, folder, settings=Settings(head="linear"))
    identifier, constant = classifier.notices
    assert "'id' only identifies" in identifier
    assert "'year' never changes" in constant
    assert caplog.messages == [identifier, constant]
    assert read_examples(rows).notices == (identifier,)
    assert Classifier.load(folder).notices == ()
    (lacked,) = evaluate_file(classifier, others).notices
    assert "lacks 1 of the labels" in lacked


@pytest.mark.slow
def test_scaling_changes_the_confidence_and_no_answer(heads):
    for classifier in heads.values():
        before, after = (
            c.predict_proba([[0.9, 0.5]])[0] for c in (classifier, classifier.scaled(2))
        )
        assert after == pytest.approx(before**2 / (before**2).sum(), abs=1e-5)
