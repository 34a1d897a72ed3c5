"""The figures of a folder: each strategy's score and cost, and the gaps between them."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Any

from engrain.bench.folder import Attempt, BenchFolder, Conditions, Listing, Place, StrategyPlan
from engrain.bench.report import scores
from engrain.llm import Usage
from engrain.support.output.terminal import table

_MOST_NAMED = 10

Attempts = dict[int, list[Attempt | None]]
"""For each problem, its attempts in order. `None` is one that has not been made."""


@dataclass(frozen=True)
class Standing:
    """How one strategy did. Whatever was not solved counts as failed, whatever the cause."""

    strategy: str
    problems: int
    attempts: int
    """For each problem."""
    solved: int
    """Problems that some attempt solved."""
    pass_at_k: dict[int, float]
    intervals: dict[int, tuple[float, float]]
    """95% for each k, over problems like these."""
    verdicts: dict[str, int]
    misled: int
    """Attempts that the flow reported as solved, and that fail a hidden test."""
    outages: int
    crashes: int
    pending: int
    """Attempts that have not been made yet."""
    calls: int | None
    tokens: int | None
    seconds: float | None
    """The costs of all judged attempts, cached calls included. A results file records none."""
    usage: Usage | None = None
    """The tokens by kind and their cost, if every attempt recorded that."""

    @property
    def unfinished(self) -> int:
        return self.outages + self.crashes + self.pending

    def each(self, total: float | None) -> float | None:
        """A total, as the mean of the judged attempts."""
        judged = sum(self.verdicts.values())
        return total / judged if total is not None and judged else None


@dataclass(frozen=True)
class Gap:
    """The difference in pass@1 on the problems that two strategies have both finished."""

    strategy: str
    over: str
    problems: int
    gain: float
    low: float
    high: float

    def __str__(self) -> str:
        gain, low, high = (f"{100 * share:+.1f}" for share in (self.gain, self.low, self.high))
        return (
            f"{self.strategy} against {self.over}: {gain} points of pass@1 ({low} to {high}) "
            f"on the {self.problems} problems that both finished."
        )


@dataclass(frozen=True)
class Summary:
    """What a folder holds. The strategies of the latest command come first."""

    dataset: str
    split: str | None
    language: str
    conditions: Conditions | None
    strategies: dict[str, Standing]
    gaps: list[Gap]
    refused: dict[str, str]
    """Each problem that could not be attempted, with why."""
    notes: list[str]
    paid_calls: int
    """The calls of the latest command that no cache answered."""
    finished: bool
    """Whether all attempts of the latest command were judged."""
    report: Path
    notices: tuple[str, ...] = ()

    @property
    def first(self) -> Standing:
        return next(iter(self.strategies.values()))

    @property
    def pass_at_k(self) -> dict[int, float]:
        """That of the first strategy."""
        return self.first.pass_at_k

    def to_json(self) -> dict[str, Any]:
        conditions = self.conditions.model_dump() if self.conditions else {}
        whole = asdict(self.first) | conditions | asdict(self) | {"report": str(self.report)}
        return {key: value for key, value in whole.items() if key != "conditions"}

    def headline_ks(self) -> list[int]:
        return sorted({1, *(standing.attempts for standing in self.strategies.values())})

    def __str__(self) -> str:
        ks = self.headline_ks()
        headers = ["Strategy", "Solved", *(f"pass@{k} (95%)" for k in ks)]
        rows = [
            [s.strategy, f"{s.solved} of {s.problems}", *(_share(s, k) for k in ks), *costs(s)]
            for s in self.strategies.values()
        ]
        lines = [
            table([*headers, "Calls", "Tokens", "Seconds"], rows),
            "\nCosts are the means of an attempt.",
            *map(str, self.gaps),
            *self.notes,
            f"Report: {self.report}",
        ]
        return "\n".join(lines)

    def _repr_pretty_(self, printer: Any, _cycle: bool) -> None:
        """How a notebook shows it."""
        printer.text(str(self))


@dataclass(frozen=True)
class Results:
    """All that a folder's plans cover."""

    listings: dict[int, Listing]
    attempts: dict[str, Attempts]


def read_results(folder: BenchFolder) -> Results:
    plans = folder.manifest.plans
    listings = {
        index: folder.listing(index) or Listing(index=index, name=f"#{index}", digest="")
        for index in sorted({index for plan in plans.values() for index in plan.problems})
    }
    attempts = {
        name: {
            index: [folder.attempt(Place(name, index, n + 1)) for n in range(plan.attempts)]
            for index in plan.problems
        }
        for name, plan in plans.items()
    }
    return Results(listings, attempts)


def summarise_folder(
    folder: BenchFolder, results: Results, latest: Iterable[str], paid_calls: int
) -> Summary:
    manifest = folder.manifest
    strategies = {name: _standing(name, plan, results) for name, plan in manifest.plans.items()}
    gaps = (_gap(*pair, manifest.plans, results) for pair in combinations(strategies, 2))
    return Summary(
        dataset=manifest.dataset,
        split=manifest.split,
        language=manifest.language,
        conditions=manifest.conditions,
        strategies=strategies,
        gaps=[gap for gap in gaps if gap],
        refused={each.name: each.refusal for each in results.listings.values() if each.refusal},
        notes=[
            *_spending(strategies.values()),
            *_trouble(strategies.values(), results),
            *_provisos(manifest.plans, results),
        ],
        paid_calls=paid_calls,
        finished=not any(strategies[name].unfinished for name in latest),
        report=folder.path / "report.html",
    )


def costs(standing: Standing) -> list[str]:
    """An attempt's mean calls, tokens and seconds, as text."""
    means = map(standing.each, (standing.calls, standing.tokens, standing.seconds))
    styles = (".1f", ",.0f", ",.1f")
    return ["-" if m is None else format(m, s) for m, s in zip(means, styles, strict=True)]


def _standing(name: str, plan: StrategyPlan, results: Results) -> Standing:
    attempts = results.attempts[name]
    possible = [a for i, row in attempts.items() if not results.listings[i].refusal for a in row]
    outcomes = Counter(attempt.outcome if attempt else "pending" for attempt in possible)
    judged = [attempt for attempt in possible if attempt and attempt.outcome == "judged"]
    usages = [attempt.usage for attempt in judged]
    by_k = {
        k: [_score(k, plan, row) for row in attempts.values()]
        for k in scores.reported_ks(plan.attempts)
    }
    return Standing(
        strategy=name,
        problems=len(attempts),
        attempts=plan.attempts,
        solved=round(sum(by_k[plan.attempts])),
        pass_at_k={k: fmean(each) for k, each in by_k.items()},
        intervals={k: scores.interval(each) for k, each in by_k.items()},
        verdicts=dict(Counter(attempt.verdict for attempt in judged).most_common()),
        misled=sum(attempt.claimed == "solved" and not attempt.solved for attempt in judged),
        outages=outcomes["outage"],
        crashes=outcomes["crash"],
        pending=0 if plan.imported else outcomes["pending"],
        calls=None if plan.imported else sum(attempt.calls for attempt in judged),
        tokens=None if plan.imported else sum(attempt.tokens for attempt in judged),
        usage=sum(filter(None, usages), Usage()) if judged and all(usages) else None,
        seconds=None if plan.imported else round(sum(attempt.seconds for attempt in judged), 3),
    )


def _score(k: int, plan: StrategyPlan, row: list[Attempt | None]) -> float:
    estimate = scores.pass_within if plan.imported else scores.pass_at
    return estimate(k, [bool(attempt and attempt.solved) for attempt in row])


def _gap(one: str, other: str, plans: dict[str, StrategyPlan], results: Results) -> Gap | None:
    def finished(name: str) -> dict[int, float]:
        return {
            index: _score(1, plans[name], row)
            for index, row in results.attempts[name].items()
            if results.listings[index].refusal or all(a and a.outcome == "judged" for a in row)
        }

    ours, theirs = finished(one), finished(other)
    if not (both := ours.keys() & theirs.keys()):
        return None
    gain = scores.paired_difference([ours[i] for i in both], [theirs[i] for i in both])
    return Gap(one, other, len(both), *gain)


def _spending(standings: Iterable[Standing]) -> Iterable[str]:
    return (f"Tokens of {s.strategy} in all: {s.usage}." for s in standings if s.usage)


def _trouble(standings: Iterable[Standing], results: Results) -> Iterable[str]:
    for standing in standings:
        if unjudged := standing.verdicts.get("unjudged"):
            yield f"A checker failed on {unjudged} of {standing.strategy}'s attempts, which count as failed."
        rows = results.attempts[standing.strategy].items()
        if refused := [results.listings[i] for i, row in rows if any(map(_was_refused, row))]:
            yield f"The provider refused {standing.strategy}'s prompt, which counts as failed, for: {_named(refused)}."
        if not standing.unfinished:
            continue
        counts = {
            "met an outage": standing.outages,
            "crashed": standing.crashes,
            "not made": standing.pending,
        }
        told = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
        reasons = [a.reason for _, row in rows for a in row if a and a.outcome != "judged"]
        last_line = reasons[-1].strip().rpartition("\n")[2] if reasons else ""
        yield (
            f"{standing.strategy} has unfinished attempts ({told}), which count as failed: "
            f"run the command again to finish them. {last_line}"
        ).strip()


def _was_refused(attempt: Attempt | None) -> bool:
    return attempt is not None and (attempt.outcome, attempt.claimed) == ("judged", "outage")


def _provisos(plans: dict[str, StrategyPlan], results: Results) -> Iterable[str]:
    listings = results.listings.values()
    tried = [each for each in listings if not each.refusal]
    if len({tuple(plan.problems) for plan in plans.values()}) > 1:
        yield "The strategies cover different problems, so their rows do not compare directly."
    if refused := [each for each in listings if each.refusal]:
        yield f"Counted as unsolved, since they cannot be attempted: {_named(refused)}."
    functions = [each for each in tried if each.is_function]
    if functions and not all(plan.imported for plan in plans.values()):
        shown = sum(len(each.shown_tests) for each in functions)
        yield (
            f"For the {len(functions)} function tasks the flow was shown {shown} tests: the "
            "docstring's examples, or else the first assert. Each problem's page lists them."
        )
    if unguarded := [each for each in tried if not each.hidden_tests]:
        yield f"Judged only on tests that the flow saw, having no others: {_named(unguarded)}."
    if doubtful := [each for each in tried if each.caveats]:
        yield f"The tests of these problems may reject a right program: {_named(doubtful)}."


def _named(listings: list[Listing]) -> str:
    names = ", ".join(listing.name for listing in listings[:_MOST_NAMED])
    more = len(listings) - _MOST_NAMED
    return f"{names} and {more} more" if more > 0 else names


def _share(standing: Standing, k: int) -> str:
    if k not in standing.pass_at_k:
        return "-"
    low, high = standing.intervals[k]
    return f"{standing.pass_at_k[k]:.1%} ({100 * low:.0f} to {100 * high:.0f})"
