"""A tool that the LLM wrote is kept only if it does right by the examples."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from engrain.flow.checks import Draft
from engrain.flow.context import RunContext
from engrain.flow.stress.generator import Generator
from engrain.flow.stress.outputs import OutputMatrix
from engrain.judge import Checker, Judge, StreamTest

_MOST_EXAMPLES = 5
_INPUTS_TRIED = 20


def sound_brute_forces(run: RunContext, drafts: Sequence[Draft]) -> list[Draft]:
    faults = [_brute_force_fault(run, draft) for draft in drafts]
    for draft, fault in zip(drafts, faults, strict=True):
        run.log.tool("brute force", draft.code, fault, run.language.suffix)
    return [draft for draft, fault in zip(drafts, faults, strict=True) if not fault]


def sound_generator(
    run: RunContext, code: str, readers: Sequence[Draft], matrix: OutputMatrix
) -> Generator | None:
    """`readers` are programs that pass the examples, and so know how an input is laid out."""
    generator = Generator(code, run.problem, run.sandbox)
    first, fault = generator.small[:_INPUTS_TRIED], None
    if len(first) < 2:
        fault = generator.fault or "it makes one input only"
    elif readers and all(
        2 * matrix.answers(d.code, first).count(None) > len(first) for d in readers
    ):
        fault = "no program can read its inputs"
    run.log.tool("generator", code, fault)
    return None if fault else generator


def with_sound_checker(run: RunContext, codes: Sequence[str]) -> RunContext:
    """A context that judges by the first of the LLM's checkers that proves sound, if any does."""
    for code in codes:
        run.log.tool("checker", code, fault := _checker_fault(run, Checker(code)))
        if not fault:
            return run.with_checker(Checker(code))
    return run


def _brute_force_fault(run: RunContext, draft: Draft) -> str | None:
    """It may be too slow for some examples, but must get one right and none wrong."""
    outcomes = draft.outcomes(run.public_checks)
    if any(not outcome.passed and outcome.verdict != "timeout" for outcome in outcomes):
        return "it fails an example"
    return None if any(o.passed for o in outcomes) else "it is too slow for every example"


def _checker_fault(run: RunContext, checker: Checker) -> str | None:
    """It must accept each example's answer, and reject what that becomes when corrupted."""
    judge = Judge(replace(run.problem, checker=checker), run.sandbox, run.language)
    tests = [test for test in run.problem.public_tests if isinstance(test, StreamTest)]

    def accepts(test: StreamTest, output: str) -> bool:
        return judge.check(test.input, test.output, output).verdict == "accepted"

    if not all(accepts(test, test.output) for test in tests):
        return "it rejects an example's own answer"
    tests = [test for test in tests[:_MOST_EXAMPLES] if test.output.strip()]
    if any(accepts(test, output) for test in tests for output in _ruined(test.output)):
        return "it accepts an answer that is missing or cut short"
    # A small change can hit on another right answer, so a few of these may pass.
    fooled = [accepts(test, output) for test in tests for output in _altered(test, tests)]
    return "it accepts altered answers" if 2 * sum(fooled) >= len(fooled) else None


def _ruined(answer: str) -> Iterator[str]:
    yield ""
    yield "?\n"
    if len(tokens := answer.split()) > 2:
        yield f"{tokens[0]}\n"


def _altered(test: StreamTest, tests: Sequence[StreamTest]) -> list[str]:
    """The answer with one token changed, with all its tokens alike, and others' answers."""
    answer = test.output
    spots = list(re.finditer(r"\S+", answer))
    changed = [
        f"{answer[: spot.start()]}{token}{answer[spot.end() :]}"
        for spot in (spots[0], spots[len(spots) // 2], spots[-1])
        for token in _other_tokens(spot[0])
    ]
    flattened = re.sub(r"\S+", lambda _: spots[-1][0], answer)
    candidates = dict.fromkeys([*changed, flattened, *(other.output for other in tests)])
    return [output for output in candidates if output.split() != answer.split()]


def _other_tokens(token: str) -> list[str]:
    if re.fullmatch(r"-?[0-9]{1,18}", token):
        return [str(int(token) + 1), str(int(token) + 1_000_003)]
    return [token[1:], token[::-1], token + token[-1]]
