"""What callers send. These check each request, and describe it in the OpenAPI document."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from engrain.decision import Choice, Content, Question, at_most
from engrain.server.settings import MAX_BATCH_ROWS, MAX_QUESTIONS

Features = list[Any] | dict[str, Any]
FeatureRows = Annotated[list[Features], Field(max_length=MAX_BATCH_ROWS, fail_fast=True)]
Texts = Annotated[list[str], Field(fail_fast=True)]
FlagValues = Annotated[list[str | bool | int], Field(fail_fast=True)]
Threshold = Annotated[
    float | None,
    Field(allow_inf_nan=False, description="Below this confidence the answer is out of scope."),
]
Encoder = Annotated[
    str,
    StringConstraints(pattern=r"^[A-Za-z0-9][A-Za-z0-9._-]*(/[A-Za-z0-9][A-Za-z0-9._-]*)?$"),
    Field(description="`auto`, `none` for words alone, or a model hub name."),
]


class RequestModel(BaseModel):
    model_config = ConfigDict(defer_build=True)


class SystemOneRequest(RequestModel):
    model: str = Field(
        default="", description="A task. Any other name lets each question find its own."
    )
    state: Content
    questions: Annotated[
        dict[str, Question], Field(min_length=1, max_length=MAX_QUESTIONS), at_most(MAX_QUESTIONS)
    ]
    capability: str | None = Field(
        default=None, description="The task that answers every question."
    )
    label_map: Annotated[dict[str, str] | None, at_most(10_000)] = Field(
        default=None, description="Each option's label."
    )
    assets: None = Field(default=None, description="Images are not supported.")

    @field_validator("assets", mode="before")
    @classmethod
    def _refuse_images(cls, assets: object) -> None:
        if assets:
            raise ValueError("images are not supported")


class InputFields(RequestModel):
    """One input: whichever of these the task takes."""

    text: str | None = None
    features: Features | None = Field(
        default=None, description="Values in column order, or by name."
    )
    question: Choice | None = Field(
        default=None, description="For a task that scores described options."
    )
    state: Content | None = Field(default=None, description="What `question` is about.")


class PredictRequest(InputFields):
    task: str
    threshold: Threshold = None
    explain: bool = Field(default=False, description="Add the features that drove the answer.")


class BatchRequest(RequestModel):
    task: str
    texts: Annotated[Texts, Field(max_length=MAX_BATCH_ROWS)] | None = None
    features: FeatureRows | None = None
    threshold: Threshold = None


class FeedbackRequest(InputFields):
    task_id: str
    correct_label: str | Texts = Field(description="A label, or every flag that applies.")


class RetrainRequest(RequestModel):
    task_id: str


class TrainRequest(RequestModel):
    """`C`, `test_size` and the like are accepted and ignored: training tunes itself."""

    task_id: str
    mode: str | None = Field(
        default=None, description="`binary-flags` trains a yes/no task for each flag."
    )
    examples: Annotated[dict[str, Texts] | None, at_most(10_000)] = Field(
        default=None, description="Each label's texts."
    )
    texts: Texts | None = Field(default=None, description="For `binary-flags`.")
    flags: Annotated[dict[str, FlagValues] | None, at_most(1_000)] = Field(
        default=None, description="A yes or no a text."
    )
    description: str | None = None
    encoder: Encoder | None = None
    tune_C: bool = False
    class_weight: str | None = "balanced"
    tune_threshold: bool = False


class UploadQuery(RequestModel):
    task_id: str
    filename: str = Field(default="rows.csv", description="Its ending tells the format.")
    label: str = Field(default="label", description="The column to predict.")
    features: str | None = Field(
        default=None, description="Columns, with commas. Default: all others."
    )
    description: str = ""
    encoder: Encoder = "auto"
