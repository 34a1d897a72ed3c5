"""Replies in YAML, validated against a Pydantic type."""

import re
import textwrap
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated, TypeVar

import yaml
from pydantic import BaseModel, BeforeValidator, ValidationError

from engrain.llm.replies.forms import Form, MalformedReplyError
from engrain.llm.replies.grammar import yaml_grammar
from engrain.support.errors import first_fault

Model = TypeVar("Model", bound=BaseModel)

_ENTRY = re.compile(
    r"(?P<indent> *+)(?P<bullets>(?:- ++)*+)(?P<key>\w++:(?: ++|$))?+(?P<value>.*+)"
)
_YAML_VALUE = re.compile(
    r"""[|>][-+\d]{0,2}(?: .*)?|[*&]\w++(?: [\[{].*)?|\#.*"""  # A block, an alias, a comment.
    r"""|(?:"(?:\\.|[^"\\])*+"|'(?:''|[^'])*+')(?: \#.*)?"""  # Quoted to its end.
    r"""|[\[{](?:[^\]}]*+|.*[\]}])"""  # A collection, closed or not.
)


def _flatten(value: object) -> object:
    """YAML reads the bullet `Goal: add two numbers` as a mapping, and nested bullets as a list."""
    if isinstance(value, dict):
        return "; ".join(f"{key}: {_flatten(inner)}" for key, inner in value.items())
    return "; ".join(str(_flatten(item)) for item in value) if isinstance(value, list) else value


Text = Annotated[str, BeforeValidator(_flatten)]
"""Prose in a YAML reply."""


class _Loader(yaml.BaseLoader):
    """Leaves every scalar a string, so that the test input `007` or `no` survives."""

    def compose_node(self, parent: yaml.Node | None, index: yaml.Node | int | None) -> yaml.Node:
        if self.check_event(yaml.AliasEvent):
            raise yaml.YAMLError("aliases are not allowed")  # A few can stand for gigabytes.
        return super().compose_node(parent, index)


def yaml_form(model: type[Model]) -> Form[Model]:
    """YAML that validates as `model`, wherever it stands in the reply."""
    keys = list(model.model_fields)

    def parse(text: str, cut_off: bool) -> Model:
        faults = []
        for candidate in _yaml_candidates(text, keys):
            try:
                source = _without_last_item(candidate) if cut_off else candidate
                return model.model_validate(_load(source))
            except ValidationError as error:
                whole = () if error.errors()[0]["loc"] else ["the YAML"]
                faults.append(first_fault(error, *whole, quote=""))
            except (yaml.YAMLError, RecursionError) as error:
                faults.append(f"it is not valid YAML ({' '.join(str(error).split())[:300]})")
        raise MalformedReplyError(faults[0] if faults else f"it has no `{keys[0]}:` key")

    reminder = "Send only the YAML, in the shape that I described."
    return Form(parse, yaml_grammar(model.model_json_schema()), reminder)


def _load(source: str) -> object:
    """Valid YAML is read as it stands. Otherwise, prose that YAML takes for syntax is quoted."""
    try:
        return yaml.load(source, _Loader)
    except yaml.YAMLError:
        with suppress(yaml.YAMLError):
            return yaml.load("\n".join(_with_prose_quoted(source)), _Loader)
        raise  # The fault in what the LLM wrote, and not in our copy.


def _with_prose_quoted(source: str) -> Iterator[str]:
    """The entries of `source`, each with the deeper lines that continue its value."""
    lines, end = source.split("\n"), 0
    while end < len(lines):
        start, end = end, end + 1
        entry = _ENTRY.fullmatch(lines[start].rstrip())
        if not entry or not entry["value"] or not (entry["bullets"] or entry["key"]):
            yield lines[start]
            continue
        column = entry.start("key") if entry["key"] else entry.end("indent")
        while end < len(lines) and not lines[end][: column + 1].strip():
            end += 1
        value = " ".join(" ".join([entry["value"], *lines[start + 1 : end]]).split())
        if _is_prose(value):
            yield lines[start][: entry.start("value")] + "'" + value.replace("'", "''") + "'"
        else:
            yield from lines[start:end]


def _is_prose(value: str) -> bool:
    """Whether `value` is a sentence that YAML would refuse, or read as something else."""
    if _YAML_VALUE.fullmatch(value):
        return False
    return value[0] in "`@%*&!|>\"'[{" or ": " in value or value.endswith(":")


def _yaml_candidates(text: str, keys: list[str]) -> Iterator[str]:
    """From each line that opens with one of `keys` to where the prose or a fence resumes."""
    key = "|".join(map(re.escape, keys))
    belongs = r"(?:\1(?:[ \t]+\S|-[ \t\n]|#|\w+:).*|[ \t]*)(?:\n|\Z)"
    for found in re.finditer(rf"^([ \t]*)(?:{key}):.*\n?(?:{belongs})*", text, re.MULTILINE):
        yield textwrap.dedent(found[0])
    if "{" in text and (json := text[text.find("{") : text.rfind("}") + 1]):
        yield json  # Which is YAML too.


def _without_last_item(source: str) -> str:
    """The item that a cut fell in may look whole: `output: 12` where `1234` was coming."""
    items = list(re.finditer(r"^[ \t]*- ", source, re.MULTILINE))
    outermost = [item for item in items if item[0] == items[0][0]]
    return source[: outermost[-1].start()] if outermost else ""
