"""A class as LeetCode takes it, which tests call as if it were a function of plain values."""

import ast
import builtins
import re
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib import import_module
from typing import Literal

from engrain.judge.definitions import Def, first_line, functions_of, names_used
from engrain.judge.inside import leetcode
from engrain.judge.inside.caller import canonical
from engrain.judge.interfaces import Function
from engrain.judge.problem import CodeTest
from engrain.sandbox import Language
from engrain.support.python import parse_python

DESIGN_FUNCTION = "make_calls"
"""What the tests of a design problem call, with the names of calls and their arguments."""

_NODES = ("ListNode", "TreeNode")
_IMPORTED = (
    *("collections", "typing", "math", "heapq", "bisect", "itertools", "functools", "operator"),
    *("string", "re", "copy", "random", "statistics", "datetime", "io", "sys", "json"),
    "sortedcontainers",
)
"""LeetCode imports each of these, and all that is in it. The first that has a name gives it."""


@dataclass(frozen=True)
class LeetCodeClass(Function):
    """`stub` is the starter code. Without any, the answer's own method is called."""

    class_name: str = "Solution"
    """Empty for a plain function."""
    parameters: tuple[str, ...] = ()
    """As the examples name them."""
    node: str = ""
    """What a `head` or a `root` is, where no annotation says."""
    order: Literal["exact", "any", "any, within too", "only within"] = "exact"
    shown_as: Literal["value", "node's value", "length and prefix"] = "value"

    @property
    def goal(self) -> str:
        if not self.class_name:
            return super().goal
        given = ", which defines `ListNode` and `TreeNode`" * bool(self.node)
        return f"the class `{self.class_name}` for LeetCode{given},"

    def hallmark(self, language: Language) -> str:
        return rf"\bclass {self.class_name}\b" if self.class_name else super().hallmark(language)

    def complete(self, code: str) -> str:
        return with_implied_imports(code)

    def from_reply(self, code: str) -> str:
        """LeetCode cannot read back nodes of a class that the answer has defined again."""
        lines = code.split("\n")
        for node in reversed(tree.body if (tree := parse_python(code)) else []):
            if getattr(node, "name", "") in _NODES or _is_a_trial(node, self.class_name):
                del lines[first_line(node) - 1 : node.end_lineno]
        return self.complete("\n".join(lines).strip("\n") + "\n")

    def test(self, arguments: list[object], answer: object) -> CodeTest:
        call = f"{self.name}({', '.join(map(repr, arguments))})"
        return CodeTest(
            call, canonical(leetcode.in_order(leetcode.as_plain(answer), self.order)), by_value=True
        )

    @property
    def annotations(self) -> tuple[list[str], str]:
        """The starter code's: those of the tested method's parameters, and of its result."""
        if not (method := self._methods(self.stub).get(self.name)):
            return [], ""
        parameters = [ast.unparse(each.annotation or ast.Name("")) for each in _arguments(method)]
        return parameters, ast.unparse(method.returns or ast.Name(""))

    @lru_cache(maxsize=64)  # noqa: B019
    def instructions(self, code: str) -> str:
        """What `inside.leetcode` needs to call `code`."""
        starter, own = self._methods(self.stub), self._methods(code)
        methods = own | {name: each for name, each in starter.items() if _is_annotated(each)}
        called = self.name if self.stub else max(own, key=lambda n: self._fit(n, own), default="")
        returns = ast.unparse(methods[called].returns or ast.Pass()) if called in methods else ""
        gives_a_value = called not in own or any(map(_gives_a_value, own[called].body))
        return repr(
            {
                "owner": self.class_name,
                "method": None if self.name == DESIGN_FUNCTION else called,
                "types": {name: self._types(each) for name, each in methods.items()},
                "in_place": bool(self.class_name)
                and (returns == "None" or (returns == "pass" and not gives_a_value)),
                "gives_nodes": "Node" in returns or (returns == "pass" and bool(self.node)),
                "order": self.order,
                "shown_as": self.shown_as,
            }
        )

    def _methods(self, code: str) -> dict[str, Def]:
        found = functions_of(code).items()
        return {
            f.name: _typed(f) for name, f in found if name.rpartition(".")[0] == self.class_name
        }

    def _fit(self, name: str, methods: dict[str, Def]) -> tuple[bool, ...]:
        """How likely a method is to be the one that the examples are for."""
        taken = tuple(each.arg for each in _arguments(methods[name]))
        others = (node for key, each in methods.items() if key != name for node in ast.walk(each))
        is_helper = name[0] == "_" or any(getattr(node, "attr", "") == name for node in others)
        return len(taken) == len(self.parameters), not is_helper, taken == self.parameters

    def _types(self, method: Def) -> list[str]:
        def guessed(name: str) -> str:
            is_node = name.startswith(("head", "root", "list", "l1", "l2")) or name in ("p", "q")
            return (f"List[{self.node}]" if name == "lists" else self.node) if is_node else ""

        return [
            ast.unparse(each.annotation) if each.annotation else guessed(each.arg)
            for each in _arguments(method)
        ]


def with_implied_imports(code: str) -> str:
    """`code` with those of LeetCode's imports that it takes for granted."""
    if not (tree := parse_python(code)):
        return code
    homes: dict[str, list[str]] = {}
    for name in sorted(_free_names(tree)):
        homes.setdefault(_home_of(name), []).append(name)
    imports = [f"import {name}\n" for name in homes if name in homes[name]]
    for home, names in sorted(homes.items()):
        if home and (names := [name for name in names if name != home]):
            imports.append(f"from {home} import {', '.join(names)}\n")
    if not imports:
        return code
    futures = [n.end_lineno or 0 for n in tree.body if getattr(n, "module", "") == "__future__"]
    lines, top = code.split("\n"), max(futures, default=0)
    return "\n".join([*lines[:top], "".join(imports), *lines[top:]])


def _free_names(tree: ast.Module) -> set[str]:
    """Those that are read as globals, and that the module does not bind."""
    import symtable

    try:
        scopes = [module := symtable.symtable(ast.unparse(tree), "solution", "exec")]
    except (SyntaxError, RecursionError, ValueError):
        return set()
    bound = {s.get_name() for s in module.get_symbols() if s.is_assigned() or s.is_imported()}
    read: set[str] = set()
    for scope in scopes:
        scopes += scope.get_children()
        read |= {s.get_name() for s in scope.get_symbols() if s.is_global() and s.is_referenced()}
    return read - bound - vars(builtins).keys()


@cache
def _home_of(name: str) -> str:
    if name in _IMPORTED:
        return name
    for home in _IMPORTED:
        module = import_module(home)
        if name[0] != "_" and name in getattr(module, "__all__", vars(module)):
            return home
    return ""


def _typed(method: Def) -> Def:
    """The starter code for Python 2 has its types in the docstring."""
    stated = dict(re.findall(r":r?type ?(\w*): *(\S+)", ast.get_docstring(method) or ""))
    for each in _arguments(method):
        each.annotation = ast.Name(stated[each.arg]) if each.arg in stated else each.annotation
    method.returns = (
        ast.Name(stated[""].replace("void", "None")) if "" in stated else method.returns
    )
    return method


def _arguments(method: Def) -> list[ast.arg]:
    return [each for each in (*method.args.posonlyargs, *method.args.args) if each.arg != "self"]


def _is_annotated(method: Def) -> bool:
    return bool(method.returns or any(each.annotation for each in method.args.args))


def _gives_a_value(node: ast.AST) -> bool:
    if isinstance(node, ast.Return):
        return node.value is not None
    return not isinstance(node, Def) and any(map(_gives_a_value, ast.iter_child_nodes(node)))


def _is_a_trial(node: ast.stmt, class_name: str) -> bool:
    used = set() if isinstance(node, Def | ast.ClassDef) else names_used(node)
    return isinstance(node, ast.Assert) or bool(used & {"__name__", "print", class_name})
