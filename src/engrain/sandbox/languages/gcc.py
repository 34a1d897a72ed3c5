"""Finding g++, and the files that it needs: all that a confined compiler may read."""

import hashlib
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from functools import cache

from engrain.sandbox.types import SandboxError

# Contest programs look for ONLINE_JUDGE before they open files of their author's.
FLAGS = ("-O2", "-pthread", "-DONLINE_JUDGE", "-w", "-fmax-errors=5")


@dataclass(frozen=True)
class Toolchain:
    driver: str
    readable: tuple[str, ...]
    """Its programs, headers and libraries."""
    search_path: str
    """Where the driver finds the assembler and the linker."""
    runtime_folder: str
    """Where its libstdc++ is, which may be newer than the system's."""
    fingerprint: str


def find_toolchain() -> Toolchain:
    """The g++ on the user's PATH."""
    return _toolchain_on(os.environ.get("PATH", os.defpath))


@cache
def _toolchain_on(path: str) -> Toolchain:
    if not (found := shutil.which("g++", path=path)):
        raise SandboxError(
            "C++ needs g++ 10 or later, and there is none on your PATH: install it, "
            "as with `apt install g++`, `dnf install gcc-c++` or `conda install gxx`."
        )

    def ask(*arguments: str) -> str:
        environment = {"PATH": path, "LC_ALL": "C"}
        reply = subprocess.run([found, *arguments], env=environment, capture_output=True)
        if reply.returncode:
            reason = os.fsdecode(reply.stderr).strip().rpartition("\n")[2]
            raise SandboxError(f"{found} does not work ({reason}): install g++ 10 or later.")
        return os.fsdecode(reply.stdout or reply.stderr).strip()

    def locate(program: str) -> str:
        return os.path.abspath(shutil.which(program, path=path) or program)

    report = ask("-std=gnu++20", *FLAGS, "-v", "-fsyntax-only", "-xc++", os.devnull)
    settings = dict(re.findall(r"^([A-Z_]+)=(.*)", report, re.MULTILINE))
    if not {"COLLECT_GCC", "COMPILER_PATH", "LIBRARY_PATH"} <= settings.keys():
        raise SandboxError(f"{found} is not GCC: put g++ 10 or later first on your PATH.")
    driver = locate(settings["COLLECT_GCC"])  # What was found may be a wrapper, such as ccache.
    names = ("cc1plus", "collect2", "as", "ld")
    programs = [locate(ask(f"-print-prog-name={name}")) for name in names]
    headers = report.partition("<...> search starts here:\n")[2].partition("End of search list")[0]
    folders = [*headers.splitlines(), *settings["LIBRARY_PATH"].split(":")]
    runtime_folder = os.path.dirname(os.path.realpath(ask("-print-file-name=libstdc++.so")))
    needed = [driver, *programs, *filter(None, map(str.strip, folders)), runtime_folder]
    identity = f"{driver} {os.stat(driver).st_mtime_ns} {FLAGS}"
    return Toolchain(
        driver,
        tuple(dict.fromkeys(map(os.path.realpath, needed))),
        ":".join(dict.fromkeys(map(os.path.dirname, programs))),
        runtime_folder,
        hashlib.sha256(os.fsencode(identity)).hexdigest()[:16],
    )
