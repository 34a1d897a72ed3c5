"""Runs inside the sandbox: calls `program.py` for each decision on standard input."""

import json
import sys
import traceback
from difflib import get_close_matches
from typing import Any


class NamedFeatures(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        nearest = get_close_matches(str(name), self, n=1, cutoff=0.3)
        hint = f"; did you mean {nearest[0]!r}?" if nearest else ""
        raise LookupError(f"there is no feature {name!r}{hint}")


def reply(program: dict[str, Any], features: Any) -> dict[str, Any]:
    """A list of features is one for each option."""
    name, argument = ("score", "option") if isinstance(features, list) else ("decide", "row")
    if name not in program:
        return {"error": f"it does not define `{name}({argument})`"}
    try:
        value: Any
        if isinstance(features, list):
            value = [float(program[name](NamedFeatures(option))) for option in features]
        else:
            value = program[name](NamedFeatures(features))
        if isinstance(value, dict):  # JSON would turn a level's position into a name.
            return {"weights": json.loads(json.dumps(list(value.items())))}
        return {"value": json.loads(json.dumps(value))}
    except (Exception, SystemExit) as error:
        return {"error": describe_error(error)}


def describe_error(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == "program.py"]
    place = f" in line {frames[-1].lineno}" if frames else ""
    return f"it raised {type(error).__name__}{place}: {str(error)[:300]}"


def main() -> None:
    decisions = json.load(sys.stdin)
    program: dict[str, Any] = {"__name__": "program"}
    try:
        with open("program.py", "rb") as source:
            exec(compile(source.read(), "program.py", "exec"), program)
    except (Exception, SystemExit) as error:
        replies = [{"error": describe_error(error)}] * len(decisions)
    else:
        replies = [reply(program, features) for features in decisions]
    with open("replies.json", "w") as output:
        json.dump(replies, output)


if __name__ == "__main__":
    main()
