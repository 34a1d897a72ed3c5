"""What goes into the sandbox and what comes out."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from engrain.support.errors import UserError

Excess = Literal["time", "waiting", "memory", "output", "disk", "threads"]
Companions = tuple[tuple[str, str], ...]
"""The name and text of each header, module or other source that belongs with a program."""


class SandboxError(UserError):
    """The sandbox itself does not work. A program that fails is a `Run`, never this."""


@dataclass(frozen=True)
class Limits:
    """What one run may use."""

    seconds: float = 4.0
    """Time spent computing or asleep. Waiting for a core on a busy machine does not count."""
    memory_mib: int = 1024
    """Resident memory."""
    output_mib: int = 64
    """Each of standard output, standard error and the scratch folder."""


@dataclass(frozen=True)
class Environment:
    """A Python of the user's choice, and further files that its programs may read."""

    python: str
    preloaded: tuple[str, ...] = ()
    """Modules that its workers import once, unconfined."""
    readable: tuple[str, ...] = ()
    listable: tuple[str, ...] = ()
    """Folders in which only names can be seen."""


@dataclass(frozen=True)
class Job:
    """One run of a program."""

    code: str
    stdin: str = ""
    limits: Limits = field(default_factory=Limits)
    files: Mapping[str, str] = field(default_factory=dict)
    """Files that the program finds in its folder, by name."""
    output_file: str | None = None
    """A file in its folder to take as its output, in place of standard output."""
    runtime: str = "python"
    """The name of its language."""
    arguments: tuple[str, ...] = ()
    companions: Companions = ()
    waiting_seconds: float | None = None
    """For a program that waits on another: how long it may, apart from its time limit."""
    environment: Environment | None = None


@dataclass(frozen=True)
class Run:
    """How a program ended."""

    output_bytes: bytes
    stderr: str
    """The last part of standard error."""
    exit_code: int
    """Negative for a signal, as in `subprocess`."""
    seconds: float
    exceeded: Excess | None
    """The limit that the program went past, if any."""

    @cached_property
    def output(self) -> str:
        return self.output_bytes.decode(errors="replace")

    @property
    def failed(self) -> bool:
        return bool(self.exceeded or self.exit_code)


@dataclass(frozen=True)
class Dialogue:
    """How two programs ended, each of which read what the other printed."""

    first: Run
    second: Run
    second_ended_first: bool


@dataclass(frozen=True)
class Executable:
    """What a worker can start."""

    kind: Literal["python", "native", "compiler", "runtime"]
    image: bytes = b""
    """Marshalled code or source, a binary, or what a runtime finds in the file `IMAGE`."""
    readable: tuple[str, ...] = ()
    """The files and folders that it needs, beyond the system's libraries."""
    search_path: str = ""
    command: tuple[str, ...] = ()
    """How a compiler or a runtime is started. `{memory_mib}` stands for the job's limit."""
    archives: str = ""
    """A pattern. The files that it writes and that match are its output, as a ZIP archive."""
