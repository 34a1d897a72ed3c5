"""Think once, decide fast: turn LLM work into tested programs and small classifiers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from engrain.bench import benchmark
    from engrain.classifier import Choice, Classifier, evaluate, load, read_examples, train
    from engrain.flow import Solution, solve, stress_test
    from engrain.learn import distil
    from engrain.support.errors import UserError

__all__ = [
    "Choice",
    "Classifier",
    "Solution",
    "UserError",
    "benchmark",
    "distil",
    "evaluate",
    "load",
    "read_examples",
    "solve",
    "stress_test",
    "train",
]

_HOMES = {
    "benchmark": "bench",
    "distil": "learn",
    "Solution": "flow",
    "solve": "flow",
    "stress_test": "flow",
    "UserError": "support.errors",
}


def __getattr__(name: str) -> Any:
    """Import on first use, so that predicting never loads an LLM client, nor solving NumPy."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"engrain.{_HOMES.get(name, 'classifier')}"), name)


def __dir__() -> list[str]:
    return __all__
