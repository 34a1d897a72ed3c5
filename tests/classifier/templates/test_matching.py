"""Ambiguous patterns match as `re` would match them, but never take exponential time."""

import re
import time
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain import load
from engrain.classifier.templates import Template, TemplateParser
from engrain.classifier.templates.matching import PikeMatcher, is_safe_to_backtrack, regex_of

WORDS = ["a", "a", "b", "ab", "a b", "and", "a and b", "b or a & a", "1", "2.5", "3 ms", ",", "A"]
PIECES = {  # Each with texts that it matches.
    "a": ["a", "A"],
    "and": ["and"],
    ",": [","],
    "a(b)": ["a", "ab"],
    "(a|ab|a b)": ["a", "ab", "a b"],
    "{*}": WORDS,
    "{...}": WORDS,
    "{#}": ["1", "2.5", "1,000"],
    "{#:duration}": ["3 ms", "1s"],
    "{#:a|b|a b}": ["a", "a b", "a and b", "b or a & a"],
    "{#:a|*}": WORDS,
    "{#:...|b|*}": WORDS,
}


@st.composite
def patterns_and_texts(draw):
    """A pattern, and texts that match it or nearly do."""
    pieces = draw(st.lists(st.sampled_from(list(PIECES)), min_size=1, max_size=5))
    gaps = [draw(st.sampled_from([" ", " ", " ", ""])) for _ in pieces]
    pattern = "".join(p.replace("#", f"f{n}") + gaps[n] for n, p in enumerate(pieces))
    fillings = (st.sampled_from(PIECES[piece] * 3 + [f"{PIECES[piece][0]} a"]) for piece in pieces)
    return pattern, draw(st.lists(st.tuples(*fillings).map(" ".join), min_size=3, max_size=3))


@pytest.mark.slow
@settings(max_examples=200)
@given(patterns_and_texts())
def test_the_captures_are_those_of_backtracking(case):
    pattern, texts = case
    steps = Template("t", pattern).steps
    regex, matcher = re.compile(regex_of(steps), re.I), PikeMatcher(steps, re.I)
    for text in (*texts, " ".join(texts)):
        match = regex.fullmatch(text)
        assert matcher.fullmatch(text) == (match.groups() if match else None)
        assert matcher.split(text) == regex.split(text)


@pytest.mark.parametrize("anywhere", [False, True])
@pytest.mark.parametrize(
    ("piece", "filling"),
    [
        ("{...}", "a a a"),
        ("{f#:a|...}", "a a a"),
        ("{f#:a|*}", "a"),
        ("{f#:a|b} and", "a and a and"),
        ("(a|a a)", "a a"),
    ],
)
def test_no_number_of_wildcards_makes_a_near_match_slow(piece, filling, anywhere):
    pattern = " ".join(piece.replace("#", str(n)) for n in range(30)) + " took {ms}"
    parser = TemplateParser([Template("t", pattern, anywhere=anywhere)])
    text, started = " ".join([filling] * 30), time.process_time()
    assert parser.parse(f"{text} took long")[0] == 0
    assert parser.parse(f"{text} took 7")[-1] == 7
    assert time.process_time() - started < 2


def test_the_first_template_wins_however_each_is_matched():
    wide, exact = Template("wide", "{...} " * 7 + "{n}"), Template("exact", "a b c d e f g {n}")
    assert [is_safe_to_backtrack(template.steps) for template in (wide, exact)] == [False, True]
    for templates in ([wide, exact], [exact, wide]):
        assert TemplateParser(templates).parse("a b c d e f g 5")[:3] == [1, 5, 0]


def test_an_ambiguous_pattern_is_found_each_time_and_cut_out():
    template = Template("t", "from" + " {...}" * 7 + " in {n}", repeats=2, anywhere=True)
    text = "So FROM a b c d e f g h in 1 and from a b c d e f g in 2.5 therefrom a b c d e f g in 3"
    unknown = ["So", "and", "therefrom a b c d e f g in 3"]
    assert TemplateParser([template]).read(text) == ([2, 1, 2.5], unknown)


def test_a_model_with_seven_wildcards_from_release_0_1_0_answers_as_it_did():
    classifier = load("seven", Path(__file__).with_name("release-0.1.0"))
    answer = classifier.predict("from a to b by c on d at e in f via g took 50 ms")
    assert (answer.label, answer.unknown_phrases) == ("fast", 0)
    assert answer.confidence == pytest.approx(0.9874966091302302)
