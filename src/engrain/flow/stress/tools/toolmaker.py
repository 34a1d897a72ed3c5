"""The tools that the LLM writes to test programs with. Each is checked, and mended if it fails."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

from engrain.flow import stages
from engrain.flow.checks import Draft, Outcome
from engrain.flow.context import Calls, RunContext, Waiting
from engrain.flow.prompting import fenced
from engrain.flow.repair import Fault, repair
from engrain.flow.stress.tools.generator import Generator
from engrain.flow.stress.tools.inputs import Inputs, example_inputs, gather_inputs
from engrain.flow.stress.tools.mutate import first_case
from engrain.flow.stress.tools.validator import Validator
from engrain.judge import Checker, Function, Judge, StreamTest

_MOST_FIXES = 2
_MOST_EXAMPLES = 5
_INPUTS_TRIED = 20
_LEAST_VALID_SHARE = 2 / 3
_DISPUTABLE = "If the validator is wrong, give the code back unchanged."


@dataclass(frozen=True, eq=False)
class _Sound:
    """A check of a tool, made of a function that says what is wrong with it."""

    fault: Callable[[str], str]
    name: str = "sound"

    def __call__(self, code: str) -> Outcome:
        fault = self.fault(code)
        return Outcome(not fault, feedback=fault)


class Toolmaker:
    """Waits for the tools that have been asked for, and gives those that prove sound."""

    def __init__(self, run: RunContext, waiting: Waiting) -> None:
        self._run, self._waiting = run, waiting

    def with_checker(self, asked: Calls[str]) -> RunContext:
        """A context that judges by the LLM's checker, if it wrote a sound one."""
        run = self._run
        code = self._sound(
            "checker", asked, stages.write_checker, lambda c: _checker_fault(run, Checker(c))
        )
        return run.with_checker(Checker(code)) if code else run

    def brute_forces(self, asked: Calls[Draft]) -> list[Draft]:
        run, drafts, sound = self._run, self._waiting.on(asked), []

        def fault(code: str) -> str:
            return _brute_force_fault(run, run.log.draft(code))

        for draft in dict.fromkeys(drafts):
            code = self._mended([draft.code], stages.fix_brute_force, [fault], most_fixes=1)
            run.log.tool("brute force", code, _first_line(fault(code)), run.language.suffix)
            sound += [] if fault(code) else [run.log.draft(code)] * drafts.count(draft)
        return sound

    def inputs(
        self, generators: Calls[str], validators: Calls[str], readers: Sequence[Draft]
    ) -> Inputs:
        """`readers` are programs that pass the examples, and so know how an input is laid out."""
        run = self._run
        validator_of = cache(lambda code: Validator(code, run.problem, run.sandbox))
        code = self._sound(
            "validator",
            validators,
            stages.write_validator,
            lambda c: _validator_fault(run, validator_of(c)),
        )
        validator = validator_of(code) if code else None
        generator_of = cache(lambda code: Generator(code, run.problem, run.sandbox))
        inputs_of = cache(
            lambda code: gather_inputs(run.problem, run.judge, generator_of(code), validator)
        )
        code = self._sound(
            "generator",
            generators,
            stages.write_generator,
            lambda c: _unusable(run, generator_of(c), validator, readers),
            lambda c: _often_invalid(generator_of(c), validator),
            lambda c: _not_extreme(generator_of(c), inputs_of(c)),
        )
        if code and not inputs_of(code).untimed:
            return inputs_of(code)
        generator = generator_of(code) if code else None
        return gather_inputs(run.problem, run.judge, generator, validator, enlarge=True)

    def _sound(
        self,
        name: str,
        asked: Calls[str],
        rewrite: Callable[[RunContext, Fault], Calls[str]],
        *faults: Callable[[str], str],
    ) -> str | None:
        """The tool, if in the end it is free of the first of `faults`. The others only weaken it."""
        if not (codes := self._waiting.on(asked)):
            return None
        code = self._mended(codes, rewrite, faults, _MOST_FIXES)
        self._run.log.tool(name, code, fault := _first_line(faults[0](code)))
        return None if fault else code

    def _mended(
        self,
        codes: Sequence[str],
        rewrite: Callable[[RunContext, Fault], Calls[str]],
        faults: Sequence[Callable[[str], str]],
        most_fixes: int,
    ) -> str:
        """The soundest of `codes`, after any repair."""

        def soundest(codes: Sequence[str]) -> Draft:
            drafts = map(draft_of, codes)
            return max(drafts, key=lambda draft: [each.passed for each in draft.outcomes(checks)])

        def fix(fault: Fault) -> Draft | None:
            codes = [] if self._waiting.halted else self._waiting.on(rewrite(self._run, fault))
            return soundest(codes) if codes else None

        draft_of = cache(lambda code: Draft(code, 0))
        checks = [_Sound(fault) for fault in faults]
        first = soundest(codes)
        *_, last = first, *repair(first, checks, fix, most_fixes, patience=1, disputable=True)
        return last.code


def _first_line(fault: str) -> str | None:
    return fault.partition("\n")[0].rstrip(".:") or None


def _brute_force_fault(run: RunContext, draft: Draft) -> str:
    """It may be too slow for some examples, but must get one right and none wrong."""
    outcomes = draft.outcomes(run.public_checks)
    if wrong := [each for each in outcomes if not each.passed and each.verdict != "timeout"]:
        return f"It fails an example.\n{wrong[0].feedback}"
    return "" if any(each.passed for each in outcomes) else "It is too slow for every example."


def _validator_fault(run: RunContext, validator: Validator) -> str:
    examples = example_inputs(run.problem, run.judge)
    asked = run.problem.interface
    nonsense = [f"{asked.name}()"] if isinstance(asked, Function) else ["", "?\n", "?\n" * 5000]
    faults = validator.faults([*examples, *nonsense])
    for given, fault in zip(examples, faults, strict=False):
        if fault:
            return f"It rejects an example, as {fault}.\n{fenced(given)}"
    return "" if any(faults[len(examples) :]) else "It accepts any text at all."


def _unusable(
    run: RunContext, generator: Generator, validator: Validator | None, readers: Sequence[Draft]
) -> str:
    if len(generator.small) < 2:
        return f"It fails, as {generator.fault}." if generator.fault else "It makes one input only."
    if validator and not validator.valid(generator.small):
        return _often_invalid(generator, validator)
    first = (validator.valid(generator.small) if validator else generator.small)[:_INPUTS_TRIED]
    for draft in readers:
        if 2 * sum(
            run.judge.answer(draft.code, given).verdict == "error" for given in first
        ) <= len(first):
            return ""
    return f"No program can read its inputs, such as:\n{fenced(first[-1])}" if readers else ""


def _often_invalid(generator: Generator, validator: Validator | None) -> str:
    small = generator.small
    faults = validator.faults(small) if validator else []
    invalid = [(given, fault) for given, fault in zip(small, faults, strict=False) if fault]
    if len(invalid) <= (1 - _LEAST_VALID_SHARE) * len(small):
        return ""
    given, fault = invalid[0]
    share = f"{len(invalid)} of its {len(small)} small inputs"
    return f"A validator rejects {share}.\nFor this one, {fault}:\n{fenced(given)}\n{_DISPUTABLE}"


def _not_extreme(generator: Generator, inputs: Inputs) -> str:
    if generator.largest_fault:
        return f"`largest()` fails: {generator.largest_fault}."
    validator = inputs.validator
    for given in generator.largest:
        fault = validator.faults([given])[0] if validator else ""
        if fault and not inputs.valid(first_case(given)):
            rejected = f"{fenced(given, '', 300)}\n{_DISPUTABLE}"
            return f"A validator rejects an input from `largest()`, as {fault}:\n{rejected}"
    missed = validator.missed_bounds(inputs.extreme) if validator else {}
    if not (missed or inputs.untimed):
        return ""
    bounds = ", ".join(f"`{name}` may be {bound:,.0f}" for name, bound in missed.items())
    return f"`largest()` is missing, or far from the bounds. {bounds}".strip()


def _checker_fault(run: RunContext, checker: Checker) -> str:
    """It must accept each example's answer, and reject what that becomes when corrupted."""
    judge = Judge(replace(run.problem, checker=checker), run.sandbox, run.language)
    tests = [test for test in run.problem.public_tests if isinstance(test, StreamTest)]

    def accepts(test: StreamTest, output: str) -> bool:
        return judge.check(test.input, test.output, output).verdict == "accepted"

    def shown(what: str, test: StreamTest, output: str) -> str:
        return f"{what}.\nInput:\n{fenced(test.input)}\nAnswer:\n{fenced(output)}"

    for test in tests:
        if not accepts(test, test.output):
            return shown("It rejects an example's own answer", test, test.output)
    tests = [test for test in tests[:_MOST_EXAMPLES] if test.output.strip()]
    for test, output in ((each, bad) for each in tests for bad in _ruined(each.output)):
        if accepts(test, output):
            return shown("It accepts an answer that is missing or cut short", test, output)
    # Any one change may hit on another right answer, but hardly all of them.
    altered = [(test, output) for test in tests for output in _altered(test, tests)]
    if altered and all(accepts(*each) for each in altered):
        return shown("It accepts every altered answer, such as this", *altered[0])
    return ""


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
