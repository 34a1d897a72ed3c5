"""Each program is compiled once, however many threads want it."""

import threading
from dataclasses import dataclass, field
from functools import lru_cache

from engrain.sandbox.language import Start
from engrain.sandbox.languages import LANGUAGES
from engrain.sandbox.types import Executable, Job, Run


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    compiled: Executable | Run | None = None


class CompileCache:
    def __init__(self, start: Start) -> None:
        self._start = start
        self._slot, self._slots_lock = lru_cache(maxsize=128)(lambda *_: _Slot()), threading.Lock()

    def compiled(self, job: Job) -> Executable | Run:
        """The job's program, or the run that shows why there is none."""
        with self._slots_lock:
            slot = self._slot(job.runtime, job.code, job.companions, job.environment)
        with slot.lock:
            if slot.compiled is None:
                made = LANGUAGES[job.runtime].compile(job, self._start)
                slot.compiled = _complaint(made) if isinstance(made, Run) else made
            return slot.compiled


def _complaint(run: Run) -> Run:
    """The time that the compiler took, and any limit that it met, are not the program's."""
    reason = f"compiling it went past the limit on {run.exceeded}" if run.exceeded else run.stderr
    return Run(b"", reason, 1, 0.0, None)
