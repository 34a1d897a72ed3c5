"""A classifier as a policy: which input a state is, and which label each option means."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from engrain import classifier
from engrain.classifier import Classifier, Info, Input
from engrain.decision.questions import (
    Choice,
    Content,
    Noul,
    Question,
    Score,
    Unanswerable,
    content_text,
)
from engrain.support.columns import parse_bool
from engrain.support.errors import suggest


@dataclass(frozen=True)
class ClassifierPolicy:
    """Answers the questions that a classifier's labels fit, and refuses the others."""

    classifier: Classifier
    label_map: Mapping[str, str] = field(default_factory=dict)
    """The label that an option stands for, where their names differ."""

    def decide(self, state: Content, question: Question, question_id: str) -> dict[str, float]:
        return self.ask(state, {question_id: question})[question_id]

    def ask(self, state: Content, questions: Mapping[str, Question]) -> dict[str, dict[str, float]]:
        """Each question's probabilities. Fixed labels are predicted once for all of them."""
        info, predict = self.classifier.info, self.classifier.predict
        if info.kind == "options":
            return {
                name: predict(as_choice(state, question)).probabilities
                for name, question in questions.items()
            }
        predicted = predict(_as_input(info, state)).probabilities
        answers = {}
        for name, question in questions.items():
            labels = labels_for(info, question, name, self.label_map)
            weights = {option: predicted[label] for option, label in labels.items()}
            if isinstance(question, Noul):
                weights.setdefault("false", max(0.0, 1 - weights["true"]))
            # Far from its rows, a classifier can round every option offered down to nothing.
            answers[name] = weights if any(weights.values()) else dict.fromkeys(weights, 1.0)
        return answers


def as_choice(state: Content | None, question: Question) -> classifier.Choice:
    """A question as the input of a classifier that scores described options."""
    if not isinstance(question, Choice):
        raise Unanswerable("This task scores described options: ask it a `choice` question.")
    options = {
        name: content_text(description) if isinstance(description, list) else description
        for name, description in question.criteria.items()
    }
    return classifier.Choice(options, question.instructions, state)


def _as_input(info: Info, state: Content) -> Input:
    if info.takes != "text" or isinstance(state, str):
        return state
    (column,) = info.columns
    return content_text(state[column] if isinstance(state, dict) and column in state else state)


def labels_for(
    info: Info, question: Question, question_id: str, label_map: Mapping[str, str]
) -> dict[str, str]:
    """The label behind each option. A yes/no question may leave out `false`: it is the rest."""
    if isinstance(question, Noul):
        labels = {"true": label_map.get("true") or _yes_label(info, question, question_id)}
        if "false" in label_map:
            labels["false"] = label_map["false"]
    elif info.kind == "flags":
        raise Unanswerable("This task has independent flags: ask a `noul` question for each.")
    elif isinstance(question, Score):
        labels = dict(zip(question.options, _level_labels(info, question, label_map), strict=True))
    else:
        labels = {option: label_map.get(option, option) for option in question.criteria}
    known = set(info.labels)
    for label in labels.values():
        if label not in known:
            raise Unanswerable(f"{label!r} is not a label: {suggest(label, info.labels)}")
    return labels


def _yes_label(info: Info, question: Noul, question_id: str) -> str:
    described = (question.criteria or {}).get("true")
    if isinstance(described, str) and described in info.labels:
        return described
    if info.kind == "labels" and len(info.labels) == 2:
        meaning = {parse_bool(label): label for label in info.labels}
        if meaning.keys() == {True, False}:
            return meaning[True]
    if question_id in info.labels:
        return question_id
    raise Unanswerable(
        "Say which label means yes, as the question's id or its `criteria.true`: "
        + suggest(question_id, info.labels)
    )


def _level_labels(info: Info, question: Score, label_map: Mapping[str, str]) -> list[str]:
    """Levels are found by name, else by position where the labels have an order."""
    described = [content_text(level) for level in question.criteria]
    named = [
        label_map.get(position) or label_map.get(level, level)
        for position, level in zip(question.options, described, strict=True)
    ]
    if named != described or set(named) <= set(info.labels):
        return named
    if info.ordered:
        levels = list(info.labels)
    elif all(label.removeprefix("-").isdecimal() for label in info.labels):
        levels = sorted(info.labels, key=float)
    else:
        return named
    if len(levels) != len(named):
        raise Unanswerable(f"This task has {len(levels)} levels, and the question {len(named)}.")
    return levels
