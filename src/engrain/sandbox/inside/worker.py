"""The fork server: for each request it forks a program, confines it, watches it and reports.

A request is the marshalled arguments of `RunRequest`, with open files attached: the compiled program,
its three standard streams and perhaps a channel. The reply is `exit_code seconds excess`, or
`BROKEN` and a reason.
"""

import _signal as signal  # type: ignore[import-not-found]
import _socket
import gc
import marshal
import os
import resource
import struct
import sys
from functools import lru_cache

from . import BROKEN, PROGRAM
from .confinement import Confinement, die_with_parent
from .interpreter import run_as_main
from .request import RunRequest, within_ceiling
from .watch import Watch, folder_bytes

_TICK_SECONDS = 0.01
_MAX_OPEN_FILES = 64
_FILES_OF_A_REQUEST = 16  # A bound on their numbers, to which each confinement adds one.
_MAX_REQUEST_BYTES = 1 << 16
_COMMON_MODULES = (
    "bisect",
    "collections",
    "functools",
    "heapq",
    "itertools",
    "math",
    "re",
    "typing",
    "_pickle",
)
_FRAMES_BELOW_THE_PROGRAM = 5 if sys.version_info >= (3, 12) else 6  # 3.11 counts `exec` too.


class ForkServer:
    """Serves one `Sandbox` through `control`, until that is closed."""

    def __init__(self, control: int, folder: str, confined: bool) -> None:
        self._control = _socket.socket(fileno=control)
        self._folder, self._scratch = folder, f"{folder}/scratch"
        self._sources = f"{folder}/program"
        self._confined = confined
        self._confinements: dict[tuple[str, tuple[str, ...]], Confinement] = {}

    def serve(self) -> None:
        try:
            self._prepare()
            while True:
                message, attached, _, _ = self._control.recvmsg(
                    _MAX_REQUEST_BYTES, _socket.CMSG_SPACE(5 * 4), _socket.MSG_CMSG_CLOEXEC
                )
                if not message:
                    return
                files = [file for (file,) in struct.iter_unpack("i", attached[0][2])]
                request = _read(message)
                confinement = self._confinement(request) if self._confined else None
                if (pid := os.fork()) == 0:
                    self._become_program(request, files, confinement)
                for file in files:
                    os.close(file)
                self._control.send(self._supervise(pid, request))
        except ConnectionError:  # Engrain has gone.
            pass
        except OSError as error:
            self._control.send(f"{BROKEN}{error}".encode())
        finally:
            # Engrain may have been killed, so the worker clears up after itself.
            os.execvp("sh", ["sh", "-c", 'chmod -R u+rwx "$0"; rm -rf "$0"', self._folder])

    def _prepare(self) -> None:
        with open(f"{self._folder}/environment", "rb") as file:
            preloaded, self._readable, self._listable = marshal.load(file)
        for module in _COMMON_MODULES:
            __import__(module)
        _preload(preloaded)
        os.set_inheritable(self._control.fileno(), False)
        for kind, most in ((resource.RLIMIT_CORE, 0), (resource.RLIMIT_NOFILE, _MAX_OPEN_FILES)):
            resource.setrlimit(kind, within_ceiling(kind, most))
        sys.argv = [f"{self._sources}/{PROGRAM}"]
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)  # Too much output ends the program.
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGCHLD])
        sys.setrecursionlimit(sys.getrecursionlimit() + _FRAMES_BELOW_THE_PROGRAM)
        gc.freeze()  # A program's collections then touch, and so copy, none of our pages.

    def _confinement(self, request: RunRequest) -> Confinement:
        key = kind, readable = request.kind, request.readable
        if key not in self._confinements:
            if kind == "python":
                readable = (*_python_folders(), *self._readable)
            readable = (self._sources, *readable) if kind in ("python", "runtime") else readable
            self._confinements[key] = Confinement(kind, readable, self._listable, self._scratch)
        return self._confinements[key]

    def _become_program(
        self, request: RunRequest, files: list[int], confinement: Confinement | None
    ) -> None:
        status = 1
        try:
            try:
                image, *streams = files
                die_with_parent()
                for kind, limit in request.hard_limits:
                    resource.setrlimit(kind, limit)
                if self._may_fork(request):
                    os.setpgid(0, 0)  # So that whatever it starts can be ended with it.
                if confinement:
                    confinement.enter()
                if request.kind != "python":
                    self._execute(request, image, streams)
                code = marshal.loads(os.pread(image, os.fstat(image).st_size, 0))
                code = compile(code, PROGRAM, "exec") if isinstance(code, str) else code
            except Exception as error:
                self._control.send(f"{BROKEN}{error}".encode())
                raise
            self._control.close()
            _connect(streams)
            os.closerange(len(streams), _FILES_OF_A_REQUEST + len(self._confinements))
            sys.path.insert(0, self._sources)  # Only now: the worker must import nothing from it.
            sys.argv += request.arguments
            status = run_as_main(code)
        finally:
            os._exit(status)

    def _execute(self, request: RunRequest, image: int, streams: list[int]) -> None:
        """Become a binary. Every file but its streams is closed by that."""
        _connect(streams)
        environment = dict.fromkeys(("HOME", "TMPDIR"), self._scratch)
        if request.kind == "native":
            os.execve(image, ["solution", *request.arguments], environment)
        environment["PATH"] = request.search_path
        os.execve(request.arguments[0], request.arguments, environment)

    def _may_fork(self, request: RunRequest) -> bool:
        return not self._confined or request.kind == "compiler"

    def _supervise(self, pid: int, request: RunRequest) -> bytes:
        seconds, memory, output = request.seconds, request.memory, request.output
        watch, excess = None, None  # Most programs end before there is anything to watch.
        while True:
            signal.sigtimedwait([signal.SIGCHLD], _TICK_SECONDS)
            ended, status, usage = os.wait4(pid, os.WNOHANG)
            if ended:
                break
            watch = watch or Watch(pid, self._scratch, request)
            excess = excess or watch.excess()
            if excess or self._abandoned():
                os.kill(pid, signal.SIGKILL)
        if self._may_fork(request):
            _end_group(pid)
        exit_code = os.waitstatus_to_exitcode(status)
        used = usage.ru_utime + usage.ru_stime + (watch.seconds_asleep if watch else 0)
        if not excess and usage.ru_maxrss * 1024 > memory:
            excess = "memory"
        elif not excess and used > seconds:
            excess = "time"
        elif exit_code == -signal.SIGXFSZ:
            excess = "output"
        elif not excess and os.listdir(self._scratch) and folder_bytes(self._scratch) > output:
            excess = "disk"
        return f"{exit_code} {used} {excess or ''}".encode()

    def _abandoned(self) -> bool:
        try:
            return not self._control.recv(1, _socket.MSG_PEEK | _socket.MSG_DONTWAIT)
        except BlockingIOError:
            return False


@lru_cache(maxsize=8)
def _read(message: bytes) -> RunRequest:
    return RunRequest(*marshal.loads(message))


def _preload(names: tuple[str, ...]) -> None:
    """A module that fails here is left for a program to import, and to report."""
    for name in names:
        try:
            __import__(name)
        except BaseException:
            continue


def _python_folders() -> tuple[str, ...]:
    """Not all of sys.path: an editable install puts the user's own projects on it."""
    prefixes, names = (sys.prefix, sys.base_prefix), ("lib", sys.platlibdir)
    homes = {f"{prefix}/{name}" for prefix in prefixes for name in names}
    return *homes, *(path for path in sys.path if path.endswith("-packages"))


def _connect(streams: list[int]) -> None:
    for number, file in enumerate(streams):
        os.dup2(file, number)


def _end_group(leader: int) -> None:
    try:
        os.killpg(leader, signal.SIGKILL)
    except ProcessLookupError:
        return
