"""What a Python module defines and uses."""

import ast
from collections.abc import Iterator, Sequence

from engrain.support.python import parse_python

Def = ast.FunctionDef | ast.AsyncFunctionDef


def functions_in(body: Sequence[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Def]]:
    """Each function and method under its dotted name. Overloads and setters are left out."""
    for node in body:
        if isinstance(node, Def):
            decorators = map(ast.unparse, node.decorator_list)
            if not any(d.startswith(f"{node.name}.") or d.endswith("overload") for d in decorators):
                yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If):
            yield from functions_in([*node.body, *node.orelse], prefix)


def functions_of(code: str | Sequence[ast.stmt]) -> dict[str, Def]:
    """By name. Of several with one name, the last that is still empty, or else the last."""
    if isinstance(code, str):
        code = tree.body if (tree := parse_python(code)) else []
    found = list(functions_in(code))
    return dict(found) | {name: function for name, function in found if is_empty(function)}


def is_empty(function: Def) -> bool:
    """Whether it has only a docstring, `pass`, `...` or `raise NotImplementedError`."""
    return all(
        isinstance(node, ast.Pass)
        or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))
        or (isinstance(node, ast.Raise) and "NotImplementedError" in names_used(node))
        for node in function.body
    )


def has_bare_return(statement: ast.AST) -> bool:
    """Whether `statement` has a `return` that is in no function."""
    nodes = [statement]
    while nodes:
        if isinstance(node := nodes.pop(), ast.Return):
            return True
        if not isinstance(node, Def):
            nodes.extend(ast.iter_child_nodes(node))
    return False


def names_used(node: ast.AST) -> set[str]:
    return {inner.id for inner in ast.walk(node) if isinstance(inner, ast.Name)}


def names_bound(node: ast.stmt) -> set[str]:
    match node:
        case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
            return {node.name}
        case ast.Import() | ast.ImportFrom():
            return {alias.asname or alias.name for alias in node.names}
        case ast.Assign() | ast.AnnAssign():
            names = (inner for inner in ast.walk(node) if isinstance(inner, ast.Name))
            return {name.id for name in names if isinstance(name.ctx, ast.Store)}
        case ast.If() | ast.Try() if "__name__" not in names_used(node):
            nested = (each for each in ast.iter_child_nodes(node) if isinstance(each, ast.stmt))
            return set[str]().union(*map(names_bound, nested))
    return set()


def first_line(node: ast.stmt) -> int:
    decorators: list[ast.expr] = getattr(node, "decorator_list", [])
    return decorators[0].lineno if decorators else node.lineno
