"""Importing a solution, and saying where it went wrong."""

import sys
from types import ModuleType

_SOLUTION = "<solution>"
_source: list[str] = []


def import_solution(code: str, **given: object) -> ModuleType:
    """Import `code` as a module that starts with the `given` names, or exit with the reason."""
    module = sys.modules["solution"] = ModuleType("solution")
    vars(module).update(given)
    _source[:] = code.splitlines(keepends=True)
    try:
        exec(compile(code, _SOLUTION, "exec"), vars(module))
    except Exception as error:
        sys.exit(trace(error))
    return module


def trace(error: BaseException) -> str:
    """The solution's own part of a traceback."""
    import linecache
    import traceback

    linecache.cache[_SOLUTION] = (0, None, _source, _SOLUTION)
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename == _SOLUTION]
    return "".join(traceback.format_list(frames[-6:]) + traceback.format_exception_only(error))
