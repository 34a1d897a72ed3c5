"""Python and C++ cut into top-level statements, with the names that each gives and takes."""

import ast
import builtins
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from engrain.support.python import parse_python

PREAMBLE = "#preamble"
"""A name for what code takes for granted without naming it: headers, star imports, settings."""
BUILTINS = frozenset(dir(builtins)) | {PREAMBLE, "__file__"}

_LINE = re.compile(r"[^\r\n]*+(?:\r\n?|\n|\Z)")
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_READS = frozenset({"input", "stdin", "open"})

_CPP_TEXT = re.compile(r"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:\\.|[^"\\\n])*+"?|'(?:\\.|[^'\\\n])'""")
_CPP_MARK = re.compile(r"#(?:\\\n|.)*+|\}(?:[ \t]*+;)?|[{;]")
_CPP_NAME = re.compile(r"(?<![\w.])[A-Za-z_]\w*+")
_CPP_TYPE = re.compile(r"\b(?:struct|class|enum|namespace|using|define)\s++(\w++)")
_CPP_DECLARED = re.compile(
    r"(?:\b(?!return\b|else\b)\w++[ \t*&]++|\w>{1,3}+[ *&]++)([A-Za-z_]\w*+)(?=\s*+[=;,()\[{:])"
)
_CPP_FUNCTION = re.compile(r"([^=(]*+)\([^{]*+(?=\{)")
_CPP_DECLARATION = re.compile(
    r"#|(?!(?:return|else|for|while|if|do|switch|cin|cout|std::c(?:in|out))\b)"
    r"[\w:]++(?:\s*+<|[\s*&]++\w)"
)


@dataclass(frozen=True)
class Statement:
    """One top-level statement, with the comments above it."""

    text: str
    defines: frozenset[str]
    """Names to which it gives a value, whatever they held before."""
    needs: frozenset[str]
    changes: frozenset[str] = frozenset()
    """Other names whose values it may set or alter."""
    acts: bool = False
    """Whether it is a step of the program, and not only a definition."""
    signature: str = ""
    """For a function or a class, what its redefinition has in common with it."""


def python_statements(code: str) -> list[Statement] | None:
    """The statements of `code`, or `None` if it is not Python."""
    if not (tree := parse_python(code)):
        return None
    lines, start = _LINE.findall(code), 0
    groups: list[list[ast.stmt]] = []
    for node in tree.body:
        if groups and node.lineno == groups[-1][-1].end_lineno:  # After a semicolon.
            groups[-1].append(node)
        else:
            groups.append([node])
    statements = []
    for group in groups:
        end = group[-1].end_lineno or start
        statements.append(_python_statement(group, "".join(lines[start:end])))
        start = end
    return statements


def _python_statement(group: list[ast.stmt], text: str) -> Statement:
    nodes = [node for statement in group for node in ast.walk(statement)]
    names = [node for node in nodes if isinstance(node, ast.Name)]
    loaded = frozenset(name.id for name in names if isinstance(name.ctx, ast.Load))
    bound = frozenset(name for node in nodes for name in _bound_by(node))
    if isinstance(first := group[0], _DEFINITIONS):
        shared = frozenset(n for node in nodes if isinstance(node, ast.Global) for n in node.names)
        needs = (loaded - bound) | shared
        return Statement(text, frozenset([first.name]), needs, shared, signature=first.name)
    if all(isinstance(node, ast.Import | ast.ImportFrom) for node in group):
        return Statement(text, bound - {"*"}, loaded, frozenset([PREAMBLE] if "*" in bound else []))
    if all(isinstance(node, ast.Assign | ast.AnnAssign) for node in group):
        targets = [n for n in nodes if isinstance(getattr(n, "ctx", None), ast.Store)]
        if all(isinstance(target, ast.Name | ast.Tuple | ast.List) for target in targets):
            words = loaded | {node.attr for node in nodes if isinstance(node, ast.Attribute)}
            reads = bool(words & _READS) and any(isinstance(node, ast.Call) for node in nodes)
            return Statement(text, bound - loaded, loaded - bound, bound & loaded, reads)
    if "setrecursionlimit" in text and isinstance(first, ast.Expr | ast.Import):
        return Statement(text, bound, loaded - bound, frozenset([PREAMBLE]))
    is_remark = isinstance(first, ast.Expr) and isinstance(first.value, ast.Constant)
    return Statement(text, frozenset(), loaded - bound, bound, acts=not is_remark)


def _bound_by(node: ast.AST) -> Iterator[str]:
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    elif isinstance(node, ast.arg):
        yield node.arg
    elif isinstance(node, ast.alias):
        yield node.asname or node.name.partition(".")[0]
    elif isinstance(node, (*_DEFINITIONS, ast.ExceptHandler, ast.MatchAs)) and node.name:
        yield node.name


def cpp_statements(code: str) -> list[Statement] | None:
    """The declarations of `code`, or `None` if it holds anything else, as a loose loop."""
    bare = _CPP_TEXT.sub(lambda found: " " * len(found[0]), code)
    statements, start, depth = [], 0, 0
    for mark in _CPP_MARK.finditer(bare):
        depth += {"{": 1, "}": -1}.get(mark[0][0], 0)
        if depth == 0:
            source = bare[start : mark.end()].strip()
            if not _CPP_DECLARATION.match(source):
                return None
            statements.append(_cpp_statement(source, code[start : mark.end()].removeprefix("\n")))
            start = mark.end()
    if bare[start:].strip():
        return None
    if "#include" not in bare:
        return statements
    # A file with its own headers lacks at most functions, types and constants.
    called = set(re.findall(r"\b(\w++)\(", bare))
    return [
        replace(each, needs=frozenset(n for n in each.needs if n in called or n[0].isupper()))
        for each in statements
    ]


def _cpp_statement(source: str, text: str) -> Statement:
    if re.match(r"#\s*+(include|pragma)|using\s++namespace", source):
        return Statement(text, frozenset(), frozenset(), frozenset([PREAMBLE]))
    declared = frozenset(_CPP_DECLARED.findall(source))
    names = frozenset(_CPP_NAME.findall(source))
    signature = ""
    if (kind := _CPP_TYPE.search(source.partition("(")[0])) and not source.startswith("template"):
        defines = frozenset([kind[1]])
        signature = kind[1] if "{" in source else ""
    elif function := _CPP_FUNCTION.match(source):
        defines = frozenset(_CPP_NAME.findall(function[1])[-1:])
        signature = "".join(function[0].split())
    elif source.startswith("template"):
        defines = frozenset(_CPP_TYPE.findall(source.partition("{")[0])[-1:])
    else:
        defines = declared | frozenset(re.findall(r",\s*+([A-Za-z_]\w*+)(?=\s*+[,;=\[])", source))
    needs = names - declared - defines
    return Statement(text, defines, needs, acts="main" in defines, signature=signature)
