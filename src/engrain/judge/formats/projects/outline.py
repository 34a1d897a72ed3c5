"""What an LLM is shown of a project: the module, and an outline of what that imports."""

import ast
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import product
from pathlib import Path

from engrain.judge.definitions import Def, functions_in, names_bound
from engrain.judge.formats.files import read_text
from engrain.judge.formats.projects.layout import is_readable
from engrain.support.python import parse_python

_LONGEST_MODULE = 40_000
_LONGEST_OUTLINE = 12_000
_LONGEST_VALUE = 200
_MOST_HOPS = 3


@dataclass(frozen=True)
class Places:
    """Where a project's modules are imported from."""

    root: Path
    import_path: Path

    @property
    def bases(self) -> list[Path]:
        return list(dict.fromkeys([self.import_path, self.root, self.root / "src"]))

    def file_of(self, module: Path) -> Path | None:
        files = (Path(f"{module}.py"), module / "__init__.py")
        return next((file for file in files if is_readable(file, self.root)), None)


def shown_module(source: str, name: str) -> str:
    """All of it, or if it is long, the function among the outlines of the others."""
    if len(source) <= _LONGEST_MODULE or not (tree := parse_python(source)):
        return source
    for other, function in functions_in(tree.body):
        if other != name:
            function.body = _docstring_only(function, first_paragraph=True)
    return ast.unparse(tree)


def imported_outlines(file: Path, places: Places) -> dict[Path, str]:
    """The signatures and docstrings of what `file` imports from the project, by where they are."""
    outlines: dict[Path, list[str]] = {}
    for home, name in _imports(file, places):
        for place, node in _definitions(home, name, places, _MOST_HOPS):
            if place != file and (text := _outline(node)) not in outlines.setdefault(place, []):
                outlines[place].append(text)
    return {
        place: "\n\n".join(texts)[:_LONGEST_OUTLINE] for place, texts in outlines.items() if texts
    }


def _imports(file: Path, places: Places) -> Iterator[tuple[Path, str]]:
    """Each of the project's files that `file` imports, with the name that it takes, or `*`."""
    for node in ast.walk(_tree(file)):
        if not isinstance(node, ast.Import | ast.ImportFrom):
            continue
        level, package = getattr(node, "level", 0), getattr(node, "module", None) or ""
        bases = [file.parents[min(level, len(file.parents)) - 1]] if level else places.bases
        for base, alias in product((b.joinpath(*package.split(".")) for b in bases), node.names):
            if whole := places.file_of(base.joinpath(*alias.name.split("."))):
                yield whole, "*"
            elif isinstance(node, ast.ImportFrom) and (home := places.file_of(base)):
                yield home, alias.name


def _definitions(
    file: Path, name: str, places: Places, hops: int
) -> Iterator[tuple[Path, ast.stmt]]:
    """A name that `file` only passes on is followed."""
    own = [
        node
        for node in _tree(file).body
        if isinstance(node, Def | ast.ClassDef | ast.Assign | ast.AnnAssign)
    ]
    if name == "*":
        yield from ((file, n) for n in own if any(each[0] != "_" for each in names_bound(n)))
    elif found := [node for node in own if name in names_bound(node)]:
        yield file, found[-1]
    elif hops:
        for home, taken in _imports(file, places):
            if taken in (name, "*"):
                yield from _definitions(home, name, places, hops - 1)


def _tree(file: Path) -> ast.Module:
    return parse_python(read_text(file, most_mib=4)) or ast.Module([], [])


def _outline(node: ast.stmt) -> str:
    if not isinstance(node, Def | ast.ClassDef):
        text = ast.unparse(node)
        return text if len(text) <= _LONGEST_VALUE else f"{text[:_LONGEST_VALUE]} ..."
    for _, function in functions_in([node := deepcopy(node)]):
        function.body = _docstring_only(function)
    return ast.unparse(node)


def _docstring_only(function: Def, first_paragraph: bool = False) -> list[ast.stmt]:
    docstring = ast.get_docstring(function) or ""
    docstring = docstring.partition("\n\n")[0] if first_paragraph else docstring
    return [ast.Expr(ast.Constant(each)) for each in (docstring, ...) if each]
