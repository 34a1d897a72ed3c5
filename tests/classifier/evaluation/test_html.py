import re
from html.parser import HTMLParser

import numpy as np
import pytest

from engrain.classifier import evaluate, train
from engrain.classifier.data.examples import Examples
from engrain.classifier.evaluation.html import render_report

POINTS = [[float(x)] for x in (0, 1, 2, 3, 20, 21, 22, 23)]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        self.text += data


def report(labels, truths, task="demo", **settings):
    classifier = train(POINTS, labels, head="linear", **settings)
    return render_report(evaluate(classifier, Examples(POINTS, truths)), task)


def matrix_of(html):
    rows = re.findall(r'<th scope="row".*?</tr>', html, re.S)
    return [re.findall(r"<td[^>]*>(\d*)</td>", row) for row in rows]


def test_the_page_shows_the_figures_and_needs_nothing_else():
    html = report([*"aaaabbbb"], [*"aaaaabbb"])
    page = Page(html)
    assert "87.5%" in page.text  # accuracy
    assert "62.5%" in page.text  # always "a"
    assert "1 wrong answer." in page.text
    assert matrix_of(html) == [["4", "1"], ["", "3"]]
    assert [tag for tag, _ in page.tags].count("svg") == 2
    assert not re.search(r"<script|https?://|src=", html)


def test_every_dot_lies_inside_its_plot():
    page = Page(report([*"aaaabbbb"], [*"abababab"]))
    dots = np.array([[a["cx"], a["cy"]] for tag, a in page.tags if tag == "circle"], float)
    assert ((dots >= [44, 12]) & (dots <= [388, 232])).all()
    assert "do not show that it beats" in page.text


def test_labels_and_the_task_stay_text():
    hostile = '"><script>alert(1)</script>_x'
    page = Page(report([hostile] * 4 + ["b"] * 4, [hostile] * 5 + ["b"] * 3, task="<b>task</b>"))
    assert not {"script", "b"} & {tag for tag, _ in page.tags}
    assert hostile in page.text


@pytest.mark.parametrize(("truths", "shown"), [("aaaabbbb", "100.0%"), ("cccccccc", "–")])
def test_perfect_and_undefined_figures_are_shown_as_such(truths, shown):
    assert shown in Page(report([*"aaaabbbb"], [*truths])).text


def test_flags_have_confusions_but_no_matrix():
    labels = [{"hot": x > 10, "cold": x < 10} for [x] in POINTS]
    html = report(labels, [{"hot": True, "cold": True}] * 8, flags=("hot", "cold"))
    assert "8 wrong answers." in html
    assert matrix_of(html) == []
