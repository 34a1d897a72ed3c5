"""Deciding how each column is read: as a number, a category, templates or free text."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from engrain.classifier.data.records import DESCRIPTION, INSTRUCTIONS, OPTION, STATE, loosely
from engrain.classifier.features.extractor import Features
from engrain.classifier.features.fields import (
    CategoryField,
    Field,
    NumberField,
    ParsedField,
)
from engrain.classifier.settings import Settings
from engrain.classifier.templates import TemplateParser, learn_templates
from engrain.classifier.training.dataset import Dataset
from engrain.support.errors import UserError, suggest

MAX_CATEGORIES = 500
"""A column with more is read as text, whose hashing takes any number of values."""

_ONE_HOT_CELLS = 200_000_000
_SAMPLE = 2000


@dataclass(frozen=True)
class Schema:
    kinds: dict[str, str]
    fields: list[Field]
    of_options: bool
    texts: dict[str, list[str]]
    """The columns whose words are read, each with a sample."""
    regular: bool = False
    """Templates explain some text, but were of no help."""

    @cached_property
    def features(self) -> Features:
        return Features(list(self.kinds), self.fields, self.of_options, list(self.texts))

    @property
    def structured(self) -> set[str]:
        """The columns that are read through templates which explain them."""
        return {name for name, parser in self.features.parsers.items() if parser.is_structured}

    @property
    def is_all_structured(self) -> bool:
        return self.structured >= set(self.texts)

    def without_parsers(self) -> Self:
        fields: list[Field] = [each for each in self.fields if not isinstance(each, ParsedField)]
        return replace(self, fields=fields, regular=bool(self.structured))


def infer_schema(dataset: Dataset, settings: Settings) -> Schema:
    kinds: dict[str, str] = {}
    fields: list[Field] = []
    samples: dict[str, list[str]] = {}
    table = dataset.table
    spellings = {name: table.column(name) for name in dataset.columns}
    words = sum(spelling.kind == "text" for spelling in spellings.values())
    most_categories = max(8, _ONE_HOT_CELLS // (len(table) * max(words, 1)))
    of_options = not dataset.answers.is_fixed
    for name, spelling in spellings.items():
        names_options = of_options and name == OPTION
        if spelling.kind in ("number", "date") and not (dataset.only_texts or names_options):
            kinds[name] = spelling.kind
            fields.append(NumberField(spelling))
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
            kinds[name] = "category"
            values = _commonest(counts)[: min(most_categories, MAX_CATEGORIES)]
            fields.append(CategoryField(name, values))
            continue
        kinds[name] = "text"
        samples[name] = texts[:: len(texts) // _SAMPLE + 1]
        if (parser := _parser(name, texts, dataset, settings)) and parser.names:
            is_main = len(spellings) == 1 or (of_options and name == DESCRIPTION)
            fields.append(ParsedField(name, parser, "" if is_main else f"{name}: "))
    schema = Schema(kinds, fields, of_options, samples)
    _check_parsers_have_text(schema, settings)
    # Options are scored many times a decision, so what templates explain is not read twice.
    explained = of_options and STATE not in schema.texts and schema.is_all_structured
    if explained or not settings.words:
        schema = replace(schema, texts={})
    if not schema.fields and not schema.texts:
        raise UserError(f"No templates were found in {table.source}; let its words be read too.")
    return schema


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
    column: str, texts: list[str], dataset: Dataset, settings: Settings
) -> TemplateParser | None:
    given = settings.parser
    if isinstance(given, str):
        return learn_templates(texts, settings.patterns) if given == "auto" else None
    if not isinstance(given, TemplateParser):
        return given.get(column)
    if not dataset.answers.is_fixed and column != DESCRIPTION:
        return learn_templates(texts)
    return given


def _check_parsers_have_text(schema: Schema, settings: Settings) -> None:
    for column in settings.parser if isinstance(settings.parser, dict) else ():
        if column not in schema.texts and column not in (INSTRUCTIONS, STATE):
            raise UserError(
                f"The parser is for {column!r}, which is no column of text; "
                + suggest(column, schema.texts)
            )
    if (settings.patterns or isinstance(settings.parser, TemplateParser)) and not schema.texts:
        raise UserError("A parser or a pattern needs a column of text, and there is none.")
