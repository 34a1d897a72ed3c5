"""Text from a file's bytes (UTF-8 if they are that, else what chardet finds), and into Markdown."""

import re

from engrain.support.errors import UserError
from engrain.support.output.notices import notice

_SAMPLE_BYTES = 100_000


def decode(data: bytes, source: str) -> str:
    """`data` as text, without a byte-order mark. `source` names it in messages."""
    return data.decode(find_encoding(data, source), errors="replace")


def find_encoding(data: bytes, source: str) -> str:
    """The name of the codec for `data`, for those who decode it bit by bit."""
    try:
        if not data.isascii():
            data.decode()
    except UnicodeDecodeError as problem:
        return _other_encoding(data, source, problem.start)
    return "utf-8-sig"


def _other_encoding(data: bytes, source: str, first_bad_byte: int) -> str:
    import chardet

    sample = data[max(0, first_bad_byte - _SAMPLE_BYTES) : first_bad_byte + _SAMPLE_BYTES]
    as_utf8 = sample.decode(errors="replace")
    if sum(not character.isascii() for character in as_utf8) > 4 * as_utf8.count("\ufffd"):
        line = data.count(b"\n", 0, first_bad_byte) + 1
        raise UserError(f"{source}, line {line}: this is not UTF-8, as the rest is; retype it.")
    if b"\0" not in sample:  # Plain ASCII lines would drown out the few that tell.
        sample = b"\n".join(line for line in sample.split(b"\n") if not line.isascii())
    encoding = chardet.detect(sample)["encoding"]
    if encoding is None:
        raise UserError(f"{source} is not a text file; check the path, or save it as UTF-8 text.")
    if not encoding.lower().startswith("utf"):
        notice(f"{source} is not UTF-8; reading it as {encoding}.")
    return encoding


def code_block(text: str, language: str = "") -> str:
    """`text` in a Markdown block that nothing in it can close."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text.rstrip()}\n{fence}"
