"""Replies that hold a program, among prose, examples and fragments."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence

from engrain.llm.replies.forms import Form, MalformedReplyError
from engrain.support.python import parse_python

_OPENING = re.compile(r"[^`~]*+(`{3,}+|~{3,}+)[ \t]*+([\w+#]*+)[^`]*+")
_PYTHON_TAGS = ("python", "py", "python3", "py3")
_PYTHON_WORD = re.compile(r"^[ \t]*+(def|import|for|print|return)\b", re.MULTILINE)
_STATEMENT_END = re.compile(r"[;{][ \t]*+$|^[ \t]*+#include\b", re.MULTILINE)
_BARE_CPP = re.compile(r"\s*+(#\s*+(include|pragma|define)|using|int|/[/*]).*\}\s*+", re.DOTALL)


def code_form(
    hallmark: str = "", tags: Sequence[str] = _PYTHON_TAGS, most_lines: int = 0
) -> Form[str]:
    """A program in Python or C++, whichever `tags` names: its fence tags, the usual one first.

    `hallmark` is a pattern for what tells a program from a fragment, such as reading input.
    `most_lines` goes into the grammar alone, where it stops a small model that repeats itself.
    """
    is_python = tags[0] in _PYTHON_TAGS

    def promise(block: str) -> tuple[bool, bool]:
        is_code = (
            (_PYTHON_WORD.search(block) or _acts(block))
            if is_python
            else _STATEMENT_END.search(block)
        )
        return bool(re.search(hallmark, block)), bool(is_code)

    def parse(text: str, cut_off: bool) -> str:
        fenced = list(_fenced_blocks(text))
        blocks = [
            body
            for tag, body, closed in fenced
            if (closed or not cut_off) and (tag.lower() in tags if tag else any(promise(body)))
        ]
        if not fenced and not cut_off and (_acts(text) if is_python else _BARE_CPP.fullmatch(text)):
            blocks = [text]
        if not any(block.strip() for block in blocks):
            raise MalformedReplyError("it held no program")
        best = max(map(promise, blocks))
        blocks = [block for block in blocks if promise(block) == best]
        # Of two whole programs, the earlier is a draft or the quoted mistake.
        longest = max(map(len, blocks))
        program = [block for block in blocks if len(block) >= longest / 2][-1]
        return program.strip("\n").rstrip() + "\n"

    body = rf'([^`\n]* "\n"){{1,{most_lines}}}' if most_lines else '([^`] | "`" [^`])+'
    grammar = rf'root ::= "```{tags[0]}\n" {body} "```"'
    return Form(parse, grammar, f"Send the whole program in one ```{tags[0]} block.")


def _fenced_blocks(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each block's language tag, its body, and whether it was closed."""
    lines = iter(text.split("\n"))
    for line in lines:
        if not (opening := _OPENING.fullmatch(line)):
            continue
        (mark, tag), body, closed = opening.groups(), [], False
        for inner in lines:
            if closed := inner.rstrip().endswith(mark):
                body.append(inner.rstrip().rstrip(mark[0]))
                break
            body.append(inner)
        yield tag, textwrap.dedent("\n".join(body)), closed


def _acts(code: str) -> bool:
    """Whether `code` is Python that does something, as a sample output such as `42` is not."""
    nodes = ast.walk(parse_python(code) or ast.Pass())
    return any(isinstance(node, ast.Call | ast.FunctionDef | ast.ClassDef) for node in nodes)
