"""Models of one layer, with random weights and a token for each ASCII character."""

import json

import ml_dtypes
import numpy as np
from safetensors.numpy import save_file

WIDTH = 64
ASCII = [*range(33, 127), *range(256, 290)]  # In GPT-2's letters. Some servers refuse broken UTF-8.
ADDED = {"<|endoftext|>": True, "<|im_end|>": True, "<think>": False, "</think>": False}
VOCABULARY = [*map(chr, ASCII), "ab"]

_TURNS = (
    "{% for m in messages %}[{{ m.role }}]"
    "{% if m.reasoning_content %}<think>{{ m.reasoning_content }}</think>{% endif %}"
    "{{ m.content }}<|im_end|>{% endfor %}{% if add_generation_prompt %}[assistant]"
)
NEVER_THINKS = "{% for m in messages %}{{ m['content'] }}<|im_end|>{% endfor %}"
MAY_THINK = (
    '{{ strftime_now("%d %B %Y") }}{{ motto }}'
    + _TURNS
    + "{% if not enable_thinking %}<think></think>{% endif %}{% endif %}"
)
ALWAYS_THINKS = _TURNS + "<think>{% endif %}"


def write_model(folder, kind="smollm3", template=MAY_THINK, **changes):
    """Lay a model out as its publisher does: SmolLM3 in shards, and SmolLM2 in one file."""
    size = len(VOCABULARY) + len(ADDED) + 2  # With rows that no token uses.
    config = {
        "model_type": kind,
        "num_hidden_layers": 1,
        "max_position_embeddings": 8192,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "rms_norm_eps": 1e-5,
        "num_attention_heads": 2,
        "num_key_value_heads": 1,
        "rope_theta": 1e4,
        "vocab_size": size,
        "bos_token_id": len(VOCABULARY),
        "eos_token_id": len(VOCABULARY) + 1,
    }
    splitter = "Split" if kind == "smollm3" else "Digits"
    tokenizer = {
        "model": {"vocab": {token: i for i, token in enumerate(VOCABULARY)}, "merges": ["a b"]},
        "added_tokens": [
            {"id": i, "content": token, "special": special}
            for i, (token, special) in enumerate(ADDED.items(), len(VOCABULARY))
        ],
        "pre_tokenizer": {"pretokenizers": [{"type": splitter}, {"type": "ByteLevel"}]},
    }
    parts = {"config.json": config | changes, "tokenizer.json": tokenizer}
    tensors = _tensors(size)
    folder.mkdir(exist_ok=True)
    if kind == "smollm3":
        shard = {key: f"model-{i % 2}.safetensors" for i, key in enumerate(tensors)}
        parts |= {
            "tokenizer_config.json": {},
            "model.safetensors.index.json": {"weight_map": shard},
        }
        (folder / "chat_template.jinja").write_text(template)
    else:
        shard = dict.fromkeys(tensors, "model.safetensors")
        parts["tokenizer_config.json"] = {"chat_template": template}
    for file in set(shard.values()):
        save_file({key: tensors[key] for key in tensors if shard[key] == file}, folder / file)
    for name, content in parts.items():
        (folder / name).write_text(json.dumps(content))
    return folder


def _tensors(tokens):
    layer = {f"self_attn.{part}_proj": (WIDTH, WIDTH) for part in "qo"}
    layer |= {f"self_attn.{part}_proj": (WIDTH // 2, WIDTH) for part in "kv"}
    layer |= {f"mlp.{part}_proj": (WIDTH, WIDTH) for part in ("gate", "up", "down")}
    layer |= {"input_layernorm": WIDTH, "post_attention_layernorm": WIDTH}
    shapes = {f"layers.0.{name}": shape for name, shape in layer.items()}
    shapes |= {"embed_tokens": (tokens, WIDTH), "norm": WIDTH}
    random = np.random.default_rng(0)
    return {
        f"model.{name}.weight": random.normal(0, 0.1, shape).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }
