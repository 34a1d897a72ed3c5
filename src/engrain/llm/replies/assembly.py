"""One program out of a reply's blocks, each read in the light of those before it.

A block is a whole answer, which replaces the one before; or it amends that answer; or it is a part
that a later block may turn out to need.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from engrain.llm.replies.blocks import Block, BlockRole
from engrain.llm.replies.statements import (
    BUILTINS,
    PREAMBLE,
    Statement,
    cpp_statements,
    python_statements,
)

Code = list[Statement]

_WRITES = re.compile(r"\b(f?print(f|ln)?|stdout|f?write|writelines|f?puts|putchar|[cf]out)\b")
_ELIDED = re.compile(
    r"^[ \t]*+(?:(?:#|//) ?)?\.\.\.[ (]*+(?:$|(?:the )?(?:rest|same|as|unchanged)\b)", re.MULTILINE
)
_HEADER = re.compile(r"#include|import \*")
_TAKES_NOTHING = re.compile(r"^def \w++\(\)", re.MULTILINE)


@dataclass(frozen=True)
class Assembler:
    """Reads blocks in one language, for an answer that matches `hallmark`."""

    hallmark: str
    is_python: bool

    def assemble(self, blocks: Sequence[Block]) -> str | None:
        """The last whole answer in `blocks`, or `None` if they make none."""
        answer: Code = []
        parts: list[Code] = []
        text, standing = None, BlockRole.ASIDE
        for block in blocks:
            code = (python_statements if self.is_python else cpp_statements)(block.body)
            if text and _is_excerpt(block, text):
                continue
            if block.standing < standing and not (code and _makes_data(code, answer)):
                continue
            if code is None:
                # A broken last version goes to be repaired; its draft was rejected already.
                is_long = len(block.body) >= len(text or "") / 2
                is_meant = is_long or block.is_whole or "#include" in block.body
                if is_meant and re.search(self.hallmark, block.body):
                    answer, parts, text, standing = [], [], block.body, block.standing
            elif whole := self._whole(block, code, answer, parts):
                answer, parts, standing = whole, [], block.standing
                text = block.body if whole == code else _source(whole)
            elif answer and (amended := self._amended(answer, code, parts)):
                answer, text = amended, _source(amended)
            elif not _writes(code):
                parts.append(code)
        return text

    def _whole(self, block: Block, code: Code, draft: Code, parts: list[Code]) -> Code | None:
        """`code` with what it takes from earlier blocks, if that makes an answer of it."""
        is_module = self._is_module(code)
        if not is_module and not any(each.acts for each in code):
            return None
        if not self.is_python and draft and any("#include" in each.text for each in code):
            draft = []
        sources = [[each] for each in draft if not each.acts or (is_module and _is_setup(each))]
        wanted = {PREAMBLE} if self.is_python and not draft else set()
        if is_module:
            # A function that nothing calls is there for its own sake, as `largest` is.
            earlier = [each for part in parts for each in part] + ([] if block.is_whole else draft)
            wanted |= _functions(earlier) - _needs(earlier)
            return _supplied(code, [*sources, *parts], wanted)
        if not re.search(self.hallmark, _source(_supplied(code, parts, ()))):
            return None
        whole = _supplied(code, [*sources, *parts], wanted)
        leans_on_draft = self.is_python and _missing(whole) & (_names(draft) - BUILTINS)
        return whole if _writes(whole) and not leans_on_draft else None

    def _amended(self, answer: Code, code: Code, parts: list[Code]) -> Code | None:
        """`answer` with the definitions in `code`, if it redefines, lacks or can export them."""
        is_module = self._is_module(answer)
        supplies = bool(_names(code) & _missing(answer) - BUILTINS)
        if any(each.acts for each in code) and not (is_module and (supplies or _functions(code))):
            return None
        code = [each for each in code if not each.acts or _is_setup(each)]
        new = {each.signature: each for each in code if each.signature}
        old = {each.signature for each in answer}
        redefines = bool(old & new.keys())
        if not (redefines or supplies or (is_module and _adds_functions(code, answer))):
            return None
        known = {each.text.strip() for each in answer}
        rest = [each for each in code if not each.signature or each.signature not in old]
        rest = _supplied(rest, parts, _missing(code) - _names(answer))
        rest = [each for each in rest if each.text.strip() not in known]
        if not self.is_python and _names(rest) & _names(answer):
            return None  # C++ allows one definition.
        names = _names(code)
        if redefines:
            at = next(index for index, each in enumerate(answer) if each.signature in new)
        else:
            users = (index for index, each in enumerate(answer) if each.needs & names)
            at = next(users, len(answer)) if supplies else len(answer)
        amended = [new.get(each.signature, each) for each in answer]
        return [*amended[:at], *rest, *amended[at:]]

    def _is_module(self, code: Code) -> bool:
        """Whether `code` holds the definition that was asked for, and so need not run anything."""
        found = re.search(self.hallmark, _source(code))
        return bool(found and found[0].startswith(("def ", "class ")))


def _supplied(code: Code, sources: Sequence[Code], wanted: Iterable[str]) -> Code:
    """`code` after those of `sources` that give it the names it lacks, and the `wanted` ones."""
    givers: dict[str, list[int]] = {}
    own = {name for each in code for name in each.defines}
    for index, source in enumerate(sources):
        for each in source:
            givers.update({name: [index] for name in each.defines})
            # A step such as `a.sort()` belongs with the `a` before it.
            touched = {name for name in each.needs if name in givers} if each.acts else set()
            for name in each.changes | touched:
                givers.setdefault(name, []).append(index)
    missing = _missing(code)
    lacking = missing - BUILTINS
    queue = list((lacking | set(wanted)) - own)
    if (lacking or _is_cpp_main(code)) and not _HEADER.search(_source(code)):
        queue.append(PREAMBLE)
    if lacking & givers.keys():  # It continues them, so their `input` is the one it means.
        queue += missing & BUILTINS
    taken: set[int] = set()
    while queue:
        for index in givers.pop(queue.pop(), []):
            if index not in taken:
                taken.add(index)
                queue += _needs(sources[index]) - own
    redefined = _functions(code)
    given = [each for index in sorted(taken) for each in sources[index]]
    latest = {each.signature: each for each in given}
    return [
        each
        for each in given
        if not each.signature or (latest[each.signature] is each and not each.defines & redefined)
    ] + code


def _is_cpp_main(code: Code) -> bool:
    return any(each.acts and each.signature for each in code)


def _makes_data(code: Code, answer: Code) -> bool:
    """Whether `code` adds an input, for which "to catch slow solutions" is no disclaimer."""
    functions = [each for each in code if each.signature]
    return (
        bool(functions)
        and all(_TAKES_NOTHING.search(each.text) and _is_setup(each) for each in functions)
        and not any(each.acts for each in code)
        and not _functions(code) & _names(answer)
    )


def _is_excerpt(block: Block, answer: str) -> bool:
    """Whether `block` quotes or sketches `answer`, to explain it."""
    if _ELIDED.search(block.body) and not _ELIDED.search(answer):
        return True
    quoted = _lines(block.body) <= _lines(answer)
    return (
        quoted and not (block.is_revision or block.is_whole) and len(block.body) < len(answer) / 2
    )


def _lines(text: str) -> set[str]:
    return {line.strip() for line in text.split("\n")} - {""}


def _is_setup(step: Statement) -> bool:
    """Whether `step` may fill a table, as a demonstration or a test does not."""
    return not (_WRITES.search(step.text) or re.search(r"\b(assert|__main__|input)\b", step.text))


def _adds_functions(code: Code, other: Code) -> bool:
    return any(not name.lower().startswith("test") for name in _functions(code) - _names(other))


def _writes(code: Code) -> bool:
    """Whether running `code` reaches an output."""
    steps = [each for each in code if each.acts]
    reached = _supplied(steps, [[each] for each in code if not each.acts], ())
    return any(_WRITES.search(each.text) for each in reached)


def _functions(code: Code) -> set[str]:
    return {name for each in code if each.signature for name in each.defines}


def _names(code: Code) -> set[str]:
    return {name for each in code for name in each.defines | each.changes} - {PREAMBLE}


def _needs(code: Code) -> set[str]:
    return {name for each in code for name in each.needs}


def _missing(code: Code) -> set[str]:
    return _needs(code) - _names(code)


def _source(code: Code) -> str:
    ordered = sorted(code, key=lambda each: "from __future__" not in each.text)
    gaps = ("\n" if each.signature and each.text[0] != "\n" else "" for each in ordered)
    return "".join(f"{gap}{each.text.rstrip()}\n" for gap, each in zip(gaps, ordered, strict=True))
