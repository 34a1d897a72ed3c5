"""Python, on the interpreter that runs Engrain or on a project's own."""

import marshal

from engrain.sandbox.inside import PROGRAM
from engrain.sandbox.language import Language, Start
from engrain.sandbox.types import Executable, Job, Run

_COMPILER = f"""
import marshal, sys
try:
    code = compile(sys.stdin.buffer.read(), {PROGRAM!r}, "exec")
except (SyntaxError, ValueError) as error:
    sys.excepthook(type(error), error.with_traceback(None), None)
    sys.exit(1)
sys.stdout.buffer.write(marshal.dumps(code))
"""


class Python(Language):
    def require(self) -> None:
        """It is running."""

    def compile(self, job: Job, start: Start) -> Executable | Run:
        compiler = Executable("python", marshal.dumps(_COMPILER))
        run = start(compiler, Job("", stdin=job.code, environment=job.environment))
        return run if run.failed else Executable("python", run.output_bytes)


LANGUAGES = [
    Python(
        "python",
        "Python",
        (".py",),
        ("python", "py", "python3", "py3"),
        r"\b(input|stdin|open|read)\b",
    )
]
