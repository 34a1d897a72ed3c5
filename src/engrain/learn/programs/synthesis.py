"""Having an LLM write a scoring program, and mend it in the flow's repair loop."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from engrain.flow import Check, Draft, Fault, Prompts, RunFolder, first_passing, repair, temperature
from engrain.llm import LLM, MalformedReplyError, Message, Request, ask, code_form

_PROMPTS = Prompts("engrain.learn")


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
    llm: LLM,
    log: RunFolder,
    brief: Brief,
    checks: Sequence[Check],
    *,
    doubtful: Sequence[Check] = (),
    start: str | None = None,
    drafts: int = 3,
    fixes: int = 6,
) -> Iterator[Draft]:
    """Yield and log each program that is better than the last.

    The best of a few `drafts`, or else `start`, is mended until it passes `checks`. Fixes that are
    left over go to the `doubtful` checks, which may themselves be wrong.
    """
    form = code_form(r"def score\(" if brief.options is None else r"def decide\(")
    faults: list[Fault] = []

    def write(stage: str, attempt: int, fault: Fault | None = None) -> Draft | None:
        messages = [Message("user", _PROMPTS.render(stage, brief=brief, fault=fault))]
        try:
            (code, *_), reply = ask(llm, Request(messages, temperature(attempt), stage=stage), form)
        except MalformedReplyError:
            return None
        return log.draft(code, reply.call, fault.draft if fault else None)

    def fix(fault: Fault) -> Draft | None:
        faults.append(fault)
        return write("fix", fault.earlier_tries, fault)

    def logged(better: Iterable[Draft]) -> Generator[Draft, None, Draft | None]:
        last = None
        for last in better:
            log.best(last)
            yield last
        return last

    tries = (write("write", attempt) for attempt in range(drafts))
    best = yield from logged(first_passing(tries, checks) if start is None else [log.draft(start)])
    if best:
        best = (yield from logged(repair(best, checks, fix, fixes))) or best
    if best and not best.failing(checks):
        yield from logged(repair(best, doubtful, fix, fixes - len(faults), trusted=checks))
