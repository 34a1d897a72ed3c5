"""What a strategy yields."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from engrain.flow.checks import Draft, PassesTest
from engrain.flow.context import RunContext
from engrain.flow.solution import CounterExample, Evidence
from engrain.judge import Test


@dataclass(frozen=True)
class Best:
    """The best program so far, and what is known of it."""

    draft: Draft | None
    """None until a program has been written."""
    run: RunContext
    """The context that it was judged in."""
    generated: Sequence[PassesTest] = ()
    """The LLM's own tests, which may be wrong."""
    evidence: Evidence = field(default_factory=Evidence)
    tests: Sequence[Test] = ()
    """Those gathered by running programs."""
    counter_example: CounterExample | None = None
    """To the user's own program."""
