"""One System One question from a JSON or YAML file, as people write them."""

import json
import os
import re
import unicodedata
from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

from engrain.decision.questions import parse_question
from engrain.support.columns import parse_bool
from engrain.support.errors import UserError, suggest
from engrain.support.text import decode

MAX_BYTES = 2**20
_MAX_NESTING = 64
_KEYS = ("type", "instructions", "criteria")


class QuestionFile(NamedTuple):
    question: dict[str, Any]
    """Its JSON form. A `choice` has no `criteria` if each row is to bring its own."""
    id: str | None
    """The key that it stood under, as it does in a request."""


class _Bare(str):
    """A YAML scalar without quotes. As an option `no` or `007` is a name, elsewhere a value."""


def read_question(path: str | os.PathLike[str]) -> QuestionFile:
    """Read a question alone, one under its id, or a request whose `questions` hold just one."""
    source = os.fspath(path)
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as problem:
        raise UserError(f"Cannot read {source}: {problem.strerror}.") from None
    if len(data) > MAX_BYTES:
        raise UserError(f"{source} is larger than 1 MiB; is it the file of the question?")
    text = decode(data, source).replace("\xa0", " ")  # As pasting from a page leaves them.
    try:
        question, question_id = _unwrapped(_parse(text))
        return QuestionFile(_tidied(question), question_id)
    except RecursionError:
        raise UserError(f"{source} is nested more than {_MAX_NESTING} deep; flatten it.") from None
    except UserError as problem:
        raise UserError(f"{source}: {problem}") from None


def _parse(text: str) -> Any:
    import yaml  # A server reads no questions from files, and should not pay for the import.

    try:
        return json.loads(text, object_pairs_hook=_mapping, parse_constant=str)
    except ValueError as problem:
        not_json = str(problem)

    def build(node: yaml.Node) -> Any:
        if isinstance(node, yaml.MappingNode):
            return _mapping([(str(build(key)), build(value)) for key, value in node.value])
        if isinstance(node, yaml.SequenceNode):
            return list(map(build, node.value))
        return node.value if getattr(node, "style", None) else _Bare(node.value)

    loader = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
    try:
        depth = 0
        for event in yaml.parse(text, loader):
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
            if depth > _MAX_NESTING:
                raise RecursionError
            if isinstance(event, yaml.AliasEvent):  # A few can stand for gigabytes.
                raise UserError(f"write out *{event.anchor} in full, or put it in quotes.")
            if isinstance(event, yaml.ScalarEvent) and _runs_into_a_comment(event, text):
                raise UserError(
                    f"in line {_line(event.end_mark)}, YAML takes the text from # on for a "
                    "comment; put the text in quotes, or a space after the #."
                )
        root = yaml.compose(text, loader)
    except (yaml.YAMLError, UnicodeError) as problem:
        if text.lstrip().startswith(("{", "/")):
            raise UserError(f"this is not valid JSON ({not_json}); mend it there.") from None
        mark = getattr(problem, "problem_mark", None)
        place = f" in line {_line(mark)}" if mark else ""
        what = getattr(problem, "problem", None) or str(problem).partition("\n")[0]
        raise UserError(
            f"this is neither JSON nor YAML{place} ({what}); "
            "indent with spaces, and put any text with a colon in quotes."
        ) from None
    return root and build(root)


def _runs_into_a_comment(scalar: Any, text: str) -> bool:
    """As `ticket #1?` does, of which only `ticket` would be asked."""
    end = scalar.end_mark.index
    return not scalar.style and bool(re.match(r" #\w", text[end : end + 3]))


def _line(mark: Any) -> int:
    return int(mark.line) + 1


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    names = [_text(name).strip() for name, _ in pairs]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise UserError(f"{repeated[0]!r} comes twice; keep one.")
    return dict(zip(names, (value for _, value in pairs), strict=True))


def _unwrapped(document: Any) -> tuple[dict[str, Any], str | None]:
    if isinstance(document, dict) and isinstance(document.get("questions"), dict):
        document = document["questions"]
    if not isinstance(document, dict) or not document:
        raise UserError("a question has a `type`, `instructions` and `criteria`; write those.")
    if not all(isinstance(value, dict) and "type" in value for value in document.values()):
        return document, None
    if len(document) > 1:
        raise UserError(f"there are {len(document)} questions, and a task answers one; keep one.")
    ((question_id, question),) = document.items()
    return question, question_id


def _tidied(given: dict[str, Any]) -> dict[str, Any]:
    question = _mapping([(key.lower(), value) for key, value in given.items()])
    if unknown := [key for key in question if key not in _KEYS]:
        raise UserError(f"a question has no {unknown[0][:80]!r}; {suggest(unknown[0], _KEYS)}")
    kind = str(question.get("type", "")).strip().lower()
    if kind not in ("choice", "noul", "score"):
        raise UserError("its `type` should be choice, noul (for yes or no) or score.")
    criteria = question.get("criteria")
    if isinstance(criteria, list) and kind == "choice":
        criteria = _mapping([pair for item in criteria for pair in _as_pairs(item)])
    if isinstance(criteria, dict) and kind == "noul":
        criteria = _mapping([(_outcome(k), v) for k, v in criteria.items()])
    if isinstance(criteria, dict):
        criteria = {option: _content(meaning) for option, meaning in criteria.items()}
    else:
        criteria = (
            list(map(_content, criteria)) if isinstance(criteria, list) else _content(criteria)
        )
    tidy = {"type": kind, "instructions": _content(question.get("instructions"))}
    if criteria is None and kind == "choice":
        return tidy
    return parse_question(tidy | {"criteria": criteria}).model_dump()


def _outcome(key: str) -> str:
    return {True: "true", False: "false", None: key}[parse_bool(key)]


def _as_pairs(item: Any) -> list[tuple[str, Any]]:
    """An option in a list is a name, or a name with its description."""
    return list(item.items()) if isinstance(item, dict) else [(str(item), None)]


def _content(value: Any) -> Any:
    """A text, an object, an array or nothing. A number that stands alone is a text."""
    plain = _plain(value)
    if plain is None or isinstance(plain, str | dict | list):
        return plain
    return str(value) if isinstance(value, _Bare) else json.dumps(value)


def _plain(value: Any, depth: int = 0) -> Any:
    if depth > _MAX_NESTING:
        raise RecursionError
    if isinstance(value, dict):
        return {key: _plain(inner, depth + 1) for key, inner in value.items()}
    if isinstance(value, list):
        return [_plain(inner, depth + 1) for inner in value]
    if isinstance(value, _Bare):
        try:
            return None if value in ("", "~") else json.loads(value, parse_constant=str)
        except ValueError:
            pass
    return _text(value) if isinstance(value, str) else value


def _text(text: str) -> str:
    """In one Unicode form, and without half a surrogate pair, which cannot be sent."""
    return unicodedata.normalize("NFC", text.encode(errors="replace").decode())
