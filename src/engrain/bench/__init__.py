"""Data-set runs: how many problems does a strategy really solve, and at what cost?"""

from engrain.bench.benchmark import benchmark
from engrain.bench.report.summary import Standing, Summary

__all__ = ["Standing", "Summary", "benchmark"]
