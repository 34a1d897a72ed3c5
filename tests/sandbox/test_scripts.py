import ast
import re

import pytest

from engrain.sandbox import Job, script
from tests.paths import ROOT

SOURCE = "\n".join(file.read_text("utf-8") for file in (ROOT / "src").rglob("*.py"))
SHIPPED = {"engrain.judge.inside.caller", "engrain.judge.inside.harness"}
SHIPPED |= set(re.findall(r'\bscript\("(engrain[\w.]+)"\)', SOURCE))


@pytest.mark.parametrize("module", sorted(SHIPPED))
def test_a_shipped_script_imports_nothing_of_engrain(module):
    imports = (
        n for n in ast.walk(ast.parse(script(module))) if isinstance(n, ast.Import | ast.ImportFrom)
    )
    assert not [line for line in map(ast.unparse, imports) if re.match(r"\w+ (engrain|\.)", line)]


def test_imports_become_definitions_and_only_the_outer_main_runs(tmp_path, monkeypatch, sandbox):
    main = '\n\nif __name__ == "__main__":\n    print({})\n'
    modules = {
        "__init__": "",
        "first": "A, B = 1, 2" + main.format("'first'"),
        "second": "from engrain_shipped.first import A, B\nC = A + B" + main.format("'second'"),
        "third": "from engrain_shipped.second import C" + main.format("C"),
    }
    (tmp_path / "engrain_shipped").mkdir()
    for name, text in modules.items():
        (tmp_path / "engrain_shipped" / f"{name}.py").write_text(text)
    monkeypatch.syspath_prepend(tmp_path)
    assert sandbox.run(Job(script("engrain_shipped.third"))).output == "3\n"
