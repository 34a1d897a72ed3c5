import numpy as np
import pytest

from engrain.classifier import (
    Classifier,
    find_tasks,
    is_shipped,
    load,
    task_folder,
    train,
)
from engrain.support.errors import UserError

SHIPPED = ["banking77", "clinc150", "massive_en", "massive_ko", "sms_spam"]


@pytest.mark.parametrize("name", ["", "..", "a/b", "a\\b", "a\n", ".hidden", "x" * 65])
def test_a_task_name_cannot_leave_the_models_folder(name):
    with pytest.raises(UserError, match="cannot name a task"):
        task_folder(name)


def test_the_users_tasks_come_before_the_shipped_ones(tmp_path):
    train([[0], [1], [10], [11]], list("aabb"), head="linear").save(tmp_path / "sms_spam")
    tasks = find_tasks(tmp_path)
    assert list(tasks) == ["sms_spam", *SHIPPED[:-1]]
    assert [is_shipped(folder) for folder in tasks.values()] == [False] + [True] * 4
    assert load("sms_spam", tmp_path).labels == ("a", "b")


@pytest.mark.parametrize("task", SHIPPED)
def test_a_shipped_model_is_small_credited_and_free_of_text(task, tmp_path):
    folder = find_tasks(tmp_path)[task]
    classifier = Classifier.load(folder)
    assert sum(path.stat().st_size for path in folder.iterdir()) <= 4_000_000
    assert "CC BY" in classifier.info.license
    assert classifier.info.credit
    assert (classifier.info.source, classifier.features.fields) == (None, [])
    with np.load(next(folder.glob("*.npz"))) as arrays:
        assert {array.dtype.kind for array in arrays.values()} <= {"f", "i"}


def test_the_shipped_korean_model_answers_at_once():
    assert load("massive_ko").predict("내일 서울 날씨 어때").label == "weather_query"
