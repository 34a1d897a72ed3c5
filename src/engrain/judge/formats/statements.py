"""What a statement says about judging: limits, tolerance, letter case and kind of problem."""

import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from engrain.judge.compare import Comparison
from engrain.judge.formats.examples import find_examples, promises_examples
from engrain.judge.formats.files import read_text, unix_lines
from engrain.judge.formats.pages import as_markdown, page_problem
from engrain.judge.interfaces import Streams
from engrain.judge.problem import ONLY_THE_GIVEN_ANSWER, Challenge, Problem, StreamTest
from engrain.sandbox import Limits
from engrain.support.errors import UserError

MAX_STATEMENT_CHARACTERS = 200_000

_AMOUNT = r"(?: per test)?[\s:*$|]{0,9}(\d+(?:[.,]\d+)?)\$? ?"
_TIME = rf"(?:time limit|시간 제한|実行時間制限){_AMOUNT}(m?s|milli|초|秒)"
_MEMORY = rf"(?:memory limit|메모리 제한|メモリ制限){_AMOUNT}([kmg])(?:i?b|ega|iga|ilo|ebi)"
_ERROR = r"error|inaccuracy|precision|tolerance|accura|differ|오차|誤差"
_SMALL_NUMBER = (
    r"\b10\s*(?:\^|\*\*|<sup>)?\s*[{(]?\s*[-−–]\s*(\d\d?)\b|\b1e-0?(\d\d?)\b|\b0\.(0+)1\b"
)
_ANY_CASE = r"\b(?:print|output)\b[^.]{0,60}\bin (?:any|arbitrary|either) (?:letter )?case"
_INTERACTIVE = (
    r"\b(?:this|the problem) is an? interactive\b|\bproblem is interactive\b"
    r"|^(?:[#* \\-]*|\\section\*?\{)interaction[*} -]*$|인터랙티브 문제"
)
_SEVERAL_ANSWERS = (
    r"(?<!not )(?<!n't )\b(?:print|output) any\b(?! (?:extra|other|trailing|leading|space|letter))"
    r"|\bany of them (?:will|is|can)|\bany (?:\w+ ){1,3}(?:will be|is) (?:accepted|considered correct)"
    r"|\b(?:multiple|several|many) (?:possible |valid |correct |optimal )?(?:answers|solutions)"
    r"[^.]{0,60}\bany\b|아무\s?(?:거나|것이나)|(?:どれ|いずれ)を出力して"
)
_POLYGON_HEADER = re.compile(
    r"\\begin\{problem\}\s*\{[^\n]{0,200}?\}" + 4 * r"\s*\{([^{}]{0,80})\}"
)


def statement_challenge(text: str, name: str = "problem") -> Challenge:
    """A statement that holds its own examples, if it has any."""
    text = as_markdown(checked_statement(name, text))
    problem = page_problem(name, text) or stream_problem(name, text)
    return Challenge(problem, problem.public_tests)


def read_statement(path: Path) -> str:
    """A file far too long to be a statement is refused without reading it all."""
    return read_text(path, most_mib=4)


def stream_problem(name: str, text: str, examples: Sequence[StreamTest] = ()) -> Problem:
    """The problem that `text` states. Without `examples`, those in the text are used."""
    statement = checked_statement(name, text)
    plain, interactive = _plain(statement), is_interactive(statement)
    if not examples and not interactive:  # A sample dialogue is no input for an interactor.
        examples = _examples(name, plain)
    caveats = []
    if _says(_SEVERAL_ANSWERS, plain):
        caveats.append(ONLY_THE_GIVEN_ANSWER)
    return Problem(
        name,
        statement,
        _streams(plain),
        tuple(examples),
        _limits(plain),
        _comparison(plain, examples),
        interactive=interactive,
        caveats=tuple(caveats),
        several_answers=bool(caveats),
    )


def is_interactive(statement: str) -> bool:
    return bool(_says(_INTERACTIVE, _plain(statement)))


def _plain(statement: str) -> str:
    """The statement with one spelling for each thing that is looked for in it."""
    # A web page's odd spaces would also make an input that `split(" ")` cannot read.
    text = re.sub("[\xa0\u2009\u202f]", " ", unicodedata.normalize("NFC", statement))
    return _POLYGON_HEADER.sub(r"input \1\noutput \2\ntime limit \3\nmemory limit \4\n", text, 1)


def _examples(name: str, statement: str) -> list[StreamTest]:
    examples = find_examples(statement)
    if not examples and promises_examples(statement):
        raise UserError(
            f"I cannot tell the inputs from the outputs in the examples of {name}: "
            "put each under a heading of its own, such as Sample Input 1 and Sample Output 1."
        )
    return examples


def checked_statement(name: str, text: str) -> str:
    if not text.strip():
        raise UserError(f"The statement of {name} is empty: write the problem in it.")
    if len(text) > MAX_STATEMENT_CHARACTERS:
        raise UserError(
            f"The statement of {name} has over {MAX_STATEMENT_CHARACTERS:,} characters: "
            "move large examples to *.in and *.out files beside it."
        )
    lines = unix_lines(text).strip("\ufeff\n").split("\n")
    padded = all(line.endswith((" ", "\t")) for line in lines if line)  # As copied from a terminal.
    return "\n".join(map(str.rstrip, lines) if padded else lines)


def _says(pattern: str, statement: str) -> re.Match[str] | None:
    return re.search(pattern, statement, re.IGNORECASE | re.MULTILINE)


def _limits(statement: str) -> Limits:
    seconds, memory_mib = None, None
    if time := _says(_TIME, statement):
        seconds = _amount(time[1]) / (1000 if time[2][0] in "mM" else 1)
    if memory := _says(_MEMORY, statement):
        memory_mib = _amount(memory[1]) * 1024 ** ("kmg".index(memory[2].lower()) - 1)
    return limits_or_defaults(seconds, memory_mib)


def _amount(text: str) -> float:
    """`2,000` is two thousand, and `2,5` two and a half."""
    return float(re.sub(r",(?=\d{3}$)", "", text).replace(",", "."))


def limits_or_defaults(seconds: float | None, memory_mib: float | None) -> Limits:
    """Data sets write zero for a limit that they do not know."""
    seconds = seconds if seconds and seconds > 0 else Limits.seconds
    memory_mib = memory_mib if memory_mib and memory_mib > 0 else Limits.memory_mib
    return Limits(min(seconds, 3600), round(min(max(memory_mib, 32), 1 << 20)))


def _streams(statement: str) -> Streams:
    """Codeforces names the files in a header, where it would say "standard input". USACO says so."""

    def file_of(side: str) -> str | None:
        in_header = _says(rf"^{side}[\s:]*(\w+\.(?:txt|in|out))$", statement[:400])
        named = in_header or _says(
            rf"^\W*(?:sample )?{side}(?: format)? \(file ([\w.]+)\)", statement
        )
        return named[1] if named else None

    return Streams(file_of("input"), file_of("output"))


def _comparison(statement: str, examples: Sequence[StreamTest]) -> Comparison:
    stated = None
    for sentence in re.split(r"\.\s|\n\n", unicodedata.normalize("NFKC", statement)):  # 10⁻⁵
        if _says(_ERROR, sentence) and (number := _says(_SMALL_NUMBER, sentence)):
            stated = float(f"1e-{number[1] or number[2] or len(number[3]) + 1}")
    decimals = any(re.search(r"(?<!\S)-?\d+\.\d+(?!\S)", test.output) for test in examples)
    tolerance = stated or Comparison.absolute_tolerance
    case = "ignored" if _says(_ANY_CASE, statement) else Comparison.case
    return Comparison(tolerance, tolerance, real_answers=bool(stated or decimals), case=case)
