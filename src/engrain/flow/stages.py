"""One function for each thing that the LLM is asked. The prompts have the same names."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from engrain.flow.checks import Draft
from engrain.flow.context import Calls, RunContext
from engrain.flow.repair import Fault, temperature
from engrain.judge import CodeTest, Function, StreamTest, Test
from engrain.llm import Request, Text, samples_a_call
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


def reflect(run: RunContext) -> Reflection | None:
    return run.reason(Request(stage="reflect", title="Reflecting on the problem"), Reflection)


def explain_examples(run: RunContext, notes: Notes) -> list[str]:
    if not run.problem.public_tests:
        run.log.skip("explain_examples", "the problem has no examples")
        return []
    reply = run.reason(
        Request(stage="explain_examples", title="Explaining the examples"),
        Explanations,
        notes=notes,
    )
    return reply.explanations if reply else []


def review_reflection(run: RunContext, notes: Notes) -> Reflection | None:
    """An LLM asked whether its work is right says yes. Asked to redo it, it finds mistakes."""
    if not notes.reflection:
        run.log.skip("review_reflection", "there is no reflection")
        return None
    reply = run.reason(
        Request(stage="review_reflection", title="Reviewing the reflection"),
        Reflection,
        notes=notes,
    )
    return reply or notes.reflection


def propose(run: RunContext, notes: Notes) -> list[Plan]:
    reply = run.reason(Request(stage="propose", title="Proposing solutions"), Plans, notes=notes)
    return reply.solutions[:MOST_PLANS] if reply else []


def rank(run: RunContext, notes: Notes, plans: list[Plan]) -> list[Plan]:
    """The plans, best first. None is thrown away, since the ranking may be wrong."""
    if len(plans) < 2:
        run.log.skip("rank", "there is nothing to compare")
        return plans
    reply = run.reason(
        Request(stage="rank", title="Ranking them"), Ranking, notes=notes, plans=plans
    )
    numbers = range(1, len(plans) + 1)
    order = dict.fromkeys([*(reply.order if reply else ()), *numbers])
    return [plans[number - 1] for number in order if number in numbers]


def invent_tests(run: RunContext, notes: Notes) -> list[GeneratedTest]:
    reply = run.reason(
        Request(stage="invent_tests", title="Writing more tests"), GeneratedTests, notes=notes
    )
    return reply.tests[:MOST_GENERATED_TESTS] if reply else []


def review_tests(run: RunContext, notes: Notes, tests: list[GeneratedTest]) -> list[Test]:
    if not tests:
        run.log.skip("review_tests", "there are no generated tests")
        return []
    title = "Reviewing the tests"
    reply = run.reason(
        Request(stage="review_tests", title=title), GeneratedTests, notes=notes, tests=tests
    )
    return runnable(run, reply.tests[:MOST_GENERATED_TESTS] if reply else tests)


def likeliest_program(run: RunContext) -> list[Draft]:
    return run.code(Request(stage="sample", title="Writing code", temperature=0), angle=0)


def sample(run: RunContext, count: int, earlier: int) -> Calls[Draft]:
    """Varied programs from the bare statement, after `earlier` others."""
    title, warmth = f"Writing {count} programs", _BOLD if earlier else _VARIED
    return _several(run, Request(stage="sample", title=title, temperature=warmth), count, earlier)


def write_brute_forces(run: RunContext) -> Calls[Draft]:
    """Two, since an oracle that is wrong misleads, and two are seldom wrong alike."""
    if not run.problem.public_tests:
        run.log.skip("brute_force", "there are no examples to try it on")
        return Calls()
    request = Request(stage="brute_force", title="Writing two brute forces", temperature=_VARIED)
    return _several(run, request, 2, 0)


def write_generator(run: RunContext) -> Calls[str]:
    examples = (run.judge.given(test) for test in run.problem.public_tests)
    example = min(filter(None, examples), key=len, default=None)
    request = Request(stage="generator", title="Writing an input generator")
    return Calls(partial(run.tool, request, "generate", _LINES_OF_A_GENERATOR, example=example))


def write_checker(run: RunContext) -> Calls[str]:
    problem = run.problem
    judged = problem.checker or problem.interactive or isinstance(problem.interface, Function)
    if judged or not problem.several_answers or not problem.public_tests:
        return Calls()
    request = Request(stage="checker", title="Writing a checker, since answers may differ")
    return Calls(partial(run.tool, request, "check"))


def write_code(run: RunContext, notes: Notes, plan: Plan | None, attempt: int) -> list[Draft]:
    title = f"Writing code for plan {attempt + 1}" if plan else "Writing code"
    request = Request(stage="write", title=title, temperature=temperature(attempt))
    return run.code(request, notes=notes, plan=plan)


def fix(run: RunContext, notes: Notes, fault: Fault) -> Draft | None:
    request = _fix_request(fault, temperature(fault.earlier_tries))
    fixed = run.code(request, fault.draft, notes=notes, fault=fault, minimal=run.minimal_fixes)
    return next(iter(fixed), None)


def fixes(run: RunContext, notes: Notes, fault: Fault) -> Calls[Draft]:
    """Several tries at one fix, side by side."""
    request, earlier = _fix_request(fault, _VARIED), fault.earlier_tries * _FIXES_AT_ONCE
    values = {"notes": notes, "fault": fault, "minimal": run.minimal_fixes}
    return _several(run, request, _FIXES_AT_ONCE, earlier, fault.draft, **values)


def _fix_request(fault: Fault, warmth: float) -> Request:
    title = f"Fixing program {fault.draft.number}, which fails test {fault.check!r}"
    return Request(stage="fix", title=title, temperature=warmth, sample=fault.earlier_tries)


def runnable(run: RunContext, tests: Sequence[GeneratedTest]) -> list[Test]:
    return [test for each in tests if (test := _runnable(run, each))]


def _several(
    run: RunContext,
    request: Request,
    count: int,
    earlier: int,
    parent: Draft | None = None,
    **values: object,
) -> Calls[Draft]:
    """In one call where the LLM can, and else in calls side by side, each from its own angle."""
    end, step = earlier + count, samples_a_call(run.llm)
    parts = (
        replace(request, sample=i, samples=min(step, end - i)) for i in range(earlier, end, step)
    )
    return Calls(
        *(partial(run.code, p, parent, angle=p.sample * (step == 1), **values) for p in parts)
    )


def _runnable(run: RunContext, test: GeneratedTest) -> Test | None:
    given, expected = test.input.strip("\n"), test.output.strip("\n")
    function = run.problem.interface
    if not isinstance(function, Function):
        laid_out = _opens_like(given, run.problem.public_tests)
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
