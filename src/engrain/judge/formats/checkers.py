"""Checkers and interactors, as the user's files or as part of a Kattis package."""

import ast
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from engrain.judge.formats.files import read_program, read_text
from engrain.judge.interfaces import Function
from engrain.judge.problem import Checker, Convention, Problem, StreamTest
from engrain.sandbox import PYTHON, Companions, Language, language_of
from engrain.support.errors import UserError, option
from engrain.support.python import parse_python

_INCLUDE = re.compile(r'^[ \t]*+#[ \t]*+include[ \t]*+["<]([\w.+-]++)[">]', re.MULTILINE)
_IMPORT = re.compile(r"^[ \t]*+(?:from|import)[ \t]++(\w++)", re.MULTILINE)
_BEFORE_A_STATUS = r"(?:exit\w{0,9}+\s*+\(|return|else|=|[?:]|define\s++\w++)\s*+"
_TAKES_ARGUMENTS = re.compile(r"\b(argv|argparse)\b|\bmain\s*+\([^()]*,")


def with_checkers(
    problem: Problem, checker: Path | None = None, interactor: Path | None = None
) -> Problem:
    """`problem`, judged by the programs in these files."""
    if (checker or interactor) and isinstance(problem.interface, Function):
        raise UserError(
            f"{problem.name} asks for a function, which its tests judge: "
            f"leave out {option('checker')} and {option('interactor')}."
        )
    if checker:
        problem = replace(problem, checker=_checker(checker), caveats=())
    if interactor:
        program = _program(interactor)
        problem = replace(problem, interactor=program, interactive=True, caveats=())
        if not problem.public_tests and not _TAKES_ARGUMENTS.search(program.code):
            problem = replace(problem, public_tests=(StreamTest("", ""),))  # It makes its own case.
    return problem


def package_validator(package: Path, flags: Sequence[str]) -> Checker | None:
    """A Kattis package's output validator, if it has exactly one, in a language that we run."""
    homes = [*package.glob("output_validator"), *package.glob("output_validators/[!.]*")]
    if len(homes) != 1:
        return None
    files = [homes[0]] if homes[0].is_file() else sorted(homes[0].rglob("[!.]*"))
    sources = [file for file in files if language_of(file)]
    mains = [file for file in sources if _is_main(file)] if sources[1:] else sources
    if len(mains) != 1:
        return None
    code, language = read_program(mains[0])
    others = {file.name: read_text(file) for file in sources if file != mains[0]}
    companions = _companions(mains[0].parent, "\n".join([code, *others.values()]), language)
    return Checker(
        code, language, "kattis", tuple((dict(companions) | others).items()), tuple(flags)
    )


def _is_main(file: Path) -> bool:
    if (language := language_of(file)) and language != PYTHON:
        return bool(re.search(language.hallmark, read_text(file)))
    return file.stem in ("__main__", "main") or "__main__" in read_text(file)


def _checker(path: Path) -> Checker:
    checker = _program(path)
    if _TAKES_ARGUMENTS.search(checker.code):
        return checker
    tree = parse_python(checker.code) if checker.language == PYTHON else None
    functions = [node for node in (tree.body if tree else []) if isinstance(node, ast.FunctionDef)]
    if any(function.name == "check" for function in functions):
        return replace(checker, convention="function")
    if checker.language == PYTHON and (not tree or checker.companions):
        return checker  # It is refused when it is compiled, or a module reads its arguments.
    raise UserError(
        f"{path} is not a checker: have it read the files INPUT OUTPUT ANSWER that its arguments "
        "name, or in Python define check(input_text, expected, output)."
    )


def _program(path: Path) -> Checker:
    """A wrong guess at the convention is harmless: neither's statuses mean anything in the other."""
    code, language = read_program(path)
    companions = _companions(path.parent, code, language)
    text = "\n".join([code, *(text for _, text in companions)])
    is_kattis = all(re.search(rf"{_BEFORE_A_STATUS}{status}\b", text) for status in (42, 43))
    convention: Convention = "kattis" if is_kattis else "testlib"
    return Checker(code, language, convention, companions)


def _companions(folder: Path, code: str, language: Language) -> Companions:
    """The files beside a program that it includes or imports, such as testlib.h."""
    pattern, suffix = (_IMPORT, ".py") if language == PYTHON else (_INCLUDE, "")
    found: dict[str, str] = {}
    unread = [code]
    while unread:
        for name in (stem + suffix for stem in pattern.findall(unread.pop())):
            is_binary = not suffix and "." not in name  # `<set>`, beside a program called set.
            if name not in found and not is_binary and (folder / name).is_file():
                found[name] = read_text(folder / name)
                unread.append(found[name])
    return tuple(found.items())
