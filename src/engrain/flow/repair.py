"""The one repair loop: run, fix, and keep a fix only if it breaks nothing that worked."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from engrain.flow.checks import Check, Draft


@dataclass(frozen=True)
class Fault:
    """What a fix is asked to mend."""

    draft: Draft
    feedback: str
    doubtful: bool
    """Whether the check itself may be what is wrong."""
    earlier_tries: int
    broken: str | None
    """The feedback of the anchor that the last try broke."""
    check: str = ""
    """The name of the check that failed."""


def first_passing(tries: Iterable[Draft | None], checks: Sequence[Check]) -> Iterator[Draft]:
    """Yield each draft that comes closer than those before it, until one passes."""
    best = None
    for draft in filter(None, tries):
        if best is None or draft.merit(checks) > best.merit(checks):
            yield (best := draft)
        if not best.failing(checks):
            return


def temperature(earlier_tries: int) -> float:
    """A second try at the same prompt should give something new."""
    return (0.2, 0.6, 0.8)[min(earlier_tries, 2)]


def repair(
    draft: Draft,
    checks: Sequence[Check],
    fix: Callable[[Fault], Draft | None],
    most_fixes: int,
    trusted: Sequence[Check] | None = None,
    patience: int | None = None,
    disputable: bool = False,
) -> Iterator[Draft]:
    """Work through the `checks` that `draft` fails, yielding each better draft.

    Every check that has passed is an anchor, and a fix that breaks one is dropped. Naming `trusted`
    checks adds them to the anchors and marks `checks` as doubtful: each then gets one try, and a
    fix must pass it outright, since coming closer to a wrong answer is no gain. The loop stalls,
    and ends, after `patience` fixes in a row that gain nothing. If the checks are `disputable`,
    it ends at a fix that changes nothing, which says that the check is at fault.
    """
    doubtful = trusted is not None
    tries: Counter[Check] = Counter()
    broken: dict[Check, str] = {}
    fruitless = 0
    for _ in range(most_fixes):
        failing = [check for check in draft.failing(checks) if not (doubtful and tries[check])]
        if not failing or fruitless == patience:
            break
        fruitless += 1
        target = min(failing, key=lambda check: tries[check])
        feedback = draft.outcome(target).feedback
        fixed = fix(
            Fault(draft, feedback, doubtful, tries[target], broken.pop(target, None), target.name)
        )
        tries[target] += 1
        if fixed is draft and disputable:
            break
        if fixed is None or fixed is draft:
            continue
        anchors = draft.passing([*(trusted or ()), *checks])
        if lost := fixed.failing(anchors):
            broken[target] = fixed.outcome(lost[0]).feedback
        elif (
            fixed.outcome(target).passed if doubtful else fixed.merit(checks) >= draft.merit(checks)
        ):
            if fixed.merit(checks) > draft.merit(checks):
                fruitless = 0
            draft = fixed
            yield draft
