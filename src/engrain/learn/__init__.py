"""Pay a slow teacher once, then decide for free. `distil.py` tells the idea."""

from engrain.learn.cases import NothingLearnedError
from engrain.learn.distil import distil, program_features
from engrain.learn.programs.run import ProgramFailure, ProgramInput, run_program
from engrain.learn.programs.synthesis import Brief, write_program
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
    "Brief",
    "Game",
    "Games",
    "Improvement",
    "LLMTeacher",
    "MeanScore",
    "NothingLearnedError",
    "Options",
    "ProgramError",
    "ProgramFailure",
    "ProgramInput",
    "Report",
    "Scorers",
    "Simulator",
    "distil",
    "improve",
    "program_features",
    "run_program",
    "write_program",
]
