"""The real llama.cpp, on tiny models with random weights."""

import re
from contextlib import ExitStack
from functools import cache

import pytest

from engrain.flow import stages
from engrain.llm import Message, OutageError, Request, TooLongError, code_form, connect, yaml_form
from engrain.llm.embedded import thinking
from engrain.llm.remote import RemoteLLM
from tests.llm.embedded import tiny

pytestmark = pytest.mark.slow

GO = [Message("user", "Go.")]
NINE_LETTERS = "root ::= [c-z]{9}"
OPEN, CLOSE = (len(tiny.VOCABULARY) + [*tiny.ADDED].index(tag) for tag in ("<think>", "</think>"))
KEEN_TO_THINK = {"logit_bias": [[OPEN, 100], [CLOSE, -100]]}


@pytest.fixture(scope="module")
def running(each_server, tmp_path_factory):
    @cache
    def run(template, kind="smollm3"):
        folder = tiny.write_model(tmp_path_factory.mktemp("tiny"), kind, template)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("ENGRAIN_LLAMA_SERVER", each_server)
            return opened.enter_context(connect(str(folder)))

    with ExitStack() as opened:
        yield run


@pytest.fixture
def llm(running):
    return running(tiny.MAY_THINK)


@pytest.fixture
def sent(monkeypatch):
    """The requests as they are passed on to the server."""
    requests, complete = [], RemoteLLM.complete

    def note(self, request, **options):
        requests.append(request)
        return complete(self, request, **options)

    monkeypatch.setattr(RemoteLLM, "complete", note)
    return requests


@pytest.mark.parametrize("model", [stages.Reflection, stages.Ranking, stages.GeneratedTests])
def test_a_grammar_holds_even_noise_to_the_shape(llm, model):
    answer = llm.complete(Request(GO, grammar=yaml_form(model).grammar, max_tokens=40))
    assert answer.text.startswith(f"```yaml\n{next(iter(model.model_fields))}:")
    assert (answer.cut_off, answer.reply_tokens) == (True, 40)


def test_code_opens_with_its_fence(llm):
    answer = llm.complete(Request(GO, grammar=code_form().grammar, max_tokens=40))
    assert answer.text.startswith("```python\n")


@pytest.mark.parametrize("samples", [1, 4])
def test_a_prompt_beyond_the_context_is_told_from_an_outage(llm, samples):
    with pytest.raises(TooLongError):
        llm.complete(Request([Message("user", "x" * 9000)], samples=samples))
    assert llm.complete(Request(GO, grammar='root ::= "a"')).text == "a"


def test_samples_share_a_prompt_and_all_their_tokens_are_counted(llm):
    answer = llm.complete(Request(GO, 1.0, grammar=NINE_LETTERS, samples=5))
    assert len({each.text for each in (answer, *answer.others)}) == 5
    assert answer.reply_tokens == 5 * 10  # Nine letters and the end.


def test_a_long_prompt_leaves_room_for_fewer_samples(llm):
    request = Request([Message("user", "x" * 7000)], grammar='root ::= "a"', samples=16)
    assert len(llm.complete(request).others) == 1


def test_samples_can_fill_the_context_whatever_earlier_calls_left_in_it(llm):
    llm.complete(Request([Message("user", "y" * 3000)], grammar='root ::= "a"', samples=8))
    request = Request([Message("user", "x" * 6900)], grammar="root ::= [c-z]{1000}", samples=16)
    answer = llm.complete(request)
    assert [each.cut_off for each in (answer, *answer.others)] == [True] * 3


@pytest.mark.parametrize("template", [tiny.MAY_THINK, tiny.ALWAYS_THINKS], ids=["may", "always"])
@pytest.mark.parametrize("reasoning", [None, "none", "low"])
def test_thinking_is_off_unless_asked_for(running, template, reasoning):
    request = Request(GO, grammar=NINE_LETTERS, reasoning=reasoning, fields=KEEN_TO_THINK)
    answer = running(template).complete(request)
    assert re.fullmatch("[c-z]{9}", answer.text)
    assert answer.reply_tokens <= len("</think>\n\n") + 10


@pytest.mark.parametrize("template", [tiny.MAY_THINK, tiny.ALWAYS_THINKS], ids=["may", "always"])
def test_thoughts_end_at_their_limit_and_the_answer_keeps_its_shape(running, template, monkeypatch):
    monkeypatch.setitem(thinking.THOUGHT_TOKENS, "medium", 50)
    fields = {"logit_bias": [[OPEN, 100], [0, 200 * (template is tiny.ALWAYS_THINKS)]]}
    request = Request(GO, grammar=NINE_LETTERS, reasoning="medium", samples=2, fields=fields)
    answer = running(template).complete(request)
    for sample in (answer, *answer.others):
        assert re.fullmatch("[c-z]{9}", sample.text)
        assert not sample.cut_off
    assert answer.reply_tokens > 2 * (50 + 10)


@pytest.mark.parametrize(("prompt", "text"), [("", "<think>A draft"), ("<think>\n", "A draft")])
def test_a_reply_that_is_cut_off_while_thinking_is_empty(prompt, text):
    assert thinking.Thinking(9, prompt, NINE_LETTERS).answer(text) == ""


def test_a_model_that_cannot_think_just_answers(running):
    fields = {"logit_bias": [[OPEN, -100], [tiny.VOCABULARY.index("<"), -100]]}
    request = Request(GO, grammar=NINE_LETTERS, reasoning="high", fields=fields)
    assert re.fullmatch("[c-z]{9}", running(tiny.NEVER_THINKS, "llama").complete(request).text)


@pytest.mark.parametrize(
    ("reasoning", "cap", "samples", "thoughts", "longest"),
    [
        ("medium", 2000, 4, 1024, 2000),
        ("high", None, 1, 4096, 5120),
        ("high", 1000, 4, 600, 1000),
        ("medium", 300, 4, 150, 300),
    ],
)
def test_thoughts_leave_room_for_the_answer(llm, sent, reasoning, cap, samples, thoughts, longest):
    fields = {"stop": ["c"], "logit_bias": [[tiny.VOCABULARY.index("c"), 100]]}
    llm.complete(Request(GO, max_tokens=cap, samples=4, reasoning=reasoning, fields=fields))
    (request,) = sent
    assert (request.samples, request.max_tokens) == (samples, longest)
    assert request.fields["thinking_budget_tokens"] == thoughts


def test_a_users_fields_get_through(llm, sent):
    plain = llm.complete(Request(GO, max_tokens=1))
    fields = {"grammar": 'root ::= "mine"', "chat_template_kwargs": {"motto": "12345"}}
    answer = llm.complete(Request(GO, grammar=NINE_LETTERS, fields=fields))
    assert (answer.text, answer.prompt_tokens) == ("mine", plain.prompt_tokens + 5)
    assert sent[-1].fields["chat_template_kwargs"] == {"enable_thinking": False, "motto": "12345"}


def test_a_dropped_connection_is_no_outage(llm, monkeypatch):
    failures, post = [OutageError("dropped")], RemoteLLM.post

    def drop_once(*arguments):
        if failures:
            raise failures.pop()
        return post(*arguments)

    monkeypatch.setattr(RemoteLLM, "post", drop_once)
    assert llm.complete(Request(GO, grammar='root ::= "a"')).text == "a"
