import gzip
import json
import math
import pickle
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from engrain.classifier.templates import Template, TemplateParser, learn_templates
from engrain.support.errors import UserError
from engrain.support.rows import read_table
from tests.paths import ROOT


def learned(write, rows=400, **options):
    generator = random.Random(0)
    return learn_templates([write(generator) for _ in range(rows)], **options)


def facts(parser, text):
    """The flags that are raised and the slots that are filled."""
    features = zip(parser.names, parser.parse(text), parser.is_slot, strict=True)
    return {name: x for name, x, is_slot in features if not math.isnan(x) and (is_slot or x)}


def slots(parser, text):
    is_slot = dict(zip(parser.names, parser.is_slot, strict=True))
    return {name: x for name, x in facts(parser, text).items() if is_slot[name]}


def counted(number, singular, plural=None):
    return f"{number} {singular if number == 1 else plural or singular + 's'}"


def dungeon(r):
    monsters = r.sample(["Orc", "Troll", "Imp"], r.randint(1, 3))
    phrases = [
        f"Walk {r.choice(['north', 'south', 'east'])}: exit {counted(r.randint(0, 9), 'tile')} off",
        f"wolf {r.randint(1, 30)} m away, {r.choice(['closing in', 'running off scared'])}",
        f"{' and '.join(monsters)} {'is' if len(monsters) == 1 else 'are'} guarding the door",
        f"luck changed by {r.uniform(-3, 3):+.1f}",
    ]
    return "; ".join(phrase for phrase in phrases if r.random() < 0.8)


@pytest.fixture(scope="module")
def game():
    return learned(dungeon)


def test_a_game_state_becomes_flags_and_numbers(game):
    text = (
        "Walk east: exit 1 tile off; wolf 120 m away, closing in; "
        "Imp and Orc are guarding the door; luck changed by −0.25"
    )
    assert facts(game, text) == {
        "walk": 1,
        "walk.walk=east": 1,
        "exit_tiles_off": 1,
        "exit_tiles_off.tiles": 1,
        "wolf_m_away": 1,
        "wolf_m_away.wolf": 120,
        "closing_in": 1,
        "guarding_the_door": 1,
        "guarding_the_door.name=Imp": 1,
        "guarding_the_door.name=Orc": 1,
        "luck_changed_by": 1,
        "luck_changed_by.changed": -0.25,
    }
    assert game.is_structured
    assert game.coverage == 1
    assert len(game.templates) == 7


def test_unknown_phrases_are_ignored_and_counted(game):
    text = "It rains; EXIT  4 tiles off. It rains"
    assert slots(game, text) == {"exit_tiles_off.tiles": 4}
    assert game.unknown([text, "wolf howls"]) == {"It rains": 2, "wolf howls": 1}


def test_a_new_name_keeps_the_template_and_raises_no_word_flag(game):
    assert facts(game, "Dragon is guarding the door") == {"guarding_the_door": 1}


@given(st.integers(-(10**9), 10**9), st.floats(-1e6, 1e6))
def test_any_number_reads_back(game, whole, fraction):
    text = f"exit {whole:,} tiles off; luck changed by {fraction:.4e}"
    assert slots(game, text) == {
        "exit_tiles_off.tiles": whole,
        "luck_changed_by.changed": float(f"{fraction:.4e}"),
    }


@pytest.mark.slow
@given(st.text(max_size=60) | st.text("exit 1.e9tilesof;:,-", max_size=40))
def test_any_text_parses_to_finite_features_of_one_width(game, text):
    features = game.parse_many([text, text])
    assert features.shape == (2, len(game.names))
    assert not any(map(math.isinf, features[0]))
    assert str(features[0]) == str(features[1])  # The second time comes from the cache.


@pytest.mark.slow
@given(st.lists(st.lists(st.text('abX12 .,:=-/()[]"%é歩', max_size=6), max_size=4), max_size=6))
def test_any_texts_give_a_parser_that_survives_storage(pieces):
    texts = [f"{n} ".join(parts) + f"; row {n}" for parts in pieces for n in range(5)]
    parser = learn_templates(texts)
    stored = TemplateParser.from_json(json.loads(json.dumps(parser.to_json())))
    assert stored.names == parser.names
    assert str(stored.parse_many(texts)) == str(parser.parse_many(texts))


def test_words_that_say_what_is_measured_keep_their_numbers_apart():
    parser = learned(
        lambda r: (
            f"{r.choice(['cpu', 'disk'])} usage is at {r.randint(0, 99)}%; "
            f"ship {r.randint(1, 50)} km off and {r.choice(['approaching', 'leaving'])}"
        )
    )
    assert slots(parser, "cpu usage is at 5%; ship 3 km off and leaving") == {
        "cpu_usage_is_at.usage": 5,
        "ship_km_off_and_leaving.ship": 3,
    }
    assert list(slots(parser, "ship 3 km off and approaching")) == [
        "ship_km_off_and_approaching.ship"
    ]


def test_names_side_by_side_and_repeated_phrases_lose_no_number():
    def write(r):
        names = [f"{name} waits {r.randint(2, 30)} tiles away" for name in ("Orc", "Imp")]
        coins = [f"coin at ({r.randint(-9, 200)},{r.randint(0, 200)})" for _ in range(2)]
        return "; ".join(names + coins)

    text = "Imp waits 3 tiles away; Orc waits 1 tile away; coin at (5,123); coin at (-1,0)"
    assert slots(learned(write), text) == {
        "imp_waits_tiles_away.tiles": 3,
        "orc_waits_tiles_away.tiles": 1,
        "coin_at.coin": 5,
        "coin_at.coin_2": 123,
        "coin_at.coin#2": -1,
        "coin_at.coin_2#2": 0,
    }


def test_log_lines_give_their_measurements_and_not_their_identifiers():
    def write(r):
        took = r.choice([f"{r.randint(1, 999)}ms", f"{r.random():.2f}s"])
        return (
            f"ts=2024-01-{r.randint(10, 28)}T10:{r.randint(10, 59)}:00Z "
            f"level={r.choice(['info', 'warn', 'error'])} from=10.0.{r.randint(0, 255)}.1 "
            f"id=a1{r.getrandbits(40):010x} took={took} sent={r.randint(1, 900)}KiB"
        )

    parser = learned(write)
    text = "sent=2 MiB level=warn ts=2031-05-05T01:02:03Z from=8.8.8.8 id=00ff00ff1 took=2 min"
    assert slots(parser, text) == {"took.took": 120, "sent.sent": 2 * 2**20}
    assert facts(parser, text)["level.level=warn"] == 1
    assert not parser.unknown([text])


@pytest.mark.parametrize(
    "write",
    [
        lambda n: f"{counted(n, 'retry', 'retries')} left",
        lambda n: f"Gegner {counted(n, 'Schritt', 'Schritte')} entfernt",
        lambda n: f"敵まで残り{n}歩。",
        lambda n: f"적까지 {n}칸 남음",
        lambda n: json.dumps({"depth": n}),
    ],
)
def test_plurals_and_other_scripts_make_one_template(write):
    parser = learn_templates(map(write, range(1, 30)))
    assert len(parser.templates) == 1
    assert [list(slots(parser, write(n)).values()) for n in (1, 75)] == [[1], [75]]


WORDS = "the a my card lost please help where is money bank why did you fee today not got"


def chatter(r):
    return " ".join(r.choices(WORDS.split(), k=r.randint(4, 12)))


def test_free_text_is_left_alone():
    parser = learned(chatter)
    assert not parser.is_structured
    assert parser.names == ()


def test_a_measurement_after_free_text_is_still_found():
    parser = learned(lambda r: f"{chatter(r)}; retries={r.randint(0, 9)}")
    assert not parser.is_structured
    assert slots(parser, "anything at all; retries=12") == {"retries.retries": 12}


def test_a_given_pattern_matches_anywhere_and_comes_first():
    parser = learned(chatter, patterns=["refund of {amount} {money:euros|US dollars}"])
    assert facts(parser, "I want my Refund of 1,250.5 us dollars now") == {
        "refund_of": 1,
        "refund_of.money=US dollars": 1,
        "refund_of.amount": 1250.5,
    }
    assert facts(parser, "prefund of 3 euros") == {}


def test_an_edited_pattern_may_span_phrases():
    parser = TemplateParser([Template("trap", "TRAP: {who:Orc|Imp} needs {its}, you need {mine}")])
    assert slots(parser, "Go up: TRAP: Imp needs 3, you need 5") == {"trap.its": 3, "trap.mine": 5}


@pytest.mark.parametrize(
    ("templates", "message"),
    [
        ([{"name": "a", "pattern": "took {ms"}], "brace without its pair"),
        ([{"name": "a", "pattern": "{n} of {n}"}], "two fields named 'n'"),
        ([{"name": "a", "pattern": "{two words}"}], "write {name} for a number"),
        ([{"name": "a", "pattern": ""}], "needs a pattern"),
        ([{"name": "a", "pattern": "x", "repeats": 0}], "from 1 to 8"),
        ([{"name": "a", "pattern": "x"}, {"name": "a", "pattern": "y"}], "named 'a'"),
        ([{"name": "a", "patern": "x"}], "should look like"),
    ],
)
def test_a_bad_edit_is_explained(templates, message):
    with pytest.raises(UserError, match=re.escape(message)):
        TemplateParser.from_json({"templates": templates})


def test_a_parser_stored_in_format_1_reads_as_it_always_did():
    patterns = {
        "go": "Go {way:up|down|*}",
        "near": "{who:Orc|Imp King|...} (is|are) {n} step(s) off",
        "took": "took={time:duration}",
        "at": "at={*}",
    }
    stored = [
        {"name": n, "pattern": p, "repeats": 1, "anywhere": False} for n, p in patterns.items()
    ]
    parser = TemplateParser.from_json({"coverage": 1.0, "templates": stored})
    text = "Go down: Imp King is 1 step off. at=10:00:01 took=250ms, sorry"
    assert parser.read(text) == ([1, 0, 1, 1, 0, 1, 1, 1, 0.25, 1], ["sorry"])
    assert parser.names[3:7] == ("near", "near.who=Orc", "near.who=Imp King", "near.n")


def test_a_parser_can_be_read_and_sent_to_a_worker(game):
    assert "exit {tiles} tile(s) off" in game.describe()
    assert facts(pickle.loads(pickle.dumps(game)), "exit 2 tiles off")["exit_tiles_off.tiles"] == 2


def test_the_documented_snippet_runs():
    page = (ROOT / "docs" / "structured-text.md").read_text(encoding="utf-8")
    exec(re.search(r"```python\n(.*?)```", page, re.S)[1], {})


@pytest.mark.slow
def test_every_fact_of_real_jevman_questions_is_kept(shared):
    questions = []

    def collect(value):
        if "criteria" in value:
            questions.append(value)
        return value

    for path in sorted(shared.glob("jevman/traces/*.json.gz")):
        json.loads(gzip.decompress(path.read_bytes()), object_hook=collect)
    for texts in (
        {text for question in questions for text in question["criteria"].values()},
        {question["instructions"] for question in questions},
    ):
        parser = learn_templates(sorted(texts))
        assert not parser.unknown(texts)
        assert len({str(parser.parse(text)) for text in texts}) == len(texts)
        for text in texts:
            written = sorted(map(float, re.findall(r"\d+(?:\.\d+)?", text)))
            assert sorted(slots(parser, text).values()) == written


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clinc150", "sms_spam", "massive_ko"])
def test_real_free_text_gives_no_templates(shared, name):
    texts = read_table(shared / "datasets" / name / "train.csv.gz").texts("text")
    assert learn_templates(texts).names == ()


@pytest.mark.parametrize("between", ["=", ": ", " "])
def test_optional_pairs_are_learned_one_by_one(between):
    def write(r):
        keys = r.sample(["hp", "mana", "gold", "luck"], r.randint(1, 4))
        return " ".join(f"{key}{between}{r.randint(0, 99)}" for key in keys)

    parser = learned(write)
    assert len(parser.templates) == 4
    assert slots(parser, f"luck{between}-1 hp{between}7") == {"luck.luck": -1, "hp.hp": 7}


def test_a_name_may_have_several_words():
    cities = ["Oslo", "New York", "San Luis Obispo"]
    parser = learned(lambda r: f"customer in {r.choice(cities)} paid {r.randint(2, 99)} euros")
    assert len(parser.templates) == 1
    assert "customer_in_paid_euros.name=New York" in facts(
        parser, "customer in New York paid 1 euro"
    )
    assert list(slots(parser, "customer in Cape Town paid 5 euros").values()) == [5]
