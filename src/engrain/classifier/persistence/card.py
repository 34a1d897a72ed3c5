"""The model card: what a classifier takes, what it answers and how well, in Markdown."""

import re
from collections.abc import Mapping

from engrain.classifier.heads import HEADS
from engrain.classifier.info import Figures, Info
from engrain.classifier.templates import TemplateParser


def write_card(info: Info, parsers: Mapping[str, TemplateParser]) -> str:
    lines = ["# Engrain classifier", ""]
    if info.description:
        lines += [_plain(info.description), ""]
    lines += [f"- **{name}:** {_plain(value)}" for name, value in facts(info)]
    for column, parser in parsers.items():
        patterns = [f"- {_plain(template.pattern)}" for template in parser.templates]
        lines += ["", f"## Templates of {_plain(column)}", "", *patterns]
    return "\n".join(lines) + "\n"


def facts(info: Info) -> list[tuple[str, str]]:
    """What people want to know of a classifier, as headings and plain text."""
    answers = "Levels" if info.ordered else info.kind.title() if info.labels else "Answers"
    tried = info.held_out.get("heads", {})
    scored = ", ".join(f"{head} {accuracy:.1%}" for head, accuracy in tried.items())
    found = {
        "Inputs": ", ".join(f"{name} ({kind})" for name, kind in info.columns.items()),
        answers: ", ".join(info.labels) or "one of the options offered",
        "Out of scope": info.out_of_scope,
        "Head": HEADS.get(info.head, info.head),
        "Heads tried": len(tried) > 1 and f"{scored} (a later one must clearly win on log loss)",
        "Encoder": info.encoder or ("text" in info.columns.values() and "none"),
        "Trained": f"on {info.rows:,} rows, {info.created[:10]}" if info.rows else None,
        "Held out": describe_figures(info.held_out),
        "Baseline": _baseline(info.held_out),
        "Weakest": _weakest(info.held_out),
        "Test split": describe_figures(info.notes.get("test", {})),
        "Licence": info.license,
        "Credit": info.credit,
    }
    return [(name, str(value)) for name, value in found.items() if value]


def describe_figures(figures: Figures) -> str:
    if not isinstance(figures, Mapping) or "accuracy" not in figures:  # Notes may be anything.
        return ""
    text = f"accuracy {figures['accuracy']:.1%}"
    if "interval" in figures:
        low, high = figures["interval"]
        text += f" ({low:.1%} to {high:.1%}), macro F1 {figures['macro_f1']:.3f}"
        text += f", calibration error {figures['calibration_error']:.3f}"
    if "rows" in figures:
        text += f", on {figures['rows']:,} rows"
    return text + (f" ({figures['method']})" if "method" in figures else "")


def _baseline(figures: Figures) -> str:
    share = figures.get("majority_accuracy")
    return "" if share is None else f"{share:.1%}, by always giving the commonest answer"


def _weakest(figures: Figures) -> str:
    if "weakest_label" not in figures:
        return ""
    return f"{figures['weakest_label']}, with {figures['weakest_recall']:.1%} of its rows found"


def _plain(text: str) -> str:
    """`text` on one line, with nothing in it that Markdown would act on."""
    return re.sub(r"([\\`*\[\]<>&#]|\b_|_\b)", r"\\\1", " ".join(text.split()))
