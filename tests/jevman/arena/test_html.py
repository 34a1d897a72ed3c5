import json
import shutil

import pytest

pytestmark = pytest.mark.slow


def test_watch_refuses_what_does_not_replay(run, recording, tmp_path):
    (tmp_path / "game.json").write_text(json.dumps(recording | {"final": {}}))
    assert "`final` differs" in run("watch game.json").stderr
    assert "would replace" in run("watch game.json -o game.json").stderr


def test_the_page_replays_a_game_and_shows_its_text_as_text(run, recording, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    recording["model"] = name = "</script><b>bold</b>"
    (tmp_path / "game.json").write_text(json.dumps(recording))
    assert run("watch game.json").exit_code == 0
    with playwright.sync_playwright() as driver:
        page, trouble = driver.chromium.launch(executable_path=chromium).new_page(), []
        page.on("pageerror", lambda error: trouble.append(error))
        page.on("request", lambda request: trouble.append(request.url))
        page.goto(address := (tmp_path / "jevman.html").as_uri())
        page.locator("#scrubber").fill("1")
        assert page.inner_text("h1") == f"{name} plays Jevman"
        assert "junction (12,23) heading left" in page.inner_text(".question h2")
        assert "100%" in page.inner_text(".option.chosen")
        page.click("#next")
        assert "(12,23) heading left" not in page.inner_text(".question h2")
        page.locator("#scrubber").press("End")
        assert page.inner_text("#score") == f"{recording['final']['score']:,}"
    assert trouble == [address]
