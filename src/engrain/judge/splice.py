"""Putting a function from an LLM's reply into the user's module, and changing nothing else."""

import ast
import builtins
import re
import textwrap
from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass

from engrain.judge.definitions import (
    Def,
    first_line,
    functions_of,
    has_bare_return,
    is_empty,
    names_bound,
    names_used,
)
from engrain.support.python import parse_python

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


def splice(module: str, targets: Sequence[str], reply: str, strict: bool = True) -> str | None:
    """`module` with the bodies that `reply` gives for `targets`, such as `f` or `Cart.total`.

    What those bodies use of the rest of the reply comes along, if it is new. Unless `strict`, so do
    other parameters. `None` if the reply has none of the targets.
    """
    given, written = _read(module), _read(reply)
    if not given or not written:
        return None
    old = functions_of(given.body)
    if len(targets) == 1 and targets[0] in old and any(map(has_bare_return, written.body)):
        signature = f"def {old[targets[0]].name}({', '.join(_parameters(old[targets[0]]))}):"
        written = _read(f"{signature}\n{textwrap.indent(reply, ' ')}") or written
    new = _in_their_classes(functions_of(written.body), targets, old)
    if not (found := [name for name in targets if name in old and name in new]):
        return None
    members = _new_members(given, written, new, found)
    first = min((old[name] for name in found), key=first_line)
    used = [*(new[name] for name in found), *(node for _, node in members)]
    edits, local_imports = _additions(given, first, written, used)
    edits += [_replacement(given, old[n], written, new[n], local_imports, strict) for n in found]
    for name, node in members:
        end, indent = old[name].end_lineno or 0, given.indent_of(old[name])
        edits.append((end, end, ["", *written.text_of(node, indent)]))
    lines = list(given.lines)
    for start, end, replacement in sorted(edits, key=lambda edit: edit[:2])[::-1]:
        lines[start:end] = replacement
    return "\n".join(lines)


def _read(text: str) -> _Source | None:
    """A method may come indented, below its imports."""
    if tree := parse_python(text):
        return _Source(text.split("\n"), tree.body)
    indented = re.sub(r"(?m)^(?=[ \t]+\S)", "if True:\n", text, count=1)
    match parse_python(indented):
        case ast.Module([*imports, ast.If(ast.Constant(True), body)]):
            return _Source(indented.split("\n"), [*imports, *body])
    return None


def _in_their_classes(
    new: dict[str, Def], targets: Sequence[str], old: dict[str, Def]
) -> dict[str, Def]:
    """A method may come without its class, and so may its helpers."""
    for target in targets:
        owner, _, bare = target.rpartition(".")
        methods = [
            n for n in new if "." not in n and _parameters(new[n])[:1] in (["self"], ["cls"])
        ]
        if target not in new and bare in new and (bare not in old or bare in methods):
            new |= {f"{owner}.{name}": new.pop(name) for name in dict.fromkeys([bare, *methods])}
    return new


def _new_members(
    given: _Source, written: _Source, new: dict[str, Def], found: list[str]
) -> list[tuple[str, ast.stmt]]:
    """The methods and attributes that the reply adds to a class, each with a target to follow."""
    members: list[tuple[str, ast.stmt]] = []
    for owner, target in {name.rpartition(".")[0]: name for name in found if "." in name}.items():
        ours, theirs = (_class_body(source, owner) for source in (given, written))
        known = set[str]().union(*map(names_bound, ours))
        methods = [f for name, f in new.items() if name.rpartition(".")[0] == owner]
        nodes = dict.fromkeys([*theirs, *methods])
        members += [(target, node) for node in nodes if names_bound(node) - known]
    return members


def _class_body(source: _Source, name: str) -> list[ast.stmt]:
    nodes = (node for top in source.body for node in ast.walk(top))
    own = name.rpartition(".")[2]
    return next((n.body for n in nodes if isinstance(n, ast.ClassDef) and n.name == own), [])


def _replacement(
    given: _Source, old: Def, written: _Source, new: Def, imports: list[str], strict: bool
) -> _Edit:
    indent, inner = given.indent_of(old), given.body_indent(old)
    signature, docstring, rest = given.parts(old)
    body, ours, theirs = written.body_of(new, inner), _parameters(old), _parameters(new)
    renamed = [f"{b} = {a}" for a, b in zip(ours, theirs, strict=False) if b not in ours]
    if ours != theirs and not strict:
        header = written.parts(new)[0]
        signature, renamed = [indent + s.removeprefix(written.indent_of(new)) for s in header], []
    notes = given.lines[rest - 1 : old.end_lineno] if is_empty(old) else []
    notes = [line for line in notes if line.lstrip().startswith("#") and line not in body]
    known = list(map(ast.unparse, old.decorator_list))
    added = [f"{indent}@{d}" for d in map(ast.unparse, new.decorator_list) if d not in known]
    opening = [*notes, *(inner + line for line in (*imports, *renamed))]
    return old.lineno - 1, old.end_lineno or 0, [*added, *signature, *docstring, *opening, *body]


def _parameters(function: Def) -> list[str]:
    arguments = (node for node in ast.walk(function.args) if isinstance(node, ast.arg))
    return [each.arg for each in sorted(arguments, key=lambda a: (a.lineno, a.col_offset))]


def _additions(
    given: _Source, target: Def, written: _Source, used: list[ast.stmt]
) -> tuple[list[_Edit], list[str]]:
    """New imports go after the module's own, and new helpers just before the target.

    An import that would change what a name means to the rest of the module is given apart.
    """
    home = next(node for node in given.body if (node.end_lineno or 0) >= target.lineno)
    always = [node for node in given.body if "TYPE_CHECKING" not in names_used(node)]
    known = set[str]().union(*map(names_bound, always))
    helpers, needed = _helpers(written.body, used, known)
    taken = known | (set[str]().union(*map(names_used, given.body)) & vars(builtins).keys())
    present = {text for node in always for _, text in _imports(ast.walk(node)) if node is not home}
    futures, imports, local = list[str](), list[str](), list[str]()
    for name, text in _imports(written.body):
        if text not in present and (name in needed or name == "*" or "__future__" in text):
            (
                futures if "__future__" in text else local if name in taken - {"*"} else imports
            ).append(text)

    above, start = given.body[: given.body.index(home)], first_line(home) - 1
    while start and given.lines[start - 1].startswith("#") and not _is_header(given, start):
        start -= 1
    has_docstring = ast.get_docstring(ast.Module(above, [])) is not None
    top = (
        (above[0].end_lineno or 0)
        if has_docstring
        else min([start, *(first_line(n) - 1 for n in above)])
    )
    ends = [n.end_lineno or 0 for n in above if isinstance(n, ast.Import | ast.ImportFrom)]
    if imports and not ends:
        imports = ["", *imports] if has_docstring else [*imports, "", ""]
    after = max([top, *ends])
    definitions = [line for node in helpers for line in (*written.text_of(node, ""), "", "")]
    return [(top, top, futures), (after, after, imports), (start, start, definitions)], local


def _imports(nodes: Iterable[ast.AST]) -> Iterator[tuple[str, str]]:
    """Each name that is imported, with a statement that imports it alone."""
    for node in nodes:
        for alias in node.names if isinstance(node, ast.Import | ast.ImportFrom) else ():
            vars(alone := copy(node))["names"] = [alias]
            is_dotted = "." in alias.name and not alias.asname  # It adds to its package.
            yield "*" if is_dotted else alias.asname or alias.name, ast.unparse(alone)


def _is_header(source: _Source, line: int) -> bool:
    """A shebang or an encoding, which must stay on top."""
    return line <= 2 and (source.lines[line - 1][:2] == "#!" or "coding" in source.lines[line - 1])


def _helpers(
    reply: list[ast.stmt], used: list[ast.stmt], known: set[str]
) -> tuple[list[ast.stmt], set[str]]:
    """The statements that define or fill what `used` needs and the module lacks, and all names needed."""

    def is_needed(node: ast.stmt) -> bool:
        if isinstance(node, Def | ast.ClassDef):
            return node.name in needed - known
        if isinstance(node, ast.Import | ast.ImportFrom | ast.Assert):
            return False
        if (names := names_used(node)) & (_DEMONSTRATIONS | targets) or names_bound(node) & known:
            return False
        made = set[str]().union(*map(names_bound, chosen))
        return bool(names_bound(node) & needed or names & made) or "setrecursionlimit" in ast.dump(
            node
        )

    chosen: list[ast.stmt] = []
    targets = set[str]().union(*map(names_bound, used))
    needed = set[str]().union(*map(_globals_read, used))
    while more := [n for n in reply if n not in chosen and n not in used and is_needed(n)]:
        chosen += more
        needed = needed.union(*map(_globals_read, more))
    return [node for node in reply if node in chosen], needed


def _globals_read(node: ast.stmt) -> set[str]:
    if not isinstance(node, Def):
        return names_used(node)
    inner = list(ast.walk(node))
    own = {n.id for n in inner if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
    declared = {name for n in inner if isinstance(n, ast.Global) for name in n.names}
    return (names_used(node) - own - set(_parameters(node))) | declared
