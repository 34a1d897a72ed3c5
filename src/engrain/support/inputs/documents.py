"""JSON as people write it, with control characters in strings, and its faults placed by line."""

import json
import re
from collections.abc import Iterator
from typing import Any

from engrain.support.errors import UserError

_CONTENT = re.compile(r"\S")
_DECODER = json.JSONDecoder(strict=False)


def json_value(text: str, source: str, line: int = 1) -> Any:
    """The one value in `text`, which starts on that `line` of `source`."""
    try:
        return _DECODER.decode(text)
    except (ValueError, RecursionError) as problem:
        raise _invalid(problem, source, line, 0) from None


def json_values(text: str, source: str) -> Iterator[tuple[int, Any]]:
    """Each value in `text`, however they are laid out, with the line that it starts on."""
    line, start, end = 1, 0, 0
    while content := _CONTENT.search(text, end):
        line += text.count("\n", start, content.start())
        start = content.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as problem:
            raise _invalid(problem, source, line, start) from None
        yield line, value


def _invalid(problem: Exception, source: str, line: int, start: int) -> UserError:
    cause = "a value is nested too deeply or has too many digits"
    if isinstance(problem, json.JSONDecodeError):
        line += problem.doc.count("\n", start, problem.pos)
        near = problem.doc[max(start, problem.pos - 15) : problem.pos + 15].strip()
        cause = f"{problem.msg.removesuffix(' at').lower()}, near {near!r}"
    return UserError(f"{source}, line {line}: this is not valid JSON ({cause}); correct it.")
