"""Our own modules as programs for the sandbox, where Engrain cannot be imported."""

import re
from functools import cache
from importlib.resources import files

_OUR_IMPORT = re.compile(r"^from (engrain[\w.]*) import [\w, ]+\n", re.MULTILINE)
_MAIN = '\nif __name__ == "__main__":'


@cache
def script(module: str) -> str:
    """The text of `module`, with the definitions of each module of ours in place of its import."""
    package, _, name = module.rpartition(".")
    text = files(package).joinpath(f"{name}.py").read_text(encoding="utf-8")
    return _OUR_IMPORT.sub(lambda found: script(found[1]).partition(_MAIN)[0], text)
