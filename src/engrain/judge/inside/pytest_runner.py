"""Runs a project's tests with other code in place of one module, and reports a line for each.

It runs on the project's Python, from 3.10. Standard input holds what `run_round` tells it.
"""

import ast
import builtins
import importlib
import inspect
import io
import json
import linecache
import os
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Iterator
from importlib.machinery import SourceFileLoader
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import pytest

_LONGEST_DETAIL = 2500
_MOST_TIMEOUTS = 2
_MARK = "_engrain_called"
_PLUGINS_OFF = {"xdist": "-n0", "pytest_cov": "--no-cov", "pytest_randomly": "-pno:randomly"}


class _OutOfTime(BaseException):
    """No `except Exception` in the function may swallow it."""


class _Reporter:
    """A plugin of pytest's."""

    def __init__(self, told: dict[str, Any]) -> None:
        self._told, self._results = told, os.fdopen(os.dup(1), "w", buffering=1)
        self._is_survey = told["aim"] == "survey"
        self._phases: list[Any] = []
        self._cases: Counter[str] = Counter()
        self._calling_fixtures: set[str] = set()
        self.doctest_flags = ["ELLIPSIS"]
        self._timeouts, self._called, self._called_at_import = 0, False, False
        setattr(builtins, _MARK, lambda: setattr(self, "_called", True))
        signal.signal(signal.SIGALRM, self._interrupt)

    def report(self, node: str, verdict: str | None, detail: str = "", **more: Any) -> None:
        detail = detail.replace(f"{self._told['root']}/", "")[-_LONGEST_DETAIL:]
        called = self._called or self._called_at_import
        line = {"node": node, "verdict": verdict, "detail": detail, "called": called, **more}
        print(json.dumps(line), file=self._results)

    def start_clock(self) -> None:
        self._called, self._phases, self._is_late = False, [], False
        signal.setitimer(signal.ITIMER_REAL, self._told["seconds"], 0.5)

    def stop_clock(self, node: str, verdict: str | None, detail: str, **more: Any) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)
        late = "timeout", f"it took more than {self._told['seconds']:.0f} s"
        self.report(node, *(late if self._is_late else (verdict, detail)), **more)
        self._timeouts += self._is_late
        if self._timeouts == _MOST_TIMEOUTS and not self._is_survey:
            self.report("", *late)
            os._exit(0)

    def _interrupt(self, *_: object) -> None:
        self._is_late = True
        raise _OutOfTime

    def pytest_collection_finish(self, session: Any) -> None:
        self._called_at_import = self._called
        if session.config.pluginmanager.has_plugin("doctest"):
            self.doctest_flags = session.config.getini("doctest_optionflags")

    @pytest.hookimpl(hookwrapper=True)
    def pytest_fixture_setup(self, fixturedef: Any) -> Iterator[None]:
        """A fixture may hand one call's result to many tests."""
        before, self._called = self._called, False
        yield
        if self._called and fixturedef.scope != "function":
            self._calling_fixtures.add(fixturedef.argname)
        self._called |= before

    def pytest_collectreport(self, report: Any) -> None:
        if report.failed:
            self.report("", "error", report.longreprtext)
            os._exit(0)

    def pytest_runtest_logreport(self, report: Any) -> None:
        self._phases.append(report)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtest_protocol(self, item: Any) -> Iterator[None]:
        self.start_clock()
        yield
        self._called |= bool(self._calling_fixtures & set(getattr(item, "fixturenames", ())))
        verdict, detail = _outcome(self._phases)
        more: dict[str, Any] = {"seconds": sum(phase.duration for phase in self._phases)}
        if self._is_survey and (detail or self._called):
            more["source"] = _source_of(item)
        name, has_parameters, _ = item.nodeid.partition("[")
        self._cases[name] += 1
        node = f"{name}[{self._cases[name]}]" if has_parameters else name
        self.stop_clock(node, verdict, detail and f"{item.nodeid:.300}\n{detail}", **more)


def _outcome(phases: list[Any]) -> tuple[str | None, str]:
    """A test that is expected to fail counts only if that is for want of the function."""
    for phase in phases:
        text = phase.longreprtext
        if phase.failed and not text.startswith("[XPASS(strict)]"):
            return "wrong", text
        if phase.skipped:
            return ("wrong", text) if "NotImplementedError" in text else (None, "")
    return "accepted", ""


def _source_of(item: Any) -> str:
    try:
        return inspect.getsource(item.function)
    except (AttributeError, OSError, TypeError):
        return ""


def _substitute(told: dict[str, Any]) -> None:
    """Have the module's file, by whatever name it is imported, give the other code."""
    file, code, read_code = told["file"], told["code"], SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, name: str) -> Any:
        if os.path.realpath(loader.path) != file:
            return read_code(loader, name)
        linecache.cache[loader.path] = (0, None, code.splitlines(keepends=True), loader.path)
        tree = ast.parse(code, loader.path)
        return compile(
            _marked(tree, told["line"]) if told["aim"] == "survey" else tree, loader.path, "exec"
        )

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]
    package = told["module"].partition(".")[0]
    for name in [name for name in sys.modules if name.partition(".")[0] == package]:
        del sys.modules[name]  # A plugin of pytest's has imported it.


def _marked(tree: ast.Module, line: int) -> ast.Module:
    """With a call at the start of the function on `line`, which tells each time that it is used."""
    for node in ast.walk(tree):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.lineno == line:
            mark = ast.Expr(ast.Call(ast.Name(_MARK, ast.Load()), [], []))
            node.body.insert(ast.get_docstring(node) is not None, ast.copy_location(mark, node))
            caches = r"(functools\.)?(lru_)?cache\b"
            node.decorator_list = [
                d for d in node.decorator_list if not re.match(caches, ast.unparse(d))
            ]
    return ast.fix_missing_locations(tree)


def _run_doctest(told: dict[str, Any], reporter: _Reporter) -> None:
    import doctest

    reporter.start_clock()
    start, said = time.monotonic(), io.StringIO()
    try:
        loaded = (m for m in [*sys.modules.values()] if _file_of(m) == told["file"])
        names = dict(vars(next(loaded, None) or importlib.import_module(told["module"])))
        test = doctest.DocTestParser().get_doctest(told["docstring"], names, told["name"], None, 0)
        flags = sum({doctest.OPTIONFLAGS_BY_NAME.get(name, 0) for name in reporter.doctest_flags})
        failed = doctest.DocTestRunner(verbose=False, optionflags=flags).run(test, out=said.write)[
            0
        ]
    except BaseException as error:
        failed = said.write(repr(error))
    verdict, seconds = "wrong" if failed else "accepted", time.monotonic() - start
    reporter.stop_clock(
        "doctest", verdict, said.getvalue(), seconds=seconds, source=told["docstring"]
    )


def _file_of(module: object) -> str:
    return str(getattr(module, "__dict__", {}).get("__file__"))


def _libraries() -> list[str]:
    """The imported modules that are installed, and are not the project's."""
    homes = tuple(f"{prefix}/lib" for prefix in (sys.prefix, sys.base_prefix))
    return [name for name, module in [*sys.modules.items()] if _file_of(module).startswith(homes)]


def main() -> None:
    told = json.load(sys.stdin)
    reporter, scratch = _Reporter(told), os.getcwd()
    os.dup2(2, 1)
    os.chdir(told["root"])
    sys.path[:0] = [told["import_path"], told["root"]]
    _substitute(told)
    os.mkdir(f"{scratch}/cache")  # pytest would set its mode, which the sandbox forbids.
    cache = Path(scratch, "bytecode")
    for name, content in (kept := json.loads(told["bytecode"])).items():
        (cache / name).parent.mkdir(parents=True, exist_ok=True)
        (cache / name).write_bytes(bytes.fromhex(content))
    if kept or told["aim"] == "bytecode":
        sys.pycache_prefix, sys.dont_write_bytecode = str(cache), bool(kept)
    options = [
        *("-qq", "--tb=short", "--no-summary", "--maxfail=0"),
        *("-o", f"cache_dir={scratch}/cache", "-o", f"log_file={scratch}/log"),
        *(f"--basetemp={scratch}/pytest", "-Wignore::pytest.PytestAssertRewriteWarning"),
        *(option for plugin, option in _PLUGINS_OFF.items() if find_spec(plugin)),
    ]
    if getattr(pytest, "version_tuple", ()) >= (7, 3):  # The scratch folder holds few files.
        options += ["-o", "tmp_path_retention_policy=failed"]
    status = pytest.main([*options, *told["arguments"]], [reporter]) if told["arguments"] else 0
    if status > pytest.ExitCode.TESTS_FAILED and status != pytest.ExitCode.NO_TESTS_COLLECTED:
        sys.exit(status)
    if ">>>" in told["docstring"]:
        _run_doctest(told, reporter)
    if told["aim"] == "survey":
        reporter.report("survey", None, libraries=_libraries())
    if told["aim"] == "bytecode":
        files = {str(f.relative_to(cache)): f.read_bytes().hex() for f in cache.rglob("*.pyc")}
        reporter.report("bytecode", None, bytecode=json.dumps(files))
    sys.stdout.flush()
    os._exit(0)


if __name__ == "__main__":
    main()
