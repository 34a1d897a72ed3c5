"""A model that runs on this machine, in llama.cpp's server."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from engrain.llm.types import LLM
from engrain.support.errors import option
from engrain.support.output.notices import notice

DEFAULT_MODEL = "HuggingFaceTB/SmolLM3-3B"


@contextmanager
def open_embedded(model: str | None) -> Iterator[LLM]:
    """Run `model`: a GGUF file, a SmolLM model in safetensors, or `local` for the default."""
    from engrain.llm.embedded.client import EmbeddedLLM  # The HTTP client is slow to import.

    if not model:
        notice(
            "Using the small embedded model, which suits easy problems only; "
            f"choose another with {option('model')} or ENGRAIN_MODEL."
        )
    with closing(EmbeddedLLM(DEFAULT_MODEL if not model or model == "local" else model)) as llm:
        yield llm
