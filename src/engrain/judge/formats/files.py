"""A problem's files: texts, programs, and tests as pairs of `*.in` and `*.out` or `*.ans`."""

import re
from collections.abc import Sequence
from pathlib import Path

from engrain.judge.problem import StreamTest
from engrain.sandbox import PYTHON, Language, known_suffixes, language_of
from engrain.support.errors import UserError
from engrain.support.inputs.streams import read_bytes
from engrain.support.python import parse_python
from engrain.support.text import decode

MAX_FILE_BYTES = 1 << 30
_ANSWER_SUFFIXES = (".out", ".ans", ".a")


def read_text(path: Path, most_mib: int = MAX_FILE_BYTES >> 20) -> str:
    """The text of a file, gzipped or not, with Unix line ends. `-` is standard input."""
    name = "Standard input" if str(path) == "-" else str(path)
    data = read_bytes(existing(path), name, most_mib << 20, gzipped=is_gzipped(path))
    if data.startswith((b"%PDF", b"PK\x03\x04")):
        raise UserError(f"{name} is a PDF, document or archive: unpack it or save it as text.")
    return unix_lines(decode(data, name))


def existing(path: Path) -> Path:
    if str(path) != "-" and not path.exists():
        raise UserError(f"There is no file or folder {path}: check the path.")
    return path


def is_gzipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def read_program(path: Path, language: Language | None = None) -> tuple[str, Language]:
    """A program's source, and its language: the one given, or the one that its suffix shows."""
    code = read_text(path, most_mib=4)
    if language := language or language_of(path) or (PYTHON if parse_python(code) else None):
        return code, language
    raise UserError(f"{path} is in no language that Engrain runs: use {known_suffixes()}.")


def read_pairs(
    folder: Path, suffixes: Sequence[str] = _ANSWER_SUFFIXES, *, answers_needed: bool = True
) -> dict[Path, StreamTest]:
    """The test of each input under `folder`, in natural order, whatever the letter case."""
    files = {
        str(file).lower(): file
        for file in folder.rglob("*")
        if file.is_file() and not any(p.startswith(".") for p in file.relative_to(folder).parts)
    }
    tests = {}
    for key in sorted((key for key in files if key.endswith(".in")), key=_natural_order):
        answers = (files.get(key.removesuffix(".in") + suffix) for suffix in suffixes)
        if not (answer := next(filter(None, answers), None)) and answers_needed:
            raise UserError(
                f"{files[key]} has no answer: add {files[key].stem}{suffixes[0]} beside it "
                "(for an interactor, an empty file will do)."
            )
        tests[files[key]] = StreamTest(read_text(files[key]), read_text(answer) if answer else "")
    return tests


def _natural_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


def unix_lines(text: str) -> str:
    return re.sub(r"\r{1,3}\n|\r", "\n", text) if "\r" in text else text
