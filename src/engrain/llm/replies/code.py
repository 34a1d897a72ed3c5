"""Replies that hold a program, among prose, examples and fragments."""

import ast
import re
from collections.abc import Sequence

from engrain.llm.replies.assembly import Assembler
from engrain.llm.replies.blocks import Block, fenced_blocks
from engrain.llm.replies.forms import Form, MalformedReplyError
from engrain.llm.replies.grammar import prose
from engrain.support.python import parse_python

_REACH = 16
"""How many blocks on either side of the likeliest are read with it, which keeps time linear."""
_PYTHON_TAGS = ("python", "py", "python3", "py3")
_PYTHON_WORD = re.compile(r"^[ \t]*+(def|import|for|print|return)\b", re.MULTILINE)
_STATEMENT_END = re.compile(r"[;{][ \t]*+$|^[ \t]*+#include\b", re.MULTILINE)
_BARE_CPP = re.compile(
    r"\s*+(#\s*+(include|pragma|define)|using|int|import|public|/[/*]).*\}\s*+", re.DOTALL
)


def code_form(
    hallmark: str = "",
    tags: Sequence[str] = _PYTHON_TAGS,
    most_lines: int = 0,
    prose_lines: int = 0,
) -> Form[str]:
    """A program in Python or C++, whichever `tags` names: its fence tags, the usual one first.

    `hallmark` is a pattern for what tells a program from a fragment, such as reading input.
    `most_lines` goes into the grammar alone, where it stops a small model that repeats itself.
    So does `prose_lines`, which makes it think aloud first, in up to so many.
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
        fenced = list(fenced_blocks(text))
        blocks = [
            block
            for block in fenced
            if (block.closed or not cut_off)
            and block.body.strip()
            and (block.tag in tags if block.tag else any(promise(block.body)))
        ]
        if not fenced and not cut_off and (_acts(text) if is_python else _BARE_CPP.fullmatch(text)):
            blocks = [Block(text)]
        if not blocks:
            raise MalformedReplyError("it held no program")
        ranks = [(promise(block.body), block.standing) for block in blocks]
        best = max(ranks)
        sizes = {at: len(blocks[at].body) for at, rank in enumerate(ranks) if rank == best}
        longest = max(sizes.values())
        likeliest = max(at for at, size in sizes.items() if size >= longest / 2)
        near = blocks[max(0, likeliest - _REACH) : likeliest + _REACH + 1]
        program = Assembler(hallmark, is_python).assemble(near) or blocks[likeliest].body
        return program.strip("\n").rstrip() + "\n"

    body = rf'([^`\n]* "\n"){{1,{most_lines}}}' if most_lines else '([^`] | "`" [^`])+'
    grammar = rf'root ::= {prose(prose_lines)}"```{tags[0]}\n" {body} "```"'
    return Form(parse, grammar, f"Send the whole program in one ```{tags[0]} block.")


def _acts(code: str) -> bool:
    """Whether `code` is Python that does something, as a sample output such as `42` is not."""
    nodes = ast.walk(parse_python(code) or ast.Pass())
    return any(isinstance(node, ast.Call | ast.FunctionDef | ast.ClassDef) for node in nodes)
