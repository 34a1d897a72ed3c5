"""From a problem in words to a tested program. `strategies.py` tells the idea."""

from engrain.flow.checks import Check, Draft, Outcome
from engrain.flow.log.folder import RunFolder
from engrain.flow.log.html import changes
from engrain.flow.prompting import Prompts, fenced
from engrain.flow.repair import Fault, first_passing, repair, temperature
from engrain.flow.solution import Solution
from engrain.flow.solve import solve
from engrain.flow.strategies import STRATEGIES
from engrain.flow.stress.manual import stress_test

__all__ = [
    "STRATEGIES",
    "Check",
    "Draft",
    "Fault",
    "Outcome",
    "Prompts",
    "RunFolder",
    "Solution",
    "changes",
    "fenced",
    "first_passing",
    "repair",
    "solve",
    "stress_test",
    "temperature",
]
