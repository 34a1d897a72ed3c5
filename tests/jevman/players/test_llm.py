import json

import pytest

pytestmark = pytest.mark.slow


def test_an_llm_plays_and_its_cost_is_shown(run, chat_server):
    chat_server.script = ['1: "left"', "no idea", "still none", '1: "up"']
    llm = f"--model m --base-url {chat_server.url}"
    figures = json.loads(run(f"play --player llm {llm} --decisions 2 --json").stdout)
    cost = figures["llm"]
    assert (cost["decisions"], cost["calls"], cost["tokens_a_decision"]) == (2, 3, 180)
    assert 0.9 < figures["fallback_share"] < 1
    assert "Go left" in json.dumps(chat_server.bodies[0])
