"""A sandboxed program must not be able to tell that it was forked."""

import subprocess
import sys

import pytest

from engrain.sandbox import Job

PROGRAMS = {
    "input": "print(input()); print(input())",
    "end of input": "input(); input(); input()",
    "open(0)": "print(open(0).read().split())",
    "/dev/stdin": "print(open('/dev/stdin').read())",
    "fstat": "import os; print(os.read(0, os.fstat(0).st_size))",
    "regular file": "import os, stat; print(stat.S_ISREG(os.fstat(0).st_mode))",
    "mmap": "import mmap; print(mmap.mmap(0, 0, access=mmap.ACCESS_READ).readline())",
    "os.write": "import os; os.write(1, b'raw')",
    "exit()": "print(1); exit(); print(2)",
    "quit(3)": "quit(3)",
    "exit with text": "import sys; sys.exit('bad')",
    "exit(256)": "exit(256)",
    "os._exit loses the buffer": "import os; print(1); os._exit(0)",
    "atexit": "import atexit; atexit.register(print, 'last'); print('first')",
    "atexit after a crash": "import atexit; atexit.register(print, 'last'); 1 / 0",
    "unflushed file": "out = open(1, 'w')\ndef f(): pass\nout.write('x')",
    "closed stdout": "import sys\nwith sys.stdout as out: out.write('x')",
    "replaced stdout": "import io, sys; print(1); sys.stdout = io.StringIO(); print(2)",
    "rewrapped stdout": "import io, sys; sys.stdout = io.TextIOWrapper(sys.stdout.buffer); print(1)",
    "destructor": "class A:\n    def __del__(self): print('gone')\na = A()",
    "late thread": (
        "import threading, time\n"
        "threading.Thread(target=lambda: (time.sleep(.05), print('late'))).start()"
    ),
    "crash in a thread": "import threading; threading.Thread(target=lambda: 1 / 0).start()",
    "daemon thread": (
        "import threading, time; threading.Thread(target=time.sleep, args=[9], daemon=True).start()"
    ),
    "deep recursion in a large stack": (
        "import functools, sys, threading\n"
        "sys.setrecursionlimit(10**6); threading.stack_size(1 << 29)\n"
        "f = functools.cache(lambda n: n and f(n - 1) + 1)\n"
        "threading.Thread(target=lambda: print(f(50_000))).start()"
    ),
    "raised stack limit": (
        "import resource as r; r.setrlimit(r.RLIMIT_STACK, (1 << 26, r.getrlimit(r.RLIMIT_STACK)[1]))"
    ),
    "depth at the default limit": (
        "def f(n):\n    try: return f(n + 1)\n    except RecursionError: return n\nprint(f(0))"
    ),
    "main module": "import sys; print(__name__, sys.modules[__name__].__dict__ is globals())",
    "own source": "print(len(open(__file__).read()))",
    "file name": "import sys; print(sys._getframe().f_code.co_filename == __file__)",
    "pickle": "import pickle\nclass A: pass\nprint(type(pickle.loads(pickle.dumps(A()))))",
    "alarm": (
        "import signal, time; signal.signal(signal.SIGALRM, lambda *_: exit(4))\n"
        "signal.setitimer(signal.ITIMER_REAL, .01); time.sleep(3)"
    ),
    "signal to itself": "import os; os.kill(os.getpid(), 15)",
    "asyncio": "import asyncio; print(asyncio.run(asyncio.sleep(0, 5)))",
    "temporary files": (
        "import tempfile\nwith tempfile.TemporaryDirectory() as d:\n"
        "    print(open(d + '/a', 'w').write('abc'))"
    ),
    "compiled modules": "import decimal, hashlib, random, statistics, zlib; print(zlib.crc32(b''))",
    "numpy": "import numpy; print(numpy.ones((9, 9)).dot(numpy.ones(9)).sum())",
    "unicode": "print('한글 é')",
    "syntax error": "def f(:",
}


@pytest.mark.slow
@pytest.mark.parametrize("code", PROGRAMS.values(), ids=PROGRAMS)
def test_output_and_exit_status_equal_a_real_process(sandbox, tmp_path, code):
    (tmp_path / "program.py").write_text(code)
    (tmp_path / "input").write_text("1 2\n3\n")
    with (tmp_path / "input").open() as stdin:
        command = [sys.executable, "-I", "program.py"]
        real = subprocess.run(command, stdin=stdin, cwd=tmp_path, capture_output=True, text=True)
    run = sandbox.run(Job(code, "1 2\n3\n"))
    assert (run.output, run.exit_code, run.exceeded) == (real.stdout, real.returncode, None)


def test_nothing_is_carried_from_one_run_to_the_next(sandbox):
    code = """
import builtins, math, os, random, sys
print(os.listdir(), hasattr(builtins, "mark"), math.pi > 3, os.environ.get("MARK"), sys.stdin.read())
print(random.random(), file=sys.stderr)
builtins.mark = math.pi = 1
os.environ["MARK"] = "1"
os.mkdir("locked", 0o500)
open("mark", "w").close()
"""
    runs = [sandbox.run(Job(code, text)) for text in ("a long input", "b", "")]
    assert [run.output for run in runs] == [
        f"[] False True None {text}\n" for text in ("a long input", "b", "")
    ]
    assert len({run.stderr for run in runs}) == 3


def test_a_traceback_quotes_the_program_alone(sandbox):
    stderr = sandbox.run(Job("x = 0\nprint(1 / x)")).stderr
    assert stderr.count("File") == 1
    assert 'File "solution.py", line 2' in stderr
    assert "print(1 / x)" in stderr
