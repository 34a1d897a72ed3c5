"""From a name to a GGUF file, through the real hub client and a hub on loopback."""

import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file

from engrain import UserError
from engrain.llm import Message, Request, connect
from engrain.llm.embedded import DEFAULT_MODEL, convert
from engrain.llm.embedded.weights import READY_MADE, gguf_file
from tests.llm.embedded import tiny

READY = "/".join(READY_MADE[DEFAULT_MODEL])
SMOLLM2 = "HuggingFaceTB/SmolLM2-1.7B-Instruct"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        name = self.path[1:].replace("/resolve/main/", "/")
        self.server.asked.append(name)
        body = self.server.files.get(name)
        if body is None or (self.command == "GET" and name in self.server.broken):
            return self.send_error(self.server.refusal)
        self.send_response(200)
        self.send_header("content-length", len(body))
        self.send_header("etag", hashlib.sha1(body).hexdigest())
        self.send_header("x-repo-commit", "a" * 40)
        self.end_headers()
        return self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files, server.asked, server.broken, server.refusal = {}, [], [], 404
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, url)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", url)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        monkeypatch.setenv("ENGRAIN_CACHE", str(tmp_path / "cache"))
        yield server
        server.shutdown()


def publish(hub, repository, folder):
    hub.files |= {f"{repository}/{file.name}": file.read_bytes() for file in folder.iterdir()}


def found_again_unasked(hub, name, file):
    hub.asked.clear()
    return gguf_file(name) == file and not hub.asked


def test_a_ready_file_is_preferred(hub, tiny_model):
    publish(hub, DEFAULT_MODEL, tiny_model)
    hub.files[READY] = b"ready"
    file = gguf_file(DEFAULT_MODEL)
    assert (file.read_bytes(), set(hub.asked)) == (b"ready", {READY})
    assert found_again_unasked(hub, DEFAULT_MODEL, file)


@pytest.mark.parametrize("refusal", [403, 404])
def test_without_a_ready_file_the_shards_are_converted(hub, tiny_model, refusal):
    hub.refusal = refusal
    publish(hub, DEFAULT_MODEL, tiny_model)
    file = gguf_file(DEFAULT_MODEL)
    assert file.name.endswith("-q4_0.gguf")
    hub.files[READY] = b"ready"
    assert found_again_unasked(hub, DEFAULT_MODEL, file)


def test_a_download_that_breaks_starts_no_larger_one(hub, tiny_model):
    publish(hub, DEFAULT_MODEL, tiny_model)
    hub.files[READY], hub.broken = b"ready", [READY]
    with pytest.raises(UserError, match="Could not fetch SmolLM3"):
        gguf_file(DEFAULT_MODEL)
    assert set(hub.asked) == {READY}


def test_smollm2_is_kept_where_earlier_releases_put_it(hub, tmp_path):
    publish(hub, SMOLLM2, tiny.write_model(tmp_path / "two", "llama"))
    digest = hashlib.sha256(SMOLLM2.encode()).hexdigest()[:12]
    file = tmp_path / "cache" / "llm" / f"SmolLM2-1.7B-Instruct-{digest}-q8_0.gguf"
    assert gguf_file(SMOLLM2) == file
    assert found_again_unasked(hub, SMOLLM2, file)


@pytest.mark.slow
def test_every_shard_of_a_split_file_is_fetched_and_runs(hub, tiny_model, tmp_path):
    whole = gguf.GGUFReader(gguf_file(str(tiny_model)))
    (folder := tmp_path / "split").mkdir()
    writer = gguf.GGUFWriter(folder / "tiny.gguf", "smollm3", split_max_tensors=4)
    for name, field in whole.fields.items():
        if not name.startswith(("GGUF.", "general.architecture")):
            writer.add_key_value(name, field.contents(), *field.types)
    for tensor in whole.tensors:
        writer.add_tensor(tensor.name, tensor.data, raw_dtype=tensor.tensor_type)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    publish(hub, "someone/model/Q4", folder)

    name = "someone/model/Q4/tiny-00002-of-00003.gguf"
    with connect(name) as llm:
        assert llm.complete(Request([Message("user", "Go.")], grammar='root ::= "a"')).text == "a"
    assert found_again_unasked(hub, name, gguf_file(name))


def test_a_missing_shard_is_named(tmp_path):
    (tmp_path / "m-00001-of-00002.gguf").touch()
    with pytest.raises(UserError, match=r"lacks m-00002-of-00002\.gguf"):
        gguf_file(f"{tmp_path}/m-00001-of-00002.gguf")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match="no file"):
        gguf_file(f"{tmp_path}/none.gguf")


def test_a_folder_is_converted_once(tiny_model):
    assert gguf_file(str(tiny_model)).stat() == gguf_file(str(tiny_model)).stat()


def test_the_conversion_keeps_the_weights_and_pairs_rotary_rows(tmp_path, monkeypatch):
    monkeypatch.setattr(convert, "_ROWS_AT_ONCE", 24)
    folder = tiny.write_model(tmp_path / "model")
    given = {k: v for file in folder.glob("*.safetensors") for k, v in load_file(file).items()}
    made = {tensor.name: tensor for tensor in gguf.GGUFReader(gguf_file(str(folder))).tensors}
    pairs = [row + half for row in range(16) for half in (0, 16)]
    for key, name, rows, kind in [
        ("embed_tokens", "token_embd", ..., "Q8_0"),
        ("norm", "output_norm", ..., "F32"),
        ("layers.0.mlp.up_proj", "blk.0.ffn_up", ..., "Q4_0"),
        ("layers.0.self_attn.k_proj", "blk.0.attn_k", pairs, "Q4_0"),
        ("layers.0.self_attn.q_proj", "blk.0.attn_q", pairs + [32 + i for i in pairs], "Q4_0"),
    ]:
        tensor, expected = made[f"{name}.weight"], given[f"model.{key}.weight"][rows]
        assert tensor.tensor_type.name == kind
        assert np.array_equal(tensor.data, gguf.quantize(expected.astype("f4"), tensor.tensor_type))
    assert len(made) == len(given)


def test_the_conversion_keeps_the_tokenizer_and_fixes_the_date(tiny_model):
    fields = gguf.GGUFReader(gguf_file(str(tiny_model))).fields
    kinds = map(gguf.TokenType, fields["tokenizer.ggml.token_type"].contents()[-7:])
    expected = ["NORMAL", *["CONTROL"] * 2, *["USER_DEFINED"] * 2, *["UNUSED"] * 2]
    assert [kind.name for kind in kinds] == expected
    assert fields["tokenizer.ggml.pre"].contents() == "llama-bpe"
    assert fields["tokenizer.ggml.add_bos_token"].contents() is False
    assert fields["tokenizer.chat_template"].contents().startswith('{{ "08 July 2025" }}')


@pytest.mark.parametrize(
    "changes",
    [
        {"model_type": "qwen3"},
        {"model_type": "llama"},  # With another's tokenizer.
        {"no_rope_layers": [0]},
        {"rope_scaling": {"type": "yarn"}},
        {"rope_parameters": {"rope_type": "yarn"}},
    ],
    ids=str,
)
def test_what_would_run_wrongly_is_refused_before_its_weights_are_fetched(hub, tmp_path, changes):
    publish(hub, "someone/model", tiny.write_model(tmp_path / "model", **changes))
    with pytest.raises(UserError, match="Only SmolLM2 and SmolLM3"):
        gguf_file("someone/model")
    assert not any("safetensors" in name for name in hub.asked)


@pytest.mark.parametrize(
    ("file", "content", "complaint"),
    [
        ("config.json", None, r"lacks config\.json"),
        ("model-1.safetensors", None, "lacks model-1"),
        ("model-1.safetensors", "cut short", "cannot be converted"),
        ("tokenizer.json", "{", "cannot be converted"),
        ("model.safetensors.index.json", "{}", "lacks 'weight_map'"),
    ],
)
def test_a_damaged_folder_is_a_mistake_and_leaves_no_file(hub, tmp_path, file, content, complaint):
    path = tiny.write_model(tmp_path / "model") / file
    path.write_text(content) if content else path.unlink()
    with pytest.raises(UserError, match=complaint):
        gguf_file(str(path.parent))
    assert not [*tmp_path.glob("cache/llm/*.gguf*")]
