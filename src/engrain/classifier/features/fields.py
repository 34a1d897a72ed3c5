"""A field reads one column into numbers: from a single cell, or from a whole table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from engrain.classifier.data.records import loosely
from engrain.classifier.features.encoder import Encoder
from engrain.classifier.templates import TemplateParser
from engrain.classifier.types import Array
from engrain.support.columns import Column, as_text
from engrain.support.errors import UserError
from engrain.support.rows import Table

UNSEEN = -1.0
"""The code of a category that training did not have, or had too rarely to keep."""

_LARGEST = 1e100  # Beyond all meaning, and still safe to square.


@dataclass(frozen=True)
class NumberField:
    spelling: Column

    @property
    def column(self) -> str:
        return self.spelling.name

    @property
    def names(self) -> Sequence[str]:
        return [self.column]

    def read(self, cell: Any, unknown: list[str]) -> list[float]:
        number = self.spelling.number(cell)
        return [math.copysign(_LARGEST, number) if abs(number) > _LARGEST else number]

    def read_table(self, table: Table, unknown: list[tuple[str, ...]]) -> Array:
        return table.numbers(self.spelling).clip(-_LARGEST, _LARGEST)[:, np.newaxis]


@dataclass(frozen=True)
class CategoryField:
    """Gives the category's place among `values`."""

    column: str
    values: list[str]

    @property
    def names(self) -> Sequence[str]:
        return [self.column]

    def read(self, cell: Any, unknown: list[str]) -> list[float]:
        code = self._codes.get(cell) if isinstance(cell, str) else None
        return [self._codes.get(loosely(as_text(cell)), UNSEEN) if code is None else code]

    def read_table(self, table: Table, unknown: list[tuple[str, ...]]) -> Array:
        texts = table.texts(self.column)
        codes = {text: self.read(text, [])[0] for text in set(texts)}
        return np.array([codes[text] for text in texts])[:, np.newaxis]

    @cached_property
    def _codes(self) -> dict[str, float]:
        spellings = enumerate((value, loosely(value)) for value in self.values)
        return {spelling: float(code) for code, both in spellings for spelling in both}


@dataclass(frozen=True)
class ParsedField:
    """Gives the flags and slots of structured text."""

    column: str
    parser: TemplateParser
    prefix: str = ""

    @property
    def names(self) -> Sequence[str]:
        return [self.prefix + name for name in self.parser.names]

    def read(self, cell: Any, unknown: list[str]) -> list[float]:
        numbers, missed = self.parser.read(as_text(cell))
        unknown += missed
        return numbers

    def read_table(self, table: Table, unknown: list[tuple[str, ...]]) -> Array:
        numbers = np.empty((len(table), len(self.parser.names)))
        for row, text in enumerate(table.texts(self.column)):
            numbers[row], missed = self.parser.read(text)
            unknown[row] += tuple(missed)
        return numbers


@dataclass(frozen=True)
class VectorField:
    """Gives the text's sentence vector as it is, which is what Jeffy's models weigh."""

    column: str
    encoder: Encoder
    width: int

    @property
    def names(self) -> Sequence[str]:
        return [f"dimension {place}" for place in range(self.width)]

    def read(self, cell: Any, unknown: list[str]) -> list[float]:
        return list(self._embed([as_text(cell)])[0].tolist())

    def read_table(self, table: Table, unknown: list[tuple[str, ...]]) -> Array:
        return self._embed(table.texts(self.column))

    def _embed(self, texts: list[str]) -> Array:
        vectors = self.encoder.embed(texts)
        if vectors.shape[1] != self.width:
            raise UserError(
                f"The encoder {self.encoder.name} gives {vectors.shape[1]} numbers where the "
                f"model expects {self.width}; train it again."
            )
        return vectors


Field = NumberField | CategoryField | ParsedField | VectorField
