"""Floors on accuracy with the real sentence encoder, which is fetched on first use.

Each floor is a few points under what was measured, since 8-bit sums vary with the processor. The
sentences and words in this file are model-written and model-labelled.
"""

import csv
import gzip
from collections import defaultdict

import pytest

import engrain

SENTENCES = {
    "banking77": {
        "It has been two weeks and the card you posted is still not here": "card_arrival",
        "The cash machine kept my card": "card_swallowed",
        "How old must my son be to open an account?": "age_limit",
        "I would like to pick a different PIN": "change_pin",
        "The shop billed me two times for one coffee": "transaction_charged_twice",
        "Please shut my account for good": "terminate_account",
        "A thief took my mobile, which has your app on it": "lost_or_stolen_phone",
        "I moved house and need to update my address": "edit_personal_details",
        "Tapping my card on the reader does nothing": "contactless_not_working",
        "I asked the ATM for 100 and it gave me 60": "wrong_amount_of_cash_received",
    },
    "clinc150": {
        "will I need an umbrella in Leeds tomorrow": "weather",
        "how would a Spaniard say good evening": "translate",
        "toss a coin for me": "flip_coin",
        "my suitcase never came off the plane": "lost_luggage",
        "how much air should go in my tyres": "tire_pressure",
        "say something to make me laugh": "tell_joke",
        "which shots do I need before visiting Kenya": "vaccines",
        "can I use yoghurt in place of cream": "ingredient_substitution",
        "why do volcanoes on Io erupt so often": "oos",
        "who painted the ceiling of the Sistine Chapel": "oos",
    },
    "massive_en": {
        "wake me at half past six": "alarm_set",
        "is it going to be frosty tonight": "weather_query",
        "kill the lights in the hallway": "iot_hue_lightoff",
        "brew me an espresso": "iot_coffee",
        "get me a cab to the station": "transport_taxi",
        "how many yen is a pound worth": "qa_currency",
        "put on some miles davis": "play_music",
        "have the robot hoover the lounge": "iot_cleaning",
        "what are this morning's headlines": "news_query",
        "how do i bake sourdough": "cooking_recipe",
    },
    "sms_spam": {
        "URGENT! Your number won a £2000 prize. Call 09061 000000 to claim": "spam",
        "Free ringtones every week! Txt TONE to 80000, 150p/msg": "spam",
        "You are entitled to a new mobile FREE. Reply YES now, STOP to opt out": "spam",
        "Singles in your area want to chat! Text DATE to 69000. 18+ only": "spam",
        "Congratulations, claim your holiday voucher at www.example.com today": "spam",
        "Running late, save me a seat": "ham",
        "Are you free for lunch tomorrow?": "ham",
        "We won the match! Call me when you get home": "ham",
        "Mum says bring milk and the blue bag": "ham",
        "Thanks for last night, it was lovely": "ham",
    },
}

KIN = """
dog hound canine puppy; cat feline tabby kitten; horse stallion mare pony; cow cattle bull ox;
pig hog swine boar; sheep ewe ram lamb; trout salmon cod herring; sparrow robin finch pigeon;
snake cobra viper python; ant beetle wasp moth; ape gorilla baboon monkey; whale orca seal dolphin;
car automobile sedan vehicle; boat vessel yacht ship; plane aircraft jet airliner;
train locomotive railway tram; bicycle cycling pedal bike; road street avenue highway;
house home dwelling residence; sofa couch settee armchair; bed mattress duvet pillow;
shoe boot sandal sneaker; hat cap beret helmet; coat jacket parka blazer; ring necklace gem bracelet;
doctor physician surgeon medic; lawyer attorney solicitor barrister; teacher tutor lecturer professor;
soldier army troops infantry; police cop sheriff detective; thief burglar robber bandit;
king monarch emperor queen; priest vicar bishop pastor; baby infant newborn toddler;
father dad papa parent; wedding marriage bride groom; funeral burial coffin grave;
happy joyful glad cheerful; sad unhappy gloomy sorrow; angry furious irate rage;
afraid scared fearful terrified; tired weary sleepy exhausted; big huge large enormous;
small tiny little miniature; fast quick swift rapid; cold chilly icy freezing; hot warm heat scorching;
rich wealthy affluent millionaire; clever smart bright intelligent; stupid dumb foolish idiot;
pretty lovely gorgeous beautiful; dirty filthy grimy muddy; loud noisy deafening din;
rain drizzle downpour shower; wind breeze gale gust; sea ocean marine tide; river stream creek brook;
mountain peak summit hill; forest woods jungle trees; desert sand dune sahara; planet mars venus jupiter;
rose tulip daisy flower; apple pear plum peach; carrot onion cabbage potato; bread loaf toast baguette;
cake pastry muffin pie; beer ale lager stout; wine merlot claret champagne; coffee espresso mocha latte;
cheese cheddar brie mozzarella; beef steak mutton meat; pasta noodles macaroni spaghetti;
guitar banjo ukulele violin; song tune melody ballad; film movie cinema hollywood; book novel tome paperback;
poem verse sonnet rhyme; football soccer goalkeeper fifa; chess checkmate pawn rook; gun rifle firearm pistol;
knife blade dagger sword; hammer wrench pliers screwdriver; money cash currency dollars;
computer laptop pc desktop; phone mobile cellular handset; prison jail gaol inmate;
illness disease sickness infection; tooth dental molar gums; eye vision sight retina;
algebra calculus geometry maths; red crimson scarlet maroon; iron steel copper metal;
fire flame blaze burning; vote ballot poll election; hotel inn motel hostel; shop store boutique retail
"""
"""In each group the last word is held out. Its letters say little, so the encoder must place it."""


def accuracy(classifier, rows):
    answers = classifier.predict_batch([text for text, _ in rows])
    return sum(a.label == label for a, (_, label) in zip(answers, rows, strict=True)) / len(rows)


def read_rows(shared, task, split):
    path = shared / "datasets" / task / f"{split}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return [(row["text"], row["label"]) for row in csv.DictReader(file)]


def trained(rows):
    return engrain.train([text for text, _ in rows], [label for _, label in rows])


@pytest.mark.parametrize("task", SENTENCES)
def test_a_shipped_model_understands_new_sentences(task, tmp_path):
    assert accuracy(engrain.load(task, models=tmp_path), SENTENCES[task].items()) >= 0.9


def test_the_encoder_places_words_that_training_never_saw():
    groups = [group.split() for group in KIN.split(";")]
    classifier = trained([(f"it is {word}", group[0]) for group in groups for word in group[:-1]])
    assert accuracy(classifier, [(f"it is {group[-1]}", group[0]) for group in groups]) >= 0.86


@pytest.mark.parametrize(
    ("task", "floor"),
    [("banking77", 0.92), ("clinc150", 0.905), ("massive_en", 0.855), ("sms_spam", 0.985)],
)
def test_a_shipped_model_keeps_its_accuracy(task, floor, shared, tmp_path):
    rows = read_rows(shared, task, "test")
    assert accuracy(engrain.load(task, models=tmp_path), rows[:: len(rows) // 500]) >= floor


@pytest.mark.parametrize(("task", "floor"), [("banking77", 0.81), ("clinc150", 0.89)])
def test_few_rows_a_label_teach_as_much_as_they_did(task, floor, shared):
    by_label = defaultdict(list)
    for text, label in read_rows(shared, task, "train"):
        by_label[label].append((text, label))
    classifier = trained([row for rows in by_label.values() for row in rows[::10][:8]])
    rows = [row for row in read_rows(shared, task, "test") if row[1] != "oos"]
    assert accuracy(classifier, rows[:: len(rows) // 750]) >= floor
