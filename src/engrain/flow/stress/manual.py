"""`stress`: a program against the user's own generator and reference, with no LLM."""

import itertools
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from engrain.flow.solution import CounterExample
from engrain.flow.stress.tools.generator import Generator, last_words
from engrain.flow.stress.tools.validator import Validator
from engrain.judge import Judge, Problem, read_challenge, read_program, read_text, with_checkers
from engrain.sandbox import PYTHON, Job, Sandbox, language_named
from engrain.support.errors import UserError, option
from engrain.support.files import optional_path
from engrain.support.output.progress import progress
from engrain.support.output.terminal import excerpts
from engrain.support.parallel import parallel_map
from engrain.support.python import parse_python

File = os.PathLike[str] | str

_INPUTS_A_ROUND = 240
_PROGRAM_RUNS_A_ROUND = 24
_TOOLS_OF_A_RUN = {"generator": "generator", "reference": "brute-force", "validator": "validator"}


@dataclass(frozen=True)
class StressResult:
    inputs: int
    """How many different ones the program was judged on."""
    counter_example: CounterExample | None
    invalid: int
    """Those that the validator rejected."""
    unanswered: int
    """Those that the reference was too slow for. The program is only timed on them."""
    seconds: float

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        asides = {"were invalid, and left out": self.invalid, "were only timed": self.unanswered}
        tried = f"{self.inputs:,} inputs in {self.seconds:.1f} s"
        lines = [
            f"{self.counter_example}\nFound among {tried}."
            if self.counter_example
            else f"No fault found: {tried}.",
            *(f"{count:,} {what}." for what, count in asides.items() if count),
        ]
        return "\n".join(lines)


def stress_test(
    program: File,
    *,
    generator: File | None = None,
    reference: File | None = None,
    validator: File | None = None,
    checker: File | None = None,
    problem: File | None = None,
    language: str | None = None,
    inputs: int = 1000,
    unconfined: bool = False,
) -> StressResult:
    """Look for the smallest input on which `program` does not answer as `reference` does.

    `problem` gives the limits and the way that answers are compared. If it is the folder of a run,
    that run's tools stand in for any that are not given.
    """
    start, given = (
        time.monotonic(),
        {"generator": generator, "reference": reference, "validator": validator},
    )
    rules, tools = _rules_and_tools(
        optional_path(problem), {k: optional_path(v) for k, v in given.items()}
    )
    rules = with_checkers(rules, optional_path(checker))
    if inputs < 1:
        raise UserError(f"{option('inputs')} must be at least 1.")
    with Sandbox(confined=not unconfined) as sandbox:
        trial = _Trial(rules, sandbox, Path(program).expanduser(), tools, language)
        with progress("Stressing", inputs, "input") as advance:
            found = trial.search(inputs, advance)
    if not found and trial.judged <= trial.unanswered:
        reason = (
            f"{tools['validator']} rejects"
            if trial.invalid
            else f"{tools['reference']} is too slow for"
        )
        raise UserError(f"{reason} every input of {tools['generator']}: correct one of them.")
    seconds = round(time.monotonic() - start, 3)
    return StressResult(trial.judged, found, trial.invalid, trial.unanswered, seconds)


def _rules_and_tools(
    place: Path | None, given: dict[str, Path | None]
) -> tuple[Problem, dict[str, Path]]:
    tools = {name: file for name, file in given.items() if file}
    if place and (place / "run.json").is_file():
        for name, stem in _TOOLS_OF_A_RUN.items():
            if written := sorted(place.glob(f"tools/*-{stem}.*")):
                tools.setdefault(name, written[0])
        checker = next(place.glob("tools/*-checker.py"), None)
        rules = read_challenge(place / "tests").problem
        rules = with_checkers(rules, checker if rules.checker else None)
    else:
        rules = read_challenge(place).problem if place else Problem("stress", "")
    if missing := [name for name in ("generator", "reference") if name not in tools]:
        raise UserError(f"This needs a {missing[0]}: give its file as {option(missing[0])}.")
    return rules, tools


class _Program:
    def __init__(
        self, file: Path, problem: Problem, sandbox: Sandbox, language: str | None
    ) -> None:
        code, written_in = read_program(file)
        chosen = language_named(language) if language else written_in
        written_in = chosen if chosen.suffixes == written_in.suffixes else written_in
        self.file, self.judge = file, Judge(problem, sandbox, written_in)
        self.code = problem.interface.complete(code)
        if (built := self.judge.builds(self.code)).verdict != "accepted":
            raise UserError(f"{file} does not compile: correct it.\n{built.detail}")


class _Trial:
    def __init__(
        self,
        problem: Problem,
        sandbox: Sandbox,
        program: Path,
        tools: dict[str, Path],
        language: str | None,
    ) -> None:
        self._sandbox, self._source = sandbox, tools["generator"]
        self._program = _Program(program, problem, sandbox, language)
        self._reference = _Program(tools["reference"], problem, sandbox, language)
        file = tools.get("validator")
        if file and not parse_python(read_text(file)):
            raise UserError(f"The validator {file} is not Python: correct it.")
        self._validator = Validator(read_text(file), problem, sandbox) if file else None
        code, written_in = read_program(self._source)
        self._job = Job(code, runtime=written_in.name)
        is_function = written_in == PYTHON and re.search(r"(?m)^def generate\(\w", code)
        self._generator = Generator(code, problem, sandbox) if is_function else None
        self.judged = self.invalid = self.unanswered = 0

    def search(self, wanted: int, advance: Callable[[int], object]) -> CounterExample | None:
        for batch in self._batches(wanted):
            valid = self._valid(batch)
            self.invalid += len(batch) - len(valid)
            with closing(
                parallel_map(self._compare, valid, self._sandbox.cores, threads=True)
            ) as results:
                for given, (was_answered, found) in zip(valid, results, strict=True):
                    self.judged, self.unanswered = (
                        self.judged + 1,
                        self.unanswered + (not was_answered),
                    )
                    advance(1)
                    if found:
                        return self._shrunk(given) or found
        return None

    def _batches(self, wanted: int) -> Iterator[list[str]]:
        """New inputs, the shortest of a batch first, until there are enough or no more come."""
        seen: set[str] = set()
        for number in itertools.count():
            made = (
                self._generator.more(_INPUTS_A_ROUND, number)
                if self._generator
                else self._printed(number)
            )
            if self._generator and not made:
                raise UserError(f"Correct {self._source}: {self._generator.fault}")
            new = [given for given in made if given not in seen][: wanted - len(seen)]
            drawn = number * (_INPUTS_A_ROUND if self._generator else _PROGRAM_RUNS_A_ROUND)
            if not new and (drawn >= wanted or len(seen) == wanted):
                break
            seen.update(new)
            yield new
        if self._generator:
            if self._generator.largest_fault:
                raise UserError(
                    f"Correct `largest` in {self._source}: {self._generator.largest_fault}"
                )
            yield [given for given in self._generator.largest if given not in seen]

    def _printed(self, round_number: int) -> list[str]:
        """From a generator that is a program: it prints an input, and its argument is a seed."""

        def printed(seed: int) -> str:
            run = self._sandbox.run(replace(self._job, arguments=(str(seed),)))
            if run.failed or not run.output.strip():
                reason = (
                    last_words(run)
                    if run.failed
                    else "it must print an input, or define generate(size)"
                )
                raise UserError(f"Correct {self._source}: {reason}")
            return run.output

        first = 1 + round_number * _PROGRAM_RUNS_A_ROUND
        seeds = range(first, first + _PROGRAM_RUNS_A_ROUND)
        return sorted(dict.fromkeys(parallel_map(printed, seeds, threads=True)), key=len)

    def _valid(self, inputs: list[str]) -> list[str]:
        return self._validator.valid(inputs) if self._validator else inputs

    def _compare(self, given: str) -> tuple[bool, CounterExample | None]:
        """Whether the reference answered, and how the program fails if it does."""
        judge, reference = self._program.judge, self._reference
        expected = reference.judge.answer(reference.code, given)
        if expected.verdict == "error":
            raise UserError(
                f"The reference {reference.file} crashes: correct it, or the generator.\n"
                f"{excerpts({'Input': given, 'Error': expected.detail})}"
            )
        was_answered, ran = expected.verdict == "accepted", judge.answer(self._program.code, given)
        result = (
            judge.check(given, expected.output, ran.output)
            if was_answered and ran.verdict == "accepted"
            else ran
        )
        if result.verdict == "unjudged":
            raise UserError(
                f"Correct the checker, as {result.detail}\n{excerpts({'Input': given})}"
            )
        if result.verdict == "accepted":
            return was_answered, None
        answer = expected.output if was_answered else ""
        return was_answered, CounterExample(given, answer, ran.output, result.detail, "reference")

    def _shrunk(self, given: str) -> CounterExample | None:
        if not self._generator:
            return None
        smallest = self._generator.shrink(
            given, lambda each: bool(self._compare(each)[1]), self._valid
        )
        return self._compare(smallest)[1] if smallest != given else None
