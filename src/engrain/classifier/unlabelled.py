"""What can be learned from rows before they have labels: how to read them, and which are alike."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from engrain.classifier.data.examples import Examples
from engrain.classifier.data.records import OPTION, Record, as_record, context_record, option_record
from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.fields import CategoryField, NumberField, ParsedField
from engrain.classifier.features.ngrams import BUCKETS, Passage, fit_idf, weigh_ngrams
from engrain.classifier.features.text import whole_text
from engrain.classifier.settings import Settings
from engrain.classifier.templates import TemplateParser
from engrain.classifier.types import Array, Choice
from engrain.support.columns import as_text

if TYPE_CHECKING:
    from engrain.classifier.training.schema import Schema

_NGRAM_WIDTH = 512
_CATEGORY_WIDTH = 24
_IDF_SAMPLE = 2000


class Vectors(NamedTuple):
    """A row for each input or, among options, for each option. Each part is about 1 long."""

    fields: Array
    sentences: Array
    ngrams: Array
    sizes: Array | None
    """How many options each input has."""


@dataclass(frozen=True)
class Featurizer:
    schema: "Schema"
    settings: Settings

    @property
    def kinds(self) -> dict[str, str]:
        """Each column's kind, as in `Info.columns`."""
        return self.schema.kinds

    @property
    def parsers(self) -> dict[str, TemplateParser]:
        return self.schema.features.parsers

    @property
    def structured(self) -> set[str]:
        """The columns that their parsers explain. The other texts are free."""
        return self.schema.structured

    def named(self, row: Any) -> dict[str, Any] | list[dict[str, Any]]:
        """An input's columns and parsed features by name. A choice has them for each option."""
        if not isinstance(row, Choice):
            return self._named(as_record(row, list(self.kinds)))
        context = context_record(row)
        options = [self._named({**option_record(*each), **context}) for each in row.options.items()]
        return [named | {"name": named.pop(OPTION)} for named in options]

    def _named(self, record: Record) -> dict[str, Any]:
        named: dict[str, Any] = {c: as_text(record.get(c)) for c in self.kinds}
        for field in self.schema.fields:
            if isinstance(field, ParsedField):
                named |= _parsed(field, as_text(record.get(field.column)))
            elif isinstance(field, NumberField):
                (number,) = field.read(record.get(field.column), [])
                is_date = self.kinds[field.column] == "date"
                named[field.column] = _iso_date(number) if is_date else number
            elif isinstance(field, CategoryField):  # In its usual spelling, which `==` needs.
                (code,) = field.read(record.get(field.column), [])
                named[field.column] = field.values[int(code)] if code >= 0 else named[field.column]
        return named

    def vectors(self, inputs: Sequence[Any]) -> Vectors:
        """Numbers in which inputs that are alike lie close together."""
        reading = self.schema.features.read(inputs)
        fields = np.hstack([np.empty((len(reading.raw), 0)), *self._spread(reading.raw)])
        fields -= fields.mean(axis=0)
        fields /= np.sqrt(fields.var(axis=0).sum()) or 1
        sentences = ngrams = np.empty((len(fields), 0), np.float32)
        if reading.passages:
            ngrams = _folded_ngrams(reading.passages)
            if encoder := self._encoder():
                sentences = encoder.embed([whole_text(passage) for passage in reading.passages])
        return Vectors(fields.astype(np.float32), sentences, ngrams, reading.sizes)

    def _spread(self, raw: Array) -> Iterator[Array]:
        """Categories one-hot, and numbers as ranks, on which no scale or outlier has a hold."""
        owners = self.schema.features.owners
        for place, column in enumerate(raw.T):
            if place < len(owners) and isinstance(owners[place], CategoryField):
                yield 0.5 * (
                    column[:, np.newaxis] == np.arange(min(column.max() + 1, _CATEGORY_WIDTH))
                )
                continue
            is_known = ~np.isnan(column)
            known = np.sort(column[is_known])
            ranks = known.searchsorted(column) + known.searchsorted(column, "right")
            yield np.where(is_known, ranks / max(len(known), 1) - 1, 0)[:, np.newaxis]
            if not is_known.all():
                yield 0.5 * is_known[:, np.newaxis]

    def _encoder(self) -> Encoder | None:
        from engrain.classifier.training.encoders import svm_candidates

        return svm_candidates(self.schema, self.settings)[0].encoder


def fit_featurizer(inputs: Sequence[Any], settings: Settings) -> Featurizer:
    """Decide how to read `inputs`, as training would."""
    from engrain.classifier.training.dataset import build_dataset
    from engrain.classifier.training.schema import infer_schema

    # Inferring a schema never looks at the answers, so any will do.
    undecided = [
        dict.fromkeys(row.options if isinstance(row, Choice) else "ab", 1) for row in inputs
    ]
    dataset = build_dataset(Examples(inputs, undecided), settings)
    return Featurizer(infer_schema(dataset, settings), settings)


def _folded_ngrams(passages: Sequence[Passage]) -> Array:
    """TF-IDF, with its buckets folded onto a few. Random signs make their clashes cancel."""
    idf = fit_idf(passages[:_IDF_SAMPLE]).astype(np.float32)
    signs = np.random.default_rng(0).choice([-1, 1], BUCKETS)
    folded = np.empty((len(passages), _NGRAM_WIDTH), np.float32)
    for row, passage in enumerate(passages):
        buckets, values = weigh_ngrams(passage, idf)
        folded[row] = np.bincount(buckets % _NGRAM_WIDTH, values * signs[buckets], _NGRAM_WIDTH)
    return folded


def _parsed(field: ParsedField, text: str) -> dict[str, Any]:
    """The parser's features, with the flags of a choice's words as one text: the words it had."""
    named: dict[str, Any] = {}
    for name, value in zip(field.parser.names, field.parser.parse(text), strict=True):
        name, is_word, word = name.partition("=")
        words = filter(None, [named.get(field.prefix + name), word if value else ""])
        named[field.prefix + name] = ", ".join(words) if is_word else value
    return named


def _iso_date(days: float) -> str:
    return "" if np.isnan(days) else str(np.datetime64(round(days * 86_400), "s"))
