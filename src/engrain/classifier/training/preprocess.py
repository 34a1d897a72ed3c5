"""Choosing a head's inputs from the raw numbers of the training rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from engrain.classifier.data.records import is_context
from engrain.classifier.features.expressions import append_terms, compile_term
from engrain.classifier.features.extractor import Features
from engrain.classifier.features.fields import CategoryField, Field, NumberField, ParsedField
from engrain.classifier.features.preprocess import UNCLIPPED, Preprocessor
from engrain.classifier.types import Array

_SAMPLE = 50_000
_RAMPS = 6
_NETWORK_CLIP = 6.0  # A network should not act on values far from any that it has seen.
_ROWS_FOR_EACH_TEXT_SCORE = 10
"""With fewer, holding a row out tilts the text's scores against its label. A head that weighed
them would learn to turn them around, so they are only added to its own."""


class _Curve(NamedTuple):
    name: str
    source: int
    shift: float = 0.0
    scale: float = 1.0
    low: float = -UNCLIPPED
    high: float = UNCLIPPED
    fill: float = 0.0


@dataclass(frozen=True)
class FeatureStatistics:
    """Medians, spreads and gaps, worked out once for the preprocessors of all heads."""

    features: Features
    terms: Mapping[str, str]
    raw: Array

    def preprocessor(self, head: str) -> Preprocessor:
        curves: list[_Curve] = []
        categories: list[tuple[str, int, int]] = []
        compared: list[int] = []
        among_options = self.features.of_options
        scores = self.features.score_names
        muted = scores if len(self.raw) < _ROWS_FOR_EACH_TEXT_SCORE * len(scores) else []
        for source, (name, owner) in enumerate(self._sources if head != "kernel" else ()):
            if name in muted:
                curves.append(_Curve(name, source, scale=0.0))
                continue
            is_shared = among_options and owner is not None and is_context(owner.column)
            if is_shared and head == "linear":
                continue  # What all options share cannot favour one of them in a sum.
            if isinstance(owner, CategoryField) and name in self.constant:
                curves.append(_Curve(name, source, scale=0.0))
                continue
            if isinstance(owner, CategoryField):
                categories += [(f"{name} = {v}", source, c) for c, v in enumerate(owner.values)]
                continue
            if among_options and head != "linear" and not is_shared:
                compared.append(len(curves))
            curves += self._curves(name, source, owner, head)
        names = [curve.name for curve in curves] + [name for name, _, _ in categories]
        names += [f"{curves[c].name} - {of}" for of in ("mean", "max", "min") for c in compared]
        return Preprocessor(
            raw_names=self.features.names,
            terms=dict(self.terms),
            names=names,
            sources=np.array([curve.source for curve in curves], int),
            curves=np.array([curve[2:] for curve in curves]).reshape(-1, 5).T.copy(),
            category_sources=np.array([source for _, source, _ in categories], int),
            category_codes=np.array([code for _, _, code in categories], float),
            compared=np.array(compared, int),
        )

    @cached_property
    def constant(self) -> list[str]:
        """The columns of one value. They get no weight, since nothing could have trained it."""
        return [
            name
            for source, (name, owner) in enumerate(self._sources)
            if isinstance(owner, NumberField | CategoryField)
            and _is_constant(self._sample[:, source])
            and _is_constant(self.raw[:, source])
        ]

    @cached_property
    def typical(self) -> Array:
        """For each field's raw numbers, the median, or the commonest category."""
        owners = enumerate(self.features.owners)
        return np.array(
            [0.0 if isinstance(o, CategoryField) else self._known(s)[1] for s, o in owners]
        )

    def _curves(self, name: str, source: int, owner: Field | None, head: str) -> Iterator[_Curve]:
        values, median = self._known(source)
        bound = _NETWORK_CLIP if head == "network" else UNCLIPPED
        is_flag = bool(np.all((values == 0) | (values == 1)))
        if name in self.constant:
            yield _Curve(name, source, scale=0.0)
        elif is_flag:
            yield _Curve(name, source, median, 1.0, -bound, bound)
        else:
            # Outliers should not squeeze all other values together.
            spread = values.clip(*np.quantile(values, [0.01, 0.99])).std() or values.std() or 1.0
            yield _Curve(name, source, median, 1 / spread, -bound, bound)
        # A template's flag already says that its slots are missing.
        if not isinstance(owner, ParsedField) and len(values) < len(self._sample):
            yield _Curve(f"{name} is missing", source, low=0.0, high=0.0, fill=1.0)
        if head == "network" and self.features.of_options and owner and not is_flag:
            knots = np.unique(np.quantile(values, np.linspace(0, 1, _RAMPS + 1), method="nearest"))
            for start, end in pairwise(knots):
                yield _Curve(
                    f"{name}, {start:g} to {end:g}", source, start, 1 / (end - start), 0, 1
                )

    def _known(self, source: int) -> tuple[Array, float]:
        values = self._sample[:, source]
        values = values[~np.isnan(values)]
        return values, float(np.median(values)) if len(values) else 0.0

    @cached_property
    def _sources(self) -> list[tuple[str, Field | None]]:
        """Each raw number's name, and its field unless it comes from text scores or a term."""
        return list(zip_longest([*self.features.names, *self.terms], self.features.owners))

    @cached_property
    def _sample(self) -> Array:
        terms = [compile_term(term, self.features.names) for term in self.terms.values()]
        rows = np.random.default_rng(0).permutation(len(self.raw))[:_SAMPLE]
        return np.asfortranarray(append_terms(self.raw[rows], terms))


def _is_constant(values: Array) -> bool:
    return not np.fmin.reduce(values) < np.fmax.reduce(values)
