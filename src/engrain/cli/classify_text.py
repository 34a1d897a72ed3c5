"""Answers and figures as the commands in `classify` print them."""

import json
from functools import lru_cache
from typing import TYPE_CHECKING

import click

from engrain.support.output.terminal import printable, table

if TYPE_CHECKING:
    from engrain.classifier import Driver, Evaluation, Info, Prediction

_WORST_SHOWN = 10


def answer_line(prediction: "Prediction", drivers: "list[Driver] | None", as_json: bool) -> str:
    if as_json:
        extra = {} if drivers is None else {"drivers": [driver._asdict() for driver in drivers]}
        return json.dumps(prediction.to_json() | extra)
    line = f"{_one_line(prediction.label)}\t{prediction.confidence:.3f}"
    if prediction.level is not None:
        line += f"\tlevel {prediction.level:.2f}"
    return line + "".join(f"\n  {d.effect:+6.2f}  {_one_line(d.feature)}" for d in drivers or ())


def print_facts(info: "Info", most_characters: int) -> None:
    from engrain.classifier import facts

    described = [("Description", info.description)] if info.description else []
    for name, value in [*described, *facts(info)]:
        click.echo(f"{name + ':':<14}{clipped(value, most_characters)}")


def print_evaluation(evaluation: "Evaluation") -> None:
    low, high = map(percent, evaluation.interval)
    majority = f"{percent(evaluation.majority_accuracy)} (always {evaluation.majority_label!r})"
    lines = {
        "Rows": f"{evaluation.rows:,}",
        "Accuracy": f"{percent(evaluation.accuracy)} (95% interval {low} to {high})",
        "Macro F1": f"{evaluation.macro_f1:.3f}",
        "Calibration error": f"{evaluation.calibration_error:.3f}",
        "Majority baseline": majority,
        "Mean level error": evaluation.level_error is not None and f"{evaluation.level_error:.2f}",
        "Unknown phrases": unknown_phrases(
            evaluation.unknown_phrases, evaluation.first_unknown_phrase
        ),
    }
    for name, value in lines.items():
        if value:
            click.echo(printable(f"{name + ':':<20}{value}"))
    classes = sorted(evaluation.classes, key=lambda figures: figures.f1)
    shown = classes if len(classes) <= 3 * _WORST_SHOWN else classes[:_WORST_SHOWN]
    rows = [
        (c.label, c.rows, percent(c.precision), percent(c.recall), f"{c.f1:.3f}") for c in shown
    ]
    click.echo("\n" + table(["label", "rows", "precision", "recall", "F1"], rows))
    if len(shown) < len(classes):
        click.echo(f"These are the worst of {len(classes)}; --json and --report give all.")
    if confusions := [(c.truth, c.answer, c.rows) for c in evaluation.confusions[:_WORST_SHOWN]]:
        click.echo("\n" + table(["label", "taken for", "rows"], confusions))


def unknown_phrases(count: int, first: str | None) -> str:
    others = f" and {count - 1:,} more" if count > 1 else ""
    return f"{clipped(first, 80)!r}{others}" if first else ""


def percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


@lru_cache(maxsize=4096)
def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def clipped(text: str, most_characters: int) -> str:
    line = _one_line(text)
    return line if len(line) <= most_characters else line[: most_characters - 3] + "..."
