"""Running untrusted programs under limits that the operating system enforces."""

from engrain.sandbox.language import Language
from engrain.sandbox.languages import (
    CPP,
    LANGUAGES,
    PYTHON,
    known_suffixes,
    language_named,
    language_of,
)
from engrain.sandbox.pool import Sandbox
from engrain.sandbox.scripts import script
from engrain.sandbox.types import Companions, Environment, Job, Limits, Run, SandboxError

__all__ = [
    "CPP",
    "LANGUAGES",
    "PYTHON",
    "Companions",
    "Environment",
    "Job",
    "Language",
    "Limits",
    "Run",
    "Sandbox",
    "SandboxError",
    "known_suffixes",
    "language_named",
    "language_of",
    "script",
]
