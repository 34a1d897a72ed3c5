"""Small classifiers of text, tables, structured text and described options.

All of it runs on NumPy. The trainer loads only to train, and an ONNX runtime only for an encoder.
"""

from engrain.classifier.api import (
    Classifier,
    evaluate_file,
    fit,
    load,
    original_examples,
    original_validation,
    retrain,
    train,
    train_file,
)
from engrain.classifier.data.examples import (
    Examples,
    as_inputs,
    read_examples,
    read_inputs,
    useful_columns,
)
from engrain.classifier.evaluation.metrics import Evaluation, Marks, evaluate, mark_answers
from engrain.classifier.features.encoder import remembering_vectors
from engrain.classifier.info import Info
from engrain.classifier.persistence.card import describe_figures, facts
from engrain.classifier.persistence.folder import check_writable, read_info
from engrain.classifier.persistence.manifest import stamp
from engrain.classifier.persistence.registry import (
    find_task,
    find_tasks,
    is_shipped,
    rows_folder,
    task_folder,
)
from engrain.classifier.settings import Settings
from engrain.classifier.templates import Template, TemplateParser, learn_templates
from engrain.classifier.types import Choice, Driver, Input, Prediction
from engrain.classifier.unlabelled import Featurizer, fit_featurizer

__all__ = [
    "Choice",
    "Classifier",
    "Driver",
    "Evaluation",
    "Examples",
    "Featurizer",
    "Info",
    "Input",
    "Marks",
    "Prediction",
    "Settings",
    "Template",
    "TemplateParser",
    "as_inputs",
    "check_writable",
    "describe_figures",
    "evaluate",
    "evaluate_file",
    "facts",
    "find_task",
    "find_tasks",
    "fit",
    "fit_featurizer",
    "is_shipped",
    "learn_templates",
    "load",
    "mark_answers",
    "original_examples",
    "original_validation",
    "read_examples",
    "read_info",
    "read_inputs",
    "remembering_vectors",
    "retrain",
    "rows_folder",
    "stamp",
    "task_folder",
    "train",
    "train_file",
    "useful_columns",
]
