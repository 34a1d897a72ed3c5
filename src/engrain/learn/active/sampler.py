"""Active learning: random rows to judge by, then varied ones, then the least certain."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from threadpoolctl import threadpool_limits

from engrain.classifier import Featurizer
from engrain.learn.active.labeller import Labeller
from engrain.learn.active.surrogate import Surrogate
from engrain.learn.cases import Probabilities, likeliest
from engrain.learn.pool import Pool, Row

Stop = Literal["budget", "flat", "rows"]

SMALLEST_BUDGET = 10
_HELD_SHARE = 0.15
_HELD_WITHOUT_BUDGET = 200
_FEWEST_HELD = 40  # All of 40 right is the least that shows 90%.
_MOST_HELD = 2000
_GROWTH = 0.15
_SMALLEST_ROUND = 10
_LEAST_GAIN = 0.01
_FEWEST_TO_STOP = 250
_MOST_ALIKE = 1000  # With no budget: answers that are all the same, before giving up on another.


def to_hold_out(pool: Pool, budget: int | None) -> tuple[list[Row], list[Row]]:
    """The rows that will judge: random ones, and a third of those that the user has labelled."""
    count = _HELD_WITHOUT_BUDGET
    if budget is not None:
        budget = min(budget, len(pool.rows))
        count = max(round(_HELD_SHARE * budget), min(_FEWEST_HELD, budget // 3))
    count = min(count, _MOST_HELD, len(pool.rows) // 4)
    labelled = [row for row in pool.rows if row.label]
    return pool.rows[:count], labelled[: min(len(labelled) // 3, count // 2)]


@dataclass
class ActiveSampler:
    """Answers that are already in the store count toward the budget, so a rerun pays nothing."""

    pool: Pool
    featurizer: Featurizer
    labeller: Labeller
    budget: int | None

    def __post_init__(self) -> None:
        self.store, self._by_key = self.labeller.store, {row.key: row for row in self.pool.rows}
        self.random: list[Row] = []
        """Held-out rows that stand for all of the pool."""
        self.held: set[Row] = set()
        """Those, and some that the user has labelled."""

    def sample(self, at_random: bool = False) -> Stop:
        """Ask until the budget or the rows run out or, with no budget, the curve is flat."""
        with self.labeller.asking(self.budget and max(self._left, 0)):
            self._hold_out()
            return self._ask_for_teaching(at_random)

    def _ask_for_teaching(self, at_random: bool) -> Stop:
        wanted = [row for row in self.pool.rows if not row.label and not self._is_asked(row)]
        if not wanted or self._left <= 0:
            return "budget" if wanted else "rows"
        if self.budget and (at_random or self._left >= len(wanted)):
            stop: Stop = "rows" if self._left >= len(wanted) else "budget"
            self.labeller.ask(wanted[: self._left])
            return stop
        candidates = wanted[: max(self.pool.most_compared, 2 * (self.budget or 0))]
        with threadpool_limits(1, "blas"):  # Its threads stall for each other on a busy machine.
            return self._ask_in_rounds(candidates)

    def _hold_out(self) -> None:
        random, labelled = to_hold_out(self.pool, self.budget)
        self.random = list(self._ask_while_affordable(random, at_random=True))
        self.store.mark_as_random(self.random)
        if len(self.random) < len(random):  # The budget went on other rows, or with another seed.
            self.random = [row for row in self.pool.rows if row.key in self.store.at_random]
        self.held = {*self.random, *self._ask_while_affordable(labelled)}

    def _ask_while_affordable(self, rows: Sequence[Row], at_random: bool = False) -> Sequence[Row]:
        """The rows up to the first that the budget does not cover. Skipping it would bias them."""
        unpaid = [place for place, row in enumerate(rows) if not self._is_asked(row)]
        left = max(self._left, 0)
        affordable = rows[: unpaid[left]] if left < len(unpaid) else rows
        self.labeller.ask(affordable, at_random)
        return affordable

    def _ask_in_rounds(self, candidates: list[Row]) -> Stop:
        labelled = [row for row in self.pool.rows if row.label][: self.pool.most_compared]
        rows = list(dict.fromkeys([*candidates, *labelled, *self.asked]))
        surrogate = Surrogate(self.pool, rows, self.featurizer)
        places = {row: place for place, row in enumerate(rows)}

        def answers_by_place(some: Iterable[Row]) -> dict[int, Probabilities]:
            return {places[row]: known for row in some if (known := self.probabilities(row))}

        judges = answers_by_place(self.random)
        options = len(self.pool.fixed.options) if self.pool.fixed else 2
        opening = max(2 * _SMALLEST_ROUND, 2 * options)
        while self._left > 0:
            taught = answers_by_place(r for r in (*labelled, *self.asked) if r not in self.held)
            among = np.flatnonzero([not self._is_asked(row) for row in candidates])
            if not len(among):
                return "rows"
            if self.budget is None and _is_flat(surrogate, taught, judges, opening):
                return "flat"
            count = max(round(_GROWTH * len(taught)), _SMALLEST_ROUND, opening - len(taught))
            if _differ(taught) and len(taught) >= opening:
                chosen = surrogate.most_uncertain(min(count, self._left), among, taught)
            else:
                chosen = surrogate.most_varied(min(count, self._left), among, list(taught))
            self.labeller.ask([rows[place] for place in chosen])
        return "budget" if self.budget else "rows"

    def probabilities(self, row: Row) -> Probabilities:
        """What is known of a row. The user's label always wins."""
        return {row.label: 1.0} if row.label else self.store.answers[row.key].probabilities

    def _is_asked(self, row: Row) -> bool:
        return row.key in self.store.answers

    @property
    def asked(self) -> list[Row]:
        """The rows that the teacher has been asked about, in any run, in order."""
        return [self._by_key[key] for key in self.store.answers if key in self._by_key]

    @property
    def answered(self) -> list[Row]:
        """The rows with the user's label, then those with the teacher's."""
        labelled = [row for row in self.pool.rows if row.label]
        return labelled + [row for row in self.asked if not row.label and self.probabilities(row)]

    @property
    def _left(self) -> int:
        return (self.budget or len(self.pool.rows)) - len(self.asked)


def _differ(answers: dict[int, Probabilities]) -> bool:
    return len(set(map(likeliest, answers.values()))) > 1


def _is_flat(
    surrogate: Surrogate,
    taught: dict[int, Probabilities],
    judges: dict[int, Probabilities],
    opening: int,
) -> bool:
    """Whether doubling the answers added next to nothing."""
    if not _differ(taught):
        return len(taught) >= _MOST_ALIKE
    if len(taught) < max(_FEWEST_TO_STOP, 3 * opening) or not judges:
        return False
    earlier = dict(list(taught.items())[: len(taught) // 2])
    return surrogate.agreement(taught, judges) - surrogate.agreement(earlier, judges) < _LEAST_GAIN
