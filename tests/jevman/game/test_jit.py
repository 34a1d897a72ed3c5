import os
import time

from engrain.jevman.game import jit
from engrain.jevman.game.jit import fingerprint, prune_compiled_code


def test_compiled_code_is_pruned_once_no_version_has_used_it_for_weeks(tmp_path, monkeypatch):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path))
    ages = {fingerprint(): 99, "a" * 16: 99, "b" * 16: 2, "notes": 99}
    for name, days in ages.items():
        (folder := tmp_path / "numba" / name).mkdir(parents=True)
        os.utime(folder, (time.time() - days * 86_400,) * 2)
    prune_compiled_code()
    assert {each.name for each in (tmp_path / "numba").iterdir()} == ages.keys() - {"a" * 16}
    assert time.time() - (tmp_path / "numba" / fingerprint()).stat().st_mtime < 86_400


def test_an_edit_anywhere_in_the_package_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.setattr(jit, "__file__", str(tmp_path / "game" / "jit.py"))
    seen = {fingerprint.__wrapped__()}
    for name in ("game/rules.py", "players/planner.py", "play.py"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("x = 1")
        seen.add(fingerprint.__wrapped__())
    assert len(seen) == 4
