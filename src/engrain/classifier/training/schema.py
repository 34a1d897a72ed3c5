"""Deciding how each column is read: as a number, a category, templates or free text."""

from collections import Counter
from dataclasses import dataclass, field

from engrain.classifier.data.records import DESCRIPTION, INSTRUCTIONS, OPTION, STATE
from engrain.classifier.features.fields import (
    CategoryField,
    Field,
    NumberField,
    ParsedField,
    loosely,
)
from engrain.classifier.settings import Settings
from engrain.classifier.templates import TemplateParser, learn_templates
from engrain.classifier.training.dataset import Problem
from engrain.support.errors import UserError, suggest

MAX_CATEGORIES = 500
"""A column with more is read as text, whose hashing takes any number of values."""

_ONE_HOT_CELLS = 200_000_000
_SAMPLE = 2000


@dataclass
class Layout:
    kinds: dict[str, str] = field(default_factory=dict)
    fields: list[Field] = field(default_factory=list)
    texts: dict[str, list[str]] = field(default_factory=dict)
    """The columns whose words are read, each with a sample."""
    structured: set[str] = field(default_factory=set)
    """The columns that are read through templates which explain them."""
    regular: bool = False
    """Templates explain some text, but were of no help."""


def lay_out(problem: Problem, settings: Settings) -> Layout:
    layout = Layout()
    table = problem.table
    spellings = {name: table.column(name) for name in problem.columns}
    words = sum(spelling.kind == "text" for spelling in spellings.values())
    most_categories = max(8, _ONE_HOT_CELLS // (len(table) * max(words, 1)))
    of_options = problem.kind == "options"
    for name, spelling in spellings.items():
        names_options = of_options and name == OPTION
        if spelling.kind in ("number", "date") and not (problem.only_texts or names_options):
            layout.kinds[name] = spelling.kind
            layout.fields.append(NumberField(spelling))
            continue
        texts = table.texts(name)
        counts = Counter(texts)
        if of_options and len(counts) == 1 and not names_options:
            continue  # Such as instructions that never change.
        is_prose = len(spellings) == 1 or (
            of_options and name in (DESCRIPTION, INSTRUCTIONS, STATE)
        )
        is_given = isinstance(settings.parser, dict) and name in settings.parser
        if names_options or not (is_prose or is_given or _is_text(counts)):
            layout.kinds[name] = "category"
            values = _commonest(counts)[: min(most_categories, MAX_CATEGORIES)]
            layout.fields.append(CategoryField(name, values))
            continue
        layout.kinds[name] = "text"
        layout.texts[name] = texts[:: len(texts) // _SAMPLE + 1]
        if (parser := _parser(name, texts, problem, settings)) and parser.names:
            is_main = len(spellings) == 1 or (of_options and name == DESCRIPTION)
            layout.fields.append(ParsedField(name, parser, "" if is_main else f"{name}: "))
            layout.structured |= {name} if parser.is_structured else set()
    _check_parsers_have_text(layout, settings)
    # Options are scored many times a decision, so what templates explain is not read twice.
    explained = of_options and STATE not in layout.texts and layout.structured >= set(layout.texts)
    if explained or not settings.words:
        layout.texts = {}
    if not layout.fields and not layout.texts:
        raise UserError(f"No templates were found in {table.source}; let its words be read too.")
    return layout


def _is_text(counts: Counter[str]) -> bool:
    """Categories are few and short, and most of them come more than once."""
    if len(counts) > MAX_CATEGORIES or max(map(len, counts)) > 80:
        return True
    words = sum(len(value.split()) for value in counts) / len(counts)
    rows_each = counts.total() / len(counts)
    if len(counts) > 100:  # So many must be names or codes, or their words will say more.
        return words > 1.5 or rows_each < 3
    return rows_each < (1.5 if words <= 2.5 else 5) or (words > 4 and len(counts) > 10)


def _commonest(counts: Counter[str]) -> list[str]:
    """The categories that come at least twice, commonest first, each in its usual spelling."""
    spellings: dict[str, str] = {}
    merged: Counter[str] = Counter()
    for value, count in counts.most_common():
        merged[spellings.setdefault(loosely(value), value)] += count
    return [value for value, count in merged.most_common() if count > 1]


def _parser(
    column: str, texts: list[str], problem: Problem, settings: Settings
) -> TemplateParser | None:
    given = settings.parser
    if isinstance(given, str):
        return learn_templates(texts, settings.patterns) if given == "auto" else None
    if not isinstance(given, TemplateParser):
        return given.get(column)
    if problem.kind == "options" and column != DESCRIPTION:
        return learn_templates(texts)
    return given


def _check_parsers_have_text(layout: Layout, settings: Settings) -> None:
    for column in settings.parser if isinstance(settings.parser, dict) else ():
        if column not in layout.texts and column not in (INSTRUCTIONS, STATE):
            raise UserError(
                f"The parser is for {column!r}, which is no column of text; "
                + suggest(column, layout.texts)
            )
    if (settings.patterns or isinstance(settings.parser, TemplateParser)) and not layout.texts:
        raise UserError("A parser or a pattern needs a column of text, and there is none.")
