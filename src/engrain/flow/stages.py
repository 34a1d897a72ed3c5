"""One function for each thing that the LLM is asked. The prompts have the same names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from engrain.flow.checks import Draft
from engrain.flow.context import Ask, Workbench
from engrain.flow.repair import Fault
from engrain.judge import CodeTest, Function, StreamTest, Test
from engrain.llm import Text
from engrain.support.python import parse_python

MOST_PLANS = 3
MOST_GENERATED_TESTS = 8

_VARIED, _BOLD = 0.6, 0.9  # Temperatures for the first samples, and for when those have failed.
_FIXES_AT_ONCE = 2
_LINES_OF_A_GENERATOR = 28


def _count(fewest: int, most: int) -> object:
    """How many items to ask for. A grammar enforces it; a good reply is not refused over it."""
    return Field(min_length=1, json_schema_extra={"minItems": fewest, "maxItems": most})


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


Line = Annotated[Text, Field(json_schema_extra={"maxLines": 1})]
Paragraph = Annotated[Text, Field(json_schema_extra={"maxLines": 4})]
Bullets = Annotated[list[Text], BeforeValidator(_as_list), Field(json_schema_extra={"maxItems": 3})]


class Reflection(BaseModel):
    goal: Bullets
    inputs: Bullets
    outputs: Bullets
    rules: Bullets = []
    constraints: Bullets = []
    details: Bullets = []


class Explanations(BaseModel):
    explanations: Annotated[list[Text], _count(1, 3)]


class Plan(BaseModel):
    name: Line
    steps: Paragraph
    complexity: Line = ""


class Plans(BaseModel):
    solutions: Annotated[list[Plan], _count(2, MOST_PLANS)]


class Ranking(BaseModel):
    comparison: Line = ""
    order: Annotated[list[int], _count(1, MOST_PLANS)]


class GeneratedTest(BaseModel):
    input: str
    reasoning: Line = ""
    output: str


class GeneratedTests(BaseModel):
    tests: Annotated[list[GeneratedTest], _count(6, MOST_GENERATED_TESTS)]


@dataclass(frozen=True)
class Notes:
    """What has been worked out about the problem. Later prompts show it beside the statement."""

    reflection: Reflection | None = None
    explanations: Sequence[str] = ()


def reflect(bench: Workbench) -> Reflection | None:
    return bench.reason(Ask("reflect", "Reflecting on the problem"), Reflection)


def explain_examples(bench: Workbench, notes: Notes) -> list[str]:
    if not bench.problem.public_tests:
        bench.skip("explain_examples", "the problem has no examples")
        return []
    reply = bench.reason(
        Ask("explain_examples", "Explaining the examples"), Explanations, notes=notes
    )
    return reply.explanations if reply else []


def review_reflection(bench: Workbench, notes: Notes) -> Reflection | None:
    """An LLM asked whether its work is right says yes. Asked to redo it, it finds mistakes."""
    if not notes.reflection:
        bench.skip("review_reflection", "there is no reflection")
        return None
    reply = bench.reason(
        Ask("review_reflection", "Reviewing the reflection"), Reflection, notes=notes
    )
    return reply or notes.reflection


def propose(bench: Workbench, notes: Notes) -> list[Plan]:
    reply = bench.reason(Ask("propose", "Proposing solutions"), Plans, notes=notes)
    return reply.solutions[:MOST_PLANS] if reply else []


def rank(bench: Workbench, notes: Notes, plans: list[Plan]) -> list[Plan]:
    """The plans, best first. None is thrown away, since the ranking may be wrong."""
    if len(plans) < 2:
        bench.skip("rank", "there is nothing to compare")
        return plans
    reply = bench.reason(Ask("rank", "Ranking them"), Ranking, notes=notes, plans=plans)
    numbers = range(1, len(plans) + 1)
    order = dict.fromkeys([*(reply.order if reply else ()), *numbers])
    return [plans[number - 1] for number in order if number in numbers]


def invent_tests(bench: Workbench, notes: Notes) -> list[GeneratedTest]:
    reply = bench.reason(Ask("invent_tests", "Writing more tests"), GeneratedTests, notes=notes)
    return reply.tests[:MOST_GENERATED_TESTS] if reply else []


def review_tests(bench: Workbench, notes: Notes, tests: list[GeneratedTest]) -> list[Test]:
    if not tests:
        bench.skip("review_tests", "there are no generated tests")
        return []
    title = "Reviewing the tests"
    reply = bench.reason(Ask("review_tests", title), GeneratedTests, notes=notes, tests=tests)
    return runnable(bench, reply.tests[:MOST_GENERATED_TESTS] if reply else tests)


def answer(bench: Workbench) -> list[Draft]:
    """The LLM's likeliest program."""
    return bench.code(Ask("sample", "Writing code", temperature=0), angle=0)


def sample(bench: Workbench, count: int, earlier: int) -> list[Draft]:
    """Varied programs from the bare statement, after `earlier` others."""
    warmth = _BOLD if earlier else _VARIED
    return _several(bench, Ask("sample", f"Writing {count} programs", warmth, earlier, count))


def write_brute_forces(bench: Workbench) -> list[Draft]:
    """Two, since an oracle that is wrong misleads, and two are seldom wrong alike."""
    if not bench.problem.public_tests:
        bench.skip("brute_force", "there are no examples to try it on")
        return []
    return _several(bench, Ask("brute_force", "Writing two brute forces", _VARIED, samples=2))


def write_generator(bench: Workbench) -> str | None:
    examples = (bench.judge.given(test) for test in bench.problem.public_tests)
    example = min(filter(None, examples), key=len, default=None)
    ask = Ask("generator", "Writing an input generator")
    return bench.tool(ask, "generate", _LINES_OF_A_GENERATOR, example=example)


def write_checker(bench: Workbench) -> str | None:
    problem = bench.problem
    judged = problem.checker or problem.interactive or isinstance(problem.interface, Function)
    if judged or not problem.several_answers or not problem.public_tests:
        return None
    return bench.tool(Ask("checker", "Writing a checker, since answers may differ"), "check")


def write(
    bench: Workbench, notes: Notes | None = None, plan: Plan | None = None, attempt: int = 0
) -> Draft | None:
    title = f"Writing code for plan {attempt + 1}" if plan else "Writing code"
    ask = Ask("write", title, _warmth(attempt))
    return next(iter(bench.code(ask, notes=notes or Notes(), plan=plan)), None)


def fix(bench: Workbench, notes: Notes, fault: Fault) -> Draft | None:
    ask = Ask("fix", _fix_title(fault), _warmth(fault.earlier_tries), fault.earlier_tries)
    return next(iter(bench.code(ask, fault.draft, notes=notes, fault=fault)), None)


def fixes(bench: Workbench, notes: Notes, fault: Fault) -> list[Draft]:
    """Several tries at one fix, side by side."""
    earlier = fault.earlier_tries * _FIXES_AT_ONCE
    ask = Ask("fix", _fix_title(fault), _VARIED, earlier, _FIXES_AT_ONCE)
    return _several(bench, ask, parent=fault.draft, notes=notes, fault=fault)


def _fix_title(fault: Fault) -> str:
    return f"Fixing program {fault.draft.number}, which fails test {fault.check!r}"


def runnable(bench: Workbench, tests: Sequence[GeneratedTest]) -> list[Test]:
    return [test for each in tests if (test := _runnable(bench, each))]


def _several(
    bench: Workbench, ask: Ask, parent: Draft | None = None, **values: object
) -> list[Draft]:
    """In one call where the LLM can, and else in calls side by side, each from its own angle."""
    end, step = ask.sample + ask.samples, bench.meter.samples_a_call
    asks = [
        replace(ask, sample=i, samples=min(step, end - i)) for i in range(ask.sample, end, step)
    ]
    calls = [
        bench.begin(bench.code, each, parent, angle=each.sample * (step == 1), **values)
        for each in asks
    ]
    return [draft for call in calls for draft in call() or ()]


def _warmth(attempt: int) -> float:
    """A second try at the same prompt should give something new."""
    return (0.2, 0.6, 0.8)[min(attempt, 2)]


def _runnable(bench: Workbench, test: GeneratedTest) -> Test | None:
    given, expected = test.input.strip("\n"), test.output.strip("\n")
    function = bench.problem.interface
    if not isinstance(function, Function):
        laid_out = _opens_like(given, bench.problem.public_tests)
        return StreamTest(f"{given}\n", f"{expected}\n") if laid_out else None
    code = f"assert ({given.strip()}) == ({expected.strip()})"
    return CodeTest(code) if function.name in given and parse_python(code) else None


def _opens_like(given: str, examples: Sequence[Test]) -> bool:
    """Where all examples open with a line of so many sizes, an input that does not is malformed."""
    inputs = [test.input.strip().splitlines() for test in examples if isinstance(test, StreamTest)]
    headers = [lines[0].split() if len(lines) > 1 else [""] for lines in inputs]
    widths = {len(header) for header in headers}
    if len(inputs) < 2 or len(widths) > 1 or not all(map(str.isdigit, chain(*headers))):
        return True
    return len(given.partition("\n")[0].split()) in widths
