"""Where a project keeps its code, its tests and its Python, and which of its files tests may read."""

import os
import re
import subprocess
import sys
from pathlib import Path

from engrain.sandbox import Environment
from engrain.support.errors import UserError, option

MAX_PROJECT_FILES = 200_000

_MOST_LEVELS = 3
_MARKERS = ("pyproject.toml", "setup.py", "setup.cfg", "pytest.ini", "pytest.toml", "tox.ini")
_SETTINGS = {
    "pytest.toml": "",
    "pytest.ini": "",
    "pyproject.toml": r"^\[tool\.pytest",
    "tox.ini": r"^\[pytest\]",
    "setup.cfg": r"^\[tool:pytest\]",
}
_PROBE = "import sys, importlib.util as u; sys.exit(sys.version_info < (3, 10) or not u.find_spec('pytest'))"


def import_path(file: Path, root: Path, imports_relatively: bool) -> Path:
    """The folder above the file's outermost package, which need not have `__init__.py` throughout."""
    inside = [folder for folder in file.parents if folder.is_relative_to(root)]
    if packages := [folder for folder in inside if (folder / "__init__.py").is_file()]:
        return packages[-1].parent
    if imports_relatively:
        return root / "src" if root / "src" in inside else root
    return file.parent


def find_root(file: Path, tests: Path | None) -> Path:
    """The nearest folder that holds the code and the tests, or one a little above that is marked."""
    root = next(folder for folder in file.parents if not (folder / "__init__.py").is_file())
    if tests:
        root = Path(os.path.commonpath([root, tests if tests.is_dir() else tests.parent]))
    above = [f for f in (root, *root.parents[:_MOST_LEVELS]) if not Path.home().is_relative_to(f)]
    marked = (folder for folder in above if any((folder / name).exists() for name in _MARKERS))
    tested = (folder for folder in above if not tests and (folder / "tests").is_dir())
    root = next(marked, None) or next(tested, root)
    if Path.home().resolve().is_relative_to(root):
        raise UserError(
            f"Tests would be let read all of {root}: put the project in a folder of its own."
        )
    return root


def pytest_arguments(root: Path, tests: Path | None, within: str) -> tuple[str, ...]:
    """`within` is what followed `::` in the tests' path. pytest must look at nothing above `root`."""
    if tests and not tests.exists():
        raise UserError(f"There is no file or folder {tests}: check {option('tests')}.")
    settings = (
        root / name
        for name, section in _SETTINGS.items()
        if (root / name).is_file()
        and re.search(section, (root / name).read_text(errors="replace"), re.MULTILINE)
    )
    chosen = [f"{tests}::{within}" if within else str(tests)] if tests else []
    places = f"--rootdir={root}", f"--confcutdir={root}"
    return "-c", str(next(settings, os.devnull)), *places, *chosen


def find_environment(root: Path) -> Environment:
    """On the project's own virtual environment, else the active one, else Engrain's."""
    homes = [
        file.parent
        for pattern in (".venv", "*")
        for file in sorted(root.glob(f"{pattern}/pyvenv.cfg"))
    ]
    homes += [Path(home) for home in [os.environ.get("VIRTUAL_ENV")] if home]
    python = next(
        (str(home / "bin/python") for home in homes if (home / "bin/python").exists()),
        sys.executable,
    )
    if subprocess.run([python, "-I", "-c", _PROBE], capture_output=True, check=False).returncode:
        raise UserError(
            f"The tests need pytest on Python 3.10 or later: run `{python} -m pip install pytest`."
        )
    return Environment(python, (), tuple(_readable(root)), (str(root),))


def _readable(root: Path) -> list[str]:
    """All but dot files and links, in the fewest paths: a folder that has none stands for itself."""
    kept: dict[Path, list[Path]] = {}
    whole: dict[Path, bool] = {}
    count = 0
    for place, folders, files in os.walk(root):
        folder, names = Path(place), [*folders, *files]
        if (count := count + len(names)) > MAX_PROJECT_FILES:
            raise UserError(
                f"{root} has over {MAX_PROJECT_FILES:,} files: move its data elsewhere."
            )
        kept[folder] = [path for name in names if _is_the_projects(path := folder / name)]
        whole[folder] = len(kept[folder]) == len(names)
        folders[:] = [name for name in folders if _is_the_projects(folder / name)]
    for folder in reversed(kept):
        whole[folder] &= all(whole.get(path, not path.is_dir()) for path in kept[folder])
    if whole.get(root):
        return [str(root)]
    partly = (paths for folder, paths in kept.items() if not whole[folder])
    return [str(path) for paths in partly for path in paths if whole.get(path, not path.is_dir())]


def is_readable(file: Path, root: Path) -> bool:
    """Whether tests may read `file`, and so whether an LLM may be shown it."""
    between = (path for path in (file, *file.parents) if root in path.parents)
    return file.is_relative_to(root) and file.is_file() and all(map(_is_the_projects, between))


def _is_the_projects(path: Path) -> bool:
    is_foreign = path.name == "node_modules" or os.path.exists(path / "pyvenv.cfg")
    return not (path.name.startswith(".") or path.is_symlink() or is_foreign)
