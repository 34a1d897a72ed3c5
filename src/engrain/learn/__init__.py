"""Pay a slow teacher once, then decide for free. `distilling.py` tells the idea."""

from engrain.learn.cases import NothingLearnedError
from engrain.learn.distil import distil, program_features
from engrain.learn.programs.run import Failure, ProgramInput, run_program
from engrain.learn.programs.synthesis import Brief, write_program
from engrain.learn.report import Report
from engrain.learn.simulator import (
    GENERATIONS,
    Game,
    Games,
    Improvement,
    Options,
    Player,
    ProgramError,
    Scorers,
    Simulator,
    Standing,
    improve,
)
from engrain.learn.teachers.llm import LLMTeacher

__all__ = [
    "GENERATIONS",
    "Brief",
    "Failure",
    "Game",
    "Games",
    "Improvement",
    "LLMTeacher",
    "NothingLearnedError",
    "Options",
    "Player",
    "ProgramError",
    "ProgramInput",
    "Report",
    "Scorers",
    "Simulator",
    "Standing",
    "distil",
    "improve",
    "program_features",
    "run_program",
    "write_program",
]
