"""Java, on the JDK whose `javac` is on the PATH."""

import io
import os
import re
import shutil
import zipfile
from functools import cache
from pathlib import Path

from engrain.sandbox.inside import IMAGE
from engrain.sandbox.language import COMPILER_LIMITS, Language, Start
from engrain.sandbox.types import Executable, Job, Run, SandboxError

_OPTIONS = (
    "-XX:+UseSerialGC",  # Every thread's time counts.
    "-XX:-UsePerfData",
    "-XX:-UseContainerSupport",
    "-XX:+DisableAttachMechanism",
    "-XX:CompressedClassSpaceSize=128m",
    "-XX:+DisplayVMOutputToStderr",
    "-Xlog:disable",
    "-Dfile.encoding=UTF-8",
    "-Dstdout.encoding=UTF-8",
    "-Djava.io.tmpdir=.",
    "-Xmx{memory_mib}m",
    "-Xss256m",
)
_COMMENT_OR_TEXT = re.compile(r"""//.*|/\*[\s\S]*?\*/|"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\])*\'""")
_PUBLIC_CLASS = re.compile(r"\bpublic\s+(?:(?:final|abstract)\s+)?(?:class|enum|record)\s+(\w+)")
_MAIN_METHOD = (b"\x00\x04main", b"([Ljava/lang/String;)V")  # As a class file's constants.


class Java(Language):
    def require(self) -> None:
        _find_jdk(os.environ.get("PATH", os.defpath))

    def compile(self, job: Job, start: Start) -> Executable | Run:
        home, readable = _find_jdk(os.environ.get("PATH", os.defpath))
        name = _public_class(job.code)
        files = dict(job.companions) | {f"{name}.java": job.code}
        quick_start = [f"-J{option}" for option in (*_OPTIONS, "-XX:TieredStopAtLevel=1")]
        options = ("-proc:none", "-nowarn", "-Xmaxerrs", "5", "-encoding", "UTF-8", "-d", ".")
        sources = [file for file in files if file.endswith(".java")]
        command = (f"{home}/bin/javac", *quick_start, *options, *sources)
        compiler = Executable("runtime", b"", readable, command=command, archives="*.class")
        run = start(compiler, Job("", limits=COMPILER_LIMITS, files=files))
        if run.failed:
            return run
        main = _main_class(run.output_bytes, name)
        command = (f"{home}/bin/java", *_OPTIONS, "-DONLINE_JUDGE=true", "-cp", IMAGE, main)
        return Executable("runtime", run.output_bytes, readable, command=command)


def _public_class(code: str) -> str:
    """Java wants the file named after it."""
    bare = _COMMENT_OR_TEXT.sub(" ", code)
    for found in _PUBLIC_CLASS.finditer(bare):
        if bare.count("{", 0, found.start()) == bare.count("}", 0, found.start()):
            return found[1]
    return "Main"


def _main_class(jar: bytes, public: str) -> str:
    with zipfile.ZipFile(io.BytesIO(jar)) as archive:
        classes = {
            file.removesuffix(".class").replace("/", "."): archive.read(file)
            for file in archive.namelist()
        }

    def promise(name: str) -> tuple[bool, bool]:
        return all(mark in classes[name] for mark in _MAIN_METHOD), name.split(".")[-1] == public

    return max(classes, key=promise, default=public)


@cache
def _find_jdk(path: str) -> tuple[Path, tuple[str, ...]]:
    """Its folder, and all that it reads: Debian's links to its settings elsewhere."""
    compiler = shutil.which("javac", path=path)
    home = Path(compiler).resolve().parents[1] if compiler else None
    if not home or not (home / "lib" / "modules").is_file():
        raise SandboxError(
            "Java needs a JDK, 11 or later, with its own `javac` on your PATH: install one, as "
            "with `apt install default-jdk-headless` or `conda install openjdk`."
        )
    linked = [file for part in ("conf", "lib") for file in (home / part).rglob("*")]
    needed = [home, home / "bin/java", home / "bin/javac", *filter(Path.is_symlink, linked)]
    return home, tuple(str(each.resolve()) for each in needed)


LANGUAGES = [
    Java(
        "java",
        "Java",
        (".java",),
        ("java",),
        r"\bmain\s*\(",
        convention="Call its public class `Main`, and put it in no package",
    )
]
