"""Round trips in the opening of real-time games, where requests are sparse and caches go cold.

python benchmarks/jevman_real_time.py random text planner
"""

import sys
import threading
from functools import partial

import numpy as np
from jevman_speed import serving

from engrain.jevman.arena.realtime import play_in_real_time, warm_up
from engrain.jevman.arena.standard import compile_arena
from engrain.support.parallel import parallel_map

GAMES, SECONDS = 8, 30


def round_trips_ms(player: str) -> list[float]:
    with serving(player) as (host, port):
        warm_up(url := f"http://{host}:{port}", None)
        stop, one_game = threading.Event(), partial(play_in_real_time, url, None, player)
        threading.Timer(SECONDS, stop.set).start()
        games = parallel_map(one_game, [stop] * GAMES, GAMES, threads=True)
        return [milliseconds for game in games for milliseconds in game.answer_ms]


if __name__ == "__main__":
    compile_arena()
    for name in sys.argv[1:]:
        times = round_trips_ms(name)
        median, tail = np.percentile(times, [50, 99])
        print(
            f"{name}: median {median:.2f} ms, 99% under {tail:.2f} ms, of {len(times):,} requests"
        )
