import pytest

from engrain.llm import connect


@pytest.fixture
def llm(chat_server):
    with connect("some-model", chat_server.url) as opened:
        yield opened
