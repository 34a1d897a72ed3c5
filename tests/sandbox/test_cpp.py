"""The compiler's and the binary's guards are tried on files that the test itself made."""

import re
import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from engrain.sandbox import CPP, Job, Limits, Sandbox, SandboxError, language_named
from engrain.sandbox.languages import cpp

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("g++"), reason="g++ is not installed"),
]

# One program for many cases, since compiling is what takes the time.
TRICKS = r"""
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

int deep(int n) {
    volatile char frame[100] = {1};
    return n ? deep(n - 1) + frame[0] : 0;
}

int main(int, char **argv) {
    auto is = [&](const char *word) { return !strcmp(argv[1], word); };
    pthread_t thread;
    if (is("recurse")) printf("%d", deep(1000000));
    if (is("thread") && !pthread_create(&thread, 0, [](void *) { puts("hi"); return (void *)0; }, 0))
        pthread_join(thread, 0);
    if (is("files")) for (int file = 0; file < 999; file++) if (fcntl(file, F_GETFD) >= 0) printf("%d", file);
    if (is("environment")) for (char **each = environ; *each; each++) puts(*each);
    if (is("read")) printf("%d", open(argv[2], O_RDONLY));
    if (is("write")) printf("%d", open(argv[2], O_WRONLY));
    if (is("scratch")) printf("%d", creat("mine", 0600) > 0);
    if (is("fork")) printf("%d", fork());
    if (is("exec")) printf("%d", execl("/bin/true", "true", nullptr));
    if (is("socket")) printf("%d", socket(AF_INET, SOCK_STREAM, 0));
    if (is("signal")) printf("%d", kill(getppid(), 0));
    if (is("time")) for (volatile int spin = 0;;) spin = 1;
    if (is("memory")) for (char *volatile block;;) memset(block = new char[1 << 20], 1, 1 << 20);
    if (is("output")) for (;;) puts("more");
}
"""


def trick(sandbox, *arguments, limits=None):
    return sandbox.run(Job(TRICKS, limits=limits or Limits(), runtime="cpp", arguments=arguments))


@pytest.fixture
def canary(tmp_path):
    path = tmp_path / "canary"
    path.write_text("a_private_word\n")
    return path


@pytest.mark.parametrize(
    ("name", "output"),
    [("recurse", "1000000"), ("thread", "hi\n"), ("scratch", "1"), ("files", "012")],
)
def test_what_a_binary_may_do(sandbox, name, output):
    assert trick(sandbox, name).output == output


@pytest.mark.parametrize("name", ["read", "write", "fork", "exec", "socket", "signal"])
def test_a_binary_is_confined(sandbox, canary, name):
    assert trick(sandbox, name, str(canary)).output == "-1"


def test_a_binary_has_an_environment_of_its_own(sandbox):
    lines = trick(sandbox, "environment").output.splitlines()
    assert {line.partition("=")[0] for line in lines} == {"HOME", "TMPDIR"}


@pytest.mark.parametrize("excess", ["time", "memory", "output"])
def test_a_binary_has_limits(sandbox, excess):
    limits = Limits(seconds=0.2 if excess == "time" else 20, memory_mib=64, output_mib=1)
    assert trick(sandbox, excess, limits=limits).exceeded == excess


@pytest.mark.parametrize(
    "source",
    [
        '#include "{}"',
        'asm(".incbin \\"{}\\"");\nint main() {{}}',
        'asm(".include \\"{}\\"");\nint main() {{}}',
        '#line 1 "{}"\nan error whose line the compiler would quote',
    ],
)
def test_the_compiler_reads_only_its_toolchain(sandbox, canary, source):
    failed = sandbox.build(Job(source.format(canary), runtime="cpp"))
    assert str(canary) in failed.stderr
    assert "a_private_word" not in failed.stderr


MACRO_BOMB = "#define A0 x x\n" + "".join(f"#define A{n + 1} A{n} A{n}\n" for n in range(40))


@pytest.mark.parametrize(
    ("source", "limits", "complaint"),
    [
        (MACRO_BOMB + "#define ONE(all) all\nONE(A40)", Limits(20, 128), "memory"),
        (MACRO_BOMB + "#define x +0\n#if A40\n#endif", Limits(0.1), "limit on (time|waiting)"),
        ("char big[3 << 20] = {1}; int main() {}", Limits(20, output_mib=1), "size limit|limit on"),
    ],
    ids=["memory", "time", "size"],
)
def test_the_compiler_has_limits(sandbox, monkeypatch, source, limits, complaint):
    monkeypatch.setattr(cpp, "COMPILER_LIMITS", limits)
    failed = sandbox.build(Job(source, runtime="cpp"))
    assert failed.exceeded is None
    assert re.search(complaint, failed.stderr)


def test_a_program_is_compiled_once_and_its_header_once_for_all(monkeypatch, tmp_path):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path))
    monkeypatch.setattr(cpp, "_EVERYTHING", "cstdio")  # The real one takes seconds.
    monkeypatch.setattr(cpp, "FLAGS", (*cpp.FLAGS, "-H"))  # Lists the headers used.
    runs, gcc = [], cpp.Cpp._gcc

    def recording(*arguments):
        runs.append(gcc(*arguments))
        return runs[-1]

    monkeypatch.setattr(cpp.Cpp, "_gcc", recording)
    job = Job('#include <cstdio>\nint main() { puts("hi"); }', runtime="cpp")
    for expected_runs in (2, 3):
        with Sandbox() as sandbox, ThreadPoolExecutor(4) as threads:
            assert {run.output for run in threads.map(sandbox.run, [job] * 4)} == {"hi\n"}
        assert len(runs) == expected_runs
        assert runs[-1].stderr.startswith(f"! {tmp_path}")


def test_a_program_with_headers_is_kept_until_one_changes(monkeypatch, tmp_path):
    monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path))

    def status(number):
        companions = (("n.h", f"int n = {number};"),)
        job = Job('#include "n.h"\nint main() { return n; }', runtime="cpp", companions=companions)
        with Sandbox() as sandbox:
            return sandbox.run(job).exit_code

    assert (status(1), status(2)) == (1, 2)
    monkeypatch.delattr(cpp.Cpp, "_gcc")
    assert status(1) == 1


def test_a_cache_that_cannot_be_written_only_costs_time(monkeypatch, canary):
    monkeypatch.setenv("ENGRAIN_CACHE", str(canary))
    monkeypatch.setattr(cpp, "_EVERYTHING", "cstdio")
    with Sandbox(confined=False) as sandbox:
        assert not sandbox.run(Job("#include <cstdio>\nint main() {}", runtime="cpp")).failed


def test_a_missing_compiler_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(SandboxError, match=r"apt install g\+\+"):
        CPP.require()


def test_the_standard_can_be_chosen(sandbox):
    code = "int main() { return __cplusplus / 100 % 100; }"
    for name, year in (("cpp", 20), ("C++17", 17), ("cpp11", 11), ("c++20", 20)):
        assert sandbox.run(Job(code, runtime=language_named(name).name)).exit_code == year
