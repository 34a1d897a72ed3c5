import pytest

from engrain.classifier import train
from engrain.decision import Choice, ClassifierPolicy, Noul, Score, Unanswerable


def policy_for(*labels):
    """Answers `labels[n]` for the state `[n]`."""
    rows = [[n + jitter / 100] for n in range(len(labels)) for jitter in range(20)]
    return ClassifierPolicy(train(rows, [labels[int(x)] for (x,) in rows], head="linear"))


@pytest.mark.parametrize(
    ("no", "yes"), [("no", "yes"), ("False", "True"), ("0", "1"), ("N", "Y"), ("f", "t")]
)
def test_yes_is_known_in_its_usual_spellings(no, yes):
    assert policy_for(no, yes).decide([1], Noul(), "q")["true"] > 0.9


def test_the_question_may_say_which_label_is_yes():
    policy = policy_for("ham", "spam")
    assert policy.decide([1], Noul(), "spam")["true"] > 0.9
    assert policy.decide([1], Noul(criteria={"true": "ham"}), "spam")["true"] < 0.1
    with pytest.raises(Unanswerable, match="means yes"):
        policy.decide([1], Noul(instructions="Is this not spam?"), "q")


def test_whole_numbers_are_levels_in_numeric_order():
    odds = policy_for("8", "9", "10").decide([2], Score(criteria=["bad", "fair", "good"]), "q")
    assert max(odds, key=odds.get) == "2"


def test_a_text_task_reads_its_own_column_of_an_object():
    texts = [f"{word} {n}" for word in ("sun", "ice") for n in range(10)]
    policy = ClassifierPolicy(train(texts, ["hot"] * 10 + ["cold"] * 10, encoder="none"))
    question = Choice(criteria={"hot": None, "cold": None})
    assert policy.decide({"text": "ice", "from": "sun sun"}, question, "q") == policy.decide(
        "ice", question, "q"
    )
    assert policy.decide({"body": "sun"}, question, "q")["hot"] > 0.5
