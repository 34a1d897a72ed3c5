"""Sentence encoders in ONNX form. One is loaded on first use and shared by all tasks."""

import json
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from engrain.classifier.features.runtimes import open_model
from engrain.classifier.types import Array
from engrain.support.errors import UserError
from engrain.support.files import sha256_of
from engrain.support.output.progress import progress

DEFAULT_ENCODER = "Xenova/all-MiniLM-L6-v2"

_DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
_SAME_AS_DEFAULT = {DEFAULT_ENCODER, "sentence-transformers/all-MiniLM-L6-v2", "all-MiniLM-L6-v2"}
_QUANTISED = ("onnx/model_quantized.onnx", "model_quantized.onnx")
_EXACT = ("onnx/model.onnx", "model.onnx")
_CHARACTERS_A_TOKEN = 20  # Generous: what lies past this many would be cut off anyway.
_TEXTS_A_TASK = 16
_POOLINGS = {"mean": False, "mean_tokens": False, "cls": True, "cls_token": True}
"""Whether each takes the first token, by its names in sentence-transformers."""

_sessions: dict["Encoder", "_Session"] = {}
_loading = threading.Lock()
_remembered: ContextVar[dict["Encoder", dict[str, Array]]] = ContextVar("remembered")


@contextmanager
def remembering_vectors() -> Iterator[None]:
    """Within this, a text is embedded once, however many classifiers are fitted on it."""
    token = _remembered.set(_remembered.get({}))
    try:
        yield
    finally:
        _remembered.reset(token)


@dataclass(frozen=True)
class Encoder:
    """Names an encoder exactly, so that stored weights never meet another one's vectors."""

    name: str
    """A repository on the Hugging Face hub, or a folder."""
    file: str | None = None
    """The ONNX file. None for a Jeffy pack, whose encoder is looked up on first use."""
    revision: str | None = None
    sha256: str | None = None
    first_token: bool = False
    """Whether a text's vector is its first token's, rather than the mean over its tokens."""
    unit_length: bool = True
    max_tokens: int = 256

    @classmethod
    def find(cls, name: str, quantised: bool = True) -> Self:
        """Look up (and download) the encoder `name`, laid out as sentence-transformers does."""
        files = _QUANTISED + _EXACT if quantised else _EXACT
        if name in _SAME_AS_DEFAULT:
            return cls(DEFAULT_ENCODER, files[0], _DEFAULT_REVISION)
        encoder = cls(str(Path(name).resolve()) if Path(name).is_dir() else name)
        encoder._fetch("tokenizer.json")  # A wrong name or no network should say just that.
        path = next(filter(None, map(encoder._optional, files)), None)
        if path is None:
            raise UserError(f"The encoder {name} has no {_EXACT[0]}; choose an ONNX export of it.")
        modules = encoder._setting("modules.json")
        return replace(
            encoder,
            file=next(file for file in files if path.as_posix().endswith(file)),
            revision=None if Path(name).is_dir() else _snapshot(path),
            sha256=sha256_of(path),
            first_token=encoder._pools_first_token(),
            unit_length=quantised or "Normalize" in json.dumps(modules),
            max_tokens=encoder._setting("sentence_bert_config.json").get("max_seq_length", 256),
        )

    def embed(self, texts: Sequence[str]) -> Array:
        """A vector for each text.

        Texts go through one at a time, because int8 models scale their activations by whatever
        shares the batch. On a CPU that is as fast as batching, which pays for padding.
        """
        session = self.load()
        by_text = _remembered.get({}).setdefault(self, {})
        distinct = [text for text in dict.fromkeys(texts) if text not in by_text]
        if len(distinct) <= _TEXTS_A_TASK:
            vectors = session.embed(distinct)
        else:
            vectors = _embed_on_all_cores(session, distinct)
        by_text.update(zip(distinct, vectors, strict=True))
        return np.array([by_text[text] for text in texts])

    def load(self) -> "_Session":
        if self not in _sessions:
            with _loading:
                if self not in _sessions:
                    found = self if self.file else self.find(self.name, quantised=False)
                    _sessions[self] = _Session(found)
        return _sessions[self]

    def _fetch(self, file: str) -> Path:
        from engrain.support.hub import fetch

        if not Path(self.name).is_absolute():
            return fetch(self.name, file, self.revision)
        if not (path := Path(self.name, file)).is_file():
            raise UserError(f"The encoder's file {path} is missing; restore it or train again.")
        return path

    def _optional(self, file: str) -> Path | None:
        try:
            return self._fetch(file)
        except UserError:
            return None

    def _pools_first_token(self) -> bool:
        """Newer settings name the mode, and older ones have a switch for each."""
        stated = self._setting("1_Pooling/config.json")
        switches = (key for key, on in stated.items() if on and key.startswith("pooling_mode_"))
        modes = stated.get("pooling_mode") or [
            key.removeprefix("pooling_mode_") for key in switches
        ]
        mode = (modes if isinstance(modes, str) else " and ".join(modes)).lower() or "mean"
        if mode not in _POOLINGS:
            raise UserError(
                f"The encoder {self.name} pools by {mode}: choose one that takes the mean or the "
                "first token."
            )
        return _POOLINGS[mode]

    def _setting(self, file: str) -> Any:
        path = self._optional(file)
        return json.loads(path.read_bytes()) if path else {}


class _Session:
    def __init__(self, encoder: Encoder) -> None:
        from tokenizers import Tokenizer, Truncation

        model, vocabulary = encoder._fetch(str(encoder.file)), encoder._fetch("tokenizer.json")
        if encoder.sha256 and sha256_of(model) != encoder.sha256:
            raise UserError(f"{model} has changed since training; restore it or train again.")
        try:
            self._run = open_model(model)
            tokenizer = Tokenizer.from_file(vocabulary)
        except Exception as problem:  # No library here has a common base for its errors.
            raise UserError(f"The encoder {encoder.name} does not load: {problem}") from None
        tokenizer.padding, tokenizer.truncation = None, Truncation(encoder.max_tokens)
        self._tokenizer = tokenizer.compile()
        self._encoder = encoder

    def embed(self, texts: Sequence[str]) -> list[Array]:
        return [self._embed(text) for text in texts]

    def _embed(self, text: str) -> Array:
        start = text[: self._encoder.max_tokens * _CHARACTERS_A_TOKEN]
        valid = start.encode(errors="replace").decode()  # JSON can carry lone surrogates.
        ids = np.array([self._tokenizer.encode(valid).ids or [0]], np.int64)
        given = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": ids * 0}
        tokens = self._run(given)
        tokens = tokens.reshape(-1, tokens.shape[-1])
        vector: Array = tokens[0].copy() if self._encoder.first_token else tokens.mean(axis=0)
        return vector / (np.linalg.norm(vector) or 1) if self._encoder.unit_length else vector


def _embed_on_all_cores(session: _Session, texts: list[str]) -> list[Array]:
    from engrain.support.parallel import parallel_map

    tasks = (texts[start : start + _TEXTS_A_TASK] for start in range(0, len(texts), _TEXTS_A_TASK))
    vectors: list[Array] = []
    with progress("Encoding", len(texts), "text") as advance:
        for done in parallel_map(session.embed, tasks, threads=True):
            vectors += done
            advance(len(done))
    return vectors


def _snapshot(path: Path) -> str | None:
    """The commit of a file in the hub's cache, which keeps it under `snapshots/<commit>/`."""
    return next((folder.name for folder in path.parents if folder.parent.name == "snapshots"), None)
