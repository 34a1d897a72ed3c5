import json
import shutil

import pytest

from engrain import jevman
from engrain.support.errors import UserError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def sound_submission(tmp_path_factory):
    folder = tmp_path_factory.mktemp("submissions") / "dice"
    entrant = jevman.enter(folder, "random", name="Dice", by="octocat")
    list(jevman.keep_games(jevman.play("random", 24, 500, workers=1), folder, entrant))
    return folder


@pytest.fixture
def submission(sound_submission, tmp_path):
    return shutil.copytree(sound_submission, tmp_path / "dice")


def test_a_submission_that_we_write_is_verified(submission):
    verdict = jevman.verify(submission)
    assert (verdict.problems, len(verdict.scores)) == ([], 24)
    assert json.loads((submission / "submission.json").read_text())["kind"] == "rules"


def test_a_manifest_stands_for_its_folder(submission):
    verdict = jevman.verify(submission / "submission.json")
    assert (verdict.problems, len(verdict.scores)) == ([], 24)


def test_twins_and_a_bad_folder_name_are_refused(submission):
    shutil.copy(submission / "game-01.json.gz", submission / "game-02.json.gz")
    first, second = jevman.verify(submission.rename(submission.with_name("Dice!"))).problems
    assert "folder's name" in first
    assert second == "game-02.json.gz: it is a twin of game-01.json.gz"


@pytest.mark.parametrize(
    "change",
    [
        {"name": " "},
        {"name": "x" * 41},
        {"name": "a\nb"},
        {"by": "a b"},
        {"url": "http://example.com"},
        {"kind": "magic"},
        {"benchVersion": 2},
        {"recordedAt": "yesterday"},
        {"games": 2},
    ],
    ids=str,
)
def test_a_bad_manifest_is_refused(sound_submission, tmp_path, change):
    (folder := tmp_path / "dice").mkdir()
    manifest = json.loads((sound_submission / "submission.json").read_text()) | {"games": 0}
    (folder / "submission.json").write_text(json.dumps(manifest | change))
    assert f"submission.json: `{next(iter(change))}`" in jevman.verify(folder).problems[-1]


def test_games_are_never_overwritten(submission):
    with pytest.raises(UserError, match="holds games already"):
        next(jevman.keep_games([], submission))
