"""Thinking under a grammar.

llama.cpp holds a reply to the grammar from its first token. A model that was to think then cannot,
and where its chat template has opened the thoughts, the whole answer is taken for them. So the
grammar is widened to take in the thoughts, and the reply is parted from them here.
"""

import re
from dataclasses import dataclass

THOUGHT_TOKENS = {"medium": 1024, "high": 4096}
"""The most that each effort may think. At the others, thinking is off."""

_OPEN, _CLOSE = "<think>", "</think>"
_TIME_IS_UP = "\n\nI have no time to think further, so I will give my answer now.\n"
_NOT_THE_CLOSE = " | ".join(
    f'"{_CLOSE[:i]}" [^{letter}]' if i else f"[^{letter}]" for i, letter in enumerate(_CLOSE)
)


@dataclass(frozen=True)
class Thinking:
    """How one request thinks."""

    most_tokens: int
    """With 0, it is off."""
    prompt: str
    """As the chat template wrote it."""
    grammar: str | None

    def fields(self) -> dict[str, object]:
        """What to ask of the server. At the limit it closes the thoughts, and the answer follows."""
        fields: dict[str, object] = {"grammar": self.grammar} if self.grammar else {}
        if self.grammar and (self.most_tokens or self._opened):
            fields = {"grammar": self._widened(self.grammar), "reasoning_format": "none"}
        if self.most_tokens:
            fields |= {
                "thinking_budget_tokens": self.most_tokens,
                "reasoning_budget_message": _TIME_IS_UP,
            }
        elif self._opened and not self.grammar:
            fields["thinking_budget_tokens"] = 0
        return fields

    def answer(self, text: str) -> str:
        """`text` without its thoughts, which is nothing if it was cut off among them."""
        if text.lstrip().startswith(_OPEN) or (self._opened and self.grammar):
            return text.partition(_CLOSE)[2].lstrip("\n")
        return text

    @property
    def _opened(self) -> bool:
        return self.prompt.rstrip().endswith(_OPEN)

    def _widened(self, grammar: str) -> str:
        thoughts = f"({_NOT_THE_CLOSE})* " * bool(self.most_tokens) + rf'"{_CLOSE}" "\n"{{0,2}}'
        if not self._opened:  # A model that cannot think goes straight to the answer.
            thoughts = f'("{_OPEN}" {thoughts})?'
        answer = re.sub(r"(?m)^\s*root(?=\s*::=)", "after-thoughts", grammar)
        return f"root ::= {thoughts} after-thoughts\n{answer}"
