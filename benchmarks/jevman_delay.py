"""What late answers cost a Jevman player, such as those of an endpoint far from the bench.

python benchmarks/jevman_delay.py text
"""

import statistics
import sys

from engrain import jevman
from engrain.jevman.arena.referee import Referee
from engrain.jevman.arena.standard import Responder, frame_lengths

GAMES = 12


def score(endpoint: Responder, seed: int, delay_frames: int) -> int:
    referee, due = Referee("late"), {}
    for frame, seconds in enumerate(frame_lengths(seed)):
        if referee.is_over:
            break
        if call := due.pop(frame, None):
            referee.reply(call, endpoint(call.request), delay_frames * 17)
        if call := referee.ask(frame * 17):
            due[frame + delay_frames] = call
        referee.advance(seconds)
    return referee.result().score


if __name__ == "__main__":
    player = jevman.as_endpoint(jevman.load_player(sys.argv[1]))
    for delay in (3, 6):
        scores = [score(player, seed, delay) for seed in range(GAMES)]
        error = statistics.stdev(scores) / GAMES**0.5
        print(f"Answers after {delay} frames: {statistics.fmean(scores):,.0f} ± {error:,.0f}")
