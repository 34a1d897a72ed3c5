"""A predictor as JSON values and arrays, nested. The keys and their order are part of format 1."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from engrain.classifier.features.encoder import Encoder
from engrain.classifier.features.extractor import Features
from engrain.classifier.features.fields import (
    CategoryField,
    Field,
    NumberField,
    ParsedField,
    VectorField,
)
from engrain.classifier.features.preprocess import Preprocessor
from engrain.classifier.features.text import Kernel, TextScorer
from engrain.classifier.heads import Layers, Trees
from engrain.classifier.info import Info
from engrain.classifier.model import Predictor
from engrain.classifier.templates import TemplateParser
from engrain.support.columns import Column
from engrain.support.errors import UserError


def to_stored(model: Predictor) -> dict[str, Any]:
    """All but the info and the parsers, which are kept apart."""
    features = model.features
    scorer = features.scorer and asdict(features.scorer)
    return {
        "features": {
            "columns": features.columns,
            "fields": list(map(_store_field, features.fields)),
            "of_options": features.of_options,
            "text_columns": features.text_columns,
            "scorer": scorer and {"rarity": scorer.pop("idf"), **scorer},
            "likeness_encoder": features.likeness_encoder and asdict(features.likeness_encoder),
        },
        "design": asdict(model.preprocessor),
        "head": asdict(model.head),
        "typical": model.typical,
        "text_weight": model.text_weight,
        "damping": model.damping,
    }


def from_stored(
    info: Info, stored: Mapping[str, Any], parsers: Mapping[str, TemplateParser]
) -> Predictor:
    features, head = stored["features"], stored["head"]
    restored = {
        "fields": [_restore_field(each, parsers) for each in features["fields"]],
        "scorer": features["scorer"] and _restore_scorer(**features["scorer"]),
        "likeness_encoder": features["likeness_encoder"]
        and Encoder(**features["likeness_encoder"]),
    }
    return Predictor(
        info,
        Features(**features | restored),
        Preprocessor(**stored["design"]),
        Layers([(w, b) for w, b in head["layers"]]) if "layers" in head else Trees(**head),
        stored["typical"],
        stored["text_weight"],
        stored["damping"],
    )


def _restore_scorer(rarity: Any, kernel: Any, **rest: Any) -> TextScorer:
    kernel = kernel and Kernel(**kernel | {"encoder": Encoder(**kernel["encoder"])})
    return TextScorer(idf=rarity, kernel=kernel, **rest)


def _store_field(field: Field) -> dict[str, Any]:
    match field:
        case NumberField(spelling):
            return {"type": "number", "spelling": spelling.to_json()}
        case CategoryField(column, values):
            return {"type": "category", "column": column, "values": values}
        case VectorField(column, encoder, width):
            return {"type": "vector", "column": column, "encoder": encoder.name, "width": width}
        case ParsedField(column, parser, prefix):
            return {"type": "parsed", "column": column, "prefix": prefix, "names": parser.names}


def _restore_field(stored: Mapping[str, Any], parsers: Mapping[str, TemplateParser]) -> Field:
    match stored["type"]:
        case "number":
            return NumberField(Column.from_json(stored["spelling"]))
        case "category":
            return CategoryField(stored["column"], stored["values"])
        case "vector":
            return VectorField(stored["column"], Encoder(stored["encoder"]), stored["width"])
    parser = parsers[stored["column"]]
    if list(parser.names) != stored["names"]:
        raise UserError(
            f"The edited parser of {stored['column']!r} gives other features than the weights "
            "were trained on; undo the edit, or train again with `engrain train --parser`."
        )
    return ParsedField(stored["column"], parser, stored["prefix"])
