import os
import shutil

import pytest

from tests.llm.embedded.tiny import write_model

INSTALLED = shutil.which(os.environ.get("ENGRAIN_LLAMA_SERVER") or "llama-server")


@pytest.fixture(scope="module", autouse=True)
def _own_cache_and_the_wheel(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENGRAIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ENGRAIN_THREADS", "1")
        patch.setenv("ENGRAIN_LLAMA_SERVER", "wheel")
        yield


@pytest.fixture(scope="module", params=["wheel", "program"])
def each_server(request, _own_cache_and_the_wheel):
    """The wheel, and then the developer's own llama-server if there is one."""
    if request.param == "program" and not INSTALLED:
        pytest.skip("there is no llama-server")
    return INSTALLED if request.param == "program" else "wheel"


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    return write_model(tmp_path_factory.mktemp("tiny"))
