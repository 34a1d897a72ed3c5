"""Which task answers a System One question, when a standard request names none."""

import re
from collections.abc import Callable, Collection, Mapping
from difflib import get_close_matches

from engrain.classifier import Info
from engrain.decision import Choice, Content, Noul, Question, Score, content_text
from engrain.server.http.messages import Refusal
from engrain.server.registry import ServedTask
from engrain.support.columns import parse_bool

ALIAS = "jev-latest"
"""The `model` that the official SDK sends unless told otherwise."""

_GENERIC_WORDS = frozenset(
    """maybe unsure unknown other none neither both not na positive negative neutral pass fail ok
    good bad accept reject agree disagree strongly very level low lower lowest medium mid moderate
    normal average high higher highest minor major mild severe critical""".split()  # noqa: SIM905
)


def check_not_misspelt(model: str, names: Collection[str]) -> None:
    """Any unknown `model` leaves the choice to the questions, unless it looks like a slip."""
    spelled = {name.lower(): name for name in names}
    if nearest := get_close_matches(model[:100].lower(), spelled, n=1, cutoff=0.8):
        raise Refusal(404, f"There is no model {model!r}: did you mean {spelled[nearest[0]]!r}?")


def task_for(
    tasks: Mapping[str, ServedTask],
    state: Content,
    question: Question,
    question_id: str,
    label_map: Mapping[str, str],
) -> str:
    """The name of the one task that fits, by the first rule that any task meets."""
    offered = _labels_offered(question, question_id, label_map)
    rules: dict[str, Callable[[Info], bool]] = {
        "were trained for it": lambda info: _was_trained_for(info, question),
        "have its options as labels": lambda info: _covers(info, question, offered),
    }
    for reason, meets in rules.items():
        fitting = [t for t in tasks.values() if meets(t.info) and _can_read(t.info, state)]
        candidates = [task.name for task in ([t for t in fitting if not t.shipped] or fitting)]
        if len(candidates) == 1:
            return candidates[0]
        if candidates:
            raise Refusal(
                422,
                f"Several tasks fit question {question_id!r}, since they {reason}: "
                f"{', '.join(candidates)}. Name one as the `model` or as the question's id.",
            )
    raise Refusal(
        422,
        f"No task fits question {question_id!r}. Name one as the `model` or as the question's id, "
        f"or offer its labels as the options, unless they are as general as yes and no. "
        f"The tasks are: {', '.join(tasks) or 'none'}.",
    )


def _can_read(info: Info, state: Content) -> bool:
    return info.takes in ("text", "choice") or not isinstance(state, str)


def _was_trained_for(info: Info, question: Question) -> bool:
    trained = info.question
    if trained is None or trained.get("type") != question.type:
        return False
    if _wording(trained.get("instructions")) != _wording(question.instructions):
        return False
    if not question.instructions:
        return bool(question.criteria) and trained.get("criteria") == question.criteria
    if isinstance(question, Choice):
        return not info.answers.is_fixed or question.criteria.keys() <= set(info.labels)
    # These answers go by position, so the same words with other criteria are another question.
    return (trained.get("criteria") or None) == (question.criteria or None)


def _wording(content: Content | None) -> list[str]:
    return content_text(content).casefold().split()


def _labels_offered(question: Question, question_id: str, label_map: Mapping[str, str]) -> set[str]:
    if isinstance(question, Noul):
        described = content_text((question.criteria or {}).get("true"))
        return {label_map["true"]} if "true" in label_map else {described, question_id}
    names = (
        map(content_text, question.criteria) if isinstance(question, Score) else question.criteria
    )
    return {label_map.get(name, name) for name in names}


def _covers(info: Info, question: Question, offered: set[str]) -> bool:
    """Yes, no and levels fit any subject, so the options must say which one is meant."""
    if isinstance(question, Noul):
        named = offered.intersection(info.labels)
        return info.answers.is_yes_or_no and not all(map(_is_generic, named))
    is_specific = 2 * sum(map(_is_generic, offered)) <= len(offered)
    return info.answers.is_exclusive and is_specific and offered <= set(info.labels)


def _is_generic(option: str) -> bool:
    words = re.findall(r"[^\W_]+", option.casefold())
    return all(
        word in _GENERIC_WORDS
        or word.isdecimal()
        or parse_bool(word) is not None
        or (len(word) == 1 and word.isascii())
        for word in words
    )
