"""Having an LLM write a scoring program, and mend it in the flow's repair loop."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass

from engrain.flow import Check, Draft, Fault, Outcome, Prompts, RunFolder, repair
from engrain.llm import MalformedReplyError, Message, Reply, Request, ask, code_form

_PROMPTS = Prompts("engrain.learn")
_TEMPERATURES = (0.2, 0.6, 0.8)


@dataclass(frozen=True)
class Brief:
    """What the LLM is told."""

    question: str
    features: Mapping[str, str]
    """Each feature's meaning or range, by name."""
    options: Mapping[str, str] | None = None
    """What `decide(row)` may return, as Python, and when. None asks for `score(option)`."""
    examples: str = ""


def write_program(
    complete: Callable[[Request], Reply],
    brief: Brief,
    checks: Sequence[Check],
    *,
    doubtful: Sequence[Check] = (),
    start: str | None = None,
    drafts: int = 3,
    fixes: int = 6,
    record: RunFolder | None = None,
) -> Iterator[Draft]:
    """Yield each program that is better than the last.

    The best of a few `drafts`, or else `start`, is mended until it passes `checks`. Fixes that are
    left over go to the `doubtful` checks, which may themselves be wrong.
    """
    writer = _Writer(complete, brief, record)
    best = None if start is None else writer.draft(start)
    if best:
        yield best
    for attempt in range(0 if best else drafts):
        draft = writer.ask("write", attempt)
        if draft and (best is None or draft.merit(checks) > best.merit(checks)):
            yield (best := draft)
        if best and not best.failing(checks):
            break
    if best:
        best = yield from repair(best, checks, writer.fix, fixes)
    if best and not best.failing(checks):
        yield from repair(best, doubtful, writer.fix, fixes - writer.fixes, trusted=checks)


class _Writer:
    def __init__(
        self, complete: Callable[[Request], Reply], brief: Brief, record: RunFolder | None
    ) -> None:
        self._complete, self._brief, self._record = complete, brief, record
        self._drafts: dict[str, Draft] = {}
        self.fixes = 0

    def fix(self, fault: Fault) -> Draft | None:
        self.fixes += 1
        return self.ask("fix", fault.earlier_tries, fault=fault)

    def ask(self, stage: str, attempt: int, **values: object) -> Draft | None:
        def complete(request: Request) -> Reply:
            call = self._record and self._record.prompt(stage, request)
            reply = self._complete(request)
            if self._record and call:
                self._record.reply(call, reply)
            return reply

        prompt = _PROMPTS.render(stage, brief=self._brief, **values)
        temperature = _TEMPERATURES[min(attempt, len(_TEMPERATURES) - 1)]
        form = code_form(r"def score\(" if self._brief.options is None else r"def decide\(")
        try:
            return self.draft(ask(complete, Request([Message("user", prompt)], temperature), form))
        except MalformedReplyError:
            return None

    def draft(self, code: str) -> Draft:
        """A program that was seen before is the same `Draft`, and is not checked again."""
        if code not in self._drafts:
            self._drafts[code] = Draft(code, len(self._drafts) + 1, self._note_outcomes)
            if self._record:
                self._record.program(len(self._drafts), code)
        return self._drafts[code]

    def _note_outcomes(self, draft: Draft, outcomes: dict[Check, Outcome]) -> None:
        if not self._record:
            return
        for check, outcome in outcomes.items():
            self._record.event("verdict", program=draft.number, check=check.name, **asdict(outcome))
