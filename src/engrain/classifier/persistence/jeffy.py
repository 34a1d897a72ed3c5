"""Reading a task of a Jeffy pack from its manifest and arrays. Its pickle is never opened."""

import hashlib
import json
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from engrain.classifier.data.records import TEXT
from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.extractor import Features
from engrain.classifier.features.fields import Field, NumberField, VectorField
from engrain.classifier.features.preprocess import UNCLIPPED, Preprocessor
from engrain.classifier.heads import Layers
from engrain.classifier.info import Info
from engrain.classifier.model import Predictor
from engrain.classifier.persistence.manifest import PACK_MANIFEST, naming_damage
from engrain.classifier.types import Array
from engrain.support.columns import Column
from engrain.support.errors import UserError

_ARRAYS = "model.npz"
_NEEDED = ("coef", "intercept", "scaler_mean", "scaler_scale")
_HASH_OF = {"coef": "classifier_coef_hash", "scaler_mean": "scaler_mean_hash"}


def pack_info(folder: Path) -> Info:
    path = folder / PACK_MANIFEST
    content = path.read_bytes()
    with naming_damage(folder, PACK_MANIFEST):
        manifest = json.loads(content)
        names = {str(key): str(name) for key, name in manifest["labels"].items()}
        ids = {names.get(str(key), str(key)): str(key) for key in manifest["class_order"]}
        is_numeric = manifest["encoder"] == "features"
        figures = {"accuracy": manifest.get("test_accuracy"), "rows": manifest.get("test_examples")}
        notes = {"label_ids": ids, "label_descriptions": manifest.get("label_descriptions")}
        return Info(
            kind="labels",
            labels=tuple(ids),
            columns=dict.fromkeys(_columns(manifest), "number") if is_numeric else {TEXT: "text"},
            head="linear",
            encoder=None if is_numeric else str(manifest["encoder"]),
            description=str(manifest.get("description") or ""),
            license=str(manifest.get("license") or ""),
            credit=f"A Jeffy model, trained on {manifest.get('hf_source') or 'unnamed'} data.",
            created=datetime.fromtimestamp(path.stat().st_mtime, UTC).isoformat("T", "seconds"),
            rows=int(manifest.get("train_examples") or 0),
            held_out=figures if all(figures.values()) else {},
            notes={name: note for name, note in notes.items() if note},
            revision=hashlib.sha256(content).hexdigest()[:16],
        )


def load_pack(folder: Path) -> Predictor:
    info = pack_info(folder)
    coefficients, intercepts, means, scales = _read_arrays(folder)
    with naming_damage(folder, _ARRAYS):
        if len(coefficients) == 1:  # With two classes, the one row is the second's log-odds.
            coefficients = np.vstack([np.zeros_like(coefficients), coefficients])
            intercepts = np.append(0, intercepts)
        width = len(means)
        fields: list[Field] = [NumberField(Column(name, "number")) for name in info.columns]
        if info.encoder:
            fields = [VectorField(TEXT, Encoder(info.encoder), width)]
        features = Features(list(info.columns), fields)
        shape = (len(info.labels), len(features.names))
        if coefficients.shape != shape or (len(intercepts), width) != shape or not scales.all():
            raise ValueError("its arrays do not fit the manifest")
        bounds = np.full(width, UNCLIPPED)
        curves = np.array([means, 1 / scales, -bounds, bounds, np.zeros(width)])
    none = np.empty(0, int)
    preprocessor = Preprocessor(
        features.names, {}, features.names, np.arange(width), curves, none, none, none
    )
    return Predictor(info, features, preprocessor, Layers([(coefficients.T, intercepts)]), means)


def _read_arrays(folder: Path) -> list[Array]:
    path = folder / _ARRAYS
    only_pickled = UserError(
        f"The Jeffy model in {folder} keeps some of its weights only in a pickle, which could run "
        "any code; train it again with `engrain train`, or save it again with Jeffy."
    )
    if not path.is_file():
        raise only_pickled
    with naming_damage(folder, _ARRAYS), path.open("rb") as file:
        stored = np.load(file, allow_pickle=False)
        if not set(_NEEDED) <= set(stored):
            raise only_pickled
        manifest = json.loads((folder / PACK_MANIFEST).read_bytes())
        for name, key in _HASH_OF.items():
            digest = hashlib.sha256(stored[name].tobytes()).hexdigest()
            if not digest.startswith(manifest.get(key) or ""):
                raise ValueError(f"{name} does not match the manifest's hash")
        arrays = [stored[name].astype(float) for name in _NEEDED]
        if not all(np.isfinite(array).all() for array in arrays):
            raise ValueError("it has weights that are not finite")
        return arrays


def _columns(manifest: Mapping[str, Any]) -> list[str]:
    """The features' names, or `x0`, `x1`, ... unless the layout names each one of them."""
    width = int(manifest.get("n_features") or manifest["encoder_dim"])
    layout = manifest.get("feature_layout") or []
    if isinstance(layout, Mapping):
        layout = [layout[str(place)] for place in range(width) if str(place) in layout]
    names = list(dict.fromkeys(map(str, layout)))
    return names if len(names) == width else [f"x{place}" for place in range(width)]
