"""Engrain's end of one worker process: it hands over files and reads back what was written."""

import ctypes
import io
import marshal
import os
import socket
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import cast

from engrain.sandbox.inside import BROKEN, IMAGE, PROGRAM
from engrain.sandbox.types import (
    Companions,
    Environment,
    Excess,
    Executable,
    Job,
    Run,
    SandboxError,
)
from engrain.support.errors import option

_STDERR_BYTES = 16_384
_DIAGNOSTIC_BYTES = 4096
_CLOSE_ON_EXEC = 1

# Only the `inside` package is imported, so that nothing else of Engrain is in a program's memory.
_BOOT = """
import sys
del sys.path[0]
sys.path.append(sys.argv[1])
from inside.worker import ForkServer
sys.path.pop()
ForkServer(int(sys.argv[2]), sys.argv[3], sys.argv[4] == "True").serve()
"""


class WorkerDiedError(Exception):
    """The worker ended in the middle of a run, which says nothing about the program."""


class Worker:
    """A fresh interpreter with an empty environment, which runs one job at a time."""

    def __init__(self, confined: bool, environment: Environment | None = None) -> None:
        self.environment, chosen = environment, environment or Environment(sys.executable)
        self._folder = Path(tempfile.mkdtemp(prefix="engrain-"))
        self._scratch, self._sources = self._folder / "scratch", self._folder / "program"
        self._scratch.mkdir()
        self._sources.mkdir()
        self._written: Companions | bytes = ()
        self._control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        variables = {
            "HOME": str(self._scratch),
            "TMPDIR": str(self._scratch),
            "LC_ALL": "C.UTF-8",
            "OMP_NUM_THREADS": "1",
            "PYTHONHASHSEED": "0",  # The same program and input give the same verdict.
            "LD_LIBRARY_PATH": str(Path(chosen.python).resolve().parents[1] / "lib"),
        }
        extras = chosen.preloaded, chosen.readable, chosen.listable  # Too many for arguments.
        (self._folder / "environment").write_bytes(marshal.dumps(extras, 4))
        arguments = [Path(__file__).parent, theirs.fileno(), self._folder, confined]
        with ExitStack() as stack, theirs:
            # The streams that Python builds now are those of regular files, as each program's are.
            stdin, stdout, stderr = (_memory_file(stack, b"") for _ in range(3))
            self._process = subprocess.Popen(
                [chosen.python, "-B", "-s", "-c", _BOOT, *map(str, arguments)],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                pass_fds=[theirs.fileno()],
                cwd=self._scratch,
                env=variables,
                process_group=0,  # Ctrl-C is for Engrain to handle.
            )

    def run(self, executable: Executable, job: Job, connected: Mapping[int, int]) -> Run:
        """Run `job`, compiled. It gets the files of `connected` under the numbers of their keys."""
        if executable.kind == "python":  # For tracebacks to quote, and imports to find.
            self._write_sources((*job.companions, (PROGRAM, job.code)))
        if executable.kind == "runtime" and executable.image != self._written:
            self._write_sources(())
            (self._scratch / IMAGE).write_bytes(executable.image)
            self._written = executable.image
        for name, content in job.files.items():
            (self._scratch / Path(name).name).write_bytes(_encode(content))
        with ExitStack() as stack:
            contents = (executable.image, _encode(job.stdin), b"", b"")
            image, stdin, stdout, stderr = (_memory_file(stack, content) for content in contents)
            streams = {0: stdin, 1: stdout, 2: stderr, **connected}
            reply = self._exchange(_request(executable, job), [image, *streams.values()])
            exit_code, seconds, excess = reply.split(" ")
            output = _tail(stdout, job.limits.output_mib << 20)
            errors = _tail(stderr, _STDERR_BYTES)
            if (
                executable.kind == "compiler" or executable.archives
            ):  # A compiler's first error matters most.
                errors = os.pread(stderr, _DIAGNOSTIC_BYTES, 0)
        if job.output_file:
            output = b""
            with suppress(OSError):  # The program wrote no such file.
                output = (self._scratch / Path(job.output_file).name).read_bytes()
        if executable.archives:
            output = _archive(self._scratch, executable.archives)
        _empty(self._scratch)
        return Run(
            output,
            errors.decode(errors="replace").replace(f"{self._sources}/", ""),
            int(exit_code),
            float(seconds),
            cast(Excess | None, excess or None),
        )

    def close(self) -> None:
        """End the worker and whatever it is running. Any thread may call this."""
        with suppress(OSError):
            self._control.shutdown(socket.SHUT_RDWR)
        self._process.wait()
        self._control.close()
        if self._folder.exists():  # It was killed before it could clear up.
            _empty(self._folder)
            with suppress(FileNotFoundError):
                self._folder.rmdir()

    def _write_sources(self, sources: Companions) -> None:
        if sources != self._written:
            _empty(self._sources)
            for name, text in sources:
                (self._sources / Path(name).name).write_bytes(_encode(text))
            self._written = sources

    def _exchange(self, request: bytes, files: list[int]) -> str:
        with suppress(OSError):  # A worker that could not start has left its reason to be read.
            socket.send_fds(self._control, [request], files)
        reply = ""
        for _ in range(2):  # A reset is reported ahead of a message that is still waiting.
            with suppress(OSError):
                reply = reply or self._control.recv(1024).decode()
        if not reply:
            raise WorkerDiedError
        if reply.startswith(BROKEN):
            raise SandboxError(
                f"Cannot confine programs here, because {reply.removeprefix(BROKEN)}: use Linux "
                f"5.13 or later with Landlock on, or pass {option('unconfined')} to run them with "
                "your rights."
            )
        return reply


def _request(executable: Executable, job: Job) -> bytes:
    """The arguments of `inside.request.RunRequest`."""
    limits = job.limits
    command = (part.replace("{memory_mib}", str(limits.memory_mib)) for part in executable.command)
    what = executable.kind, executable.readable, executable.search_path, (*command, *job.arguments)
    room = limits.memory_mib << 20, limits.output_mib << 20
    return marshal.dumps((*what, limits.seconds, job.waiting_seconds, *room), 4)


def _archive(folder: Path, pattern: str) -> bytes:
    import zipfile  # Slow to import, and few languages need it.

    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        for file in sorted(folder.rglob(pattern)):
            archive.write(file, file.relative_to(folder))
    return packed.getvalue()


def _encode(text: str) -> bytes:
    return text.encode(errors="replace")


def _memory_file(stack: ExitStack, content: bytes) -> int:
    """A regular file that has no name, costs no disk, and is closed with `stack`."""
    # Conda's Python is built without os.memfd_create.
    if (file := _libc().memfd_create(b"engrain", _CLOSE_ON_EXEC)) < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    stack.callback(os.close, file)
    if content:
        os.pwrite(file, content, 0)
    return int(file)


@cache
def _libc() -> ctypes.CDLL:
    return ctypes.CDLL(None, use_errno=True)


def _tail(file: int, most: int) -> bytes:
    size = os.fstat(file).st_size
    return os.pread(file, min(size, most), max(0, size - most))


def _empty(folder: Path) -> None:
    with suppress(OSError):  # Plain files are all that most programs leave.
        for name in os.listdir(folder):
            os.unlink(folder / name)
        return
    # `shutil.rmtree` gives up on folders that a program nested deeply or made unreadable.
    script = 'chmod -R u+rwx "$0"; find "$0" -mindepth 1 -delete'
    subprocess.run(["sh", "-c", script, folder], capture_output=True, check=False)
