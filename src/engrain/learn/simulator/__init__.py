"""Improving a scoring program by playing it in a simulator. `improving.py` tells the idea."""

from engrain.learn.simulator.games import Agent, Game, Games, Options, Simulator
from engrain.learn.simulator.improving import GENERATIONS, Improvement, MeanScore, improve
from engrain.learn.simulator.scoring import ProgramError, Scorers

__all__ = [
    "GENERATIONS",
    "Agent",
    "Game",
    "Games",
    "Improvement",
    "MeanScore",
    "Options",
    "ProgramError",
    "Scorers",
    "Simulator",
    "improve",
]
