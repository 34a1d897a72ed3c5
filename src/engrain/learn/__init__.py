"""Pay a slow teacher once, then decide for free. `distil.py` tells the idea."""

from engrain.learn.cases import NothingLearnedError
from engrain.learn.distil import distil, program_features
from engrain.learn.report import Report
from engrain.learn.simulator import (
    GENERATIONS,
    Agent,
    Game,
    Games,
    Improvement,
    MeanScore,
    Options,
    ProgramError,
    Scorers,
    Simulator,
    improve,
)
from engrain.learn.teachers.llm import LLMTeacher

__all__ = [
    "GENERATIONS",
    "Agent",
    "Game",
    "Games",
    "Improvement",
    "LLMTeacher",
    "MeanScore",
    "NothingLearnedError",
    "Options",
    "ProgramError",
    "Report",
    "Scorers",
    "Simulator",
    "distil",
    "improve",
    "program_features",
]
