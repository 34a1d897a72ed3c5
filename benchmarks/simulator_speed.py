"""One generation of tuning in the Jevman arena, with the same program run each way.

python benchmarks/simulator_speed.py
"""

import time
from contextlib import closing

from engrain import learn
from engrain.jevman.training.learn import TEACHER
from engrain.jevman.training.simulator import MazeSimulator
from engrain.learn.simulator.trials import Trials
from engrain.learn.simulator.tuning import VARIANTS_A_GENERATION, Constants

SEEDS = range(6)

if __name__ == "__main__":
    with closing(learn.Scorers()) as scorers:
        trials = Trials(MazeSimulator(), scorers, SEEDS)
        for way, preamble in {"As arithmetic": "", "In the sandbox": "import os\n"}.items():
            constants = Constants.of(preamble + TEACHER.read_text())
            variants = [constants.variant(constants.values)] * VARIANTS_A_GENERATION
            trials.means(constants.template, variants[:1], SEEDS[:1])
            started = time.perf_counter()
            score = trials.means(constants.template, variants, SEEDS).mean()
            speed = len(variants) * len(SEEDS) / (time.perf_counter() - started)
            print(f"{way}: {speed:,.0f} games a second, with a mean score of {score:,.0f}")
