"""The real llama.cpp, on a tiny model with random weights."""

import json

import numpy as np
import pytest
from safetensors.numpy import save_file

from engrain import UserError
from engrain.flow import stages
from engrain.llm import Message, Request, TooLongError, code_form, connect, yaml_form
from engrain.llm.embedded.weights import _interleave_rotary_halves, gguf_file

WIDTH = 64
BYTES = [*range(33, 127), *range(161, 173), *range(174, 324)]  # GPT-2's letter for each byte.


@pytest.fixture(scope="module")
def tiny_model(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("tiny"), np.random.default_rng(0)
    tokens = ["<|endoftext|>", "<|im_end|>", *map(chr, BYTES), "ab"]
    parts = {
        "config.json": {
            "model_type": "llama",
            "num_hidden_layers": 1,
            "max_position_embeddings": 8192,
            "hidden_size": WIDTH,
            "intermediate_size": WIDTH,
            "rms_norm_eps": 1e-5,
            "num_attention_heads": 1,
            "num_key_value_heads": 1,
            "rope_theta": 1e4,
            "bos_token_id": 0,
            "eos_token_id": 1,
        },
        "tokenizer.json": {
            "model": {"vocab": {token: i for i, token in enumerate(tokens)}, "merges": ["a b"]},
            "added_tokens": [{"content": token} for token in tokens[:2]],
            "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
        },
        "tokenizer_config.json": {
            "chat_template": "{% for m in messages %}{{ m['content'] }}<|im_end|>{% endfor %}"
        },
    }
    for name, content in parts.items():
        (folder / name).write_text(json.dumps(content))
    layer = {f"self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qkvo"}
    layer |= {f"mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")}
    layer |= {"input_layernorm": WIDTH, "post_attention_layernorm": WIDTH}
    shapes = {f"layers.0.{name}": shape for name, shape in layer.items()}
    shapes |= {"embed_tokens": (len(tokens), WIDTH), "norm": WIDTH}
    tensors = {
        f"model.{n}.weight": random.normal(0, 0.1, s).astype("f2") for n, s in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="module")
def llm(tiny_model, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ENGRAIN_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("ENGRAIN_THREADS", "1")
        with connect(str(tiny_model)) as opened:
            yield opened


def reply(llm, grammar):
    return llm.complete(Request([Message("user", "Go.")], grammar=grammar, max_tokens=40))


@pytest.mark.parametrize("model", [stages.Reflection, stages.Ranking, stages.GeneratedTests])
def test_a_grammar_holds_even_noise_to_the_shape(llm, model):
    answer = reply(llm, yaml_form(model).grammar)
    assert answer.text.startswith(f"```yaml\n{next(iter(model.model_fields))}:")
    assert (answer.cut_off, answer.reply_tokens) == (True, 40)


def test_code_opens_with_its_fence(llm):
    assert reply(llm, code_form().grammar).text.startswith("```python\n")


def test_a_prompt_beyond_the_context_is_told_from_an_outage(llm):
    with pytest.raises(TooLongError):
        llm.complete(Request([Message("user", "x" * 9000)]))


def test_the_conversion_happens_once(llm, tiny_model):
    assert gguf_file(str(tiny_model)).stat() == gguf_file(str(tiny_model)).stat()


def test_rotary_pairs_become_neighbours():
    rows = np.arange(8).reshape(8, 1)
    assert _interleave_rotary_halves(rows, 2).ravel().tolist() == [0, 2, 1, 3, 4, 6, 5, 7]


@pytest.mark.parametrize(("exists", "complaint"), [(True, "cannot run"), (False, "no file")])
def test_a_bad_gguf_file_is_named(tmp_path, exists, complaint):
    if exists:
        (tmp_path / "bad.gguf").write_text("not a model")
    with pytest.raises(UserError, match=complaint), connect(str(tmp_path / "bad.gguf")):
        pass


def test_samples_share_a_prompt_and_all_their_tokens_are_counted(llm):
    request = Request([Message("user", "Go.")], 1.0, grammar="root ::= [c-z]{9}", samples=5)
    answer = llm.complete(request)
    assert len({each.text for each in (answer, *answer.others)}) == 5
    assert answer.reply_tokens == 5 * 10  # Nine letters and the end.


def test_a_long_prompt_leaves_room_for_fewer_samples(llm):
    request = Request([Message("user", "x" * 7000)], grammar='root ::= "a"', samples=16)
    assert len(llm.complete(request).others) == 1
