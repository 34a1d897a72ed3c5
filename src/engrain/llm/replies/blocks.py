"""A reply's fenced blocks, and what the prose around each says that it is."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass
from enum import IntEnum

_OPENING = re.compile(r"[ \t]*+(`{3,}+|~{3,}+)[ \t]*+([\w+#]*+)[^`]*+")
_OPENING_AFTER_PROSE = re.compile(r"(?<![`~])(`{3,}+|~{3,}+)[ \t]*+([\w+#]*+)\s*+$")
_ARTICLE = re.compile(r"\b(an?|one|the|single|fenced) $")
_COMMENT = re.compile(r"\s*+(?:# |//)(.*)")

_ASIDE = re.compile(
    r"\bfor (your )?(reference|comparison|completeness|testing|verification)\b"
    r"|(?<!memory )\busage\b|\bexample (use|call|run)\b|\b(unit|quick|some|few) tests?\b"
    r"|\b(to|can) (test|verify|cross-check|try|call|use|run) (it|this)\b|^\W*tests?\W*$"
    r"|\b(old|original|previous|buggy) \w+ (was|looked like this)\W*$",
    re.MULTILINE,
)
_ASIDE_AFTERWARDS = re.compile(r"\W*(this|that|the above)\b[^.:\n]*for (reference|comparison)\)?\.")
_SLOW = re.compile(r"\b(slow(er)?|na[iï]ve|brute)\b")
_FINAL = re.compile(r"\b(final|corrected|fixed|revised|updated|optimi[sz]ed|efficient|faster)\b")
_WHOLE = re.compile(r"\b(final|whole|complete|full|start over|from scratch)\b")
_RETRACTION = re.compile(r"\b(wait|oops|actually|a bug|is wrong|mistake|fails|misses)\b")
_TURN = re.compile(r"\b(?:so|but|however|therefore)\b")
_COMPARED = re.compile(
    r"\b(against|than|unlike|avoids?|replaces?|instead of|check|verify|test) (the|an?|my|our) \w+"
    r"|\b(less|not) efficient|\btoo slow"
)


class BlockRole(IntEnum):
    """A block gives way only to one that stands at least as high."""

    ASIDE = 0
    SLOW = 1
    """Above an aside, since a brute force is sometimes what was asked for."""
    ANSWER = 2


@dataclass(frozen=True)
class Block:
    """What stands between two fences."""

    body: str
    tag: str = ""
    closed: bool = True
    standing: BlockRole = BlockRole.ANSWER
    is_revision: bool = False
    """Whether it is announced as a correction."""
    is_whole: bool = False
    """Whether it is announced as all of the answer."""


def fenced_blocks(text: str) -> Iterator[Block]:
    """The blocks in `text`, in order."""
    found = list(_split(text))
    for index, (lead, tag, body, closed) in enumerate(found[:-1]):
        comment = _COMMENT.match(body)
        words = f"{_introduction(lead)}\n{comment[1][:200] if comment else ''}".lower()
        retracts = bool(_RETRACTION.search(lead.lower()))
        standing = _standing(words, retracts)
        if _ASIDE_AFTERWARDS.match(found[index + 1][0][:200].lower()):
            standing = BlockRole.ASIDE
        is_whole = bool(_WHOLE.search(words))
        is_revision = retracts or bool(_FINAL.search(words))
        yield Block(body, tag.lower(), closed, standing, is_revision, is_whole)


def _split(text: str) -> Iterator[tuple[str, str, str, bool]]:
    """Each block's lead-in, tag and body, and whether it was closed; then the last prose alone."""
    prose: list[str] = []
    body: list[str] = []
    mark = tag = ""
    in_prose = False
    for line in text.split("\n"):
        opening = _OPENING.fullmatch(line)
        if mark and opening and opening[1] == mark and line.strip() == mark + opening[2] != mark:
            # A tagged fence closes nothing: the open one was only named, or its draft abandoned.
            if in_prose:
                prose += body
            else:
                yield "\n".join(prose), tag, textwrap.dedent("\n".join(body)), False
                prose = []
            mark = ""
        if not mark:
            if fence := opening or _opening_after_prose(line):
                (mark, tag), body, in_prose = fence.groups(), [], not opening
            prose.append(line[: fence.start(1)] if fence else line)
        elif line.rstrip().endswith(mark):
            body.append(line.rstrip().rstrip(mark[0]))
            yield "\n".join(prose), tag, textwrap.dedent("\n".join(body)), True
            prose, mark = [], ""
        else:
            body.append(line)
    if mark:
        yield "\n".join(prose), tag, textwrap.dedent("\n".join(body)), False
    yield "" if mark else "\n".join(prose), "", "", False


def _opening_after_prose(line: str) -> re.Match[str] | None:
    """A fence that ends a line of prose, unless the sentence is about it."""
    fence = _OPENING_AFTER_PROSE.search(line)
    before = line[: fence.start()] if fence else ""
    return None if "```" in before or _ARTICLE.search(before) else fence


def _introduction(lead: str) -> str:
    """The paragraph before a block, with the heading right above it."""
    paragraphs = lead.strip()[-400:].split("\n\n")
    headings = [text for text in paragraphs[-2:-1] if text.startswith(("#", "**"))]
    return "\n".join([*headings, paragraphs[-1]])


def _standing(introduction: str, retracts: bool) -> BlockRole:
    """In "the naive way is slow, so we sort", only what follows the turn describes the block."""
    subject = _COMPARED.sub("", introduction)
    last_clause = _TURN.split(subject)[-1]
    is_final = _FINAL.search(last_clause)
    if _ASIDE.search(introduction) and (_SLOW.search(subject) or not (is_final or retracts)):
        return BlockRole.ASIDE
    is_slow = _SLOW.search(last_clause) and not (is_final or retracts)
    return BlockRole.SLOW if is_slow else BlockRole.ANSWER
