import ast
import subprocess
import sys
from collections import Counter, defaultdict
from graphlib import TopologicalSorter
from pathlib import Path

import grimp

import engrain
from tests.paths import ROOT

SOURCE = ROOT / "src" / "engrain"
MODULES = [file for file in SOURCE.rglob("*.py") if not file.name.startswith("__")]


def test_imports_go_one_way():
    linter = Path(sys.executable).with_name("lint-imports")
    result = subprocess.run([linter, "--no-cache"], cwd=ROOT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout


def test_no_files_import_each_other_in_a_circle():
    """Imports inside functions and for type checking count too."""
    graph = grimp.build_graph("engrain", cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    assert len(list(TopologicalSorter(imports).static_order())) > len(MODULES)


def test_no_folder_has_more_than_twelve_modules():
    sizes = Counter(file.parent for file in MODULES)
    assert {folder: size for folder, size in sizes.items() if size > 12} == {}


def test_no_public_name_has_two_meanings():
    homes = defaultdict(set)
    for file in MODULES:
        for node in ast.parse(file.read_bytes()).body:
            if isinstance(node, ast.ClassDef | ast.FunctionDef) and not node.name.startswith("_"):
                homes[node.name].add(file.relative_to(SOURCE).as_posix())
    shared = {name: files for name, files in homes.items() if len(files) > 1}
    entry_points = {name for name in shared if name == "main" or name.endswith("_command")}
    # The manual shows both of each, so users' programs import them by these names.
    assert {name: shared[name] for name in shared.keys() - entry_points} == {
        "Choice": {"classifier/types.py", "decision/questions.py"},
        "Settings": {"classifier/settings.py", "server/settings.py"},
    }


def test_the_tests_mirror_the_source():
    folders = {file.parent.relative_to(ROOT / "tests") for file in ROOT.glob("tests/**/test_*.py")}
    assert {folder for folder in folders if not (SOURCE / folder).is_dir()} == {Path("stored")}


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "engrain", "--help"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split()[-1] for line in result.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"jinja2", "numba", "numpy", "openai", "pydantic", "uvicorn"}


def test_every_public_name_exists():
    assert all(getattr(engrain, name).__name__ == name for name in engrain.__all__)
