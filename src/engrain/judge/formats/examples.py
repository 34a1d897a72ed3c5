"""Finding the examples in a statement, as pasted from a contest site or written in Markdown."""

import re
import textwrap
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise, takewhile

from engrain.judge.problem import StreamTest

_SIDES = ("input", "output")
_SAMPLE = r"(?:sample|example|test(?: case)?|예제|예시|样例)"
_NUMBER = r"(?:\s*(?:#|no\.?)?\s*\d+)"
_INPUT, _OUTPUT = "input|stdin|입력|入力|输入", "output|stdout|출력|出力|输出"
_COPY = r"(?:\s*(?:copy|복사|复制))*"
_HEADING = re.compile(
    rf"(?P<sample>{_SAMPLE}{_NUMBER}?[\s:,-]*)?(?:expected\s+|standard\s+)?"
    rf"(?:(?P<input>{_INPUT})|{_OUTPUT})(?P<suffix>\s*(?:例|样例|예시|example|sample))?"
    rf"(?: for (?:the )?sample input)?(?P<number>{_NUMBER})?(?: \(file [\w.]+\))?:?{_COPY}",
    re.IGNORECASE,
)
_EXAMPLES = re.compile(
    rf"(?:samples?|(?:for )?examples?|sample tests?|예제|예시|样例){_NUMBER}?", re.IGNORECASE
)
_OTHER_SECTION = re.compile(
    rf"(?:sample |example )?(?:notes?|explanations?|hints?|constraints|scoring"
    rf"|output details|problem credits.*|힌트|출처|노트|알고리즘 분류)"
    rf"{_NUMBER}?",
    re.IGNORECASE,
)
_INLINE = re.compile(
    rf"[ \t>*-]*+(?P<sample>{_SAMPLE} )?(?:expected )?(?P<kind>input|output){_NUMBER}?"
    r"\**:\**[ \t]++(?P<content>\S.*)",
    re.IGNORECASE,
)
_TABLE = re.compile(
    rf"^\| *(?:{_SAMPLE} )?input *\| *(?:{_SAMPLE} |expected )?output *\|.*\n[|: -]+\n((?:\|.*\n?)+)",
    re.IGNORECASE | re.MULTILINE,
)
_POLYGON = re.compile(r"\\exmp\{([^{}]*)\}%?\s*\{([^{}]*)\}")
_FENCE_MARK = re.compile(r"```|~~~|\\(?:begin|end)\{verbatim\}|</?pre>")
_FENCE = re.compile(rf"\s*+(?:{_FENCE_MARK.pattern})")
_PROSE = re.compile(r"^(?=.*[^\W\d_]{2})\S+ \S+ .*[.:!?]\s*$|。|[다요]\.\s*$")


@dataclass
class _Section:
    kind: str
    """`input`, `output`, `examples` or `other`."""
    labelled: bool = False
    """Whether its own heading says that it is a sample, as AtCoder's do."""
    among_examples: bool = False
    lines: list[str] = field(default_factory=list)


def find_examples(statement: str) -> list[StreamTest]:
    """Each sample input with the output that follows it."""
    sections = list(_sections(statement))
    pairs = [pair for pair in pairwise(sections) if (pair[0].kind, pair[1].kind) == _SIDES]
    if pairs and _describes_the_format(*pairs[0]):
        del pairs[0]
    elif pairs[1:] and not any(map(_is_prose, pairs[0])) and _is_late_format(*pairs[-1]):
        del pairs[-1]
    found = [
        StreamTest(_content(first), _content(second)) for first, second in pairs if first.lines
    ]
    return found or _tabulated(statement)


def promises_examples(statement: str) -> bool:
    """Whether there are headings of examples, so that finding none is a misreading."""
    side_by_side = rf"^\W*(?:{_SAMPLE} )?input{_NUMBER}?[\s|]+(?:{_SAMPLE} )?output{_NUMBER}?\W*$"
    lines = (line for line in statement.split("\n") if len(line) < 80)
    return any(re.match(side_by_side, line, re.IGNORECASE) for line in lines) or any(
        s.kind in _SIDES and (s.labelled or s.among_examples) for s in _sections(statement)
    )


def _describes_the_format(first: _Section, second: _Section) -> bool:
    """The headings Input and Output stand over examples, and over the format's description too."""
    if first.labelled or first.among_examples:
        return False
    only_numbers = re.fullmatch(r"[\s.-]*\d[\d\s.-]*", "\n".join(first.lines)[:400])
    return not only_numbers and (_is_prose(first) or not _is_fenced(second.lines))


def _is_late_format(first: _Section, second: _Section) -> bool:
    return not first.labelled and _is_prose(first) and _is_prose(second)


def _is_prose(section: _Section) -> bool:
    return not _is_fenced(section.lines) and any(map(_is_sentence, section.lines))


def _is_sentence(line: str) -> bool:
    return bool(_PROSE.search(line.strip()[-400:]))


def _tabulated(statement: str) -> list[StreamTest]:
    """Examples in a Markdown table, or as Polygon writes them in LaTeX."""
    rows = [row for table in _TABLE.findall(statement) for row in table.splitlines()]
    cells = [re.sub(r" *<br */?> *", "\n", row).replace("`", "").split("|")[1:3] for row in rows]
    pairs = [pair for pair in cells if len(pair) == 2] or _POLYGON.findall(statement)
    return [StreamTest(f"{given.strip()}\n", f"{answer.strip()}\n") for given, answer in pairs]


def _sections(statement: str) -> Iterator[_Section]:
    section, among_examples, fenced = _Section("other"), False, False
    for line in statement.split("\n"):
        if _FENCE.match(line) and len(_FENCE_MARK.findall(line)) == 1:
            fenced = not fenced
        # Some statements put a whole example, headings and all, in one block.
        in_data = fenced and line.strip() and section.kind in _SIDES and _is_fenced(section.lines)
        started = None if in_data else _start(line, section)
        if started is None:
            section.lines.append(line)
            continue
        yield section
        section = started
        if section.kind in ("examples", "other"):
            among_examples = section.kind == "examples"
        section.among_examples = among_examples
    yield section


def _start(line: str, current: _Section) -> _Section | None:
    """The section that `line` opens, if it is a heading."""
    if len(line) > 400 or not line.strip():
        return None
    title = re.sub(r"\\(?:sub)*section\*?|\\textbf", "", line).strip(" \t#*_=-:[]{}>")
    if heading := _HEADING.fullmatch(title):
        labelled = any(heading[part] for part in ("sample", "suffix", "number"))
        return _Section("input" if heading["input"] else "output", labelled)
    inline = _INLINE.fullmatch(line)
    if inline and (inline["sample"] or current.among_examples or current.labelled):
        return _Section(inline["kind"].lower(), labelled=True, lines=[inline["content"].rstrip()])
    if current.kind == "input" or (current.kind == "output" and not any(current.lines)):
        return None  # An example's own data may be the word "sample".
    if _EXAMPLES.fullmatch(title):
        return _Section("examples")
    marked = re.match(r"#{1,6} +[^\W\d_]{2}|-----\w|\\(sub)*section|\**Explanation\**:", line)
    if marked or _OTHER_SECTION.fullmatch(title):
        # An explanation may stand between one example and the next.
        return _Section("examples" if current.among_examples else "other")
    return None


def _is_fenced(lines: list[str]) -> bool:
    return bool(_FENCE.match(next((line for line in lines if line.strip()), "")))


def _content(section: _Section) -> str:
    lines = _trimmed(section.lines)
    while lines and re.fullmatch(r"\s*(Copy|복사|复制|-{3,}|={3,})\s*", lines[0]) and lines[1:]:
        lines = _trimmed(lines[1:])
    if _is_fenced(lines):
        indent = lines[0][: -len(lines[0].lstrip())]
        lines = [line.removeprefix(indent) for line in _before_fence(lines[1:])]
        return "".join(f"{line}\n" for line in lines)
    lines = [line.rstrip() for line in _before_fence(lines)]  # Markdown breaks lines with spaces.
    if section.kind == "output":
        lines = _without_explanation(lines, section.labelled)
    text = "\n".join(_trimmed(lines))
    if all(line.startswith(("    ", "\t")) for line in lines if line.strip()):
        text = textwrap.dedent(text)  # Markdown's other kind of block.
    return re.sub(r"\A`([^`\n]*)`\Z", r"\1", text) + "\n"


def _before_fence(lines: list[str]) -> list[str]:
    return list(takewhile(lambda line: not _FENCE.match(line), lines))


def _without_explanation(lines: list[str], labelled: bool) -> list[str]:
    """AtCoder explains a sample right under its output, with no heading."""
    if lines and not _is_sentence(lines[0]):
        lines = list(takewhile(lambda line: not _is_sentence(line), lines))
    first_paragraph = list(takewhile(str.strip, lines))
    shapes = {_shape(line) for line in first_paragraph}

    def is_data(line: str) -> bool:
        return _shape(line) in shapes or bool(re.fullmatch(r"[\d\s.-]*|\s*\w+\s*", line))

    rest = lines[len(first_paragraph) :]
    return first_paragraph + list(takewhile(is_data, rest) if labelled else rest)


def _shape(line: str) -> str:
    return re.sub(r"-?\d+", "0", line.strip())


def _trimmed(lines: list[str]) -> list[str]:
    filled = [i for i, line in enumerate(lines) if line.strip()]
    return lines[filled[0] : filled[-1] + 1] if filled else []
