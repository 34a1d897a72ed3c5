import json
import threading
from dataclasses import replace
from types import SimpleNamespace

import pytest

from engrain.llm import LLMSettings, Message, Meter, OutageError, Reply, ReplyCache, Request, stack
from engrain.llm.wrappers import cache
from engrain.support.errors import UserError
from engrain.support.parallel import in_background

ASK = Request([Message("user", "Hello \ud800")])


class Counting:
    name, samples_a_call = "counting", 3

    def __init__(self, before=lambda: None, cut_off=False):
        self.calls, self._before, self._cut_off = 0, before, cut_off

    def complete(self, request):
        self._before()
        self.calls += 1
        return Reply(f"{self.calls} \ud800", 7, 5, self._cut_off, (Reply("another"),))


def cached(llm, *where):
    return stack(llm, cache=ReplyCache(*where))


def paced(llm, calls_per_minute):
    return LLMSettings(llm, None, calls_per_minute).open()


def test_a_later_run_gets_the_same_replies_in_turn_for_nothing(tmp_path):
    llm = Counting()
    asked, paid = Meter(), Meter()
    first = cached(llm, tmp_path)
    second = stack(llm, meter=asked, cache=ReplyCache(tmp_path), paid=paid)
    replies = [first.complete(ASK) for _ in range(2)]
    assert replies[0] != replies[1]
    assert [second.complete(ASK) for _ in range(3)][:2] == replies
    assert (llm.calls, asked.replies, paid.replies, second.samples_a_call) == (3, 3, 1, 3)


@pytest.mark.parametrize(
    ("change", "sample", "calls"),
    [
        ({}, 1, 2),
        ({"sample": 1}, 0, 2),
        ({"samples": 2}, 0, 2),
        ({"temperature": 0.9}, 0, 2),
        ({"reasoning": "high"}, 0, 2),
        ({"fields": {"seed": 1}}, 0, 2),
        ({"grammar": "root"}, 0, 2),
        ({"messages": [Message("system", "Hello \ud800")]}, 0, 2),
        ({"patience_seconds": 3, "max_tokens": 99}, 0, 1),
    ],
)
def test_the_key_holds_what_changes_the_reply(tmp_path, change, sample, calls):
    llm = Counting()
    cached(llm, tmp_path).complete(ASK)
    cached(llm, tmp_path, sample).complete(replace(ASK, **change))
    assert llm.calls == calls


def test_a_reply_that_was_cut_off_is_asked_for_again_with_more_room(tmp_path):
    llm = Counting(cut_off=True)
    for cap, calls in [(50, 1), (50, 1), (80, 2), (None, 3), (None, 3)]:
        cached(llm, tmp_path).complete(replace(ASK, max_tokens=cap))
        assert llm.calls == calls


def test_outages_and_damaged_entries_are_not_served(tmp_path):
    def fail():
        raise OutageError("down")

    with pytest.raises(OutageError):
        cached(Counting(fail), tmp_path).complete(ASK)
    llm = Counting()
    cached(llm, tmp_path).complete(ASK)
    (entry,) = tmp_path.iterdir()
    entry.write_text('{"reply": ')
    assert cached(llm, tmp_path).complete(ASK).text.startswith("2")


def test_a_run_that_takes_over_waits_for_the_call_under_way(tmp_path):
    asked, answer = threading.Event(), threading.Event()
    llm = Counting(lambda: (asked.set(), answer.wait()))
    lost = in_background(lambda: cached(llm, tmp_path).complete(ASK))
    asked.wait()
    heir = in_background(lambda: cached(llm, tmp_path).complete(ASK))
    threading.Timer(0.05, answer.set).start()
    assert (heir.result(), llm.calls) == (lost.result(), 1)


@pytest.mark.parametrize(("real_time", "saved", "slept"), [(False, 30, 0), (True, 0, 30)])
def test_a_replay_counts_overlapping_calls_once(tmp_path, monkeypatch, real_time, saved, slept):
    now, arrivals = [0], iter([10, 11, 30])  # The first two were under way together.

    def sleep(seconds):
        now[0] += seconds

    monkeypatch.setattr(cache, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=sleep))
    first = cached(Counting(lambda: sleep(next(arrivals) - now[0])), tmp_path)
    for sample in (0, 1, 2):
        first.complete(replace(ASK, sample=sample))
    replay = ReplyCache(tmp_path, real_time=real_time)
    for sample in (1, 0, 2):
        replay.complete(Counting(), replace(ASK, sample=sample))
    assert (replay.seconds_saved, now[0] - 30) == (saved, slept)


def test_a_rate_limit_holds_back_the_next_call():
    llm = Counting()
    with paced(llm, 0.01) as slow:
        slow.complete(ASK)
        with pytest.raises(TimeoutError):
            in_background(lambda: slow.complete(ASK)).result(0.1)
    with paced(llm, 30_000) as quick:
        for _ in range(5):
            quick.complete(ASK)
    assert (llm.calls, quick.name, quick.samples_a_call) == (6, "counting", 3)


@pytest.mark.parametrize("rate", [0, -1, float("nan")])
def test_a_rate_limit_is_more_than_zero(rate):
    with pytest.raises(UserError, match="more than zero"), paced(Counting(), rate):
        pass


@pytest.mark.parametrize(
    ("text", "cut_off", "calls"),
    [("", False, 1), ("```python\ndef f(", False, 1), ("", True, 0), ("```\nx\n```", False, 0)],
)
def test_a_failure_that_the_last_release_kept_is_asked_for_again(tmp_path, text, cut_off, calls):
    cached(Counting(), tmp_path).complete(ASK)
    (entry,) = tmp_path.iterdir()
    reply = {"text": text, "prompt_tokens": 7, "reply_tokens": 0, "cut_off": cut_off, "others": []}
    entry.write_text(json.dumps({"reply": reply, "max_tokens": None, "arrived_seconds": 1}))
    llm = Counting()
    for _ in range(2):
        cached(llm, tmp_path).complete(ASK)
    assert llm.calls == calls
