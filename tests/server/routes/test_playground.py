import os
import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

from engrain.classifier import train

pytestmark = pytest.mark.slow

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not installed")
    expect.set_options(timeout=120_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A phone-sized page that fails the test on a script error or a request to another host."""
    with browser.new_context(viewport={"width": 375, "height": 700}) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda r: r.url.startswith("http://127.0.0.1:") or faults.append(r.url))
        yield page
    assert not faults


def verdict(page):
    return page.locator(".verdict strong")


def test_from_the_catalogue_to_an_explained_answer_and_snippets_that_run(page, api, trained):
    page.goto(api.url)
    page.get_by_label("Find a task or label").fill("which team")
    expect(page.locator("a.task")).to_have_count(1)
    page.locator("a.task").click()
    page.get_by_label("Text").fill('it\'s my "parcel", $HOME')
    expect(verdict(page)).to_have_text("shipping")
    expect(page.locator(".odds .bar")).to_have_count(3)
    expect(page.locator(".drivers")).to_contain_text("parcel")
    expect(page.get_by_label("Save correction")).to_have_count(0)
    environment = {**os.environ, "ENGRAIN_MODELS": str(trained)}
    for tab, program in [
        ("curl", "sh"),
        ("System One", sys.executable),
        ("Python", sys.executable),
    ]:
        page.get_by_role("button", name=tab).click()
        command = [program, "-c", page.locator("pre").inner_text()]
        assert "shipping" in subprocess.check_output(command, env=environment, text=True)


@pytest.mark.parametrize(
    ("task", "fields", "expected"),
    [
        ("side", {"x": "-3"}, "west"),
        ("fare", {"age": "6"}, "child"),
        ("topics", {"Text": "charged twice"}, "money"),
        ("flee", {"Option description": "ghost 29 steps away"}, "first"),
    ],
)
def test_each_kind_of_task_has_a_form_that_fits_a_phone(page, api, task, fields, expected):
    page.goto(f"{api.url}/#/tasks/{task}")
    for label, value in fields.items():
        page.get_by_label(label, exact=True).first.fill(value)
    expect(verdict(page)).to_have_text(expected)
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_sign_in_upload_train_correct_and_retrain(page, start, tmp_path, tickets):
    rows = [f"{text};{label}\n" for label, texts in tickets.items() for text in texts]
    (tmp_path / "help desk.csv").write_text("text;team\n" + "".join(rows))
    page.goto(start(writable=True, token="s3cret").url)
    page.get_by_label("Token").fill("s3cret")
    page.get_by_role("button", name="Continue").click()
    page.get_by_role("link", name="Train", exact=True).click()
    page.get_by_label("File of labelled rows").set_input_files(tmp_path / "help desk.csv")
    page.get_by_label("How to read text").select_option("none")
    page.get_by_label("Label column").fill("team")
    page.get_by_role("button", name="Train").click()
    expect(page.locator("h1")).to_have_text("help_desk")

    page.get_by_label("Text").fill("voucher expired")
    page.get_by_label("The right answer").select_option("shipping")
    page.get_by_role("button", name="Save correction").click()
    expect(page.get_by_role("status")).to_contain_text("Saved as correction 1")
    page.get_by_role("button", name="Retrain").click()
    expect(page.locator(".figures")).to_contain_text("73")
    expect(verdict(page)).to_have_text("shipping")


def test_labels_and_descriptions_stay_text(page, start, models, tickets):
    texts, labels = tickets["billing"] + tickets["account"], [MARKUP] * 24 + ["__proto__"] * 24
    train(texts, labels, encoder="none", description=MARKUP).save(models / "odd")
    page.goto(start(writable=True).url + "/#/tasks/odd")
    page.get_by_label("Text").fill(f"charged twice {MARKUP}")
    expect(verdict(page)).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_the_notices_of_an_upload_are_shown_with_its_task(page, start, tmp_path):
    (tmp_path / "rows.csv").write_text("text,label\n")
    reply = {"task_id": "queue", "notices": [MARKUP, "Two rows are left out."]}
    page.route("**/v1/train/file?*", lambda route: route.fulfill(json=reply))
    page.goto(f"{start(writable=True).url}/#/train")
    page.get_by_label("File of labelled rows").set_input_files(tmp_path / "rows.csv")
    page.get_by_role("button", name="Train").click()
    expect(page.locator(".notice")).to_have_text(reply["notices"])
    page.evaluate("location.hash = '#/tasks/side'")
    expect(page.locator("h1")).to_have_text("side")
    expect(page.locator(".notice")).to_have_count(0)
