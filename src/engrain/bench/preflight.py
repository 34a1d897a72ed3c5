"""Before anything is paid for: which problems are meant, and do they belong in this folder?"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from engrain.bench.attempts import question_and_answer
from engrain.bench.datasets import DatasetEntry, ProblemSet, matching
from engrain.bench.folder import BenchFolder, Listing
from engrain.judge import Challenge, Function, Judge, Language
from engrain.sandbox import Sandbox, SandboxError
from engrain.support.errors import UserError, option, suggest
from engrain.support.output.progress import progress

_MARKED_INVALID = "The data set marks this problem's tests as invalid."
_REFERENCES_TRIED = 5


@dataclass(frozen=True)
class Selection:
    """The problems that lie in `part` and, if there are `names`, match one of them."""

    part: slice
    names: Sequence[str]
    valid_only: bool
    since: date | None = None
    until: date | None = None

    def admits(self, entry: DatasetEntry) -> bool:
        if (self.since or self.until) and entry.challenge and not entry.date:
            raise UserError(
                f"{entry.name} has no date: leave out {option('since')} and {option('until')}."
            )
        in_window = str(self.since or "") <= entry.date <= str(self.until or date.max)
        return in_window and not (self.valid_only and entry.marked_invalid)


def preflight(
    dataset: ProblemSet,
    choice: Selection,
    folder: BenchFolder,
    sandbox: Sandbox,
    language: Language,
) -> list[Listing]:
    """The chosen problems. Those that the folder has results for must not have changed."""
    positions, attempted = dataset.positions(choice.part), folder.attempted_problems()
    unmatched, seen, chosen = set(choice.names), [], []
    faults: list[str] = []
    stop = max([positions.stop, *(index + 1 for index in attempted)])
    with progress("Reading", unit="problem") as advance:
        for entry in dataset.entries(lambda i: i in positions or i in attempted, stop):
            advance(1)
            if entry.index in attempted:
                _check_unchanged(entry, dataset, folder)
                attempted.remove(entry.index)
            if entry.index not in positions:
                continue
            seen.append(entry.name)
            unmatched -= (patterns := matching(entry.name, choice.names))
            if (patterns or not choice.names) and choice.admits(entry):
                chosen.append(listing := _listing(entry, sandbox, language))
                if entry.challenge and not listing.refusal and len(faults) < _REFERENCES_TRIED:
                    faults += _reference_fault(entry.challenge, sandbox)
    if attempted:
        raise UserError(
            f"{folder.path} has results for a larger data set: use another {option('out')}."
        )
    if unmatched and seen:
        name = min(unmatched)
        raise UserError(f"No chosen problem of {dataset.name} is {name!r}: {suggest(name, seen)}")
    if not chosen:
        raise UserError(f"None of the {dataset.length} problems of {dataset.name} is chosen.")
    if all(listing.refusal for listing in chosen):
        raise UserError(chosen[0].refusal)
    if (
        2 * len(rejected := list(filter(None, faults))) > len(faults)
        and not folder.attempted_problems()
    ):
        raise UserError(
            f"{len(rejected)} of the {len(faults)} solutions that I tried from {dataset.name} fail "
            f"its own tests, so its scores would mean nothing: correct it. {rejected[0]}"
        )
    return chosen


def _reference_fault(challenge: Challenge, sandbox: Sandbox) -> list[str]:
    """How its own solutions fail, which is empty text if one passes. Nothing if it has none."""
    judge, fault = Judge(challenge.problem, sandbox), []
    for code in map(challenge.problem.interface.complete, challenge.references):
        results = (judge.run(code, test) for test in challenge.tests)
        if not (failed := next((each for each in results if each.verdict != "accepted"), None)):
            return [""]
        last_words = failed.detail.rpartition("\n")[2][:300]
        fault = [f"For {challenge.problem.name}, the verdict is {failed.verdict}: {last_words}"]
    return fault


def _check_unchanged(entry: DatasetEntry, dataset: ProblemSet, folder: BenchFolder) -> None:
    earlier = folder.listing(entry.index)
    if earlier and earlier.digest != entry.digest:
        what = "has changed" if earlier.name == entry.name else f"is {entry.name} there"
        raise UserError(
            f"{folder.path} has results for another data set than {dataset.name} "
            f"(its problem {earlier.name} {what}): use another {option('out')}."
        )


def _listing(entry: DatasetEntry, sandbox: Sandbox, language: Language) -> Listing:
    listing = Listing(index=entry.index, name=entry.name, digest=entry.digest, refusal=entry.fault)
    if not entry.challenge:
        return listing
    problem, tests = entry.challenge.problem, entry.challenge.tests
    listing.statement = problem.statement
    listing.is_function = isinstance(problem.interface, Function)
    listing.shown_tests = [question_and_answer(test) for test in problem.public_tests]
    listing.hidden_tests = sum(test not in problem.public_tests for test in tests)
    listing.caveats = [*problem.caveats, *[_MARKED_INVALID] * entry.marked_invalid]
    try:
        Judge(problem, sandbox, language)
    except SandboxError:
        raise
    except UserError as error:
        listing.refusal = str(error)
    if not listing.refusal and not (tests and problem.statement):
        listing.refusal = (
            f"{entry.name} has no {'statement' if tests else 'tests'}: add that to it."
        )
    return listing
