"""C++, in the standard of the user's choice."""

import hashlib
import re
import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from engrain.sandbox.language import COMPILER_LIMITS, Language, Start
from engrain.sandbox.languages.gcc import FLAGS, find_toolchain
from engrain.sandbox.types import Executable, Job, Limits, Run
from engrain.support.files import cache_folder, write_atomically

_SOURCE = re.compile(r"\w[\w.+-]*\.(cpp|cc|cxx|c\+\+)")
_EVERYTHING = "bits/stdc++.h"
_STANDARDS = (11, 14, 17, 20, 23)

_header_lock = threading.Lock()
_failed_headers: set[Path] = set()


@dataclass(frozen=True)
class Cpp(Language):
    standard: int = 20

    def require(self) -> None:
        find_toolchain()

    def compile(self, job: Job, start: Start) -> Executable | Run:
        runtime_folder = find_toolchain().runtime_folder
        files = dict(job.companions) | {"solution.cpp": job.code}
        native = partial(Executable, "native", readable=(runtime_folder,))
        # A checker's headers take seconds to compile, and it seldom changes, so its binary is kept.
        kept = self._cache() / hashlib.sha256(ascii(files).encode()).hexdigest()
        with suppress(OSError):
            return native(kept.read_bytes())
        wants_everything = any(_EVERYTHING in text for text in files.values())
        headers = self._precompiled_headers(start) if wants_everything else None
        linking = ["-s", "-fno-lto", "-Xlinker", f"-rpath={runtime_folder}"]
        arguments = [*filter(_SOURCE.fullmatch, files), *linking]
        run = self._gcc(start, arguments, files, COMPILER_LIMITS, headers)
        if run.failed:
            return run
        if job.companions:
            with suppress(OSError):
                write_atomically(kept, run.output_bytes)
        return native(run.output_bytes)

    def _precompiled_headers(self, start: Start) -> Path | None:
        """The header that contest programs include is most of the work of compiling them."""
        folder = self._cache() / "include"
        header = folder / f"{_EVERYTHING}.gch"
        with _header_lock, suppress(OSError):  # Without it, compiling only takes longer.
            if not header.exists() and header not in _failed_headers:
                _failed_headers.add(header)
                files = {"all.h": f"#include <{_EVERYTHING}>\n"}
                limits = replace(COMPILER_LIMITS, output_mib=512)
                run = self._gcc(start, ["-xc++-header", *files], files, limits)
                if not run.failed:
                    write_atomically(header, run.output_bytes)
                    _failed_headers.remove(header)
            return folder if header.exists() else None
        return None

    def _gcc(
        self,
        start: Start,
        arguments: list[str],
        files: dict[str, str],
        limits: Limits,
        headers: Path | None = None,
    ) -> Run:
        toolchain, extra = find_toolchain(), [str(headers)] if headers else []
        options = [f"-std=gnu++{self.standard}", *FLAGS, *(f"-I{each}" for each in (*extra, "."))]
        command = (toolchain.driver, *options, *arguments, "-o", "a.out")
        readable = (*toolchain.readable, *extra)
        compiler = Executable("compiler", b"", readable, toolchain.search_path, command)
        waiting_seconds = 10 * limits.seconds  # The driver sleeps while its passes work.
        job = Job("", "", limits, files, "a.out", waiting_seconds=waiting_seconds)
        return start(compiler, job)

    def _cache(self) -> Path:
        return cache_folder().absolute() / "cpp" / f"{find_toolchain().fingerprint}-{self.standard}"


_USUAL = Cpp(
    "cpp",
    "C++",
    (".cpp", ".cc", ".cxx", ".c++"),
    ("cpp", "c++", "cc", "cxx", "c", *(f"{c}{n}" for c in ("cpp", "c++") for n in _STANDARDS)),
    r"\bmain\s*\(",
    aliases=("cpp20", "c++20"),
    overflow_guard='#pragma GCC optimize("trapv")',
)
LANGUAGES = [
    _USUAL,
    *(
        replace(_USUAL, name=f"cpp{year}", title=f"C++{year}", aliases=(), standard=year)
        for year in _STANDARDS
        if year != _USUAL.standard
    ),
]
