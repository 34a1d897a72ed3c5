"""How often does each rule pick a correct program from a pool of recorded candidates?

    python benchmarks/selection.py PROBLEMS_FOLDER [--cache FOLDER]

No rule sees a hidden test. Ties count by their expectation. Intervals are 95%, from a bootstrap
over problems that is paired between rules. Engrain's rule and probes were chosen on the first,
third, fifth... problem of each set; the others are held out. A rerun carries on from the cache.
"""

import argparse
from collections import Counter
from dataclasses import replace
from functools import partial
from pathlib import Path
from random import Random

import numpy as np
from recorded_pools import pools

from engrain.flow.stress.consensus import Behaviour, support
from engrain.support.output.terminal import table

DRAWS = 30
"""Small pools drawn from each problem's candidates."""


def at_random(pool):
    return [0] * len(pool)


def ceiling(pool):
    return [program.correct for program in pool]


def output_groups(pool, inputs):
    """The largest group that gives the same answers, as in AlphaCode. Crashing is no answer."""
    sizes = Counter()
    for program in pool:
        sizes[inputs(program)] += program.copies
    return [sizes[inputs(program)] * any(inputs(program)) for program in pool]


def codet(pool, power):
    """Samples that pass the same guessed tests, times the number of those tests.

    The authors' source (microsoft/CodeT, agreement.py) takes the square root of the first.
    """
    sizes = Counter()
    for program in pool:
        sizes[tuple(program.passed)] += program.copies
    return [sizes[tuple(program.passed)] ** power * len(program.passed) for program in pool]


def ours(pool, inputs, guesses=True):
    return support(
        [Behaviour(inputs(p), frozenset(p.passed if guesses else ()), p.copies) for p in pool]
    )


def guessed(program):
    return tuple(program.on_guessed)


def varied(program):
    return tuple(program.on_varied)


def both(program):
    return guessed(program) + varied(program)


def filtered(rule):
    """`rule` among the programs that pass the public tests, or among all if none does."""

    def scores(pool):
        kept = [program for program in pool if program.public] or pool
        found = dict(zip(map(id, kept), rule(kept), strict=True))
        return [found.get(id(program), -np.inf) for program in pool]

    return scores


ON_GUESSES = {
    "output groups": partial(output_groups, inputs=guessed),
    "CodeT, plain product": partial(codet, power=1),
    "CodeT": partial(codet, power=0.5),
    "ours": partial(ours, inputs=guessed),
}
ON_VARIATIONS = {
    "output groups on variations": partial(output_groups, inputs=varied),
    "ours on variations": partial(ours, inputs=varied, guesses=False),
}
ON_BOTH = {"ours on both": partial(ours, inputs=both)}


def after_filter(rules):
    return {"public filter": filtered(at_random)} | {
        f"filter, {name}": filtered(rule) for name, rule in rules.items()
    }


RULES = {
    "APPS": after_filter(ON_VARIATIONS),
    "CodeContests": after_filter(ON_GUESSES | ON_VARIATIONS | ON_BOTH),
    "HumanEval": ON_GUESSES | after_filter(ON_GUESSES | ON_VARIATIONS | ON_BOTH),
}
RIVALS = [
    ("ours", "CodeT"),
    ("ours", "CodeT, plain product"),
    ("filter, ours", "filter, CodeT"),
    ("filter, ours on variations", "public filter"),
    ("filter, ours on variations", "filter, output groups on variations"),
    ("filter, ours on both", "public filter"),
]


def chance(rule, pool):
    """That the rule's pick is correct."""
    if len({program.correct for program in pool}) == 1:
        return float(pool[0].correct)
    scores = np.array(rule(pool), float)
    best = np.isclose(scores, scores.max(), rtol=1e-9, atol=0)
    copies = best * [program.copies for program in pool]
    return np.average([program.correct for program in pool], weights=copies)


def draws(pool, size, seed):
    """Pools of `size` samples, or the whole pool if it has no more."""
    samples = [place for place, program in enumerate(pool) for _ in range(program.copies)]
    if size is None or size >= len(samples):
        return [pool]
    random = Random(seed)
    drawn = (Counter(random.sample(samples, size)) for _ in range(DRAWS))
    return [[replace(pool[place], copies=n) for place, n in each.items()] for each in drawn]


def measure(rules, problems, size):
    """Each rule's chance on each problem, in percent."""
    drawn = [draws(pool, size, seed) for seed, pool in enumerate(problems)]
    return {
        name: 100 * np.array([np.mean([chance(rule, pool) for pool in each]) for each in drawn])
        for name, rule in rules.items()
    }


def gain(differences):
    means = np.random.default_rng(0).choice(differences, (10_000, len(differences))).mean(axis=1)
    low, high = np.percentile(means, [2.5, 97.5])
    return f"{differences.mean():+.1f} ({low:+.1f} to {high:+.1f})"


def report(found):
    parts = slice(None), slice(1, None, 2)

    def row(name, rival):
        cells = [
            (f"{found[name][p].mean():.1f}", gain((found[name] - found[rival])[p])) for p in parts
        ]
        return [name, rival, *cells[0], *cells[1]]

    pairs = [(name, "random") for name in found] + [pair for pair in RIVALS if pair[0] in found]
    return table(
        ["rule", "against", "all", "gain", "held out", "gain"], (row(*pair) for pair in pairs)
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("problems", type=Path)
    parser.add_argument("--cache", type=Path, default=Path("runs/selection"))
    options = parser.parse_args()
    for name, rules in RULES.items():
        problems = list(pools(options.problems, name, options.cache))
        for size in (None, 16, 8):
            print(f"\n{name}, {len(problems)} problems, pools of {size or 'every candidate'}\n")
            print(
                report(measure({"random": at_random, **rules, "ceiling": ceiling}, problems, size))
            )


if __name__ == "__main__":
    main()
