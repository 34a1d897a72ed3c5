"""The embedded model's process: prints its address, and serves until its standard input closes."""

import os
import sys

CONTEXT_TOKENS = 8192
SLOTS = 16
"""Replies that are written at once. Reading the weights is the cost, and they share it."""


def serve_weights(weights: str) -> None:
    import xllamacpp

    settings = xllamacpp.CommonParams()
    settings.model.path = weights
    settings.hostnames = ["127.0.0.1"]
    settings.port = 0
    settings.api_keys = [os.environ["ENGRAIN_SERVER_KEY"]]
    settings.ui = False
    settings.verbosity = 1  # Errors only.
    settings.n_ctx = CONTEXT_TOKENS
    settings.n_parallel = SLOTS
    settings.kv_unified = True  # The slots share the context, and samples share their prompt.
    settings.cache_ram_mib = 0  # The prompt in hand is reused; older ones would take gigabytes.
    if threads := os.environ.get("ENGRAIN_THREADS") or _cores():
        settings.cpuparams.n_threads = settings.cpuparams_batch.n_threads = int(threads)
    server = xllamacpp.Server(settings)
    print(server.listening_address, flush=True)
    sys.stdin.read()
    os._exit(0)  # A clean stop would wait for the reply in progress.


def _cores() -> int | None:
    """llama.cpp counts the machine's physical cores, even where this process is given fewer."""
    if sys.platform == "linux" and len(allowed := os.sched_getaffinity(0)) != os.cpu_count():
        return len(allowed)
    return None


if __name__ == "__main__":
    serve_weights(sys.argv[1])
