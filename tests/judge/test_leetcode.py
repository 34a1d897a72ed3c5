import pytest
from hypothesis import given
from hypothesis import strategies as st

import engrain
from engrain.judge import Judge, LeetCodeClass, StreamTest, read_challenge, statement_challenge
from engrain.judge.inside import leetcode
from engrain.support.errors import UserError
from tests.flow.test_auto import ByStage

TEXT = """Count the words longer than `limit`.

Example 1:

Input: words = ["a**b","c"], limit = 1
Output: 1
Explanation: Only one is.

Constraints:

1 <= words.length <= 105
"""
MARKDOWN = (
    TEXT.replace("Input:", "**Input:**").replace("Output:", "**Output:**").replace("[", "\\[")
)
HTML = (
    "<p>Count the words longer than <code>limit</code>.</p><p><strong>Example 1:</strong></p>\n"
    "<pre><strong>Input:</strong> words = [&quot;a**b&quot;,&quot;c&quot;], limit = 1\n"
    "<strong>Output:</strong> 1\n</pre><ul><li>1 &lt;= words.length &lt;= 10<sup>5</sup></li></ul>\n"
)
STARTER = (
    "class Solution:\n    def countLong(self, words: List[str], limit: int) -> int:\n        \n"
)
RIGHT = f"{STARTER.rstrip()}\n        return sum(Counter(w for w in words if len(w) > limit).values())\n"


def page(given, answer, header, words=""):
    return f"{words}\nExample:\nInput: {given}\nOutput: {answer}\n\nclass Solution:\n    def {header}:\n"


@pytest.fixture
def verdicts(sandbox):
    def judged(text, code):
        challenge = statement_challenge(text)
        code = challenge.problem.interface.complete(code)
        return [r.verdict for r in Judge(challenge.problem, sandbox).run_all(code, challenge.tests)]

    return judged


@pytest.mark.parametrize("starter", ["", STARTER])
@pytest.mark.parametrize("text", [TEXT, MARKDOWN, HTML])
def test_a_page_is_read_however_it_was_pasted(verdicts, text, starter):
    problem = statement_challenge(f"{text}\n{starter}").problem
    assert [(t.code.partition("(")[2], t.shows) for t in problem.public_tests] == [
        ("['a**b', 'c'], 1)", "1")
    ]
    assert ("10^5" in problem.statement, bool(problem.caveats)) == (True, not starter)
    assert verdicts(f"{text}\n{starter}", RIGHT) == ["accepted"]
    assert verdicts(f"{text}\n{starter}", RIGHT.replace(">", ">=", 2).replace("->=", "->")) == [
        "wrong"
    ]


@pytest.mark.parametrize(
    ("given", "answer", "header", "body", "words"),
    [
        (
            "head = [1,2]",
            "[2]",
            "f(self, head: Optional[ListNode]) -> Optional[ListNode]",
            "return head.next",
            "",
        ),
        ("head = [1]", "[]", "f(self, head)", "return head.next", "a linked list"),
        (
            "lists = [[1],[]]",
            "[1]",
            "f(self, lists: List[ListNode]) -> ListNode",
            "return lists[0]",
            "",
        ),
        (
            "root = [1,null,2,3]",
            "[2,3]",
            "f(self, root: TreeNode) -> TreeNode",
            "return root.right",
            "",
        ),
        (
            "root = [1,2,null,3], p = 2",
            "3",
            "f(self, root: 'TreeNode', p: 'TreeNode') -> 'TreeNode'",
            "return p.left",
            "",
        ),
        ("nums = [2,1]", "[1,2]", "f(self, nums: List[int]) -> None", "nums.sort()", ""),
        ("nums = [4,4,5]", "1, nums = [4,_,_]", "f(self, nums: List[int]) -> int", "return 1", ""),
        (
            "n = 2",
            "[[1,0],[0,1]]",
            "f(self, n: int)",
            "return permutations(range(n))",
            "Return them in any order.",
        ),
        ("n = 3", "0.33333", "f(self, n: int) -> float", "return 1 / n", ""),
        (
            "n = 100000",
            "0",
            "f(self, n: int) -> int",
            "g = cache(lambda n: n and g(n - 1)); return g(n)",
            "",
        ),
    ],
)
def test_values_go_in_and_come_out_as_on_leetcode(verdicts, given, answer, header, body, words):
    text, start = page(given, answer, header, words), f"class Solution:\n    def {header}:\n"
    assert verdicts(text, f"{start}        {body}\n") == ["accepted"]
    assert verdicts(text, f"{start}        return -7\n") == ["wrong"]


def test_a_list_of_50000_nodes_is_within_the_limit(sandbox):
    header, values = "f(self, head: ListNode) -> ListNode", list(range(50_000))
    problem = statement_challenge(page("head = [1]", "[1]", header)).problem
    code, test = (
        f"class Solution:\n    def {header}: return head",
        problem.interface.test([values], values),
    )
    assert Judge(problem, sandbox).run(code, test).verdict == "accepted"


def test_a_design_problem_is_a_run_of_calls(verdicts):
    text = 'Example 1:\n\nInput\n["Tally","add","total"]\n[[1],[2],[]]\nOutput\n[null,null,3]\n'
    code = (
        "class Tally:\n    def __init__(self, n): self.n = n\n"
        "    def add(self, n): self.n += n\n    def total(self): return self.n\n"
    )
    assert verdicts(text, code) == ["accepted"]
    assert verdicts(text, code.replace("+=", "*=")) == ["wrong"]


@pytest.mark.parametrize(
    ("given", "header"),
    [("head = [1], pos = 0", "f(self, head: ListNode)"), ("a = [1]", "f(self, a: 'Node')")],
)
def test_an_input_that_only_leetcode_can_build_is_refused(given, header):
    with pytest.raises(UserError, match="a way of its own"):
        statement_challenge(page(given, "true", header))


@given(st.lists(st.integers() | st.none(), max_size=12))
def test_a_tree_is_written_as_it_was_read(values):
    def is_reachable(count):
        return count <= 2 * sum(value is not None for value in values[:count])

    values = values[: next((n for n in range(len(values)) if not is_reachable(n)), len(values))]
    while values and values[-1] is None:
        values.pop()
    assert leetcode.as_plain(leetcode._tree(values), True) == values


def test_starter_code_with_a_doctest_needs_no_import(folder):
    stub = f"""{STARTER.rstrip()}\n        '''>>> Solution().countLong(["ab"], 1)\n1\n'''"""
    problem = read_challenge(folder({"long.py": stub}) / "long.py").problem
    assert isinstance(problem.interface, LeetCodeClass)
    assert [test.code for test in problem.public_tests] == ["countLong(['ab'], 1)"]


@pytest.mark.slow
def test_a_class_is_stressed_and_can_be_submitted_as_it_is(sandbox, tmp_path):
    wrong = RIGHT.replace("sum(Counter(", "len(set(").replace(".values()", "")
    llm = ByStage(
        sample=[wrong, f"class ListNode: pass\n\n{RIGHT}\nprint(Solution().countLong([], 1))\n"],
        brute_force=[
            f"{STARTER}        return len([w for w in words if len(w) > limit]){n}\n"
            for n in ("", "+0")
        ],
        generator="def generate(size): return random.choices(['a', 'bb'], k=size), 1\n"
        "def largest(): return generate(10**5)\n",
        validator="def validate(words, limit): return 1 <= len(words) <= 10**5\n",
    )
    solution = engrain.solve(
        f"{TEXT}\n{STARTER}", model=llm, runs=tmp_path, sandbox=sandbox, quiet=True
    )
    assert (solution.status, solution.evidence.level) == ("solved", "brute force")
    assert solution.code == f"from collections import Counter\nfrom typing import List\n\n{RIGHT}"
    saved = read_challenge(solution.run_folder / "tests")
    results = Judge(saved.problem, sandbox).run_all(
        saved.problem.interface.complete(wrong), saved.tests
    )
    assert {result.verdict for result in results} == {"accepted", "wrong"}


@pytest.mark.parametrize(
    ("given", "answer", "header", "body", "words"),
    [
        (
            "head = [1,2]",
            "[2,1]",
            "f(self, head: ListNode) -> ListNode",
            "return head",
            "Only nodes may be changed.",
        ),
        ("n = 2000", "2000000", "f(self, n: int) -> int", "return n * n / 2 + 7.5", ""),
        ("a = [2,1]", "[1,2]", "f(self, a: List[int]) -> List[int]", "a.sort()", ""),
    ],
)
def test_what_leetcode_rejects_is_rejected(verdicts, given, answer, header, body, words):
    code = f"class Solution:\n    def {header}:\n        {body}\n"
    assert verdicts(page(given, answer, header, words), code) == ["wrong"]


def test_a_design_problem_may_call_its_class_solution(verdicts):
    text = 'Input\n["Solution","get"]\n[[4],[]]\nOutput\n[null,4]\n'
    code = (
        "class Solution:\n    def __init__(self, n): self.n = n\n    def get(self): return self.n\n"
    )
    assert verdicts(text, code) == ["accepted"]


def test_the_types_of_python_2_are_read_from_the_docstring(verdicts):
    start = (
        'class Solution(object):\n    def f(self, other):\n        """:type other: TreeNode"""\n'
    )
    assert verdicts(
        f"Input: other = [5]\nOutput: 5\n\n{start}", f"{start}        return other.val\n"
    ) == ["accepted"]


def test_a_contest_statement_is_not_taken_for_a_page():
    text = "input\nstandard input\noutput\nstandard output\nEvaluate it.\n\nExamples\nInput\nA=1\nOutput\n1\n"
    assert statement_challenge(text).problem.public_tests == (StreamTest("A=1\n", "1\n"),)
