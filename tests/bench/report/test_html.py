import json
import re
from html.parser import HTMLParser
from urllib.parse import unquote

import pytest

import engrain
from engrain.flow import changes
from engrain.flow.log.html import write_story
from tests.bench.scripted import CEILING, FLOOR, Scripted, records, write_lines

MARKUP = '</pre></title><script>alert("x")</script><img src=x>'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.text, self.tags, self.links, self.ids = "", set(), [], set()
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if (tag, name) == ("a", "href")]
        self.ids |= {value for name, value in attributes if name == "id"}

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    boats = records()[1]
    boats |= {"name": f"배 {MARKUP}", "description": boats["description"] + MARKUP}
    dataset = write_lines(folder / "a.jsonl", [boats, {"name": MARKUP}])
    noted = f"note = {MARKUP!r}\n"
    broken = noted + FLOOR.replace("n // k", "n // k, note")

    direct = Scripted(boats=[noted + FLOOR, noted + CEILING])
    engrain.benchmark(dataset, folder / "out", strategies="direct", k=2, workers=1, model=direct)
    paper = Scripted(boats=broken)
    paper.replies = {
        "n // k, note": noted + CEILING
    } | paper.replies  # Shown its fault, it mends it.
    engrain.benchmark(dataset, folder / "out", strategies="paper", model=paper)
    return folder / "out"


def test_text_stays_text_and_every_link_leads_somewhere(out):
    pages = {file: Page(file) for file in out.rglob("*.html")}
    assert len(pages) == 1 + 2 + 3
    for file, page in pages.items():
        assert MARKUP in page.text
        assert not page.tags & {"script", "img"}
        for link in page.links:
            path, _, anchor = link.partition("#")
            target = pages[(file.parent / unquote(path)).resolve() if path else file]
            assert not anchor or anchor in target.ids


def test_the_report_sets_strategies_side_by_side(out):
    text = Page(out / "report.html").text
    assert "direct, pass@2: 50.0% for 240 tokens" in text
    assert "paper against direct: +25.0 points" in text


def test_a_problem_shows_the_failing_test_and_the_change_between_attempts(out):
    page = Page(out / "problems/0000.html")
    assert "It fails test 2, which was hidden." in page.text
    assert "-print(n // k)+print(-(-n // k))" in page.text
    assert sum(link.endswith("story.html") for link in page.links) == 3


def test_a_story_tells_the_stages_the_failure_and_the_fix(out):
    (story,) = out.glob("attempts/paper/*/*/story.html")
    text = Page(story).text
    assert "Skipped reflect" in text
    assert "Fails public 1: wrong" in text
    assert "-print(n // k, note)+print(-(-n // k))" in text


def test_a_run_that_was_killed_still_has_a_story(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"problem": "p", "status": "running"}))
    assert "No program was written" in Page(write_story(tmp_path)).text
    (tmp_path / "events.jsonl").write_text('{"event": "prompt", "call": "001-write"}\n{"eve')
    assert "001-write: no reply" in Page(write_story(tmp_path)).text


def test_stages_that_ran_side_by_side_are_told_apart(tmp_path):
    (tmp_path / "run.json").write_text(json.dumps({"problem": "p", "status": "running"}))
    events = [
        {"event": "stage", "title": "Writing programs"},
        {"event": "prompt", "call": "001-sample"},
        {"event": "stage", "title": "Writing a checker"},
        {"event": "prompt", "call": "002-checker"},
        {"event": "stage", "title": "Writing programs"},
        {"event": "prompt", "call": "003-sample"},
        {
            "event": "tool",
            "name": "checker",
            "file": "tools/1-checker.py",
            "kept": False,
            "reason": "too lax",
        },
    ]
    write_lines(tmp_path / "events.jsonl", events)
    told = re.findall(r"Writing \w+|00\d|too lax", Page(write_story(tmp_path)).text.split("How")[1])
    assert told == ["Writing programs", "001", "003", "Writing a", "002", "too lax"]


def test_a_program_written_anew_is_not_shown_as_a_change():
    assert changes("a\nb\n", "a\nc\n") == ["@@ -1,2 +1,2 @@", " a", "-b", "+c"]
    assert changes("a\nb\n", "c\n\nd\n") is None
