"""Java, on the JDK whose `javac` is on the PATH."""

import os
import re
import shutil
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
_LANDMARK = re.compile(
    r"[{}]|(?P<main>\bvoid\s+main\s*\()"
    r"|\b(?P<public>public\s+(?:\w+\s+)?)?(?:class|enum|record|interface)\s+(?P<name>\w+)"
)
_PACKAGE = re.compile(r"^\s*package\s+([\w.]+)\s*;", re.MULTILINE)


class Java(Language):
    def require(self) -> None:
        _find_jdk(os.environ.get("PATH", os.defpath))

    def compile(self, job: Job, start: Start) -> Executable | Run:
        home, readable = _find_jdk(os.environ.get("PATH", os.defpath))
        name, main = _class_names(job.code)
        files = dict(job.companions) | {f"{name}.java": job.code}
        quick_start = [f"-J{option}" for option in (*_OPTIONS, "-XX:TieredStopAtLevel=1")]
        options = ("-proc:none", "-nowarn", "-Xmaxerrs", "5", "-encoding", "UTF-8", "-d", ".")
        sources = [file for file in files if file.endswith(".java")]
        command = (f"{home}/bin/javac", *quick_start, *options, *sources)
        compiler = Executable("runtime", b"", readable, command=command, archives="*.class")
        run = start(compiler, Job("", limits=COMPILER_LIMITS, files=files))
        if run.failed:
            return run
        main = ".".join([*_PACKAGE.findall(job.code)[:1], main])
        command = (f"{home}/bin/java", *_OPTIONS, "-DONLINE_JUDGE=true", "-cp", IMAGE, main)
        return Executable("runtime", run.output_bytes, readable, command=command)


def _class_names(code: str) -> tuple[str, str]:
    """The public class, after which Java wants the file named, and the one that has `main`."""
    public, last, main, depth = "Main", "", "", 0
    for found in _LANDMARK.finditer(_COMMENT_OR_TEXT.sub(" ", code)):
        depth += (found[0] == "{") - (found[0] == "}")
        if found["name"] and not depth:
            last = found["name"]
            public = last if found["public"] else public
        elif found["main"] and depth == 1 and (not main or last == public):
            main = last
    return public, main or public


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
