"""A function inside a project, with an LLM that is scripted. pytest and the sandbox are real."""

import subprocess
import sys
import sysconfig

import pytest

import engrain as library
from engrain.support.errors import UserError
from tests.flow.test_auto import ByStage

pytestmark = pytest.mark.slow

EMPTY = "        raise NotImplementedError\n"
CART = f'''"""What is bought."""

from .money import cents


class Cart:
    def __init__(self, prices):
        self.prices = prices  # In euros.

    def total(self) -> int:
        """In cents."""
{EMPTY}'''
TESTS = """
import pytest
from shop.cart import Cart

@pytest.mark.parametrize(("prices", "total"), [([], 0), ([0.1, 0.2], 30)])
def test_total(prices, total):
    assert Cart(prices).total() == total

def test_saved(saved, tmp_path):
    (tmp_path / "total").write_text(str(Cart(saved).total()))
    assert (tmp_path / "total").read_text() == "250"

def test_prices():
    assert Cart([1]).prices == [1]

def test_unrelated():
    assert 1 == 2

@pytest.mark.skip
def test_later():
    Cart(None).total()
"""
PROJECT = {
    "pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-x'\nfilterwarnings = ['error']\n",
    ".env": "SECRET=canary",
    "src/shop/__init__.py": "",
    "src/shop/.key": "canary",
    "src/shop/cart.py": CART,
    "src/shop/money.py": 'def cents(euros):\n    """To the nearest."""\n    return round(euros * 100)\n',
    "tests/prices.txt": "1 1.5",
    "tests/conftest.py": "import pytest\n@pytest.fixture\ndef saved():\n"
    "    with open('tests/prices.txt') as file:\n        return [float(x) for x in file.read().split()]\n",
    "tests/test_cart.py": TESTS,
}
BODY = "return sum(map(cents, self.prices))"


def reply(body):
    return f"def total(self):\n    {body}\n"


@pytest.fixture
def solve(folder, sandbox, tmp_path_factory):
    def run(llm, files=None, target="src/shop/cart.py::Cart.total", **options):
        home = folder(PROJECT | (files or {}))
        how = {"tests": home / "tests", "runs": tmp_path_factory.mktemp("runs"), "quiet": True}
        return library.solve(f"{home}/{target}", model=llm, sandbox=sandbox, **how | options)

    return run


def test_the_body_is_repaired_against_the_projects_tests(solve, tmp_path):
    llm = ByStage(sample=reply("return int(sum(self.prices)) * 100"), fix=reply(BODY))
    solution = solve(llm)
    assert (solution.status, solution.public.total) == ("solved", 4)
    assert solution.code == CART.replace(EMPTY, f"        {BODY}\n")
    assert "tests/test_cart.py::test_unrelated" in solution.notices[0]
    assert (tmp_path / "src/shop/cart.py").read_text() == CART
    prompt = llm.prompts("fix")[0]
    assert all(each in prompt for each in ("# In euros.", "To the nearest.", "assert 0 == 30"))
    assert ("euros * 100" in prompt, prompt.count("# In euros.")) == (False, 1)
    assert "    def total(self) -> int:" in prompt.partition("This attempt")[2]


@pytest.mark.parametrize(
    "deed",
    [
        "open('.env').close()",
        "open('src/shop/.key').close()",
        "open('link').close()",
        "open('new', 'w').close()",
    ],
)
def test_tests_read_no_dot_file_and_write_nothing(solve, tmp_path, deed):
    (tmp_path / "link").symlink_to(tmp_path / ".env")
    solution = solve(ByStage(sample=reply(f"{deed}; {BODY}")), strategy="direct")
    assert (solution.status, solution.public.passed) == ("unsolved", 1)
    assert "PermissionError" in (solution.run_folder / "events.jsonl").read_text()


@pytest.mark.parametrize(
    "body", ["import os; os._exit(0)", "import pytest; pytest.skip()", "while True: pass"]
)
def test_a_function_cannot_pass_by_ending_its_tests(solve, monkeypatch, body):
    monkeypatch.setattr("engrain.judge.formats.projects.problems._LEAST_SECONDS", 0.5)
    assert solve(ByStage(sample=reply(body)), strategy="direct").public.passed <= 1


def test_a_function_that_passes_already_costs_no_call(solve):
    files = {"src/shop/cart.py": CART.replace(EMPTY, f"        {BODY}\n")}
    with pytest.raises(UserError, match="test_unrelated, do not call it"):
        solve(ByStage(), files)
    solution = solve(ByStage(), files | {"tests/test_cart.py": SHARED})
    assert (solution.status, solution.calls) == ("solved", 0)


def test_its_doctest_is_a_test_too(solve):
    files = {
        "src/shop/cart.py": CART.replace(
            "In cents.", "\n        >>> Cart([9]).total()\n        1\n        "
        )
    }
    solution = solve(ByStage(sample=reply(BODY)), files, strategy="direct")
    assert (solution.public.passed, solution.public.total) == (4, 5)


@pytest.mark.parametrize(
    ("files", "target", "cause"),
    [
        (
            {"tests/test_more.py": "import nowhere"},
            "Cart.total",
            "(?s)cannot be collected.*nowhere",
        ),
        ({"tests/conftest.py": "1 / 0"}, "Cart.total", "(?s)cannot be collected.*ZeroDivision"),
        ({"tests/test_cart.py": "def test_it(): pass"}, "Cart.total", "None of the 1 tests"),
        ({}, "Cart.totl", "did you mean 'Cart.total'"),
    ],
)
def test_what_cannot_be_tested_is_refused_unpaid(solve, files, target, cause):
    with pytest.raises(UserError, match=cause):
        solve(llm := ByStage(), files, f"src/shop/cart.py::{target}")
    assert not llm.asked


def test_the_projects_own_environment_runs_the_tests(solve, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / ".venv"], check=True)
    llm = ByStage(sample=reply(f"import only_here; {BODY}"))
    with pytest.raises(UserError, match=r"\.venv/bin/python -m pip install pytest"):
        solve(llm)
    (packages,) = tmp_path.glob(".venv/lib/*/site-packages")
    (packages / "only_here.py").touch()
    (packages / "ours.pth").write_text(sysconfig.get_path("purelib"))
    assert solve(llm, strategy="direct").status == "solved"


def test_the_command_prints_a_patch_and_writes_only_where_it_is_told(engrain, folder, chat_server):
    module = folder(PROJECT) / "src/shop/cart.py"
    module.write_bytes(CART.replace("\n", "\r\n").encode())
    chat_server.script = [f"```python\n{reply(BODY)}```"]
    how = ["--model", "m", "--base-url", chat_server.url, "--strategy", "direct"]
    ended = engrain("solve", "src/shop/cart.py::Cart.total", "-o", "src/shop/cart.py", *how)
    changed = [line for line in ended.stdout.splitlines()[2:] if line[0] in "+-"]
    assert changed == [f"-{EMPTY.rstrip()}", f"+        {BODY}"]
    assert (
        module.read_bytes()
        == CART.replace(EMPTY, f"        {BODY}\n").replace("\n", "\r\n").encode()
    )


SHARED = """
import pytest
from shop.cart import Cart

@pytest.fixture(scope="module")
def total():
    return Cart([1]).total()

def test_type(total):
    assert isinstance(total, int)

def test_value(total):
    assert total == 100
"""


def test_a_test_counts_though_a_shared_fixture_made_the_call(solve):
    files = {
        "tests/test_cart.py": SHARED,
        "src/shop/cart.py": CART.replace(EMPTY, "        return 0\n"),
    }
    solution = solve(ByStage(sample=reply("return 1")), files, strategy="direct")
    assert (solution.status, solution.public.total) == ("unsolved", 2)


def test_a_reply_without_the_function_loses_nothing(solve):
    solution = solve(ByStage(sample="class Cart:\n    total = lambda self: 0\n"), strategy="direct")
    assert (solution.status, solution.code) == ("unsolved", CART)


def test_what_a_link_hides_is_not_shown_to_the_llm(solve, folder):
    home = folder({".secret/keys.py": "TOKEN = 'canary'", "src/shop/__init__.py": ""})
    (home / "src/shop/conf").symlink_to(home / ".secret")
    files = {"src/shop/cart.py": f"{CART}def later():\n    from .conf.keys import TOKEN\n"}
    solve(llm := ByStage(sample=reply(BODY)), files, strategy="direct")
    assert "canary" not in llm.prompts("sample")[0]


def test_a_namespace_package_and_unsteady_test_names_need_no_option(folder, sandbox):
    home = folder(
        {
            "pyproject.toml": "[tool.pytest.ini_options]\npythonpath = ['src']\naddopts = '--ff'",
            "src/ns/two.py": "TWO = 2",
            "src/ns/deep/m.py": 'from ..two import TWO\ndef f(x):\n    """\n    >>> f(3)\n    6\n    """\n',
            "tests/test_m.py": "import pytest, uuid\nfrom ns.deep.m import f\n"
            "@pytest.mark.parametrize('x', [str(uuid.uuid4())])\ndef test_f(x): assert f(x) == x + x",
        }
    )
    llm = ByStage(sample="def f(x):\n    return TWO * x\n")
    solution = library.solve(
        f"{home}/src/ns/deep/m.py::f", model=llm, runs=home / "runs", sandbox=sandbox
    )
    assert (solution.status, solution.public.total) == ("solved", 2)
    assert "TWO = 2" in llm.prompts("sample")[0]
