"""The `rules` teacher: an LLM writes the program, and the user's labelled rows are its tests.

A program must answer every row, and be right on nearly all tests and on most of each label's. Those
checks are the repair loop's anchors. The rows that it then still misses are doubtful checks, as
their labels may be the mistake.
"""

import json
import math
import threading
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice, zip_longest

from engrain.decision import Noul, Question, Score, content_text
from engrain.flow import Check, Outcome, RunFolder
from engrain.learn.cases import NothingLearnedError, Probabilities, likeliest, meanings
from engrain.learn.pool import Row
from engrain.learn.programs.run import ProgramFailure, run_program
from engrain.learn.programs.synthesis import Brief, write_program
from engrain.learn.teachers.program import FeatureReader
from engrain.llm import LLM
from engrain.sandbox import Sandbox
from engrain.support.errors import option
from engrain.support.output.progress import aside

_LEEWAY = 3  # For one label's rows: wrong labels crowd into the rarest.
_MOST_TESTS = 1000
_MOST_TRIED = 10_000
_MOST_FEATURES = 120
_EXAMPLES_SHOWN = 4
_MISSES_SHOWN = 3
_LONGEST_TEXT = 300


def write_rules(
    llm: LLM,
    reader: FeatureReader,
    sandbox: Sandbox,
    tests: Sequence[Row],
    tolerance: float,
    log: RunFolder,
) -> str:
    """The best program that the LLM comes to. `tolerance` is the share of tests it may miss."""
    tests = tests[:_MOST_TESTS]
    trial = _Trial(reader, sandbox, [*tests, *reader.pool.rows[:_MOST_TRIED]])
    answers_all = _AnswersEveryRow(trial)
    checks: list[Check] = [answers_all]
    if reader.pool.fixed:  # Or a program that never gives a rare label would pass.
        by_label = _by_label(reader, tests).items()
        checks += [_Matches(name, trial, rows, _LEEWAY * tolerance) for name, rows in by_label]
    checks += [_Matches("labelled rows", trial, tests, tolerance)] if tests else []
    doubtful = [_Matches(f"row {row.place + 1}", trial, [row], 0) for row in tests]

    best = None
    aside(f"Having a program written, with {len(tests):,} labelled row(s) as its tests.")
    for best in write_program(llm, log, _brief(reader, tests), checks, doubtful=doubtful):
        score = (
            f"is right on {trial.count_right(best.code, tests)} of {len(tests)}"
            if tests
            else "runs"
        )
        aside(
            f"  program {best.number} {score if best.outcome(answers_all).passed else 'does not work'}"
        )

    if best is None:
        fault = "none of its replies held one"
    elif not (outcome := best.outcome(answers_all)).passed:
        fault = outcome.verdict
    elif best.failing(checks) and (right := trial.count_right(best.code, tests)) <= _by_luck(tests):
        fault = f"the best is right on only {right} of {len(tests)} labelled rows"
    else:
        log.conclude({"status": "unsolved" if best.failing(checks) else "solved"})
        return best.code
    log.conclude({"status": "unsolved"})
    raise NothingLearnedError(
        f"The LLM wrote no program that works: {fault.rstrip('.')}. Its tries are in {log.path}; mend one "
        f"and pass it as the teacher, or try a stronger {option('model')} or another {option('seed')}."
    )


class _Trial:
    """Runs each program once on all rows, however many checks ask about it."""

    def __init__(self, reader: FeatureReader, sandbox: Sandbox, rows: Sequence[Row]) -> None:
        self.reader, self._sandbox = reader, sandbox
        self._inputs = {row: reader.read(row) for row in rows}
        self._results: dict[str, dict[Row, Probabilities | ProgramFailure]] = {}
        self._running = threading.Lock()

    def results(self, code: str) -> dict[Row, Probabilities | ProgramFailure]:
        with self._running:
            if code not in self._results:
                results = run_program(self._sandbox, code, list(self._inputs.values()))
                self._results[code] = dict(zip(self._inputs, results, strict=True))
            return self._results[code]

    def is_right(self, code: str, row: Row) -> bool:
        result = self.results(code)[row]
        return not isinstance(result, ProgramFailure) and likeliest(result) == row.label

    def count_right(self, code: str, rows: Sequence[Row]) -> int:
        return sum(self.is_right(code, row) for row in rows)


@dataclass(frozen=True, eq=False)
class _AnswersEveryRow:
    trial: _Trial
    name: str = "every row"

    def __call__(self, code: str) -> Outcome:
        results = self.trial.results(code)
        answers = [
            probabilities
            for probabilities in results.values()
            if not isinstance(probabilities, ProgramFailure)
        ]
        for row, result in results.items():
            if isinstance(result, ProgramFailure):
                feedback = f"For {_shown(self.trial.reader, row)}\n{result.reason}"
                return Outcome(False, len(answers) / len(results) / 2, feedback, result.reason)
        if self.trial.reader.pool.fixed:
            tells_apart = len(set(map(likeliest, answers))) > 1
        else:
            tells_apart = any(
                len(o) < len(r.question.options) for r, o in zip(results, answers, strict=True)
            )
        if not tells_apart:
            fault = "it gives the same answer for every row"
            return Outcome(False, 0.5, f"It cannot be right, as {fault}.", fault)
        return Outcome(True, 1.0, verdict="accepted")


@dataclass(frozen=True, eq=False)
class _Matches:
    name: str
    trial: _Trial
    rows: Sequence[Row]
    tolerance: float

    def __call__(self, code: str) -> Outcome:
        missed = [row for row in self.rows if not self.trial.is_right(code, row)]
        share_right = 1 - len(missed) / len(self.rows)
        if len(missed) <= math.floor(self.tolerance * len(self.rows) + 0.5):
            return Outcome(True, share_right, verdict="accepted")
        lines = [self._miss(code, row) for row in missed[:_MISSES_SHOWN]]
        return Outcome(False, share_right, "\n".join(lines), "wrong")

    def _miss(self, code: str, row: Row) -> str:
        result = self.trial.results(code)[row]
        did = (
            result.reason
            if isinstance(result, ProgramFailure)
            else f"it gave {_literal(row.question, likeliest(result))}"
        )
        wanted = _literal(row.question, str(row.label))
        return f"For {_shown(self.trial.reader, row)}\nthe answer is {wanted}, but {did}."


def _by_label(reader: FeatureReader, tests: Sequence[Row]) -> dict[str, list[Row]]:
    groups = defaultdict(list)
    for row in tests:
        groups[f"label {row.label}" if reader.pool.fixed else ""].append(row)
    return groups


def _by_luck(tests: Sequence[Row]) -> int:
    """How many tests the best constant answer passes."""
    labels = [row.label for row in tests]
    return max(map(labels.count, set(labels)), default=0)


def _brief(reader: FeatureReader, tests: Sequence[Row]) -> Brief:
    question = reader.pool.fixed
    options = (
        {_literal(question, o): m for o, m in meanings(question).items()} if question else None
    )
    in_turn = chain.from_iterable(zip_longest(*_by_label(reader, tests).values()))
    examples = [
        f"For {_shown(reader, row)}\nthe answer is {_literal(row.question, str(row.label))}."
        for row in islice(filter(None, in_turn), _EXAMPLES_SHOWN)
    ] or [f"An example: {_shown(reader, row)}" for row in reader.pool.rows[:2]]
    words = (
        content_text(reader.pool.question.get("instructions")) or "Which option is the right one?"
    )
    return Brief(words, _offered(reader), options, "\n".join(examples))


def _offered(reader: FeatureReader) -> dict[str, str]:
    """A text that the parser explains is kept back, or an LLM would try to parse it again."""
    offered = (
        item for item in reader.meanings.items() if item[0] not in reader.featurizer.structured
    )
    return dict(islice(offered, _MOST_FEATURES))


def _shown(reader: FeatureReader, row: Row) -> str:
    """A row as the program sees it, on one line."""
    offered = _offered(reader)

    def short(value: object) -> object:
        if isinstance(value, float) and value.is_integer():
            return int(value)
        return value[:_LONGEST_TEXT] if isinstance(value, str) else value

    features = reader.read(row).features
    options = features if isinstance(features, Sequence) else [features]
    shown = [{name: short(v) for name, v in each.items() if name in offered} for each in options]
    if reader.pool.fixed:
        return f"row = {json.dumps(shown[0], ensure_ascii=False)}"
    return f"the options {json.dumps(shown, ensure_ascii=False)}"


def _literal(question: Question, name: str) -> str:
    """An option as a program returns it."""
    if isinstance(question, Noul):
        return name.title()
    return name if isinstance(question, Score) else json.dumps(name, ensure_ascii=False)
