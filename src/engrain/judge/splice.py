"""Putting a function from an LLM's reply into the user's module, and changing nothing else."""

import ast
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from engrain.support.python import parse_python

Def = ast.FunctionDef | ast.AsyncFunctionDef
_Edit = tuple[int, int, list[str]]
"""The lines from one index up to another, and those that take their place."""

_DEMONSTRATIONS = {"print", "input", "__name__", "doctest", "unittest", "pytest"}


@dataclass(frozen=True)
class _Source:
    lines: list[str]
    body: list[ast.stmt]

    def text_of(self, node: ast.stmt, indent: str) -> list[str]:
        return self._moved(node, first_line(node), self.indent_of(node), indent)

    def indent_of(self, node: ast.stmt) -> str:
        line = self.lines[node.lineno - 1]
        return line[: len(line) - len(line.lstrip())]

    def parts(self, function: Def) -> tuple[list[str], list[str], int]:
        """Its signature, its docstring, and the line on which the rest starts."""
        first, has_docstring = function.body[0], ast.get_docstring(function) is not None
        if before := self._before(first):  # All on one line.
            signature = [*self.lines[function.lineno - 1 : first.lineno - 1], before]
            docstring = [self.body_indent(function) + ast.unparse(first)] * has_docstring
            return signature, docstring, first.lineno
        end = first_line(first) - 1
        while not self.lines[end - 1].strip() or self.lines[end - 1].lstrip().startswith("#"):
            end -= 1
        rest = (first.end_lineno or end) if has_docstring else end
        return self.lines[function.lineno - 1 : end], self.lines[end:rest], rest + 1

    def body_indent(self, function: Def) -> str:
        first = function.body[0]
        return self.indent_of(function) + " " * 4 if self._before(first) else self.indent_of(first)

    def body_of(self, function: Def, indent: str) -> list[str]:
        if self._before(function.body[0]):
            return [indent + ast.unparse(statement) for statement in function.body]
        start = self.parts(function)[2]
        return self._moved(function, start, self.body_indent(function), indent) or [f"{indent}pass"]

    def _before(self, statement: ast.stmt) -> str:
        return self.lines[statement.lineno - 1].encode()[: statement.col_offset].decode().rstrip()

    def _moved(self, node: ast.stmt, start: int, old: str, new: str) -> list[str]:
        """Lines inside a string keep their indentation."""
        strings = (n for n in ast.walk(node) if isinstance(n, ast.Constant | ast.JoinedStr))
        inside = {n for each in strings for n in range(each.lineno + 1, (each.end_lineno or 0) + 1)}
        return [
            line if number in inside or not line.strip() else new + line.removeprefix(old)
            for number, line in enumerate(self.lines[start - 1 : node.end_lineno], start)
        ]


def splice(module: str, targets: Sequence[str], reply: str) -> str | None:
    """`module` with the bodies that `reply` gives for `targets`, such as `f` or `Cart.total`.

    What else the reply defines comes along if it is new. `None` if it has none of the targets.
    """
    given, written = _read(module), _read(reply)
    if not given or not written:
        return None
    old, new = dict(functions_in(given.body)), dict(functions_in(written.body))
    for target in targets:  # A method may come without its class, and so may its helpers.
        owner, _, bare = target.rpartition(".")
        if target not in new and bare in new and bare not in old:
            methods = [n for n in new if "." not in n and _parameters(new[n])[:1] == ["self"]]
            new |= {f"{owner}.{name}": new.pop(name) for name in dict.fromkeys([bare, *methods])}
    if not (found := [name for name in targets if name in old and name in new]):
        return None
    edits = [_replacement(given, old[name], written, new[name]) for name in found]
    for name, method in new.items():
        owner = name.rpartition(".")[0]
        beside = next((old[each] for each in found if each.rpartition(".")[0] == owner), None)
        if owner and beside and name not in old:
            end = beside.end_lineno or 0
            edits.append((end, end, ["", *written.text_of(method, given.indent_of(beside))]))
    moved = [function for name, function in new.items() if name in found or "." in name]
    others = [node for node in written.body if node not in moved]
    edits += _additions(given, min((old[name] for name in found), key=first_line), written, others)
    lines = list(given.lines)
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        lines[start:end] = replacement
    return "\n".join(lines)


def functions_in(body: Sequence[ast.stmt], prefix: str = "") -> Iterator[tuple[str, Def]]:
    """Each function and method under its dotted name, in order. A property's setter is left out."""
    for node in body:
        if isinstance(node, Def):
            if not any(ast.unparse(d).startswith(f"{node.name}.") for d in node.decorator_list):
                yield prefix + node.name, node
        elif isinstance(node, ast.ClassDef):
            yield from functions_in(node.body, f"{prefix}{node.name}.")
        elif isinstance(node, ast.If):
            yield from functions_in([*node.body, *node.orelse], prefix)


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


def _read(text: str) -> _Source | None:
    if tree := parse_python(text):
        return _Source(text.split("\n"), tree.body)
    match parse_python(indented := f"if True:\n{text}"):
        case ast.Module([ast.If(body=body)]):
            return _Source(indented.split("\n"), body)
    return None


def _replacement(given: _Source, old: Def, written: _Source, new: Def) -> _Edit:
    """The signature stays too, unless the new body could not work under it."""
    indent, (signature, docstring, _) = given.indent_of(old), given.parts(old)
    if _parameters(new) != _parameters(old):
        signature = [
            indent + line.removeprefix(written.indent_of(new)) for line in written.parts(new)[0]
        ]
    known = list(map(ast.unparse, old.decorator_list))
    added = [f"{indent}@{d}" for d in map(ast.unparse, new.decorator_list) if d not in known]
    body = written.body_of(new, given.body_indent(old))
    return old.lineno - 1, old.end_lineno or 0, [*added, *signature, *docstring, *body]


def _parameters(function: Def) -> list[str]:
    return [node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)]


def _additions(given: _Source, target: Def, written: _Source, nodes: list[ast.stmt]) -> list[_Edit]:
    """New imports go after the module's own, and new helpers just before the target."""
    home = next(node for node in given.body if (node.end_lineno or 0) >= target.lineno)
    unconditional = [node for node in given.body if "TYPE_CHECKING" not in names_used(node)]
    known = set[str]().union(*map(names_bound, unconditional))
    present = set(map(ast.unparse, given.body))
    futures: list[str] = []
    imports: list[str] = []
    helpers: list[str] = []
    for node in (each for each in nodes if ast.unparse(each) not in present):
        if isinstance(node, ast.Import | ast.ImportFrom):
            node.names = [a for a in node.names if (a.asname or a.name) not in known - {"*"}]
            is_future = getattr(node, "module", "") == "__future__"
            (futures if is_future else imports).extend([ast.unparse(node)] * bool(node.names))
        elif _is_new_helper(node, known, names_bound(home)):
            helpers += [*written.text_of(node, ""), "", ""]

    above = given.body[: given.body.index(home)]
    start = first_line(home) - 1
    while start and given.lines[start - 1].startswith("#") and not _is_header(given, start):
        start -= 1
    has_docstring = ast.get_docstring(ast.Module(above, [])) is not None
    top = (
        (above[0].end_lineno or 0)
        if has_docstring
        else min([start, *(n.lineno - 1 for n in above)])
    )
    ends = [n.end_lineno or 0 for n in above if isinstance(n, ast.Import | ast.ImportFrom)]
    if imports and not ends:
        imports = ["", *imports] if has_docstring else [*imports, "", ""]
    after = max([top, *ends])
    return [(top, top, futures), (after, after, imports), (start, start, helpers)]


def _is_header(source: _Source, line: int) -> bool:
    """A shebang or an encoding, which must stay on top."""
    return line <= 2 and (source.lines[line - 1][:2] == "#!" or "coding" in source.lines[line - 1])


def _is_new_helper(node: ast.stmt, known: set[str], targets: set[str]) -> bool:
    """Not a copy of what the module has, nor a test or an example of use."""
    if bound := names_bound(node):
        if bound & known or any(name.lower().startswith("test") for name in bound):
            return False
        if isinstance(node, Def | ast.ClassDef):
            return True
    is_docstring = isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)
    is_use = names_used(node) & (_DEMONSTRATIONS | targets) or isinstance(node, ast.Assert)
    return not (is_use or is_docstring)
