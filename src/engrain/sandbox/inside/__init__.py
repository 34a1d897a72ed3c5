"""The worker process, which every sandboxed program is forked from.

What these modules import or hold, the programs inherit and each fork pays for. So they use only
the standard library, sparingly, and are never handed a test's input or answer.
"""

PROGRAM = "solution.py"
IMAGE = "../program/image"
"""From the folder that a program starts in."""
BROKEN = "broken: "
"""Begins the reply of a worker that cannot do its job."""
