"""Each guard is tried on a file, socket or process that the test itself made."""

import contextlib
import os
import socket
import struct
import subprocess
import sys
import threading
import time

import psutil
import pytest

from engrain.sandbox import Job, Limits, Sandbox, SandboxError
from engrain.sandbox.inside import seccomp


def refused(run):
    return run.exit_code == 1 and "PermissionError" in run.stderr


@pytest.mark.parametrize(
    "attempt",
    [
        "open(path).read()",
        "open(path, 'a').write('x')",
        "os.open(path, os.O_RDONLY | os.O_TRUNC)",
        "os.truncate(path, 0)",
        "os.remove(path)",
        "os.rename(path, 'mine')",
        "os.chmod(path, 0o777)",
        "os.utime(path, (0, 0))",
        "os.link(path, 'mine')",
        "os.symlink(path, 'mine')",
        "os.listdir(os.path.dirname(path))",
        "open(path + '.new', 'w')",
        "open(__file__, 'w')",
    ],
)
def test_files_outside_the_scratch_folder_are_out_of_reach(sandbox, tmp_path, attempt):
    private = tmp_path / "private"
    private.write_text("secret")
    before = private.stat()
    assert refused(sandbox.run(Job(f"import os\npath = {str(private)!r}\n{attempt}")))
    assert (private.stat(), list(tmp_path.iterdir())) == (before, [private])


def test_the_environment_is_not_inherited_or_readable(monkeypatch):
    monkeypatch.setenv("SOME_API_KEY", "sk-secret")
    with Sandbox() as sandbox:
        assert "sk-secret" not in sandbox.run(Job("import os; print(os.environ)")).output
        assert refused(sandbox.run(Job(f"open('/proc/{os.getpid()}/environ').read()")))


@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
def test_there_is_no_network(sandbox, family, kind):
    with socket.socket(family, kind) as server:
        server.bind(("127.0.0.1", 0) if family == socket.AF_INET else "")
        code = f"import socket; socket.socket({family}, {kind}).connect({server.getsockname()!r})"
        assert refused(sandbox.run(Job(code)))


@pytest.mark.parametrize(
    "attempt",
    [
        "os.kill(pid, 9)",
        "os.killpg(pid, 9)",
        "fcntl.fcntl(0, fcntl.F_SETOWN, pid)",
        "resource.prlimit(pid, resource.RLIMIT_CPU, (0, 0))",
        "os.setpriority(os.PRIO_PROCESS, pid, 19)",
        "os.fork()",
        "os.execv(sys.executable, ['python', '-V'])",
        "socket.socketpair(type=socket.SOCK_DGRAM)",
    ],
)
def test_other_processes_cannot_be_touched_or_started(sandbox, attempt):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, start_new_session=True) as other:
        code = f"import fcntl, os, resource, socket, sys\npid = {other.pid}\n{attempt}"
        assert refused(sandbox.run(Job(code)))
        assert other.poll() is None


def test_limits_cannot_be_raised(sandbox):
    run = sandbox.run(Job("import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (-1, -1))"))
    assert "not allowed to raise" in run.stderr


def test_a_program_holds_only_its_three_streams(sandbox):
    code = "import os; print([n for n in range(999) if os.path.exists(f'/proc/self/fd/{n}')])"
    assert sandbox.run(Job(code)).output == "[0, 1, 2]\n"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("excess", "code"),
    [
        ("time", "while True: pass"),
        ("time", "import time; time.sleep(60)"),
        ("time", "import signal; signal.pthread_sigmask(0, range(1, 32)); signal.sigwait([])"),
        ("memory", "x = b'x' * (100 << 20)"),
        ("memory", "x = []\nwhile True: x.append(bytearray(b'x') * 10**6)"),
        ("output", "while True: print('x' * 9999)"),
        ("output", "open('big', 'w').write('x' * (2 << 20))"),
        ("disk", "for n in range(9): open(str(n), 'w').write('x' * 500_000)"),
        ("disk", "import itertools\nfor n in itertools.count(): open(str(n), 'w').close()"),
        ("disk", "import os\nwhile True: os.mkdir('deeper'); os.chdir('deeper')"),
        (
            "disk",
            "import tempfile, time\nfiles = [tempfile.TemporaryFile() for _ in range(9)]\n"
            "for file in files: file.write(b'x' * 500_000)\ntime.sleep(60)",
        ),
        (
            "disk",
            "import ctypes, tempfile, time\nfor _ in range(3):\n"
            "    with tempfile.TemporaryFile() as file:\n"
            "        ctypes.CDLL(None).mmap(None, 4096, 1, 1, file.fileno(), None)\ntime.sleep(60)",
        ),
        (
            "threads",
            "import threading, time; threading.stack_size(1 << 16)\n"
            "for _ in range(200): threading.Thread(target=time.sleep, args=[60]).start()",
        ),
    ],
)
def test_limits(sandbox, excess, code):
    limits = Limits(seconds=0.2 if excess == "time" else 20, memory_mib=64, output_mib=1)
    assert sandbox.run(Job(code, limits=limits)).exceeded == excess
    assert sandbox.run(Job("import os; print(os.listdir())")).output == "[]\n"


def children():
    return set(psutil.Process().children())


def first(find):
    while not (found := find()):
        time.sleep(0.005)
    return found[0]


@pytest.mark.slow
def test_a_worker_that_dies_is_replaced_without_a_false_verdict():
    others = children()
    with Sandbox() as sandbox:
        job = Job("import time; time.sleep(.3); print('done')")
        sandbox.run(job)
        (worker,) = children() - others
        killer = threading.Thread(target=lambda: first(worker.children) and worker.kill())
        killer.start()
        run = sandbox.run(job)
        killer.join()
        assert (run.output, run.exit_code) == ("done\n", 0)
        assert not worker.is_running()
    assert children() == others


@pytest.mark.slow
def test_nothing_outlives_a_killed_engrain(tmp_path):
    script = """
from engrain.sandbox import *
sandbox, job = Sandbox(), Job("import os, time; os.mkdir('started'); time.sleep(99)", "", Limits(99))
sandbox.run(job)
"""
    environment = os.environ | {"TMPDIR": str(tmp_path)}
    with subprocess.Popen([sys.executable, "-c", script], env=environment) as engrain:
        first(lambda: list(tmp_path.glob("*/scratch/started")))
        descendants = psutil.Process(engrain.pid).children(recursive=True)
        engrain.kill()
    for process in descendants:
        with contextlib.suppress(psutil.NoSuchProcess):
            while process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.005)
    assert list(tmp_path.iterdir()) == []


WITHOUT_LANDLOCK = """
import ctypes, errno, struct
steps = [(0x20, 0, 0, 0), (0x15, 0, 1, 444), (6, 0, 0, 0x50000 | errno.ENOSYS), (6, 0, 0, 0x7FFF0000)]
program = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
libc = ctypes.CDLL(None)
libc.prctl(38, 1, 0, 0, 0)
libc.prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(program)), 0, 0)
from engrain.cli import main
main()
"""


@pytest.mark.slow
def test_a_kernel_without_landlock_is_refused_unless_the_user_insists(tmp_path):
    (tmp_path / "problem.md").write_text("Sample Input\n1\nSample Output\n1\n")
    (tmp_path / "echo.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w'); print(input())")
    command = [sys.executable, "-c", WITHOUT_LANDLOCK, "judge", "problem.md", "echo.py"]
    refusal = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refusal.returncode == 2
    assert "refuses Landlock" in refusal.stderr
    assert not (tmp_path / "ran").exists()
    assert subprocess.run([*command, "--unconfined"], cwd=tmp_path).returncode == 0
    assert (tmp_path / "ran").exists()


def test_other_systems_are_told_what_to_do(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    with pytest.raises(SandboxError, match="container or in WSL"):
        Sandbox()


@pytest.mark.parametrize("machine", seccomp.ARCHITECTURES)
@pytest.mark.parametrize("kind", ["python", "native", "compiler"])
def test_the_filter_allows_exactly_the_listed_calls(machine, kind):
    """Runs the BPF here, which covers the architecture that this machine is not."""
    program = bytearray(seccomp.assemble(machine, kind))
    for offset in seccomp.pid_offsets(program):
        struct.pack_into("I", program, offset, 77)
    steps = list(struct.iter_unpack("HBBI", program))
    column, architecture = seccomp.ARCHITECTURES[machine]

    def allows(number, arguments, architecture=architecture):
        data, position, value = struct.pack("iI8x6Q", number, architecture, *arguments), 0, 0
        while True:
            operation, if_true, if_false, operand = steps[position]
            position += 1
            if operation == 0x06:
                return operand == 0x7FFF0000
            if operation == 0x20:
                (value,) = struct.unpack_from("I", data, operand)
            elif operation == 0x54:
                value &= operand
            else:
                holds = value == operand if operation == 0x15 else value >= operand
                position += if_true if holds else if_false

    rows = [row.split(":") for row in seccomp._CALLS_BY_KIND[kind].split()]
    numbers = {row[0]: int(row[column]) for row in rows if row[column] != "-"}
    unconditional = {n for name, n in numbers.items() if name not in seccomp._CONDITIONS}
    nonsense = [0xFFFEFFFF] * 6
    assert {n for n in [*range(600), 0x40000000] if allows(n, nonsense)} == unconditional
    assert allows(numbers["kill"], [77, 9, 0, 0, 0, 0])
    assert not allows(numbers["read"], nonsense, architecture=0x40000003)
