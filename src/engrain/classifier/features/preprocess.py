"""From the numbers read off a row to the inputs of a head."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from engrain.classifier.features.expressions import Term, append_terms, compile_term
from engrain.classifier.types import Array, first_rows

UNCLIPPED = 1e9
"""The bound on an input that has no other, which keeps every later sum finite."""

_CELLS_AT_ONCE = 1 << 21


@dataclass(frozen=True)
class Preprocessor:
    """The inputs are, in order: curves of raw numbers, categories one-hot, and comparisons.

    A curve is `clip((raw[source] - shift) * scale, low, high)`, or `fill` where the number is
    missing. That one form gives a standardised value, a ramp, or a flag for a missing value.
    """

    raw_names: list[str]
    terms: dict[str, str]
    """Expressions whose values follow the raw numbers, and are treated like them."""
    names: list[str]
    sources: Array
    curves: Array
    """Five rows, with a column for each source: shift, scale, low, high and fill."""
    category_sources: Array
    category_codes: Array
    compared: Array
    """The inputs that are also given less their mean, maximum and minimum over the options."""

    def expand(self, raw: Array, sizes: Array | None = None) -> Array:
        """The head's inputs. `sizes` counts the options of each question; None is one question."""
        width = len(self.sources) + len(self.category_sources)
        inputs = np.empty((len(raw), len(self.names)), np.float32)
        rows_at_once = _CELLS_AT_ONCE // max(width, 1) + 1
        for start in range(0, len(raw), rows_at_once):
            rows = slice(start, start + rows_at_once)
            self._fill(inputs[rows], append_terms(raw[rows], self._terms))
        if count := len(self.compared):
            own = inputs.take(self.compared, axis=1)
            for at, summary in enumerate(_summaries(own, sizes)):
                start = width + at * count
                np.subtract(own, summary, out=inputs[:, start : start + count])
        return inputs

    def folded_into(self, weights: Array, bias: Array) -> Array | None:
        """A linear head as weights on complete raw rows, above its bias. None if it bends."""
        shift, scale, _, high, _ = self.curves
        is_plain = high >= UNCLIPPED
        if self.terms or len(self.names) > len(self.sources) or not np.all(is_plain | (high == 0)):
            return None
        coefficients = (scale * is_plain)[:, np.newaxis] * weights
        folded = np.zeros((len(self.raw_names) + 1, len(bias)))
        np.add.at(folded, self.sources, coefficients)
        folded[-1] = bias - shift @ coefficients
        return folded

    def _fill(self, inputs: Array, raw: Array) -> None:
        shift, scale, low, high, fill = self._curves
        values = raw.take(self.sources, axis=1)
        values -= shift
        values *= scale
        np.maximum(values, low, out=values)
        np.minimum(values, high, out=values)
        np.copyto(values, fill, where=np.isnan(values))
        start = len(self.sources)
        inputs[:, :start] = values
        if count := len(self.category_sources):
            codes = raw.take(self.category_sources, axis=1)
            inputs[:, start : start + count] = codes == self.category_codes

    @cached_property
    def _curves(self) -> tuple[Array, ...]:
        return tuple(self.curves[:, np.newaxis])  # One-row operands take NumPy's fastest loop.

    @cached_property
    def _terms(self) -> list[Term]:
        return [compile_term(expression, self.raw_names) for expression in self.terms.values()]


def _summaries(own: Array, sizes: Array | None) -> tuple[Array, ...]:
    """The mean, maximum and minimum over the options that each row competes with."""
    if sizes is None or len(sizes) == 1:
        return np.add.reduce(own) / len(own), np.maximum.reduce(own), np.minimum.reduce(own)
    sizes = np.asarray(sizes)
    starts = first_rows(sizes)
    means = np.add.reduceat(own, starts) / sizes[:, np.newaxis].astype(np.float32)
    summaries = means, np.maximum.reduceat(own, starts), np.minimum.reduceat(own, starts)
    return tuple(summary.repeat(sizes, axis=0) for summary in summaries)
