"""Calls a class as LeetCode does: on plain values, of which it builds linked lists and trees.

Standard input holds the instructions as a literal, and then the arguments of `print_value`.
"""

import sys
import threading
from collections.abc import Iterator
from functools import partial
from typing import Any

from engrain.judge.inside.caller import print_value

_MOST_NODES = 2_000_000
_DEEPEST = 550_000
_STACK_BYTES = 512 << 20


class ListNode:
    def __init__(self, val: Any = 0, next: Any = None) -> None:
        self.val, self.next = val, next


class TreeNode:
    def __init__(self, val: Any = 0, left: Any = None, right: Any = None) -> None:
        self.val, self.left, self.right = val, left, right


def in_order(value: Any, order: str) -> Any:
    """One spelling for answers that differ only in an order that does not matter."""
    if order == "exact" or not isinstance(value, list):
        return value
    items = [in_order(item, "any" if "within" in order else "exact") for item in value]
    return sorted(items, key=repr) if order.startswith("any") else items


def _linked_list(values: list[Any]) -> ListNode | None:
    head = None
    for value in reversed(values):
        head = ListNode(value, head)
    return head


def _tree(values: list[Any]) -> TreeNode | None:
    """Level by level, where a missing node has no places for children."""
    nodes = [None if value is None else TreeNode(value) for value in values]
    children = iter(nodes[1:])
    for node in filter(None, nodes):
        node.left, node.right = next(children, None), next(children, None)
    return nodes[0] if nodes else None


def _levels(root: Any) -> Iterator[Any]:
    queue = [root]
    for node in queue:
        if len(queue) > 2 * _MOST_NODES:
            raise ValueError("the tree has a cycle")
        yield node
        queue += [node.left, node.right] if node else []


def _built(values: list[Any], types: list[str]) -> list[Any]:
    made: list[Any] = []
    for value, kind in zip(values, [*types, *[""] * len(values)], strict=False):
        build = _tree if "TreeNode" in kind else _linked_list if "ListNode" in kind else None
        if build and isinstance(value, list):
            value = list(map(build, value)) if "list[" in kind.lower() else build(value)
        elif build is _tree and made:  # A node of the first tree, by its value.
            value = next((node for node in _levels(made[0]) if node and node.val == value), None)
        made.append(value)
    return made


def as_plain(value: Any, are_nodes: bool = False) -> Any:
    if value is None:
        return [] if are_nodes else None
    if hasattr(value, "val") and hasattr(value, "left"):
        values = [node and node.val for node in _levels(value)]
        while values and values[-1] is None:
            values.pop()
        return values
    if hasattr(value, "val"):
        values = []
        while value and len(values) <= _MOST_NODES:
            values.append(value.val)
            value = value.next
        if value:
            raise ValueError("the list has a cycle")
        return values
    if isinstance(value, str | bytes | dict) or not hasattr(value, "__iter__"):
        return value
    return [item if type(item) is int else as_plain(item, are_nodes) for item in value]


def _call(how: dict[str, Any], names: dict[str, Any], *values: Any) -> Any:
    types, method = how["types"], how["method"]
    if (wanted := how["owner"] or method) not in names:
        raise NameError(f"`{wanted}` is not defined")
    if method is None:  # A design problem: the names of calls, and the arguments of each.
        (_, first), *calls = zip(*values, strict=True)
        made = names[wanted](*_built(first, types.get("__init__", [])))
        results = (
            getattr(made, name)(*_built(given, types.get(name, []))) for name, given in calls
        )
        return [None, *map(as_plain, results)]
    function = getattr(names[wanted](), method) if how["owner"] else names[wanted]
    result = function(*(arguments := _built(list(values), types.get(method, []))))
    if how["shown_as"] == "length and prefix":
        result = arguments[0][:result]
    elif how["shown_as"] == "node's value":
        return getattr(result, "val", result)
    elif how["in_place"] and arguments:
        return in_order(as_plain(arguments[0], True), how["order"])
    return in_order(as_plain(result, how["gives_nodes"]), how["order"])


def _with_a_deep_stack(work: Any, *arguments: Any) -> Any:
    outcome: list[Any] = []

    def attempt() -> None:
        try:
            outcome.extend([work(*arguments), None])
        except BaseException as error:
            outcome.extend([None, error])

    sys.setrecursionlimit(_DEEPEST)
    threading.stack_size(_STACK_BYTES)
    (thread := threading.Thread(target=attempt)).start()
    thread.join()
    if outcome[1]:
        raise outcome[1]
    return outcome[0]


def _entry(how: dict[str, Any], *values: Any) -> Any:
    return _with_a_deep_stack(_call, how, vars(sys.modules["solution"]), *values)


if __name__ == "__main__":
    instructions, style, expression, code = sys.stdin.buffer.read().decode().split("\0", 3)
    entry = partial(_entry, eval(instructions))
    arguments = expression[expression.index("(") :]
    print_value(
        style,
        f"_entry{arguments}",
        code,
        _entry=entry,
        inf=float("inf"),
        nan=float("nan"),
        ListNode=ListNode,
        TreeNode=TreeNode,
    )
