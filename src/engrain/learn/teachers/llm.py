"""The `llm` teacher: any LLM picks an option for each of several rows in one call."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress

from engrain.decision import Noul, Question, Score, content_text
from engrain.flow import Prompts
from engrain.learn.cases import Case, find_option, meanings
from engrain.learn.teachers.base import Answer, Teacher
from engrain.llm import (
    LLM,
    Form,
    MalformedReplyError,
    Message,
    Meter,
    RefusedError,
    Relay,
    Request,
    TooLongError,
    ask,
    stack,
)

ROWS_A_CALL = 10
MAX_ROW_CHARACTERS = 20_000

_PROMPTS = Prompts("engrain.learn")
_QUOTED = r'"(?:[^"\\\n]|\\.)*+"'
_LINE = re.compile(
    rf'^[-*>|{{ \t]*+(?:row )?"?(\d{{1,4}})"?\**[:.)]\**[ \t]*+({_QUOTED}(?!.*")|.*+)', re.I | re.M
)


class LLMTeacher(Teacher):
    """`where` tells apart servers that have models of the same name.

    If `rows_bring_options`, a case's question is data too, even when it is asked about alone.
    """

    def __init__(
        self,
        llm: LLM,
        rows_a_call: int = ROWS_A_CALL,
        where: str | None = None,
        *,
        rows_bring_options: bool = False,
    ) -> None:
        relay = Relay.of(llm)
        options = [relay.options.to_json()] if relay.options.to_json() else []
        super().__init__(llm.name, ["llm", llm.name, where, *options])
        self._llm, self._rows_bring_options = stack(llm, paid=self.meter), rows_bring_options
        self.cases_a_call = rows_a_call
        self.takes_turns = relay.takes_turns

    def answer(self, cases: Sequence[Case], question_id: str) -> list[Answer]:
        llm = stack(self._llm, meter=(spent := Meter()))
        is_shared = all(case.question == cases[0].question for case in cases)
        request = _request(cases, is_shared and not self._rows_bring_options)
        chosen: dict[int, str] = {}
        refusal = "its reply named no option for this row"
        try:
            chosen = ask(llm, request, _form(cases), tries=1 if len(cases) > 1 else 2).values[0]
        except MalformedReplyError as error:
            refusal = f"its reply was unusable, as {error}"
        except TooLongError:
            refusal = "the row is too long for it"
        except RefusedError as error:
            refusal = str(error)
        seconds, tokens = spent.seconds / len(cases), spent.tokens / len(cases)
        return [
            Answer({chosen[row]: 1.0}, "", seconds, tokens)
            if row in chosen
            else Answer({}, refusal, seconds, tokens)
            for row in range(len(cases))
        ]


def _request(cases: Sequence[Case], is_shared: bool) -> Request:
    """Each row is one line of JSON, so nothing in it can pass for another row, or for the rules."""
    first = cases[0].question
    lines = [_one_line(case.state if is_shared else _whole(case)) for case in cases]
    rules = _PROMPTS.render(
        "label",
        question=content_text(first.instructions),
        options={_one_line(o): meaning for o, meaning in _offered(first).items()},
        is_shared=is_shared,
    )
    data = _PROMPTS.render("rows", rows=lines)
    return Request([Message("system", rules), Message("user", data)], temperature=0, stage="label")


def _whole(case: Case) -> dict[str, object]:
    """The state comes last, so that it is what a long row loses."""
    question = case.question
    return {"question": question.instructions, "options": _offered(question), "state": case.state}


def _one_line(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False)
    if len(text) > MAX_ROW_CHARACTERS:
        text = json.dumps(f"{text[:MAX_ROW_CHARACTERS]} [the rest is left out]", ensure_ascii=False)
    return re.sub("[\x85\u2028\u2029]", lambda found: f"\\u{ord(found[0]):04x}", text)


def _names(question: Question) -> dict[str, str]:
    """The option behind each name that the LLM is offered."""
    if isinstance(question, Noul):
        return {"yes": "true", "no": "false"}
    prefix = "level " if isinstance(question, Score) else ""
    return {prefix + option: option for option in question.options}


def _offered(question: Question) -> dict[str, str]:
    described = meanings(question)
    return {name: described[option] for name, option in _names(question).items()}


def _form(cases: Sequence[Case]) -> Form[dict[int, str]]:
    def parse(text: str, cut_off: bool) -> dict[int, str]:
        if chosen := read_labels(text, cut_off, [case.question for case in cases]):
            return chosen
        raise MalformedReplyError("it named none of the options")

    def one_of(question: Question) -> str:
        return " | ".join(json.dumps(_one_line(n), ensure_ascii=False) for n in _names(question))

    rules: dict[str, int] = {}
    lines = [
        rf'"{number}: " options{rules.setdefault(one_of(case.question), len(rules))} "\n"'
        for number, case in enumerate(cases, start=1)
    ]
    grammar = [f"root ::= {' '.join(lines)}", *(f"options{n} ::= {r}" for r, n in rules.items())]
    reminder = "Send a line for each row: its number, a colon, and one of the options in quotes."
    return Form(parse, "\n".join(grammar), reminder)


def read_labels(text: str, cut_off: bool, questions: Sequence[Question]) -> dict[int, str]:
    """The option for each row, counted from 0, of which the reply names one and no other."""
    if cut_off:  # The last line may look whole: `card` where `card_arrival` was coming.
        text = text.rpartition("\n")[0]
    said: defaultdict[int, set[str | None]] = defaultdict(set)
    for number, label in _pairs(text, is_single=len(questions) == 1):
        if 0 < number <= len(questions):
            question = questions[number - 1]
            said[number - 1].add(_names(question).get(label) or find_option(question, label))
    named = {row: found - {None} for row, found in said.items()}
    return {row: str(found.pop()) for row, found in named.items() if len(found) == 1}


def _pairs(text: str, is_single: bool) -> list[tuple[int, str]]:
    """Each row's number and label, from lines or from a JSON object."""
    with suppress(ValueError, AttributeError, RecursionError):
        entries = json.loads(text.strip().strip("`").removeprefix("json")).items()
        return [(int(number), content_text(label)) for number, label in entries]
    lines = [(int(number), _unquoted(label)) for number, label in _LINE.findall(text)]
    return [(1, _unquoted(text))] if is_single and not lines else lines


def _unquoted(label: str) -> str:
    with suppress(ValueError):
        if re.fullmatch(_QUOTED, label.strip()):
            return str(json.loads(label))
    return label.strip().strip("*`'.,")
