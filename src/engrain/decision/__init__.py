"""System One questions and answers, and the policies that get from one to the other."""

from engrain.decision.classifier_policy import ClassifierPolicy, as_choice, labels_for
from engrain.decision.client import Client, EndpointError
from engrain.decision.policy import Policy
from engrain.decision.question_files import QuestionFile, read_question
from engrain.decision.questions import (
    Choice,
    Content,
    Noul,
    Question,
    Score,
    Unanswerable,
    answer,
    at_most,
    content_text,
    normalise,
    parse_question,
)

__all__ = [
    "Choice",
    "ClassifierPolicy",
    "Client",
    "Content",
    "EndpointError",
    "Noul",
    "Policy",
    "Question",
    "QuestionFile",
    "Score",
    "Unanswerable",
    "answer",
    "as_choice",
    "at_most",
    "content_text",
    "labels_for",
    "normalise",
    "parse_question",
    "read_question",
]
