"""All that differs from one programming language to the next."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from engrain.sandbox.types import Executable, Job, Limits, Run

COMPILER_LIMITS = Limits(seconds=30, memory_mib=2048)

Start = Callable[[Executable, Job], Run]
"""Runs a compiler in the sandbox, so that hostile source meets limits too."""


@dataclass(frozen=True)
class Language(ABC):
    name: str
    """As `--language` and `Job.runtime` spell it."""
    title: str
    suffixes: tuple[str, ...]
    fence_tags: tuple[str, ...]
    """What may follow the backticks of a Markdown block, the usual tag first."""
    hallmark: str
    """A pattern that a whole program matches, and a fragment seldom does."""
    aliases: tuple[str, ...] = ()
    overflow_guard: str = ""
    """A first line that makes a program crash where a signed integer would wrap round."""
    convention: str = ""
    """A sentence, less its full stop, that an LLM is told when it writes a program."""

    @property
    def suffix(self) -> str:
        return self.suffixes[0]

    @property
    def fence_tag(self) -> str:
        return self.fence_tags[0]

    @abstractmethod
    def require(self) -> None:
        """Say what to install, if programs cannot be compiled here."""

    @abstractmethod
    def compile(self, job: Job, start: Start) -> Executable | Run:
        """The job's program, or the compiler's run if that fails."""
