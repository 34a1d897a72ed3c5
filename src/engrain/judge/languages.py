"""The languages that a program may be written in."""

from dataclasses import dataclass
from pathlib import PurePath

from engrain.judge.interfaces import Function, Streams
from engrain.sandbox import Runtime
from engrain.support.errors import UserError


@dataclass(frozen=True)
class Language:
    """All that differs from one language to the next."""

    name: Runtime
    """As `--language` spells it, and as the sandbox knows how to run it."""
    title: str
    suffixes: tuple[str, ...]
    fence_tags: tuple[str, ...]
    """What may follow the backticks of a Markdown block, the usual tag first."""
    program_hallmark: str
    overflow_guard: str = ""
    """A first line that makes a program crash where a signed integer would wrap round."""

    @property
    def suffix(self) -> str:
        return self.suffixes[0]

    @property
    def fence_tag(self) -> str:
        return self.fence_tags[0]

    def hallmark(self, interface: Streams | Function) -> str:
        """A pattern that a whole answer matches, and a fragment seldom does."""
        return interface.hallmark if isinstance(interface, Function) else self.program_hallmark


PYTHON = Language(
    "python", "Python", (".py",), ("python", "py", "python3", "py3"), Streams.hallmark
)
CPP = Language(
    "cpp",
    "C++",
    (".cpp", ".cc", ".cxx", ".c++"),
    ("cpp", "c++", "cc", "cxx", "c", "c++11", "c++14", "c++17", "c++20", "cpp17", "cpp20"),
    r"\bmain\s*\(",
    '#pragma GCC optimize("trapv")',
)
LANGUAGES: dict[str, Language] = {language.name: language for language in (PYTHON, CPP)}


def language_named(name: str) -> Language:
    """The language that `name` stands for, such as `cpp` or `C++`."""
    for language in LANGUAGES.values():
        if name.lower() in (language.name, language.title.lower()):
            return language
    raise UserError(f"Engrain runs no {name!r} programs: choose {' or '.join(LANGUAGES)}.")


def language_of(path: PurePath | str) -> Language | None:
    """The language that a file's suffix shows, if any."""
    suffix = PurePath(path).suffix.lower()
    return next((each for each in LANGUAGES.values() if suffix in each.suffixes), None)
