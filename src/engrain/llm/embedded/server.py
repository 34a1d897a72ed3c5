"""The embedded model's process: prints its address, and serves until its standard input closes.

    server.py WEIGHTS THREADS [LLAMA_SERVER]

It runs llama.cpp from the `xllamacpp` wheel, or else keeps watch over a `llama-server`. With 0
threads, llama.cpp chooses.
"""

import ctypes
import os
import re
import signal
import subprocess
import sys
import threading
from collections.abc import Callable

CONTEXT_TOKENS = 8192
SLOTS = 16
"""Replies that are written at once. Reading the weights is the cost, and they share it."""
KEY_VARIABLE = "LLAMA_API_KEY"
_PR_SET_PDEATHSIG = 1
_BATCH_TOKENS = 512  # A caller that hangs up is noticed between batches of its prompt.


def serve_from_wheel(weights: str, threads: int) -> None:
    import xllamacpp

    _end_with_engrain(lambda: None)
    settings = xllamacpp.CommonParams()
    settings.model.path = weights
    settings.hostnames = ["127.0.0.1"]
    settings.port = 0
    settings.api_keys = [os.environ[KEY_VARIABLE]]
    settings.ui = False
    settings.endpoint_slots = False
    settings.verbosity = 1  # Errors only.
    settings.n_ctx = CONTEXT_TOKENS
    settings.n_batch = _BATCH_TOKENS
    settings.n_parallel = SLOTS
    settings.kv_unified = True  # The slots share the context, and samples share their prompt.
    settings.cache_ram_mib = 0  # The prompt in hand is reused; older ones would take gigabytes.
    if threads:
        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = threads
    server = xllamacpp.Server(settings)
    print(server.listening_address, flush=True)
    threading.Event().wait()


def serve_from_program(weights: str, threads: int, program: str) -> None:
    """The same settings, as `llama-server` takes them."""
    command = [
        *(program, "--model", weights, "--host", "127.0.0.1", "--port", "0"),
        *("--no-webui", "--no-slots", "--offline", "--jinja"),
        *("--verbosity", "3"),  # The level at which it tells its port.
        *("--ctx-size", str(CONTEXT_TOKENS), "--parallel", str(SLOTS)),
        *("--batch-size", str(_BATCH_TOKENS), "--kv-unified", "--cache-ram", "0"),
        # This changes nothing, but is refused by releases that can put no limit on thinking.
        *("--reasoning-budget-message", ""),
        *(("--threads", str(threads), "--threads-batch", str(threads)) if threads else ()),
    ]
    try:
        server = subprocess.Popen(
            command,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            preexec_fn=_end_with_parent if sys.platform == "linux" else None,
        )
    except OSError as error:
        sys.exit(f"error: {error.strerror}")
    _end_with_engrain(server.kill)
    assert server.stdout
    announced = False
    for line in server.stdout:
        os.write(sys.stderr.fileno(), line)
        if not announced and (found := re.search(rb"listening on (http://127\.0\.0\.1:\d+)", line)):
            print(found[1].decode(), flush=True)
            announced = True
    status = server.wait()
    sys.exit(128 - status if status < 0 else status)  # A signal, as a shell tells it.


def _end_with_engrain(stop_child: Callable[[], None]) -> None:
    """The pipe closes however Engrain ends. A clean stop would wait for the reply in progress."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        if sys.platform != "win32":  # The program may be a script that starts the real one.
            os.killpg(os.getpid(), signal.SIGKILL)
        stop_child()
        os._exit(0)

    threading.Thread(target=watch, daemon=True).start()


def _end_with_parent() -> None:
    """For when this process is killed along with Engrain, and so cannot stop its child."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    if len(sys.argv) > 3:
        serve_from_program(sys.argv[1], int(sys.argv[2]), sys.argv[3])
    else:
        serve_from_wheel(sys.argv[1], int(sys.argv[2]))
