"""Prompts are the text files in `prompts/`. A missing variable is an error."""

from dataclasses import dataclass
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined

from engrain.judge import Function, StreamTest
from engrain.support.text import code_block


@dataclass(frozen=True)
class Prompts:
    """The prompts of one package."""

    package: str

    def render(self, prompt: str, **values: object) -> str:
        text = _environment(self.package).get_template(f"{prompt}.md").render(values).strip()
        return text.encode(errors="replace").decode()  # Half a surrogate pair cannot be sent.


render = Prompts("engrain.flow").render


def fenced(text: str, language: str = "", most_characters: int = 1500) -> str:
    """`text` in a block that nothing in it can close, without its middle if it is long."""
    if (extra := len(text) - most_characters) > 0:
        half = most_characters // 2
        text = f"{text[:half]}\n[{extra} characters left out]\n{text[-half:]}"
    return code_block(text, language)


@cache
def _environment(package: str) -> Environment:
    environment = Environment(
        loader=PackageLoader(package, "prompts"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["fenced"] = fenced
    environment.tests["function"] = lambda interface: isinstance(interface, Function)
    environment.tests["stream_test"] = lambda test: isinstance(test, StreamTest)
    return environment
