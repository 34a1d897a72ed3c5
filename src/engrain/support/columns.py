"""A column's type, and what one cell means under it. Light enough for a single prediction."""

import json
import math
import re
import unicodedata
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime, time
from typing import Any, Literal, NamedTuple, Self, get_args

from engrain.support.errors import UserError

Kind = Literal["number", "date", "text", "nested"]
DecimalMark = Literal[".", ","]

# What stands for "no value" among numbers or dates. Among texts and labels these are just words.
_MISSING = re.compile(
    r"|[-–—?.]+|#?n[/.]?a\.?|<na>|-?nan|nat|null|none|nil|missing|unknown|\\n"
    r"|#(div/0|value|ref|name|num|null)[!?]",
    re.IGNORECASE,
)
_QUANTITY = re.compile(
    r"(?P<sign>[-+]?)(?P<currency>[A-Z]{0,2}[$€£¥₩₹₽₺₪]|[A-Z]{3} )? ?(?P<inner_sign>-?)"
    r"(?P<digits>[.,]?\d(?:[\d.,'’ ]{0,400}\d)?\.?)(?P<exponent>[eE][-+]?\d+)?(?P<last_sign>-?)"
    r" ?(?P<unit>[%‰$€£¥₩₹₽₺₪]|°?[^\W\d_]{1,8}(?:/[^\W\d_]{1,4})?[23]?|°)?"
)
_DIGITS = {  # Groups are of three digits, or of two and then three as in India.
    mark: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}([{group}'’ ]\d{{3}})+|[1-9]\d?({group}\d\d)+{group}\d{{3}})"
        rf"([{mark}]\d*)?"
    )
    for mark, group in ((".", ","), (",", r"\."))
}
_CLOCK = r"(?:(?:T|,? )\d\d?:\d\d.{0,24})?"
_YEAR_FIRST = re.compile(rf"\d{{4}}([-/.])\d\d?\1\d\d?{_CLOCK}")
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2(?:\d{{4}}|(?<=/)\d\d){_CLOCK}")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_MONTH_NAMED = re.compile(
    rf"(?:[a-z]{{3,9}},? )?(?:\d\d?[ -]{_MONTH}[ -]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}}){_CLOCK}",
    re.IGNORECASE,
)
_SECONDS_A_DAY = 86_400
_BOOLEANS = {
    **dict.fromkeys(("yes", "y", "true", "t", "1"), True),
    **dict.fromkeys(("no", "n", "false", "f", "0"), False),
}


class Quantity(NamedTuple):
    value: float
    unit: str


def as_text(cell: Any) -> str:
    """`cell` as its author typed it, trimmed, in one Unicode form. Empty if it has no value."""
    if isinstance(cell, str):
        text = cell.strip()
        return text if text.isascii() else unicodedata.normalize("NFC", text).replace("\xa0", " ")
    if isinstance(cell, bytes):  # Older Parquet writers do not mark their strings as text.
        return as_text(cell.decode(errors="replace"))
    if hasattr(cell, "tolist"):  # NumPy's values, without importing NumPy.
        return as_text(cell.tolist())
    if isinstance(cell, bool | list | tuple | dict):
        return json.dumps(cell, ensure_ascii=False, default=str)
    if cell is None or cell != cell:
        return ""
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def is_missing(text: str) -> bool:
    """Whether `text`, found among numbers or dates, says that there is no value."""
    return _MISSING.fullmatch(text) is not None


def parse_bool(text: str) -> bool | None:
    """Whether `text` means yes or no, in any letter case. None if it means neither."""
    return _BOOLEANS.get(text.strip().casefold())


def parse_quantity(text: str, decimal_mark: DecimalMark) -> Quantity | None:
    """Read a number as people write them: `1,234.5`, `(3)`, `2-`, `$5`, `12 kg`."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-").replace("–", "-")
    if text.lower().lstrip("+-") in ("inf", "infinity", "∞"):
        return Quantity(math.inf, "")
    in_brackets = text.startswith("(") and text.endswith(")")
    parts = _QUANTITY.fullmatch(text[1:-1] if in_brackets else text)
    if not parts or not _DIGITS[decimal_mark].fullmatch(parts["digits"]):
        return None
    digits = re.sub(rf"[^\d{decimal_mark}]", "", parts["digits"]).replace(",", ".")
    value = float(digits + (parts["exponent"] or ""))
    negative = in_brackets or "-" in parts.group("sign", "inner_sign", "last_sign")
    unit = (parts["currency"] or "").strip() + (parts["unit"] or "")
    return Quantity(-value if negative else value, unit)


def parse_date(text: str, day_first: bool) -> float | None:
    """Days since 1970 began. A time without a zone is taken as UTC, wherever this runs."""
    year_first = _YEAR_FIRST.fullmatch(text)
    if not (year_first or _YEAR_LAST.fullmatch(text) or _MONTH_NAMED.fullmatch(text)):
        return None
    try:
        return _days(datetime.fromisoformat(text))
    except ValueError:
        from dateutil import parser  # Most dates are ISO, and need not pay for this import.
    try:
        return _days(parser.parse(text, dayfirst=day_first and not year_first, tzinfos=_offset))
    except (ValueError, OverflowError):
        return None


def shows_day_first(text: str) -> bool | None:
    """Whether a date like `31/01/2024` has its day first, or None if it does not show."""
    if not (parts := _YEAR_LAST.fullmatch(text)):
        return None
    first, second = int(parts[1]), int(parts[3])
    return first > 12 or parts[2] == "." if max(first, second) > 12 or parts[2] == "." else None


def _offset(_zone_name: str | None, seconds: int | None) -> int:
    return seconds or 0


def _days(moment: date) -> float:
    if not isinstance(moment, datetime):
        moment = datetime.combine(moment, time())
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() / _SECONDS_A_DAY


@dataclass(frozen=True, slots=True)
class Column:
    """How a column was read in training, so that later rows are read the same way."""

    name: str
    kind: Kind
    decimal_mark: DecimalMark = "."
    """Settles what `1,234` and `1.234` mean."""
    unit: str = ""
    """What may stand beside each number, such as `$` or `kg`."""
    day_first: bool | None = None
    """Settles what `01/02/2024` means. None if the training rows did not show."""

    def number(self, cell: Any) -> float:
        """The number in `cell` (for a date, days since 1970), or NaN if it has none."""
        if type(cell) is float and cell - cell == 0 and self.kind == "number":
            return cell
        try:
            return self.parse(cell)
        except ValueError as problem:
            raise UserError(f"Column {self.name!r}: {problem}") from None

    def parse(self, cell: Any) -> float:
        """As `number`, but raises a ValueError for a caller that knows the cell's place."""
        if isinstance(cell, date) and self.kind == "date" and cell == cell:
            return _days(cell)
        if isinstance(cell, bool) and self.kind == "number":
            return float(cell)
        text = as_text(cell)
        if is_missing(text):
            return math.nan
        if self.kind == "date":
            return self._date(text)
        return self._quantity(text, self.decimal_mark if isinstance(cell, str) else ".")

    def _quantity(self, text: str, decimal_mark: DecimalMark) -> float:
        other_mark: DecimalMark = "," if decimal_mark == "." else "."
        quantity = parse_quantity(text, decimal_mark) or parse_quantity(text, other_mark)
        if quantity is None:
            raise ValueError(f"{_quoted(text)} is not a number; correct it or leave it empty.")
        if not math.isfinite(quantity.value):
            raise ValueError(f"{_quoted(text)} is not finite; give a number or leave it empty.")
        if quantity.unit not in ("", self.unit):
            expected = f"in {self.unit!r}" if self.unit else "a plain number"
            raise ValueError(f"{_quoted(text)} should be {expected}, as the training rows are.")
        return quantity.value

    def _date(self, text: str) -> float:
        shown = shows_day_first(text)
        day_first = self.day_first if shown is None else shown
        days = parse_date(text, bool(day_first))
        if days is None:
            raise ValueError(f"{_quoted(text)} is not a date; write it like 2024-01-31.")
        if day_first is None and days != parse_date(text, day_first=True):
            raise ValueError(
                f"{_quoted(text)} may have the day or the month first; write it like 2024-01-31."
            )
        return days

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        try:
            column = cls(**stored)
            if column.kind in get_args(Kind) and column.decimal_mark in get_args(DecimalMark):
                return column
        except TypeError:
            pass
        raise UserError(f"{stored!r} does not describe a column; train the classifier again.")


def _quoted(text: str) -> str:
    return repr(text if len(text) <= 40 else text[:37] + "...")
