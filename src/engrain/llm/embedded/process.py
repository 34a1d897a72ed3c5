"""Choosing llama.cpp's server, starting it, and saying why it stopped.

It is a child process, so its logs, signal handlers and crashes stay out of the user's program. It
listens on loopback, behind a one-time key that no command line shows.
"""

import os
import re
import secrets
import shutil
import signal
import subprocess
import sys
import tempfile
from concurrent.futures import wait
from contextlib import suppress
from pathlib import Path

from engrain.llm.embedded import server
from engrain.support.errors import UserError, require_extra
from engrain.support.parallel import in_background, usable_cores

_WHEEL = "wheel"
_USE_THE_WHEEL = f"set ENGRAIN_LLAMA_SERVER={_WHEEL}"
_MOST_SECONDS_TO_LOAD = 900
_LOG_BYTES_READ = 32_000
_DEVICE_SETTINGS = re.compile(
    r"LLAMA_ARG_(DEVICE|N_GPU_LAYERS|MAIN_GPU|SPLIT_MODE|TENSOR_SPLIT|(N_)?CPU_MOE|FLASH_ATTN)"
)
_COMPLAINT = re.compile(r"^(?:[\d.]+ )?E .*|.*\b(?:error|failed|assert)\b.*", re.I | re.M)
_SIGNALS = {4: "it was built for another processor", 9: "it was killed, perhaps for want of memory"}


def find_program() -> str | None:
    """The `llama-server` that is named or on the PATH, or `None` for the wheel."""
    named = os.environ.get("ENGRAIN_LLAMA_SERVER")
    program = None if named == _WHEEL else shutil.which(os.path.expanduser(named or "llama-server"))
    if not program and named and named != _WHEEL:
        raise UserError(
            f"ENGRAIN_LLAMA_SERVER is {named}, which is no program: "
            f"give the path of a llama-server, or {_USE_THE_WHEEL}."
        )
    if not program:
        require_extra("local", "xllamacpp")
    return program


def thread_count() -> int:
    """0 leaves it to llama.cpp, which counts the machine's cores even where we are given fewer."""
    if not (asked := os.environ.get("ENGRAIN_THREADS", "").strip()):
        return 0 if usable_cores() == os.cpu_count() else usable_cores()
    if not re.fullmatch(r"[1-9][0-9]{0,2}", asked):
        raise UserError(f"ENGRAIN_THREADS is {asked}: make it a whole number from 1 to 999.")
    return int(asked)


class ServerProcess:
    """A server of `weights`, which is ready at `address` once this is made."""

    def __init__(self, weights: Path, program: str | None, threads: int) -> None:
        self.key = secrets.token_hex()
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts until `close`)
        self._process = subprocess.Popen(
            [
                sys.executable,
                "-P",
                server.__file__,
                weights,
                str(threads),
                *filter(None, [program]),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            text=True,
            env=_environment(self.key),
            process_group=0,  # Ctrl-C is for Engrain to handle.
        )
        try:
            assert self._process.stdout
            line = in_background(self._process.stdout.readline)
            in_time = wait([line], _MOST_SECONDS_TO_LOAD).done
            self.address = line.result().strip() if in_time else ""
            if not self.address:
                reason = self.failure(10) if in_time else None
                raise _not_started(weights, program, reason or "it never began to listen")
        except BaseException:
            self.close()
            raise

    def failure(self, wait_seconds: float) -> str | None:
        """Why the server has ended, if it has."""
        try:
            status = self._process.wait(wait_seconds)
        except subprocess.TimeoutExpired:
            return None
        if self._log.closed:
            return "it was closed"
        for number, meaning in _SIGNALS.items():
            if status in (-number, 128 + number):
                return meaning
        self._log.seek(max(0, self._log.seek(0, os.SEEK_END) - _LOG_BYTES_READ))
        log = self._log.read().decode(errors="replace")
        last_line = log.strip().rpartition("\n")[2]
        complaints = _COMPLAINT.findall(log) or [last_line]
        # In loading, the first fault causes the rest. Later, earlier ones are of other requests.
        said = complaints[-1 if self.address else 0]
        return (
            " ".join(re.sub(r"^(?:[\d.]+ )?E ", "", said).split())[:300] or f"exit status {status}"
        )

    def close(self) -> None:
        if sys.platform != "win32" and not self._log.closed:  # There, closing its input ends it.
            with suppress(ProcessLookupError, PermissionError):  # macOS says so of a dead group.
                os.killpg(self._process.pid, signal.SIGKILL)
        with self._process, self._log:  # Closes the pipes, and waits.
            pass


def _environment(key: str) -> dict[str, str]:
    """llama.cpp takes any option from a variable or the user's config.ini, tools and tunnels too."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("LLAMA_", "AIP_")) or _DEVICE_SETTINGS.fullmatch(name)
    }
    return kept | {server.KEY_VARIABLE: key, "XDG_CONFIG_HOME": os.devnull}


def _not_started(weights: Path, program: str | None, reason: str) -> UserError:
    if not program:
        return UserError(f"llama.cpp cannot run {weights}, so choose another ({reason}).")
    if re.search(r"(invalid|unknown) argument", reason):
        return UserError(f"{program} is too old, so update it or {_USE_THE_WHEEL} ({reason}).")
    return UserError(
        f"{program} cannot run {weights}, so choose another model or {_USE_THE_WHEEL} ({reason})."
    )
