"""One function for each thing that the LLM is asked. The prompts have the same names."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import wait
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, Field

from engrain.flow.checks import Draft
from engrain.flow.context import Calls, RunContext
from engrain.flow.repair import Fault, temperature
from engrain.judge import (
    PYTHON,
    CodeTest,
    Function,
    LeetCodeClass,
    ProjectFunction,
    StreamTest,
    Test,
    literal_call,
)
from engrain.llm import (
    Form,
    MalformedReplyError,
    Request,
    Text,
    code_form,
    prose,
    samples_a_call,
    takes_turns,
)
from engrain.support.python import NOT_A_LITERAL, parse_literal, parse_python

MOST_PLANS = 3
MOST_GENERATED_TESTS = 8

_VARIED, _BOLD = 0.6, 0.9  # Temperatures for the first samples, and for when those have failed.
_FIXES_AT_ONCE = 2
_TOOLS_AT_ONCE = 3  # Where one call can give several. A small model redraws better than it mends.
_LINES_OF_A_TOOL, _LINES_OF_THOUGHT, _LINES_OF_WORKING = 32, 4, 12
_LITERALLY, _EDGES_FIRST = 4, 1  # Angles of the `sample` prompt.
_WAVE_ANGLES = (_LITERALLY, _EDGES_FIRST, 0)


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


def first_samples(run: RunContext, count: int) -> Calls[Draft]:
    """The very program that `direct` gives, and varied ones beside it."""
    request = Request(stage="sample", title=f"Writing {count} programs", temperature=0)
    likeliest = Calls(partial(run.code, request, angle=0))
    if takes_turns(run.llm):  # Then it goes first, so that a short budget of time still brings it.
        wait(likeliest.futures)
    return likeliest + Calls(*_parts(run, replace(request, temperature=_VARIED), count - 1, 1))


def sample(run: RunContext, count: int, earlier: int, wave: int) -> Calls[Draft]:
    """Bolder programs, after `earlier` others. Those of one call share their wave's angle."""
    request = Request(stage="sample", title=f"Writing {count} programs", temperature=_BOLD)
    angle = _WAVE_ANGLES[wave % len(_WAVE_ANGLES)]
    thought = _LINES_OF_THOUGHT * (angle == _EDGES_FIRST)
    return Calls(*_parts(run, request, count, earlier, angle=angle, prose_lines=thought))


def write_brute_forces(run: RunContext) -> Calls[Draft]:
    """Two, since an oracle that is wrong misleads, and two are seldom wrong alike."""
    if not run.problem.public_tests:
        run.log.skip("brute_force", "there are no examples to try it on")
        return Calls()
    request = Request(stage="brute_force", title="Writing two brute forces", temperature=_VARIED)
    return Calls(*_parts(run, request, 2, 0, fault=None))


def fix_brute_force(run: RunContext, fault: Fault) -> Calls[str]:
    request = _tool_request(run, "brute_force", "a brute force", fault)
    parent = run.log.draft(fault.draft.code)
    return Calls(lambda: [each.code for each in run.code(request, parent, angle=0, fault=fault)])


def write_generator(run: RunContext, fault: Fault | None = None) -> Calls[str]:
    """One only: generators are long, and varied examples can stand in for one that fails."""
    request = replace(_tool_request(run, "generator", "an input generator", fault), samples=1)
    return Calls(
        partial(run.tool, request, _defining("generate"), example=_example(run), fault=fault)
    )


def write_validator(run: RunContext, fault: Fault | None = None) -> Calls[str]:
    """A small model miscounts lines. Others should check them, since programs read by lines."""
    request = _tool_request(run, "validator", "an input validator", fault)
    values = {"example": _example(run), "fault": fault, "by_tokens": request.samples > 1}
    return Calls(partial(run.tool, request, _defining("validate"), 2, **values))


def may_have_a_checker(run: RunContext) -> bool:
    problem = run.problem
    judged = problem.checker or problem.interactive or isinstance(problem.interface, Function)
    return not judged and bool(problem.public_tests)


def ask_for_checker(run: RunContext) -> Calls[str]:
    """Unless the statement plainly allows several answers, the LLM first says whether it does."""
    if run.problem.several_answers:
        return write_checker(run)
    request = Request(stage="checker", title="Asking whether answers may differ", temperature=0)

    def ask() -> list[str]:
        said = "".join(run.tool(request, _HOW_MANY_ANSWERS, is_question=True, fault=None))
        if said == _SEVERAL:
            return [code for call in write_checker(run).futures for code in call.result()]
        return [said] if said else []

    return Calls(ask)


def write_checker(run: RunContext, fault: Fault | None = None) -> Calls[str]:
    request = _tool_request(run, "checker", "a checker", fault)
    return Calls(partial(run.tool, request, _CHECKER, is_question=False, fault=fault))


def work_out(run: RunContext, given: str) -> Calls[str | None]:
    """The answer by hand, twice, with no sight of any program's. `None` says the input is invalid."""
    request = Request(
        stage="work_out", title="Working out an input that programs differ on", temperature=_VARIED
    )
    asks = (
        partial(run.tool, part, _WORKED_OUT, 1, given=given) for part in _split(run, request, 2, 0)
    )
    return Calls(*asks)


def write_code(run: RunContext, notes: Notes, plan: Plan | None, attempt: int) -> list[Draft]:
    title = f"Writing code for plan {attempt + 1}" if plan else "Writing code"
    request = Request(stage="write", title=title, temperature=temperature(attempt))
    return run.code(request, notes=notes, plan=plan)


def fix(run: RunContext, notes: Notes, fault: Fault) -> Draft | None:
    request = _fix_request(fault, temperature(fault.earlier_tries))
    fixed = run.code(
        request, fault.draft, _LINES_OF_THOUGHT, notes=notes, fault=fault, minimal=run.minimal_fixes
    )
    return next(iter(fixed), None)


def fixes(run: RunContext, notes: Notes, fault: Fault) -> Calls[Draft]:
    """Several tries at one fix, side by side."""
    request, earlier = _fix_request(fault, _VARIED), fault.earlier_tries * _FIXES_AT_ONCE
    values = {"notes": notes, "fault": fault, "minimal": run.minimal_fixes}
    parts = _parts(
        run, request, _FIXES_AT_ONCE, earlier, fault.draft, 0, _LINES_OF_THOUGHT, **values
    )
    return Calls(*parts)


def _fix_request(fault: Fault, warmth: float) -> Request:
    title = f"Fixing program {fault.draft.number}, which fails test {fault.check!r}"
    return Request(stage="fix", title=title, temperature=warmth, sample=fault.earlier_tries)


def runnable(run: RunContext, tests: Sequence[GeneratedTest]) -> list[Test]:
    return [test for each in tests if (test := _runnable(run, each))]


def _split(run: RunContext, request: Request, count: int, earlier: int) -> list[Request]:
    """For several samples: one call where the LLM can, and else calls side by side."""
    end, step = earlier + count, samples_a_call(run.llm)
    return [
        replace(request, sample=i, samples=min(step, end - i)) for i in range(earlier, end, step)
    ]


def _parts(
    run: RunContext,
    request: Request,
    count: int,
    earlier: int,
    parent: Draft | None = None,
    angle: int = 0,
    prose_lines: int = 0,
    **values: object,
) -> list[Callable[[], list[Draft]]]:
    """Programs that are asked for one at a time each get an angle of their own."""
    is_single = samples_a_call(run.llm) == 1
    return [
        partial(run.code, p, parent, prose_lines, angle=p.sample if is_single else angle, **values)
        for p in _split(run, request, count, earlier)
    ]


def _tool_request(run: RunContext, stage: str, tool: str, fault: Fault | None) -> Request:
    tries = fault.earlier_tries + 1 if fault else 0
    samples = min(_TOOLS_AT_ONCE, samples_a_call(run.llm))
    return Request(
        stage=stage,
        title=f"{'Fixing' if fault else 'Writing'} {tool}",
        temperature=temperature(tries + (samples > 1)),
        sample=tries,
        samples=samples,
    )


def _example(run: RunContext) -> str | None:
    return min(filter(None, map(run.judge.given, run.problem.public_tests)), key=len, default=None)


def _defining(function: str, most_lines: int = _LINES_OF_A_TOOL) -> Form[str]:
    return code_form(rf"\bdef {function}\b", PYTHON.fence_tags, most_lines)


def _parse_how_many(text: str, cut_off: bool) -> str:
    """Nothing for one answer. For several, the checker if it came unasked."""
    if "def check" in text:
        return _CHECKER.parse(text, cut_off)
    return _SEVERAL if re.findall("unique|several", text.lower())[:1] == ["several"] else ""


_ONE, _SEVERAL = "Unique", "Any of several"
_CHECKER = _defining("check", most_lines=0)
_HOW_MANY_ANSWERS = Form(_parse_how_many, f'root ::= "{_ONE}" | "{_SEVERAL}"', _CHECKER.reminder)


def _parse_worked_out(text: str, cut_off: bool) -> str | None:
    if re.search(r"INVALID INPUT\W*\Z", text):
        return None
    blocks = re.findall(r"(?ms)^[ \t]*```(\w*)[ \t]*\n(.*?)^[ \t]*```", text)
    if cut_off or not blocks or blocks[-1][0] not in ("output", "text", ""):
        raise MalformedReplyError("it did not end with the answer")
    return str(blocks[-1][1])


_WORKED_OUT = Form(
    _parse_worked_out,
    rf'root ::= {prose(_LINES_OF_WORKING)}("INVALID INPUT" | "```output\n" [^`]+ "\n```")',
    "End with the answer in one ```output block.",
)


def _runnable(run: RunContext, test: GeneratedTest) -> Test | None:
    given, expected = test.input.strip("\n"), test.output.strip("\n")
    function = run.problem.interface
    if not isinstance(function, Function):
        laid_out = _opens_like(given, run.problem.public_tests)
        return StreamTest(f"{given}\n", f"{expected}\n") if laid_out else None
    if isinstance(function, ProjectFunction):
        return None
    if isinstance(function, LeetCodeClass):
        answer, call = parse_literal(expected.strip()), literal_call(given.strip(), function.name)
        is_plain = call and answer is not NOT_A_LITERAL
        return replace(function.test([], answer), code=str(call)) if is_plain else None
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
