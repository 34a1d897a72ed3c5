"""Runs inside the sandbox: stays for many games, and scores each batch of options that it is sent.

Batches come pickled on descriptor 3, and each reply is a line of JSON.
"""

import json
import math
import pickle
import random
import signal
from typing import Any

from engrain.learn.programs.harness import NamedFeatures, describe_error

SECONDS_A_BATCH = 5


def main() -> None:
    with open(3, "rb") as requests, open(3, "w", closefd=False) as replies:
        code, variants = pickle.load(requests)
        programs: dict[int, dict[str, Any]] = {}

        def score(variant: int, option: Any) -> float:
            if variant not in programs:
                programs[variant] = {"__name__": "program", **variants[variant]}
                exec(compile(code, "program.py", "exec"), programs[variant])
                if "score" not in programs[variant]:
                    raise NameError("there is no function `score(option)`")
            if math.isnan(value := float(programs[variant]["score"](option))):
                raise ValueError("the score is NaN")
            return value

        random.seed(0)
        while requests.peek():
            owners, columns = pickle.load(requests)
            scores, errors = [], dict[int, str]()
            signal.setitimer(signal.ITIMER_PROF, SECONDS_A_BATCH)  # Its signal ends the process.
            for variant, *row in zip(owners, *columns.values(), strict=True):
                try:
                    option = NamedFeatures(zip(columns, row, strict=False))
                    scores.append(0.0 if variant in errors else score(variant, option))
                except (Exception, SystemExit) as error:
                    scores.append(0.0)
                    errors[variant] = describe_error(error)
            print(json.dumps([scores, errors]), file=replies, flush=True)


if __name__ == "__main__":
    main()
