"""Whether an output is the expected one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal
from itertools import pairwise
from typing import Literal, Self

_INTEGER = re.compile(r"[+-]?[0-9]+")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:[eE][+-]?[0-9]{1,6})?")
_VALUE_TOKEN = re.compile(r"""'(?:\\.|[^'\\])*+'|"(?:\\.|[^"\\])*+"|[\w.+-]+|\S""")
_TRUTH = {"True": "1", "False": "0"}
_ARITHMETIC = Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN)


@dataclass(frozen=True)
class Comparison:
    """Outputs are compared token by token: integers exactly, decimals within a tolerance."""

    absolute_tolerance: float = 1e-6
    relative_tolerance: float = 1e-6
    real_answers: bool = False
    """Whether answers are real numbers, so that `2.0000001` may stand for an expected `2`."""
    case: Literal["exact", "exact but for yes and no", "ignored"] = "exact but for yes and no"
    exact_spacing: bool = False
    numbers: Literal["integers exactly", "as text", "all within tolerance"] = "integers exactly"

    @classmethod
    def of_flags(cls, flags: Sequence[str]) -> Self:
        """The default validator of the Kattis format. A malformed tolerance is a `ValueError`."""
        pairs = pairwise([*flags, ""])
        given = {flag: _tolerance(value) for flag, value in pairs if flag.endswith("_tolerance")}
        both = given.get("float_tolerance", 0.0)
        return cls(
            given.get("float_absolute_tolerance", both),
            given.get("float_relative_tolerance", both),
            case="exact" if "case_sensitive" in flags else "ignored",
            exact_spacing="space_change_sensitive" in flags,
            numbers="all within tolerance" if given else "as text",
        )

    def difference(self, output: str, expected: str) -> str | None:
        """Where `output` first goes wrong, in words, or `None` if it does not."""
        got, wanted = self._tokens(output), self._tokens(expected)
        if got == wanted:
            return None
        for position, (token, answer) in enumerate(zip(got, wanted, strict=False), 1):
            if token != answer and not self._matches(token, answer):
                return f"token {position} is {token[:60]!r}, not {answer[:60]!r}"
        if len(got) != len(wanted):
            return f"the number of tokens is {len(got)}, not {len(wanted)}"
        return None

    def same_value(self, output: str, expected: str) -> bool:
        """Whether two Python values, as text, are equal but for the tolerance on their floats."""
        got, wanted = (
            [_TRUTH.get(token, token) for token in _VALUE_TOKEN.findall(text)]
            for text in (output, expected)
        )
        rules = replace(self, real_answers=True, case="exact")
        return len(got) == len(wanted) and all(
            token == answer or rules._matches(token, answer)
            for token, answer in zip(got, wanted, strict=True)
        )

    def _tokens(self, text: str) -> list[str]:
        if self.exact_spacing:
            return re.split(r"(\s+)", text, flags=re.ASCII)
        return re.findall(r"\S+", text, re.ASCII) if self._is_bytewise(text) else text.split()

    def _is_bytewise(self, text: str) -> bool:
        """The Kattis validator knows only ASCII's spaces and letters."""
        return self.numbers != "integers exactly" and not text.isascii()

    def _matches(self, token: str, answer: str) -> bool:
        if self.numbers != "as text" and _NUMBER.fullmatch(answer) and _NUMBER.fullmatch(token):
            is_exact = self.numbers == "integers exactly" and _INTEGER.fullmatch(answer)
            if is_exact and (_INTEGER.fullmatch(token) or not self.real_answers):
                return False
            # Decimal, since in floats 0.100001 - 0.1 is more than 1e-6.
            error = _ARITHMETIC.subtract(Decimal(token), Decimal(answer)).copy_abs()
            relative = _ARITHMETIC.multiply(Decimal(answer), Decimal(str(self.relative_tolerance)))
            return error <= max(Decimal(str(self.absolute_tolerance)), relative.copy_abs())
        if self._is_bytewise(answer):
            return self.case == "ignored" and token.encode().lower() == answer.encode().lower()
        folded = answer.lower()
        lenient = self.case == "ignored" or (self.case != "exact" and folded in ("yes", "no"))
        return lenient and token.lower() == folded


def _tolerance(text: str) -> float:
    if not _NUMBER.fullmatch(text) or not 0 <= float(text) < 1e100:
        raise ValueError(f"{text!r} is not a tolerance")
    return float(text)
