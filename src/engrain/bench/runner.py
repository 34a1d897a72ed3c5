"""Making the attempts that a folder still lacks, and recording each as it ends."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import product

from engrain.bench.attempts import AttemptJob, FinishedAttempt
from engrain.bench.datasets import ProblemSet
from engrain.bench.folder import BenchFolder, Listing, Place
from engrain.support.errors import UserError
from engrain.support.output.notices import notice
from engrain.support.output.progress import aside

_PAUSE_SECONDS = 2
_LONGEST_PAUSE_SECONDS = 300
_PROBLEMS_THAT_END_A_ROUND = 8


@dataclass(frozen=True)
class Runner:
    """`spread` does tasks, and gives each result as it is ready."""

    source: ProblemSet
    folder: BenchFolder
    listings: dict[int, Listing]
    spread: Callable[[Iterator[AttemptJob]], Generator[FinishedAttempt, None, None]]
    is_hopeless: Callable[[], bool]
    """Whether no pause would end the outage."""
    quiet: bool

    def run(self, wanted: dict[Place, str], retries: int) -> None:
        """Attempts that meet an outage get further rounds, until `retries` bring nothing."""
        self._forget_withdrawn(wanted)
        if healed := sum(map(self.folder.forget_failures, wanted)):
            notice(
                f"{healed:,} attempt(s) took a provider's failure for a reply, and are made again."
            )
        due = {place: code for place, code in wanted.items() if not self._is_done(place, code)}
        total, fruitless = len(wanted), 0
        self._tell(f"{len(due)} of {total} attempts to make.")
        while due:
            before = len(due)
            for done in self._round(due):
                self._tell(f"[{total - len(due)}/{total}] {self._describe(done)}")
            fruitless = fruitless + 1 if len(due) == before else 1
            if not due or fruitless > retries or self.is_hopeless():
                return
            pause = min(_PAUSE_SECONDS * 2 ** (fruitless - 1), _LONGEST_PAUSE_SECONDS)
            self._tell(f"After an outage, {len(due)} remain: trying again in {pause} s.")
            time.sleep(pause)

    def _round(self, due: dict[Place, str]) -> Iterator[FinishedAttempt]:
        """Takes what is settled out of `due`. An LLM that is down is not asked for every attempt."""
        troubled: set[int] = set()  # The problems that met an outage since the last good attempt.

        def tasks() -> Iterator[AttemptJob]:
            for task in self._tasks(dict(due)):
                if len(troubled) >= _PROBLEMS_THAT_END_A_ROUND:
                    return
                if task.place.problem not in troubled:
                    yield task

        with closing(self.spread(tasks())) as results:
            for done in results:
                self.folder.save_attempt(done.place, done.attempt, done.files)
                if done.attempt.outcome == "outage":
                    troubled.add(done.place.problem)
                else:
                    troubled.clear()
                    del due[done.place]
                yield done

    def _tasks(self, due: dict[Place, str]) -> Iterator[AttemptJob]:
        """Problem by problem, so that a run cut short still compares like with like."""
        places: dict[int, list[Place]] = {}
        for place in due:
            places.setdefault(place.problem, []).append(place)
        for entry in self.source.entries(places.__contains__, max(places) + 1):
            if not entry.challenge or entry.digest != self.listings[entry.index].digest:
                raise UserError(f"{self.source.name} changed during the run: put it back.")
            yield from (
                AttemptJob(place, entry.challenge, due[place]) for place in places[entry.index]
            )

    def _forget_withdrawn(self, wanted: dict[Place, str]) -> None:
        """A results file may have been replaced by one that lacks some of its programs."""
        for name in {place.strategy for place in wanted}:
            plan = self.folder.manifest.plans[name]
            if plan.imported:
                for index, number in product(plan.problems, range(1, plan.attempts + 1)):
                    if (place := Place(name, index, number)) not in wanted:
                        self.folder.forget(place)

    def _is_done(self, place: Place, code: str) -> bool:
        attempt = self.folder.attempt(place)
        if attempt is None or attempt.outcome != "judged":
            return False
        return attempt.code == code or not self.folder.manifest.plans[place.strategy].imported

    def _describe(self, done: FinishedAttempt) -> str:
        place, attempt = done.place, done.attempt
        title = f"{self.listings[place.problem].name}, {place.strategy} #{place.number}"
        if attempt.outcome != "judged":
            return f"{title}: {attempt.outcome}. {attempt.reason.strip().splitlines()[-1]}"
        cost = f" ({attempt.tokens:,} tokens, {attempt.seconds:.0f} s)" if attempt.calls else ""
        return f"{title}: {attempt.verdict}{cost}"

    def _tell(self, line: str) -> None:
        if not self.quiet:
            aside(line)
