"""Time every feature through Python, the command line and HTTP, beside a baseline.

Run it from the root of a clone, with scikit-learn installed for the baselines:

\b
    python -m benchmarks.speed [FEATURE ...]

Each row is saved as it is measured, and a second run measures only the missing ones.
"""

import json
import statistics
import tempfile
import time
from collections.abc import Callable
from contextlib import ExitStack, chdir
from pathlib import Path

import click

from benchmarks.speed import deciding, playing, solving
from benchmarks.speed.cases import Case
from engrain.support.files import cache_folder, write_atomically
from engrain.support.output.progress import aside

CASES = {case.name: case for part in (solving, deciding, playing) for case in part.CASES}
COLUMNS = {"Python": "baseline", "Command": "baseline command", "HTTP": "baseline HTTP"}
MOST_RUNS = 5
SECONDS_A_CELL = 1.0

Times = dict[str, float]


def timed(run: Callable[[], object]) -> float:
    """Each run has an empty folder, so that nothing resumes from the one before."""
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        started = time.perf_counter()
        run()
        return time.perf_counter() - started


def measure(case: Case, size: int, warms_up: bool) -> Times:
    """Median seconds for each way. They take turns, so that a change of load falls on all."""
    with ExitStack() as stack:
        ways = case.prepare(size, Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)
        for name in ("Python", "baseline") if warms_up else ():
            if name in ways:
                timed(ways[name])
        runs: dict[str, list[float]] = {name: [] for name in ways}
        for _ in range(MOST_RUNS):
            for name, run in ways.items():
                if sum(runs[name]) < SECONDS_A_CELL:
                    runs[name].append(timed(run))
    return {name: statistics.median(seconds) for name, seconds in runs.items()}


def cell(times: Times, column: str) -> str:
    ours, theirs = times.get(column), times.get(COLUMNS[column])
    if ours is None:
        return ""
    shown = f"{ours:.2f} s" if ours >= 1 else f"{ours * 1000:.0f} ms"
    return shown if theirs is None else f"{shown} ({theirs / ours:.2g}x)"


@click.command(help=__doc__)
@click.argument("features", nargs=-1, type=click.Choice(list(CASES)))
@click.option("--afresh", is_flag=True, help="Measure the rows again, though they are saved.")
@click.option("--results", type=click.Path(path_type=Path), help="[speed.json in the cache folder]")
def main(features: tuple[str, ...], afresh: bool, results: Path | None) -> None:
    path = (results or cache_folder() / "speed.json").absolute()
    saved: dict[str, Times] = json.loads(path.read_bytes()) if path.exists() else {}
    lines = [["Feature", "Size", *COLUMNS], ["---"] * (2 + len(COLUMNS))]
    for case in (CASES[name] for name in features or CASES):
        is_cold = True
        for size in (case.usual_size, 10 * case.usual_size):
            if afresh or f"{case.name} {size}" not in saved:
                aside(f"{case.name}: {size:,} {case.unit}")
                saved[f"{case.name} {size}"], is_cold = measure(case, size, is_cold), False
                write_atomically(path, json.dumps(saved, indent=1))
            cells = (cell(saved[f"{case.name} {size}"], column) for column in COLUMNS)
            lines.append([f"`{case.name}`", f"{size:,} {case.unit}", *cells])
    click.echo("\n".join(f"| {' | '.join(line)} |" for line in lines))


if __name__ == "__main__":
    main()
