"""The two kinds of answer that a problem can ask for: a whole program, or a function."""

import ast
import builtins
import re
import textwrap
from contextlib import suppress
from dataclasses import dataclass

from engrain.judge.definitions import (
    first_line,
    functions_of,
    has_bare_return,
    is_empty,
    names_bound,
    names_used,
)
from engrain.judge.splice import splice
from engrain.sandbox import Language
from engrain.support.python import parse_python


@dataclass(frozen=True)
class Streams:
    """The answer is a whole program, on standard input and output unless files are named."""

    input_file: str | None = None
    output_file: str | None = None

    def hallmark(self, language: Language) -> str:
        """A pattern that a whole answer matches, and a fragment seldom does."""
        return language.hallmark

    def complete(self, code: str) -> str:
        return code

    from_reply = excerpt = complete


@dataclass(frozen=True)
class Function:
    """The answer is a module that defines `name`."""

    name: str
    stub: str = ""
    """The code that was given: imports, helpers and the empty function."""
    tail: str = ""
    """What follows it in the user's file, such as tests. It is kept in the answer, and not run."""

    @property
    def goal(self) -> str:
        """What an LLM is asked to write."""
        return f"`{self.name}`"

    def hallmark(self, language: Language) -> str:
        return rf"\b(def|class) {re.escape(self.name)}\b"

    def excerpt(self, code: str) -> str:
        """What a fix is shown of a whole answer."""
        return code

    def from_reply(self, code: str) -> str:
        """The user's file, with the bodies that `code` has for its empty functions."""
        empty = [
            name
            for name, function in functions_of(self.stub).items()
            if is_empty(function) or name.partition(".")[0] == self.name
        ]
        whole = splice(self.stub, empty, code, strict=False)
        return whole.rstrip("\n") + (self.tail or "\n") if whole else self.complete(code)

    def complete(self, code: str) -> str:
        """`code` with what it takes for granted from the stub, so that it stands alone."""
        written, given = parse_python(textwrap.dedent(code)), parse_python(self.stub)
        if not written or not given:
            return code
        if self.stub and any(map(has_bare_return, written.body)):  # A body with no signature.
            return f"{self.stub.rstrip()}\n{textwrap.indent(textwrap.dedent(code), ' ' * 4)}"
        defined = {self.name}.union(*map(names_bound, written.body))
        missing = [node for node in given.body if names_bound(node) - defined]
        if not missing:
            return code
        needed = set[str]().union(*map(names_used, missing))  # Its own copy would come too late.
        imports = [n for n in given.body if isinstance(n, ast.Import | ast.ImportFrom)]
        early = [node for node in imports if names_bound(node) & needed]
        missing = [node for node in given.body if node in missing or node in early]
        lines = self.stub.split("\n")
        parts = ["\n".join(lines[first_line(node) - 1 : node.end_lineno]) for node in missing]
        future = re.findall(r"^from __future__ .*\n", code, re.MULTILINE)  # These must come first.
        rest = re.sub(r"^from __future__ .*\n", "", code, flags=re.MULTILINE)
        return "".join(future) + "\n\n\n".join([*parts, rest])

    @property
    def has_own_classes(self) -> bool:
        """Whether the stub's helpers may work on objects that live in the solution's process."""
        return bool(set(re.findall(r"(?m)^class (\w+)", self.stub)) - {self.name})

    def given(self) -> tuple[str, ...]:
        """The stub's imports and finished helpers. Tests use these, not the solution's copies."""
        body = tree.body if (tree := parse_python(self.stub)) else []
        return tuple(
            ast.unparse(node)
            for node in body
            if isinstance(node, ast.Import | ast.ImportFrom)
            or (
                isinstance(node, ast.FunctionDef)
                and node.name != self.name
                and _is_pure(node, body)
            )
        )


def literal_call(code: str, name: str) -> str | None:
    """The one call to `name` in `code`, if its arguments stand alone."""
    calls = [
        node
        for node in ast.walk(parse_python(code) or ast.Pass())
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == name
    ]
    if len(calls) == 1 and names_used(calls[0]) <= {name, *vars(builtins)}:
        with suppress(RecursionError, ValueError):  # Too deep, or a number too long to write out.
            return ast.unparse(calls[0])
    return None


def is_unwritten(definition: ast.stmt) -> bool:
    """Whether a function has only a docstring and a placeholder, or a class has such a method."""
    body: list[ast.stmt] = getattr(definition, "body", [])
    if isinstance(definition, ast.ClassDef):
        return any(is_unwritten(node) for node in body if isinstance(node, ast.FunctionDef))
    return all(
        isinstance(node, ast.Pass | ast.Raise)
        or (isinstance(node, ast.Expr | ast.Return) and not names_used(node))
        for node in body
    )


def _is_pure(function: ast.FunctionDef, module: list[ast.stmt]) -> bool:
    """Whether a helper is finished, and keeps no state that the solution's process must share."""
    variables = [node for node in module if isinstance(node, ast.Assign | ast.AnnAssign)]
    state = set[str]().union(*map(names_bound, variables))
    return not is_unwritten(function) and not names_used(function) & state
