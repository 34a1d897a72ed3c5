import threading
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from engrain.llm import (
    Budget,
    Message,
    Meter,
    OutageError,
    OutOfBudgetError,
    Relay,
    Reply,
    Request,
    Usage,
    connect,
    stack,
)
from engrain.llm.prices import ListPrice
from engrain.support.parallel import in_background
from tests.chat_server import STALL, Stream, chunk, completion, usage_chunk

HELLO = Request([Message("user", "Hello")])


@pytest.fixture
def llm(chat_server):
    with connect("some-model", chat_server.url) as opened:
        yield opened


@pytest.mark.parametrize(
    ("budget", "calls", "name"), [(Budget(calls=3), 3, "calls"), (Budget(tokens=300), 2, "tokens")]
)
def test_a_budget_is_checked_before_the_call(chat_server, llm, budget, calls, name):
    chat_server.script = ["Hi"]
    metered = stack(llm, meter=(meter := Meter(budget)))
    for _ in range(calls):
        metered.complete(HELLO)
    with pytest.raises(OutOfBudgetError, match=name):
        metered.complete(HELLO)
    assert (len(chat_server.bodies), meter.calls, meter.tokens) == (calls, calls, 120 * calls)
    assert chat_server.bodies[-1].get("max_tokens") == (171 if budget.tokens else None)


def test_the_time_budget_ends_a_stalled_call(chat_server, llm):
    chat_server.script = [STALL]
    with pytest.raises(OutOfBudgetError, match="time"):
        Meter(Budget(seconds=0.2)).complete(llm, HELLO)


@settings(max_examples=40)
@given(
    st.integers(1, 600_000),
    st.lists(st.integers(1, 200_000), min_size=1, max_size=8),
    st.integers(1, 3),
)
def test_calls_side_by_side_never_pass_the_budget(budget, lengths, samples):
    def verbose(request):
        length = min(lengths[request.sample], request.max_tokens) * request.samples
        threading.Event().wait(0.001)
        return Reply("", request.prompt_tokens(), length)

    llm = stack(Relay("verbose", verbose), meter=(meter := Meter(Budget(tokens=budget))))
    requests = [replace(HELLO, sample=i, samples=samples) for i in range(len(lengths))]
    failures = [in_background(lambda r=r: llm.complete(r)) for r in requests]
    assert {type(each.exception()) for each in failures} <= {type(None), OutOfBudgetError}
    assert meter.tokens <= budget
    assert meter.tokens or budget < 100


@pytest.mark.parametrize(("budget", "cap"), [(140_000, None), (5000, 1000)])
def test_calls_go_side_by_side_where_the_budget_has_room_for_them(budget, cap):
    all_four = threading.Barrier(4, timeout=30)
    llm = stack(
        Relay("m", lambda _: Reply(str(all_four.wait()))), meter=Meter(Budget(tokens=budget))
    )
    calls = [in_background(lambda: llm.complete(replace(HELLO, max_tokens=cap))) for _ in range(4)]
    assert {call.result().text for call in calls} == set("0123")


def test_tries_that_fail_keep_to_the_budget_too(chat_server, llm):
    chat_server.script = [lambda sent: completion("x", "error", (9, min(sent["max_tokens"], 400)))]
    with pytest.raises(OutageError):
        stack(llm, meter=(meter := Meter(Budget(tokens=1000)))).complete(HELLO)
    assert meter.tokens == 1000


@pytest.mark.parametrize(
    ("price", "charged", "cost"),
    [
        (None, None, None),
        (None, 0.5, 1.0),
        (2, 0.5, 0.0048),
        ("1,10", None, 0.006),
        ((1, 10, 0), None, 0.005),
    ],
)
def test_the_cost_is_by_the_users_price_or_else_the_providers_word(
    chat_server, price, charged, cost
):
    counts = usage_chunk(1000, 200, prompt_cache_hit_tokens=500, cost=charged)
    chat_server.script, meter = [Stream([chunk("Hi", "stop"), counts])], Meter()
    with connect("gpt-x", chat_server.url, price=price) as llm:
        for _ in range(2):
            stack(llm, meter=meter).complete(HELLO)
    assert meter.usage == Usage(2000, 1000, 400, cost and pytest.approx(cost))


@pytest.mark.slow
def test_a_list_price_is_known_offline_for_a_providers_own_address_alone():
    fresh, cached = Usage(1000, 0, 100), Usage(1000, 900, 100)
    listed = ListPrice("gpt-5.4", "https://api.openai.com/v1")
    assert 0 < listed(cached) < listed(fresh) < 0.1
    assert ListPrice("gpt-5.4", "https://gateway.example/v1")(fresh) is None
    assert ListPrice("no-such-model", "https://api.openai.com/v1")(fresh) is None
