"""Word and character n-grams of a text in any language, hashed so that no vocabulary is kept.

The hashes are part of the model format: a change here changes what stored weights mean.
"""

import re
import unicodedata
from collections.abc import Sequence
from itertools import pairwise
from zlib import crc32

import numpy as np

from engrain.classifier.types import Array
from engrain.support.output.progress import progress

Passage = Sequence[tuple[str, str]]
"""The texts of one row, each after a name that keeps its n-grams apart from the others'."""

BUCKETS = 1 << 16
"""Words fill the first half, and runs of characters the second."""

MAX_CHARACTERS = 20_000
"""How much of a text is read for words."""

_MAX_SPELLED = 600  # Past this, spelling adds little to words, and most of the cost.
_LONGEST_RUN = 5
_WORD = re.compile(r"\w+|[^\w\s]")
_MIX = np.uint32(0x9E3779B1)
_HALF = BUCKETS // 2
_WORD_SHARE, _RUN_SHARE = 0.3, 0.7


def count_ngrams(passage: Passage) -> tuple[Array, Array]:
    """The buckets that `passage` fills, in order, and how often it fills each."""
    hashes = []
    for name, text in passage:
        salt = crc32(name.encode(errors="replace"))
        plain = _normalise(text)
        hashes.append(_word_hashes(plain, salt) >> 17)
        if plain:
            hashes.append((_run_hashes(plain[:_MAX_SPELLED], salt) >> 17) + _HALF)
    return np.unique(np.concatenate(hashes), return_counts=True)


def fit_idf(passages: Sequence[Passage]) -> Array:
    """The inverse document frequency of each bucket, smoothed as scikit-learn's is."""
    texts_with = np.zeros(BUCKETS)
    with progress("Counting n-grams", len(passages), "text") as advance:
        for passage in passages:
            texts_with[count_ngrams(passage)[0]] += 1
            advance(1)
    return 1 + np.log((1 + len(passages)) / (1 + texts_with))


def weigh_ngrams(passage: Passage, idf: Array | None = None) -> tuple[Array, Array]:
    """The buckets that `passage` fills and their TF-IDF values, as a vector of length one."""
    buckets, counts = count_ngrams(passage)
    values = np.log(counts, dtype=np.float32) + 1
    if idf is not None:
        values *= idf[buckets]
    split = buckets.searchsorted(_HALF)
    for part, share in ((values[:split], _WORD_SHARE), (values[split:], _RUN_SHARE)):
        if len(part):
            part *= (share / float(part @ part)) ** 0.5
    return buckets, values


def _normalise(text: str) -> str:
    """`text` in one letter case and spacing, with accents and Hangul taken apart into letters."""
    decomposed = unicodedata.normalize("NFKD", text[:MAX_CHARACTERS])
    return " ".join(decomposed.casefold().split())


def _word_hashes(text: str, salt: int) -> Array:
    words = [word.encode(errors="replace") for word in _WORD.findall(text)]
    pairs = map(b" ".join, pairwise(words))
    return np.array([crc32(gram, salt) for gram in (*words, *pairs)], np.uint32) * _MIX


def _run_hashes(text: str, salt: int) -> Array:
    codes = np.frombuffer(f" {text} ".encode("utf-32-le", errors="replace"), "<u4")
    runs = [(codes ^ np.uint32(salt)) * _MIX]
    for length in range(1, _LONGEST_RUN):
        shorter = runs[-1][:-1]
        runs.append(((shorter ^ (shorter >> 15)) + codes[length:]) * _MIX)
    return np.concatenate(runs)
