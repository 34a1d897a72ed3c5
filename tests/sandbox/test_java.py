import shutil
from dataclasses import replace

import pytest

import engrain
from engrain.judge import Judge, Problem
from engrain.sandbox import LANGUAGES, Job, Limits, SandboxError
from tests.flow.test_auto import PROBLEM, ByStage

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("javac"), reason="no JDK is installed"),
]

# One program for many cases, since compiling is what takes the time.
TRICKS = """
package contest.one;
import java.nio.file.*;
// public class Decoy {
class Helper { static int depth(int n) { return n == 0 ? 0 : 1 + depth(n - 1); } }
public class Tricks {
    public static class Inner {}
    public static void main(String[] arguments) throws Exception {
        var words = new java.util.Scanner(System.in);
        String what = words.next();
        if (what.equals("recurse")) System.out.println("é " + Helper.depth(1_000_000));
        if (what.equals("read")) System.out.println(Files.readString(Path.of(words.next())));
        if (what.equals("write")) Files.writeString(Path.of(words.next()), "changed");
        if (what.equals("start")) new ProcessBuilder("/bin/true").start();
        if (what.equals("listen")) new java.net.ServerSocket(0, 1, java.net.InetAddress.getLoopbackAddress());
        if (what.equals("allocate")) System.out.println(new long[100_000_000].length);
        while (what.equals("spin")) {}
    }
}
"""


@pytest.fixture(scope="module")
def answer(sandbox):
    judge = Judge(Problem("tricks", "", limits=Limits(1.5, 256)), sandbox, LANGUAGES["java"])
    return lambda given: judge.answer(TRICKS, given)


def test_the_class_with_main_is_run_on_a_deep_stack(answer):
    assert answer("recurse").output == "é 1000000\n"


def test_the_limits_hold(answer):
    assert (answer("allocate").verdict, answer("spin").verdict) == ("memory", "timeout")


def test_it_is_confined_like_any_other_program(answer, folder):
    canary = folder({"canary": "untouched"}) / "canary"
    for given in (f"read {canary}", f"write {canary}", "start", "listen"):
        assert answer(given).verdict == "error"
    assert canary.read_text() == "untouched"


def test_the_compilers_complaint_is_given(sandbox):
    failed = sandbox.build(Job("public class Main { int x = y; }", runtime="java"))
    assert failed.stderr.startswith("Main.java:1: error: cannot find symbol")


def test_a_problem_is_solved_in_java(sandbox, tmp_path):
    program = """public class Main { public static void main(String[] a) {
    System.out.println(new java.util.Scanner(System.in).nextInt() == 3 ? 4 : 11); } }"""
    llm = ByStage(sample=f"Here:\n```java\n{program}\n```")
    how = {"model": llm, "strategy": "direct", "runs": tmp_path, "sandbox": sandbox, "quiet": True}
    solution = engrain.solve(replace(PROBLEM, limits=Limits()), language="java", **how)
    assert (solution.status, solution.code) == ("solved", f"{program}\n")
    assert "labels. Call its public class `Main`" in llm.prompts("sample")[0]


def test_a_missing_jdk_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match="default-jdk"):
        LANGUAGES["java"].require()
