"""Runs a function's test in one sandboxed process and the solution in another.

So the solution never holds an expected value, cannot forge the verdict by exiting, and cannot pass
with an object that claims to equal everything. Plain data crosses by value. Any other object
stays where it is, and the other side works it through an `ObjectProxy`.

This file's text is the program of both processes, and standard input holds the call that each
makes. Every test pays for the imports here.
"""

import builtins
import io
import operator
import os
import sys
from _pickle import Pickler, Unpickler
from collections import deque
from collections.abc import Mapping, Set
from functools import cache, partial
from typing import Any

from engrain.judge.inside.loading import import_solution, trace

WRONG, RAISED = 3, 4

_PLAIN = {type(None), bool, int, float, str, bytes, bytearray, tuple, list, dict, set, frozenset}
_VALUE_TYPES = {
    "builtins": ("complex", "range", "slice"),
    "datetime": ("date", "datetime", "time", "timedelta", "timezone"),
    "decimal": ("Decimal",),
    "fractions": ("Fraction",),
}
_ARITHMETIC = "add sub mul matmul truediv floordiv mod pow lshift rshift and or xor"
_OPERATORS = "lt le gt ge neg pos abs invert index getitem setitem delitem contains"
_CONVERSIONS = "bool int float str repr format hash len iter next reversed round"


class ObjectProxy:
    """An object in the other process."""

    def __init__(self, peer: "Peer", key: int) -> None:
        vars(self).update(_peer=peer, _key=key)

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        return self._peer.call(self, arguments, keywords)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name not in ("__name__", "__doc__"):
            raise AttributeError(name)
        return self._peer.ask("getattr", self, name)

    def __setattr__(self, name: str, value: Any) -> None:
        self._peer.ask("setattr", self, name, value)

    def __enter__(self) -> Any:
        return self._peer.ask("getattr", self, "__enter__")()

    def __exit__(self, kind: Any, error: Any, _trace: Any) -> Any:
        return self._peer.ask("getattr", self, "__exit__")(kind, error, None)

    def __instancecheck__(self, instance: Any) -> Any:
        return self._peer.ask("isinstance", instance, self)

    def __eq__(self, other: object) -> Any:
        if isinstance(other, ObjectProxy):
            return self._peer.ask("__eq__", self, other)
        plain = self._peer.ask("plain", self)
        return not isinstance(plain, ObjectProxy) and plain == other


def _forward(name: str, operation: str, reflected: bool = False) -> None:
    def method(self: ObjectProxy, *others: Any) -> Any:
        return self._peer.ask(operation, *((*others, self) if reflected else (self, *others)))

    setattr(ObjectProxy, f"__{name}__", method)


def _plain(value: Any) -> Any:
    """The builtin that a `Counter`, a named tuple or the like is equal to."""
    kinds: dict[Any, Any] = {int: int, float: float, str: str.__str__, tuple: tuple, list: list}
    for kind, convert in (kinds | {Mapping: dict, Set: set}).items():
        if isinstance(value, kind):
            return convert(value)
    return value


def _call(function: Any, arguments: Any, keywords: Any, mutable: Any) -> Any:
    """The mutable parts of the arguments go back too, since the function may have changed them."""
    return function(*arguments, **keywords), mutable


@cache
def _error_type(name: str, base: str) -> type[Exception]:
    """A stand-in for the solution's exception class, never one that could end the test well."""
    parent = getattr(builtins, base, None)
    if not (isinstance(parent, type) and issubclass(parent, Exception)):
        parent = Exception
    return parent if name == parent.__name__ else type(name, (parent,), {})


class Peer:
    """One end of the conversation. `trusting` is for the solution's end only."""

    def __init__(self, operations: dict[str, Any], trusting: bool) -> None:
        self._operations, self._trusting = operations, trusting
        self._channel = io.BufferedRWPair(io.FileIO(3, "r"), io.FileIO(3, "w", closefd=False))
        self._lent: dict[int, Any] = {}
        self._borrowed: dict[int, ObjectProxy] = {}
        self.last_result: Any = self  # Until there is one.
        self.last_trace = ""

    def call(
        self, function: ObjectProxy, arguments: tuple[Any, ...], keywords: dict[str, Any]
    ) -> Any:
        mutable = _mutable_parts([*arguments, *keywords.values()])
        result, afterwards = self.ask("call", function, arguments, keywords, mutable)
        originals = {id(theirs): mine for mine, theirs in zip(mutable, afterwards, strict=True)}
        for theirs in afterwards:
            _overwrite(originals[id(theirs)], theirs, originals)
        self.last_result = originals.get(id(result), result)
        return self.last_result

    def ask(self, operation: str, *operands: Any) -> Any:
        self._send(operation, operands)
        return self.serve()

    def serve(self) -> Any:
        """Do what the other end asks, until it answers or raises."""
        while True:
            operation, operands = self._receive()
            if operation == "return":
                value, printed = operands
                sys.stdout.write(printed)
                return value
            if operation == "raise":
                kind, message, printed, self.last_trace = operands
                sys.stdout.write(printed)
                raise kind(*message)
            self._perform(operation, operands)

    def _perform(self, operation: str, operands: tuple[Any, ...]) -> None:
        outer, sys.stdout = sys.stdout, (printed := io.StringIO())
        try:
            self._send("return", (self._operations[operation](*operands), printed.getvalue()))
        except Exception as error:
            simple = all(type(part) in (str, int) for part in error.args)
            message = error.args if simple else (str(error),)
            where = "" if isinstance(error, StopIteration) else trace(error)
            self._send("raise", (type(error), message, printed.getvalue(), where))
        finally:
            sys.stdout = outer

    def _send(self, operation: str, operands: tuple[Any, ...]) -> None:
        peer, buffer = self, io.BytesIO()

        class Writer(Pickler):
            def persistent_id(self, value: Any) -> Any:
                return None if type(value) in _PLAIN else peer._describe(value)

        Writer(buffer, 5).dump((operation, operands))
        try:
            self._channel.write(buffer.tell().to_bytes(8) + buffer.getvalue())
            self._channel.flush()
        except ConnectionError:
            self._hang_up()

    def _receive(self) -> Any:
        peer = self

        class Reader(Unpickler):
            def persistent_load(self, description: Any) -> Any:
                return peer._rebuild(*description)

            def find_class(self, module: str, name: str) -> Any:
                if not peer._trusting:
                    raise TypeError(f"the solution sent {module}.{name}")
                return super().find_class(module, name)

        try:
            size = int.from_bytes(self._channel.read(8))
        except ConnectionError:
            size = 0
        if not size:
            self._hang_up()
        return Reader(io.BytesIO(self._channel.read(size))).load()

    def _hang_up(self) -> None:
        """The other process has ended. No `except` in a test may take that for an answer."""
        os.write(2, b"" if self._trusting else b"The solution exited during the test.")
        os._exit(0 if self._trusting else 1)

    def _describe(self, value: Any) -> Any:
        kind = type(value)
        if kind is ObjectProxy:
            return "yours", value._key
        if kind.__name__ in _VALUE_TYPES.get(kind.__module__, ()):
            arguments = (value.real, value.imag) if kind is complex else value.__reduce__()[1]
            return "value", kind.__module__, kind.__name__, arguments
        if isinstance(value, os.PathLike):
            return "path", os.fspath(value)
        if kind is deque:
            return "deque", list(value), value.maxlen
        if kind.__module__ == "numpy" and hasattr(value, "tolist"):
            return "array" if value.ndim else "same", value.tolist()
        if isinstance(value, type) and issubclass(value, BaseException):
            base = next(each for each in value.__mro__ if each.__module__ == "builtins")
            return "error", value.__name__, base.__name__
        home = getattr(value, "__module__", None) or kind.__module__
        if not self._trusting and home != "test" and kind.__name__ != "generator":
            return None  # The solution may unpickle whatever the standard library can.
        self._lent[id(value)] = value
        return "coroutine" if kind.__name__ == "coroutine" else "mine", id(value)

    def _rebuild(self, kind: str, *parts: Any) -> Any:
        match kind, parts:
            case "yours", (key,):
                return self._lent[key]
            case "mine", (key,):
                return self._borrowed.setdefault(key, ObjectProxy(self, key))
            case "value", (module, name, arguments) if name in _VALUE_TYPES[module]:
                return getattr(__import__(module), name)(*arguments)
            case "coroutine", (key,):
                return self._await(ObjectProxy(self, key))
            case "path", (text,):
                return __import__("pathlib").Path(text)
            case "deque", _:
                return deque(*parts)
            case "array", (items,):
                return __import__("numpy").array(items)
            case "error", (name, base):
                return _error_type(name, base)
        return parts[0]

    async def _await(self, coroutine: ObjectProxy) -> Any:
        return self.ask("run", coroutine)


def _mutable_parts(values: list[Any]) -> list[Any]:
    found: dict[int, Any] = {}
    while values:
        value = values.pop()
        if isinstance(value, list | dict | set | bytearray | deque) and id(value) not in found:
            found[id(value)] = value
            values.extend(value.values() if isinstance(value, dict) else value)
    return list(found.values())


def _overwrite(mine: Any, theirs: Any, originals: dict[int, Any]) -> None:
    theirs = theirs._peer.ask("plain", theirs) if isinstance(theirs, ObjectProxy) else theirs
    mine.clear()
    if isinstance(mine, dict):
        mine.update({key: originals.get(id(value), value) for key, value in theirs.items()})
    else:
        fill = mine.update if isinstance(mine, set) else mine.extend
        fill(originals.get(id(item), item) for item in theirs)


def _run_coroutine(coroutine: Any) -> Any:
    return __import__("asyncio").run(coroutine)


def serve_solution(code: str) -> None:
    """Import the solution as a module, and do as the test asks."""
    module = import_solution(code)
    ours = {"call": _call, "plain": _plain, "run": _run_coroutine, "find": partial(getattr, module)}
    Peer(vars(builtins) | vars(operator) | ours, trusting=True).serve()


def run_test(name: str, setup: list[str], code: str, interactive: bool) -> None:
    """Run a test, whose unknown names are the solution's. Exit statuses are as above."""
    peer = Peer({"call": _call, "iter": iter, "next": next}, trusting=False)

    class Names(dict[str, Any]):
        def __missing__(self, key: str) -> Any:
            if key != name and hasattr(builtins, key):
                return getattr(builtins, key)
            try:
                return peer.ask("find", key)
            except AttributeError:
                peer.last_trace = ""
                raise NameError(f"name {key!r} is not defined") from None

    def is_instance(value: Any, kinds: Any) -> Any:
        remote = isinstance(value, ObjectProxy)
        return peer.ask("isinstance", value, kinds) if remote else isinstance(value, kinds)

    names = Names(__name__="test", isinstance=is_instance)
    try:
        names[name]
        sys.stdout = io.StringIO()
        for statement in setup:
            try:
                exec(statement, names)
            except Exception:  # An earlier example has a test of its own.
                peer.last_trace = ""
        sys.stdout = sys.__stdout__
        exec(compile(code, "<test>", "single" if interactive else "exec"), names)
    except Exception as error:
        _fail(error, peer)


def _fail(error: Exception, peer: Peer) -> None:
    raised = f"{type(error).__name__}: {error}".removesuffix(": ")
    print(f"\n{raised}")  # A doctest may expect it.
    if isinstance(error, AssertionError) and not peer.last_trace:
        returned = f"The last call returned {peer.last_result!r:.500}."
        print(returned if peer.last_result is not peer else "", *error.args, file=sys.stderr)
        sys.exit(WRONG)
    print(peer.last_trace or raised, file=sys.stderr)
    sys.exit(RAISED)


if __name__ == "__main__":
    for each in f"{_OPERATORS} {_ARITHMETIC}".split():
        _forward(each, f"__{each}__")
    for each in _ARITHMETIC.split():
        _forward(f"r{each}", f"__{each}__", reflected=True)
    for each in _CONVERSIONS.split():
        _forward(each, each)
    eval(sys.stdin.read())
