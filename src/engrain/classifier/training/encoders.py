"""Whether free text gets a sentence encoder, and how much that then counts."""

import re
from collections.abc import Sequence

from engrain.classifier.features.encoder import DEFAULT_ENCODER, Encoder
from engrain.classifier.settings import Settings
from engrain.classifier.training.learners.svm import SVMSettings
from engrain.classifier.training.schema import Schema
from engrain.support.errors import UserError, option

_FEW_TEXTS = 500
_ONLY_ENGLISH = re.compile(
    r"\b(?:about|and|are|but|can|could|did|does|from|have|how|it|not|please|that|the|there|this"
    r"|what|when|where|why|with|would|you|your)\b"
)
_ALSO_ENGLISH = re.compile(r"\b(?:a|at|be|do|for|has|i|if|in|is|me|my|no|of|on|or|to|was|we)\b")


def svm_candidates(schema: Schema, settings: Settings) -> list[SVMSettings]:
    """The ways of scoring the text that are worth comparing. A tie goes to the first."""
    if settings.encoder == "none" or not schema.texts:
        return [SVMSettings()]
    if settings.encoder != "auto":
        return [_with_encoder(settings.encoder)]
    free = [t for name in schema.texts if name not in schema.structured for t in schema.texts[name]]
    if is_english(free):
        return [_with_encoder(DEFAULT_ENCODER)]
    # The default encoder knows English, but may help with terse English and with its neighbours.
    has_phrases = sum(" " in text for text in free) > len(free) / 2 or len(schema.kinds) == 1
    if schema.regular or not (has_phrases and is_in_latin_letters(free)):
        return [SVMSettings()]
    both = [SVMSettings(), _with_encoder(DEFAULT_ENCODER)]
    return both[::-1] if len(free) < _FEW_TEXTS else both  # Few texts teach few words.


def is_english(texts: Sequence[str]) -> bool:
    """Whether `texts` are English prose, judged by their share of its commonest words."""
    sample = " ".join(text[:500] for text in texts).casefold()
    words = len(re.findall(r"[^\W\d_]+", sample))
    telling, shared = (len(kind.findall(sample)) for kind in (_ONLY_ENGLISH, _ALSO_ENGLISH))
    return telling > 0.04 * words and telling + shared > 0.12 * words


def is_in_latin_letters(texts: Sequence[str]) -> bool:
    letters = [letter for text in texts for letter in text[:200] if letter.isalpha()]
    return sum(letter.isascii() for letter in letters) > 0.7 * len(letters)


def _with_encoder(name: str) -> SVMSettings:
    try:
        encoder = Encoder.find(name)
        encoder.load()
    except UserError as problem:
        remedy = f"set {option('encoder')} to none to do without one"
        raise UserError(f"{str(problem).rstrip('.')}; {remedy}.") from None
    return SVMSettings(encoder, ngram_weight=0.4, ridge=0.15, leak=0.05)
