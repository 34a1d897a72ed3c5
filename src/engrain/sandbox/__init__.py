"""Running untrusted programs under limits that the operating system enforces."""

from engrain.sandbox.pool import Sandbox
from engrain.sandbox.scripts import script
from engrain.sandbox.types import Companions, Job, Limits, Run, Runtime, SandboxError

__all__ = ["Companions", "Job", "Limits", "Run", "Runtime", "Sandbox", "SandboxError", "script"]
