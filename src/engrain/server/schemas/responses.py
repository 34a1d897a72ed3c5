"""What callers get back, as the OpenAPI document describes it."""

from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict  # Pydantic needs this one before Python 3.12.


class FieldError(TypedDict):
    loc: list[str | int]
    msg: str
    type: str


class ErrorReply(TypedDict):
    detail: str | list[FieldError]


class CapabilitySummary(TypedDict):
    task_id: str
    name: str
    encoder: str
    backend: str
    n_classes: int
    train_examples: int
    train_accuracy: float | None
    test_accuracy: float | None
    n_features: NotRequired[int]


class Capability(CapabilitySummary):
    description: str
    task_type: Literal["choice", "noul", "score"]
    labels: dict[str, str]
    license: str
    label_descriptions: NotRequired[dict[str, Any]]
    feature_layout: NotRequired[list[str]]
    categories: NotRequired[dict[str, list[str]]]
    kind: str
    takes: str
    columns: dict[str, str]
    head: str
    held_out: dict[str, Any]
    question: dict[str, Any] | None
    credit: str
    created: str
    revision: str
    shipped: bool
    example_request: dict[str, Any]


class Capabilities(TypedDict):
    capabilities: list[Capability]
    count: int
    policies: list[dict[str, str]]
    damaged: dict[str, str]
    writable: bool


class Health(TypedDict):
    status: Literal["ready"]
    capabilities: int
    encoder: str
    backend: str
    encoder_load_time_s: float


class DriverEntry(TypedDict):
    feature: str
    effect: float


class PredictReply(TypedDict):
    label: str
    label_id: str
    confidence: float
    probabilities: dict[str, float]
    margin: float
    entropy: float
    out_of_scope: bool
    latency_ms: float
    embedding_ms: float
    classifier_ms: float
    capability: CapabilitySummary
    threshold: NotRequired[float]
    best_guess: NotRequired[str]
    level: NotRequired[float]
    flags: NotRequired[list[str]]
    unknown_phrases: NotRequired[int]
    first_unknown_phrase: NotRequired[str]
    drivers: NotRequired[list[DriverEntry]]


class BatchReply(TypedDict):
    predictions: list[PredictReply]
    count: int


class AnswerEntry(TypedDict):
    type: Literal["choice", "noul", "score"]
    choice: NotRequired[str]
    noul: NotRequired[float]
    score: NotRequired[float]
    confidence: NotRequired[float]
    probabilities: NotRequired[dict[str, float]]
    legend: NotRequired[dict[str, Any]]
    model: str
    capability: NotRequired[CapabilitySummary]


class SystemOneReply(TypedDict):
    model: str
    answers: dict[str, AnswerEntry]
    usage: dict[str, int]


class ModelEntry(TypedDict):
    name: str
    description: str
    release_date: str


class ModelsReply(TypedDict):
    models: list[ModelEntry]


class TrainReply(TypedDict):
    status: Literal["trained"]
    task_id: str
    n_classes: int
    n_examples: int
    labels: list[str]
    encoder: str
    tune_C: bool
    test_accuracy: float | None
    notices: list[str]


class FlagsReply(TypedDict):
    status: Literal["trained"]
    mode: Literal["binary-flags"]
    task_id: str
    n_flags: int
    flag_task_ids: list[str]
    n_examples: int
    encoder: str
    class_weight: str | None
    tune_threshold: bool
    notices: list[str]


class RetrainReply(TypedDict):
    status: Literal["retrained", "kept"]
    task_id: str
    message: str
    notices: list[str]


class FeedbackReply(TypedDict):
    status: Literal["stored", "retrained"]
    task_id: str
    feedback_count: int
    retrain_threshold: int
    message: NotRequired[str]
    notices: NotRequired[list[str]]
