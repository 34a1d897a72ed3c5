"""From `pkg/module.py::function` to a problem, by running the project's tests as they stand."""

import ast
import re
import textwrap
import tokenize
from dataclasses import replace
from os import PathLike
from pathlib import Path

from engrain.judge.definitions import functions_of
from engrain.judge.formats.files import existing
from engrain.judge.formats.projects.layout import (
    find_environment,
    find_root,
    import_path,
    pytest_arguments,
)
from engrain.judge.formats.projects.outline import Places, imported_outlines, shown_module
from engrain.judge.formats.statements import checked_statement
from engrain.judge.problem import Problem
from engrain.judge.project import ProjectFunction, ProjectTest, TestReport, run_round
from engrain.sandbox import Limits, Sandbox
from engrain.support.errors import UserError, option, suggest
from engrain.support.output.notices import notice
from engrain.support.python import parse_python
from engrain.support.text import code_block

_TARGET = re.compile(r"([^\n]+\.py)::(\w+(?:(?:\.|::)\w+)*)")
_SECONDS_AT_FIRST = 120
_LEAST_SECONDS = 5
_SLACK = 10  # Times what a test took at first, when it may have failed at once.
_MOST_TESTS_SHOWN = 8


def project_target(given: object) -> tuple[Path, str] | None:
    """The file and the function that `given` names, if it has that form."""
    found = _TARGET.fullmatch(str(given)) if isinstance(given, str | PathLike) else None
    return (Path(found[1]).expanduser(), found[2].replace("::", ".")) if found else None


def project_problem(file: Path, name: str, tests: Path | None, sandbox: Sandbox) -> Problem:
    """Tests that fail without running the function cannot be mended by it, and are left out."""
    function = _function(existing(file), name, tests)
    *reports, last = run_round(sandbox, function, function.stub, _SECONDS_AT_FIRST, "survey") or [
        TestReport(node="", verdict="error", detail="They ended the process.")
    ]
    own_name = name.rpartition(".")[2]
    if last.node != "survey":
        remedy = f"correct them, or choose others with {option('tests')}"
        if f" in {own_name}\n" in last.detail:
            remedy = f"{name} is called on import, so have it return a placeholder for now"
        elif "PermissionError" in last.detail:
            remedy = f"they may read no dot file and write nothing, unless you pass {option('unconfined')}"
        raise UserError(
            f"The tests of {file} cannot be collected and run: {remedy}.\n{last.detail.strip()}"
        )
    ran = [each for each in reports if each.verdict]
    bearing = [each for each in ran if each.called or f" in {own_name}\n" in each.detail]
    if not bearing:
        failure = next((f"\n{each.detail}" for each in ran if each.detail), "")
        raise UserError(f"None of the {len(ran)} tests that ran calls {name}: write one.{failure}")
    kept = [each for each in ran if each.verdict == "accepted" or each in bearing]
    if unrelated := [each.node for each in ran if each not in kept]:
        if all(each.verdict == "accepted" for each in kept):
            raise UserError(
                f"The tests that call {name} pass, and those that fail, such as {unrelated[0]}, "
                "do not call it: name another function."
            )
        notice(
            f"Left out {len(unrelated)} tests that fail without calling {name}, such as {unrelated[0]}."
        )
    seconds = max(_LEAST_SECONDS, _SLACK * max(each.seconds for each in ran))
    function = replace(function, seconds_in_all=_SLACK * sum(each.seconds for each in ran))
    function = _warmed(function, last.libraries, reports, sandbox, seconds)
    cases = tuple(ProjectTest(_shown(each), node=each.node) for each in kept)
    statement = checked_statement(name, _statement(function, bearing))
    return Problem(name, statement, function, cases, Limits(seconds))


def _function(given: Path, name: str, tests: Path | None) -> ProjectFunction:
    try:
        with tokenize.open(given) as opened:
            source = opened.read()
    except (SyntaxError, UnicodeDecodeError):
        source = "?"
    if not (tree := parse_python(source)):
        raise UserError(
            f"{given} is not Python: correct it, with `...` for the body to be written."
        )
    if name not in (functions := functions_of(tree.body)):
        raise UserError(f"{given} has no function {name!r}: {suggest(name, functions)}")
    file, (path, _, within) = given.resolve(), str(tests or "").partition("::")
    tests = Path(path).expanduser().resolve() if path else None
    root = find_root(file, tests)
    home = import_path(file, root, bool(re.search(r"(?m)^\s*from \.", source)))
    environment = find_environment(root)
    return ProjectFunction(
        name,
        source,
        root=str(root),
        file=str(file),
        line=functions[name].lineno,
        module=".".join(file.relative_to(home).with_suffix("").parts).removesuffix(".__init__"),
        docstring=ast.get_docstring(functions[name]) or "",
        import_path=str(home),
        pytest_arguments=pytest_arguments(root, tests, within),
        environment=environment,
    )


def _warmed(
    function: ProjectFunction,
    libraries: list[str],
    cold: list[TestReport],
    sandbox: Sandbox,
    seconds: float,
) -> ProjectFunction:
    """With the libraries imported and the project compiled ahead, unless that changes a verdict."""
    package = function.module.partition(".")[0]
    libraries = [name for name in libraries if name.partition(".")[0] != package]
    warm = replace(function, environment=replace(function.environment, preloaded=tuple(libraries)))
    reports = run_round(sandbox, warm, warm.stub, seconds, "bytecode")
    expected = [*((each.node, each.verdict) for each in cold), ("bytecode", None)]
    is_alike = [(each.node, each.verdict) for each in reports] == expected
    return replace(warm, bytecode=reports[-1].bytecode) if is_alike else function


def _shown(report: TestReport) -> str:
    return f"# {report.node}\n{textwrap.dedent(report.source)}".strip()


def _statement(function: ProjectFunction, bearing: list[TestReport]) -> str:
    root, file = Path(function.root), Path(function.file)
    failing = [each for each in bearing if each.verdict != "accepted"]
    parts = [
        f"Write or repair `{function.name}` in `{file.relative_to(root)}`, so that the project's "
        "tests pass. Keep its signature. The rest of the module stays as it is.",
        _block(shown_module(function.stub, function.name)),
    ]
    for place, outline in imported_outlines(file, Places(root, Path(function.import_path))).items():
        parts += [
            f"What it imports from `{place.relative_to(root)}`:",
            _block(outline),
        ]
    sources = dict.fromkeys(
        e.source for e in (*failing, *bearing) if e.source != function.docstring
    )
    if shown := [textwrap.dedent(each).strip()[:3000] for each in sources if each][
        :_MOST_TESTS_SHOWN
    ]:
        parts += ["Some of its tests:", _block("\n\n\n".join(shown))]
    if failing and "NotImplementedError" not in failing[0].detail:
        parts += [f"As it stands, `{failing[0].node}` fails:", _block(failing[0].detail, "")]
    return "\n\n".join(parts)


def _block(text: str, tag: str = "python") -> str:
    return code_block(text.strip(), tag)
